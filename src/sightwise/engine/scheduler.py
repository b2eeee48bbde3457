"""Decide what runs next. Plain Python: a runner does the arithmetic."""

from __future__ import annotations

import time
from collections import deque
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field, replace
from queue import SimpleQueue
from typing import Any, Protocol

from cachetools import LRUCache

from sightwise.core.request import Reply, Request

PACK_SIZE = 9
"""Sequences that share one attention call. Each pays for the others' masked keys."""
MOST_RUNNING = 64
MOST_NEW_TOKENS = 2048
TOKENS_PER_FREE_STEP = 200
"""After a costly image, its replies get a few steps before the next image holds them up."""


class Draft(Protocol):
    """A reply being written."""

    @property
    def reply(self) -> Reply | None: ...


@dataclass
class Job:
    request: Request
    future: Future[Reply] = field(default_factory=Future)
    seconds: float = 0
    reused_tokens: int = 0

    def settle(self, outcome: Reply | Exception) -> None:
        with suppress(InvalidStateError):  # The caller may cancel at any moment.
            if isinstance(outcome, Exception):
                self.future.set_exception(outcome)
            else:
                self.future.set_result(outcome)


@dataclass
class Group:
    """Jobs on the same images that started together."""

    view: Any
    jobs: list[tuple[Job, Any]] = field(default_factory=list)
    nbytes: int = 0
    state: Any = None
    """The runner's own."""

    def live(self) -> dict[int, Any]:
        """The drafts that are still wanted, by their number in the group."""
        return {n: draft for n, (job, draft) in enumerate(self.jobs) if not job.future.done()}


@dataclass(frozen=True)
class Cost:
    tokens: int = 0
    nbytes: int = 0
    reused_tokens: int = 0


class Runner(Protocol):
    budget: int
    """Bytes that running groups may take."""

    def has_seen(self, request: Request) -> bool:
        """Whether its images are still encoded."""

    def look(self, request: Request) -> tuple[Any, Cost]:
        """Do the work that all requests on these images share."""

    def begin(self, view: Any, request: Request) -> tuple[Draft, Cost]: ...

    def step(self, groups: list[Group]) -> None:
        """Bring live drafts nearer to their replies."""


class Scheduler:
    """Each step adds at most one new image to the pass that running replies need anyway."""

    def __init__(self, runner: Runner, inbox: SimpleQueue[Job]) -> None:
        self._runner = runner
        self._inbox = inbox
        self._waiting: dict[tuple[str, ...], deque[Job]] = {}
        self._running: list[Group] = []
        self._free_steps = 0
        self._new_tokens = 0
        self._look_seconds: LRUCache[tuple[str, ...], float] = LRUCache(1024)

    def step(self) -> bool:
        """Returns whether there was anything to do."""
        self._collect()
        self._running = [group for group in self._running if group.live()]
        if not self._running and not self._waiting:
            return False
        self._free_steps -= 1
        self._new_tokens = 0
        # A method's next step goes first, while its images are still in memory.
        seen = [
            key for key, jobs in self._waiting.items() if self._runner.has_seen(jobs[0].request)
        ]
        for key in seen:
            if self._new_tokens < MOST_NEW_TOKENS and self._has_room():
                self._admit(key)
        is_due = self._free_steps < 0 and not self._new_tokens and self._has_room()
        if self._waiting and (is_due or not self._running):
            self._free_steps = self._admit(next(iter(self._waiting))) // TOKENS_PER_FREE_STEP
        try:
            self._advance(self._running)
        except Exception:
            self._retry_one_by_one()
        return True

    def _collect(self) -> None:
        while not self._inbox.empty():
            job = self._inbox.get()
            self._waiting.setdefault(job.request.start_key, deque()).append(job)

    def _has_room(self) -> bool:
        return (
            sum(len(group.live()) for group in self._running) < MOST_RUNNING
            and sum(group.nbytes for group in self._running) < self._runner.budget
        )

    def _admit(self, key: tuple[str, ...]) -> int:
        """Returns the length of the shared prefix."""
        queue, shared = self._waiting[key], Cost()
        while queue and queue[0].future.done():
            queue.popleft()
        if queue:
            start = time.perf_counter()
            try:
                view, shared = self._runner.look(queue[0].request)
            except Exception as error:
                while queue:
                    queue.popleft().settle(error)
            else:
                seconds = time.perf_counter() - start
                self._look_seconds[key] = max(seconds, self._look_seconds.get(key, 0))
                self._collect()  # More questions on this image came while it was encoded.
                self._start(queue, view, shared)
        if not queue:
            del self._waiting[key]
        return shared.tokens

    def _start(self, queue: deque[Job], view: Any, shared: Cost) -> None:
        group = None
        while queue and self._new_tokens < MOST_NEW_TOKENS and self._has_room():
            job = queue.popleft()
            try:
                draft, cost = self._runner.begin(view, job.request)
            except Exception as error:
                job.settle(error)
                continue
            job.reused_tokens = shared.tokens if group else shared.reused_tokens
            if group is None or len(group.jobs) == PACK_SIZE:
                group = Group(view, nbytes=shared.nbytes)
                self._running.append(group)
            group.jobs.append((job, draft))
            group.nbytes += cost.nbytes
            self._new_tokens += cost.tokens

    def _advance(self, groups: list[Group]) -> None:
        live = [group.jobs[number] for group in groups for number in group.live()]
        start = time.perf_counter()
        self._runner.step(groups)
        seconds = time.perf_counter() - start
        for job, draft in live:
            job.seconds += seconds / len(live)
            if draft.reply:
                look = self._look_seconds.get(job.request.start_key, 0)
                spent: Any = {"seconds": job.seconds, "look_seconds": look}
                job.settle(replace(draft.reply, reused_tokens=job.reused_tokens, **spent))

    def _retry_one_by_one(self) -> None:
        """A pass failed. Only the request that fails on its own is to blame."""
        suspects = [(group.view, job) for group in self._running for job, _ in group.jobs]
        self._running = []
        for view, job in suspects:
            if job.future.done():
                continue
            try:
                alone = Group(view, [(job, self._runner.begin(view, job.request)[0])])
                while alone.live():
                    self._advance([alone])
            except Exception as error:
                job.settle(error)
