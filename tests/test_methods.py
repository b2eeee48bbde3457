"""What each method sends to whom, on scripted models and on tiny random weights."""

import json
import re
from pathlib import Path

import pytest

import sightwise
from sightwise.core.request import Reply
from sightwise.engine.families import Idefics3
from sightwise.methods import registry
from sightwise.models import local
from tests.conftest import ROOT
from tests.faults import start
from tests.test_tables import read

METHODS = ["direct", "cot", "scaffold", "resolve", "sar", "sar:guided+few-shot", "svpr"]


def names(answer):
    return [step.name for step in answer.steps]


@pytest.fixture
def planner(team):
    def plan(*programs):
        waiting = list(programs)
        team.add("plans", lambda _: waiting.pop(0) if waiting[1:] else waiting[0], kind="text")
        return {"method": "svpr", "roles": {"planner": "plans"}}

    return plan


@pytest.mark.parametrize("method", METHODS)
def test_every_method_honours_choices_and_takes_several_images(team, method):
    answer = sightwise.ask(["desk.png", "red.png"], "Which?", choices="this,that", method=method)
    assert answer.value == "this"


def test_cot_answers_from_its_reasoning(team):
    answer = sightwise.ask("desk.png", "Is it open?", method="cot")
    assert (answer.value, names(answer)) == ("yes", ["reason", "answer"])
    assert answer.explanation in answer.steps[1].prompt


def test_scaffold_shows_the_dots_and_says_what_they_are(team):
    sightwise.ask("desk.png", "Is it open?", method="scaffold")
    first = team["main"].requests[0]
    assert "(row,column)" in first.text
    assert first.media[0].decode().getpixel((146, 73)) == (255, 255, 255)


def test_each_role_has_its_model_and_only_the_scout_sees_the_image(team):
    replies = {"scout": "Two tabby cats.", "analyser": "They are cats.", "resolver": "cat"}
    for role, reply in replies.items():
        team.add(role, lambda _, reply=reply: reply, kind="vision" if role == "scout" else "text")
    options = {"method": "sar", "roles": {role: role for role in replies}, "thinking": 99}
    assert sightwise.ask("desk.png", "Which animal?", **options).value == "cat"
    scout, analyser, resolver = (team[role].requests[0] for role in replies)
    assert [len(request.media) for request in (scout, analyser, resolver)] == [1, 0, 0]
    assert [request.thinking for request in (scout, analyser, resolver)] == [0, 99, 0]
    assert "animal" not in scout.text
    assert "tabby" in analyser.text
    assert "tabby" not in resolver.text
    assert re.fullmatch(resolver.pattern, " Cat.")
    assert not re.fullmatch(resolver.pattern, "dog")


@pytest.mark.parametrize(("method", "paragraphs"), [("sar", 3), ("sar:guided", 6)])
def test_one_paragraph_serves_all_of_an_images_questions(model, photos, method, paragraphs):
    sightwise.run(".", "out.csv", questions=["What?", "Who?"], method=method, cache=False)
    assert sum(bool(request.media) for request in model.requests) == paragraphs


def test_few_shot_adds_examples_for_the_resolver(team):
    plain, few = (
        sightwise.ask("desk.png", "What?", method=name).steps[-1].prompt.count("Reply:")
        for name in ("resolve", "resolve:few-shot")
    )
    assert (plain, few) == (1, 7)


def test_reasoning_that_was_cut_off_is_not_resolved(model, photos):
    model.script = lambda request: Reply("<think>maybe A", "length")
    answer = sightwise.ask("red.png", "What?", method="resolve", thinking=9)
    assert (answer.status, names(answer)) == ("unparsed", ["analyse"])


def test_svpr_computes_the_answer_and_explains_it_with_boxes(planner):
    options = planner('Count(LeftOf(Locate("cups"), Locate("laptop")))')
    answer = sightwise.ask("desk.png", "How many cups are left of the laptop?", **options)
    assert (answer.value, "answer" in names(answer)) == ("1", False)
    assert answer.explanation.endswith("The laptop [60, 20, 140, 80] is open.")
    assert {(r.label, r.box) for r in answer.evidence} >= {("laptop", (60, 20, 140, 80))}


