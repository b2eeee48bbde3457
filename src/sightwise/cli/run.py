"""`sightwise run`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from sightwise.cli import options
from sightwise.cli.options import DEFAULTS


def run(
    source: Annotated[Path, typer.Argument(metavar="TABLE|FOLDER")],
    output: Annotated[
        Path,
        typer.Option(
            "-o", "--output", metavar="FILE", help=".csv, .tsv, .jsonl, .xlsx or .parquet"
        ),
    ],
    questions: Annotated[
        list[str] | None,
        typer.Option("-q", "--question", help="Ask this of each image in FOLDER. Repeat for more."),
    ] = None,
    choices: options.Choices = "",
    schema: options.Schema = None,
    model: options.Model = str(DEFAULTS.model),
    method: options.Method = DEFAULTS.method,
    detail: options.Detail = DEFAULTS.detail,
    precision: options.Precision = DEFAULTS.precision,
    max_tokens: options.MaxTokens = DEFAULTS.max_tokens,
    raw: options.Raw = False,
    no_cache: options.NoCache = False,
    as_json: options.Json = False,
) -> None:
    """Answer a table of questions, or questions about a folder of images.

    A table has the columns image and question, and may have choices. Run the same command again
    to continue after an interruption, or to retry the rows that failed.
    """
    settings = options.shared(locals())
    from sightwise import api
    from sightwise.cli.progress import show_progress

    try:
        with show_progress() as progress:
            summary = api.run(
                source,
                output,
                questions=questions or (),
                choices=choices,
                schema=schema,
                progress=progress,
                **settings,
            )
    except KeyboardInterrupt:
        print("Stopped. Run the same command to continue.", file=sys.stderr)
        raise typer.Exit(130) from None
    facts = asdict(summary)
    if as_json:
        print(json.dumps(facts, default=str, ensure_ascii=False))
    else:
        statuses = ("answered", "abstained", "unparsed", "failed")
        counts = ", ".join(f"{facts[status]} {status}" for status in statuses if facts[status])
        earlier = f" ({summary.resumed} from an earlier run)" if summary.resumed else ""
        print(f"{output}: {counts}{earlier}")
    if summary.failed:
        print(f"first failure: {summary.first_error}", file=sys.stderr)
        raise typer.Exit(1)
