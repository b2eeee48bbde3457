"""Seeded properties of the parsers, the program language, boxes and the schedulers.

`pytest tests/test_properties.py --hypothesis-profile fuzz` tries far more inputs, and new ones.
"""

import asyncio
import csv
import io
import json
import tempfile
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from queue import SimpleQueue
from types import SimpleNamespace

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from sightwise import InputError, Region
from sightwise.core import forms
from sightwise.core.lists import split_list
from sightwise.core.media import Media
from sightwise.core.replies import match_option, without_thinking
from sightwise.core.request import Option, Reply, Request
from sightwise.engine import scheduler
from sightwise.grounding.claims import split_claims
from sightwise.grounding.frames import frame_of
from sightwise.grounding.phrases import parse_phrase
from sightwise.program.interpreter import STEP_BUDGET, World, interpret
from sightwise.program.syntax import FUNCTIONS, ProgramError, calls_in, parse
from sightwise.program.writing import pattern_for
from sightwise.runs.agenda import Agenda
from sightwise.runs.rows import Row, read_rows
from sightwise.runs.scheduling import by_image
from sightwise.scoring import answers
from sightwise.scoring.reviews import read_review
from sightwise.scoring.treebank import tokenize
from sightwise.scoring.vqa import vqa_accuracy
from sightwise.tables.reading import read_table
from sightwise.tables.writing import FORMATS, table_bytes

_PIECES = (
    "is are there a an the no not two 2 0 007 1e999 nan ² ½ ٣ cup cups red left right of on next "
    "to and or with how many what which it its 's n't has holding picture yes answer (A) B. "
    "<think> </think> [ ] ( ) { } ' \" \\ , . ? ! ; : | % $ - * <loc0001> İ ß"
)
PROSE = st.lists(st.sampled_from(_PIECES.split()) | st.text(max_size=3), max_size=25).flatmap(
    lambda words: st.sampled_from([" ".join(words), "".join(words), "\n".join(words)])
)
"""Random text seldom reaches a rule, so it is mixed with the words that the rules look for."""
WORDS = st.text("abcdeé", min_size=2, max_size=6)
EDITS = st.tuples(st.integers(0, 9999), st.none() | st.integers(0, 4), st.binary(max_size=4))
CELLS = st.text(st.characters(exclude_categories=["Cs", "Cc"]) | st.sampled_from(',;\t"\n|'))


def read_bytes(data, suffix, read=lambda path: read_table(path, ("image", "question"))):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / f"in{suffix}").write_bytes(data)
        return read(path)


@given(st.lists(CELLS, min_size=1, max_size=5), st.sampled_from(FORMATS))
def test_a_written_table_reads_back(texts, suffix):
    records = [{"image": "a.png", "question": text} for text in texts]
    assume(not any("_x" in text or not text.strip() for text in texts) or suffix != ".xlsx")
    data = table_bytes(suffix, ["image", "question"], records)
    assert read_bytes(data, suffix).records == records


@given(
    st.lists(CELLS, min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "\ufeff"]),
    st.lists(st.lists(WORDS, max_size=3), max_size=3),
    st.sampled_from([str, str.upper, str.title, " {} ".format]),
    st.booleans(),
)
def test_a_table_reads_alike_however_it_is_saved(texts, mark, end, start, titles, spell, has_gaps):
    body = [row for text in texts for row in [["a.png", text], *[["", ""]] * has_gaps]]
    writer = csv.writer(file := io.StringIO(), delimiter=mark, lineterminator=end)
    writer.writerows([*titles, [spell("image"), spell("question")], *body])
    table = read_bytes((start + file.getvalue()).encode(), ".csv")
    assert [record[table.column("question")] for record in table.records] == texts


@given(st.sampled_from(FORMATS), st.lists(EDITS, min_size=1, max_size=4))
def test_a_damaged_table_is_read_or_refused_in_one_line(suffix, edits):
    records = [{"image": "a.png|b.png", "question": 'Is it "red"?', "choices": ["a", "b"]}] * 3
    file = bytearray(table_bytes(suffix, list(records[0]), records))
    for place, cut, data in edits:
        place %= len(file) + 1
        file[place : place + (len(data) if cut is None else cut)] = data
    try:
        rows = read_bytes(file, suffix, lambda path: list(read_rows(path, (), ()).rows))
    except InputError as error:
        assert f"in{suffix}" in str(error)
    else:
        assert all(isinstance(row.question, str) for row in rows)


