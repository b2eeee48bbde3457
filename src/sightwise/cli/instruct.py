"""`sightwise instruct`."""

import sys
from typing import Annotated, Any

from typer import Argument, Exit, Option

from sightwise.cli import options
from sightwise.cli.printing import harmless, print_json
from sightwise.cli.progress import show_progress


@options.with_settings("raw")
def instruct(
    source: Annotated[str, Argument(metavar="FOLDER|TABLE|COCO.json")],
    output: Annotated[str, Option("-o", "--output", metavar="FILE.json", help="For `tune`.")],
    kinds: Annotated[
        str,
        Option(
            "--kind",
            metavar="A,B",
            help="Also preference, distil and, from your labels, captions, regions and switching.",
        ),
    ] = "conversation,description,reasoning",
    images: Annotated[
        str | None, Option(metavar="DIR", help="Where the file's images are, if not beside it.")
    ] = None,
    questions: Annotated[
        list[str] | None,
        Option("-q", "--question", metavar="TEXT", help="To distil: ask this of each image."),
    ] = None,
    choices: options.Choices = "",
    ray: options.Ray = None,
    workers: options.Workers = None,
    as_json: options.Json = False,
    **settings: Any,
) -> None:
    """Make training data, in LLaVA's JSON, from images or from their captions and boxes.

    What a model writes is checked against the image, and marked model-labelled.
    """
    from sightwise.instructing.making import instruct

    settings |= {"kinds": kinds, "images": images, "questions": questions or (), "choices": choices}
    with show_progress() as progress:
        made = instruct(
            source, output, ray=ray or False, workers=workers, progress=progress, **settings
        )
    if as_json:
        print_json(vars(made))
    else:
        dropped = f"; dropped {made.dropped} that were unsupported or unsure" * bool(made.dropped)
        print(f"{made.output}: {made.rows} rows on {made.images} images{dropped}")
    if made.failed:
        print(
            harmless(f"{made.failed} failed, the first with: {made.first_error}"), file=sys.stderr
        )
        raise Exit(1)
