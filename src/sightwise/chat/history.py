"""A conversation on disk: one JSON file, beside copies of its attachments and its outputs."""

from __future__ import annotations

import json
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout

from sightwise.core.answer import Step
from sightwise.core.errors import InputError, StorageError, too_new
from sightwise.core.region import Region
from sightwise.store.database import home, storage_errors
from sightwise.store.files import draft_of, replace_file

FORMAT_VERSION = 1

_TITLE_CHARACTERS = 80


@dataclass(frozen=True)
class File:
    name: str
    kind: str
    """An attachment is an image, document, video or audio. An output has its signal's modality."""
    path: Path

    def to_dict(self) -> dict[str, str]:
        return {"name": self.name, "kind": self.kind, "file": self.path.name}


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant"]
    text: str
    files: tuple[File, ...] = ()
    """The user's attachments, or a reply's outputs."""
    notes: tuple[str, ...] = ()
    """What a reply rests on, left out or couldn't do."""
    sources: tuple[File, ...] = ()
    evidence: tuple[Region, ...] = ()
    """Each region's `image` says which of the sources it is in."""
    steps: tuple[Step, ...] = field(default=(), compare=False, repr=False)
    """These aren't saved."""

    def __str__(self) -> str:
        return self.text

    def to_dict(self) -> dict[str, Any]:
        return {
            "role": self.role,
            "text": self.text,
            "files": [file.to_dict() for file in self.files],
            "notes": list(self.notes),
            "sources": [file.to_dict() for file in self.sources],
            "evidence": [region.to_dict() for region in self.evidence],
        }


@dataclass(frozen=True)
class Saved:
    id: str
    title: str
    turns: int
    updated: str


class History:
    """With no id, a new one, which is written with its first turn."""

    def __init__(self, id: str | None = None) -> None:
        self.id = id or secrets.token_hex(6)
        self.folder = _root() / self.id
        self.messages: list[Message] = []
        self.forgotten = 0
        """So many of the first messages no longer fit the model's context."""
        self.updated = ""
        self._path = self.folder / "chat.json"
        if id is not None:
            if not (re.fullmatch("[0-9a-f]{12}", id) and self._path.is_file()):
                raise InputError(f"there is no conversation {id[:40]!r}; see sightwise chat --list")
            self._read()

    @contextmanager
    def held(self) -> Iterator[None]:
        """For one turn, with what others have added meanwhile."""
        with storage_errors(self.folder):
            home().mkdir(mode=0o700, parents=True, exist_ok=True)
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                (lock := FileLock(self.folder / "lock", thread_local=False)).acquire(timeout=0)
            except Timeout:
                raise InputError("this conversation is still answering; wait for it") from None
        try:
            if self._path.exists():
                self._read()
            yield
        finally:
            lock.release()
            if not self._path.exists():
                shutil.rmtree(self.folder, ignore_errors=True)

    def add(self, asked: Message, reply: Message, forgotten: int) -> None:
        messages, now = [*self.messages, asked, reply], datetime.now(UTC).isoformat()
        facts = {"format": FORMAT_VERSION, "updated": now, "forgotten": forgotten}
        stored = facts | {"messages": [message.to_dict() for message in messages]}
        replace_file(self._path, json.dumps(stored, indent=1).encode())
        self.messages, self.forgotten, self.updated = messages, forgotten, now

    def keep(self, source: Path | bytes, path: Path) -> None:
        if isinstance(source, bytes):
            replace_file(path, source)
        elif not path.exists():
            with storage_errors(path):
                shutil.copyfile(source, draft_of(path)).replace(path)

    def delete(self) -> None:
        with self.held(), storage_errors(self.folder):
            self._path.unlink(missing_ok=True)
        self.messages, self.forgotten = [], 0

    def _read(self) -> None:
        try:
            stored = json.loads(self._path.read_bytes())
            if stored["format"] > FORMAT_VERSION:
                raise StorageError(too_new(self._path))
            self.messages = [*map(self._message, stored["messages"])]
            self.forgotten, self.updated = stored["forgotten"], stored["updated"]
        except (OSError, ValueError, KeyError, TypeError):
            raise StorageError(f"{self._path} is damaged, or can't be read") from None

    def _message(self, stored: dict[str, Any]) -> Message:
        files, sources = (
            tuple(File(f["name"], f["kind"], self.folder / Path(f["file"]).name) for f in stored[k])
            for k in ("files", "sources")
        )
        evidence = tuple(Region(**r | {"box": tuple(r["box"])}) for r in stored["evidence"])
        notes = tuple(stored["notes"])
        return Message(stored["role"], stored["text"], files, notes, sources, evidence)


def list_conversations() -> list[Saved]:
    """The saved ones that this release can open, the latest first."""
    found = []
    for path in _root().glob("*/chat.json"):
        with suppress(InputError, StorageError):
            history = History(path.parent.name)
            title = " ".join(history.messages[0].text.split())[:_TITLE_CHARACTERS]
            found.append(Saved(history.id, title, len(history.messages) // 2, history.updated))
    return sorted(found, key=lambda saved: saved.updated, reverse=True)


def _root() -> Path:
    return home() / "chats"
