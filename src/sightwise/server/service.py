"""The models that all clients share, and what a request may choose about them."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request

from sightwise.core.answer import Answer
from sightwise.core.chat import Chat, Listener
from sightwise.core.errors import CallError, InputError
from sightwise.core.question import Question
from sightwise.methods.registry import METHODS, Method, find_method
from sightwise.models.team import Team
from sightwise.runs.answerer import Answerer
from sightwise.server.metrics import Metrics
from sightwise.server.uploads import Uploads

T = TypeVar("T")


class Service:
    def __init__(self, team: Team, metrics: Metrics) -> None:
        self.team = team
        self.metrics = metrics
        self.uploads = Uploads()
        self.default = team.settings.method
        self._default_method = find_method(self.default)
        self._by_name = METHODS.all()

    @property
    def methods(self) -> list[str]:
        return ["default", *self._by_name]

    def method(self, name: str) -> Method:
        """`default` is the server's own. No other name can lead to a file."""
        if name == "default":
            return self._default_method
        if name.partition(":")[0] not in self._by_name or not name.isascii() or {*"./\\"} & {*name}:
            raise InputError(
                f"there is no method {name[:80]!r}; use one of: {', '.join(self.methods)}"
            )
        return find_method(name)

    def team_with(self, **settings: Any) -> Team:
        given = {name: value for name, value in settings.items() if value is not None}
        return self.team.with_settings(replace(self.team.settings, **given))

    async def answer(
        self,
        method: Method,
        question: Question,
        listener: Listener | None = None,
        chat: Chat | None = None,
        **settings: Any,
    ) -> Answer:
        answerer = Answerer(method, self.team_with(**settings), chat=chat, listener=listener)
        answer = await answerer.answer(question)
        self.metrics.count(answer.steps)
        if answer.status == "failed":
            raise CallError(answer.error)
        return answer


async def _service(request: Request) -> Service:
    service: Service = request.state.service
    return service


Shared = Annotated[Service, Depends(_service)]


async def as_written(work: Callable[[Listener], Awaitable[T]]) -> AsyncIterator[str | T]:
    """The text so far, each time that it has grown, and last the result."""
    loop, texts = asyncio.get_running_loop(), asyncio.Queue[str | None]()

    def listener(text: str) -> None:
        if not loop.is_closed():
            loop.call_soon_threadsafe(texts.put_nowait, text)

    def finish(done: asyncio.Future[T]) -> None:
        if not done.cancelled():
            done.exception()  # Or asyncio would print it, if the client has left.
        texts.put_nowait(None)

    task = asyncio.ensure_future(work(listener))
    task.add_done_callback(finish)
    try:
        while (text := await texts.get()) is not None:
            yield text
        yield task.result()
    finally:
        task.cancel()
