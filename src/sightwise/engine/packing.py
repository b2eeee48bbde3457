"""Many continuations of many prefixes in one forward pass.

The new tokens of all sequences lie end to end in one row, so each linear layer makes one large
product. Only attention tells them apart: a token sees its prefix, and its own sequence so far.
"""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from sightwise.engine.attention import attend

ATTENTION = "sightwise_packed"

_SHARED = -1
_SPARE_SLOTS = 64
_CAUSAL_BLOCK = 256

LayerStates = dict[int, tuple[Tensor, Tensor]]


@dataclass(frozen=True)
class Prefix:
    """The model's state after a prompt's images. Nothing writes to it."""

    ids: list[int]
    next_position: int
    keys_values: LayerStates
    """Per attention layer, each [kv_heads, tokens, dim]."""
    recurrent: LayerStates

    def cut(self, tokens: int) -> LayerStates:
        return {n: (k[:, :tokens], v[:, :tokens]) for n, (k, v) in self.keys_values.items()}

    @property
    def bytes_per_token(self) -> int:
        return _bytes(self.keys_values) // len(self.ids)

    @property
    def recurrent_bytes(self) -> int:
        return _bytes(self.recurrent)

    @property
    def nbytes(self) -> int:
        return _bytes(self.keys_values) + self.recurrent_bytes


class Pack:
    """Keys and values of a few sequences after one prefix, in the order they were computed."""

    def __init__(self, prefix: Prefix, size: int) -> None:
        self.recurrent = [dict(prefix.recurrent) for _ in range(size)]
        self.lengths = [len(prefix.ids)] * size
        self._keys_values = dict(prefix.keys_values)
        self._owners = torch.full((len(prefix.ids),), _SHARED)
        self._indices = torch.arange(len(prefix.ids))
        self._new = 0
        self._biases: dict[int | None, Tensor] = {}

    def extend(self, counts: dict[int, int]) -> None:
        """Make room for the coming pass: so many new tokens for each sequence, by its number."""
        owners: list[int] = []
        indices: list[int] = []
        for owner, count in counts.items():
            owners += [owner] * count
            indices += range(self.lengths[owner], self.lengths[owner] + count)
            self.lengths[owner] += count
        self._owners = torch.cat([self._owners, torch.tensor(owners)])
        self._indices = torch.cat([self._indices, torch.tensor(indices)])
        self._new = len(owners)
        self._biases.clear()

    def remember(self, layer: int, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        """Store the new tokens' keys and values, and return all of the pack's."""
        used = len(self._owners)
        start = used - self._new
        keys, values = self._keys_values[layer]
        if keys.shape[1] < used:  # Always so at first, which leaves the prefix untouched.
            slots = used + max(_SPARE_SLOTS, used // 8)
            keys, values = _grown(keys, start, slots), _grown(values, start, slots)
            self._keys_values[layer] = keys, values
        keys[:, start:used], values[:, start:used] = key, value
        return keys[:, :used], values[:, :used]

    def keys_values_of(self, owner: int) -> LayerStates:
        """A copy of the prefix's, followed by one sequence's own."""
        (slots,) = ((self._owners == _SHARED) | (self._owners == owner)).nonzero(as_tuple=True)
        return {n: (k[:, slots], v[:, slots]) for n, (k, v) in self._keys_values.items()}

    def bias(self, window: int | None, like: Tensor) -> Tensor:
        """[new, all]: 0 where a new token may look, and minus infinity elsewhere."""
        if window not in self._biases:
            distance = self._indices[-self._new :, None] - self._indices
            own = self._owners[-self._new :, None] == self._owners
            visible = (own | (self._owners == _SHARED)) & (distance >= 0)
            if window:
                visible &= distance < window
            self._biases[window] = torch.where(visible, 0.0, -torch.inf).to(like)
        return self._biases[window]


@dataclass
class Layout:
    """Which stretch of the packed row belongs to whom."""

    packs: list[tuple[Pack, slice]] = field(default_factory=list)
    sequences: list[tuple[LayerStates, slice]] = field(default_factory=list)


def packed_attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    scaling: float,
    layout: Layout | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    """transformers calls this in each layer, with [1, heads, tokens, dim] tensors."""
    if layout is None:
        if attention_mask is None and query.is_cpu:
            return _causal(query[0], key[0], value[0], scaling)[None], None
        return sdpa_attention_forward(module, query, key, value, attention_mask, scaling=scaling)
    window = options.get("sliding_window")
    outputs = []
    for pack, span in layout.packs:
        keys, values = pack.remember(module.layer_idx, key[0, :, span], value[0, :, span])
        outputs.append(attend(query[0, :, span], keys, values, pack.bias(window, query), scaling))
    return torch.cat(outputs)[None], None


def _causal(query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
    """A prefix's attention, in blocks that skip the keys which no query of theirs may see."""
    outputs = []
    for start in range(0, query.shape[1], _CAUSAL_BLOCK):
        end = min(start + _CAUSAL_BLOCK, query.shape[1])
        bias = query.new_full((end - start, end), -torch.inf).triu_(start + 1)
        outputs.append(attend(query[:, start:end], key[:, :end], value[:, :end], bias, scale))
    return torch.cat(outputs)


def _grown(old: Tensor, used: int, slots: int) -> Tensor:
    new = old.new_empty(len(old), slots, old.shape[2])
    new[:, :used] = old[:, :used]
    return new


def _bytes(states: LayerStates) -> int:
    return sum(tensor.nbytes for pair in states.values() for tensor in pair)


AttentionInterface.register(ATTENTION, packed_attention)
AttentionMaskInterface.register(ATTENTION, sdpa_mask)
