"""Read a table as people save it, and guess no types."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from sightwise.core.errors import InputError, one_line

MAX_FILE_BYTES = 500_000_000

_HEADER_SEARCH_ROWS = 50
_SEPARATORS = ",\t;|"

Record = dict[str, Any]


@dataclass(frozen=True)
class Table:
    columns: list[str]
    records: list[Record]

    def column(self, name: str) -> str | None:
        """The header that means `name`, whatever its case and spaces."""
        return next((column for column in self.columns if _plain(column) == name), None)


def read_table(path: Path, required: Sequence[str]) -> Table:
    """`required` also tells the header from a title above it, and the separator from commas."""
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        raise InputError(f"can't read {path}: use a folder, or one of {', '.join(_READERS)}")
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"it is over {MAX_FILE_BYTES // 10**6} MB; split it")
        table = reader(path, required)
        _check_columns(table.columns, required)
    except OSError as error:
        raise InputError(f"can't read {path}: {error.strerror or one_line(error)}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8' or .xlsx") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if not table.records:
        raise InputError(f"{path} has no rows under its header")
    return table


def _read_separated(path: Path, required: Sequence[str]) -> Table:
    text = path.read_bytes().decode("utf-8-sig")
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))

    def rows(separator: str, *, strict: bool = False) -> Any:
        return csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=strict)

    separator = max(_SEPARATORS, key=lambda mark: _find_header(rows(mark), required)[0])
    grid: list[list[str]] = []
    try:
        # Strict, since one stray quote would otherwise swallow the rows after it.
        grid.extend(rows(separator, strict=True))
    except csv.Error as error:
        raise InputError(f"row {len(grid) + 1} has a misplaced quote ({error})") from None
    return _from_grid(grid, required, ragged_is_error=True)


def _read_workbook(path: Path, required: Sequence[str]) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes())) as book:
            sheets = {
                name: _cells(book.get_sheet_by_name(name, load_merged_cells=True))
                for name in book.sheet_names
            }
    except CalamineError as error:
        raise InputError(f"it is not a readable workbook ({error})") from None
    found = {name: _find_header(grid, required)[0] for name, grid in sheets.items()}
    fitting = [name for name, (count, _) in found.items() if count == len(required)]
    if len(fitting) > 1:
        raise InputError(f"the sheets {', '.join(fitting)} all hold questions; keep one")
    return _from_grid(sheets[max(found, key=found.__getitem__)], required, ragged_is_error=False)


def _cells(sheet: Any) -> list[list[Any]]:
    # A workbook stores the number 7 as 7.0.
    grid = [
        [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row]
        for row in sheet.to_python(skip_empty_area=False)
    ]
    # A cell merged downwards, such as one image beside its questions, belongs to each row.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in grid[top + 1 : bottom + 1]:
            row[left : left + 1] = grid[top][left : left + 1]
    return grid


def _read_json_lines(path: Path, required: Sequence[str]) -> Table:
    records = []
    spellings: dict[str, str] = {}
    with path.open(encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                record = json.loads(line)
            except (ValueError, RecursionError) as error:
                raise InputError(f"line {number} is not JSON ({error})") from None
            if not isinstance(record, dict):
                raise InputError(f"line {number} is not a JSON object")
            _check_columns(list(record), ())
            if record:
                records.append({spellings.setdefault(_plain(k), k): v for k, v in record.items()})
    return Table(list(spellings.values()), records)


def _read_parquet(path: Path, required: Sequence[str]) -> Table:
    import pyarrow
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.ParquetFile(path).read()
    except pyarrow.ArrowException as error:
        raise InputError(f"it is not a readable Parquet file ({one_line(error)})") from None
    return Table(table.column_names, table.to_pylist())


def _find_header(
    rows: Iterable[Sequence[Any]], required: Sequence[str]
) -> tuple[tuple[int, int], int]:
    """The first row with the most required names: how well it fits, and its index."""
    best = ((0, 0), 0)
    for index, row in enumerate(islice(rows, _HEADER_SEARCH_ROWS)):
        names = {_plain(cell) for cell in row}
        count = len(names.intersection(required))
        if count > best[0][0] or (index == 0 and not count):
            best = ((count, len(names)), index)
    return best


def _from_grid(grid: list[list[Any]], required: Sequence[str], *, ragged_is_error: bool) -> Table:
    if not grid:
        raise InputError("it is empty")
    _, top = _find_header(grid, required)
    header = [str(cell) for cell in grid[top]]
    _check_columns([name for name in header if name.strip()], required)
    body = []
    for number, row in enumerate(grid[top + 1 :], top + 2):
        if ragged_is_error and any(map(_filled, row[len(header) :])):
            raise InputError(
                f"row {number} has {len(row)} cells and the header {len(header)}; "
                "put quotes around a cell that holds the separator"
            )
        if any(map(_filled, row)) and row != grid[top]:
            body.append(row + [""] * (len(header) - len(row)))
    columns = {
        index: name if name.strip() else f"column_{index + 1}"
        for index, name in enumerate(header)
        if name.strip() or any(_filled(row[index]) for row in body)
    }
    records = [{name: row[index] for index, name in columns.items()} for row in body]
    return Table(list(columns.values()), records)


def _check_columns(columns: list[str], required: Sequence[str]) -> None:
    names = [_plain(column) for column in columns]
    if missing := [name for name in required if name not in names]:
        found = ", ".join(repr(column[:40]) for column in columns[:12]) or "none"
        raise InputError(f"add a column named {' and one named '.join(missing)}; found {found}")
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"two columns are named {twice!r}; rename one")


def _plain(header: object) -> str:
    return str(header).strip().casefold()


def _filled(cell: object) -> bool:
    return bool(str(cell).strip())


_READERS: dict[str, Callable[[Path, Sequence[str]], Table]] = {
    ".csv": _read_separated,
    ".tsv": _read_separated,
    ".txt": _read_separated,
    ".xlsx": _read_workbook,
    ".xls": _read_workbook,
    ".jsonl": _read_json_lines,
    ".ndjson": _read_json_lines,
    ".parquet": _read_parquet,
}
