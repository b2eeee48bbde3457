"""Runs group, stream, fail row by row, resume (pitfall 9) and hold little (pitfall 11)."""

import subprocess
import sys
import weakref
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image

import sightwise
from sightwise import InputError
from sightwise.runs import fetching, scheduling
from sightwise.store.journal import Journal
from tests.conftest import ROOT
from tests.test_tables import read, write

pytestmark = pytest.mark.usefixtures("photos")


def table(*rows):
    records = [{"image": f"{image}.png", "question": question} for image, question in rows]
    return write(Path("in.csv"), records)


def predictions(name="out.csv"):
    return [row["prediction"] for row in read(name)]


def stop_after(count):
    def progress(done, total):
        if done >= count:
            raise KeyboardInterrupt

    return progress


def test_rows_are_asked_by_image_and_written_in_their_own_order(model):
    sightwise.run(table(("red", "a"), ("blue", "b"), ("red", "c")), "out.csv")
    assert [request.prompt for request in model.requests] == ["a", "c", "b"]
    assert predictions() == ["red a", "blue b", "red c"]


def test_a_folder_is_asked_every_question(model, photos):
    (photos / "deep").mkdir()
    (photos / "green.png").rename("deep/GREEN.PNG")
    (photos / "._red.png").write_text("what macOS leaves behind")
    sightwise.run(".", "out.csv", questions=["a", "b"])
    assert predictions() == ["blue a", "blue b", "GREEN a", "GREEN b", "red a", "red b"]


def test_no_reference_answer_reaches_the_model(model):
    record = {"image": "red.png", "question": "a", "answer": "secret"}
    sightwise.run(write(Path("in.csv"), [record]), "out.csv")
    assert "secret" not in repr(model.requests)
    assert read("out.csv")[0]["answer"] == "secret"


def test_a_bad_row_fails_alone_and_is_retried_next_time(model, photos):
    Path("cut.png").write_bytes(Path("red.png").read_bytes()[:45])
    source = table(("gone", "a"), ("cut", "b"), ("red", " "), ("red", "d"))
    summary = sightwise.run(source, "out.csv")
    assert (summary.answered, summary.failed) == (1, 3)
    causes = ["no such file", "corrupt", "question is empty", ""]
    assert all(cause in row["error"] for cause, row in zip(causes, read("out.csv"), strict=True))
    (photos / "blue.png").rename("gone.png")
    assert sightwise.run(source, "out.csv").resumed == 1
    assert predictions() == ["gone a", "", "", "red d"]


def test_results_reach_the_file_while_the_run_goes_on(model):
    seen = []
    source = table(("red", "a"), ("blue", "b"))
    sightwise.run(source, "out.csv", progress=lambda done, _: done and seen.append(predictions()))
    assert seen == [["red a"], ["red a", "blue b"]]


@pytest.mark.parametrize("output", [Path("out.jsonl"), Path("out.csv")], ids=str)
def test_three_equal_rows_a_torn_line_and_two_resumes_give_three_results(model, output):
    source = table(*[("red", "a")] * 3)
    sightwise.run(source, output, cache=False)
    output.write_bytes(output.read_bytes()[:-8])
    for _ in range(2):
        sightwise.run(source, output, cache=False)
    assert predictions(output) == ["red a"] * 3
    assert len(model.requests) == 1


@pytest.mark.parametrize("output", ["out.csv", "out.xlsx", "out.parquet"])
def test_an_interrupted_run_shows_its_rows_and_continues(model, output):
    source = table(("red", "a"), ("blue", "b"), ("green", "c"))
    with pytest.raises(KeyboardInterrupt):
        sightwise.run(source, output, cache=False, progress=stop_after(1))
    assert predictions(output)[0] == "red a"
    assert sightwise.run(source, output, cache=False).resumed >= 1
    assert predictions(output) == ["red a", "blue b", "green c"]
    assert [request.prompt for request in model.requests].count("a") == 1


KILLED_RUN = """
import os, sys, sightwise
from sightwise.models import team
from tests.conftest import ScriptedBackend
team.LocalBackend = lambda *_: ScriptedBackend()
os.chdir(sys.argv[1])
def progress(done, total):
    if done >= int(sys.argv[2]):
        os.kill(os.getpid(), 9)
sightwise.run("in.csv", sys.argv[3], cache=False, progress=progress)
"""


