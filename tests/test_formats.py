"""What release 0.2.0 stored still opens, and what a later one stores is refused by name.

`samples/` holds its databases as SQL dumps. They are never made again: a new format adds its own.
"""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import sightwise
from sightwise import SightwiseError
from sightwise.store.batches import BatchStore
from sightwise.store.database import home
from sightwise.store.journal import Journal
from tests.test_run import predictions

SAMPLES = Path(__file__).parent / "samples"
JOB = "0123456789abcdef"
NEWER = "was written by a newer sightwise; upgrade"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, model):
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    for image in Path().glob("*.ppm"):
        os.utime(image, (0, 0))
    model.script = lambda request: "asked again"


def restore(name, *edit):
    with closing(Journal.of_output(Path("out.csv"))) as journal:
        places = {"run": journal.path, "job": home() / "jobs" / JOB / "job.sqlite"}
    journal.path.unlink()
    places["evaluation"] = home() / "evals" / "in-direct.sqlite"
    (path := places.get(name, home() / f"{name}.sqlite")).parent.mkdir(parents=True, exist_ok=True)
    dump = Path(f"{name}.sql").read_text()
    assert not edit or edit[0] in dump
    with closing(sqlite3.connect(path)) as database:
        database.executescript(dump.replace(*edit) if edit else dump)


def opens_replies():
    answer = sightwise.ask("red.ppm", "What colour?", method="direct")
    assert (answer.value, answer.confidence, answer.usage.cached_calls) == ("red", 0.9, 1)


def opens_run():
    assert sightwise.run("in.csv", "out.csv", method="direct").resumed == 3
    assert predictions() == ["red", "green", "blue"]


def opens_evaluation():
    (result,) = sightwise.list_runs()
    assert result.metrics["accuracy"] == pytest.approx(200 / 3)
    sightwise.export("in-direct", "scores.csv")
    assert predictions("scores.csv") == ["red", "green", "blue"]
    assert "navy" in sightwise.report(["in-direct"], "report.html").read_text()


def opens_batches():
    with closing(BatchStore("openai:gpt-4o")) as batches:
        assert batches.find("key") == ("b0", "result")


OPENERS = {
    "replies": opens_replies,
    "run": opens_run,
    "evaluation": opens_evaluation,
    "batches": opens_batches,
}


@pytest.mark.parametrize("name", OPENERS)
def test_a_stored_database_opens(name, model):
    restore(name)
    OPENERS[name]()
    assert not model.requests


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        *((name, ("user_version = 1", "user_version = 2")) for name in OPENERS),
        ("evaluation", ('"format": 1', '"format": 2')),
    ],
)
def test_a_newer_database_is_refused_and_left_as_it_is(name, edit):
    restore(name, *edit)
    before = {path: path.read_bytes() for path in home().rglob("*.sqlite")}
    with pytest.raises(SightwiseError, match=NEWER):
        OPENERS[name]()
    assert before == {path: path.read_bytes() for path in before}


def test_a_stored_job_opens(serve):
    restore("job")
    assert serve().get(f"/v1/jobs/{JOB}").json()["questions"] == ["What colour?"]


def test_a_newer_job_is_refused(serve):
    restore("job", '"format": 1', '"format": 2')
    assert NEWER in serve().get(f"/v1/jobs/{JOB}").text


def test_a_stored_calibration_applies_and_a_newer_one_is_refused():
    restore("replies")
    answer = sightwise.ask("red.ppm", "What colour?", method="profile.json")
    assert (answer.value, answer.calibrated) == ("red", True)
    assert answer.confidence > 0.95  # It was always right at 0.9.
    profile = json.loads(Path("profile.json").read_text())
    Path("profile.json").write_text(json.dumps(profile | {"format": 2}))
    with pytest.raises(SightwiseError, match=NEWER):
        sightwise.ask("red.ppm", "What colour?", method="profile.json")
