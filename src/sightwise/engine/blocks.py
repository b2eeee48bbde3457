"""Attention for a row of unrelated sequences, each with its own mask. It has gradients."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

_NAME = "sightwise_blocks"
_LONGEST_PLAIN = 1024


def in_blocks(decoder: Any, masks: Sequence[Tensor]) -> dict[str, Any]:
    """Arguments for its next pass. Under one mask, every token would pay for the whole row."""
    if decoder.config._attn_implementation != _NAME:
        decoder.set_attn_implementation(_NAME)
    biases = [torch.where(mask.to(decoder.device), 0.0, -torch.inf) for mask in masks]
    # Any 4D mask stops transformers from building one.
    return {"attention_mask": biases[0].new_zeros(1, 1, 1, 1), "biases": biases}


def _attention(
    module: Any, *heads_and_mask: Tensor, scaling: float, biases: list[Tensor], **_: Any
) -> tuple[Tensor, None]:
    """Query, key and value are [1, heads, tokens, dim]."""
    lengths, dtype = [len(bias) for bias in biases], heads_and_mask[2].dtype
    queries, keys, values = (part[0].to(dtype).split(lengths, 1) for part in heads_and_mask[:3])
    blocks = zip(queries, keys, values, (bias.to(dtype) for bias in biases), strict=True)
    return torch.cat([_attend(*block, scaling).transpose(0, 1) for block in blocks])[None], None


def _attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor, scale: float) -> Tensor:
    length, shared = len(bias), len(key)
    if not (query.is_cpu and query.dtype == torch.bfloat16 and length <= _LONGEST_PLAIN):
        parts = query[None], key[None], value[None]
        return scaled_dot_product_attention(*parts, bias, scale=scale, enable_gqa=True)[0]
    # There, two plain products take half the time of torch's fused kernel.
    scores = (query * scale).reshape(shared, -1, query.shape[2]) @ key.mT
    weights = (scores.view(shared, -1, length, length) + bias).softmax(-1)
    return (weights.flatten(1, 2) @ value).view(len(query), length, -1)


AttentionInterface.register(_NAME, _attention)
