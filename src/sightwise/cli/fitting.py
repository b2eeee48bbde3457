"""`sightwise calibrate` and `optimize`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sightwise.cli import options
from sightwise.cli.evaluate import Data, Limit
from sightwise.cli.printing import print_columns, print_json
from sightwise.cli.progress import show_progress
from sightwise.cli.scores import print_results

Table = Annotated[str, Argument(metavar="TABLE")]
Output = Annotated[
    Path | None, Option("-o", "--output", metavar="FILE.json", help="A file for --method.")
]


@options.with_settings("min_confidence", "raw")
def calibrate(
    table: Table,
    output: Output = None,
    error_rate: Annotated[
        float, Option(metavar="SHARE", help="The most wrong answers among those given.")
    ] = 0.1,
    refit: Annotated[
        bool, Option("--refit", help="First fit auto's weights for this model, on half the images.")
    ] = False,
    data: Data = None,
    limit: Limit = None,
    as_json: options.Json = False,
    **settings: Any,
) -> None:
    """Find the --min-confidence that keeps to an error rate on rows like your labelled ones."""
    from sightwise.evals.calibrating import calibrate

    settings |= {"error_rate": error_rate, "refit": refit, "data": data, "limit": limit}
    with show_progress() as progress:
        found = calibrate(table, output, progress=progress, **settings)
    if as_json:
        return print_json(vars(found))
    print(
        f"{found.n} rows: {found.accuracy:.1f}% right, "
        f"calibration error {found.calibration_error:.1f}"
    )
    if found.threshold is None:
        print(
            f"No threshold can be shown to keep errors under {found.error_rate:g}%. "
            "Label more rows, allow more errors, or try a stronger model."
        )
    else:
        how = f"--method {output}" if output else f"--min-confidence {found.threshold}"
        print(
            f"With {how}, at most {found.error_rate:g}% of the answers are wrong, with 90% "
            f"confidence.\nIt answers {found.coverage:.0f}% of these rows, and "
            f"{found.observed_error:.1f}% of those wrongly."
        )
    return None


@options.with_settings("min_confidence", "raw")
def optimize(
    table: Table,
    output: Output = None,
    data: Data = None,
    limit: Limit = None,
    as_json: options.Json = False,
    **settings: Any,
) -> None:
    """Pick the method, wording and examples on your labelled rows, and save them for --method."""
    from sightwise.evals.optimizing import optimize

    with show_progress() as progress:
        found = optimize(table, output, data=data, limit=limit, progress=progress, **settings)
    if not as_json:
        print("Tried, on the rows for choosing:")
        print_columns([(f"{score:.1f}", name) for name, score in found.tried.items()], "  ")
        print(f"Saved {found.chosen} as {found.output}. On the rows that it never saw:\n")
    facts = {"output": found.output, "chosen": found.chosen, "tried": found.tried}
    print_results(found.results, as_json=as_json, **facts)
