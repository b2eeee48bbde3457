"""What a model's folder holds: whole weights, or an adapter for another model's."""

import json
from pathlib import Path
from typing import Any

from sightwise.core.errors import ModelError, one_line, too_new

FORMAT_VERSION = 1
CARD = "sightwise.json"
"""Says how `tune` made the folder."""
LOCATOR = "locator"
"""The subfolder, and the model type, of a tuned model's location tokens."""
BRIDGES = "bridges"
"""The subfolder of its projections for recordings and signals, and of their frozen encoders."""

_ADAPTER = "adapter_config.json"


def is_model(folder: Path) -> bool:
    return (folder / "config.json").is_file() or (folder / _ADAPTER).is_file()


def read_card(folder: Path) -> dict[str, Any]:
    """Empty for a model that `tune` didn't make."""
    card = read_json(folder / CARD)
    if card.get("format", 0) > FORMAT_VERSION:
        raise ModelError(too_new(folder))
    return card


def base_name(folder: Path) -> str | None:
    """The model that the folder adds to, if it has no weights of its own."""
    read_card(folder)
    if folder.name == LOCATOR and read_card(folder.parent):
        return str(folder.parent)
    if (folder / "config.json").is_file():
        return None
    name: str | None = read_json(folder / _ADAPTER).get("base_model_name_or_path")
    return name


def base_folder(folder: Path) -> Path:
    """Where the config and the whole weights are. An adapter's base is on disk by now."""
    if (folder / "config.json").is_file() or not (name := base_name(folder)):
        return folder
    if Path(name).expanduser().is_dir():
        return Path(name).expanduser()
    from huggingface_hub import try_to_load_from_cache

    return Path(str(try_to_load_from_cache(name, "config.json"))).parent


def read_json(path: Path) -> dict[str, Any]:
    """Empty where there is no such file."""
    try:
        return dict(json.loads(path.read_bytes())) if path.is_file() else {}
    except (OSError, ValueError, TypeError) as error:
        raise ModelError(f"can't read {path}: {one_line(error)}") from None
