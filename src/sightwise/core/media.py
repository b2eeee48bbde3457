"""An image, a document or a recording, identified by its content."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from PIL.Image import Image

SAMPLE_RATE = 16_000

MediaKind = Literal["image", "document", "video", "audio"]
Samples: TypeAlias = "NDArray[np.float32]"


class Still(NamedTuple):
    """A small frame that stands for the video until the next one."""

    time: float
    scene: int
    image: Image


class Recording(Protocol):
    seconds: float
    has_picture: bool
    has_sound: bool

    def sound(self) -> Iterator[Samples]:
        """Mono blocks at `SAMPLE_RATE`, from the start."""

    def frame(self, time: float) -> Image:
        """Upright, at its full size."""

    def stills(self) -> Iterator[Still]:
        """One after each cut, and more where a scene's picture changes."""


class Document(Protocol):
    pages: int

    def picture(self, page: int) -> Image:
        """Pages count from 1."""

    def text(self, page: int) -> str | None:
        """None for a page that must be read from its picture."""


@dataclass(frozen=True, slots=True)
class Media:
    """`decode` gives upright RGB pixels. It waits for a model to ask, so a cache hit skips it.

    Of a document or a video, it gives the first page or frame, as a thumbnail.
    """

    digest: str
    name: str = field(compare=False)
    nbytes: int = field(compare=False)
    """Memory that holding it takes."""
    decode: Callable[[], Image] = field(compare=False, repr=False)
    document: Document | None = field(default=None, compare=False, repr=False)
    recording: Recording | None = field(default=None, compare=False, repr=False)
    sides: tuple[int, int] | None = field(default=None, compare=False, repr=False)
    """A given image's width and height, in either order, known without decoding it."""

    @property
    def kind(self) -> MediaKind:
        if self.recording:
            return "video" if self.recording.has_picture else "audio"
        return "document" if self.document else "image"
