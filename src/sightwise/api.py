"""The Python interface. The command line calls these same functions."""

from __future__ import annotations

import asyncio
import json
import os
from collections.abc import Callable, Coroutine, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeAlias, TypeVar, Unpack

from sightwise.core.answer import Answer
from sightwise.core.errors import InputError
from sightwise.core.lists import split_list
from sightwise.core.question import Question
from sightwise.core.schema import Schema
from sightwise.core.settings import Options, Settings
from sightwise.media.loading import ImageLike, load_image
from sightwise.runs.answerer import open_answerer
from sightwise.runs.rows import CHOICE_SEPARATORS, read_rows
from sightwise.runs.runner import Progress, Summary, run_rows
from sightwise.tables.writing import output_format

if TYPE_CHECKING:
    from pydantic import BaseModel

SchemaLike: TypeAlias = "Mapping[str, Any] | type[BaseModel] | str | os.PathLike[str]"

P = ParamSpec("P")
T = TypeVar("T")


async def ask_async(
    image: ImageLike | Sequence[ImageLike],
    question: str,
    *,
    choices: Sequence[str] | str = (),
    schema: SchemaLike | None = None,
    **options: Unpack[Options],
) -> Answer:
    """Answer a question about one image, or about a list of them.

    With `choices`, the value is one of them. With `schema` (a JSON Schema, its file, or a
    pydantic model), it is valid data. Unusable input raises `InputError`.
    """
    settings = Settings(**options)
    images: Sequence[Any] = image if isinstance(image, list | tuple) else [image]
    media = await asyncio.to_thread(lambda: tuple(map(load_image, images)))
    asked = Question(media, question, split_list(choices, CHOICE_SEPARATORS), _schema(schema))
    async with open_answerer(settings) as answerer:
        return await answerer.answer(asked)


async def run_async(
    source: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    questions: Sequence[str] | str = (),
    choices: Sequence[str] | str = (),
    schema: SchemaLike | None = None,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Summary:
    """Answer a table's rows, or `questions` about each image in a folder, into `output`.

    A bad row fails alone. Calling it again continues where it stopped, and retries failed rows.
    """
    settings, shape = Settings(**options), _schema(schema)
    source, output = Path(source), Path(output)
    output_format(output)
    if output.exists() and source.exists() and output.samefile(source):
        raise InputError(f"{output} is the input; pick another output")
    if choices and shape:
        raise InputError("give choices or a schema, not both")
    asked = [questions] if isinstance(questions, str) else questions
    rows = await asyncio.to_thread(read_rows, source, asked, split_list(choices, CHOICE_SEPARATORS))
    async with open_answerer(settings) as answerer:
        return await run_rows(rows, output, answerer, shape, progress)


def _schema(source: SchemaLike | None) -> Schema | None:
    if source is None:
        return None
    if isinstance(source, type) and hasattr(source, "model_json_schema"):
        return Schema.from_pydantic(source)
    document: object = source
    if isinstance(source, str | os.PathLike):
        try:
            document = json.loads(Path(source).read_bytes())
        except OSError as error:
            raise InputError(f"can't read the schema {source}: {error.strerror}") from None
        except ValueError as error:
            raise InputError(f"the schema {source} is not JSON: {error}") from None
    if not isinstance(document, Mapping):
        raise InputError("a schema is a JSON object or a pydantic model")
    return Schema.from_document(document)


def _blocking(function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            pass
        else:
            return _beside_running_loop(function(*args, **kwargs))
        return asyncio.run(function(*args, **kwargs))

    call.__name__ = call.__qualname__ = function.__name__.removesuffix("_async")
    return call


def _beside_running_loop(coroutine: Coroutine[Any, Any, T]) -> T:
    """A notebook's thread already runs a loop, so this one gets a thread of its own."""
    loop = asyncio.new_event_loop()
    task = loop.create_task(coroutine)
    try:
        with ThreadPoolExecutor(1) as thread:
            try:
                return thread.submit(loop.run_until_complete, task).result()
            finally:
                loop.call_soon_threadsafe(task.cancel)  # On an interrupt, stop the work too.
    finally:
        loop.close()


ask = _blocking(ask_async)
run = _blocking(run_async)
