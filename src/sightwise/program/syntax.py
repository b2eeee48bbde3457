"""Read a program into a tree of known, well-typed calls."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

MOST_CHARACTERS = 2000

FUNCTIONS: dict[str, tuple[str, tuple[str, ...]]] = {
    "Locate": ("regions", ("text",)),
    **dict.fromkeys(("LeftOf", "RightOf", "Above", "Below"), ("regions", ("regions", "regions"))),
    **dict.fromkeys(("Largest", "Smallest"), ("regions", ("regions",))),
    "Question": ("answer", ("text", "regions?")),
    "Exists": ("truth", ("regions",)),
    "Count": ("number", ("regions",)),
    **dict.fromkeys(("Side", "Level"), ("answer", ("regions",))),
    **dict.fromkeys(("Larger", "More"), ("truth", ("regions", "regions"))),
    **dict.fromkeys(("Same", "Different"), ("truth", ("value", "value"))),
    **dict.fromkeys(("And", "Or"), ("truth", ("value", "value"))),
    "Not": ("truth", ("value",)),
}
"""What each gives, and what it takes. Anything is a value."""


class ProgramError(ValueError):
    pass


@dataclass(frozen=True, eq=False)
class Call:
    name: str
    arguments: tuple[Call | str, ...]

    @property
    def gives(self) -> str:
        return FUNCTIONS[self.name][0]


def parse(source: str) -> list[Call]:
    """A call to a line, the last giving the result. `name = call` names one for later lines."""
    if fenced := re.search(r"```\w*\n(.*?)```", source, re.DOTALL):
        source = fenced[1]
    if len(source) > MOST_CHARACTERS:
        raise ProgramError(f"the program is over {MOST_CHARACTERS} characters long")
    try:
        statements = ast.parse("\n".join(line.strip() for line in source.splitlines())).body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise ProgramError(f"the program can't be read: {getattr(error, 'msg', error)}") from None
    names: dict[str, Call] = {}
    steps = []
    for statement in statements:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                steps.append(_call(value, names))
                names[name] = steps[-1]
            case ast.Expr(value=value):
                steps.append(_call(value, names))
            case _:
                raise ProgramError(f"line {statement.lineno} is not a call")
    if not steps:
        raise ProgramError("the program is empty")
    return steps


def calls_in(steps: list[Call]) -> Iterator[Call]:
    """Each call once, though names can share it many times over."""
    seen, waiting = set(), list(steps)
    while waiting:
        if (call := waiting.pop()) not in seen:
            seen.add(call)
            waiting += [argument for argument in call.arguments if isinstance(argument, Call)]
            yield call


def _call(node: ast.expr, names: dict[str, Call]) -> Call:
    match node:
        case ast.Name(id=name) if name in names:
            return names[name]
        case ast.Call(func=ast.Name(id=name), args=given, keywords=[]) if name in FUNCTIONS:
            takes = FUNCTIONS[name][1]
            if not sum(not kind.endswith("?") for kind in takes) <= len(given) <= len(takes):
                raise ProgramError(f"{name} takes {', '.join(takes)}")
            pairs = zip(given, takes, strict=False)
            return Call(name, tuple(_argument(arg, kind, name, names) for arg, kind in pairs))
    raise ProgramError(f"line {node.lineno} uses something other than {', '.join(FUNCTIONS)}")


def _argument(node: ast.expr, kind: str, function: str, names: dict[str, Call]) -> Call | str:
    match node:
        case ast.Constant(value=str(text)) if kind in ("text", "value") and re.search(r"\w", text):
            return text.strip()
        case ast.Constant(value=int(count)) if kind == "value":
            return str(count)
        case ast.Name() | ast.Call() if kind != "text":
            call = _call(node, names)
            if kind == "value" or call.gives == "regions":
                return call
    raise ProgramError(f"{function} takes {', '.join(FUNCTIONS[function][1])}")