@pytest.mark.parametrize("output", ["out.csv", "out.xlsx"])
def test_kill_9_loses_and_doubles_nothing(model, photos, output):
    rows = [(("red", "green", "blue")[n % 3], f"q{n}") for n in range(60)]
    source = table(*rows)
    for count in (7, 45):
        command = [sys.executable, "-c", KILLED_RUN, photos, str(count), output]
        assert subprocess.run(command, cwd=ROOT).returncode == -9
    assert sightwise.run(source, output, cache=False).resumed == 45
    assert len(model.requests) == 15
    assert predictions(output) == [" ".join(row) for row in rows]


def test_changed_settings_are_refused_until_the_output_is_deleted(model):
    source = table(("red", "a"))
    sightwise.run(source, "out.csv")
    with pytest.raises(InputError, match=r"detail setting \(auto, not low\)"):
        sightwise.run(source, "out.csv", detail="low")
    Path("out.csv").unlink()
    assert sightwise.run(source, "out.csv", detail="low").resumed == 0


def test_only_new_rows_and_changed_images_are_asked_again(model):
    sightwise.run(table(("red", "a"), ("blue", "b")), "out.csv", cache=False)
    Image.new("RGB", (90, 90), "navy").save("blue.png")
    sightwise.run(table(("green", "c"), ("red", "a"), ("blue", "b")), "out.csv", cache=False)
    assert [request.prompt for request in model.requests[2:]] == ["c", "b"]


def test_images_that_are_out_of_reach_keep_their_answers(model):
    sightwise.run(source := table(("red", "a")), "out.csv", cache=False)
    Path("red.png").unlink()
    assert sightwise.run(source, "out.csv", cache=False).resumed == 1
    assert predictions() == ["red a"]


def test_another_table_may_not_replace_a_finished_output(model):
    sightwise.run(table(("red", "a")), "out.csv")
    with pytest.raises(InputError, match="would drop"):
        sightwise.run(table(("blue", "b")), "out.csv")
    assert predictions() == ["red a"]


@pytest.mark.parametrize("output", ["in.csv", "link.csv", "mine.csv", "mine.xlsx"])
def test_the_input_and_other_peoples_files_are_never_overwritten(model, output):
    source = table(("red", "a"))
    Path("link.csv").symlink_to(source)
    for name in ("mine.csv", "mine.xlsx"):
        Path(name).write_text("precious")
    before = Path(output).read_bytes()
    with pytest.raises(InputError, match=r"is the input|didn't write it"):
        sightwise.run(source, output)
    assert Path(output).read_bytes() == before


@pytest.mark.parametrize(
    "edit",
    [
        lambda data: data.replace(b"red a", b"fixed by hand"),
        lambda data: data + b"a note with no line end",
        lambda data: data.rstrip() + b"checked",
    ],
)
def test_an_edited_output_is_never_overwritten(model, edit):
    source, output = table(("red", "a")), Path("out.csv")
    sightwise.run(source, output)
    output.write_bytes(edited := edit(output.read_bytes()))
    with pytest.raises(InputError, match="edited"):
        sightwise.run(source, output)
    assert output.read_bytes() == edited


def test_two_runs_cannot_write_one_output(model):
    source = table(("red", "a"))
    with pytest.raises(InputError, match="another run is writing"):
        sightwise.run(source, "out.csv", progress=lambda *_: sightwise.run(source, "out.csv"))


def test_the_images_held_level_off_over_2000(model, monkeypatch):
    held, counts, load = weakref.WeakSet(), [], fetching.load_media

    def tracked(path):
        media = load(path)
        held.add(media.decode)
        counts.append(len(held))
        return media

    for number in range(2000):
        Image.new("RGB", (2, 2), (*divmod(number, 256), 0)).save(f"{number}.png")
    monkeypatch.setattr(fetching, "load_media", tracked)
    model.script = lambda request: model.requests.clear() or "seen"
    summary = sightwise.run(table(*((n, "a") for n in range(2000))), "out.csv")
    assert summary.answered == 2000
    assert max(counts) <= 2 * scheduling.IMAGES_IN_FLIGHT


def test_an_output_of_the_first_release_continues_with_its_method(photos, model):
    asked = {"questions": ["What?"], "method": "direct"}
    sightwise.run(".", "out.csv", **asked)
    with closing(Journal.of_output(Path("out.csv"))) as journal:
        added = ("min-confidence", "sure-at", "fitted values")
        journal.set_facts(
            settings={k: v for k, v in journal.fact("settings").items() if k not in added}
        )
    assert sightwise.run(".", "out.csv", **asked).resumed == 3
    with pytest.raises(sightwise.InputError, match=r"\(direct, not auto\)"):
        sightwise.run(".", "out.csv", questions=["What?"])
