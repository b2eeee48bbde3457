"""A base for models that go through a whole recording, a little at each step."""

from collections.abc import Generator
from typing import Any

from cachetools import LRUCache

from sightwise.core.request import Reply, Request
from sightwise.engine.scheduler import Cost, Group

Work = Generator[None, None, str]
"""It yields between passes, where other models get a turn and a cancelled request ends."""

_REMEMBERED_CHARACTERS = 50_000_000


class Task:
    def __init__(self, request: Request, work: Work) -> None:
        self.key, self.work = request.digest(), work
        self.reply: Reply | None = None


class Stepwise:
    budget = 2  # Two at a time, so that a short request needn't wait for a long one.

    def __init__(self) -> None:
        self._done: LRUCache[str, str] = LRUCache(_REMEMBERED_CHARACTERS, len)

    def has_seen(self, request: Request) -> bool:
        return True

    def look(self, request: Request) -> tuple[None, Cost]:
        return None, Cost()

    def begin(self, view: Any, request: Request) -> tuple[Task, Cost]:
        return Task(request, self.work(request)), Cost(nbytes=1)

    def step(self, groups: list[Group]) -> None:
        for task in [task for group in groups for task in group.live().values()]:
            try:
                if task.key not in self._done:
                    next(task.work)
                    continue
            except StopIteration as end:
                self._done[task.key] = end.value
            task.reply = Reply(self._done[task.key])

    def work(self, request: Request) -> Work:
        raise NotImplementedError
