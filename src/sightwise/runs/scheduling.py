"""Answer rows image by image, with a bound on the work in flight."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain

from sightwise.core.answer import Answer
from sightwise.core.errors import InputError, ModelError, PostponedError, StorageError, one_line
from sightwise.core.media import Media
from sightwise.core.places import is_remote
from sightwise.core.question import NO_IMAGE, Question
from sightwise.core.schema import Schema
from sightwise.models.team import Team
from sightwise.runs.answerer import Answerer, teams_of
from sightwise.runs.fetching import REMOTE_READS, Images, fetch, stamp
from sightwise.runs.rows import Row

IMAGES_IN_FLIGHT = 24
ROWS_IN_FLIGHT = 256
FILE_BYTES_IN_FLIGHT = 200_000_000

Group = list[Row]
"""Different questions about the same images."""
FinishRow = Callable[[Row, str, Answer], None]
"""Takes a row, the stamp of its images when they were read, and its answer."""
_Fetched = tuple[str, tuple[Media, ...] | Exception]


def by_image(rows: Iterable[Row]) -> list[Group]:
    groups: dict[Images, dict[tuple[str, str], Row]] = defaultdict(dict)
    for row in rows:
        groups[row.images][row.by, row.key] = row
    return [list(group.values()) for group in groups.values()]


async def answer_rows(
    rows: Iterable[Row],
    answerers: Mapping[str, Answerer],
    schema: Schema | None,
    finish_row: FinishRow,
    images_in_flight: int | None = None,
) -> None:
    await answer_groups(by_image(rows), answerers, schema, finish_row, images_in_flight)


async def answer_groups(
    groups: Iterable[Group],
    answerers: Mapping[str, Answerer],
    schema: Schema | None,
    finish_row: FinishRow,
    images_in_flight: int | None = None,
) -> None:
    """Rows that wait for a provider's batch are taken again in a further round."""
    teams = teams_of(answerers)
    budget, rest = teams[0].budget, iter(groups)
    while rows := await _Round(answerers, schema, finish_row, images_in_flight).take(rest, teams):
        if not any([await team.catch_up() for team in teams]):
            raise budget.error()
        budget.is_spent = False
        rest = chain(by_image(rows), rest)


@dataclass
class _Round:
    answerers: Mapping[str, Answerer]
    schema: Schema | None
    finish_row: FinishRow
    images_in_flight: int | None

    async def take(self, groups: Iterator[Group], teams: list[Team]) -> list[Row]:
        """Returns the rows that it took and left undone."""
        self._undone: dict[tuple[str, str], Row] = {}
        # An API must have its next requests ready while the last ones are out.
        calls = sum(2 * team.settings.concurrency for team in teams if team.is_remote)
        self._row_slots = asyncio.Semaphore(max(ROWS_IN_FLIGHT, 2 * calls))
        most_images = max(self.images_in_flight or IMAGES_IN_FLIGHT, calls)
        self._held = self._held_bytes = 0
        self._released = asyncio.Event()
        try:
            async with asyncio.TaskGroup() as tasks:
                for group, fetching in self._fetched_ahead(groups):
                    fetched = await fetching
                    if teams[0].budget.is_spent:
                        break
                    await self._start(group, fetched, tasks)
                    while self._held >= most_images or self._held_bytes > FILE_BYTES_IN_FLIGHT:
                        self._released.clear()
                        await self._released.wait()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        return list(self._undone.values())

    def _fetched_ahead(
        self, groups: Iterator[Group]
    ) -> Iterator[tuple[Group, asyncio.Future[_Fetched]]]:
        ahead: deque[tuple[Group, asyncio.Future[_Fetched]]] = deque()
        for group in groups:
            self._undone |= {(row.by, row.key): row for row in group}
            images = group[0].images
            ahead.append((group, asyncio.get_running_loop().run_in_executor(None, _fetch, images)))
            while len(ahead) >= (REMOTE_READS if any(map(is_remote, images)) else 1):
                yield ahead.popleft()
        yield from ahead

    async def _start(self, rows: Group, fetched: _Fetched, tasks: asyncio.TaskGroup) -> None:
        images_stamp, media = fetched
        if isinstance(media, Exception):
            for row in rows:
                self._finish(row, images_stamp, Answer("failed", error=one_line(media)))
            return
        nbytes, answers = sum(image.nbytes for image in media), []
        self._held += 1
        self._held_bytes += nbytes
        for row in rows:
            await self._row_slots.acquire()
            answers.append(tasks.create_task(self._answer(row, media, images_stamp)))
        tasks.create_task(self._release_after(answers, nbytes))

    async def _release_after(self, answers: list[asyncio.Task[None]], nbytes: int) -> None:
        await asyncio.wait(answers)
        self._held -= 1
        self._held_bytes -= nbytes
        self._released.set()

    async def _answer(self, row: Row, media: tuple[Media, ...], images_stamp: str) -> None:
        try:
            question = Question(media, row.question, row.choices, self.schema, row.brief)
            if row.needs_image and not media:
                raise InputError(NO_IMAGE)
            answer = await self.answerers[row.by].answer(question)
        except PostponedError:
            return
        except (ModelError, StorageError):
            raise
        except Exception as error:
            answer = Answer("failed", error=one_line(error))
        finally:
            self._row_slots.release()
        self._finish(row, images_stamp, answer)

    def _finish(self, row: Row, images_stamp: str, answer: Answer) -> None:
        del self._undone[row.by, row.key]
        self.finish_row(row, images_stamp, answer)


def _fetch(images: Images) -> _Fetched:
    images_stamp = stamp(images)
    try:
        return images_stamp, tuple(map(fetch, images))
    except Exception as error:
        return images_stamp, error
