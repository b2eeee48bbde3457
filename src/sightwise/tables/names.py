"""Find a file that a table names."""

import os
import unicodedata
from pathlib import Path

from sightwise.core.places import is_remote, to_path


def find_named(folder: Path, name: str) -> Path:
    """As written or else, for a table made on another system, as that one spells it."""
    portable = name.replace("\\", "/")
    if is_remote(name):
        return to_path(name)
    if is_remote(folder):
        return (folder / portable).resolve()
    forms = (name, *(unicodedata.normalize(form, portable) for form in ("NFC", "NFD")))
    paths = [folder / os.path.expanduser(form) for form in dict.fromkeys(forms)]  # noqa: PTH111
    return next(filter(os.path.exists, paths), paths[0]) if paths[1:] else paths[0]
