"""BART's forward pass for beam search: the beams of a text share its keys and values, which never move."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import BartForConditionalGeneration

from ..tokens import padded
from .layers import Block, Layers, Projection, split_heads
from .shortlist import Shortlist
from .vocabulary import Vocabulary

# Tokens encoded at once on a CPU, so that their activations stay in its cache.
_CPU_ENCODER_TOKENS = 512
# Attention is much faster over a multiple of this many keys.
_KEY_BLOCK = 16
# Room for this many steps is made at first; most questions need no more.
_FIRST_STEPS = 16


@dataclass
class _Layer:
    heads: int
    query_key_value: Projection
    attention_output: Block
    feed_forward: Projection


@dataclass
class _CrossAttention:
    query: Projection
    key_value: Projection
    output: Block


@dataclass
class DecoderState:
    """What the decoder remembers of each unfinished text. Every tensor's first axis is the text."""

    source_mask: Tensor  # texts x 1 x source length; which slots are not padding
    source: list[Tensor]  # keys and values of each layer in turn: texts x heads x source length x head width
    written: list[Tensor]  # likewise, with one slot for each beam at each step
    ancestors: Tensor  # texts x beams x used slots; which slots lie on a beam's own path
    own_tokens: list[Tensor]  # see Vocabulary.own_rows
    position: int = 0

    def follow(self, parents: Tensor) -> None:
        """Let beam j of each text continue from its beam `parents[text, j]`."""
        self.ancestors = self.ancestors.take_along_dim(parents[..., None], dim=1)

    def keep(self, order: Tensor) -> None:
        """Keep the texts in `order`. Only those that change place are copied."""
        moved = (order != torch.arange(len(order), device=order.device)).nonzero()[:, 0]
        origins = order[moved]

        def compact(tensor: Tensor) -> Tensor:
            return tensor.index_copy_(0, moved, tensor.index_select(0, origins))[: len(order)]

        self.source_mask, self.ancestors = self.source_mask[order], self.ancestors[order]
        for tensors in (self.source, self.written, self.own_tokens):
            tensors[:] = map(compact, tensors)


