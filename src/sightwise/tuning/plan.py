"""What to train, and for how long."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

from sightwise.core.errors import InputError

Train = Literal["lora", "qlora", "projector", "full"]
Boxes = Literal["auto", "pixels", "fractions", "none"]
Report = Callable[[int, int, str, str], None]
"""Takes how many are done, of how many, what they are, and a remark such as the loss."""

AUDIO_ENCODER = "openai/whisper-base"
VIDEO_ENCODER = "facebook/dinov2-small"

ROW_TOKENS = 1024
"""Lessons share a pass up to this length. It bounds the memory of a step."""

_RATES: dict[Train, float] = {"lora": 5e-4, "qlora": 5e-4, "projector": 1e-3, "full": 2e-5}
_DPO_SLOWER = 10


@dataclass(frozen=True)
class Plan:
    train: Train = "lora"
    dpo: bool = False
    epochs: int = 3
    batch: int = 4
    """Images in a step, each with all of its questions."""
    learning_rate: float | None = None
    rank: int = 16
    beta: float = 0.1
    seed: int = 0

    def __post_init__(self) -> None:
        if self.train not in get_args(Train):
            raise InputError(f"train is {self.train!r}; use one of {', '.join(get_args(Train))}")
        for name in ("epochs", "batch", "learning_rate", "rank", "beta"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise InputError(f"{name.replace('_', '-')} is {value}; use a number above 0")

    @property
    def rate(self) -> float:
        return self.learning_rate or _RATES[self.train] / (_DPO_SLOWER if self.dpo else 1)

    @property
    def adapts(self) -> bool:
        return self.train in ("lora", "qlora")
