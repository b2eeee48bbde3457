"""Round to int8 with no calibration data.

A few huge channels would take the whole int8 range. So inputs and weights both pass through the
same orthogonal rotation, which leaves their product alone and spreads those channels out.
"""

import math

import torch
from torch import Tensor

_ROTATION_BLOCK = 64


def rotation(width: int) -> Tensor:
    """A Hadamard matrix for blocks of a row, with signs flipped so that a constant spreads too."""
    size = math.gcd(width, _ROTATION_BLOCK)
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    signs = torch.randint(2, (size,), generator=torch.Generator().manual_seed(0)) * 2 - 1
    return matrix * signs / math.sqrt(size)


def quantize_weight(weight: Tensor, limit: int) -> tuple[Tensor, Tensor]:
    """The rotated weight [outputs, inputs] as int8, and its scales [outputs, 1]."""
    matrix = rotation(weight.shape[1])
    rotated = (weight.detach().float().view(-1, len(matrix)) @ matrix.T).view(weight.shape)
    return round_to_int8(rotated, row_peaks(rotated), limit)


def row_peaks(x: Tensor) -> Tensor:
    # Two reductions, since `abs` would write a second copy of the input.
    return torch.maximum(x.amax(-1, keepdim=True), x.amin(-1, keepdim=True).neg_())


def round_to_int8(x: Tensor, peak: Tensor, limit: int) -> tuple[Tensor, Tensor]:
    """Round `x`, which is overwritten, to steps of the returned scale."""
    # Half a step of slack keeps bfloat16's own rounding from carrying a value past the limit.
    scale = (peak / (limit - 0.5)).clamp_min_(1e-12)
    return x.div_(scale).round_().to(torch.int8), scale
