"""What a chat client adds to a request: earlier turns, and how to decode."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from sightwise.core.errors import InputError


class ContextFullError(InputError):
    """The prompt is longer than the model reads."""


Listener = Callable[[str], None]
"""Takes a reply's text so far, on any thread. Each text starts with the one before."""


class Turn(NamedTuple):
    role: Literal["system", "user", "assistant"]
    text: str
    images: int = 0
    """It opens with so many of the request's images, taken in order."""


class Token(NamedTuple):
    text: str
    logprob: float
    rivals: tuple[tuple[str, float], ...]
    """The likeliest tokens at its place, each with its log probability."""


@dataclass(frozen=True, slots=True)
class Chat:
    turns: tuple[Turn, ...] = ()
    """Before the request's prompt, which gets the images that are left."""
    stop: tuple[str, ...] = ()
    temperature: float = 0
    top_p: float = 1
    seed: int = 0
    top_logprobs: int | None = None
    """With a number, the reply lists its tokens, each with so many rivals."""

    def turns_before_image(self, images: int) -> tuple[Turn, ...]:
        """Those that the last image's state depends on."""
        if sum(turn.images for turn in self.turns) < images:
            return self.turns
        last = max((n for n, turn in enumerate(self.turns) if turn.images), default=-1)
        return (*self.turns[:last], self.turns[last]._replace(text="")) if images else self.turns
