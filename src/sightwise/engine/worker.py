"""Run local models on one thread, for callers on any thread or event loop."""

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue
from typing import TypeVar

from sightwise.core.bulk import in_bulk
from sightwise.core.request import Reply, Request
from sightwise.core.settings import Precision
from sightwise.engine.heap import trim_now_and_then
from sightwise.engine.read_ahead import reading_ahead
from sightwise.engine.scheduler import Job, Scheduler

T = TypeVar("T")

# Models take turns: every step already uses all the cores.
_THREAD = ThreadPoolExecutor(1, thread_name_prefix="sightwise-engine")
_STEPS_PER_TURN = 6
"""Enough to finish short replies, so that what follows from them reaches the next model at once."""


async def in_turn(work: Callable[[], T]) -> T:
    """Run a model that needs no scheduler."""
    configure_runtimes()
    return await asyncio.wrap_future(_THREAD.submit(work))


class Engine:
    """Importing torch and loading the weights wait for the first request."""

    def __init__(self, folder: Path, precision: Precision, kept: int) -> None:
        self._folder = folder
        self._precision = precision
        self._kept = kept
        self._inbox: SimpleQueue[Job] = SimpleQueue()
        self._has_turn = False
        self._scheduler: Scheduler | None = None

    def submit(self, request: Request) -> Future[Reply]:
        """Cancelling the future drops the request, even halfway through its reply."""
        job = Job(request)
        self._inbox.put(job)
        _THREAD.submit(self._start)
        return job.future

    def load(self) -> Future[Scheduler]:
        return _THREAD.submit(self._loaded)

    def _start(self) -> None:
        if self._has_turn or self._inbox.empty():
            return
        try:
            scheduler = self._loaded()
        except Exception as error:
            while not self._inbox.empty():
                self._inbox.get().settle(error)
            return
        self._take_turn(scheduler)

    def _take_turn(self, scheduler: Scheduler) -> None:
        self._has_turn = all(scheduler.step() for _ in range(_STEPS_PER_TURN))
        trim_now_and_then()
        if self._has_turn:
            _THREAD.submit(self._take_turn, scheduler)

    def _loaded(self) -> Scheduler:
        if not self._scheduler:
            configure_runtimes()
            with in_bulk():  # The collector would go over torch's modules again and again.
                with reading_ahead(self._folder):
                    from sightwise.engine.loading import load_runner

                runner = load_runner(self._folder, self._precision, self._kept)
            self._scheduler = Scheduler(runner, self._inbox)
        return self._scheduler


def configure_runtimes() -> None:
    """They read these when they are first imported."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime reports to Microsoft.
    # An idle OpenMP thread spins, which starves its peer when another program takes a core.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "3000")
        os.environ.setdefault("KMP_BLOCKTIME", "0")
