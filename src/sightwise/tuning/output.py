"""The output folder. Until training is done and compared, it holds the work in progress."""

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from sightwise.core.errors import InputError
from sightwise.engine.checkpoints import CARD, FORMAT_VERSION, read_card
from sightwise.store.database import storage_errors
from sightwise.store.files import replace_file

_WORK = ".training"


class Output:
    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        """`settings` are all that changes the result."""
        self.folder, self.work, self._settings = folder, folder / _WORK, settings

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Refuses a folder that holds anything but this same training."""
        with storage_errors(self.folder):
            if self.folder.is_file() or (not self.work.is_dir() and any(self.folder.glob("*"))):
                held = "a tuned model" if read_card(self.folder) else "other files"
                raise InputError(f"{self.folder} holds {held}; pick another output, or delete it")
            self.work.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(self.work / "lock", timeout=0):
                self._check_same()
                yield
        except Timeout:
            raise InputError(f"another process is training into {self.folder}") from None
        shutil.rmtree(self.work)

    def publish(self, write: Callable[[Path], None], facts: dict[str, Any]) -> None:
        """The files that make it a model arrive last, so a kill leaves no half of one."""
        draft = self.work / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        with storage_errors(self.folder):
            draft.mkdir()
            write(draft)
            card = {"format": FORMAT_VERSION, "settings": self._settings} | facts
            (draft / CARD).write_text(json.dumps(card, indent=1) + "\n")
            for path in sorted(draft.iterdir(), key=lambda p: (p.name == CARD, "config" in p.name)):
                shutil.rmtree(self.folder / path.name, ignore_errors=True)
                path.replace(self.folder / path.name)

    def _check_same(self) -> None:
        before = read_card(self.work).get("settings", {})
        changed = [name for name, value in self._settings.items() if before.get(name) != value]
        if changed and any(self.work.glob("*.pt")):
            raise InputError(
                f"{self.folder} holds training with a different {changed[0].replace('_', '-')} "
                "setting; pick another output, or delete it"
            )
        if changed:  # No step was saved, so nothing is lost.
            for stale in filter(Path.is_dir, self.work.iterdir()):
                shutil.rmtree(stale)
        card = {"format": FORMAT_VERSION, "settings": self._settings}
        replace_file(self.work / CARD, json.dumps(card).encode())
