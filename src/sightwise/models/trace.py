"""A method's way to its models. It applies the user's settings and records each step."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sightwise.core.answer import Step
from sightwise.core.chat import Chat, Listener
from sightwise.core.digest import digest
from sightwise.core.errors import RefusalError
from sightwise.core.media import Media
from sightwise.core.profile import Profile
from sightwise.core.replies import without_thinking
from sightwise.core.request import Reply, Request
from sightwise.core.settings import Settings
from sightwise.models.team import Team

SETTING_FREE: dict[str, Any] = {"detail": "full", "max_tokens": 1, "stop_loops": False}
"""Fields for a model that heeds none of them, so that its cached replies serve any settings."""
_USER_FACING = ("answer", "reason", "analyse")


@dataclass(frozen=True)
class Trace:
    team: Team
    steps: list[Step] = field(default_factory=list)
    stage: tuple[str, ...] = ()
    profile: Profile | None = None
    chat: Chat | None = None
    """For the steps that answer the user."""
    listener: Listener | None = None
    """For a step whose text is the answer, word for word."""
    context: str = ""
    """Passages of the user's files, for the steps that answer the user."""
    _asked: set[str] = field(default_factory=set)

    @property
    def settings(self) -> Settings:
        return self.team.settings

    def under(self, stage: str) -> Trace:
        """The same trace, with its steps shown under a heading."""
        return replace(self, stage=(*self.stage, stage))

    async def ask(
        self,
        name: str,
        media: Sequence[Media],
        prompt: str,
        *,
        role: str | None = None,
        **fields: Any,
    ) -> Reply:
        """`fields` are those of `Request`. Without a role, the main model answers."""
        settings = self.settings
        defaults: dict[str, Any] = {
            "detail": "low" if settings.detail == "low" else "full",
            "max_tokens": settings.max_tokens,
            "stop_loops": not settings.raw,
        }
        if self.chat and name in _USER_FACING and role != "validator":
            turns = self.chat.turns
            if len(media) < sum(turn.images for turn in turns):  # This step sees fewer images.
                turns = tuple(turn._replace(images=0) for turn in turns)
            defaults["chat"] = replace(self.chat, turns=turns)
        if self.context and name in (*_USER_FACING, "describe") and role != "validator":
            fields["preamble"] = f"{self.context}\n{fields.get('preamble', '')}"
        request = Request(tuple(media), prompt, **defaults | fields)
        model = await self.team.model(role)
        start = time.perf_counter()
        reply = await model.generate(request)
        seconds = time.perf_counter() - start
        key, view = (digest(model.name, part)[:16] for part in (request.digest(), request.view_key))
        if not reply.cached or key not in self._asked:  # A detector's reply is read many times.
            self._asked.add(key)
            step = Step(name, self.stage, model.name, request.text, reply, seconds, key, view)
            self.steps.append(step)
        if reply.finish == "refusal":
            raise RefusalError(f"{model.name} refused: {' '.join(reply.text.split())[:200]}")
        return reply

    async def write(self, name: str, media: Sequence[Media], prompt: str, **fields: Any) -> str:
        """As `ask`, but just the text, without any reasoning."""
        return without_thinking((await self.ask(name, media, prompt, **fields)).text)
