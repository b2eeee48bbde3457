"""Read a table as people save it, and guess no types."""

import csv
import io
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Generic, TypeVar

from sightwise.core.errors import InputError, one_line
from sightwise.core.places import reading_errors

MAX_FILE_BYTES = 500_000_000
"""For a table that is held in memory."""
MAX_SCANNED_BYTES = 20_000_000_000
MAX_CELL_CHARACTERS = 20_000_000
MAX_SHEET_CELLS = 25_000_000

_HEADER_SEARCH_ROWS = 50
_SEPARATORS = ",\t;|"
_PARQUET_ROWS_AT_ONCE = 256

Record = dict[str, Any]
Records = TypeVar("Records", bound=Iterable[Record], covariant=True)
Grid = Callable[[], Iterable[list[Any]]]
"""Each call starts again from the first row."""


@dataclass(frozen=True)
class Table(Generic[Records]):
    columns: list[str]
    records: Records

    def column(self, name: str) -> str | None:
        """The header that means `name`, whatever its case and spaces."""
        return next((column for column in self.columns if _plain(column) == name), None)


Scan = Table[Iterable[Record]]
"""Its records can be read once."""


def read_table(path: Path, required: Sequence[str]) -> Table[list[Record]]:
    table = scan_table(path, required, MAX_FILE_BYTES)
    return Table(table.columns, list(table.records))


def scan_table(path: Path, required: Sequence[str], most_bytes: int = MAX_SCANNED_BYTES) -> Scan:
    """`required` also tells the header from a title above it, and the separator from commas."""
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        raise InputError(f"can't read {path}: use a folder, or one of {', '.join(_READERS)}")
    with _naming(path):
        most_bytes = MAX_FILE_BYTES if reader is _read_workbook else most_bytes
        if path.stat().st_size > most_bytes:
            raise InputError(f"it is over {most_bytes // 10**6:,} MB; split it")
        table = reader(path, required)
        check_columns(table.columns, required)

    def records() -> Iterator[Record]:
        record = None
        with _naming(path):
            for record in table.records:
                yield record
        if record is None:
            raise InputError(f"{path} has no rows under its header")

    return Table(table.columns, records())


def check_columns(columns: list[str], required: Sequence[str]) -> None:
    names = [_plain(column) for column in columns]
    if missing := [name for name in required if name not in names]:
        found = ", ".join(repr(column[:40]) for column in columns[:12]) or "none"
        raise InputError(f"add a column named {' and one named '.join(missing)}; found {found}")
    if len(set(names)) < len(names):
        ((twice, _),) = Counter(names).most_common(1)
        raise InputError(f"two columns are named {twice!r}; rename one")


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    with reading_errors(path):
        try:
            yield
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8' or .xlsx") from None
        except InputError as error:
            raise InputError(f"{path}: {error}") from None


def _read_separated(path: Path, required: Sequence[str]) -> Scan:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))

    def rows(separator: str, *, strict: bool) -> Iterator[list[str]]:
        count = 0
        try:
            for row in csv.reader(_lines(path), delimiter=separator, strict=strict):
                count += 1
                yield row
        except csv.Error as error:
            raise InputError(f"row {count + 1} has a misplaced quote ({error})") from None

    separator = max(_SEPARATORS, key=lambda m: _find_header(rows(m, strict=False), required)[0])
    # Strict, since one stray quote would otherwise swallow the rows after it.
    return _from_grid(lambda: rows(separator, strict=True), required, ragged_is_error=True)


def _lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        while line := file.readline(MAX_CELL_CHARACTERS):
            if len(line) == MAX_CELL_CHARACTERS:
                raise InputError(f"a line is over {MAX_CELL_CHARACTERS:,} characters long")
            yield line


def _read_workbook(path: Path, required: Sequence[str]) -> Scan:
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
    grid = sheets[max(found, key=found.__getitem__)] if found else []
    return _from_grid(lambda: grid, required, ragged_is_error=False)


