"""What a reply holds besides its text."""

from dataclasses import dataclass
from typing import Literal, get_args

Modality = Literal["speech", "image", "sound", "video", "crop", "drawing", "clip"]
MODALITIES: tuple[Modality, ...] = get_args(Modality)


@dataclass(frozen=True, slots=True)
class Signal:
    """An order to one decoder. What a model writes in it is never a path, an address or code."""

    modality: Modality
    text: str
    """What to say, make or find."""
    conditioning: tuple[tuple[float, ...], ...] | None = None
    """[tokens, width], from a tuned model. A diffusion decoder takes it in place of `text`."""
    decoder: str = ""
    """The model that the conditioning was fitted to, as the tuned model's folder names it."""
