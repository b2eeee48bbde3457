"""SVPR's planner: write a visual program, find fault with it, and write it again."""

from collections.abc import Sequence
from dataclasses import dataclass

from sightwise.models.trace import Trace
from sightwise.program.interpreter import STEP_BUDGET
from sightwise.program.syntax import Call, ProgramError, calls_in, parse
from sightwise.program.writing import examples_for, pattern_for, uncovered

LANGUAGE = """\
Turn the last question about an image into a program, one call to a line. Write nothing else.
Locate("thing") gives regions. LeftOf, RightOf, Above and Below keep the first regions that lie so \
from the second; Largest and Smallest keep one. Exists, Count, Side, Level, Larger and More read \
regions. Question("text?") asks about the image, or about the regions given after it. Same, \
Different, And, Or and Not combine answers. The last line gives the result.
"""
CASE = "Question: {question}\nProgram:\n{program}"
CRITIQUE = "An earlier try had a fault: {fault}.\n{program}\n"

_LONGEST_PROGRAM = 400


@dataclass(frozen=True)
class Plan:
    source: str
    steps: list[Call]
    """Empty if it can't run."""
    fault: str
    missing: Sequence[str] = ()


async def write_program(question: str, trace: Trace, *, refine: bool) -> Plan:
    plan = await _draft(question, trace, None)
    if refine and plan.fault:
        second = await _draft(question, trace, plan)
        return min(plan, second, key=lambda plan: (not plan.steps, len(plan.missing)))
    return plan


async def _draft(question: str, trace: Trace, earlier: Plan | None) -> Plan:
    critique = CRITIQUE.format(fault=earlier.fault, program=earlier.source) if earlier else ""
    cases = [CASE.format(question=q, program=p) for q, p in examples_for(question)]
    source = await trace.write(
        "refine" if earlier else "write",
        (),
        "\n\n".join([*cases, critique + CASE.format(question=question, program="").strip()]),
        role="planner",
        preamble=LANGUAGE,
        pattern=pattern_for(question, earlier.missing if earlier else ()),
        max_tokens=_LONGEST_PROGRAM,
        stop_loops=False,
    )
    try:
        steps = parse(source)
    except ProgramError as error:
        return Plan(source, [], str(error))
    if len(list(calls_in(steps))) > STEP_BUDGET:
        return Plan(source, [], f"it has over {STEP_BUDGET} steps")
    missing = uncovered(question, steps)
    return Plan(source, steps, f"it ignores {', '.join(missing)}" if missing else "", missing)