def test_an_answer_draws_its_evidence_in_a_notebook(planner):
    answer = sightwise.ask("desk.png", "Is there a cup?", **planner('Exists(Locate("cup"))'))
    assert '<img src="data:image/jpeg;base64,/9j/' in answer._repr_html_()


def test_svpr_counts_over_several_images(planner):
    options = planner('Count(Locate("laptops"))')
    answer = sightwise.ask(["desk.png", "red.png"], "How many laptops are there?", **options)
    assert (answer.value, [region.image for region in answer.evidence]) == ("2", [0, 1])


def test_svpr_concludes_from_the_graph_and_the_sub_answers(planner):
    answer = sightwise.ask("desk.png", "Is it open?", **planner('Question("Is it open?")'))
    prompt = [step.prompt for step in answer.steps if step.name == "answer"][-1]
    assert "open laptop [60, 20, 140, 80]; cup [20, 50, 40, 70]" in prompt
    assert "Is it open? Answer: yes" in prompt
    assert "unicorn" not in prompt


@pytest.mark.parametrize("first", ["import os", 'Exists(Locate("cup"))'])
def test_svpr_refines_a_program_that_is_broken_or_ignores_a_part(planner, first):
    options = planner(first, 'And(Exists(Locate("cup")), Exists(Locate("dog")))')
    answer = sightwise.ask("desk.png", "Is there a cup and a dog?", **options)
    assert (answer.value, "refine" in names(answer)) == ("no", True)


def test_svpr_still_answers_when_no_program_parses(planner):
    assert sightwise.ask("desk.png", "Is it open?", **planner("No.")).value == "yes"


def test_svpr_lets_the_validator_overrule_a_doubtful_box(team, planner):
    team["validator"].script = lambda request: "no"
    options = planner('Exists(Locate("saucer"))')
    values = [
        sightwise.ask("desk.png", "Is there a saucer?", **options | {"method": method}).value
        for method in ("svpr", "svpr:no-validator")
    ]
    assert values == ["no", "yes"]


@pytest.mark.parametrize(
    ("switch", "step"),
    [
        ("no-graph", "list objects"),
        ("no-detector", "detect"),
        ("no-program", "write"),
        ("no-refine", "refine"),
        ("no-explain", "explain"),
    ],
)
def test_svpr_stages_switch_off(planner, switch, step):
    options = planner('Exists(Locate("laptop"))')
    whole, without = (
        names(sightwise.ask("desk.png", "Is there a red laptop?", **options | {"method": method}))
        for method in ("svpr", f"svpr:{switch}")
    )
    assert (step in whole, step in without) == (True, False)


def test_svpr_without_grid_or_solver(team, planner):
    options = planner('Exists(Locate("laptop"))') | {"method": "svpr:no-grid+no-solver"}
    assert "answer" in names(sightwise.ask("desk.png", "Is there a laptop?", **options))
    assert {media.name for r in team["main"].requests for media in r.media} == {"desk.png"}


@pytest.mark.parametrize("method", METHODS)
def test_the_encoder_runs_once_per_distinct_picture(team, checkpoint, monkeypatch, method):
    folder, pictures, encode = checkpoint("idefics3"), [], Idefics3.encode
    shown = set()

    def counted(family, inputs):
        pictures.append(inputs["pixel_values"])
        return encode(family, inputs)

    class Watched(local.LocalBackend):
        async def generate(self, request):
            shown.update((media.digest, request.detail) for media in request.media)
            return await super().generate(request)

    def open_model(name, precision, kept):
        return Watched(name, "fp32") if name == str(folder) else team.open(name, precision)

    local._engine.cache_clear()
    monkeypatch.setattr(Idefics3, "encode", counted)
    monkeypatch.setattr("sightwise.models.team.LocalBackend", open_model)
    questions = ["Is there a red cup?", "What is left of the laptop?"]
    options = {"method": method, "model": folder, "max_tokens": 12, "cache": False}
    assert sightwise.run(".", "out.csv", questions=questions, **options).failed == 0
    assert len(pictures) == len(shown) >= 4


