"""Bulk jobs: uploaded images, questions, results and a person's corrections, all kept on disk."""

import asyncio
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from sightwise.core.answer import Answer
from sightwise.core.digest import digest
from sightwise.core.errors import InputError, SightwiseError, StorageError, one_line, too_new
from sightwise.runs.answerer import Answerer
from sightwise.runs.resuming import still_done
from sightwise.runs.rows import Row
from sightwise.runs.scheduling import answer_rows
from sightwise.server import limits
from sightwise.server.errors import RefusedError
from sightwise.server.inputs import media_from
from sightwise.server.service import Service
from sightwise.store.database import home, storage_errors
from sightwise.store.files import replace_file
from sightwise.store.journal import Journal

FORMAT_VERSION = 1

_IMAGES_IN_FLIGHT = 2
"""Few, since a person's question waits behind them."""


class Job:
    """Its journal has the fact `job`, and one for each image and for each correction."""

    def __init__(self, id: str, journal: Journal) -> None:
        self.id, self.journal, self.folder = id, journal, home() / "jobs" / id
        self.facts: dict[str, Any] = journal.fact("job")
        if self.facts["format"] > FORMAT_VERSION:
            raise StorageError(too_new(f"job {id}"))

    async def add_image(self, name: str, data: bytes) -> None:
        if self.journal.fact("started"):
            raise RefusedError(409, "the job has started; make a new one for more images")
        images, size = self.journal.fact("size") or (0, 0)
        most = min(limits.MAX_JOB_IMAGES, limits.MAX_JOB_ROWS // len(self.facts["questions"]))
        if images >= most or size + len(data) > limits.MAX_JOB_BYTES:
            gigabytes = limits.MAX_JOB_BYTES // 10**9
            raise RefusedError(413, f"this job takes up to {most:,} images and {gigabytes} GB")
        file = media_from(data, name).digest  # The client's name for it is never a path here.
        if (before := self.journal.fact(f"image {name}")) not in (None, file):
            raise RefusedError(409, f"the job has another image named {name}")
        if not before:
            replace_file(self.folder / file, data)
            self.journal.set_facts(
                **{f"image {name}": file, "size": (images + 1, size + len(data))}
            )

    @property
    def row_count(self) -> int:
        images, _ = self.journal.fact("size") or (0, 0)
        return int(images) * len(self.facts["questions"])

    def rows(self) -> list[Row]:
        return [
            self._row(*image, text) for image in self._images() for text in self.facts["questions"]
        ]

    def row(self, number: int) -> Row:
        """Rows have their numbers once no more images can come."""
        if not (self.journal.fact("started") and 0 <= number < self.row_count):
            raise RefusedError(404, f"the job has no row {number}")
        image, question = divmod(number, len(self.facts["questions"]))
        return self._row(*self._images()[image], self.facts["questions"][question])

    def _images(self) -> list[tuple[str, str]]:
        return sorted(self.journal.facts("image ").items())

    def _row(self, name: str, file: str, text: str) -> Row:
        choices = tuple(self.facts["choices"])
        return Row({"image": name}, (self.folder / file,), text, choices, digest(name, text))

    def records(self) -> list[dict[str, Any]]:
        """`answer` is a person's, and empty until one gives it."""
        results, answers = self.journal.results(), self.journal.facts("answer ")
        fields = ("prediction", "status", "confidence", "error")
        return [
            {"row": n, **row.cells, "question": row.question, "choices": list(row.choices) or None}
            | {name: results.get(row.key, {}).get(name) for name in fields}
            | {"answer": answers.get(str(n))}
            for n, row in enumerate(self.rows())
        ]


class Jobs:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._running: dict[str, asyncio.Task[None]] = {}

    def create(self, facts: dict[str, Any]) -> str:
        self._service.method(facts["method"])
        if len(self.ids()) >= limits.MAX_STORED_JOBS:
            raise RefusedError(409, f"{limits.MAX_STORED_JOBS} jobs are stored; delete some")
        id, created = secrets.token_hex(8), datetime.now(UTC).isoformat(timespec="milliseconds")
        with closing(Journal(home() / "jobs" / id / "job.sqlite")) as journal:
            journal.set_facts(job=facts | {"created": created, "format": FORMAT_VERSION})
        return id

    def ids(self) -> list[str]:
        return [path.parent.name for path in (home() / "jobs").glob("*/job.sqlite")]

    @contextmanager
    def open(self, id: str) -> Iterator[Job]:
        if not (
            re.fullmatch("[0-9a-f]{16}", id)
            and (path := home() / "jobs" / id / "job.sqlite").exists()
        ):
            raise RefusedError(404, "there is no such job")
        with closing(Journal(path)) as journal:
            if not journal.fact("job"):
                raise RefusedError(404, "there is no such job")
            yield Job(id, journal)

    def summary(self, job: Job) -> dict[str, Any]:
        rows, counts = job.row_count, job.journal.counts()
        if job.id in self._running:
            state = "running"
        elif not job.journal.fact("started"):
            state = "new"
        else:
            state = "done" if counts.total() == rows else "stopped"
        progress = {"rows": rows, "done": counts.total(), "counts": counts}
        return {
            "id": job.id,
            "state": state,
            "error": job.journal.fact("error"),
            **progress,
            **job.facts,
        }

    def start(self, job: Job) -> None:
        """Also continues a job that was stopped, and retries its failed rows."""
        if job.id in self._running:
            return
        if not job.row_count:
            raise InputError("the job has no images")
        if len(self._running) >= limits.MAX_RUNNING_JOBS:
            raise RefusedError(
                429, f"{limits.MAX_RUNNING_JOBS} jobs are running; try again shortly"
            )
        setup = [self._service.team.name(), self._service.default]
        if job.journal.fact("started") not in (None, setup):
            raise RefusedError(409, "the job was started with another model or default method")
        job.journal.set_facts(started=setup, error=None)
        self._running[job.id] = task = asyncio.create_task(self._run(job.id))
        task.add_done_callback(lambda _: self._running.pop(job.id))

    async def delete(self, id: str) -> None:
        await self.stop([id])
        with self.open(id) as job:
            folder = job.folder
        with storage_errors(folder):
            shutil.rmtree(folder)

    async def stop(self, ids: list[str] | None = None) -> None:
        tasks = [task for id, task in self._running.items() if ids is None or id in ids]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _run(self, id: str) -> None:
        service = self._service
        with self.open(id) as job:

            def finish_row(row: Row, stamp: str, answer: Answer) -> None:
                service.metrics.count(answer.steps)
                result = replace(answer, steps=()).to_dict()
                error = (answer.error or "").replace(str(row.images[0]), row.cells["image"])
                job.journal.record(row.key, stamp, result | {"error": error or None})

            try:
                team = service.team_with(detail=job.facts["detail"])
                answerers = {"": Answerer(service.method(job.facts["method"]), team)}
                done = still_done(job.journal, rows := job.rows())
                todo = [row for row in rows if row.key not in done]
                await answer_rows(todo, answerers, None, finish_row, _IMAGES_IN_FLIGHT)
            except SightwiseError as error:
                job.journal.set_facts(error=one_line(error))
