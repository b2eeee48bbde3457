"""The model for each role, opened when it is first asked."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing

from sightwise.core.errors import ModelError
from sightwise.core.request import Backend, Kind
from sightwise.core.settings import DEFAULT_MODEL, ROLES, Settings
from sightwise.models.api.providers import Endpoint, split_name
from sightwise.models.budget import Budget
from sightwise.models.local import LocalBackend
from sightwise.models.model import Model
from sightwise.store.replies import ReplyCache

_KINDS: dict[str | None, tuple[Kind, ...]] = {
    "detector": ("detector", "finder", "vision"),
    "finder": ("finder",),
    "segmenter": ("segmenter",),
}


class Team:
    def __init__(self, settings: Settings, stack: AsyncExitStack, *, batch: bool) -> None:
        self.settings = settings
        self.budget = Budget(settings.max_cost)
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

    async def model(self, role: str | None = None) -> Model:
        name = (role and (self._names.get(role) or ROLES[role])) or self._main
        if name not in self._models:
            # One task for all who wait, so that their requests then arrive together.
            if name not in self._opening:
                self._opening[name] = asyncio.create_task(self._open(name))
            backend = await asyncio.shield(self._opening[name])
            if name not in self._models:
                self._models[name] = Model(name, backend, self._cache)
                self._stack.push_async_callback(self._models[name].stop)
        model = self._models[name]
        if model.backend.kind not in _KINDS.get(role, ("vision", "text", "vqa")):
            raise ModelError(
                f"{name} is a {model.backend.kind} model, and can't be the {role or 'main one'}"
            )
        return model

    async def revisions(self) -> list[str]:
        """Opens the models that the user named, so that a wrong name fails before any work."""
        unasked = self._names and self._main == DEFAULT_MODEL
        roles = [*sorted(self._names), *([] if unasked else [None])]
        return [(await self.model(role)).backend.revision for role in roles]

    async def catch_up(self) -> None:
        """Wait until postponed requests can be asked again, or raise if they never can."""
        if not any([await model.backend.catch_up() for model in self._models.values()]):
            raise self.budget.error()
        self.budget.is_spent = False

    async def _open(self, name: str) -> Backend:
        settings = self.settings
        if not (found := split_name(name)):
            return await asyncio.to_thread(LocalBackend, name, settings.precision)
        from sightwise.models.api.opening import open_api

        endpoint = Endpoint(*found, settings.base_url if found[0] == self._redirected else None)
        opening = open_api(endpoint, settings, self.budget, batch=self._batch)
        return await self._stack.enter_async_context(opening)


@asynccontextmanager
async def open_team(settings: Settings, *, batch: bool = False) -> AsyncIterator[Team]:
    async with AsyncExitStack() as stack:
        yield Team(settings, stack, batch=batch)
