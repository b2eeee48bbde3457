"""The model for each role, opened when it is first asked."""

import asyncio
import copy
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing

from sightwise.core.errors import ModelError, PostponedError
from sightwise.core.request import Backend, Kind
from sightwise.core.settings import DECODERS, DEFAULT_MODEL, READER, ROLES, Settings
from sightwise.models.api.providers import Endpoint, split_name
from sightwise.models.budget import Budget
from sightwise.models.local import LocalBackend
from sightwise.models.model import Model
from sightwise.models.reader import ReaderBackend
from sightwise.models.weights import locator_of
from sightwise.store.replies import ReplyCache

_KINDS: dict[str | None, tuple[Kind, ...]] = {
    "detector": ("detector", "finder", "vision", "omni"),
    "finder": ("finder",),
    "segmenter": ("segmenter",),
    "embedder": ("embedder",),
    "transcriber": ("transcriber",),
    "matcher": ("matcher",),
    "reader": ("reader", "vision", "omni"),
}


class Team:
    def __init__(
        self, settings: Settings, stack: AsyncExitStack, budget: Budget, *, batch: bool
    ) -> None:
        self.settings = settings
        self.budget = budget
        self._stack = stack
        self._batch = batch
        self._cache = stack.enter_context(closing(ReplyCache())) if settings.cache else None
        self._models: dict[str, Model] = {}
        self._opening: dict[str, asyncio.Task[Backend]] = {}

        main = os.fspath(settings.model)
        self._names = {role: os.fspath(name) for role, name in settings.roles.items()}
        remote = [found[0] for name in (main, *self._names.values()) if (found := split_name(name))]
        if settings.base_url and not remote:
            main, remote = f"openai:{main}", ["openai"]
        self._main = main
        self._redirected = remote[0] if remote else None
        self.is_remote = bool(remote)
        self._locator = locator_of(self._names.get("detector", main))

    def with_settings(self, settings: Settings) -> "Team":
        """The same open models, for a request that has its own detail or limits."""
        team = copy.copy(self)
        team.settings = settings
        return team

    def name(self, role: str | None = None) -> str:
        if role == "detector" and self._locator:
            return self._locator
        return (role and (self._names.get(role) or ROLES[role])) or self._main

    def endpoint(self, name: str) -> Endpoint | None:
        """None for a local model."""
        if not (found := split_name(name)):
            return None
        return Endpoint(*found, self.settings.base_url if found[0] == self._redirected else None)

    async def model(self, role: str | None = None) -> Model:
        model = await self.named(name := self.name(role))
        if model.backend.kind not in _KINDS.get(role, ("vision", "omni", "text", "vqa")):
            raise ModelError(
                f"{name} is a {model.backend.kind} model, and can't be the {role or 'main one'}"
            )
        return model

    async def named(self, name: str) -> Model:
        if name not in self._models:
            # One task for all who wait, so that their requests then arrive together.
            if name not in self._opening:
                self._opening[name] = asyncio.create_task(self._open(name))
            backend = await asyncio.shield(self._opening[name])
            if name not in self._models:
                self._models[name] = Model(name, backend, self._cache)
                self._stack.push_async_callback(self._models[name].stop)
        return self._models[name]

    async def revisions(self) -> list[str]:
        """Opens the models that the user named, so that a wrong name fails before any work."""
        unasked = self._names and self._main == DEFAULT_MODEL
        roles = [*sorted(self._names.keys() - DECODERS.keys()), *([] if unasked else [None])]
        return [(await self.model(role)).backend.revision for role in roles]

    async def catch_up(self) -> bool:
        """Wait for postponed requests, and say whether there were any."""
        return any([await model.backend.catch_up() for model in self._models.values()])

    async def _open(self, name: str) -> Backend:
        settings = self.settings
        if name == READER:
            return ReaderBackend()
        if not (endpoint := self.endpoint(name)):
            return await asyncio.to_thread(
                LocalBackend, name, settings.precision, settings.image_memory << 20
            )
        from sightwise.models.api.opening import open_api

        opening = open_api(endpoint, settings, self.budget, batch=self._batch)
        return await self._stack.enter_async_context(opening)


@asynccontextmanager
async def open_team(
    settings: Settings, *, batch: bool = False, budget: Budget | None = None
) -> AsyncIterator[Team]:
    """Teams that are given one `budget` share it. Once it is spent, `CostLimitError` is raised."""
    budget = budget or Budget(settings.max_cost)
    async with AsyncExitStack() as stack:
        try:
            yield Team(settings, stack, budget, batch=batch)
        except PostponedError:
            raise budget.error() from None
