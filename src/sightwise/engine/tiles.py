"""A faster layer for the SigLIP encoder that reads SmolVLM's tiles, with float32 inputs."""

from typing import Any

import torch
from torch import Tensor, nn

from sightwise.engine.attention import attend
from sightwise.engine.linears import Int8Linear, PackedLinear


class FusedEncoderLayer(nn.Module):
    """Stands in for one transformers layer, on one unpadded tile at a time.

    Query, key and value come from one product, and the GELU runs inside the product before it.
    """

    def __init__(self, layer: Any, *, int8: bool) -> None:
        super().__init__()
        attention, mlp = layer.self_attn, layer.mlp
        kind = Int8Linear if int8 else PackedLinear
        self.heads, self.scale = attention.num_heads, attention.scale
        self.norm1, self.norm2 = layer.layer_norm1, layer.layer_norm2
        self.qkv = kind(*_stacked(attention.q_proj, attention.k_proj, attention.v_proj))
        self.out = kind(*_stacked(attention.out_proj))
        self.up = kind(*_stacked(mlp.fc1), gelu=True)
        self.down = kind(*_stacked(mlp.fc2))

    def forward(self, hidden: Tensor, attention_mask: None = None) -> Tensor:
        (x,) = hidden  # [patches, width]
        qkv = self.qkv(self.norm1(x)).view(len(x), 3, self.heads, -1)
        query, key, value = qkv.permute(1, 2, 0, 3)  # each [heads, patches, dim]
        x = self.out(attend(query, key, value, None, self.scale).flatten(1)).add_(x)
        output: Tensor = self.down(self.up(self.norm2(x))).add_(x)
        return output[None]


def _stacked(*linears: nn.Linear) -> tuple[Tensor, Tensor]:
    weight = torch.cat([linear.weight.detach() for linear in linears])
    return weight, torch.cat([linear.bias.detach() for linear in linears])
