"""Find a method by name: built in, registered, installed as a plugin, or in a user's file."""

import inspect
import runpy
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from sightwise.core.answer import Answer
from sightwise.core.errors import InputError, one_line
from sightwise.core.question import Question
from sightwise.methods.cot import cot
from sightwise.methods.direct import direct
from sightwise.methods.resolve import resolve
from sightwise.methods.sar import sar
from sightwise.methods.scaffold import scaffold
from sightwise.methods.svpr import svpr
from sightwise.models.trace import Trace

Method = Callable[[Question, Trace], Awaitable[Answer]]
M = TypeVar("M", bound=Method)

ENTRY_POINTS = "sightwise.methods"

_BUILT_IN: dict[str, Method] = {m.__name__: m for m in (direct, cot, scaffold, resolve, sar, svpr)}
_registered: dict[str, Method] = {}


def method(function: M) -> M:
    """Make an async function of a question and a trace usable by its name."""
    if function.__name__ in _BUILT_IN:
        raise InputError(f"{function.__name__} is a built-in method; pick another name")
    _registered[function.__name__] = function
    return function


def all_methods() -> dict[str, Method]:
    from importlib.metadata import entry_points

    plugins = {point.name: point.load() for point in entry_points(group=ENTRY_POINTS)}
    return _BUILT_IN | {k: v for k, v in (plugins | _registered).items() if k not in _BUILT_IN}


def switches(function: Method) -> dict[str, bool]:
    """Its true-or-false keyword parameters, each by the word that turns it from its default."""
    return {
        ("no-" if parameter.default else "") + name.replace("_", "-"): not parameter.default
        for name, parameter in inspect.signature(function).parameters.items()
        if isinstance(parameter.default, bool)
    }


def find_method(spec: str) -> Method:
    """`sar`, `sar:guided+few-shot`, or `mine.py`."""
    name, _, flipped = spec.rpartition(":") if ":" in Path(spec).name else (spec, "", "")
    function = _from_file(name) if name.endswith(".py") else _BUILT_IN.get(name)
    function = function or all_methods().get(name)
    if function is None:
        raise InputError(f"there is no method {name!r}; use one of: {', '.join(all_methods())}")
    known, chosen = switches(function), {}
    for word in filter(None, flipped.split("+")):
        if word not in known:
            raise InputError(f"{name} has no switch {word!r}; it has: {', '.join(known) or 'none'}")
        chosen[(word if known[word] else word.removeprefix("no-")).replace("-", "_")] = known[word]
    return partial(function, **chosen)


def _from_file(path: str) -> Method:
    try:
        defined = runpy.run_path(path).values()
    except Exception as error:
        raise InputError(f"can't load the method in {path}: {one_line(error)}") from error
    found = [m for m in _registered.values() if any(m is value for value in defined)]
    if len(found) != 1:
        raise InputError(f"{path} must mark one function with @sightwise.method, not {len(found)}")
    return found[0]
