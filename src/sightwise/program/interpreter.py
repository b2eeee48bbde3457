"""Run a program: ask the validators its sub-questions, and compute the rest from regions."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from sightwise.core.english import DETERMINERS, number, singular, words
from sightwise.core.layout import EXTREMES, related
from sightwise.core.region import Region, Size
from sightwise.core.tasks import together
from sightwise.program.syntax import Call, ProgramError, calls_in

STEP_BUDGET = 24

Value = list[Region] | str | int | bool

_FILTERS = {"LeftOf": "left of", "RightOf": "right of", "Above": "above", "Below": "below"}
_HALVES = {"Side": (0, "left", "right"), "Level": (1, "top", "bottom")}
UNKNOWN = "unknown"


@dataclass(frozen=True)
class World:
    """What a program can ask about."""

    locate: Callable[[str], Awaitable[list[Region]]]
    question: Callable[[str, Region | None], Awaitable[str]]
    sizes: list[Size]


@dataclass
class Outcome:
    value: Value = UNKNOWN
    findings: list[tuple[str, Value]] = field(default_factory=list)
    """Each sub-question with its answer, in the program's order."""


async def interpret(steps: list[Call], world: World) -> Outcome:
    """Steps that don't need each other run together."""
    if (count := sum(1 for _ in calls_in(steps))) > STEP_BUDGET:
        raise ProgramError(f"the program has {count} steps, and the limit is {STEP_BUDGET}")
    running: dict[Call, asyncio.Future[Value]] = {}

    async def compute(call: Call) -> Value:
        return await _apply(call.name, await together(map(value_of, call.arguments)), world)

    async def value_of(node: Call | str) -> Value:
        if isinstance(node, str):
            return node
        if node not in running:
            running[node] = asyncio.ensure_future(compute(node))
        return await running[node]

    values = await together(map(value_of, steps))
    findings: dict[str, Value] = {}
    noted: set[Call] = set()

    def note(call: Call) -> None:
        if call not in noted:
            noted.add(call)
            for argument in call.arguments:
                if isinstance(argument, Call):
                    note(argument)
            if wording := _wording(call):
                findings[wording] = running[call].result()

    for step in steps:
        note(step)
    return Outcome(values[-1], list(findings.items()))


async def _apply(name: str, arguments: list[Any], world: World) -> Value:
    first, second = arguments[0], arguments[-1]
    match name:
        case "Locate":
            return await world.locate(first)
        case "Question":
            return await world.question(first, second[0] if arguments[1:] and second else None)
        case "LeftOf" | "RightOf" | "Above" | "Below":
            return related(first, _FILTERS[name], second)
        case "Largest" | "Smallest":
            return [EXTREMES[name.lower()](first)] if first else []
        case "Count":
            return len(first)
        case "More":
            return len(first) > len(second)
        case "Larger":
            return first[0].area > second[0].area if first and second else UNKNOWN
        case "Side" | "Level" if first:
            axis, low, high = _HALVES[name]
            return low if first[0].centre[axis] < world.sizes[first[0].image][axis] / 2 else high
        case "Same" | "Different" if UNKNOWN not in arguments:
            return (_meaning(first) == _meaning(second)) == (name == "Same")
        case "Exists" | "Not" | "And" | "Or":
            return _logic(name, [_truth(argument) for argument in arguments])
    return UNKNOWN


def _logic(name: str, truths: list[bool | None]) -> Value:
    """With three values, so that an unreadable answer isn't taken for no."""
    deciding = name == "Or"
    if name in ("And", "Or") and deciding in truths:
        return deciding
    if None in truths:
        return UNKNOWN
    return not truths[0] if name == "Not" else bool(truths[0])


def _truth(value: Value) -> bool | None:
    if isinstance(value, str):
        return {"yes": True, "no": False}.get("".join(words(value)[:1]))
    return bool(value)


def _meaning(value: Value) -> object:
    """ "Two", "2" and two regions are the same, and so are "The cats" and "cat"."""
    if isinstance(value, list):
        return {len(value)}
    tokens = words({True: "yes", False: "no"}[value] if isinstance(value, bool) else str(value))
    kept = [word.replace("grey", "gray") for word in tokens if word not in DETERMINERS - {"no"}]
    return {singular(word) if number(word) is None else number(word) for word in kept}


def _wording(call: Call) -> str:
    """The step as a sub-question. Empty for logic, which adds nothing to what it combines."""
    first, last = _subject(call.arguments[0]), _subject(call.arguments[-1])
    if call.gives == "regions":
        return f"Is there any {_subject(call)}?"
    return {
        "Question": first,
        "Count": f"How many {first}?",
        "Side": f"Which side is the {first} on?",
        "Level": f"Is the {first} at the top or the bottom?",
        "Larger": f"Is the {first} larger than the {last}?",
        "More": f"Are there more {first} than {last}?",
    }.get(call.name, "")


def _subject(node: Call | str, depth: int = 3) -> str:
    if isinstance(node, str):
        return node
    parts = [_subject(argument, depth - 1) if depth else "thing" for argument in node.arguments]
    if node.name in _FILTERS:
        return f"{parts[0]} {_FILTERS[node.name]} the {parts[1]}"
    return f"{node.name.lower()} {parts[0]}" if node.name in ("Largest", "Smallest") else parts[0]
