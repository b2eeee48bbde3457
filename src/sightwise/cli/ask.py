"""`sightwise ask`."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from sightwise.cli import options
from sightwise.cli.printing import harmless, print_answer, print_trace
from sightwise.core.errors import InputError
from sightwise.core.notes import note
from sightwise.core.settings import Settings


@options.with_settings()
def ask(
    words: Annotated[list[str], typer.Argument(metavar="FILE... QUESTION")],
    choices: options.Choices = "",
    schema: options.Schema = None,
    draw: options.Draw = None,
    speak: Annotated[
        Path | None, typer.Option(metavar="OUT.wav", help="Also write the answer as speech.")
    ] = None,
    trace: options.ShowTrace = False,
    as_json: options.Json = False,
    **settings: Any,
) -> None:
    """Answer a question about images, PDFs, video or audio. The question may be a recording."""
    from sightwise import api
    from sightwise.media import drawing
    from sightwise.media.loading import SUFFIXES, load_media
    from sightwise.operations import spoken, words_in
    from sightwise.store.files import check_new, write_new

    *images, question = words
    names_file = question.lower().endswith(tuple(SUFFIXES))
    is_spoken = names_file and os.path.isfile(question) and load_media(question).kind == "audio"  # noqa: PTH113
    if not images or (names_file and " " not in question and not is_spoken):
        raise InputError('give an image, then a question: sightwise ask cat.jpg "What is this?"')
    if draw:
        drawing.check_target(draw)
    if speak:
        if speak.suffix.lower() != ".wav":
            raise InputError(f"can't write speech to {speak}: end its name with .wav")
        check_new(speak)
    if is_spoken:
        question = words_in(load_media(question), Settings(**settings))
        note(f"heard: {harmless(question)}")
    answer = api.ask(images, question, choices=choices, schema=schema, **settings)
    if trace:
        print_trace(question, answer.steps)
    if draw:
        drawing.save(api.draw(images, answer.evidence, f"{question}  {answer}"), draw)
    print_answer(answer, as_json=as_json, as_data=bool(schema))
    if speak and answer.status == "answered":
        write_new(speak, spoken(str(answer), Settings(**settings)))
