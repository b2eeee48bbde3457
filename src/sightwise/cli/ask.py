"""`sightwise ask`."""

import json
import sys
from typing import Annotated

import typer

from sightwise.cli import options
from sightwise.cli.options import DEFAULTS
from sightwise.core.errors import InputError


def ask(
    words: Annotated[list[str], typer.Argument(metavar="IMAGE... QUESTION")],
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
    """Answer a question about one or more images."""
    settings = options.shared(locals())
    from sightwise import api
    from sightwise.media.loading import SUFFIXES

    *images, question = words
    if not images or (question.lower().endswith(tuple(SUFFIXES)) and " " not in question):
        raise InputError('give an image, then a question: sightwise ask cat.jpg "What is this?"')
    answer = api.ask(images, question, choices=choices, schema=schema, **settings)
    if as_json:
        print(json.dumps(answer.to_dict(), ensure_ascii=False))
    elif answer.status != "answered":
        print(answer, file=sys.stderr)
    else:
        print(json.dumps(answer.prediction, ensure_ascii=False) if schema else answer)
        if answer.error:
            print(f"note: {answer.error}", file=sys.stderr)
    if answer.status in ("failed", "unparsed"):
        raise typer.Exit(1)
