"""A run whose results come back as columns of the caller's frame."""

from sightwise.core.answer import Answer
from sightwise.core.schema import Schema
from sightwise.runs.answerer import Answerer
from sightwise.runs.cluster import Cluster, answer_on
from sightwise.runs.output import COLUMNS, kept_names
from sightwise.runs.rows import Row, Rows
from sightwise.runs.runner import Progress
from sightwise.runs.scheduling import by_image
from sightwise.tables.frames import F, with_columns
from sightwise.tables.reading import Record


async def answer_frame(
    frame: F,
    source: Rows,
    answerer: Answerer,
    schema: Schema | None,
    progress: Progress | None,
    cluster: Cluster | None,
) -> F:
    rows, results = list(source.rows), dict[str, Record]()
    groups = by_image(rows)
    total = sum(map(len, groups))

    def finish_row(row: Row, _: str, answer: Answer) -> None:
        result = answer.to_dict()
        results[row.key] = {name: result[name] for name in COLUMNS}
        if progress:
            progress(len(results), total)

    await answer_on(cluster, groups, len(groups), {"": answerer}, schema, finish_row)
    added = {name: [results[row.key][name] for row in rows] for name in COLUMNS}
    return with_columns(frame, kept_names(source.columns, COLUMNS), added)
