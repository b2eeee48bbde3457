"""The backend for models that run on this machine."""

import asyncio
import os
from functools import lru_cache

from sightwise.core.digest import digest
from sightwise.core.errors import CallError, ModelError, reported_as
from sightwise.core.request import Reply, Request
from sightwise.core.settings import Precision
from sightwise.core.version import REPLIES_SINCE
from sightwise.engine.context import Context
from sightwise.engine.kinds import read_kind
from sightwise.engine.worker import Engine
from sightwise.models.weights import Weights, find_weights


class LocalBackend:
    def __init__(self, model: str | os.PathLike[str], precision: Precision, kept: int = 0) -> None:
        weights = find_weights(model)
        self.kind, self.family, self.labels = read_kind(weights.folder)
        self.revision = weights.revision
        # The release stands for how images are decoded and how each precision rounds.
        self.identity = digest(weights.revision, precision, REPLIES_SINCE)
        self._name = model
        self._context = _context(weights) if self.kind in ("vision", "omni", "text") else None
        self._engine = _engine(weights, precision, kept)

    async def load(self) -> None:
        await asyncio.wrap_future(self._engine.load())

    async def generate(self, request: Request) -> Reply:
        if request.media and self.kind == "text":
            raise ModelError(f"{self._name} can't read images; pick a vision model")
        with reported_as(CallError, f"{self._name} failed on this input"):
            if self._context:
                self._context.check(request)
            return await asyncio.wrap_future(self._engine.submit(request))

    async def catch_up(self) -> bool:
        return False


@lru_cache(maxsize=6)
def _engine(weights: Weights, precision: Precision, kept: int) -> Engine:
    """Models stay loaded between calls, with the images that they saw last."""
    return Engine(weights.folder, precision, kept)


@lru_cache(maxsize=6)
def _context(weights: Weights) -> Context:
    """Each call in Python opens its models anew."""
    return Context(weights.folder)
