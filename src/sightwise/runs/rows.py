"""The rows of a run, from a table or from a folder and a list of questions."""

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, cast

from PIL.Image import Image

from sightwise.core.digest import digest
from sightwise.core.errors import InputError
from sightwise.core.lists import split_list
from sightwise.core.places import is_remote, reading_errors
from sightwise.datasets.hub import stored_image
from sightwise.media.loading import SUFFIXES, load_image
from sightwise.tables.frames import Frame, is_frame, scan_frame
from sightwise.tables.names import find_named
from sightwise.tables.reading import Record, Scan, Table, scan_table

CHOICE_SEPARATORS = "|\n;,"
IMAGE_SEPARATORS = "|\n;,"
REQUIRED = ("image", "question")

_REMEMBERED_NAMES = 4096


@dataclass(frozen=True, slots=True)
class Row:
    cells: Record
    images: tuple[Path, ...]
    question: str
    choices: tuple[str, ...]
    key: str
    """Equal for rows that ask the same, wherever they stand, so that a table can be edited."""
    by: str = ""
    """Names its answerer, where a run has several."""
    brief: bool | None = None
    needs_image: bool = True


@dataclass(frozen=True)
class Rows:
    columns: list[str]
    rows: Iterable[Row]
    """They can be read once."""


def read_rows(source: Path | Frame, questions: Sequence[str], choices: tuple[str, ...]) -> Rows:
    """`questions` are asked of every image. `choices` serve the rows that have none."""
    if not is_frame(source):
        return _from_path(cast(Path, source), questions, choices)
    table = scan_frame(source, REQUIRED[:1] if questions else REQUIRED)
    if questions and (table.column("question") or len(questions) > 1):
        raise InputError("give a frame one question for all of its rows, or a question column")
    if questions:
        records = (cells | {"question": questions[0]} for cells in table.records)
        table = Table([*table.columns, "question"], records)
    return table_rows(table, Path("table"), choices)


def _from_path(source: Path, questions: Sequence[str], choices: tuple[str, ...]) -> Rows:
    with reading_errors(source):
        is_folder = source.is_dir()
        if not (is_folder or source.exists()):
            raise InputError(f"can't read {source}: no such file or folder")
    if is_folder:
        if not questions:
            raise InputError(f"{source} is a folder; say what to ask with -q QUESTION")
        return _from_folder(source, questions, choices)
    if questions:
        raise InputError("-q goes with a folder; a table has its own question column")
    return table_rows(scan_table(source, REQUIRED), source, choices)


def images_in(folder: Path) -> list[str]:
    with reading_errors(folder):
        names = sorted(
            name
            for name in _files_in(folder)
            if os.path.splitext(name)[1].lower() in SUFFIXES and "/." not in f"/{name}"  # noqa: PTH122
        )
    if not names:
        raise InputError(f"found no images in {folder}")
    return names


def _files_in(folder: Path) -> Iterator[str]:
    if is_remote(folder):  # One listing, where `rglob` would ask about each file.
        bucket: Any = folder
        start = len(bucket.path.rstrip("/")) + 1
        return (name[start:] for name in bucket.fs.find(bucket.path))
    return (path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir())


def _from_folder(folder: Path, questions: Sequence[str], choices: tuple[str, ...]) -> Rows:
    rows = (
        Row(
            {"image": name, "question": question},
            (folder / name,),
            question,
            choices,
            digest([name], question, choices),
        )
        for name in images_in(folder)
        for question in questions
    )
    return Rows(["image", "question"], rows)


def table_rows(table: Scan, path: Path, default_choices: tuple[str, ...] = ()) -> Rows:
    """Images are named relative to `path`, the table's own."""
    image, question, choices = (table.column(name) or "" for name in (*REQUIRED, "choices"))
    locate = lru_cache(_REMEMBERED_NAMES)(partial(find_named, path.parent))

    @lru_cache(_REMEMBERED_NAMES)
    def split_names(cell: str) -> tuple[str, ...]:
        names = split_list(cell, IMAGE_SEPARATORS)
        if names == (whole := cell.strip(),) or not names:
            return names
        try:  # A file's own name may hold a separator.
            with reading_errors(path):
                return (whole,) if locate(whole).is_file() else names
        except InputError:
            return names

    def row(cells: Record) -> Row:
        named, asked = cells.get(image), cells.get(question)
        if not isinstance(named, str | None):
            cells = cells | {image: (named := _as_files(named))}
        names = split_names(named) if isinstance(named, str) else split_list(named, "")
        text = "" if asked is None else str(asked)
        own = split_list(cells.get(choices), CHOICE_SEPARATORS) or default_choices
        return Row(cells, tuple(map(locate, names)), text, own, digest(names, text, own))

    return Rows(table.columns, map(row, table.records))


def _as_files(cell: object) -> object:
    """An image that a table holds itself, as in Hugging Face's data sets, is stored as a file."""
    if isinstance(cell, list | tuple):
        return [*map(_as_files, cell)]
    if isinstance(cell, dict):
        return _as_files(cell.get("bytes") or cell.get("path"))
    if isinstance(cell, Image) or getattr(cell, "ndim", 0) > 1:
        load_image(cast(Image, cell)).decode().save(file := io.BytesIO(), "PNG", compress_level=1)
        cell = file.getvalue()
    return str(stored_image(cell).absolute()) if isinstance(cell, bytes) else cell
