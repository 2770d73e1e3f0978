"""How likely a model is to write given texts."""

from collections.abc import Sequence

import numpy as np
import torch

from .beam_search import SearchSettings
from .network import Network


def log_likelihoods(
    network: Network, source: Sequence[int], targets: Sequence[Sequence[int]], settings: SearchSettings
) -> list[float]:
    """Of each target after `source`, as the search counts it. Beginnings that targets share are read once."""
    row_of: dict[tuple[int, int], int] = {}  # By the parent's row and the token.
    predictions = []
    for owner, target in enumerate(targets):
        row = -1
        for place, (read, token) in enumerate(zip([settings.start, *target], target, strict=False)):
            row = row_of.setdefault((row, read), len(row_of))
            if place or settings.forced_first is None:
                predictions.append((owner, row, token))
    ancestors = np.eye(len(row_of), dtype=bool)
    for row, (parent, _) in enumerate(row_of):
        if parent >= 0:
            ancestors[row] |= ancestors[parent]
    inputs = torch.tensor([token for _, token in row_of], device=network.device)
    hidden, own_rows = network.read_tree(source, inputs, torch.from_numpy(ancestors).to(network.device))
    owners, rows, tokens = torch.tensor(predictions, dtype=torch.long).view(-1, 3).unbind(-1)
    gains = network.vocabulary.log_probabilities(hidden, own_rows, rows.to(network.device), tokens.to(network.device))
    return np.bincount(owners, gains.cpu(), len(targets)).tolist()
