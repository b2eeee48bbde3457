"""The Python interface. The command line calls these same functions."""

from __future__ import annotations

import asyncio
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, Unpack, cast, overload

from sightwise.core.answer import Answer, Step
from sightwise.core.errors import InputError
from sightwise.core.lists import split_list
from sightwise.core.media import Media
from sightwise.core.places import PathLike, is_remote, to_path
from sightwise.core.question import NO_IMAGE, Question
from sightwise.core.region import Region
from sightwise.core.schema import Schema
from sightwise.core.settings import DEFAULT_WORDS, Options, Settings
from sightwise.core.tasks import blocking
from sightwise.grounding.checking import CheckedClaim
from sightwise.media import drawing
from sightwise.media.loading import ImageLike, load_image, load_media
from sightwise.methods import describe as describing
from sightwise.methods.registry import find_method
from sightwise.models.team import open_team
from sightwise.models.trace import Trace
from sightwise.operations import check_all, locate_all
from sightwise.runs.answerer import Answerer
from sightwise.runs.cluster import Cluster
from sightwise.runs.frames import answer_frame
from sightwise.runs.rows import CHOICE_SEPARATORS, REQUIRED, read_rows
from sightwise.runs.runner import Progress, Summary, run_rows
from sightwise.runs.sidecars import write_sidecars
from sightwise.tables.frames import F, Frame, is_frame
from sightwise.tables.reading import scan_table
from sightwise.tables.writing import XLSX_ROWS, check_xlsx_rows, output_format

if TYPE_CHECKING:
    from PIL.Image import Image
    from pydantic import BaseModel

SchemaLike: TypeAlias = "Mapping[str, Any] | type[BaseModel] | str | os.PathLike[str]"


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
    method, media = find_method(settings.method), await asyncio.to_thread(_load, image)
    asked = Question(media, question, split_list(choices, CHOICE_SEPARATORS), _schema(schema))
    async with open_team(settings) as team:
        answer = await Answerer(method, team).answer(asked)
    return (
        replace(answer, picture=partial(draw, image, answer.evidence))
        if answer.evidence
        else answer
    )


class RunOptions(Options, total=False):
    questions: Sequence[str] | str
    choices: Sequence[str] | str
    schema: SchemaLike | None
    batch: bool
    ray: bool | str
    workers: int | None
    progress: Progress | None


