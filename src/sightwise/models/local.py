"""The backend for models that run on this machine."""

import asyncio
import os
from functools import lru_cache

from sightwise.core.digest import digest
from sightwise.core.request import Reply, Request
from sightwise.core.settings import Precision
from sightwise.core.version import __version__
from sightwise.engine.worker import Engine
from sightwise.models.weights import Weights, find_weights


class LocalBackend:
    def __init__(self, model: str | os.PathLike[str], precision: Precision) -> None:
        weights = find_weights(model)
        self.revision = weights.revision
        # The version stands for how images are decoded and how each precision rounds.
        self.identity = digest(weights.revision, precision, __version__)
        self._engine = _engine(weights, precision)

    async def generate(self, request: Request) -> Reply:
        return await asyncio.wrap_future(self._engine.submit(request))


@lru_cache(maxsize=2)
def _engine(weights: Weights, precision: Precision) -> Engine:
    """Models stay loaded between calls, with the images that they saw last."""
    return Engine(weights.folder, precision)
