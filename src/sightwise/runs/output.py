"""The output table: rows in the input's order, written from the journal."""

import io
from collections.abc import Iterable, Iterator
from itertools import chain, takewhile
from pathlib import Path
from typing import Any, cast

from sightwise.core.errors import InputError
from sightwise.core.lists import batched
from sightwise.core.places import is_remote
from sightwise.runs.agenda import Agenda
from sightwise.store.database import storage_errors
from sightwise.store.files import draft_of, replace_file
from sightwise.store.journal import Journal
from sightwise.tables import writing
from sightwise.tables.reading import Record

COLUMNS = ("prediction", "status", "confidence", "error")
JSONL_COLUMNS = (*COLUMNS, "evidence", "explanation", "usage")

_ROWS_AT_ONCE = 2000


class Output:
    def __init__(self, path: Path, columns: list[str], agenda: Agenda, journal: Journal) -> None:
        self._path = path
        self._suffix = writing.output_format(path)
        self._streams = self._suffix in writing.LINE_FORMATS
        # An object in a bucket can't grow, so its lines gather beside the journal.
        self._growing = journal.path.with_suffix(self._suffix) if is_remote(path) else path
        self._agenda = agenda
        self._journal = journal
        self._file: io.FileIO | None = None
        self._written = 0
        self._results = JSONL_COLUMNS if self._suffix == ".jsonl" else COLUMNS
        self._names = kept_names(columns, self._results)
        self._columns = [*self._names.values(), *self._results]

    def check(self) -> None:
        """Refuse, before any work, an output that would destroy something or can't be written."""
        with storage_errors(self._path):
            if self._path.is_dir():
                raise InputError(f"{self._path} is a folder; name a file to write")
            self._check_ours()
            if not is_remote(self._path):
                self._path.parent.mkdir(parents=True, exist_ok=True)
            draft_of(self._path).touch()
            draft_of(self._path).unlink()
        if self._suffix == ".xlsx":
            writing.check_fits_xlsx(cells for _, cells, _ in self._agenda.after(0))

    def stream(self) -> None:
        """Append the rows that no unfinished row stands before."""
        if self._streams:
            ready = takewhile(lambda row: row[2], self._agenda.after(self._written))
            self._append(self._record(key, cells) for key, cells, _ in ready)

    def finish(self) -> None:
        """Write every finished row, also after an interruption."""
        rest = self._agenda.after(self._written)
        records = (self._record(key, cells) for key, cells, is_done in rest if is_done)
        if self._streams:
            self._append(records)
            if self._file and is_remote(self._path):
                self._upload()
        elif whole := list(records):
            data = writing.table_bytes(self._suffix, self._columns, whole)
            self._check_ours()
            self._journal.claim([data])
            replace_file(self._path, data)

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _append(self, records: Iterable[Record]) -> None:
        for batch in batched(records, _ROWS_AT_ONCE):
            data = writing.record_lines(self._suffix, self._columns, batch)
            if self._file is None:
                data = writing.header_line(self._suffix, self._columns) + data
            self._journal.claim(_lines(data))
            with storage_errors(self._growing):
                self._file = self._file or self._growing.open("wb", buffering=0)
                while data:  # A disk that fills takes a part, and refuses the rest.
                    data = data[self._file.write(data) :]
            self._written += len(batch)

    def _upload(self) -> None:
        self.close()
        self._check_ours()
        with storage_errors(self._path):
            cast(Any, self._path).fs.put_file(str(self._growing), str(self._path))
            self._growing.unlink()

    def _record(self, key: str, cells: Record) -> Record:
        result = self._journal.result(key)
        inputs = {self._names[name]: value for name, value in cells.items()}
        return inputs | {name: result[name] for name in self._results if name in result}

    def _check_ours(self) -> None:
        with storage_errors(self._path):
            if self._path.exists() and not self._is_ours():
                raise InputError(
                    f"{self._path} exists, and sightwise didn't write it or it was edited since; "
                    "move it away or pick another output"
                )

    def _is_ours(self) -> bool:
        """An empty file counts: a kill can fall between opening and writing."""
        if not self._streams:
            return not (data := self._path.read_bytes()) or self._journal.wrote(data)
        with self._path.open("rb") as file:
            return all(
                self._journal.wrote(line[:-1]) if line.endswith(b"\n") else self._is_torn(line)
                for line in file
            )

    def _is_torn(self, tail: bytes) -> bool:
        """Whether a last line with no end is a write that a crash cut off, and not a user's."""
        if not self._journal.counts():
            return False
        if self._suffix == ".jsonl" and tail.startswith(b"{") and not tail.rstrip().endswith(b"}"):
            return True
        header = writing.header_line(self._suffix, self._columns)
        ours = chain([header], self._every_row())
        return any(line.startswith(tail) for data in ours for line in _lines(data))

    def _every_row(self) -> Iterator[bytes]:
        for key, cells, _ in self._agenda.after(0):
            yield writing.record_lines(self._suffix, self._columns, [self._record(key, cells)])


def kept_names(columns: list[str], results: tuple[str, ...]) -> dict[str, str]:
    """An input column named like a result column is kept beside it."""

    def free(name: str) -> str:
        while name in columns:
            name = f"input_{name}"
        return name

    return {name: free(name) if name.strip().casefold() in results else name for name in columns}


def _lines(data: bytes) -> list[bytes]:
    return data.split(b"\n")[:-1]
