"""`ask`, `describe`, `locate` and `check` over HTTP. Each replies like its command's `--json`."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from sightwise.core.answer import Answer
from sightwise.core.chat import Listener
from sightwise.core.errors import InputError
from sightwise.core.media import Media
from sightwise.core.question import Question
from sightwise.core.settings import DEFAULT_WORDS, Detail
from sightwise.grounding.outlines import MOST_POINTS
from sightwise.media.loading import SUFFIXES, load_media
from sightwise.media.pictures import picture_at, small_jpeg
from sightwise.media.recordings import MAX_VIDEO_HOURS
from sightwise.methods import describe as describing
from sightwise.models.trace import Trace
from sightwise.operations import check_all, locate_all
from sightwise.server import limits
from sightwise.server.events import event_stream, json_response
from sightwise.server.inputs import (
    Body,
    Choices,
    DataUrl,
    ReplyTokens,
    Text,
    media_from,
    schema_from,
)
from sightwise.server.service import Service, Shared, as_written
from sightwise.server.uploads import SCHEME

BYTES_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}
JPEG_REPLY: dict[int | str, Any] = {200: {"content": {"image/jpeg": {}}}}

FileName = Annotated[str, Query(min_length=1, max_length=1000)]
Page = Annotated[int | None, Query(ge=1)]
Time = Annotated[float | None, Query(ge=0, le=3600 * MAX_VIDEO_HOURS)]

_PREVIEW_EDGE = 1600

router = APIRouter(prefix="/v1", tags=["Images"])


class Ask(Body):
    images: list[DataUrl] = Field(min_length=1, max_length=limits.MAX_IMAGES)
    question: Text
    choices: Choices = Field([])
    document: dict[str, Any] | None = Field(None, alias="schema")
    method: str = Field("default", max_length=200)
    detail: Detail | None = None
    max_tokens: ReplyTokens | None = None
    min_confidence: float | None = Field(None, ge=0, le=1)
    stream: bool = Field(False, description="Events of `text` so far, and last the `answer`.")


class _OfImage(Body):
    image: DataUrl
    detail: Detail | None = None


class Describe(_OfImage):
    words: int = Field(DEFAULT_WORDS, ge=1, le=describing.MOST_WORDS)
    check: bool = True


class Locate(_OfImage):
    phrases: list[Text] = Field(min_length=1, max_length=limits.MAX_PHRASES)
    polygon: int | None = Field(None, ge=3, le=MOST_POINTS)


class Check(_OfImage):
    text: Annotated[str, Field(min_length=1, max_length=limits.MAX_CLAIM_CHARACTERS)]


@router.get("/methods")
async def list_methods(service: Shared) -> dict[str, Any]:
    setup = {"default": service.default, "model": service.team.name(), "suffixes": sorted(SUFFIXES)}
    return {"methods": service.methods, **setup}


@router.post("/ask", responses={200: {"content": {"text/event-stream": {}}}})
async def ask(body: Ask, service: Shared) -> Response:
    method, schema = service.method(body.method), schema_from(body.document)
    question = Question(
        await service.uploads.media(body.images), body.question, tuple(body.choices), schema
    )
    settings = body.model_dump(include={"detail", "max_tokens", "min_confidence"})
    work = partial(service.answer, method, question, **settings)
    return (
        await event_stream(_events(work))
        if body.stream
        else json_response((await work()).to_dict())
    )


@router.post("/describe")
async def describe(body: Describe, service: Shared) -> Response:
    question = Question(
        await service.uploads.media([body.image]), describing.request_for(body.words)
    )
    method = partial(describing.describe, words=body.words, check=body.check)
    answer = await service.answer(method, question, detail=body.detail, min_confidence=0, sure_at=0)
    return json_response(answer.to_dict())


@router.post("/locate")
async def locate(body: Locate, service: Shared) -> Response:
    image, trace = await _image(body, service), Trace(service.team_with(detail=body.detail))
    regions = await locate_all(trace, image, body.phrases, body.polygon)
    return json_response({"regions": [region.to_dict() for region in regions]})


@router.post("/check")
async def check(body: Check, service: Shared) -> Response:
    image, trace = await _image(body, service), Trace(service.team_with(detail=body.detail))
    return json_response(
        {"claims": [c.to_dict() for c in await check_all(trace, image, body.text)]}
    )


@router.post("/preview", openapi_extra=BYTES_BODY, responses=JPEG_REPLY, response_class=Response)
async def preview(request: Request) -> Response:
    """An image as the models see it, for formats that a browser can't show."""
    body = await request.body()
    return await asyncio.to_thread(lambda: preview_of(media_from(body, "the image"), None, None))


@router.post("/uploads", openapi_extra=BYTES_BODY)
async def upload(request: Request, service: Shared, name: FileName = "the file") -> Response:
    """Its `url` then stands for the file, in place of a data URL."""
    id, media = await service.uploads.add(name, request.stream())
    facts = {"id": id, "url": SCHEME + id, "name": name, "kind": media.kind}
    pages, seconds = (
        media.document and media.document.pages,
        media.recording and media.recording.seconds,
    )
    return json_response(facts | {"pages": pages, "seconds": seconds})


@router.get("/uploads/{id}/picture", responses=JPEG_REPLY, response_class=Response)
def upload_picture(id: str, service: Shared, page: Page = None, time: Time = None) -> Response:
    """An image, or the page or frame that some evidence names."""
    return preview_of(load_media(*service.uploads.file(SCHEME + id, "that file")), page, time)


def preview_of(media: Media, page: int | None, time: float | None) -> Response:
    data, (width, height) = small_jpeg(picture_at(media, page, time), _PREVIEW_EDGE)
    return Response(data, media_type="image/jpeg", headers={"X-Image-Size": f"{width} {height}"})


async def _image(body: _OfImage, service: Service) -> Media:
    (media,) = await service.uploads.media([body.image])
    if media.kind != "image":
        raise InputError(f"{media.name} is no single image; ask and chat take other files")
    return media


async def _events(work: Callable[[Listener], Awaitable[Answer]]) -> AsyncIterator[dict[str, Any]]:
    async for item in as_written(work):
        yield {"text": item} if isinstance(item, str) else {"answer": item.to_dict()}
