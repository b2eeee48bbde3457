"""OpenAI's chat request, as far as it is supported."""

import secrets
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from sightwise.core.chat import Chat, Turn
from sightwise.core.errors import InputError
from sightwise.core.settings import Detail
from sightwise.server import limits
from sightwise.server.inputs import Body, DataUrl, ReplyTokens

Stop = Annotated[str, Field(min_length=1, max_length=200)]

_ONLY = {
    "n": (1,),
    "frequency_penalty": (0,),
    "presence_penalty": (0,),
    "logit_bias": ({},),
    "tools": ([],),
    "tool_choice": ("none", "auto"),
    "modalities": (["text"],),
    "store": (False,),
}
"""Parameters that are taken only with the values at which they change nothing."""
_HARMLESS = (
    "user",
    "metadata",
    "service_tier",
    "safety_identifier",
    "prompt_cache_key",
    "parallel_tool_calls",
)


class TextPart(Body):
    type: Literal["text"]
    text: str = Field(max_length=limits.MAX_CHARACTERS)


class ImageUrl(Body):
    url: DataUrl
    detail: Literal["auto", "low", "high"] = "auto"


class ImagePart(Body):
    type: Literal["image_url"]
    image_url: ImageUrl

    @property
    def url(self) -> str:
        return self.image_url.url


class VideoUrl(Body):
    url: DataUrl


class VideoPart(Body):
    type: Literal["video_url"]
    video_url: VideoUrl

    @property
    def url(self) -> str:
        return self.video_url.url


class Audio(Body):
    data: str
    format: str = ""


class AudioPart(Body):
    type: Literal["input_audio"]
    input_audio: Audio

    @property
    def url(self) -> str:
        return f"data:;base64,{self.input_audio.data}"


class FileData(Body):
    file_data: DataUrl
    filename: str = ""


class FilePart(Body):
    type: Literal["file"]
    file: FileData

    @property
    def url(self) -> str:
        return self.file.file_data


Part = Annotated[
    TextPart | ImagePart | VideoPart | AudioPart | FilePart, Field(discriminator="type")
]


class Message(Body):
    role: Literal["system", "developer", "user", "assistant"]
    content: list[Part] = Field(max_length=200)
    name: str | None = None
    annotations: list[Any] = Field([], max_length=0)

    @model_validator(mode="before")
    @classmethod
    def _as_parts(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(given.get("content"), str):
            return given | {"content": [{"type": "text", "text": given["content"]}]}
        return given

    @property
    def images(self) -> list[ImageUrl]:
        return [part.image_url for part in self.content if isinstance(part, ImagePart)]

    @property
    def files(self) -> list[str]:
        return [part.url for part in self.content if not isinstance(part, TextPart)]

    def turn(self) -> Turn:
        if self.files and self.role != "user":
            raise InputError("only a user's message may hold images")
        text = "\n".join(part.text for part in self.content if isinstance(part, TextPart))
        return Turn("system" if self.role == "developer" else self.role, text, len(self.files))


class JsonSchema(Body):
    name: str = ""
    description: str = ""
    document: dict[str, Any] = Field(alias="schema")
    strict: bool = True


class ResponseFormat(Body):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: JsonSchema | None = None

    @property
    def document(self) -> dict[str, Any] | None:
        if self.type != "json_schema":
            return {"type": "object"} if self.type == "json_object" else None
        if not self.json_schema:
            raise InputError("response_format.json_schema is missing")
        return self.json_schema.document


class StreamOptions(Body):
    include_usage: bool = False
    include_obfuscation: bool = False


class ChatRequest(Body):
    model: str = Field(max_length=500, examples=["sightwise/auto"])
    messages: list[Message] = Field(min_length=1, max_length=500)
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    max_tokens: ReplyTokens | None = None
    max_completion_tokens: ReplyTokens | None = None
    temperature: float = Field(0, ge=0, le=2)
    top_p: float = Field(1, ge=0, le=1)
    seed: int | None = None
    stop: Stop | Annotated[list[Stop], Field(max_length=4)] = Field([])
    logprobs: bool = False
    top_logprobs: int = Field(0, ge=0, le=20)
    response_format: ResponseFormat = ResponseFormat(type="text")

    @model_validator(mode="before")
    @classmethod
    def _without_no_ops(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {k: v for k, v in given.items() if k not in _HARMLESS and v not in _ONLY.get(k, ())}

    @property
    def images(self) -> list[ImageUrl]:
        return [image for message in self.messages for image in message.images]

    @property
    def detail(self) -> Detail | None:
        """One for all of the images: the finest that any asks for."""
        asked = {image.detail for image in self.images}
        return "full" if "high" in asked else "low" if asked == {"low"} else None

    def conversation(self) -> tuple[str, Chat | None]:
        """The last message's text, and all else that shapes the reply, if anything does."""
        *turns, last = (message.turn() for message in self.messages)
        if last.role != "user":
            raise InputError("the last message must be the user's")
        if sum(len(turn.text) for turn in (*turns, last)) > limits.MAX_CHARACTERS:
            raise InputError(f"the messages are over {limits.MAX_CHARACTERS:,} characters long")
        if self.top_logprobs and not self.logprobs:
            raise InputError("top_logprobs needs logprobs to be true")
        stops = (self.stop,) if isinstance(self.stop, str) else tuple(self.stop)
        if stops and self.response_format.document is not None:
            raise InputError("stop would cut the JSON short; give stop or response_format")
        # A seed of its own keeps a sampled reply from being shared or replayed.
        seed = secrets.randbits(31) if self.seed is None else self.seed
        chat = Chat(tuple(turns), stops, top_logprobs=self.top_logprobs if self.logprobs else None)
        if self.temperature:
            chat = replace(chat, temperature=self.temperature, top_p=self.top_p, seed=seed)
        return last.text, None if chat == Chat() else chat
