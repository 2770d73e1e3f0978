"""The output layer: from a beam's hidden state to its likeliest next tokens."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional
from transformers import BartForConditionalGeneration

from ..tokens import padded
from .layers import Layers
from .shortlist import Shortlist

# Logits come in whole groups of this many; the bias of the added ones rules them out.
_GROUP = 32
_NEVER = -1e4
# Logits held at once on a CPU, so that they stay in its cache.
_CPU_LOGITS = 2**20


class Vocabulary:
    """Scores every token or, given a shortlist, its common tokens and each text's own."""

    def __init__(self, model: BartForConditionalGeneration, layers: Layers, shortlist: Shortlist | None) -> None:
        self._weight, self._bias = model.lm_head.weight.detach(), model.final_logits_bias[0]
        self._shortlist, self._own_dtype = shortlist, layers.product_dtype
        (self._common,) = self._in_groups([shortlist.common if shortlist else range(len(self._weight))])
        self._project = layers.projection(*self._rows(self._common))

    def _in_groups(self, token_lists: Sequence[Sequence[int]]) -> Tensor:
        ids = padded(token_lists, -1).to(self._weight.device)
        return functional.pad(ids, (0, -ids.shape[1] % _GROUP), value=-1)

    def _rows(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        return functional.embedding(ids.clamp(min=0), self._weight), self._bias[ids].masked_fill_(ids < 0, _NEVER)

    def own_rows(self, sources: Sequence[Sequence[int]]) -> list[Tensor]:
        """The ids, weights and bias of each text's own tokens; nothing if all are common."""
        if not self._shortlist:
            return []
        ids = self._in_groups([self._shortlist.own_tokens(source) for source in sources])
        weight = self._weight.new_empty(*ids.shape, self._weight.shape[1], dtype=self._own_dtype)
        bias = self._bias.new_empty(ids.shape, dtype=torch.float32)
        for text, tokens in enumerate(ids):
            weight[text], bias[text] = self._rows(tokens)
        return [torch.cat([self._common.expand(len(ids), -1), ids], dim=1), weight, bias] if ids.numel() else []

    def likeliest(self, hidden: Tensor, own_rows: list[Tensor], count: int) -> tuple[Tensor, Tensor]:
        """The log-probabilities and ids of up to `count` tokens for each state in texts x beams x width."""
        texts, beams, _ = hidden.shape
        pieces = math.ceil(texts * beams * len(self._common) / _CPU_LOGITS) if hidden.is_cpu else 1
        chunks = zip(*(tensor.chunk(pieces) for tensor in (hidden, *own_rows)), strict=True)
        gains, tokens = zip(*(self._likeliest(states, own, count) for states, *own in chunks), strict=True)
        return torch.cat(gains), torch.cat(tokens)

    def log_probabilities(self, hidden: Tensor, own_rows: list[Tensor], rows: Tensor, tokens: Tensor) -> Tensor:
        """That each of `tokens` follows the state in its row of `hidden`. One off the shortlist is added to it."""
        logits, (ids,) = self._logits(hidden[None], own_rows)
        totals = logits[0].float().logsumexp(-1)[rows]
        column_of = torch.full((len(self._weight) + 1,), -1, device=ids.device)
        column_of[ids] = torch.arange(len(ids), device=ids.device)
        columns, (weight, bias) = column_of[tokens], self._rows(tokens)
        unlisted = torch.linalg.vecdot(hidden[rows].float(), weight.float()) + bias
        return torch.where(columns >= 0, logits[0, rows, columns] - totals, unlisted - totals.logaddexp(unlisted))

    def _logits(self, hidden: Tensor, own_rows: list[Tensor]) -> tuple[Tensor, Tensor]:
        logits = self._project(hidden.flatten(0, 1)).unflatten(0, hidden.shape[:2])
        ids = self._common[None]
        if own_rows:
            ids, weight, bias = own_rows
            logits = torch.cat([logits, (hidden.to(weight.dtype) @ weight.mT) + bias[:, None]], dim=-1)
        return logits, ids

    def _likeliest(self, hidden: Tensor, own_rows: list[Tensor], count: int) -> tuple[Tensor, Tensor]:
        logits, ids = self._logits(hidden, own_rows)
        gains, columns = _top(logits.log_softmax(-1, dtype=torch.float32), count)
        tokens = ids[:, None].take_along_dim(columns, dim=-1)
        return gains.masked_fill_(tokens < 0, -torch.inf), tokens.clamp_(min=0)


def _top(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`scores.topk(count)`, faster: the best values all lie in the groups that have the best maxima."""
    groups = scores.unflatten(-1, (_GROUP, -1))
    group_count = groups.shape[-1]
    best_groups = groups.amax(-2).topk(min(count, group_count), sorted=False).indices
    columns = (best_groups[..., None] + group_count * torch.arange(_GROUP, device=scores.device)).flatten(-2)
    values, places = scores.gather(-1, columns).topk(min(count, columns.shape[-1]), sorted=False)
    return values, columns.gather(-1, places)
