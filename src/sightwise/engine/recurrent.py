"""Recurrent layers of hybrid models, inside a packed pass.

State would flow from one packed sequence into the next, so here each gets a batch row of its own,
and its own copy of the state that the images left.
"""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn
from transformers.cache_utils import Cache, LinearAttentionLayer

from sightwise.engine.packing import LayerStates, Layout


class RowPerSequence(nn.Module):
    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, hidden_states: Tensor, layout: Layout | None = None, **options: Any) -> Any:
        if layout is None:
            return self.layer(hidden_states, **options)
        # Rows of one length need no padding, and while decoding that is all of them.
        by_length: dict[int, list[tuple[LayerStates, slice]]] = defaultdict(list)
        for states, span in layout.sequences:
            by_length[span.stop - span.start].append((states, span))
        output = torch.empty_like(hidden_states)
        for rows in by_length.values():
            batch = torch.stack([hidden_states[0, span] for _, span in rows])
            results = self._advance(batch, [states for states, _ in rows])
            for (_, span), result in zip(rows, results, strict=True):
                output[0, span] = result
        return output

    def _advance(self, batch: Tensor, rows: list[LayerStates]) -> Tensor:
        index = self.layer.layer_idx
        state = LinearAttentionLayer()
        restore(state, *(torch.cat([row[index][part] for row in rows]) for part in (0, 1)))
        output: Tensor = self.layer(batch, cache=Cache(layers=[state] * (index + 1)))
        convolution, memory = recurrent_state(state)
        for number, row in enumerate(rows):
            row[index] = convolution[number : number + 1], memory[number : number + 1]
        return output


def recurrent_state(layer: Any) -> tuple[Tensor, Tensor]:
    return layer.conv_states[0], layer.recurrent_states[0]


def restore(layer: Any, convolution: Tensor, memory: Tensor) -> None:
    layer.update_conv_state(convolution)
    layer.update_recurrent_state(memory)


def share_recurrent_layers(decoder: Any) -> None:
    for layer in decoder.layers:
        if hasattr(layer, "linear_attn"):
            layer.linear_attn = RowPerSequence(layer.linear_attn)
