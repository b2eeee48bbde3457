"""Write a whole file for the user, without destroying one of theirs."""

from collections.abc import Callable
from pathlib import Path

from sightwise.core.errors import InputError
from sightwise.core.places import is_remote
from sightwise.store.database import storage_errors

IsReplaceable = Callable[[bytes], bool]


def check_new(path: Path, is_replaceable: IsReplaceable = lambda _: False) -> None:
    with storage_errors(path):
        if path.exists() and (path.is_dir() or not is_replaceable(path.read_bytes())):
            raise InputError(f"{path} exists; move it away or pick another output")


def write_new(path: Path, data: bytes, is_replaceable: IsReplaceable | None = None) -> Path:
    check_new(path, is_replaceable or data.__eq__)
    replace_file(path, data)
    return path


def replace_file(path: Path, data: bytes) -> None:
    """A kill leaves the old file or the new one, and never half of either."""
    with storage_errors(path):
        if is_remote(path):  # An object appears whole or not at all.
            path.write_bytes(data)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = draft_of(path)
        try:
            draft.write_bytes(data)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.sightwise-draft")
