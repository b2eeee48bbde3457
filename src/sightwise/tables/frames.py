"""pandas and Polars frames and Hugging Face data sets as tables. None of the three is imported."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol, TypeGuard, TypeVar, cast

from sightwise.core.errors import InputError
from sightwise.tables.reading import Record, Scan, Table, check_columns
from sightwise.tables.writing import arrow_column

_KINDS = ("pandas.DataFrame", "polars.DataFrame", "datasets.Dataset")
_ROWS_AT_ONCE = 256


class Frame(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...


F = TypeVar("F", bound=Frame)


def is_frame(value: object) -> TypeGuard[Frame]:
    """Also true of those libraries' other types, so that they are refused by name."""
    return hasattr(value, "shape") or hasattr(value, "collect") or hasattr(value, "column_names")


def scan_frame(frame: Frame, required: Sequence[str]) -> Scan:
    data, kind = cast(Any, frame), _kind(frame)
    columns = [*map(str, data.column_names if kind == "datasets" else data.columns)]
    check_columns(columns, required)
    if not len(data):
        raise InputError("the table has no rows")
    if kind == "pandas":
        rows = data.astype(object).where(data.notna(), None).itertuples(index=False, name=None)
        return Table(columns, (dict(zip(columns, map(_plain, row), strict=True)) for row in rows))
    return Table(columns, data.iter_rows(named=True) if kind == "polars" else _records(data))


def with_columns(frame: F, names: dict[str, str], added: dict[str, list[Any]]) -> F:
    """A copy, with its columns renamed and more of them."""
    data, kind = cast(Any, frame), _kind(frame)
    names = {old: new for old, new in names.items() if old != new}
    if kind == "pandas":
        return cast(F, data.rename(columns=names).assign(**added))
    data = data.rename(names) if kind == "polars" else data.rename_columns(names)
    for name, values in added.items():
        if kind == "polars":
            data = data.hstack(type(data)({name: arrow_column(values)}))
        else:
            data = data.add_column(name, arrow_column(values))
    return cast(F, data)


def _kind(frame: Frame) -> str:
    for base in type(frame).__mro__:
        if f"{(library := base.__module__.partition('.')[0])}.{base.__name__}" in _KINDS:
            return library
    raise InputError(f"a table is a file, a {', or a '.join(_KINDS)}, not {type(frame).__name__}")


def _records(dataset: Any) -> Iterator[Record]:
    """As stored: its images stay encoded, and its class numbers become their names."""
    classes = {name: one.names for name, one in dataset.features.items() if hasattr(one, "names")}
    for batch in dataset.with_format("arrow").iter(_ROWS_AT_ONCE):
        for record in batch.to_pylist():
            for name, labels in classes.items():
                record[name] = None if record[name] in (None, -1) else labels[record[name]]
            yield record


def _plain(cell: Any) -> Any:
    """pandas holds a list from Parquet as an array."""
    return cell.tolist() if getattr(cell, "ndim", 2) < 2 else cell
