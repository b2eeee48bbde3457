"""The visual-program language: what it refuses, what it computes, and the help for writing it."""

import asyncio
import re

import pytest

from sightwise import Region
from sightwise.program.examples import EXAMPLES
from sightwise.program.interpreter import World, interpret
from sightwise.program.syntax import ProgramError, parse
from sightwise.program.writing import examples_for, pattern_for, uncovered

THINGS = {
    "cup": [Region("cup", (0, 60, 10, 70)), Region("cup", (70, 0, 100, 30))],
    "laptop": [Region("laptop", (30, 30, 70, 70))],
    "dog": [Region("dog", (0, 0, 9, 9), image=1)],
}


def outcome(source):
    async def locate(phrase):
        return THINGS.get(phrase, [])

    async def question(text, region):
        return str(region.box) if region else text.rstrip("?")

    return asyncio.run(interpret(parse(source), World(locate, question, [(100, 100)] * 2)))


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ('Count(Locate("cup"))', 2),
        ('Count(LeftOf(Locate("cup"), Locate("laptop")))', 1),
        ('Side(Above(Locate("cup"), Locate("laptop")))', "right"),
        ('Level(RightOf(Locate("laptop"), Locate("cup")))', "bottom"),
        ('Exists(Below(Locate("laptop"), Locate("laptop")))', False),
        ('Exists(LeftOf(Locate("dog"), Locate("laptop")))', False),
        ('Side(Smallest(Locate("cup")))', "left"),
        ('Side(Locate("cat"))', "unknown"),
        ('Larger(Locate("laptop"), Largest(Locate("cup")))', True),
        ('More(Locate("laptop"), Locate("cup"))', False),
        ('Question("Colour?", Largest(Locate("cup")))', "(70, 0, 100, 30)"),
        ('Same(Question("Grey?"), Question("The gray?"))', True),
        ('Different(Count(Locate("cup")), Question("Two?"))', False),
        ('And(Locate("cup"), Not(Exists(Locate("cat"))))', True),
        ('Or(Exists(Locate("cat")), Question("No?"))', False),
        ('Or(Exists(Locate("cat")), Question("Maybe?"))', "unknown"),
        ('And(Exists(Locate("cat")), Question("Maybe?"))', False),
        ('```python\ncups = Locate("cup")\n  Count(cups)\n```', 2),
    ],
)
def test_it_computes_from_regions(source, value):
    assert outcome(source).value == value


def test_steps_become_sub_questions():
    asked = [q for q, _ in outcome('Count(LeftOf(Locate("cup"), Locate("laptop")))').findings]
    assert asked[::3] == ["Is there any cup?", "How many cup left of the laptop?"]


@pytest.mark.parametrize(
    "source",
    [
        "",
        "import os",
        'open("made", "w")',
        'Locate("a").__class__',
        'Locate(f"{1}")',
        "while True: pass",
        "Count(later)",
        'Count("cup")',
        'Count(Count(Locate("cup")))',
        'Locate("a", "b")',
        'Locate(name="a")',
        "Not(" * 400 + ")" * 400,
        'Locate("a")\n' * 500,
        "Locate(\0)",
    ],
    ids=lambda source: repr(source[:20]),
)
def test_anything_else_is_refused(source):
    with pytest.raises(ProgramError):
        parse(source)


def test_the_step_budget_counts_a_shared_step_once():
    doubling = 'a = Exists(Locate("cup"))\n' + "a = And(a, a)\n" * 20
    assert outcome(doubling).value is True
    with pytest.raises(ProgramError, match="limit is 24"):
        outcome(doubling + "a = And(a, a)\n" * 5)


@pytest.mark.parametrize(("question", "program"), EXAMPLES)
def test_each_example_parses_fits_its_grammar_and_is_nearest_to_itself(question, program):
    assert parse(program)
    assert re.fullmatch(pattern_for(question), program)
    assert (question, program) in examples_for(question)


@pytest.mark.parametrize(
    "program",
    [
        'Exists(LeftOf(Locate("laptop"), Locate("cup")))',
        'Exists(Above(Locate("cup"), Locate("laptop")))',
        'Exists(Locate("piano"))',
    ],
)
def test_the_grammar_rules_out_swapped_sides_and_things_not_asked_about(program):
    assert not re.fullmatch(pattern_for("Is the cup left of the laptop?"), program)


def test_the_critique_names_what_a_program_ignores():
    assert uncovered("Is there a red cup or a dog?", parse('Exists(Locate("cup"))')) == [
        "red",
        "or",
        "dog",
    ]
