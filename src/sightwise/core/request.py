"""What a model is sent, and what it sends back."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, Literal, Protocol

from sightwise.core.digest import digest
from sightwise.core.media import Media

Finish = Literal["stop", "length", "loop"]


@dataclass(frozen=True, slots=True)
class Option:
    """One possible reply. A chat model is scored on `label`; a plain VQA model on `text`."""

    label: str
    text: str


@dataclass(frozen=True, slots=True)
class Request:
    media: tuple[Media, ...]
    prompt: str
    instruction: str = ""
    """How to reply. It follows the prompt, for models that take instructions."""
    reply_start: str = ""
    """Words put in the model's mouth, which the reply continues."""
    options: tuple[Option, ...] = ()
    """Replies to weigh in one pass, in place of decoding."""
    schema: dict[str, Any] | None = None
    detail: Literal["low", "full"] = "full"
    max_tokens: int = 512
    stop_loops: bool = True

    @property
    def text(self) -> str:
        return f"{self.prompt}\n{self.instruction}" if self.instruction else self.prompt

    @property
    def view_key(self) -> tuple[str, ...]:
        """Equal for requests that see the same images in the same way."""
        return (self.detail, *(media.digest for media in self.media))

    def digest(self) -> str:
        # Built from `fields`, so that a new field can't be left out of the cache key.
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        values["media"] = [media.digest for media in self.media]
        values["options"] = [(option.label, option.text) for option in self.options]
        return digest(values)


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    finish: Finish = "stop"
    probability: float | None = None
    """The model's probability of writing exactly `text`."""
    option_probabilities: tuple[float, ...] = ()
    """One per option. They sum to less than 1 as far as the model would say something else."""
    input_tokens: int = 0
    output_tokens: int = 0
    cached: bool = False


class Backend(Protocol):
    """Turns a request into a reply, and does nothing else."""

    @property
    def revision(self) -> str:
        """Names the weights."""

    @property
    def identity(self) -> str:
        """Changes whenever the same request could get another reply."""

    async def generate(self, request: Request) -> Reply: ...
