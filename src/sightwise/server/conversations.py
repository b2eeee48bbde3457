"""Saved chats over HTTP: the same as `sightwise chat` keeps."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Response
from fastapi.responses import FileResponse
from pydantic import Field

from sightwise.chat.history import File, History, list_conversations
from sightwise.chat.turns import Named, Output, Said, take_turn
from sightwise.core.chat import Listener
from sightwise.core.errors import InputError
from sightwise.core.settings import Detail
from sightwise.media.loading import load_media
from sightwise.server import limits
from sightwise.server.errors import RefusedError
from sightwise.server.events import event_stream, json_response
from sightwise.server.inputs import Body, DataUrl, ReplyTokens, media_from
from sightwise.server.native import JPEG_REPLY, Page, Time, preview_of
from sightwise.server.service import Service, Shared, as_written

_TYPES = {".png": "image/png", ".wav": "audio/wav", ".m4a": "audio/mp4", ".mp4": "video/mp4"}
_BYTES = "application/octet-stream"

router = APIRouter(prefix="/v1", tags=["Chat"])


class Say(Body):
    conversation: str | None = Field(None, max_length=100, description="Without it, a new one.")
    text: str = Field("", max_length=limits.MAX_CHARACTERS)
    files: list[DataUrl] = Field([], max_length=limits.MAX_IMAGES)
    voice: DataUrl | None = Field(None, description="The message as speech. It gets speech back.")
    output: Output = "auto"
    detail: Detail | None = None
    max_tokens: ReplyTokens | None = None
    stream: bool = Field(False, description="Events of `text` so far, and last the whole result.")


def _saved(id: str) -> History:
    try:
        return History(id)
    except InputError:
        raise RefusedError(404, "there is no such conversation") from None


OneChat = Annotated[History, Depends(_saved)]


@router.post("/chat", responses={200: {"content": {"text/event-stream": {}}}})
async def chat(body: Say, service: Shared) -> Response:
    """Replies with the conversation's id, and the turn's two messages."""
    history = History() if body.conversation is None else _saved(body.conversation)
    turn = partial(_turn, service, history, body)
    if body.stream:
        return await event_stream(_events(as_written(turn)))
    return json_response(await turn(None))


@router.get("/conversations")
def conversations() -> Response:
    return json_response({"conversations": [*map(vars, list_conversations())]})


@router.get("/conversations/{id}")
def conversation(history: OneChat) -> Response:
    return json_response(_listing(history, 0))


@router.delete("/conversations/{id}", status_code=204)
def delete_conversation(history: OneChat) -> None:
    history.delete()


@router.get(
    "/conversations/{id}/files/{file}",
    responses={200: {"content": {kind: {} for kind in (*_TYPES.values(), _BYTES)}}},
    response_class=Response,
)
def conversation_file(history: OneChat, file: str) -> Response:
    path = _file(history, file).path
    return FileResponse(path, media_type=_TYPES.get(path.suffix, _BYTES), filename=file)


@router.get("/conversations/{id}/pictures/{file}", responses=JPEG_REPLY, response_class=Response)
def conversation_picture(
    history: OneChat, file: str, page: Page = None, time: Time = None
) -> Response:
    """An attached image, or a page or frame of an attachment."""
    found = _file(history, file)
    return preview_of(load_media(found.path, found.name), page, time)


async def _turn(
    service: Service, history: History, body: Say, listener: Listener | None
) -> dict[str, Any]:
    def checked(url: str, name: str) -> Named:
        media_from(*(file := service.uploads.file(url, name)))
        return file

    def said() -> Said:
        files = [checked(url, f"file {number}") for number, url in enumerate(body.files, 1)]
        voice = checked(body.voice, "the voice message") if body.voice else None
        return Said(body.text, files, voice, body.output)

    team = service.team_with(detail=body.detail, max_tokens=body.max_tokens)
    reply = await take_turn(history, team, await asyncio.to_thread(said), listener)
    service.metrics.count(reply.steps)
    return _listing(history, -2)


async def _events(written: AsyncIterator[str | dict[str, Any]]) -> AsyncIterator[dict[str, Any]]:
    async for item in written:
        yield {"text": item} if isinstance(item, str) else item


def _listing(history: History, start: int) -> dict[str, Any]:
    return {"conversation": history.id, "messages": [m.to_dict() for m in history.messages[start:]]}


def _file(history: History, name: str) -> File:
    for file in (file for message in history.messages for file in message.files):
        if file.path.name == name and file.path.is_file():
            return file
    raise RefusedError(404, "the conversation has no such file")
