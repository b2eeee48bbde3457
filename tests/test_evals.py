"""Evaluating, scoring and comparing, through the command and Python."""

import csv
import json
import sqlite3
from collections import Counter
from pathlib import Path

import pytest

import sightwise
from sightwise.core.errors import CallError
from sightwise.core.request import Reply
from sightwise.datasets.benchmark import Example
from sightwise.datasets.registry import BENCHMARKS
from sightwise.evals.loading import sample
from sightwise.store.database import home
from tests import official
from tests.mock_api import Say

TABLE = "image,question,answer,category\n" + "".join(
    f"{colour}.png,Which colour is part {n}?,{colour},{'warm' if colour == 'red' else 'cool'}\n"
    for colour in ("red", "green", "blue")
    for n in range(4)
)


@pytest.fixture
def table(photos, model):
    model.script = lambda request: "Red."
    Path("t.csv").write_text(TABLE)
    return "t.csv"


def test_eval_prints_the_contract(table, cli):
    code, out, _ = cli("eval", table, "--method", "direct,cot", "--json")
    printed = json.loads(out)
    assert code == 0
    assert [(r["method"], r["n"], round(r["metrics"]["accuracy"])) for r in printed["results"]] == [
        ("direct", 12, 33),
        ("cot", 12, 33),
    ]
    first = printed["results"][0]
    assert first["protocol"]["prompt"] == "{question}\nAnswer with a single word or a short phrase."
    assert first["record"]["revisions"] == {first["model"]: "scripted"}
    assert first["categories"]["warm"]["value"] == 100
    assert printed["comparisons"][0]["verdict"] == "no clear difference"
    assert first["run"] in cli("runs")[1]


def test_no_method_sees_a_reference(table, model):
    Path(table).write_text("image,question,answer\nred.png,What is it?,hunter2\n")
    sightwise.evaluate(table, method="direct,cot,sar,resolve,scaffold")
    assert len(model.requests) > 5
    assert not any("hunter2" in repr(request) for request in model.requests)


def test_every_status_counts_and_only_failures_are_redone(table, model, cli):
    def flaky(request):
        if "part 0" in request.prompt:
            raise CallError("the server is down")
        by_part = {"1": Reply(""), "2": Reply("No.", "refusal")}
        return by_part.get(request.prompt[-2], Path(request.media[0].name).stem)

    model.script = flaky
    code, out, error = cli("eval", table, "--json", "--no-cache")
    (result,) = json.loads(out)["results"]
    assert (code, result["metrics"]["accuracy"]) == (1, 25)
    assert result["counts"] == {"answered": 3, "abstained": 3, "unparsed": 3, "failed": 3}
    assert "the server is down" in error
    model.script, model.requests = lambda request: Path(request.media[0].name).stem, []
    (again,) = sightwise.evaluate(table, cache=False)
    assert (again.run, again.metrics["accuracy"], len(model.requests)) == (result["run"], 50, 3)


def test_an_interrupted_run_continues(table, model):
    def stop(done, total):
        if done == 5:
            raise sightwise.StorageError("stop")

    with pytest.raises(sightwise.StorageError):
        sightwise.evaluate(table, cache=False, progress=stop)
    assert sightwise.list_runs() == []
    counts = []
    sightwise.evaluate(table, cache=False, progress=lambda done, _: counts.append(done))
    assert counts[0] >= 5
    assert counts[-1] == 12


def test_methods_take_each_image_together(table, model, monkeypatch):
    monkeypatch.setattr("sightwise.runs.scheduling.IMAGES_IN_FLIGHT", 1)
    sightwise.evaluate(table, method=["direct", "cot"])
    seen = [Path(request.media[0].name).stem for request in model.requests]
    assert seen == ["red"] * 12 + ["green"] * 12 + ["blue"] * 12


def test_time_and_cost_count_shared_work_once_and_survive_the_cache(table, model):
    model.script = lambda request: Reply(
        "Red.", cost=0.5, seconds=1, look_seconds=10 * bool(request.media)
    )
    for _ in range(2):
        direct, sar = sightwise.evaluate(table, method="direct,sar")
        assert (direct.seconds, direct.cost) == (3 * 10 + 12, 6)
        # Three paragraphs, all alike, so four analyses and four short forms.
        assert (sar.seconds, sar.cost) == (3 * 10 + 11, 5.5)


def test_two_api_models(photos, api):
    Path("t.csv").write_text(TABLE)
    api.script = lambda body: Say("red" if body["model"] == "gpt-4o" else "pink")
    results = sightwise.evaluate(
        "t.csv", model="openai:gpt-4o,openai:gpt-4o-mini", base_url=api.url
    )
    assert [round(result.metrics["accuracy"]) for result in results] == [33, 0]
    assert results[0].cost > results[1].cost > 0
    assert all(result.seconds > 0 for result in results)