class Network:
    """A snapshot of a model's weights, in the form that `layers` computes with."""

    def __init__(self, model: BartForConditionalGeneration, layers: Layers, shortlist: Shortlist | None) -> None:
        self.device, self._layers = model.device, layers
        self._encoder, self._decoder = model.model.encoder, model.model.decoder
        self._encoder_layers = [self._layer(layer) for layer in self._encoder.layers]
        self._decoder_layers = [self._layer(layer) for layer in self._decoder.layers]
        self._cross = [self._cross_attention(layer) for layer in self._decoder.layers]
        self.vocabulary = Vocabulary(model, layers, shortlist)

    def _joined(self, *linears: nn.Linear) -> Projection:
        return self._layers.projection(torch.cat([x.weight for x in linears]), torch.cat([x.bias for x in linears]))

    def _layer(self, layer: Any) -> _Layer:
        attention = layer.self_attn
        return _Layer(
            attention.num_heads,
            self._joined(attention.q_proj, attention.k_proj, attention.v_proj),
            self._layers.block(attention.out_proj, layer.self_attn_layer_norm),
            self._layers.feed_forward(layer),
        )

    def _cross_attention(self, layer: Any) -> _CrossAttention:
        attention = layer.encoder_attn
        return _CrossAttention(
            self._joined(attention.q_proj),
            self._joined(attention.k_proj, attention.v_proj),
            self._layers.block(attention.out_proj, layer.encoder_attn_layer_norm),
        )

    def _embed(self, stack: Any, ids: Tensor, start: int = 0, positions: Tensor | None = None) -> Tensor:
        hidden = stack.embed_tokens(ids) + stack.embed_positions(ids[:1], start, positions)
        return stack.layernorm_embedding(hidden).flatten(0, 1).to(self._layers.dtype)

    def start(self, sources: Sequence[Sequence[int]]) -> DecoderState:
        """Encode the texts, which must come longest first."""
        ids = padded(sources, -1).to(self.device)
        mask = functional.pad(ids >= 0, (0, _whole_blocks(ids.shape[1]) - ids.shape[1]))[:, None]
        heads = self._decoder_layers[0].heads
        shape = len(ids), heads, mask.shape[-1], self._decoder.config.d_model // heads
        source = [ids.new_empty(shape, dtype=self._layers.cache_dtype) for _ in range(2 * len(self._cross))]
        first = 0
        while first < len(ids):
            length = len(sources[first])
            part = slice(first, first + (max(1, _CPU_ENCODER_TOKENS // length) if ids.is_cpu else len(ids)))
            part_ids = ids[part, :length].clamp(min=0)
            hidden = self._encode(part_ids, mask[part, :, : _whole_blocks(length)])
            for cross, keys, values in zip(self._cross, source[::2], source[1::2], strict=True):
                keys[part, :, length:] = values[part, :, length:] = 0
                self._layers.project_into(cross.key_value, hidden, [keys[part], values[part]])
            first = part.stop
        written = [cache[:, :, :0] for cache in source]
        return DecoderState(mask, source, written, mask[..., :0], self.vocabulary.own_rows(sources))

    def _encode(self, ids: Tensor, mask: Tensor) -> Tensor:
        hidden = self._embed(self._encoder, ids)
        heads, bias = self._encoder_layers[0].heads, self._layers.attention_bias(mask)
        slots = ids.shape[1], mask.shape[-1], mask.shape[-1]
        query, key, value = (bias.new_zeros(len(ids), heads, count, hidden.shape[-1] // heads) for count in slots)
        for layer in self._encoder_layers:
            self._layers.project_into(layer.query_key_value, hidden, [query, key, value])
            mixed = self._layers.attend(query, key, value, bias)
            hidden = layer.feed_forward(layer.attention_output(hidden, mixed))
        return hidden

    def step(self, state: DecoderState, tokens: Tensor) -> Tensor:
        """Read each beam's newest token (texts x beams) and return its last hidden state."""
        texts, beams = tokens.shape
        used, room = state.ancestors.shape[-1], state.written[0].shape[2]
        if used + beams > room:
            added = _whole_blocks(max(_FIRST_STEPS * beams, room * 3 // 2)) - room
            state.written = [functional.pad(cache, (0, 0, 0, added)) for cache in state.written]
        own_slot = torch.eye(beams, dtype=torch.bool, device=self.device).expand(texts, -1, -1)
        state.ancestors = torch.cat([state.ancestors, own_slot], dim=-1)
        state.position += 1
        return self._decode(state, self._embed(self._decoder, tokens.reshape(-1, 1), state.position - 1))

    def read_tree(self, source: Sequence[int], tokens: Tensor, ancestors: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The last hidden state of each token, which follows its `ancestors` and itself; and the source's own rows."""
        state = self.start([source])
        state.written = [cache.new_empty(1, cache.shape[1], len(tokens), cache.shape[3]) for cache in state.written]
        state.ancestors = ancestors[None]
        hidden = self._embed(self._decoder, tokens[None], positions=ancestors.sum(-1) - 1)
        return self._decode(state, hidden)[0], state.own_tokens

    def _decode(self, state: DecoderState, hidden: Tensor) -> Tensor:
        """Run the decoder's layers on one row for each of the newest slots."""
        texts, beams, slots = state.ancestors.shape
        attend_to_path, attend_to_source = map(self._layers.beam_attention, (state.ancestors, state.source_mask))
        for index, (layer, cross) in enumerate(zip(self._decoder_layers, self._cross, strict=True)):
            of_layer = slice(2 * index, 2 * index + 2)
            projected = layer.query_key_value(hidden)
            _, key, value = split_heads(projected, texts, 3, layer.heads)
            keys, values = state.written[of_layer]
            keys[:, :, slots - beams : slots], values[:, :, slots - beams : slots] = key, value
            hidden = layer.attention_output(hidden, attend_to_path(projected, keys, values))
            keys, values = state.source[of_layer]
            hidden = layer.feed_forward(cross.output(hidden, attend_to_source(cross.query(hidden), keys, values)))
        return hidden.unflatten(0, (texts, beams))


def _whole_blocks(keys: int) -> int:
    return keys + -keys % _KEY_BLOCK
