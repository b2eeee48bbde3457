"""`sightwise tune`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sightwise.cli import options
from sightwise.cli.printing import print_columns
from sightwise.cli.progress import show_progress
from sightwise.cli.scores import print_results
from sightwise.core.figures import seconds
from sightwise.core.settings import DEFAULT_MODEL, Detail, Precision
from sightwise.tuning.plan import AUDIO_ENCODER, VIDEO_ENCODER, Boxes, Plan, Train


def tune(
    source: Annotated[Path, Argument(metavar="TABLE|FILE.json")],
    output: Annotated[Path, Option("-o", "--output", metavar="DIR", help="A folder for --model.")],
    model: Annotated[
        str, Option(metavar="NAME", help="A Hugging Face id or a folder to start from.")
    ] = DEFAULT_MODEL,
    train: Annotated[Train, Option(help="Which weights change.")] = Plan.train,
    dpo: Annotated[
        bool, Option("--dpo", help="Learn to prefer each answer to its rejected one.")
    ] = False,
    epochs: Annotated[int, Option(metavar="N")] = Plan.epochs,
    batch: Annotated[int, Option(metavar="N", help="Images in a step.")] = Plan.batch,
    learning_rate: Annotated[
        float | None, Option(metavar="RATE", help="By default, one that suits --train.")
    ] = None,
    rank: Annotated[int, Option(metavar="N", help="Of the adapter.")] = Plan.rank,
    beta: Annotated[
        float, Option(metavar="X", help="DPO: how near the start to stay.")
    ] = Plan.beta,
    seed: Annotated[int, Option(metavar="N")] = Plan.seed,
    held_out: Annotated[
        str, Option(metavar="SHARE|FILE", help="Images to compare on, and never train on.")
    ] = "0.2",
    images: Annotated[
        Path | None, Option(metavar="DIR", help="Image paths start here, and not at the file.")
    ] = None,
    boxes: Annotated[
        Boxes, Option(help="What four numbers in brackets are. auto: pixels, or fractions in JSON.")
    ] = "auto",
    encoder: Annotated[
        str | None, Option(metavar="NAME", help="Join this vision encoder to a text --model.")
    ] = None,
    image_size: Annotated[
        int | None, Option(metavar="PIXELS", help="For --encoder, if not its usual size.")
    ] = None,
    align: Annotated[
        Path | None, Option(metavar="FILE", help="First train the projector alone on these rows.")
    ] = None,
    audio_encoder: Annotated[
        str, Option(metavar="NAME", help="A Whisper model, for rows with audio.")
    ] = AUDIO_ENCODER,
    video_encoder: Annotated[
        str, Option(metavar="NAME", help="An image encoder, for rows with video.")
    ] = VIDEO_ENCODER,
    decoders: Annotated[
        list[str] | None,
        Option("--decoder", metavar="MODALITY=MODEL", help="Learn to steer this diffusers model."),
    ] = None,
    detail: Annotated[Detail, Option(help="auto: one tile, unless the rows need more.")] = "auto",
    precision: Annotated[Precision, Option(help="auto suits the hardware.")] = "auto",
    as_json: options.Json = False,
) -> None:
    """Train a model on your labelled rows, and compare it before and after.

    A table has the columns image, question and answer, and may have choices and rejected. Run the
    same command again to continue after an interruption.
    """
    arguments = {name: value for name, value in locals().items() if name != "as_json"}
    from sightwise.tuning.tuning import tune

    arguments["held_out"] = (
        float(held_out) if held_out.replace(".", "", 1).isdecimal() else held_out
    )
    arguments["decoders"] = dict(text.partition("=")[::2] for text in decoders or ())
    with show_progress() as progress:
        tuned = tune(**arguments, progress=progress)
    if os.environ.get("RANK", "0") != "0":  # Of several processes, the first reports.
        return
    if not as_json:
        print(f"Trained on {tuned.rows} rows in {seconds(tuned.seconds)}. Use --model {output}")
    if tuned.changes and not as_json:
        print(f"\nOn {tuned.held_out_rows} held-out rows:")
        rows = [
            (
                one.name,
                f"{one.before:.3f} -> {one.after:.3f}",
                "({:+.3f} to {:+.3f})".format(*one.interval) if one.interval else "",
            )
            for one in tuned.changes
        ]
        print_columns([*rows, ("", "", "")], "  ")
    facts = vars(tuned) | {"changes": [*map(vars, tuned.changes)]}
    del facts["results"]
    print_results(tuned.results, as_json=as_json, **facts)
