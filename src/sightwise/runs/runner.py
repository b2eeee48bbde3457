"""A run into an output table: check, resume, answer, record."""

from __future__ import annotations

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sightwise.core.answer import STATUSES, Answer
from sightwise.core.digest import digest
from sightwise.core.errors import StorageError
from sightwise.core.schema import Schema
from sightwise.models.team import Team
from sightwise.runs.agenda import Agenda
from sightwise.runs.answerer import Answerer
from sightwise.runs.cluster import Cluster, answer_on
from sightwise.runs.output import Output
from sightwise.runs.resuming import resume
from sightwise.runs.rows import Row, Rows
from sightwise.store.journal import Journal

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
    cost: float | None
    """What this call spent, in US dollars. None where a price isn't known."""
    first_error: str | None

    @classmethod
    def of(cls, counts: Counter[str], **facts: Any) -> Summary:
        facts |= {name: counts[name] for name in STATUSES}
        return cls(rows=counts.total(), **facts)


async def run_rows(
    source: Rows,
    path: Path,
    answerer: Answerer,
    schema: Schema | None,
    progress: Progress | None,
    cluster: Cluster | None = None,
) -> Summary:
    start, team = time.perf_counter(), answerer.team
    with ExitStack() as stack:
        agenda = stack.enter_context(closing(await asyncio.to_thread(Agenda, source.rows)))
        journal = stack.enter_context(closing(Journal.of_output(path)))
        output = stack.enter_context(closing(Output(path, source.columns, agenda, journal)))
        output.check()
        resume(journal, path, await run_settings(team, team.settings.method, schema), agenda)
        resumed = count = agenda.counts().total()

        def finish_row(row: Row, images_stamp: str, answer: Answer) -> None:
            nonlocal count
            journal.record(row.key, images_stamp, answer.to_dict())
            agenda.mark(row.key, answer.status)
            count += agenda.copies(row.key)
            output.stream()
            if progress:
                progress(count, agenda.total)

        if progress:
            progress(count, agenda.total)
        try:
            images = agenda.undone_images()
            await answer_on(cluster, agenda.undone(), images, {"": answerer}, schema, finish_row)
        except BaseException as error:
            # Otherwise what is on disk is already the most that we have, or that it can take.
            if count > resumed and not isinstance(error, StorageError):
                output.finish()
            raise
        output.finish()
        journal.set_facts(finished=True)
        counts, failed = agenda.counts(), agenda.first_failed()
        first_error = failed and journal.result(failed)["error"]
    seconds = time.perf_counter() - start
    return Summary.of(
        counts,
        output=path,
        resumed=resumed,
        seconds=seconds,
        cost=team.budget.spent,
        first_error=first_error,
    )


def _fitted(method: str) -> str | None:
    return (
        digest(Path(method).read_text(encoding="utf-8"))[:8] if method.endswith(".json") else None
    )


async def run_settings(team: Team, method: str, schema: Schema | None) -> dict[str, Any]:
    """All that changes a result, so that one output never mixes two kinds."""
    settings = team.settings
    return {
        "model": str(settings.model),
        "role": {role: str(model) for role, model in settings.roles.items()},
        "weights or server": await team.revisions(),
        "method": method,
        "detail": settings.detail,
        "precision": settings.precision,
        "max-tokens": settings.max_tokens,
        "thinking": settings.thinking,
        "raw": settings.raw,
        "min-confidence": settings.min_confidence,
        "sure-at": settings.sure_at if "expert" in settings.roles else None,
        "fitted values": _fitted(method),
        "schema": schema.document if schema else None,
    }
