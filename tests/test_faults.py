"""Kills at random moments, a full disk, damaged files and rival runs lose and double nothing."""

import json
import os
import random
import resource
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

import sightwise
from sightwise import StorageError
from sightwise.store.database import home
from tests.faults import start, stored_results
from tests.test_run import predictions, table
from tests.test_tables import read, write

pytestmark = pytest.mark.usefixtures("photos")

ROWS = [(("red", "green", "blue")[n // 7 % 3], f"q{n}") for n in range(1500)]
EXPECTED = [" ".join(row) for row in ROWS]


def kill_at_random(words, chance, check):
    """Ten times, while it starts, resumes, answers or writes. Then it is left to end."""
    kills = before = 0
    while kills < 10:
        with start(*words, seconds=0.002) as process:
            if chance.random() < 0.8:
                process.stderr.readline()  # It has resumed.
            time.sleep(chance.uniform(0, 0.35))
            process.kill()
        assert process.returncode in (-9, 0)
        kills += process.returncode == -9
        now = stored_results(home())
        assert now >= before
        before = now
        check()
        if process.returncode == 0:
            os.environ["SIGHTWISE_HOME"], before = str(home() / "again"), 0
            for output in Path().glob("out.*"):
                output.unlink()
    out, _ = start(*words, "--json").communicate()
    return json.loads(out), before


@pytest.mark.parametrize("output", ["out.csv", "out.jsonl", "out.xlsx", "out.parquet"])
def test_a_run_killed_at_random_moments(output):
    def check():
        if Path(output).exists():
            assert (found := predictions(output)) == EXPECTED[: len(found)]

    words = ("run", table(*ROWS), "-o", output, "--raw")
    summary, saved = kill_at_random(words, random.Random(output), check)
    assert (summary["resumed"], summary["answered"]) == (saved, len(ROWS))
    assert predictions(output) == EXPECTED


def test_an_evaluation_killed_at_random_moments():
    records = [{"image": f"{i}.png", "question": q, "answer": f"{i} {q}"} for i, q in ROWS]
    words = ("eval", write(Path("in.csv"), records), "--raw", "--method", "direct")
    summary, _ = kill_at_random(words, random.Random(0), sightwise.list_runs)
    assert [(one["n"], one["metrics"]["accuracy"]) for one in summary["results"]] == [(1500, 100)]


@pytest.mark.parametrize(
    ("output", "most_bytes"),
    [("out.csv", 1000), ("out.csv", 300_000), ("out.jsonl", 1_000_000), ("out.xlsx", 5_000_000)],
)
def test_a_disk_that_fills_gives_one_line_and_the_run_continues(output, most_bytes):
    chance = random.Random(0)
    notes = [chance.randbytes(10_000 if most_bytes > 10**6 else 1).hex() for _ in ROWS[:600]]
    records = [
        {"image": f"{image}.png", "question": question, "note": note}
        for (image, question), note in zip(ROWS, notes, strict=False)
    ]
    words = ("run", write(Path("in.csv"), records), "-o", output, "--raw")
    limit = (resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    process = start(*words, preexec_fn=lambda: resource.setrlimit(*limit))
    said = [line for line in process.communicate()[1].splitlines() if " rows" not in line]
    assert process.returncode == 2
    assert len(said) == 1 and said[0].startswith("error: can't ")
    saved = stored_results(home())
    assert json.loads(start(*words, "--json").communicate()[0])["resumed"] == saved
    assert [(row["prediction"], row["note"]) for row in read(output)] == [
        *zip(EXPECTED, notes, strict=False)
    ]
    assert not [*Path().glob(".*")]


def test_a_full_disk_leaves_no_half_of_a_description_to_count_as_done():
    words = ("describe", ".", "--txt", "--no-check", "--no-cache")
    limit = (resource.RLIMIT_FSIZE, (2, 2))
    process = start(*words, preexec_fn=lambda: resource.setrlimit(*limit))
    assert "error: can't write" in process.communicate()[1]
    assert not [*Path().glob("*.txt")]
    assert json.loads(start(*words, "--json").communicate()[0])["answered"] == 3


@pytest.mark.parametrize(
    "damage",
    [
        "substr(reply, 1, 20)",
        "CAST(x'7bff80' AS TEXT)",
        "'[]'",
        "json_set(reply, '$.text', 5)",
        "replace(reply, 'red Go', 'rod Go')",
        "json_set(reply, '$.option_probabilities', 'ab')",
        # Earlier releases stored no checksum.
        "json_set(json_remove(reply, '$.check'), '$.text', 5)",
        "json_set(json_remove(reply, '$.check'), '$.option_probabilities', 'ab')",
    ],
)
def test_a_damaged_cache_entry_is_asked_again_and_replaced(model, damage):
    sightwise.ask("red.png", "Go")
    with closing(sqlite3.connect(home() / "replies.sqlite")) as database, database:
        assert database.execute(f"UPDATE replies SET reply = {damage}").rowcount == 1
    assert [sightwise.ask("red.png", "Go").value for _ in range(2)] == ["red Go"] * 2
    assert len(model.requests) == 2


@pytest.mark.parametrize("name", ["replies.sqlite", "runs/*.sqlite"])
def test_a_damaged_file_is_named_and_the_output_is_kept(model, name):
    sightwise.run(source := table(("red", "a")), "out.csv")
    (path,) = home().glob(name)
    path.write_bytes(random.Random(0).randbytes(path.stat().st_size))
    with pytest.raises(StorageError, match=f"{path.name} is damaged"):
        sightwise.run(source, "out.csv")
    assert predictions() == ["red a"]


def test_of_runs_started_together_on_one_output_only_one_writes():
    words = ("run", table(*ROWS), "-o", "out.csv", "--raw")
    rivals = [start(*words, seconds=0.003) for _ in range(3)]
    ends = sorted((process.communicate()[1], process.returncode)[::-1] for process in rivals)
    assert [code for code, _ in ends] == [0, 2, 2]
    assert all("another run is writing out.csv" in said for _, said in ends[1:])
    assert predictions() == EXPECTED
