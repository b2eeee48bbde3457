"""Find a method by name: built in, registered, installed as a plugin, or in a user's file."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from sightwise.core.answer import Answer
from sightwise.core.errors import InputError, ModelError
from sightwise.core.forms import wants_yes_or_no
from sightwise.core.odds import logit, sigmoid
from sightwise.core.profile import Profile
from sightwise.core.question import Question
from sightwise.methods.auto import auto
from sightwise.methods.cot import cot
from sightwise.methods.deferring import withheld
from sightwise.methods.direct import direct
from sightwise.methods.ensembles import complement, judge
from sightwise.methods.profile_files import check_method, read_profile
from sightwise.methods.resolve import resolve
from sightwise.methods.sar import sar
from sightwise.methods.scaffold import scaffold
from sightwise.methods.svpr import svpr
from sightwise.models.trace import Trace
from sightwise.plugins import Registry

Method = Callable[[Question, Trace], Awaitable[Answer]]
M = TypeVar("M", bound=Method)

METHODS = Registry[Method](
    "method",
    {m.__name__: m for m in (auto, direct, cot, scaffold, resolve, sar, svpr, complement, judge)},
)


def method(function: M) -> M:
    """Make an async function of a question and a trace usable by its name."""
    METHODS.add(function.__name__, function)
    return function


def switches(function: Method) -> dict[str, bool]:
    """Its true-or-false keyword parameters, each by the word that turns it from its default."""
    return {
        ("no-" if parameter.default else "") + name.replace("_", "-"): not parameter.default
        for name, parameter in inspect.signature(function).parameters.items()
        if isinstance(parameter.default, bool)
    }


def find_method(spec: str) -> partial[Awaitable[Answer]]:
    """`sar`, `sar:guided+few-shot`, `mine.py`, or a profile's `fitted.json`."""
    if spec.endswith(".json"):
        profile = as_profile(spec, "")
        find_method(profile.method)
        function: Method = partial(with_profile, profile=profile)
        return partial(function)
    name, _, flipped = spec.rpartition(":") if ":" in Path(spec).name else (spec, "", "")
    function = METHODS.find(name)
    known, chosen = switches(function), {}
    for word in filter(None, flipped.split("+")):
        if word not in known:
            raise InputError(f"{name} has no switch {word!r}; it has: {', '.join(known) or 'none'}")
        chosen[(word if known[word] else word.removeprefix("no-")).replace("-", "_")] = known[word]
    return partial(function, **chosen)


def as_profile(spec: str, revision: str) -> Profile:
    """The profile that a method's name stands for: a file's, or a blank one for that revision."""
    if not spec.endswith(".json"):
        find_method(spec)
        return Profile(revision, spec)
    profile = read_profile(Path(spec))
    check_method(profile.method)
    return profile


async def with_profile(question: Question, trace: Trace, *, profile: Profile) -> Answer:
    if (revision := (await trace.team.model()).backend.revision) != profile.model:
        raise ModelError(f"that method was fitted to {profile.model}, not {revision}; fit it again")
    if not (question.choices or question.schema or wants_yes_or_no(question.text)):
        question = replace(question, choices=profile.choices)
    answer = await find_method(profile.method)(
        question, replace(trace, profile=profile, listener=None)
    )
    answer = withheld(answer, profile.min_confidence)
    if not profile.curve or answer.confidence is None:
        return answer
    slope, shift = profile.curve
    return replace(
        answer, confidence=sigmoid(slope * logit(answer.confidence) + shift), calibrated=True
    )
