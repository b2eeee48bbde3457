"""The settings file, which changes the defaults of the command's options."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import typer

from sightwise.cli.options import SHARED
from sightwise.core.errors import InputError


def settings_path() -> Path | None:
    """Never the working folder's: a stranger's file could name a server or a method to run."""
    if (chosen := os.environ.get("SIGHTWISE_SETTINGS")) is not None:
        return Path(chosen).expanduser() if chosen else None
    return Path(typer.get_app_dir("sightwise")) / "settings.toml"


def read_defaults(commands: Mapping[str, Any], words: list[str]) -> dict[str, dict[str, Any]]:
    """For each command, by parameter. Its own table in the file overrides the shared keys."""
    path = settings_path()
    if path is None or not (path.exists() or "SIGHTWISE_SETTINGS" in os.environ):
        return {}
    import tomllib

    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"can't read {path}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{path} is not TOML: {error}") from None
    tables = {name: document.pop(name) for name in commands if isinstance(document.get(name), dict)}
    shared = _spelled(document)
    if unknown := [key for key in shared if key.replace("-", "_") not in SHARED]:
        raise InputError(f"{path}: {unknown[0]!r} is no shared option; put it under [COMMAND]")
    defaults = {}
    for name, command in commands.items():
        options = {o[2:]: p for p in command.params for o in p.opts if o.startswith("--")}
        own = _spelled(tables.get(name, {}))
        if unknown := [key for key in own if key not in options]:
            raise InputError(f"{path}: {name} has no option {unknown[0]!r}")
        values = {key: value for key, value in shared.items() if key in options} | own
        if any(word.partition("=")[0] == "--model" for word in words):
            values.pop("base-url", None)  # Another model's images and key aren't for that server.
        defaults[name] = {
            options[k].name: _checked(command, options[k], v, path) for k, v in values.items()
        }
    return defaults


def _spelled(table: dict[str, Any]) -> dict[str, Any]:
    return {key.replace("_", "-"): value for key, value in table.items()}


def _checked(command: Any, option: Any, value: Any, path: Path) -> Any:
    if isinstance(value, dict):
        value = [f"{name}={each}" for name, each in value.items()]
    if option.name == "ray" and isinstance(value, bool):
        return "true" if value else None
    value = [value] if option.multiple and not isinstance(value, list) else value
    try:
        option.process_value(typer.Context(command), value)
    except typer.BadParameter as error:
        raise InputError(f"{path}: {option.opts[-1]}: {error.message}") from None
    return value
