"""The reply cache, shared by all processes."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sightwise.core.chat import Token
from sightwise.core.digest import digest
from sightwise.core.request import Reply
from sightwise.store.database import connect, home, storage_errors

FORMAT_VERSION = 1

_TABLES = "CREATE TABLE replies (key TEXT PRIMARY KEY, reply TEXT NOT NULL) WITHOUT ROWID"
_FIND = "SELECT CAST(reply AS BLOB) FROM replies WHERE key = ?"


class ReplyCache:
    """Holds replies under hashes, and neither images nor questions."""

    def __init__(self) -> None:
        self.path: Path = home() / "replies.sqlite"
        self._db = connect(self.path, _TABLES, FORMAT_VERSION)

    def get(self, key: str) -> Reply | None:
        with storage_errors(self.path):
            row = self._db.execute(_FIND, (key,)).fetchone()
        if row is None:
            return None
        try:
            stored = json.loads(row[0])
            if (check := stored.pop("check", None)) and check != _check(stored):
                return None
            weights = tuple(map(float, stored.pop("option_probabilities")))
            rivals = tuple((text, chance) for text, chance in stored.pop("rivals", ()))
            tokens = (Token(t, p, tuple(map(tuple, r))) for t, p, r in stored.get("tokens", ()))
            stored |= {"cached": True, "tokens": tuple(tokens)}
            reply = Reply(**stored, option_probabilities=weights, rivals=rivals)
        except (ValueError, TypeError, KeyError, AttributeError):
            return None  # A damaged entry is a miss, and the new reply replaces it.
        return reply if isinstance(reply.text, str) else None

    def put(self, key: str, reply: Reply) -> None:
        stored = asdict(reply)
        entry = json.dumps(stored | {"check": _check(stored)})
        with storage_errors(self.path):
            self._db.execute("REPLACE INTO replies VALUES (?, ?)", (key, entry))

    def size(self) -> tuple[int, int]:
        """Replies, and bytes on disk."""
        with storage_errors(self.path):
            (count,) = self._db.execute("SELECT count(*) FROM replies").fetchone()
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            return count, self.path.stat().st_size

    def clear(self) -> int:
        with storage_errors(self.path):
            removed = self._db.execute("DELETE FROM replies").rowcount
            self._db.execute("VACUUM")
            return removed

    def close(self) -> None:
        self._db.close()


def _check(stored: dict[str, Any]) -> str:
    """Damage may leave an entry well-formed."""
    return digest(stored)[:8]
