"""Means, with how sure they are."""

from collections.abc import Sequence
from typing import Any

import numpy as np

_RESAMPLES = 2000


def summary(by_pair: np.ndarray, names: Sequence[str]) -> dict[str, Any]:
    """The mean of each column, and its 95% bootstrap interval from resampling the rows with a fixed seed."""
    random, count = np.random.default_rng(0), len(by_pair)
    resampled = [np.bincount(random.integers(count, size=count), minlength=count) @ by_pair for _ in range(_RESAMPLES)]
    intervals = np.percentile(resampled, [2.5, 97.5], axis=0).T / count
    means = dict(zip(names, by_pair.mean(0).tolist(), strict=True))
    return means | {"intervals": dict(zip(names, intervals.tolist(), strict=True))}
