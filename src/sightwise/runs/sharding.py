"""Answer rows on Ray Data. Workers take a few images at a time, and only the driver records."""

import asyncio
import logging
import os
import warnings
from collections.abc import AsyncGenerator, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, aclosing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import ray.data
from ray import cloudpickle
from ray.data._internal.execution.execution_callback import ExecutionCallback

from sightwise.core.answer import Answer
from sightwise.core.errors import CallError, InputError, ModelError, SightwiseError, one_line
from sightwise.core.lists import batched
from sightwise.core.schema import Schema
from sightwise.core.settings import Settings
from sightwise.core.version import __version__
from sightwise.methods.registry import Method
from sightwise.models.team import open_team
from sightwise.runs.answerer import Answerer, teams_of
from sightwise.runs.ray_session import Layout
from sightwise.runs.rows import Row
from sightwise.runs.scheduling import FinishRow, Group, answer_groups

IMAGES_PER_SHARD = 32
SHARDS_PER_TURN = 1000
"""For each worker. Ray holds a turn's shards at once, and each turn starts the workers anew."""

_FEWEST_SHARDS = 16
"""For each worker, so that all end at about the same time."""
_RETRIES = 8

Finished = list[tuple[Row, str, Answer]]


@dataclass(frozen=True)
class _Job:
    """All that a worker needs to make the driver's answerers."""

    teams: list[tuple[Settings, list[str], dict[str, Method]]]
    """Each one's settings, the revisions of its models, and its methods by name."""
    schema: Schema | None
    folder: Path
    cores: int
    version: str


async def answer_shards(
    layout: Layout,
    groups: Iterable[Group],
    count: int,
    answerers: Mapping[str, Answerer],
    schema: Schema | None,
    finish_row: FinishRow,
) -> None:
    teams = teams_of(answerers)
    plans = [
        (
            _shared(team.settings, layout.workers),
            await team.revisions(),
            {name: one.method for name, one in answerers.items() if one.team is team},
        )
        for team in teams
    ]
    try:
        job = cloudpickle.dumps(_Job(plans, schema, Path.cwd(), layout.cores, __version__))
    except Exception as error:
        raise InputError(f"the method can't be sent to Ray ({one_line(error)})") from error
    size = min(IMAGES_PER_SHARD, max(1, count // (layout.workers * _FEWEST_SHARDS)))
    for shards in batched(batched(groups, size), layout.workers * SHARDS_PER_TURN):
        async with aclosing(_batches(_dataset(shards, job, layout))) as batches:
            async for batch in batches:
                for row, images_stamp, answer in _finished(batch):
                    for step in answer.steps:
                        teams[0].budget.charge(step.model, step.reply.cost)
                    finish_row(row, images_stamp, answer)


def _shared(settings: Settings, workers: int) -> Settings:
    """An API's limits hold for all workers together."""
    rpm = settings.rpm and settings.rpm / workers
    return replace(settings, rpm=rpm, concurrency=max(1, settings.concurrency // workers))


def _dataset(shards: list[list[Group]], job: bytes, layout: Layout) -> ray.data.Dataset:
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    items = [{"shard": cloudpickle.dumps(shard)} for shard in shards]
    dataset = ray.data.from_items(items, override_num_blocks=len(items))
    dataset.context.enable_progress_bars = False
    dataset.context.execution_no_progress_timeout_s = -1  # A shard on a CPU can take an hour.
    # Without a limit on retries, a row that kills its worker would be tried for ever.
    warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
    return dataset.map_batches(
        _Worker,
        fn_constructor_args=[job],
        batch_size=1,
        batch_format="pyarrow",
        compute=ray.data.ActorPoolStrategy(size=layout.workers, max_tasks_in_flight_per_actor=2),
        num_cpus=layout.cores,
        num_gpus=layout.gpus,
        max_task_retries=_RETRIES,
    )


async def _batches(dataset: ray.data.Dataset) -> AsyncGenerator[Any, None]:
    """Ray Data has stopped when it closes. Left running, it would start Ray again after its end."""

    class Brake(ExecutionCallback):
        is_on = False

        def on_execution_step(self, executor: object) -> None:
            if self.is_on:
                raise CallError("stopped")

    dataset.context.custom_execution_callback_classes.append(Brake)
    batches = iter(
        dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0)
    )
    with ThreadPoolExecutor(1) as thread:
        try:
            while batch := await asyncio.wrap_future(thread.submit(next, batches, None)):
                yield batch
        except ray.exceptions.RayError as error:
            cause = str(getattr(error, "cause", None) or error).strip().splitlines()[-1]
            raise CallError(f"Ray's workers failed ({cause}); run it again to continue") from error
        finally:
            Brake.is_on = True
            thread.submit(list, batches)


def _finished(batch: Any) -> Iterator[tuple[Row, str, Answer]]:
    for outcome in map(cloudpickle.loads, batch["outcome"].to_pylist()):
        if isinstance(outcome, SightwiseError):
            raise outcome
        yield from outcome


class _Worker:
    """It keeps its models, and so its engine, from shard to shard."""

    def __init__(self, pickled: bytes) -> None:
        self._job: _Job = cloudpickle.loads(pickled)
        os.environ["OMP_NUM_THREADS"] = str(self._job.cores)
        with suppress(OSError):  # A node needs the folder only if paths are relative to it.
            os.chdir(self._job.folder)
        self._loop = asyncio.new_event_loop()
        self._stack = AsyncExitStack()
        self._answerers: dict[str, Answerer] = {}

    def __call__(self, batch: Any) -> dict[str, list[bytes]]:
        groups = [g for shard in batch["shard"].to_pylist() for g in cloudpickle.loads(shard)]
        outcome: Finished | SightwiseError
        try:
            outcome = self._loop.run_until_complete(self._answer(groups))
        except SightwiseError as error:  # Ray would wrap it in a traceback.
            outcome = error
        return {"outcome": [cloudpickle.dumps(outcome)]}

    async def _answer(self, groups: list[Group]) -> Finished:
        self._answerers = self._answerers or await self._open()
        finished: Finished = []
        await answer_groups(
            groups, self._answerers, self._job.schema, lambda *x: finished.append(x)
        )
        return finished

    async def _open(self) -> dict[str, Answerer]:
        if self._job.version != __version__:
            raise ModelError(f"a node has sightwise {__version__}; install {self._job.version}")
        answerers: dict[str, Answerer] = {}
        for settings, revisions, methods in self._job.teams:
            team = await self._stack.enter_async_context(open_team(settings))
            if await team.revisions() != revisions:
                raise ModelError(
                    "a node has other weights under the same name; update them, or share one folder"
                )
            answerers |= {name: Answerer(method, team) for name, method in methods.items()}
        return answerers
