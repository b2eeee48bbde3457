"""A method's way to the model. It applies the user's settings and records each step."""

import time
from typing import Any

from sightwise.core.answer import Step
from sightwise.core.media import Media
from sightwise.core.request import Reply, Request
from sightwise.core.settings import Settings
from sightwise.models.model import Model


class Trace:
    def __init__(self, model: Model, settings: Settings) -> None:
        self.settings = settings
        self.steps: list[Step] = []
        self._model = model

    async def ask(self, name: str, media: tuple[Media, ...], prompt: str, **fields: Any) -> Reply:
        """`fields` are those of `Request`."""
        request = Request(
            media,
            prompt,
            detail="low" if self.settings.detail == "low" else "full",
            max_tokens=self.settings.max_tokens,
            stop_loops=not self.settings.raw,
            **fields,
        )
        start = time.perf_counter()
        reply = await self._model.generate(request)
        self.steps.append(Step(name, request.text, reply, time.perf_counter() - start))
        return reply
