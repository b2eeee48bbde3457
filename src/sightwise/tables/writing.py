"""Turn records into the bytes of a table. Text stays text: never a number, formula or link."""

import csv
import datetime
import io
import json
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sightwise.core.errors import InputError
from sightwise.tables.reading import Record

LINE_FORMATS = (".csv", ".tsv", ".jsonl")
"""Formats that can grow a row at a time."""
FORMATS = (*LINE_FORMATS, ".xlsx", ".parquet")

XLSX_CELL_CHARACTERS = 32_767
XLSX_ROWS = 1_048_575

_XLSX_EXACT_INTEGERS = 10**15


def output_format(path: Path) -> str:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"can't write {path}: end its name with one of {', '.join(FORMATS)}")
    return path.suffix.lower()


def header_line(suffix: str, columns: list[str]) -> bytes:
    return b"" if suffix == ".jsonl" else record_lines(suffix, columns, [{c: c for c in columns}])


def record_lines(suffix: str, columns: list[str], records: Iterable[Record]) -> bytes:
    buffer = io.StringIO()
    if suffix == ".jsonl":
        for record in records:
            buffer.write(_json({name: record[name] for name in columns if name in record}) + "\n")
    else:
        writer = csv.writer(buffer, "excel" if suffix == ".csv" else "excel-tab")
        writer.writerows([_text(record.get(name)) for name in columns] for record in records)
    return buffer.getvalue().encode(errors="backslashreplace")


def table_bytes(suffix: str, columns: list[str], records: list[Record]) -> bytes:
    if suffix in LINE_FORMATS:
        return header_line(suffix, columns) + record_lines(suffix, columns, records)
    buffer = io.BytesIO()
    (_write_xlsx if suffix == ".xlsx" else _write_parquet)(buffer, columns, records)
    return buffer.getvalue()


def check_xlsx_rows(count: int) -> None:
    if count > XLSX_ROWS:
        raise InputError(f"XLSX holds {XLSX_ROWS:,} rows at most; write .csv or .parquet")


def check_fits_xlsx(records: Iterable[Record]) -> None:
    """A workbook would cut these short without a word."""
    for number, record in enumerate(records, 1):
        check_xlsx_rows(number)
        for name, value in record.items():
            if len(_text(value)) > XLSX_CELL_CHARACTERS:
                raise InputError(
                    f"{name!r} in row {number} is over XLSX's {XLSX_CELL_CHARACTERS:,} characters; "
                    "write .csv, .jsonl or .parquet"
                )


def _write_xlsx(buffer: io.BytesIO, columns: list[str], records: list[Record]) -> None:
    import xlsxwriter

    check_fits_xlsx(records)
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        sheet = book.add_worksheet("results")
        bold = book.add_format({"bold": True})
        dates: dict[type, Any] = {
            datetime.date: book.add_format({"num_format": "yyyy-mm-dd"}),
            datetime.datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
        }
        for column, name in enumerate(columns):
            sheet.write_string(0, column, name, bold)
            for row, record in enumerate(records, 1):
                value = record.get(name)
                if isinstance(value, bool):
                    sheet.write_boolean(row, column, value)
                elif isinstance(value, int | float) and abs(value) < _XLSX_EXACT_INTEGERS:
                    sheet.write_number(row, column, value)
                elif type(value) in dates and not getattr(value, "tzinfo", None):
                    sheet.write_datetime(row, column, value, dates[type(value)])
                elif text := _text(value):
                    sheet.write_string(row, column, text)
        sheet.freeze_panes(1, 0)
        sheet.autofit(400)


def _write_parquet(buffer: io.BytesIO, columns: list[str], records: list[Record]) -> None:
    import pyarrow
    import pyarrow.parquet

    arrays = {name: arrow_column([record.get(name) for record in records]) for name in columns}
    pyarrow.parquet.write_table(pyarrow.table(arrays), buffer)


def arrow_column(values: list[Any]) -> Any:
    import pyarrow

    try:
        array = pyarrow.array(values)
        if not pyarrow.types.is_null(array.type) and "struct<>" not in str(array.type):
            return array
    except (pyarrow.ArrowException, OverflowError):
        pass  # Values of several types share a column as text, as do those that Parquet lacks.
    return pyarrow.array([v if v is None else _text(v) for v in values], pyarrow.string())


def _text(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    return _json(value) if isinstance(value, list | tuple | dict) else str(value)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
