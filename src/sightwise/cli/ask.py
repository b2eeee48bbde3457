"""`sightwise ask`."""

from typing import Annotated, Any

import typer

from sightwise.cli import options
from sightwise.cli.printing import print_answer, print_trace
from sightwise.core.errors import InputError


@options.with_settings()
def ask(
    words: Annotated[list[str], typer.Argument(metavar="IMAGE... QUESTION")],
    choices: options.Choices = "",
    schema: options.Schema = None,
    draw: options.Draw = None,
    trace: options.ShowTrace = False,
    as_json: options.Json = False,
    **settings: Any,
) -> None:
    """Answer a question about one or more images."""
    from sightwise import api
    from sightwise.media import drawing
    from sightwise.media.loading import SUFFIXES

    *images, question = words
    if not images or (question.lower().endswith(tuple(SUFFIXES)) and " " not in question):
        raise InputError('give an image, then a question: sightwise ask cat.jpg "What is this?"')
    if draw:
        drawing.check_target(draw)
    answer = api.ask(images, question, choices=choices, schema=schema, **settings)
    if trace:
        print_trace(question, answer.steps)
    if draw:
        drawing.save(api.draw(images, answer.evidence, f"{question}  {answer}"), draw)
    print_answer(answer, as_json=as_json, as_data=bool(schema))
