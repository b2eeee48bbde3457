"""Scores and comparisons, as text."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import typer

from sightwise.cli.printing import harmless, print_columns, print_json
from sightwise.core.figures import money, seconds, with_interval

if TYPE_CHECKING:
    from sightwise.evals.comparing import Comparison
    from sightwise.evals.stored import Result

_IDS_SHOWN = 5
_PROMPT_SHOWN = 120
_CONSEQUENCES = {
    "missing": "questions have no prediction",
    "extra": "predictions are for no question",
    "repeated": "predictions repeat an id, and the last counts",
}


def print_results(results: Sequence[Result], *, as_json: bool, **more: object) -> None:
    """With several, each is also compared with the first."""
    from sightwise.evals.comparing import compare

    comparisons = compare(*results) if results[1:] else []
    if as_json:
        print_json(
            {"results": [*map(vars, results)], "comparisons": [*map(_data, comparisons)]} | more
        )
    else:
        for result in results:
            _print_result(result)
        print_comparisons(comparisons, as_json=False)
    for result in results:
        for kind, ids in result.problems.items():
            shown = ", ".join(ids[:_IDS_SHOWN]) + ", ..." * (len(ids) > _IDS_SHOWN)
            print(harmless(f"{kind}: {len(ids)} {_CONSEQUENCES[kind]}: {shown}"), file=sys.stderr)
    exit_on_failure(results)


def exit_on_failure(results: Sequence[Result]) -> None:
    if failed := next((result for result in results if result.counts["failed"]), None):
        print(harmless(f"first failure: {failed.first_error}"), file=sys.stderr)
        raise typer.Exit(1)


def print_comparisons(comparisons: Sequence[Comparison], *, as_json: bool) -> None:
    if as_json:
        runs = [comparisons[0].baseline, *(one.other for one in comparisons)]
        return print_json(
            {"comparisons": [*map(_data, comparisons)], "results": [*map(vars, runs)]}
        )
    for one in comparisons:
        before, after = one.baseline, one.other
        unshared = "" if before.n == after.n == one.n else f", of {after.n} and {before.n}"
        print(f"{after.run} against {before.run}: {one.verdict}, on {one.n} questions{unshared}")
        rows = [
            (name, with_interval(value, one.intervals[name], signed=True))
            for name, value in one.differences.items()
        ]
        rows.append(("questions", f"{len(one.gained)} gained, {len(one.lost)} lost"))
        rows.append(("model time", f"{seconds(after.seconds)} against {seconds(before.seconds)}"))
        rows.append(("cost", f"{money(after.cost)} against {money(before.cost)}"))
        rows += [
            (name, f"{_brief(after.protocol.get(name))} against {_brief(value)}")
            for name, value in before.protocol.items()
            if after.protocol.get(name) != value
        ]
        print_columns(rows, "  ")
    return None


def _print_result(result: Result) -> None:
    print(harmless(f"{result.run}: {result.method}, {result.model}"))
    rows = [
        (
            name,
            with_interval(value, result.intervals[name])
            + "  model-labelled" * (name in result.model_labelled),
        )
        for name, value in result.metrics.items()
    ]
    counts = ", ".join(f"{count} {status}" for status, count in result.counts.items())
    rows.append(("questions", f"{result.n} on {result.images} images: {counts}"))
    rows.append(("model time", f"{seconds(result.seconds)}, cost {money(result.cost)}"))
    rows += [(name, _brief(value)) for name, value in result.protocol.items()]
    print_columns(rows, "  ")
    print()


def _brief(value: object) -> str:
    text = json.dumps(str(value), ensure_ascii=False)[1:-1]
    return text if len(text) <= _PROMPT_SHOWN else f"...{text[-_PROMPT_SHOWN:]}"


def _data(one: Comparison) -> dict[str, object]:
    return vars(one) | {"baseline": one.baseline.run, "other": one.other.run}
