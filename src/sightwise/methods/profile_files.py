"""Read and write profiles, and find the one that holds for a model."""

import json
from dataclasses import asdict
from functools import cache
from pathlib import Path

from sightwise.core.errors import InputError, one_line, too_new
from sightwise.core.profile import FORMAT_VERSION, Profile
from sightwise.models.trace import Trace
from sightwise.store.files import check_new, write_new

SHIPPED = Path(__file__).parent / "profiles"

_OPENING = b'{\n "model": '


async def fitted_for(trace: Trace) -> Profile | None:
    """The user's weights or else those shipped for the main model, where there are any."""
    if trace.profile and trace.profile.weights:
        return trace.profile
    repo, at, _ = (await trace.team.model()).backend.revision.partition("@")
    return _shipped().get(repo) if at else None


def read_profile(path: Path) -> Profile:
    from pydantic import TypeAdapter

    try:
        document = json.loads(path.read_bytes())
        if document["format"] > FORMAT_VERSION:
            raise InputError(too_new(path))
        return TypeAdapter(Profile).validate_python(document)
    except OSError as error:
        raise InputError(f"can't read {path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError) as error:
        cause = one_line(error)
        raise InputError(f"{path} isn't from `calibrate` or `optimize` ({cause})") from None


def check_method(method: str) -> None:
    """A data file from someone else mustn't be able to run code."""
    if method.endswith((".py", ".json")) or ".py:" in method:
        raise InputError(f"a saved method can't name the file {method}; register it by name")


def check_target(path: Path, method: str) -> None:
    """Only an earlier profile may be replaced."""
    if not method.endswith(".json"):
        check_method(method)
    if path.suffix != ".json":
        raise InputError(f"can't write {path}: end its name with .json")
    check_new(path, _is_profile)


def write_profile(profile: Profile, path: Path) -> None:
    write_new(path, json.dumps(asdict(profile), indent=1).encode() + b"\n", _is_profile)


def _is_profile(data: bytes) -> bool:
    return data.startswith(_OPENING) and b'\n "curve": ' in data


@cache
def _shipped() -> dict[str, Profile]:
    """By the model's name, so that an edit to its repository's card doesn't lose them."""
    found = (Profile(**json.loads(path.read_bytes())) for path in SHIPPED.glob("*.json"))
    return {profile.model.partition("@")[0]: profile for profile in found}