def _cells(sheet: Any) -> list[list[Any]]:
    bottom, right = sheet.end or (0, 0)
    if (bottom + 1) * (right + 1) > MAX_SHEET_CELLS:
        from xlsxwriter.utility import xl_rowcol_to_cell

        raise InputError(
            f"the sheet {sheet.name} reaches {xl_rowcol_to_cell(bottom, right)}, which is over "
            f"{MAX_SHEET_CELLS:,} cells; clear what is stray, or save it as CSV"
        )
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


def _read_json_lines(path: Path, required: Sequence[str]) -> Scan:
    def objects() -> Iterator[Record]:
        for number, line in enumerate(_lines(path), 1):
            try:
                record = json.loads(line) if line.strip() else {}
            except (ValueError, RecursionError) as error:
                raise InputError(f"line {number} is not JSON ({error})") from None
            if not isinstance(record, dict):
                raise InputError(f"line {number} is not a JSON object")
            if record:
                yield record

    columns: dict[str, str] = {}
    spelled: dict[str, str] = {}
    for keys in dict.fromkeys(map(tuple, objects())):
        check_columns(list(keys), ())
        spelled |= {key: columns.setdefault(_plain(key), key) for key in keys}
    records = ({spelled[key]: value for key, value in each.items()} for each in objects())
    return Table(list(columns.values()), records)


def _read_parquet(path: Path, required: Sequence[str]) -> Scan:
    import pyarrow
    import pyarrow.parquet

    @contextmanager
    def opened() -> Iterator[Any]:
        try:
            with path.open("rb") as file:
                yield pyarrow.parquet.ParquetFile(file)
        except pyarrow.ArrowException as error:
            raise InputError(f"it is not a readable Parquet file ({one_line(error)})") from None

    def records() -> Iterator[Record]:
        with opened() as file:
            for batch in file.iter_batches(_PARQUET_ROWS_AT_ONCE, use_threads=False):
                yield from filter(has_content, batch.to_pylist())

    with opened() as file:
        return Table(file.schema_arrow.names, records())


def has_content(record: Record) -> bool:
    return any(map(_filled, record.values()))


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


def _from_grid(grid: Grid, required: Sequence[str], *, ragged_is_error: bool) -> Scan:
    _, top = _find_header(grid(), required)
    if (cells := next(islice(grid(), top, None), None)) is None:
        raise InputError("it is empty")
    header = [str(cell) for cell in cells]
    check_columns([name for name in header if name.strip()], required)

    width = len(header)

    def body() -> Iterator[list[Any]]:
        for number, row in enumerate(islice(grid(), top + 1, None), top + 2):
            if len(row) > width and ragged_is_error and any(map(_filled, row[width:])):
                raise InputError(
                    f"row {number} has {len(row)} cells and the header {width}; "
                    "put quotes around a cell that holds the separator"
                )
            if any(map(_filled, row)) and row != cells:
                yield row if len(row) >= width else row + [""] * (width - len(row))

    columns = {index: name for index, name in enumerate(header) if name.strip()}
    if unnamed := set(range(width)) - set(columns):
        used = {index for row in body() for index in unnamed if _filled(row[index])}
        columns = dict(sorted((columns | {n: f"column_{n + 1}" for n in used}).items()))
    records = ({name: row[index] for index, name in columns.items()} for row in body())
    return Table(list(columns.values()), records)


def _plain(header: object) -> str:
    return str(header).strip().casefold()


def _filled(cell: object) -> bool:
    return cell is not None and (not isinstance(cell, str) or bool(cell.strip()))


_READERS: dict[str, Callable[[Path, Sequence[str]], Scan]] = {
    ".csv": _read_separated,
    ".tsv": _read_separated,
    ".txt": _read_separated,
    ".xlsx": _read_workbook,
    ".xls": _read_workbook,
    ".jsonl": _read_json_lines,
    ".ndjson": _read_json_lines,
    ".parquet": _read_parquet,
}
