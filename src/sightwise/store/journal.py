"""The durable record behind an output file or an evaluation: its facts, and results so far."""

from __future__ import annotations

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from sightwise.core.digest import digest
from sightwise.core.errors import InputError, StorageError
from sightwise.core.places import is_remote
from sightwise.store.database import connect, home, storage_errors

FORMAT_VERSION = 1

_TABLES = """
    CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE results (
        key TEXT PRIMARY KEY, stamp TEXT NOT NULL, status TEXT NOT NULL, result TEXT NOT NULL
    );
    CREATE TABLE pieces (hash BLOB PRIMARY KEY) WITHOUT ROWID
"""


class Entry(NamedTuple):
    key: str
    stamp: str
    """The state of the row's image files when it was answered."""
    status: str


class Journal:
    """One result per row key, so no row can double. Only one process may write to it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._db = connect(path, _TABLES, FORMAT_VERSION)
        self._lock = FileLock(path.with_suffix(".lock"))

    @classmethod
    def of_output(cls, output: Path) -> Journal:
        name = digest(str(output) if is_remote(output) else os.path.normcase(output.resolve()))[:24]
        return cls(home() / "runs" / f"{name}.sqlite").held(str(output))

    def held(self, subject: str) -> Journal:
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            self._db.close()
            raise InputError(f"another run is writing {subject}; wait, or pick another") from None
        return self

    def fact(self, name: str) -> Any:
        rows = self._execute("SELECT value FROM facts WHERE name = ?", name)
        return self._parsed(rows[0][0]) if rows else None

    def facts(self, prefix: str) -> dict[str, Any]:
        """Those whose names start so, by the rest of their names."""
        rows = self._execute("SELECT name, value FROM facts WHERE name GLOB ?", f"{prefix}*")
        return {name.removeprefix(prefix): self._parsed(value) for name, value in rows}

    def set_facts(self, **facts: object) -> None:
        """All of them, or after a kill none."""
        values = (part for name, value in facts.items() for part in (name, json.dumps(value)))
        self._execute(f"REPLACE INTO facts VALUES {', '.join(['(?, ?)'] * len(facts))}", *values)

    def settled(self) -> Iterator[Entry]:
        """The results that needn't be tried again, in the order of their arrival."""
        query = "SELECT key, stamp, status FROM results WHERE status != 'failed' ORDER BY rowid"
        with storage_errors(self.path):
            yield from map(Entry._make, self._db.execute(query))

    def counts(self) -> Counter[str]:
        return Counter(dict(self._execute("SELECT status, count(*) FROM results GROUP BY status")))

    def result(self, key: str) -> dict[str, Any]:
        """Empty if there is none."""
        rows = self._execute("SELECT result FROM results WHERE key = ?", key)
        return dict(self._parsed(rows[0][0])) if rows else {}

    def results(self) -> dict[str, dict[str, Any]]:
        rows = self._execute("SELECT key, result FROM results")
        return {key: self._parsed(text) for key, text in rows}

    def record(self, key: str, stamp: str, result: dict[str, Any]) -> None:
        values = (key, stamp, result["status"], json.dumps(result))
        self._execute("REPLACE INTO results VALUES (?, ?, ?, ?)", *values)

    def forget_results(self) -> None:
        self._execute("DELETE FROM results")

    def claim(self, pieces: Iterable[bytes]) -> None:
        """Note lines or whole files before they are written, to recognise them later."""
        hashes = [(_hash(piece),) for piece in pieces]
        with storage_errors(self.path), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            self._db.executemany("INSERT OR IGNORE INTO pieces VALUES (?)", hashes)

    def wrote(self, piece: bytes) -> bool:
        return bool(self._execute("SELECT 1 FROM pieces WHERE hash = ?", _hash(piece)))

    def close(self) -> None:
        self._db.close()
        self._lock.release()

    def _execute(self, statement: str, *values: object) -> list[Any]:
        with storage_errors(self.path):
            return self._db.execute(statement, values).fetchall()

    def _parsed(self, text: str) -> Any:
        try:
            return json.loads(text)
        except ValueError:
            raise StorageError(f"{self.path} is damaged; delete it and try again") from None


def _hash(piece: bytes) -> bytes:
    return hashlib.blake2b(piece, digest_size=12).digest()