@given(st.lists(WORDS, min_size=1), st.sampled_from([json.dumps, repr, "|".join, " ; ".join]))
def test_a_list_reads_back_in_each_notation(items, write):
    assert split_list(write(items), "|;") == tuple(items)


@given(PROSE)
def test_any_text_is_parsed_without_a_crash(text):
    assert all(item == item.strip() != "" for item in split_list(f"[{text}", "|;,"))
    assert all(claim.text for claim in split_claims(text))
    assert parse_phrase(text).noun in parse_phrase(text).text
    assert not forms.wants_yes_or_no(text) or text.strip()[0].lower() in "iawdhcs\u0130\u017f"
    assert forms.asked_to_count(text) != "" != forms.asked_to_exist(text)
    assert "\n" not in tokenize(text)
    assert len(read_review(text)) == 2
    assert 0 <= vqa_accuracy(text, [text, "a"] * 5) <= 1
    assert answers.same_answer(text, [text])
    assert 0 <= answers.anls(text, ["a", text[1:]]) <= 1
    assert answers.corrected_relaxed_match(text, "5") in (True, False)
    assert answers.chosen(text, ["cup", "red"]) in ("cup", "red", None)


@given(st.lists(WORDS, min_size=2, max_size=9, unique=True), PROSE, st.data())
def test_a_named_option_is_found_and_thinking_is_never_read(texts, thought, data):
    options = [Option(label, text) for label, text in zip("ABCDEFGHI", texts, strict=False)]
    meant = data.draw(st.sampled_from(options))
    forms = ["{0}", "({0})", "{0}. {1}", "The answer is {0}.", "{1}", "**{0}**"]
    reply = data.draw(st.sampled_from(forms)).format(meant.label, meant.text)
    assert match_option(f"<think>{thought}</think>{reply}", options) == meant
    assume("</think>" not in thought)
    assert without_thinking(f"<think>{thought}{reply}") == ""


def programs(kind, depth=3):
    """Well-typed source that gives `kind`."""
    if kind == "text" or (kind == "value" and not depth):
        return st.sampled_from(['"cup"', '"dog"', '"Is it red?"', '"yes"'])
    fitting = [name for name, (gives, _) in FUNCTIONS.items() if kind in (gives, "value")]

    def call(name):
        arguments = (programs(one.rstrip("?"), max(depth - 1, 0)) for one in FUNCTIONS[name][1])
        return st.tuples(*arguments).map(lambda given: f"{name}({', '.join(given)})")

    return st.sampled_from(fitting if depth else ["Locate"]).flatmap(call)


def value_of(source):
    async def locate(phrase):
        return [Region(phrase, (n, n, 30 * n, 20)) for n in range(1, 4)] * (phrase == "cup")

    async def question(text, region):
        return text

    return asyncio.run(interpret(parse(source), World(locate, question, [(99, 99)]))).value


@given(programs("value", 2), programs("value", 2))
def test_programs_obey_de_morgan_and_names_change_nothing(a, b):
    assume(sum(1 for _ in calls_in(parse(f"{a}\n{b}"))) < STEP_BUDGET - 3)
    assert value_of(f"Not(And({a}, {b}))") == value_of(f"Or(Not({a}), Not({b}))")
    assert value_of(f"x = {a}\ny = {b}\nSame(y, x)") == value_of(f"Same({a}, {b})")


@given(programs("value"), st.integers(0, 200), st.integers(0, 9), PROSE)
def test_a_damaged_program_runs_known_calls_or_is_refused(source, place, cut, text):
    source = source[:place] + text + source[place + cut :]
    with suppress(ProgramError):
        assert isinstance(value_of(source), list | str | int)
        assert {call.name for call in calls_in(parse(source))} <= set(FUNCTIONS)


@given(st.sampled_from(["Is the cup left of the dog?", "How many red cups are there?"]), st.data())
def test_whatever_the_grammar_lets_a_model_write_parses(question, data):
    source = data.draw(st.from_regex(pattern_for(question), fullmatch=True))
    assert parse(source)


SHARES = st.floats(-0.5, 1.5)
SIZES = st.tuples(st.integers(1, 9000), st.integers(1, 9000))


