"""What every backend gets for free: no request is paid for twice."""

import asyncio
from collections import Counter
from dataclasses import replace

from cachetools import LRUCache

from sightwise.core.digest import digest
from sightwise.core.replies import without_thinking
from sightwise.core.request import Backend, Reply, Request
from sightwise.store.replies import ReplyCache

_REMEMBERED = 2048

_USUAL_CHARACTERS = 16_000


def _weight(reply: Reply) -> int:
    """A video's vectors count as many replies."""
    return min(1 + len(reply.text) // _USUAL_CHARACTERS, _REMEMBERED)


class Model:
    def __init__(self, name: str, backend: Backend, cache: ReplyCache | None = None) -> None:
        self.name = name
        self.backend = backend
        self._cache = cache
        self._recent: LRUCache[str, Reply] = LRUCache(_REMEMBERED, _weight)
        self._running: dict[str, asyncio.Task[Reply]] = {}
        self._waiting: Counter[str] = Counter()

    async def generate(self, request: Request) -> Reply:
        """Equal requests share one reply, such as an image's description among its questions."""
        key = digest(self.backend.identity, request.digest())
        reply = self._recent.get(key) or (self._cache and self._cache.get(key))
        if not reply and key not in self._running:
            self._running[key] = task = asyncio.create_task(self._fetch(key, request))
            # Its callers may all be gone, and asyncio would print an error that nobody read.
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
            return await self._wait_for(key)
        reply = reply or await self._wait_for(key)
        return replace(reply, cached=True, cost=0.0, reused_tokens=reply.input_tokens)

    async def stop(self) -> None:
        tasks = list(self._running.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _wait_for(self, key: str) -> Reply:
        """The work is dropped when the last who wanted it has left."""
        task = self._running[key]
        self._waiting[key] += 1
        try:
            return await asyncio.shield(task)
        finally:
            self._waiting[key] -= 1
            if not self._waiting[key]:
                del self._waiting[key], self._running[key]
                task.cancel()

    async def _fetch(self, key: str, request: Request) -> Reply:
        reply = await self.backend.generate(request)
        reply = replace(reply, price=reply.cost)
        # The first two are failures, and the next try may do better. Signals are too large.
        if reply.finish != "refusal" and without_thinking(reply.text) and not reply.signals:
            self._recent[key] = reply
            if self._cache:
                self._cache.put(key, reply)
        return reply