def test_a_sample_is_seeded_and_keeps_images_whole():
    examples = [
        Example(f"{i}-{n}", (Path(str(i)),), "?") for i in range(50) for n in range(1 + i % 5)
    ]
    sizes = Counter(example.images for example in examples)
    for seed in range(20):
        kept = sample(examples, 40, seed)
        assert len(kept) == 40
        assert all(sizes[images] == n for images, n in Counter(e.images for e in kept).items())
    assert sample(examples, 40, 1) == sample(examples, 40, 1) != sample(examples, 40, 2)
    assert len(sample(examples[-5:], 3, 0)) == 3


def test_compare_pairs_questions(photos, model, cli):
    rows = [(n, f"Sum {n}?", n) for n in range(40)]
    Path("t.csv").write_text(
        "id,question,answer\n" + "".join(f"q{a},{b},{c}\n" for a, b, c in rows)
    )
    for name, right in (("a", range(10)), ("b", range(2, 35))):
        said = "".join(f"q{n},{n if n in right else 'x'}\n" for n in range(40))
        Path(f"{name}.csv").write_text(f"id,prediction\n{said}")
    before, after = (sightwise.score("t.csv", f"{name}.csv") for name in "ab")
    (one,) = sightwise.compare(before, after.run[-8:])
    assert (one.verdict, one.lost, len(one.gained)) == ("better", ["q0", "q1"], 25)
    assert 0 < one.intervals["accuracy"][0] < one.differences["accuracy"] == pytest.approx(57.5)
    code, out, _ = cli("compare", after.run, before.run)
    assert code == 0
    assert "worse" in out
    assert "2 gained, 25 lost" in out
    assert cli("compare", before.run, "nothing")[0] == 2


def test_missing_extra_and_repeated_ids_are_reported(table, cli):
    said = [{"question_id": n, "answer": "red"} for n in (1, 2, 2, 99)]
    Path("p.json").write_text(json.dumps(said))
    code, out, error = cli("score", table, "p.json", "--json")
    (result,) = json.loads(out)["results"]
    assert (code, result["n"], result["metrics"]["accuracy"]) == (1, 12, pytest.approx(200 / 12))
    assert result["problems"] == {
        "missing": [*map(str, range(3, 13))],
        "extra": ["99"],
        "repeated": ["2"],
    }
    assert all(kind in error for kind in result["problems"])
    assert sightwise.score(table, "p.json", partial=True).metrics["accuracy"] == 100


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "xlsx", "parquet"])
def test_the_output_of_run_can_be_scored(table, suffix):
    sightwise.run(table, f"out.{suffix}")
    for labels in (table, f"out.{suffix}"):
        result = sightwise.score(labels, f"out.{suffix}")
        assert (round(result.metrics["accuracy"]), result.problems) == (33, {})


@pytest.mark.parametrize(
    ("answer", "said", "right"),
    [
        ("7", "Seven.", True),
        ("1,200.50", "1200.5", True),
        ("sofa|couch", "A couch", True),
        ("TRUE", "Yes, it is.", True),
        ("-5", "5", False),
        ("007", "7", False),
        ("C++", "C", False),
        ("A", "the", False),
        ("10", "1", False),
        ("0.5", ".5", True),
    ],
)
def test_a_table_s_answers(table, model, answer, said, right):
    Path(table).write_text(
        f'Title\n\nImage;Question;ANSWER\nred.png;What?;"{answer}"\nred.png;Why?;\n'
    )
    model.script = lambda _: said
    (result,) = sightwise.evaluate(table)
    assert (result.n, result.metrics["accuracy"]) == (1, 100 * right)


def test_predictions_as_a_spreadsheet_saves_them(table):
    Path("p.csv").write_text("Results\n\nID;Prediction;Confidence\n1.0;red;0,75\n2.0;red;NA\n")
    metrics = sightwise.score(table, "p.csv", partial=True).metrics
    assert metrics == {"accuracy": 100, "calibration_error": 25}


def test_confidences_on_another_scale_give_no_calibration(table, caplog):
    Path("p.csv").write_text("id,prediction,confidence\n1,red,85\n2,red,1\n")
    assert sightwise.score(table, "p.csv", partial=True).metrics == {"accuracy": 100}
    assert "85 isn't from 0 to 1" in caplog.text


def test_a_table_with_choices(table, model):
    model.script = lambda _: "B"
    Path(table).write_text("image,question,choices,answer\nred.png,A?,x|y,B\nred.png,B?,x|y,X\n")
    assert sightwise.evaluate(table)[0].metrics["accuracy"] == 50
    Path(table).write_text("image,question,choices,answer\nred.png,A?,x|y,z\n")
    with pytest.raises(sightwise.InputError, match="row 1: the answer 'z'"):
        sightwise.evaluate(table)