@given(
    st.sampled_from(["qwen2_5_vl", "qwen3_vl", "gemini", "claude"]), st.tuples(*[SHARES] * 4), SIZES
)
def test_a_box_survives_each_frame_to_within_its_grid(family, corners, size):
    frame, meant = frame_of(family), Region.from_fractions("x", corners, size)
    (found,) = frame.read(frame.write(corners, size), "x", size)
    grid = frame.shown_size(size) or (frame.scale,) * 2
    for side, (got, wanted) in enumerate(zip(found.box, meant.box, strict=True)):
        assert got == pytest.approx(wanted, abs=size[side % 2] / grid[side % 2] / 2 + 0.11)


@given(st.sampled_from(["paligemma", "gemini", "claude"]), PROSE, st.lists(st.integers()), SIZES)
def test_any_reply_gives_ordered_boxes_inside_the_image(family, text, numbers, size):
    for region in frame_of(family).read(f"{text}{(numbers * 4)[:4]}", "x", size):
        left, top, right, bottom = region.box
        assert 0 <= left <= right <= size[0] and 0 <= top <= bottom <= size[1]


@given(st.tuples(*[SHARES] * 4), st.tuples(*[SHARES] * 4), SIZES)
def test_overlap_is_a_symmetric_share(first, second, size):
    a, b = (Region.from_fractions("x", corners, size) for corners in (first, second))
    assert 0 <= a.overlap(b) == pytest.approx(b.overlap(a))
    assert a.overlap(b) <= a.overlap(a) + 1e-9


class CountingRunner:
    """A reply takes `max_tokens` steps. A prompt may name the call that it breaks."""

    def __init__(self, budget):
        self.budget, self.seen, self.most_live = budget, set(), 0

    def has_seen(self, request):
        return request.media in self.seen

    def look(self, request):
        if request.media[0].name == "bad":
            raise ValueError("look")
        self.seen.add(request.media)
        return request.media, scheduler.Cost(500, 10)

    def begin(self, view, request):
        if request.prompt == "begin":
            raise ValueError("begin")
        draft = SimpleNamespace(request=request, left=request.max_tokens, reply=None)
        return draft, scheduler.Cost(100, 1)

    def step(self, groups):
        live = [(group, draft) for group in groups for draft in group.live().values()]
        self.most_live = max(self.most_live, len(live))
        for group, draft in live:
            if draft.request.prompt == "step":
                raise ValueError("step")
            if not (left := draft.left - 1):
                draft.reply = Reply(f"{group.view[0].name} {draft.request.prompt}")
            draft.left = left


EVENTS = st.tuples(
    st.sampled_from(["a", "b", "c", "bad"]),
    st.sampled_from(["x", "y", "z", "cancel", "begin", "step"]),
    st.sampled_from([1, 2, 30]),
    st.sampled_from([1, 1, 40]),
    st.integers(0, 2),
)


@given(st.lists(EVENTS, max_size=15), st.sampled_from([1, 30, 10**6]))
def test_the_engine_gives_each_request_its_own_reply_or_its_own_error(events, budget):
    runner, inbox, jobs = CountingRunner(budget), SimpleQueue(), []
    engine = scheduler.Scheduler(runner, inbox)
    for image, prompt, tokens, copies, steps in events:
        request = Request((Media(image, image, 0, None),), prompt, max_tokens=tokens)
        jobs += (new := [scheduler.Job(request) for _ in range(copies)])
        for job in new:
            inbox.put(job)
        for _ in range(steps):
            engine.step()
        if prompt == "cancel":
            new[0].future.cancel()
    assert not all(engine.step() for _ in range(32 * len(jobs) + 2))
    assert runner.most_live <= scheduler.MOST_RUNNING
    for job in (job for job in jobs if not job.future.cancelled()):
        image, prompt = job.request.media[0].name, job.request.prompt
        if image == "bad" or prompt in ("begin", "step"):
            assert str(job.future.exception(0)) == ("look" if image == "bad" else prompt)
        else:
            assert job.future.result(0).text == f"{image} {prompt}"


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("xyz"), st.booleans())))
def test_the_agenda_on_disk_agrees_with_lists_in_memory(asked):
    rows = [Row({}, (Path(image),), text, (), image + text) for image, text, _ in asked]
    done = {image + text for image, text, is_done in asked if is_done}
    with closing(Agenda(rows)) as agenda:
        for key in done:
            agenda.mark(key, "answered")
        assert list(agenda.undone()) == by_image(row for row in rows if row.key not in done)
        assert agenda.counts() == Counter("answered" for row in rows if row.key in done)
        assert [(k, d) for k, _, d in agenda.after(1)] == [(r.key, r.key in done) for r in rows[1:]]
