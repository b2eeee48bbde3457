"""NExT-GPT's trained parts: projections in from frozen encoders, and out to frozen decoders."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_model, save_model
from torch import Tensor, nn

from sightwise.core.signal import Modality

SIGNALLED: tuple[Modality, ...] = ("speech", "image", "sound", "video")
SIGNAL_TOKENS = 4

_WEIGHTS, _CONFIG = "model.safetensors", "config.json"
_INNER = 256
_EMBEDDING_SCALE = 0.3


def signal_tokens(modality: str) -> list[str]:
    """A reply ends with the first, and the others follow from it."""
    return [f"<{modality}_signal_{number}>" for number in range(SIGNAL_TOKENS)]


class OutputProjection(nn.Module):
    """Learned queries read the signal tokens' states, and give what a text encoder would."""

    def __init__(self, width: int, tokens: int, conditioning_width: int) -> None:
        super().__init__()
        self.usual_states = nn.Buffer(torch.zeros(SIGNAL_TOKENS, width))
        self.states_spread = nn.Buffer(torch.ones(()))
        self.read = nn.Linear(width, _INNER)
        self.queries = nn.Parameter(torch.randn(1, tokens, _INNER))
        self.layer = nn.TransformerDecoderLayer(
            _INNER, 4, 2 * _INNER, 0, batch_first=True, norm_first=True
        )
        self.write = nn.Linear(_INNER, conditioning_width)
        nn.init.zeros_(self.write.weight)  # It starts from the usual conditioning.
        self.usual = nn.Buffer(torch.zeros(tokens, conditioning_width))
        self.spread = nn.Buffer(torch.ones(()))

    def centre(self, states: Tensor, targets: Tensor) -> None:
        """On some examples. Only a small part of either differs from one to the next."""
        self.usual_states.copy_(states.mean(0))
        self.usual.copy_(targets.mean(0))
        self.states_spread.copy_((states - self.usual_states).std().clamp(min=1e-3))
        self.spread.copy_((targets - self.usual).std().clamp(min=1e-3))

    def forward(self, states: Tensor) -> Tensor:
        """[SIGNAL_TOKENS, width] -> [tokens, conditioning width]"""
        read = self.read((states.float() - self.usual_states) / self.states_spread)[None]
        found: Tensor = self.write(self.layer(self.queries + read.mean(1), read))[0]
        return self.usual + self.spread * found


class Bridges(nn.Module):
    def __init__(self, width: int, inputs: dict[str, int], outputs: dict[str, Any]) -> None:
        """`inputs` has each encoder's width, and `outputs` each decoder's name and shape."""
        super().__init__()
        self.config = {"width": width, "inputs": inputs, "outputs": outputs}
        self.decoders: dict[str, str] = {name: one["decoder"] for name, one in outputs.items()}
        self.inputs = nn.ModuleDict(
            {
                name: nn.Sequential(
                    nn.LayerNorm(own), nn.Linear(own, width), nn.GELU(), nn.Linear(width, width)
                )
                for name, own in inputs.items()
            }
        )
        self.outputs = nn.ModuleDict(
            {name: OutputProjection(width, *one["shape"]) for name, one in outputs.items()}
        )

    def take(self, sensed: dict[str, Tensor]) -> Tensor:
        """A recording as the language model's embeddings: [tokens, width]."""
        parts = [self.inputs[name](states.float()) for name, states in sensed.items()]
        return _EMBEDDING_SCALE * torch.cat(parts)

    def save(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        (folder / _CONFIG).write_text(json.dumps(self.config))
        save_model(self, str(folder / _WEIGHTS))

    @classmethod
    def load(cls, folder: Path) -> "Bridges":
        bridges = cls(**json.loads((folder / _CONFIG).read_bytes()))
        load_model(bridges, folder / _WEIGHTS)
        return bridges