def test_the_judge_s_scores_stand_apart(table, team):
    Path(table).write_text(
        "image,question,answer\nred.png,What?,sofa\ngreen.png,What?,settee\nblue.png,What?,furniture\n"
        "desk.png,What?,dog\n"
    )
    team["main"].script = lambda _: "sofa"
    agreed = ('answer: "settee"', '"sofa" a kind or an example of "furniture"')
    team.add(
        "j",
        lambda request: "yes" if any(a in request.prompt for a in agreed) else "no",
        kind="text",
    )
    (result,) = sightwise.evaluate(table, roles={"judge": "j"})
    assert result.metrics == {
        "accuracy": 25,
        "judged_accuracy": 50,
        "any_level_accuracy": 75,
        "unjudged": 0,
    }
    assert result.model_labelled == ["judged_accuracy", "any_level_accuracy"]
    assert result.protocol["judge"] == "j"
    team.add("e", lambda _: "[0.5]", kind="embedder")
    (both,) = sightwise.evaluate(table, roles={"judge": "j", "embedder": "e"})
    assert both.metrics == result.metrics | {"embedding_similarity": 50}


def test_a_user_s_benchmark(table, cli, monkeypatch):
    monkeypatch.setattr(BENCHMARKS, "_added", {})
    Path("mine.py").write_text(
        "import sightwise\n"
        "@sightwise.benchmark(score=lambda said, example: 0.5 * (said == example.answers[0]))\n"
        "def my_set(folder):\n"
        "    yield sightwise.Example('1', (folder / 'red.png',), 'Which colour?', ('Red',))\n"
    )
    for name in ("mine.py", "myset"):
        assert sightwise.evaluate(name, data=".")[0].metrics == {"accuracy": 50}
    assert "myset" in cli("benchmarks")[1]


def test_probes_from_annotations_and_from_a_detector(team, cli):
    held = {"red": "cup laptop", "green": "cup dog", "blue": "cup laptop unicorn", "desk": "bowl"}
    names = sorted({name for some in held.values() for name in some.split()})
    document = {
        "images": [{"id": image, "file_name": f"{image}.png"} for image in held],
        "categories": [{"id": name, "name": name} for name in names],
        "annotations": [
            {"image_id": i, "category_id": n} for i, s in held.items() for n in s.split()
        ],
    }
    official.write(Path(), {"notes.json": document})
    assert (
        cli("probes", ".", "--annotations", "notes.json", "-o", "p/p.csv", "--per-image", "1")[0]
        == 0
    )
    rows = list(csv.DictReader(Path("p/p.csv").read_text().splitlines()))
    assert Counter(row["answer"] for row in rows) == {"yes": 48, "no": 48}
    assert all(
        (row["object"] in held[Path(row["image"]).stem]) == (row["answer"] == "yes") for row in rows
    )
    absent = {(r["image"], r["category"]): r["object"] for r in rows if r["answer"] == "no"}
    assert (absent["../desk.png", "popular"], absent["../red.png", "adversarial"]) in [
        ("cup", "unicorn"),
        ("cup", "dog"),
    ]

    def chat(request):
        return "A cup." if not request.options else "no" if "visible" in request.prompt else "yes"

    team["main"].script = chat
    (result,) = sightwise.evaluate("probes", data="p/p.csv")
    expected = {"f1": 200 / 3, "f1_spread": 200 / 3 * 3**0.5 / 4, "chair_s_short_list": 25}
    expected |= {"hit_popular_10": 100, "mentioned_get_yes": 100}
    assert {name: result.metrics[name] for name in expected} == pytest.approx(expected)

    team["detector"].script = lambda r: json.dumps(
        [[Path(r.media[0].name).stem, 0.9, [0, 0, 1, 1]]]
    )
    assert "model-labelled" in cli("probes", ".", "-o", "q.jsonl", "--no-cache")[1]
    assert json.loads(Path("q.jsonl").read_text().splitlines()[0])["labels"].startswith(
        "model-labelled"
    )
    assert cli("probes", ".", "-o", "q.jsonl")[0] == 2


def test_a_recipe_sets_both_figures_side_by_side(team, tmp_path, cli):
    team["main"].script = lambda request: "yes" if request.options else "A laptop."
    files = {name: v for name, v in official.files().items() if "instances" not in name}
    code, out, _ = cli("recipe", "pope", "--data", str(official.write(tmp_path / "data", files)))
    lines = [line.split() for line in out.splitlines()]
    assert code == 0
    assert lines[1][2:5] == ["f1_random", "89.29", "66.7"]
    assert lines[4][2:] == ["chair_i", "2.5", "no", "data"]
    assert "instances_val2014.json" in out


def test_export_keeps_a_user_s_file(table):
    (result,) = sightwise.evaluate(table)
    with pytest.raises(sightwise.InputError, match="exists"):
        sightwise.export(result, table)
    assert Path(table).read_text() == TABLE


def test_a_newer_run_is_refused(table):
    (result,) = sightwise.evaluate(table)
    with sqlite3.connect(home() / "evals" / f"{result.run}.sqlite") as db:
        db.execute("UPDATE facts SET value = json_set(value, '$.format', 2) WHERE name = 'result'")
    with pytest.raises(sightwise.StorageError, match="newer sightwise"):
        sightwise.compare(result, result)
