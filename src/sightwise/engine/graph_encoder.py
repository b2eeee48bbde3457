"""The SigLIP encoder's layers as one OpenVINO graph, for CPUs with bfloat16 instructions.

There the products are so fast that the steps between them count, and OpenVINO fuses those.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sightwise.engine.imports import import_without
from sightwise.engine.quantizing import quantize_weight, rotation


def import_openvino() -> Any:
    """Without its model converter, which reports each import to Intel."""
    return import_without("openvino", "openvino.tools.ovc")


openvino = import_openvino()
op = openvino.opset13

_WIDTH_AXIS = [2]


class GraphEncoder(nn.Module):
    """Stands in for all of the transformers layers, on one unpadded tile at a time."""

    def __init__(self, layers: Iterable[Any], patches: int, width: int, *, int8: bool) -> None:
        super().__init__()
        self._int8 = int8
        x = tile = op.parameter([1, patches, width], np.float32)
        for layer in layers:
            x = op.add(x, self._attention(_norm(x, layer.layer_norm1), layer.self_attn))
            (up,) = self._linears(_norm(x, layer.layer_norm2), layer.mlp.fc1)
            x = op.add(x, *self._linears(op.gelu(up, "TANH"), layer.mlp.fc2))
        options = {
            "INFERENCE_PRECISION_HINT": "bf16",
            "INFERENCE_NUM_THREADS": torch.get_num_threads(),
            "ENABLE_CPU_PINNING": False,  # A pinned thread can't leave a core that is busy.
        }
        compiled = openvino.Core().compile_model(openvino.Model([x], [tile]), "CPU", options)
        self._request = compiled.create_infer_request()

    def forward(self, hidden: Tensor, attention_mask: None = None) -> Tensor:
        return torch.from_numpy(self._request.infer(hidden.float().numpy())[0]).to(hidden.dtype)

    def _attention(self, x: Any, attention: Any) -> Any:
        swap, by_head = [0, 2, 1, 3], [0, 0, attention.num_heads, attention.head_dim]
        projected = self._linears(x, attention.q_proj, attention.k_proj, attention.v_proj)
        heads = (op.transpose(op.reshape(part, by_head, True), swap) for part in projected)
        mixed = op.transpose(op.scaled_dot_product_attention(*heads), swap)
        joined = op.reshape(mixed, [0, 0, attention.embed_dim], True)
        return self._linears(joined, attention.out_proj)[0]

    def _linears(self, x: Any, *linears: nn.Linear) -> list[Any]:
        """Each linear layer of the same input. With int8, the arithmetic is `Int8Linear`'s."""
        if not self._int8:
            return [op.add(_product(x, _constant(f.weight)), _constant(f.bias)) for f in linears]
        width = linears[0].in_features
        matrix = rotation(width)
        blocks = _product(op.reshape(x, [1, -1, len(matrix)], False), _constant(matrix))
        x = op.reshape(blocks, [1, -1, width], False)
        highest, lowest = (find(x, _WIDTH_AXIS, True) for find in (op.reduce_max, op.reduce_min))
        peak = op.maximum(op.maximum(highest, op.negative(lowest)), np.float32(1e-12))
        span = np.float32(-128 / 127), np.float32(1)
        levels = op.fake_quantize(op.divide(x, peak), *span, *span, 256)
        outputs = []
        for linear in linears:
            steps, scales = quantize_weight(linear.weight, 127)
            weight = op.multiply(op.convert(op.constant(steps.numpy()), "f32"), _constant(scales))
            product = op.multiply(_product(levels, weight), peak)
            outputs.append(op.add(product, _constant(linear.bias)))
        return outputs


def _norm(x: Any, norm: nn.LayerNorm) -> Any:
    standard = op.mvn(x, _WIDTH_AXIS, True, norm.eps, "inside_sqrt")
    return op.add(op.multiply(standard, _constant(norm.weight)), _constant(norm.bias))


def _product(x: Any, weight: Any) -> Any:
    return op.matmul(x, weight, False, True)


def _constant(tensor: Tensor) -> Any:
    return op.constant(tensor.detach().float().numpy())
