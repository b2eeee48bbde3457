"""Batches sent to a provider, kept so that a stopped run collects them and pays only once."""

from sightwise.store.database import connect, home, storage_errors

FORMAT_VERSION = 1

_TABLES = """
    CREATE TABLE batches (endpoint TEXT, id TEXT, batch TEXT NOT NULL, PRIMARY KEY (endpoint, id));
    CREATE TABLE requests (
        endpoint TEXT, key TEXT, batch TEXT NOT NULL, result TEXT, PRIMARY KEY (endpoint, key)
    )
"""


class BatchStore:
    def __init__(self, endpoint: str) -> None:
        self._path = home() / "batches.sqlite"
        self._endpoint = endpoint
        self._db = connect(self._path, _TABLES, FORMAT_VERSION)
        self._released: set[str] = set()

    def find(self, key: str) -> tuple[str, str | None] | None:
        """The request's batch, and its result if that has been collected."""
        query = "SELECT batch, result FROM requests WHERE endpoint = ? AND key = ?"
        with storage_errors(self._path):
            row = self._db.execute(query, (self._endpoint, key)).fetchone()
        return (row[0], row[1]) if row else None

    def batch(self, name: str) -> str:
        query = "SELECT batch FROM batches WHERE endpoint = ? AND id = ?"
        with storage_errors(self._path):
            return str(self._db.execute(query, (self._endpoint, name)).fetchone()[0])

    def add(self, name: str, batch: str, keys: list[str]) -> None:
        self._write("REPLACE INTO batches VALUES (?1, ?2, ?3)", [(name, batch)])
        self._write("REPLACE INTO requests VALUES (?1, ?2, ?3, NULL)", [(k, name) for k in keys])

    def finish(self, name: str, results: dict[str, str], otherwise: str) -> None:
        update = "UPDATE requests SET result = ?3 WHERE endpoint = ?1 AND "
        self._write(update + "key = ?2", list(results.items()))
        self._write(update + "batch = ?2 AND result IS NULL", [(name, otherwise)])

    def release(self, key: str) -> None:
        """The result has been read, and can go when the run ends."""
        self._released.add(key)

    def close(self) -> None:
        used = [(key,) for key in self._released]
        self._write("DELETE FROM requests WHERE endpoint = ?1 AND key = ?2", used)
        self._db.close()

    def _write(self, statement: str, rows: list[tuple[str, str]] | list[tuple[str]]) -> None:
        with storage_errors(self._path), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            self._db.executemany(statement, [(self._endpoint, *row) for row in rows])
