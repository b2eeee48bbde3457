"""Options that several commands take."""

from pathlib import Path
from typing import Annotated, cast

from typer import Option

from sightwise.core import settings

DEFAULTS = settings.Settings()

Choices = Annotated[
    str, Option(metavar="A,B,C", show_default=False, help="Answer with one of these.")
]
Schema = Annotated[
    Path | None, Option(metavar="FILE", help="Answer with data that fits this JSON Schema.")
]
Model = Annotated[str, Option(metavar="ID|FOLDER", help="A Hugging Face id or a folder.")]
Method = Annotated[str, Option(metavar="NAME", help="How to reach an answer.")]
Detail = Annotated[
    settings.Detail, Option(help="low sees one tile, many times faster; auto is full.")
]
Precision = Annotated[
    settings.Precision, Option(help="auto suits the hardware; fp32 approximates nothing.")
]
MaxTokens = Annotated[int, Option(metavar="N", help="The longest reply.")]
Raw = Annotated[
    bool, Option("--raw", help="Send the question as typed, and return the reply as generated.")
]
NoCache = Annotated[bool, Option("--no-cache", help="Neither read nor store replies on disk.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]


def shared(arguments: dict[str, object]) -> settings.Options:
    """Pick the settings out of a command's `locals()`."""
    names = settings.Options.__annotations__.keys() & arguments.keys()
    picked = {name: arguments[name] for name in names} | {"cache": not arguments["no_cache"]}
    return cast(settings.Options, picked)
