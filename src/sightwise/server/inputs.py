"""What requests are made of. A file is only ever its own bytes: never a path, never a URL."""

import base64
import json
import math
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from sightwise.core.errors import InputError
from sightwise.core.media import Media
from sightwise.core.schema import Schema
from sightwise.media.loading import load_media
from sightwise.server import limits

Text = Annotated[str, Field(min_length=1, max_length=limits.MAX_CHARACTERS)]
DataUrl = Annotated[
    str, Field(min_length=1, description="`data:image/jpeg;base64,...`, or an upload's `url`")
]
ReplyTokens = Annotated[int, Field(ge=1, le=limits.MAX_REPLY_TOKENS)]
Choices = Annotated[
    list[Annotated[str, Field(min_length=1, max_length=1000)]], Field(max_length=1000)
]


class Body(BaseModel):
    """A field that it doesn't know is refused. As in OpenAI's API, null means the default."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return (
            {k: v for k, v in given.items() if v is not None} if isinstance(given, dict) else given
        )


def url_bytes(url: str, name: str) -> bytes:
    header, _, encoded = url.partition(",")
    if not (header[:5].lower() == "data:" and header.lower().endswith(";base64")):
        raise InputError(
            f"{name} must be a data URL in base64; this server reads no file or address"
        )
    try:
        return base64.b64decode(encoded)
    except ValueError:
        raise InputError(f"{name} is not valid base64") from None


def media_from(source: Path | bytes, name: str) -> Media:
    """`source` is never a path that a client named."""
    media = load_media(source, name)
    if media.sides and math.prod(media.sides) > limits.MAX_PIXELS:
        raise InputError(
            f"{name} is too large: the limit is {limits.MAX_PIXELS // 10**6} million pixels"
        )
    return media


def schema_from(document: dict[str, Any] | None) -> Schema | None:
    try:
        if len(json.dumps(document, ensure_ascii=False).encode()) > limits.MAX_SCHEMA_CHARACTERS:
            raise InputError(f"a schema takes up to {limits.MAX_SCHEMA_CHARACTERS:,} characters")
        return None if document is None else Schema.from_document(document)
    except (RecursionError, ValueError, TypeError, AttributeError):
        raise InputError("the schema is nested too deeply, or isn't a JSON Schema") from None
