"""An image, identified by its content."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL.Image import Image


@dataclass(frozen=True, slots=True)
class Media:
    """`decode` gives upright RGB pixels. It waits for a model to ask, so a cache hit skips it."""

    digest: str
    name: str = field(compare=False)
    nbytes: int = field(compare=False)
    """Memory that holding it takes."""
    decode: Callable[[], Image] = field(compare=False, repr=False)
