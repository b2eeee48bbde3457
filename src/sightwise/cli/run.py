"""`sightwise run`."""

from typing import Annotated, Any

import typer

from sightwise.cli import options
from sightwise.cli.printing import print_summary
from sightwise.cli.progress import show_progress


@options.with_settings()
def run(
    source: Annotated[str, typer.Argument(metavar="TABLE|FOLDER")],
    output: Annotated[
        str,
        typer.Option(
            "-o", "--output", metavar="FILE", help=".csv, .tsv, .jsonl, .xlsx or .parquet"
        ),
    ],
    questions: Annotated[
        list[str] | None,
        typer.Option(
            "-q",
            "--question",
            metavar="TEXT",
            help="Ask this of each image in FOLDER. Repeat for more.",
        ),
    ] = None,
    choices: options.Choices = "",
    schema: options.Schema = None,
    batch: options.Batch = False,
    ray: options.Ray = None,
    workers: options.Workers = None,
    as_json: options.Json = False,
    **settings: Any,
) -> None:
    """Answer a table of questions, or questions about a folder of images.

    A table has the columns image and question, and may have choices. Run the same command again
    to continue after an interruption, or to retry the rows that failed.
    """
    from sightwise import api

    with show_progress() as progress:
        summary = api.run(
            source,
            output,
            questions=questions or (),
            choices=choices,
            schema=schema,
            batch=batch,
            ray=ray or False,
            workers=workers,
            progress=progress,
            **settings,
        )
    print_summary(summary, as_json=as_json)
