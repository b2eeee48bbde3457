"""Write tensors so that a kill leaves the old file or the new one."""

from pathlib import Path

import torch

from sightwise.store.database import storage_errors


def save_tensors(data: object, path: Path) -> None:
    draft = path.with_suffix(".draft")
    with storage_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                torch.save(data, file)
        except RuntimeError as error:  # torch's writer hides a full disk behind its own error.
            raise error.__context__ or error from None
        draft.replace(path)
