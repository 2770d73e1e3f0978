"""Top-k sampling. A text's samples depend on the seed and on that text alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from .beam_search import Hypothesis, SearchSettings, continuations, rows_to_keep
from .network import Network


class Sampling(NamedTuple):
    size: int
    top_k: int
    temperature: float
    seed: int


def sample(
    network: Network, sources: Sequence[Sequence[int]], settings: SearchSettings, sampling: Sampling
) -> list[list[Hypothesis]]:
    """`sampling.size` hypotheses for each source, repeats included. The sources must come longest first.

    Samples that have written the same so far share one beam, so that it is computed once.
    """
    state = network.start(sources)
    finished: list[list[Hypothesis]] = [[] for _ in sources]
    alive = list(range(len(sources)))
    chances = [np.random.default_rng([sampling.seed, sampling.top_k, *source]) for source in sources]
    # For each text and beam: the numbers of the samples that follow it, and its log-probability.
    followers = [[list(range(sampling.size))] for _ in sources]
    totals = [[0.0] for _ in sources]
    history = torch.full((len(sources), 1, 1), settings.start, device=network.device)

    for length in range(1, settings.max_tokens + 1):
        gains, tokens = continuations(network, state, history, settings, sampling.top_k)
        gains, order = gains.topk(min(sampling.top_k, gains.shape[-1]))
        bounds = (gains / sampling.temperature).softmax(-1).cumsum(-1).cpu().numpy()
        gains_of, tokens_of = gains.tolist(), tokens.gather(-1, order).tolist()
        steps = []
        for row, text in enumerate(alive):
            forks = _forks(followers[text], bounds[row], chances[text].random(sampling.size))
            going_on = []
            for (beam, choice), members in forks.items():
                token, total = tokens_of[row][beam][choice], totals[text][beam] + gains_of[row][beam][choice]
                if token == settings.end or length == settings.max_tokens:
                    finished[text] += [Hypothesis([*history[row, beam, 1:].tolist(), token], total)] * len(members)
                else:
                    going_on.append((beam, token, total, members))
            totals[text], followers[text] = [step[2] for step in going_on], [step[3] for step in going_on]
            steps.append([step[:2] for step in going_on])
        if not (width := max(map(len, steps))):
            break
        parents, written = torch.tensor(
            [step + [(0, settings.end)] * (width - len(step)) for step in steps], device=network.device
        ).unbind(-1)
        history = torch.cat([history.take_along_dim(parents[..., None], dim=1), written[..., None]], dim=-1)
        state.follow(parents)
        if len(kept := rows_to_keep([not step for step in steps])) < len(alive):
            alive, rows = [alive[row] for row in kept], torch.tensor(kept, device=network.device)
            history = history[rows]
            state.keep(rows)
    return finished


def _forks(followers: list[list[int]], bounds: np.ndarray, draws: np.ndarray) -> dict[tuple[int, int], list[int]]:
    """The samples that take each choice from each beam. `bounds` are a beam's cumulative probabilities."""
    forks: dict[tuple[int, int], list[int]] = {}
    for beam, members in enumerate(followers):
        choices = bounds[beam].searchsorted(draws[members] * bounds[beam, -1])
        for member, choice in zip(members, choices.tolist(), strict=True):
            forks.setdefault((beam, choice), []).append(member)
    return forks
