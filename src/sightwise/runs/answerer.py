"""A method and a model, set up from the user's settings."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, closing
from dataclasses import dataclass, replace

from sightwise.core.answer import Answer
from sightwise.core.question import Question
from sightwise.core.settings import Settings
from sightwise.methods import Method, find_method
from sightwise.methods.trace import Trace
from sightwise.models.local import LocalBackend
from sightwise.models.model import Model
from sightwise.store.replies import ReplyCache


@dataclass(frozen=True)
class Answerer:
    method: Method
    model: Model
    settings: Settings

    async def answer(self, question: Question) -> Answer:
        trace = Trace(self.model, self.settings)
        answer = await self.method(question, trace)
        return replace(answer, steps=tuple(trace.steps))


@asynccontextmanager
async def open_answerer(settings: Settings) -> AsyncIterator[Answerer]:
    method = find_method(settings.method)
    backend = await asyncio.to_thread(LocalBackend, settings.model, settings.precision)
    with ExitStack() as stack:
        cache = stack.enter_context(closing(ReplyCache())) if settings.cache else None
        yield Answerer(method, Model(backend, cache), settings)
