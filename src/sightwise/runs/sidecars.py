"""Write each image's answer to a text file beside it. A file that exists is left alone."""

import time
from collections import Counter
from pathlib import Path

from sightwise.core.answer import Answer
from sightwise.core.errors import InputError
from sightwise.runs.answerer import Answerer
from sightwise.runs.rows import Row, Rows
from sightwise.runs.runner import Progress, Summary
from sightwise.runs.scheduling import answer_rows
from sightwise.store.files import write_new


async def write_sidecars(
    source: Rows, folder: Path, answerer: Answerer, progress: Progress | None
) -> Summary:
    start = time.perf_counter()
    rows = list(source.rows)
    ((path, sharing),) = Counter(map(_sidecar, rows)).most_common(1)
    if sharing > 1:
        raise InputError(f"{sharing} images would share {path}; rename one, or write a table")
    todo = [row for row in rows if not _sidecar(row).exists()]
    resumed = len(rows) - len(todo)
    counts, errors = Counter(answered=resumed), []

    def finish_row(row: Row, _: str, answer: Answer) -> None:
        counts[answer.status] += 1
        if answer.status == "answered":
            # Whole or not at all, since a file that exists counts as done.
            write_new(_sidecar(row), f"{answer}\n".encode())
        elif answer.status == "failed":
            errors.append(answer.error)
        if progress:
            progress(counts.total(), len(rows))

    if progress:
        progress(resumed, len(rows))
    await answer_rows(todo, {"": answerer}, None, finish_row)
    return Summary.of(
        counts,
        output=folder,
        resumed=resumed,
        seconds=time.perf_counter() - start,
        cost=answerer.team.budget.spent,
        first_error=next(iter(errors), None),
    )


def _sidecar(row: Row) -> Path:
    return row.images[0].with_suffix(".txt")
