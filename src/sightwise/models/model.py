"""What every backend gets for free."""

from sightwise.core.digest import digest
from sightwise.core.request import Backend, Reply, Request
from sightwise.store.replies import ReplyCache


class Model:
    def __init__(self, backend: Backend, cache: ReplyCache | None = None) -> None:
        self.backend = backend
        self._cache = cache

    async def generate(self, request: Request) -> Reply:
        if self._cache is None:
            return await self.backend.generate(request)
        key = digest(self.backend.identity, request.digest())
        if stored := self._cache.get(key):
            return stored
        reply = await self.backend.generate(request)
        if reply.text.strip():  # An empty reply is a failure, and the next try may do better.
            self._cache.put(key, reply)
        return reply