@overload
async def run_async(source: F, **options: Unpack[RunOptions]) -> F: ...
@overload
async def run_async(
    source: PathLike | Frame, output: PathLike, **options: Unpack[RunOptions]
) -> Summary: ...
async def run_async(
    source: Any,
    output: PathLike | None = None,
    *,
    questions: Sequence[str] | str = (),
    choices: Sequence[str] | str = (),
    schema: SchemaLike | None = None,
    batch: bool = False,
    ray: bool | str = False,
    workers: int | None = None,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Any:
    """Answer a table's rows, or `questions` about each image in a folder, into `output`.

    A bad row fails alone. Calling it again continues where it stopped, and retries failed rows.
    A pandas or Polars frame or a Hugging Face data set needs no `output`: a copy of it is
    returned, with the results as columns.

    With `batch`, API models are asked through their provider's batch API. With `ray`, true or a
    cluster's address, the images are divided among `workers`.
    """
    settings, shape = Settings(**options), _schema(schema)
    method, cluster = find_method(settings.method), Cluster.of(ray, workers, batch=batch)
    path = None if output is None else to_path(output)
    if path:
        output_format(path)
    if not is_frame(source):
        _check_output(source := to_path(source), path)
    if choices and shape:
        raise InputError("give choices or a schema, not both")
    if path and output_format(path) == ".xlsx" and not questions and not is_frame(source):
        await asyncio.to_thread(_check_length, source)
    asked = [questions] if isinstance(questions, str) else questions
    rows = await asyncio.to_thread(read_rows, source, asked, split_list(choices, CHOICE_SEPARATORS))
    async with open_team(settings, batch=batch) as team:
        if path is None:
            return await answer_frame(
                source, rows, Answerer(method, team), shape, progress, cluster
            )
        return await run_rows(rows, path, Answerer(method, team), shape, progress, cluster)


async def describe_async(
    image: ImageLike, *, words: int = DEFAULT_WORDS, check: bool = True, **options: Unpack[Options]
) -> Answer:
    """Write a caption or a paragraph of about so many words.

    With `check`, things that the image doesn't show are taken out.
    """
    asked = Question(await asyncio.to_thread(_load, image), describing.request_for(words))
    async with open_team(Settings(**options)) as team:
        return await Answerer(partial(describing.describe, words=words, check=check), team).answer(
            asked
        )


async def describe_folder_async(
    folder: PathLike,
    output: PathLike | None = None,
    *,
    words: int = DEFAULT_WORDS,
    check: bool = True,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Summary:
    """Describe each image into a table or, with no `output`, into a text file beside it."""
    if not Path(folder).is_dir():
        raise InputError(f"{folder} is not a folder")
    if output is not None:
        output_format(Path(output))
    rows = await asyncio.to_thread(read_rows, Path(folder), [describing.request_for(words)], ())
    name = "checked describe" if check else "describe"
    async with open_team(replace(Settings(**options), method=name)) as team:
        answerer = Answerer(partial(describing.describe, words=words, check=check), team)
        if output is None:
            return await write_sidecars(rows, Path(folder), answerer, progress)
        return await run_rows(rows, Path(output), answerer, None, progress)


async def locate_async(
    image: ImageLike,
    phrases: Sequence[str] | str,
    *,
    polygon: int | None = None,
    steps: list[Step] | None = None,
    **options: Unpack[Options],
) -> list[Region]:
    """Find what each phrase names, as boxes and, with `polygon`, as outlines of so many points.

    Text is split at its commas. Each call to a model is added to `steps`, if given.
    """
    media = await asyncio.to_thread(load_image, image)
    async with open_team(Settings(**options)) as team:
        return await locate_all(
            Trace(team, [] if steps is None else steps), media, phrases, polygon
        )


async def check_async(
    image: ImageLike, text: str, *, steps: list[Step] | None = None, **options: Unpack[Options]
) -> list[CheckedClaim]:
    """Split the text into claims, and say which the image supports."""
    media = await asyncio.to_thread(load_image, image)
    async with open_team(Settings(**options)) as team:
        return await check_all(Trace(team, [] if steps is None else steps), media, text)


def draw(
    image: ImageLike | Sequence[ImageLike], regions: Sequence[Region], caption: str = ""
) -> Image:
    """The images side by side, with the regions of `locate` or an answer's evidence on them."""
    return drawing.draw(_load(image), regions, caption)


def _load(image: ImageLike | Sequence[ImageLike]) -> tuple[Media, ...]:
    images: Sequence[Any] = image if isinstance(image, list | tuple) else [image]
    if not images:
        raise InputError(NO_IMAGE)
    return tuple(map(load_media, images))


def _check_output(source: Path, output: Path | None) -> None:
    if output is None:
        raise InputError("name an output file; only a frame's results are returned")
    is_local = not (is_remote(source) or is_remote(output))
    are_there = is_local and all(map(os.path.exists, (source, output)))
    if output.samefile(source) if are_there else str(output) == str(source):
        raise InputError(f"{output} is the input; pick another output")


def _check_length(table: Path) -> None:
    """Counting the rows is ten times as quick as making them."""
    if os.path.isfile(str(table)) and table.stat().st_size > XLSX_ROWS:  # noqa: PTH113
        check_xlsx_rows(sum(1 for _ in islice(scan_table(table, REQUIRED).records, XLSX_ROWS + 1)))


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


class _Run(Protocol):
    """`blocking` can't carry overloads over."""

    @overload
    def __call__(self, source: F, **options: Unpack[RunOptions]) -> F: ...
    @overload
    def __call__(
        self, source: PathLike | Frame, output: PathLike, **options: Unpack[RunOptions]
    ) -> Summary: ...


ask = blocking(ask_async)
run = cast(_Run, blocking(run_async))
describe = blocking(describe_async)
describe_folder = blocking(describe_folder_async)
locate = blocking(locate_async)
check = blocking(check_async)
