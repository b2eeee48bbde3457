"""A run's rows and which are done. They wait on disk, so that memory doesn't grow with a table."""

import json
import pickle
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import fields
from functools import lru_cache
from itertools import groupby
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import Any

from sightwise.core.places import to_path
from sightwise.runs.fetching import Images
from sightwise.runs.rows import Row
from sightwise.store.database import storage_errors
from sightwise.tables.reading import Record

_PLACE = Path("the temporary folder")
_FIELDS = attrgetter(*(field.name for field in fields(Row)))
_TABLES = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE rows (place INTEGER PRIMARY KEY, key TEXT, images TEXT, task BLOB, cells BLOB);
    CREATE TABLE done (key TEXT PRIMARY KEY, status TEXT) WITHOUT ROWID
"""
_UNDONE = """
    SELECT min(place) OVER (PARTITION BY images) AS first, key, images, task
    FROM rows WHERE key NOT IN (SELECT key FROM done) ORDER BY first, place
"""


class Agenda:
    def __init__(self, rows: Iterable[Row]) -> None:
        # With no name, SQLite makes a file that even a kill doesn't leave behind.
        self._db = sqlite3.connect("", check_same_thread=False)
        with storage_errors(_PLACE):
            self._db.executescript(_TABLES)
            insert = "INSERT INTO rows VALUES (NULL, ?, ?, ?, ?)"
            self.total = self._db.executemany(insert, map(_stored, rows)).rowcount
            self._db.execute("CREATE INDEX by_key ON rows (key)")

    def images_of(self, key: str) -> Images | None:
        found = self._select("SELECT images FROM rows WHERE key = ? LIMIT 1", key)
        return next((_paths(images) for (images,) in found), None)

    def mark(self, key: str, status: str) -> None:
        next(self._select("REPLACE INTO done VALUES (?, ?)", key, status), None)

    def unmark_all(self) -> None:
        next(self._select("DELETE FROM done"), None)

    def copies(self, key: str) -> int:
        return int(next(self._select("SELECT count(*) FROM rows WHERE key = ?", key))[0])

    def counts(self) -> Counter[str]:
        query = "SELECT status, count(*) FROM rows JOIN done USING (key) GROUP BY status"
        return Counter(dict(self._select(query)))

    def first_failed(self) -> str | None:
        query = "SELECT key FROM rows JOIN done USING (key) WHERE status = 'failed' ORDER BY place"
        return next((key for (key,) in self._select(f"{query} LIMIT 1")), None)

    def undone_images(self) -> int:
        query = "SELECT count(DISTINCT images) FROM rows WHERE key NOT IN (SELECT key FROM done)"
        return int(next(self._select(query))[0])

    def undone(self) -> Iterator[list[Row]]:
        """Image by image, and each question once. The cells stay behind."""
        for _, group in groupby(self._select(_UNDONE), itemgetter(0)):
            tasks = {key: (images, task) for _, key, images, task in group}.values()
            yield [Row({}, _paths(images), *pickle.loads(task)) for images, task in tasks]

    def after(self, count: int) -> Iterator[tuple[str, Record, bool]]:
        """Each further row's key and cells, and whether it is done."""
        query = "SELECT key, cells, status FROM rows LEFT JOIN done USING (key) WHERE place > ?"
        for key, cells, status in self._select(f"{query} ORDER BY place", count):
            yield key, pickle.loads(cells), bool(status)

    def close(self) -> None:
        self._db.close()

    def _select(self, statement: str, *values: object) -> Iterator[Any]:
        with storage_errors(_PLACE):
            for row in self._db.execute(statement, values):  # noqa: UP028 (it may outlive the file)
                yield row


def _stored(row: Row) -> tuple[str, str, bytes, bytes]:
    _, images, *task = _FIELDS(row)
    return row.key, json.dumps([*map(str, images)]), pickle.dumps(task), pickle.dumps(row.cells)


@lru_cache(1)
def _paths(stored: str) -> Images:
    return tuple(map(to_path, json.loads(stored)))
