"""Find a model's files, going to the network only when they aren't on disk."""

import os
from dataclasses import dataclass
from pathlib import Path

from sightwise.core.digest import digest
from sightwise.core.errors import ModelError, one_line
from sightwise.engine.checkpoints import LOCATOR, base_name, is_model

_WANTED = ["*.json", "*.safetensors", "*.txt", "*.model", "*.jinja", "*.tiktoken"]
_UNWANTED = ["*/*", "consolidated*"]  # Exports for other runtimes.
_PICKLED = ["pytorch_model*.bin"]


@dataclass(frozen=True)
class Weights:
    folder: Path
    revision: str


def find_weights(model: str | os.PathLike[str]) -> Weights:
    folder = Path(model).expanduser()
    if not folder.is_dir():
        folder = _from_hub(os.fspath(model))
        return Weights(folder, "+".join([f"{model}@{folder.name}", *_base_revision(folder)]))
    if not is_model(folder):
        raise ModelError(f"{folder} has no config.json; give a folder made by save_pretrained")
    files = sorted(path for path in folder.iterdir() if path.is_file())
    stamps = [(path.name, (info := path.stat()).st_size, info.st_mtime_ns) for path in files]
    return Weights(folder.resolve(), digest(str(folder.resolve()), stamps, *_base_revision(folder)))


def locator_of(model: str) -> str | None:
    """The location tokens that `tune` added to the model in a folder, as a model of their own."""
    folder = os.path.join(os.path.expanduser(model), LOCATOR)  # noqa: PTH111, PTH118
    return folder if os.path.isdir(folder) else None  # noqa: PTH112


def _base_revision(folder: Path) -> list[str]:
    """Also fetches the model that an adapter was trained on."""
    if not (name := base_name(folder)):
        return []
    try:
        return [find_weights(name).revision]
    except ModelError as error:
        raise ModelError(f"{folder} is an adapter for {name}, but {error}") from None


def _from_hub(name: str) -> Path:
    from huggingface_hub import errors

    try:
        try:
            return _snapshot(name, local_files_only=True)
        except errors.LocalEntryNotFoundError:
            return _snapshot(name, local_files_only=False)
    except errors.HFValidationError:
        raise ModelError(f"the model {name!r} is neither a folder nor a Hugging Face id") from None
    except errors.GatedRepoError:
        raise ModelError(f"{name} is gated: accept its terms, then run `hf auth login`") from None
    except (errors.HfHubHTTPError, errors.LocalEntryNotFoundError) as error:
        response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
        if response is not None and response.status_code in (401, 403, 404):
            raise ModelError(
                f"found no model {name!r} on Hugging Face; check the id, run `hf auth login` "
                "if it is private, or give a folder"
            ) from None
        raise ModelError(
            f"{name} isn't on disk, and Hugging Face can't be reached; connect to the network "
            "once to download it, or give --model a folder"
        ) from None
    except Exception as error:
        raise ModelError(f"can't download {name}; try again ({one_line(error)})") from error


def _snapshot(name: str, *, local_files_only: bool) -> Path:
    from huggingface_hub import errors, snapshot_download

    for patterns in (_WANTED, _WANTED + _PICKLED):
        found = snapshot_download(
            name,
            allow_patterns=patterns,
            ignore_patterns=_UNWANTED,
            local_files_only=local_files_only,
        )
        folder = Path(found)
        if any(folder.glob("*.safetensors")) or any(folder.glob(_PICKLED[0])):
            return folder
    if local_files_only:
        raise errors.LocalEntryNotFoundError(name)
    raise FileNotFoundError("it has no weights for transformers")
