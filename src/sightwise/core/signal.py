"""What a reply holds besides its text."""

from dataclasses import dataclass
from typing import Literal, get_args

Modality = Literal["speech", "image", "sound", "video", "crop", "drawing", "clip"]
MODALITIES: tuple[Modality, ...] = get_args(Modality)


@dataclass(frozen=True, slots=True)
class Signal:
    """An order to one decoder. It holds no path, address or code."""

    modality: Modality
    text: str
    """What to say, make or find."""
    conditioning: tuple[tuple[float, ...], ...] | None = None
    """[tokens, width], from a tuned model. A diffusion decoder takes it in place of `text`."""
