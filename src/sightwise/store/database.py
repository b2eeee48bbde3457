"""SQLite files under `SIGHTWISE_HOME`, each marked with its format version."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path

from sightwise.core.errors import StorageError, too_new
from sightwise.core.places import failure_of

_BUSY_SECONDS = 60


def home() -> Path:
    chosen = os.environ.get("SIGHTWISE_HOME")
    return Path(chosen).expanduser() if chosen else user_data_path("sightwise")


def connect(path: Path, tables: str, version: int) -> sqlite3.Connection:
    """Each statement commits on its own, and survives the process being killed."""
    with storage_errors(path):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Switching a new file to write-ahead logging doesn't wait for other processes by itself.
        with FileLock(path.with_suffix(".opening")):
            connection = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None)
            (found,) = connection.execute("PRAGMA user_version").fetchone()
            if found > version:
                connection.close()
                raise StorageError(too_new(path))
            if found == 0:
                connection.execute("PRAGMA journal_mode = WAL")
                connection.executescript(
                    f"BEGIN; {tables}; PRAGMA user_version = {version}; COMMIT"
                )
        connection.execute("PRAGMA synchronous = NORMAL")
        return connection


@contextmanager
def storage_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise StorageError(f"can't use {path}: {error}") from error
    except sqlite3.DatabaseError as error:
        raise StorageError(f"{path} is damaged ({error}); delete it and try again") from error
    except Exception as error:
        if cause := failure_of(path, error):
            raise StorageError(f"can't write {path}: {cause}") from error
        raise
