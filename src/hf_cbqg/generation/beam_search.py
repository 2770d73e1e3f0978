"""Beam search with the results of `transformers`' own, in which a finished text leaves the batch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from ..errors import CBQGError
from .network import DecoderState, Network

_CERTAIN_TOKENS = 3
# Each new batch shape compiles new kernels, so batches shrink by this many texts at a time.
_TEXT_BLOCK = 4
# Settings that change what `generate` writes and that this search does not apply, with their neutral values.
_UNSUPPORTED = {
    "do_sample": False,
    "repetition_penalty": 1.0,
    "encoder_repetition_penalty": 1.0,
    "encoder_no_repeat_ngram_size": 0,
    "num_beam_groups": 1,
    "bad_words_ids": None,
    "sequence_bias": None,
    "suppress_tokens": None,
    "begin_suppress_tokens": None,
    "exponential_decay_length_penalty": None,
}


@dataclass(frozen=True)
class SearchSettings:
    beams: int
    min_tokens: int
    max_tokens: int
    start: int
    forced_first: int | None
    end: int
    forced_end: bool
    banned_repeat: int
    length_penalty: float
    early_stopping: bool | str
    # A text is done once no beam could beat its best hypothesis by adding a few certain tokens.
    best_only: bool

    @classmethod
    def of(cls, model: Any, wanted: int | None = None, **overrides: int | None) -> Self:
        """The model's settings for finding `wanted` texts, with those that `overrides` names replaced."""
        positions = model.config.max_position_embeddings
        values = model.generation_config.to_dict() | {
            name: value for name, value in overrides.items() if value is not None
        }
        values = {name: value for name, value in values.items() if value is not None}
        for name, neutral in _UNSUPPORTED.items():
            if values.get(name, neutral) != neutral:
                raise CBQGError(f"The model's generation config sets {name}; unset it, or use model.generate().")
        min_tokens = values.get("min_new_tokens", values.get("min_length", 1) - 1)
        max_tokens = values.get("max_new_tokens", values.get("max_length", min(128, positions) + 1) - 1)
        if min_tokens > max_tokens:
            raise CBQGError(f"min_new_tokens is {min_tokens}, above max_new_tokens, which is {max_tokens}.")
        if max_tokens > positions:
            raise CBQGError(f"max_new_tokens is {max_tokens}, but the model has only {positions} positions.")
        (end,) = torch.tensor(values["eos_token_id"]).flatten().tolist()
        return cls(
            # Some hypotheses differ only in case or punctuation, so search for more than are wanted.
            beams=overrides.get("num_beams") or max(values.get("num_beams", 4), 2 * (wanted or 0)),
            min_tokens=min_tokens,
            max_tokens=max_tokens,
            start=values["decoder_start_token_id"],
            forced_first=values.get("forced_bos_token_id"),
            end=end,
            forced_end="forced_eos_token_id" in values,
            banned_repeat=values.get("no_repeat_ngram_size", 0),
            length_penalty=values.get("length_penalty", 1.0),
            early_stopping=values.get("early_stopping", False),
            best_only=wanted == 1,
        )


class Hypothesis(NamedTuple):
    tokens: list[int]
    log_probability: float

    @property
    def likelihood(self) -> float:
        """The geometric mean of the tokens' probabilities."""
        return math.exp(self.log_probability / len(self.tokens))


