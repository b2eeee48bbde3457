"""Answer rows image by image, with a bound on the work in flight."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sightwise.core.answer import Answer
from sightwise.core.errors import ModelError, StorageError, one_line
from sightwise.core.media import Media
from sightwise.core.question import Question
from sightwise.core.schema import Schema
from sightwise.media.loading import load_image
from sightwise.runs.answerer import Answerer
from sightwise.runs.output import Output
from sightwise.runs.resuming import resume
from sightwise.runs.rows import Row, Rows, stamp
from sightwise.store.journal import Journal

IMAGES_IN_FLIGHT = 24
ROWS_IN_FLIGHT = 256
FILE_BYTES_IN_FLIGHT = 200_000_000

Progress = Callable[[int, int], None]
"""Takes the number of rows done, and of all rows."""


@dataclass(frozen=True)
class Summary:
    output: Path
    rows: int
    answered: int
    abstained: int
    unparsed: int
    failed: int
    resumed: int
    """Rows that an earlier run had finished."""
    seconds: float
    first_error: str | None


async def run_rows(
    source: Rows, path: Path, answerer: Answerer, schema: Schema | None, progress: Progress | None
) -> Summary:
    start = time.perf_counter()
    copies = Counter(row.key for row in source.rows)
    with closing(Journal(path)) as journal:
        output = Output(path, source, journal)
        output.check()
        done = resume(journal, path, _settings(answerer, schema), source.rows)
        resumed = count = sum(copies[key] for key in done)

        def finish_row(row: Row, images_stamp: str, answer: Answer) -> None:
            nonlocal count
            journal.record(row.key, images_stamp, answer.to_dict())
            done.add(row.key)
            count += copies[row.key]
            output.stream(done)
            if progress:
                progress(count, len(source.rows))

        if progress:
            progress(count, len(source.rows))
        try:
            todo = [row for row in source.rows if row.key not in done]
            await _answer_rows(todo, answerer, schema, finish_row)
        except BaseException:
            if count > resumed:  # Otherwise what is on disk is already the most that we have.
                output.finish(done)
            raise
        output.finish(done)
        journal.set_fact("finished", True)
        return _summarize(path, source.rows, journal, resumed, time.perf_counter() - start)


async def _answer_rows(
    rows: list[Row],
    answerer: Answerer,
    schema: Schema | None,
    finish_row: Callable[[Row, str, Answer], None],
) -> None:
    by_images: dict[tuple[Path, ...], dict[str, Row]] = defaultdict(dict)
    for row in rows:
        by_images[row.images][row.key] = row
    row_slots = asyncio.Semaphore(ROWS_IN_FLIGHT)
    held: dict[asyncio.Task[None], int] = {}

    async def answer_row(row: Row, media: tuple[Media, ...], images_stamp: str) -> None:
        try:
            answer = await answerer.answer(Question(media, row.question, row.choices, schema))
        except (ModelError, StorageError):
            raise
        except Exception as error:
            answer = Answer("failed", error=one_line(error))
        finally:
            row_slots.release()
        finish_row(row, images_stamp, answer)

    async def wait_for(answers: list[asyncio.Task[None]]) -> None:
        await asyncio.wait(answers)

    try:
        async with asyncio.TaskGroup() as tasks:
            for images, group in by_images.items():
                while len(held) >= IMAGES_IN_FLIGHT or sum(held.values()) > FILE_BYTES_IN_FLIGHT:
                    for task in (await asyncio.wait(held, return_when="FIRST_COMPLETED"))[0]:
                        del held[task]
                images_stamp = stamp(images)
                try:
                    media = await asyncio.to_thread(_load, images)
                except Exception as error:
                    for row in group.values():
                        finish_row(row, images_stamp, Answer("failed", error=one_line(error)))
                    continue
                answers = []
                for row in group.values():
                    await row_slots.acquire()
                    answers.append(tasks.create_task(answer_row(row, media, images_stamp)))
                held[tasks.create_task(wait_for(answers))] = sum(image.nbytes for image in media)
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


def _load(images: tuple[Path, ...]) -> tuple[Media, ...]:
    return tuple(map(load_image, images))


def _settings(answerer: Answerer, schema: Schema | None) -> dict[str, Any]:
    """All that changes a result, so that one output never mixes two kinds."""
    settings = answerer.settings
    return {
        "model": str(settings.model),
        "weights": answerer.model.backend.revision,
        "method": settings.method,
        "detail": settings.detail,
        "precision": settings.precision,
        "max-tokens": settings.max_tokens,
        "raw": settings.raw,
        "schema": schema.document if schema else None,
    }


def _summarize(
    path: Path, rows: list[Row], journal: Journal, resumed: int, seconds: float
) -> Summary:
    entries = journal.entries()
    counts = Counter(entries[row.key].status for row in rows)
    failed = next((row.key for row in rows if entries[row.key].status == "failed"), None)
    return Summary(
        path,
        len(rows),
        counts["answered"],
        counts["abstained"],
        counts["unparsed"],
        counts["failed"],
        resumed,
        seconds,
        journal.result(failed)["error"] if failed else None,
    )
