"""Attention, by the fastest route for the hardware."""

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from sightwise.engine.hardware import detect
from sightwise.engine.linears import multiply_transposed

_SMALL_SCORES = 32_768
_LARGE_SCORES = 4_000_000


def attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, scale: float) -> Tensor:
    """query [heads, q, dim], key and value [kv_heads, k, dim], bias [q, k] -> [q, heads, dim]."""
    heads, length, dim = query.shape
    group = heads // len(key)
    hardware = detect()
    # torch's fused kernel uses oneDNN only on AMX, and elsewhere loses to two plain products,
    # unless the scores are too few to repay the calls or too many to stay in the CPU's cache.
    if not (
        query.is_cpu
        and hardware.onednn
        and not hardware.amx
        and (query.dtype == torch.float32 or hardware.bf16)
        and _SMALL_SCORES < group * length * key.shape[1] < _LARGE_SCORES
    ):
        fused = scaled_dot_product_attention(
            query[None], key[None], value[None], bias, scale=scale, enable_gqa=group > 1
        )
        return fused[0].transpose(0, 1)

    output = query.new_empty(length, heads, dim)
    for index in range(len(key)):
        shared = slice(index * group, (index + 1) * group)
        scores = multiply_transposed(query[shared] * scale, key[index].contiguous())
        if bias is not None:
            scores += bias  # [group, q, k]
        torch.softmax(scores, -1, out=scores)
        mixed = multiply_transposed(scores, value[index].T.contiguous())
        output[:, shared] = mixed.transpose(0, 1)
    return output