def beam_search(network: Network, sources: Sequence[Sequence[int]], settings: SearchSettings) -> list[list[Hypothesis]]:
    """Up to `settings.beams` hypotheses for each source, best first. The sources must come longest first."""
    state = network.start(sources)
    finished: list[list[Hypothesis]] = [[] for _ in sources]
    alive, done = list(range(len(sources))), [False] * len(sources)
    # One beam stands for all until there is a choice to make.
    history = torch.full((len(sources), 1, 1), settings.start, device=network.device)
    totals = torch.zeros(len(sources), 1, device=network.device)

    for length in range(1, settings.max_tokens + 1):
        gains, tokens = continuations(network, state, history, settings, 2 * settings.beams)
        candidates = (totals[..., None] + gains).flatten(1)
        totals, chosen = candidates.topk(min(2 * settings.beams, candidates.shape[1]))
        parents = chosen // tokens.shape[-1]
        tokens = tokens.flatten(1).gather(1, chosen)
        history = torch.cat([history.take_along_dim(parents[..., None], dim=1), tokens[..., None]], dim=-1)

        ends = (tokens == settings.end) | (length == settings.max_tokens)
        rows, ranks = (ends & totals.isfinite())[:, : settings.beams].nonzero(as_tuple=True)
        for row, written, total in zip(
            rows.tolist(), history[rows, ranks, 1:].tolist(), totals[rows, ranks].tolist(), strict=True
        ):
            if not done[row]:
                _add(finished[alive[row]], Hypothesis(written, total), settings)

        totals, going_on = totals.masked_fill(ends, -torch.inf).topk(min(settings.beams, totals.shape[1]))
        history = history.take_along_dim(going_on[..., None], dim=1)
        state.follow(parents.gather(1, going_on))

        best = totals[:, 0].tolist()
        done = [done[row] or _is_done(finished[text], best[row], length, settings) for row, text in enumerate(alive)]
        if all(done):
            break
        order = rows_to_keep(done)
        if len(order) < len(done):
            alive, done = [alive[row] for row in order], [done[row] for row in order]
            kept = torch.tensor(order, device=network.device)
            history, totals = history[kept], totals[kept]
            state.keep(kept)
    return finished


def continuations(
    network: Network, state: DecoderState, history: Tensor, settings: SearchSettings, count: int
) -> tuple[Tensor, Tensor]:
    """The log-probabilities and ids of at least `count` likeliest allowed tokens: texts x beams x candidates."""
    length = history.shape[-1]
    banned = _banned_tokens(history, settings)
    # Counted before the step is queued, so that a GPU is not waited for.
    count += int((banned >= 0).sum(-1).max())
    hidden = network.step(state, history[..., -1])
    forced = settings.forced_first if length == 1 else None
    if length == settings.max_tokens and settings.forced_end:
        forced = settings.end
    if forced is not None:
        tokens = torch.full_like(history[..., :1], forced)
        return torch.zeros_like(tokens, dtype=torch.float32), tokens
    gains, tokens = network.vocabulary.likeliest(hidden, state.own_tokens, count)
    return gains.masked_fill_((tokens[..., None] == banned[..., None, :]).any(-1), -torch.inf), tokens


def _banned_tokens(history: Tensor, settings: SearchSettings) -> Tensor:
    """For each beam, the tokens that would end it too soon or repeat an n-gram, among fillers of -1."""
    length = history.shape[-1]
    banned = torch.full_like(history[..., :1], settings.end if length <= settings.min_tokens else -1)
    if 0 < settings.banned_repeat <= length:
        grams = history.unfold(-1, settings.banned_repeat, 1)
        repeats = (grams[..., :-1] == history[..., None, length - settings.banned_repeat + 1 :]).all(-1)
        banned = torch.cat([banned, grams[..., -1].where(repeats, -1)], dim=-1)
    return banned


def _rank(hypothesis: Hypothesis, settings: SearchSettings) -> float:
    return hypothesis.log_probability / len(hypothesis.tokens) ** settings.length_penalty


def _add(finished: list[Hypothesis], hypothesis: Hypothesis, settings: SearchSettings) -> None:
    finished.append(hypothesis)
    finished.sort(key=lambda other: -_rank(other, settings))
    del finished[settings.beams :]


def _is_done(finished: list[Hypothesis], best_total: float, length: int, settings: SearchSettings) -> bool:
    if settings.best_only and finished:
        hoped_for = best_total / (length + _CERTAIN_TOKENS) ** settings.length_penalty
        if hoped_for <= _rank(finished[0], settings):
            return True
    if len(finished) < settings.beams:
        return best_total == -math.inf
    if settings.early_stopping is True or settings.beams == 1:
        return True
    if settings.early_stopping == "never" and settings.length_penalty > 0:
        length = settings.max_tokens
    return best_total / length**settings.length_penalty <= _rank(finished[-1], settings)


def rows_to_keep(done: list[bool]) -> list[int]:
    """The unfinished rows, and finished ones up to a round number, in an order that moves as few as it can."""
    count = done.count(False)
    if count > _TEXT_BLOCK:
        count = min(len(done), count + -count % _TEXT_BLOCK)
    spare = (row for row in range(count, len(done)) if not done[row])
    return [next(spare, row) if done[row] else row for row in range(count)]
