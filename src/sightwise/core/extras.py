"""Say how to install a library that only some users need."""

from importlib.util import find_spec

from sightwise.core.errors import ModelError


def require(extra: str, *modules: str) -> None:
    if missing := [name for name in modules if find_spec(name) is None]:
        raise ModelError(f"this needs {missing[0]}; {how_to_install(extra)}")


def how_to_install(extra: str) -> str:
    return f"in sightwise's folder, run: pip install '.[{extra}]'"
