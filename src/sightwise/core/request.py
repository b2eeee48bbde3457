"""What a model is sent, and what it sends back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import astuple, dataclass, field, fields
from typing import Any, Literal, Protocol

from sightwise.core.chat import Chat, Listener, Token, Turn
from sightwise.core.digest import digest
from sightwise.core.media import Media
from sightwise.core.signal import Signal

LOW_DETAIL_EDGE = 512

Finish = Literal["stop", "length", "loop", "refusal"]
Kind = Literal[
    "vision",
    "omni",
    "text",
    "vqa",
    "detector",
    "finder",
    "segmenter",
    "embedder",
    "transcriber",
    "matcher",
    "reader",
]
"""A finder detects any phrase, and a detector its own classes. A VQA model reads bare questions.

An omni model takes recordings as they are, and writes its own signals.
"""


@dataclass(frozen=True, slots=True)
class Option:
    """One possible reply. A chat model is scored on `label`; a plain VQA model on `text`."""

    label: str
    text: str


YES_NO = (Option("yes", "yes"), Option("no", "no"))
YES_OR_NO = "Answer yes or no."


@dataclass(frozen=True, slots=True)
class Request:
    media: tuple[Media, ...]
    prompt: str
    preamble: str = ""
    """Context before the prompt. A local model computes a text-only one once for all requests."""
    instruction: str = ""
    """How to reply. It follows the prompt, for models that take instructions."""
    reply_start: str = ""
    """Words put in a local chat model's mouth. Its reply starts with them."""
    options: tuple[Option, ...] = ()
    """Replies to weigh in one pass, in place of decoding."""
    schema: dict[str, Any] | None = None
    pattern: str | None = None
    """A regular expression that a local chat model's reply is held to."""
    thinking: int = 0
    """Tokens of reasoning before the reply, for models that have that mode."""
    detail: Literal["low", "full"] = "full"
    max_tokens: int = 512
    stop_loops: bool = True
    chat: Chat | None = None
    listener: Listener | None = field(default=None, compare=False)
    room: int = field(default=0, compare=False)
    """A local model refuses the prompt unless its context has so many tokens left for the reply."""

    @property
    def text(self) -> str:
        return "\n".join(filter(None, (self.preamble, self.prompt, self.instruction)))

    @property
    def turns(self) -> tuple[Turn, ...]:
        earlier = self.chat.turns if self.chat else ()
        return (*earlier, Turn("user", self.text, len(self.media) - sum(t.images for t in earlier)))

    @property
    def view_key(self) -> tuple[str, ...]:
        """Equal for requests that start alike: with the same images, or else the same preamble."""
        turns = self.chat.turns_before_image(len(self.media)) if self.chat else ()
        shown = (self.detail, *(m.digest for m in self.media)) if self.media else (self.preamble,)
        return (*shown, digest(turns)) if turns else shown

    @property
    def start_key(self) -> tuple[str, ...]:
        """Equal for requests that also have the same turns after their images."""
        turns = self.chat.turns if self.chat else ()
        goes_on = self.chat and turns != self.chat.turns_before_image(len(self.media))
        return (*self.view_key, digest(turns)) if goes_on else self.view_key

    def digest(self) -> str:
        # Built from `fields`, so that a new field can't be left out of the cache key.
        values = {each.name: getattr(self, each.name) for each in fields(self) if each.compare}
        if chat := values.pop("chat"):  # Stored keys have no entry for it otherwise.
            values["chat"] = astuple(chat)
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
    cost: float | None = 0.0
    """In US dollars. None where the price isn't known."""
    cached: bool = False
    price: float | None = field(default=None, compare=False)
    """What it cost when it was made. Unlike `cost`, this and the times survive the cache."""
    seconds: float | None = field(default=None, compare=False)
    """Its share of the model's passes, or an API's time to reply."""
    look_seconds: float = field(default=0.0, compare=False)
    """What its images took. All requests on them share this."""
    rivals: tuple[tuple[str, float], ...] = field(default=(), compare=False)
    """The likeliest first tokens of a local model's text, each with its probability."""
    tokens: tuple[Token, ...] = ()
    """Only where a chat asks for them."""
    reused_tokens: int = field(default=0, compare=False)
    """The input tokens that weren't computed again."""
    signals: tuple[Signal, ...] = field(default=(), compare=False)
    """An omni model's own."""

    @classmethod
    def of_options(cls, request: Request, weights: Sequence[float], input_tokens: int) -> Reply:
        best = request.options[weights.index(max(weights))]
        return cls(best.label, "stop", max(weights), tuple(weights), input_tokens, 1)


class Backend(Protocol):
    """Turns a request into a reply, and does nothing else."""

    @property
    def kind(self) -> Kind: ...

    @property
    def family(self) -> str:
        """A local model's type, or an API model's name."""

    @property
    def labels(self) -> tuple[str, ...]:
        """A detector's classes."""

    @property
    def revision(self) -> str:
        """Names the weights."""

    @property
    def identity(self) -> str:
        """Changes whenever the same request could get another reply."""

    async def load(self) -> None:
        """Do now what the first request would wait for."""

    async def generate(self, request: Request) -> Reply: ...

    async def catch_up(self) -> bool:
        """Wait for postponed requests, and say whether there were any."""
