"""Linear layers on oneDNN's x86 kernels, with weights laid out once at load time.

torch's default float32 kernel runs at under half this speed on AMD chips, and its bfloat16 one
lays the weights out again on every call.
"""

import math
from functools import cache

import torch
from torch import Tensor, nn

ROTATION_BLOCK = 64
_ZERO_POINT = 128  # oneDNN's fast kernels take unsigned inputs; signed ones are 1000x slower.
_TYPICAL_ROWS = 1024


def _post_op(gelu: bool) -> tuple[str, list[float], str]:
    return ("gelu", [], "tanh") if gelu else ("none", [], "")


class PackedLinear(nn.Module):
    """The same arithmetic as `nn.Linear`, optionally followed by a fused tanh GELU."""

    def __init__(self, weight: Tensor, bias: Tensor | None, *, gelu: bool = False) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_ROWS)
        self.shift = bias
        self.post_op = _post_op(gelu)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = torch.ops.mkldnn._linear_pointwise(x, self.packed, self.shift, *self.post_op)
        return y


class Int8Linear(nn.Module):
    """Multiplies in int8, and needs no calibration data.

    A few huge channels would take the whole int8 range. So inputs and weights both pass through
    the same orthogonal rotation, which leaves their product alone and spreads those channels out.

    Each row of the input gets its own scale, which keeps requests in a batch independent. With
    `one_scale` the input shares one, so that the kernel can also apply the bias and the GELU.
    """

    def __init__(
        self, weight: Tensor, bias: Tensor | None, *, gelu: bool = False, one_scale: bool = False
    ) -> None:
        super().__init__()
        rotated = _rotate(weight.float())
        levels, scales = _round(rotated, _row_peaks(rotated), _weight_limit())
        self.packed = torch.ops.onednn.qlinear_prepack(levels, [_TYPICAL_ROWS, weight.shape[1]])
        self.scales = scales.flatten()
        self.zeros = torch.zeros(len(weight), dtype=torch.long)
        self.one_scale = one_scale or gelu
        self.shift = bias.float() if bias is not None and self.one_scale else bias
        self.post_op = _post_op(gelu)

    def forward(self, x: Tensor) -> Tensor:
        rotated = _rotate(x)
        peaks = _row_peaks(rotated)
        levels, scale = _round(rotated, peaks.max() if self.one_scale else peaks, 127)
        unsigned = levels.view(torch.uint8).bitwise_xor_(_ZERO_POINT)
        if self.one_scale:
            return self._multiply(unsigned, float(scale), self.shift, x.dtype)
        y = self._multiply(unsigned, 1.0, None, x.dtype)
        return y.mul_(scale) if self.shift is None else torch.addcmul(self.shift, y, scale, out=y)

    def _multiply(self, x: Tensor, scale: float, bias: Tensor | None, dtype: torch.dtype) -> Tensor:
        weight = (self.packed, self.scales, self.zeros)
        y: Tensor = torch.ops.onednn.qlinear_pointwise(
            x, scale, _ZERO_POINT, *weight, bias, 1.0, 0, dtype, *self.post_op
        )
        return y


def replace_linears(root: nn.Module, *, int8: bool) -> None:
    """Swap every plain linear layer under `root`, freeing each old weight as it goes."""
    kind = Int8Linear if int8 else PackedLinear
    for name in [name for name, module in root.named_modules() if type(module) is nn.Linear]:
        old = root.get_submodule(name)
        assert isinstance(old, nn.Linear)
        bias = None if old.bias is None else old.bias.detach()
        root.set_submodule(name, kind(old.weight.detach(), bias))


def multiply_transposed(a: Tensor, b: Tensor) -> Tensor:
    """`a @ b.T` through oneDNN, for operands that change on every call."""
    product: Tensor = torch.ops.mkldnn._linear_pointwise(a, b, None, *_post_op(False))
    return product


def _rotate(x: Tensor) -> Tensor:
    block = math.gcd(x.shape[-1], ROTATION_BLOCK)
    rotated: Tensor = _rotation(block, x.dtype)(x.reshape(-1, block))
    return rotated.view(x.shape)


@cache
def _rotation(size: int, dtype: torch.dtype) -> PackedLinear:
    """A Hadamard matrix, with signs flipped so that a constant input is spread out too."""
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    signs = torch.randint(2, (size,), generator=torch.Generator().manual_seed(0)) * 2 - 1
    return PackedLinear((matrix * signs / math.sqrt(size)).to(dtype), None)


def _row_peaks(x: Tensor) -> Tensor:
    # Two reductions, since `abs` would write a second copy of the input.
    return torch.maximum(x.amax(-1, keepdim=True), x.amin(-1, keepdim=True).neg_())


def _round(x: Tensor, peak: Tensor, limit: int) -> tuple[Tensor, Tensor]:
    """Round `x`, which is overwritten, to steps of the returned scale."""
    # Half a step of slack keeps bfloat16's own rounding from carrying a value past the limit.
    scale = (peak / (limit - 0.5)).clamp_min_(1e-12)
    return x.div_(scale).round_().to(torch.int8), scale


@cache
def _weight_limit() -> int:
    """The largest weight to use.

    Without VNNI, pairs of products are summed in 16 bits and can saturate. A limit of 64 rules
    that out; 96 makes it so rare that the finer steps give less error in all.
    """
    ones = torch.ones(16)
    weight = torch.ops.onednn.qlinear_prepack(torch.full((16, 64), 127, dtype=torch.int8), None)
    x = torch.full((16, 64), 255, dtype=torch.uint8)
    total = torch.ops.onednn.qlinear_pointwise(
        x, 1.0, 0, weight, ones, 0 * ones.long(), None, 1.0, 0, torch.float32, *_post_op(False)
    )
    return 127 if bool((total == 255 * 127 * 64).all()) else 96
