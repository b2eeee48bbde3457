"""Results on stdout, and what led to them on stderr."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import typer

from sightwise.core.figures import money

if TYPE_CHECKING:
    from sightwise.core.answer import Answer, Step
    from sightwise.runs.runner import Summary

_LONGEST_LISTING = 300
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def print_json(value: object) -> None:
    print(json.dumps(value, ensure_ascii=False, default=str))


def harmless(text: str) -> str:
    """A model's words mustn't steer the terminal."""
    return _CONTROL.sub("", text)


def print_columns(rows: Sequence[Sequence[str]], indent: str = "") -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        print(harmless(indent + line.rstrip()))


def print_answer(answer: Answer, *, as_json: bool, as_data: bool = False) -> None:
    if as_json:
        print_json(answer.to_dict())
    elif answer.status != "answered":
        print(harmless(str(answer)), file=sys.stderr)
    elif as_data:
        print_json(answer.prediction)
    else:
        print(harmless(str(answer)) if sys.stdout.isatty() else answer)
    if answer.status == "answered" and not as_json:
        for label, text in (("why", answer.explanation), ("note", answer.error)):
            if text:
                print(f"{label}: {harmless(text)}", file=sys.stderr)
    if answer.status in ("failed", "unparsed"):
        raise typer.Exit(1)


def print_summary(summary: Summary, *, as_json: bool) -> None:
    from sightwise.core.answer import STATUSES

    facts = vars(summary)
    if as_json:
        print_json(facts)
    else:
        counts = ", ".join(f"{facts[status]} {status}" for status in STATUSES if facts[status])
        earlier = f" ({summary.resumed} from an earlier run)" if summary.resumed else ""
        print(f"{summary.output}: {counts}{earlier}{_cost(summary.cost)}")
    if summary.failed:
        print(f"first failure: {summary.first_error}", file=sys.stderr)
        raise typer.Exit(1)


def print_trace(title: str, steps: Sequence[Step]) -> None:
    from rich.console import Console
    from rich.text import Text
    from rich.tree import Tree

    costs = [step.reply.cost for step in steps]
    total = None if None in costs else sum(filter(None, costs))
    branches: dict[tuple[str, ...], Tree] = {(): Tree(Text(title + _cost(total), "bold"))}
    for step in steps:
        for depth in range(1, len(step.stage) + 1):
            if (stage := step.stage[:depth]) not in branches:
                branches[stage] = branches[stage[:-1]].add(Text(stage[-1], "bold"))
        reply = step.reply
        spent = "cached" if reply.cached else f"{step.seconds:.2f} s{_cost(reply.cost, ', $0')}"
        tokens = (
            f", {reply.input_tokens} + {reply.output_tokens} tokens" if reply.input_tokens else ""
        )
        facts = f"  {step.model}, {spent}{tokens}"
        node = branches[step.stage].add(Text.assemble((step.name, "bold cyan"), (facts, "dim")))
        text = reply.text.strip()
        if not reply.input_tokens and len(text) > _LONGEST_LISTING:  # A detector's many boxes.
            text = text[:_LONGEST_LISTING] + "..."
        for label, content in (("prompt", step.prompt), ("reply", text)):
            if content:
                node.add(Text.assemble((f"{label}: ", "green"), harmless(content)))
    Console(stderr=True).print(branches[()])


def _cost(cost: float | None, free: str = "") -> str:
    return ", cost unknown" if cost is None else f", {money(cost)}" if cost else free
