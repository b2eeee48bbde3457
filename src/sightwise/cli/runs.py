"""`sightwise runs`, `compare`, `report` and `export`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sightwise.cli import options
from sightwise.cli.printing import print_columns, print_json
from sightwise.cli.scores import print_comparisons
from sightwise.core.figures import with_interval

Runs = Annotated[list[str], Argument(metavar="RUN")]


def runs(as_json: options.Json = False) -> None:
    """List the stored evaluations."""
    from sightwise.evals.stored import list_runs

    results = list_runs()
    if as_json:
        return print_json({"runs": [*map(vars, results)]})
    rows = [("run", "date", "model", "detail", "n", "score")]
    for one in results:
        score = with_interval(one.metrics[one.headline], one.intervals[one.headline])
        facts = one.created[:10], one.model, one.protocol["detail"], str(one.n)
        rows.append((one.run, *facts, f"{one.headline} {score}"))
    return print_columns(rows) if results else print("No runs yet; `sightwise eval` makes one.")


def compare(runs: Runs, as_json: options.Json = False) -> None:
    """Give each later run's paired difference from the first, and say whether it is real."""
    from sightwise.evals.comparing import compare

    print_comparisons(compare(*runs), as_json=as_json)


@options.with_settings(*options.DEFERRING, "method", "detail", "max_tokens", "thinking", "raw")
def report(
    runs: Runs,
    output: Annotated[Path, Option("-o", "--output", metavar="OUT.html")],
    judge: Annotated[
        bool, Option("--judge", help="Have a model sort the errors into kinds.")
    ] = False,
    **settings: Any,
) -> None:
    """Write one HTML file with scores, charts, analyses and every question."""
    from sightwise.reports.writing import report

    print(report(runs, output, judge=judge, **settings))


def export(
    run: Annotated[str, Argument(metavar="RUN")],
    output: Annotated[Path, Option("-o", "--output", metavar="FILE")],
    table: Annotated[bool, Option("--table", help="Write a .jsonl file as a table too.")] = False,
) -> None:
    """Write a run in its benchmark's submission format (.json, .jsonl), or as a table."""
    from sightwise.evals.exporting import export

    print(export(run, output, table=table))
