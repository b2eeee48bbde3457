"""Linear layers on oneDNN's x86 kernels, with weights laid out once at load time.

torch's default float32 kernel runs at under half this speed on AMD chips, and its bfloat16 one
lays the weights out again on every call.
"""

from functools import cache

import torch
from torch import Tensor, nn

from sightwise.engine.quantizing import quantize_weight, rotation, round_to_int8, row_peaks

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
    """Multiplies in int8.

    Each row of the input gets its own scale, which keeps requests in a batch independent. With
    `one_scale` the input shares one, so that the kernel can also apply the bias and the GELU.
    """

    def __init__(
        self, weight: Tensor, bias: Tensor | None, *, gelu: bool = False, one_scale: bool = False
    ) -> None:
        super().__init__()
        levels, scales = quantize_weight(weight, _weight_limit())
        self.packed = torch.ops.onednn.qlinear_prepack(levels, [_TYPICAL_ROWS, weight.shape[1]])
        self.scales = scales.flatten()
        self.zeros = torch.zeros(len(weight), dtype=torch.long)
        self.one_scale = one_scale or gelu
        self.shift = bias.float() if bias is not None and self.one_scale else bias
        self.post_op = _post_op(gelu)

    def forward(self, x: Tensor) -> Tensor:
        rotate, block = _rotator(x.shape[-1], x.dtype)
        rotated = rotate(x.reshape(-1, block)).view(x.shape)
        peaks = row_peaks(rotated)
        levels, scale = round_to_int8(rotated, peaks.max() if self.one_scale else peaks, 127)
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


def replace_linears(root: nn.Module, *, int8: bool, dtype: torch.dtype | None = None) -> None:
    """Swap every plain linear layer under `root`, freeing each old weight as it goes."""
    kind = Int8Linear if int8 else PackedLinear
    for name in [name for name, module in root.named_modules() if type(module) is nn.Linear]:
        old = root.get_submodule(name)
        assert isinstance(old, nn.Linear)
        bias = None if old.bias is None else old.bias.detach().to(dtype, copy=True)
        root.set_submodule(name, kind(old.weight.detach().to(dtype), bias))


def multiply_transposed(a: Tensor, b: Tensor) -> Tensor:
    """`a @ b.T` through oneDNN, for operands that change on every call."""
    product: Tensor = torch.ops.mkldnn._linear_pointwise(a, b, None, *_post_op(False))
    return product


@cache
def _rotator(width: int, dtype: torch.dtype) -> tuple[PackedLinear, int]:
    matrix = rotation(width)
    return PackedLinear(matrix.to(dtype), None), len(matrix)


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
