"""The three losses of one batch."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ..losses.contrastive import contrastive_loss
from ..losses.cross_entropy import IGNORED, blocked_cross_entropy, cross_entropy
from ..losses.reconstruction import gumbel_noise, sampled_embeddings
from .arguments import CBQGTrainingArguments
from .packed_bart import PackedBart
from .packing import Texts

LOSS_NAMES = ("loss_qg", "loss_cl", "loss_ar")
_CPU_RECONSTRUCTED_TOKENS = 1536


def loss_counts(batch: dict[str, Tensor]) -> Tensor:
    """What each loss is averaged over: target tokens, contrasted texts and source tokens."""
    targets = (batch["labels"] != IGNORED).sum()
    return torch.stack(
        [targets, torch.full_like(targets, 2 * len(batch["labels"])), (batch["input_ids"] != IGNORED).sum()]
    )


class _GatherRanks(torch.autograd.Function):
    """Every rank's rows. Each rank's rows get the gradient that all the ranks found for them."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor) -> Tensor:
        parts = [torch.empty_like(rows) for _ in range(torch.distributed.get_world_size())]
        torch.distributed.all_gather(parts, rows.contiguous())
        return torch.cat(parts)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        total = gradient.clone(memory_format=torch.contiguous_format)
        torch.distributed.all_reduce(total)
        return total.chunk(torch.distributed.get_world_size())[torch.distributed.get_rank()]


class _EarlyBackward(torch.autograd.Function):
    """`loss_of(inputs)`, keeping only its gradient for the backward pass."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, loss_of: Callable[[Tensor], Tensor]) -> Tensor:
        if not ctx.needs_input_grad[0]:
            return loss_of(inputs)
        with torch.enable_grad():
            inputs = inputs.detach().requires_grad_()
            loss = loss_of(inputs)
        ctx.save_for_backward(*torch.autograd.grad(loss, inputs))
        return loss.detach()

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor, None]:
        return ctx.saved_tensors[0] * scale, None


class Objective:
    """Computes the losses whose weight is above zero, and nothing for the others."""

    def __init__(self, generator: PackedBart, reconstructor: PackedBart | None, args: CBQGTrainingArguments) -> None:
        self.generator, self._reconstructor, self._args = generator, reconstructor, args

    def __call__(self, batch: dict[str, Tensor], ranks: int = 1) -> Tensor:
        """This rank's share of each loss's sum, in the order of `LOSS_NAMES`. Negatives come from all `ranks`."""
        args, bart = self._args, self.generator
        sources, targets = Texts(batch["input_ids"]), Texts(batch["labels"])
        encoded = [sources]
        if args.contrastive_weight:
            encoded.append(targets if args.contrastive_positive == "question" else sources)
        decodes = bool(args.generation_weight or self._reconstructor)
        encoder_input, decoder_input = bart.embed(
            torch.cat([t.ids for t in encoded]), bart.decoder_ids(targets), head_is_used=decodes
        )
        states = bart.encode(encoder_input, encoded)

        generation = contrast = reconstruction = encoder_input.new_zeros((), dtype=torch.float32)
        if args.contrastive_weight:
            vectors = [self._pooled(texts, rows) for texts, rows in zip(encoded, states, strict=True)]
            contrast = self._contrast(torch.stack(vectors, dim=1), batch["keys"], ranks)
        if decodes:
            hidden, head = bart.decode(decoder_input, targets, states[0], sources), bart.head()
            if self._reconstructor:
                logits = head(hidden)
                reconstruction = self._reconstruct(self._reconstructor, logits, targets, sources)
                if args.generation_weight:
                    generation = cross_entropy(logits, targets.ids, head.size, args.label_smoothing_factor)
            else:
                generation = blocked_cross_entropy(hidden, head, targets.ids, args.label_smoothing_factor)
        return torch.stack([generation, contrast, reconstruction])

    def _pooled(self, texts: Texts, rows: Tensor) -> Tensor:
        states = texts.unpack(rows)
        if self._args.contrastive_pooling == "first":
            return states[:, 0].float()
        # The loss takes cosines, so the sum stands for the mean.
        return states.where(texts.mask[..., None], 0).sum(1, dtype=torch.float32)

    def _contrast(self, couples: Tensor, keys: Tensor, ranks: int) -> Tensor:
        if ranks > 1:
            couples, keys = _GatherRanks.apply(couples), _GatherRanks.apply(keys)
        return contrastive_loss(couples[:, 0], couples[:, 1], keys, self._args.contrastive_temperature) / ranks

    def _reconstruct(self, reconstructor: PackedBart, logits: Tensor, questions: Texts, answers: Texts) -> Tensor:
        table, scale = reconstructor.embedding_table()
        noise = gumbel_noise(questions.ids, logits.shape[-1])
        written = sampled_embeddings(logits, noise, table, self._args.gumbel_temperature) * scale
        written = questions.unpack(written)
        # The reconstructor is frozen, so its backward pass can run at once, and free each part's activations.
        parts = math.ceil(answers.padded_ids.numel() / _CPU_RECONSTRUCTED_TOKENS) if logits.is_cpu else 1
        total = logits.new_zeros((), dtype=torch.float32)
        for grid, *texts in zip(
            *(x.chunk(parts) for x in (written, questions.padded_ids, answers.padded_ids)), strict=True
        ):
            total = total + _EarlyBackward.apply(grid, functools.partial(_answer_loss, reconstructor, *texts))
        return total


def _answer_loss(reconstructor: PackedBart, question_ids: Tensor, answer_ids: Tensor, written: Tensor) -> Tensor:
    questions, answers = Texts(question_ids), Texts(answer_ids)
    (memory,) = reconstructor.encode(questions.pack(written), [questions])
    (decoder_input,) = reconstructor.embed(reconstructor.decoder_ids(answers))
    hidden = reconstructor.decode(decoder_input, answers, memory, questions)
    return blocked_cross_entropy(hidden, reconstructor.head(), answers.ids)