def test_the_method_in_the_docs_works_from_a_file(team, cli, monkeypatch):
    monkeypatch.setattr(registry.METHODS, "_added", {})
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/methods.md").read_text(), re.DOTALL)[1]
    assert len(code.splitlines()) <= 10
    Path("mine.py").write_text(code)
    assert cli("ask", "desk.png", "Is it open?", "--method", "mine.py")[:2] == (0, "yes\n")
    assert "read_first" in registry.METHODS.all()
    assert sightwise.ask("desk.png", "Is it open?", method="read_first").usage.calls == 2


def test_methods_are_listed_with_their_switches(cli):
    listed = {m["name"]: m["switches"] for m in json.loads(cli("methods", "--json")[1])["methods"]}
    assert listed.keys() >= {"direct", "cot", "scaffold", "resolve", "sar", "svpr"}
    assert listed["sar"] == ["guided", "few-shot"]
    assert {line.split()[0] for line in cli("methods")[1].splitlines()} == {*listed, "Switches:"}


def test_trace_shows_each_prompt_reply_time_and_cost(model, photos, cli):
    model.script = lambda request: Reply("[bold]Red\x1b[2J", input_tokens=9, cost=0.002)
    _, _, shown = cli("ask", "red.png", "What?", "--method", "resolve", "--trace")
    flat = " ".join(shown.split())
    assert flat.startswith("What?, $0.004 ├── analyse")
    assert re.search(r"\d s, \$0.002", flat)
    assert "prompt: What?" in flat
    assert "reply: [bold]Red[2J" in flat


PROSE = (
    "A cup of coffee stands on a red saucer, with a spoon lying beside it. The table is wooden. "
    "Light falls from the left, and throws a soft shadow. Nobody is in sight. The cup is"
)


@pytest.mark.parametrize(
    ("words", "ending"), [(8, "red saucer."), (18, "is wooden."), (33, "in sight.")]
)
def test_a_description_is_cut_near_the_asked_length(model, photos, words, ending):
    model.script = lambda request: Reply(PROSE, "length")
    assert sightwise.describe("red.png", words=words).value.endswith(ending)


def test_a_description_that_is_too_short_is_asked_for_again(model, photos):
    model.script = lambda request: PROSE if "in detail" in request.prompt else "A cup."
    assert len(sightwise.describe("red.png", words=30).value.split()) == 29


def test_a_folder_is_described_into_a_table_or_into_new_text_files(model, photos, cli):
    model.script = lambda request: f"It is {Path(request.media[0].name).stem}."
    assert cli("describe", ".", "--words", "3", "-o", "out.csv")[0] == 0
    assert [row["prediction"] for row in read("out.csv")][0] == "It is blue."  # noqa: RUF015
    Path("red.txt").write_text("mine")
    assert cli("describe", ".", "--words", "3", "--txt")[0] == 0
    assert [Path(f"{n}.txt").read_text() for n in ("red", "blue")] == ["mine", "It is blue.\n"]
    Path("blue.jpg").write_bytes(Path("blue.png").read_bytes())
    assert "would share" in cli("describe", ".", "--txt")[2]


def test_an_installed_package_offers_a_method_by_its_entry_point(photos):
    Path("shouting.py").write_text(
        "import sightwise\n"
        "async def shout(question, trace):\n"
        "    return await sightwise.conclude(question, trace, prompt=question.text.upper())\n"
    )
    (facts := Path("shouting-1.dist-info")).mkdir()
    (facts / "METADATA").write_text("Name: shouting\nVersion: 1\n")
    (facts / "entry_points.txt").write_text("[sightwise.methods]\nshout = shouting:shout\n")
    assert start("ask", "red.png", "Go", "--method", "shout").communicate() == ("red GO\n", "")
