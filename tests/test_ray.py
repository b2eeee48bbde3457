"""Ray's workers give what one process gives, also when they die."""

import asyncio
import os
import sys
import threading
from pathlib import Path

import psutil
import pytest

import sightwise
from sightwise import Answer, InputError, ModelError
from sightwise.cli.options import with_ray_address
from sightwise.core.errors import CallError
from sightwise.runs import sharding
from sightwise.runs.ray_session import Layout, divide
from tests.conftest import EXAMPLES
from tests.services import ray_cluster, wait_for
from tests.test_tables import read, write

COLOURS = ("red", "green", "blue")
GB = 10**9


@pytest.fixture
def idle(photos):
    """A model that a run can open and never needs to load."""
    Path("idle").mkdir()
    Path("idle/config.json").write_text('{"model_type": "idefics3", "vision_config": {}}')
    return {"model": "idle", "cache": False}


def test_two_nodes_write_the_file_that_one_process_writes(cluster, checkpoint, photos):
    images = [*map(str, EXAMPLES.glob("*.jpg")), "red.png", "red.png|blue.png", "gone.png"]
    asked = [("Is it red?", ""), ("What is it?", ""), ("Which?", "one|two"), ("Is it red?", "")]
    records = [{"image": i, "question": q, "choices": c} for q, c in asked for i in images]
    options = {"model": checkpoint("idefics3"), "method": "direct", "precision": "fp32"}
    options |= {"max_tokens": 4, "cache": False}
    table = write(Path("in.csv"), records)
    summary = sightwise.run(table, "ray.csv", ray=cluster, **options)
    sightwise.run(table, "one.csv", **options)
    assert (summary.rows, summary.failed) == (24, 4)
    for spread, alone in zip(read("ray.csv"), read("one.csv"), strict=True):
        sure = [float(row.pop("confidence") or 0) for row in (spread, alone)]
        assert spread == alone
        assert sure[0] == pytest.approx(sure[1], abs=2e-4)
    assert sightwise.run(table, "ray.csv", **options).resumed == 20


def test_eval_gives_the_same_score_and_keeps_an_image_on_one_node(cluster, idle):
    @sightwise.method
    async def where(question, trace):
        import ray

        node = ray.get_runtime_context().get_node_id() if ray.is_initialized() else "here"
        if node != "here":  # Neither node may take all of the work.
            Path(f"{node}.node").touch()
            wait_for(lambda: len([*Path().glob("*.node")]) == 2)
        return Answer("answered", Path(question.media[0].name).stem, explanation=node)

    records = [
        {"image": f"{colour}.png", "question": f"Q{n}?", "answer": "red"}
        for n in range(4)
        for colour in COLOURS
    ]
    table = write(Path("in.csv"), records)
    (alone,) = sightwise.evaluate(table, method="where", **idle)
    (spread,) = sightwise.evaluate(table, method="where", ray=cluster, **idle)
    assert (spread.run, spread.metrics) == (alone.run, alone.metrics)
    assert spread.metrics["accuracy"] == pytest.approx(100 / 3)
    answers = sightwise.evals.stored.find_run(spread).answers.values()
    places = {(answer["prediction"], answer["explanation"]) for answer in answers}
    assert (len(places), len({node for _, node in places})) == (3, 2)


def test_each_gpu_of_one_machine_gets_a_worker(cluster, idle):
    """Ray is told of two GPUs, which it hands out without looking for them."""

    @sightwise.method
    async def device(question, trace):
        Path(f"{os.getpid()}.worker").touch()
        wait_for(lambda: len([*Path().glob("*.worker")]) == 2)
        return Answer("answered", os.environ["CUDA_VISIBLE_DEVICES"])

    with ray_cluster(1, gpus=2) as address:
        sightwise.run(".", "out.csv", questions="a", method="device", ray=address, **idle)
    assert {row["prediction"] for row in read("out.csv")} == {"0", "1"}


def test_killed_workers_lose_and_double_nothing(cluster, idle, monkeypatch):
    @sightwise.method
    async def mortal(question, trace):
        if question.text in ("q3", "q17") and not (mark := Path(question.text)).exists():
            mark.touch()
            os.kill(os.getpid(), 9)
        return Answer("answered", {"said": question.text})

    for number in range(20):
        Path(f"{number}.png").write_bytes(Path("red.png").read_bytes())
    table = write(Path("in.csv"), [{"image": f"{n}.png", "question": f"q{n}"} for n in range(20)])
    monkeypatch.setattr(sharding, "SHARDS_PER_TURN", 5)
    sightwise.run(table, "out.jsonl", method="mortal", schema={}, ray=cluster, **idle)
    assert [row["prediction"] for row in read("out.jsonl")] == [
        {"said": f"q{n}"} for n in range(20)
    ]
    assert Path("q3").exists() and Path("q17").exists()


def test_a_cancelled_run_stops_its_workers_and_leaves_ray_closed(cluster, idle):
    @sightwise.method
    async def endless(question, trace):
        Path(f"{os.getpid()}.worker").touch()
        await asyncio.Event().wait()

    async def cancel():
        options = {"questions": "a", "method": "endless", "ray": cluster, "workers": 1}
        task = asyncio.create_task(sightwise.run_async(".", "out.csv", **options, **idle))
        (mark,) = await asyncio.to_thread(wait_for, lambda: [*Path().glob("*.worker")])
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        return int(mark.stem)

    worker = asyncio.run(cancel())
    assert wait_for(lambda: not psutil.pid_exists(worker))
    assert not sys.modules["ray"].is_initialized()
    assert not [one for one in threading.enumerate() if "StreamingExecutor" in one.name]


def test_a_row_that_always_kills_its_worker_stops_the_run(cluster, idle, monkeypatch):
    @sightwise.method
    async def fatal(question, trace):
        os.kill(os.getpid(), 9)

    monkeypatch.setattr(sharding, "_RETRIES", 1)
    table = write(Path("in.csv"), [{"image": "red.png", "question": "a"}])
    with pytest.raises(CallError, match="Ray's workers failed"):
        sightwise.run(table, "out.csv", method="fatal", ray=cluster, **idle)


def test_a_node_with_other_weights_is_refused(cluster, photos, idle, model):
    with pytest.raises(ModelError, match="other weights"):
        sightwise.run(".", "out.csv", questions="a", ray=cluster, workers=1, **idle)


def test_a_bare_ray_starts_on_loopback_with_no_dashboard(cli, api, photos):
    seen, lock = {}, threading.Lock()
    script = api.script

    def look_around(body):
        with lock:
            for child in psutil.Process().children(recursive=True):
                if child.pid not in before and child.status() != psutil.STATUS_ZOMBIE:
                    hosts = {c.laddr.ip for c in child.net_connections() if c.status == "LISTEN"}
                    seen[" ".join(child.cmdline()[:3])] = hosts
        return script(body)

    before, api.script = {p.pid for p in psutil.Process().children(recursive=True)}, look_around
    words = ["--model", "openai:gpt-4o", "--base-url", api.url, "--method", "direct"]
    code, out, err = cli("run", "--ray", ".", "-q", "What?", "-o", "out.csv", *words)
    assert code == 0, err
    assert out == "out.csv: 3 answered, $0.0105\n"
    assert any("raylet" in name for name in seen)
    assert not any("dashboard.py" in name for name in seen)
    assert set().union(*seen.values()) <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}


@pytest.mark.parametrize(
    ("words", "given"),
    [
        ("t.csv --ray", "t.csv --ray=true"),
        ("--ray s3://b/t.csv", "--ray=true s3://b/t.csv"),
        ("--ray -o x.csv", "--ray=true -o x.csv"),
        ("--ray head.lan:6379 t.csv", "--ray head.lan:6379 t.csv"),
        ("--ray auto", "--ray auto"),
    ],
)
def test_the_address_may_be_left_out(words, given):
    assert with_ray_address(words.split()) == given.split()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"workers": 2}, "goes with --ray"),
        ({"ray": True, "batch": True}, "leave out --ray"),
        ({"ray": True, "max_cost": 1}, "can't share --max-cost"),
        ({"ray": "ray://127.0.0.1:10001"}, "can't run over ray://"),
        ({"ray": "head"}, "give the head's HOST:PORT"),
    ],
)
def test_what_cannot_run_on_ray_is_refused(idle, options, cause):
    with pytest.raises(InputError, match=cause):
        sightwise.run(".", "out.csv", questions="a", **idle, **options)


@pytest.mark.parametrize(
    ("nodes", "wanted", "layout"),
    [
        ([{"CPU": 32, "GPU": 4}], None, Layout(4, 8, 1)),
        ([{"CPU": 4}, {"CPU": 16, "GPU": 2}, {"CPU": 4, "GPU": 1}], None, Layout(3, 4, 1)),
        ([{"CPU": 8, "memory": 13 * GB}], None, Layout(2, 4, 0)),
        ([{"CPU": 8, "memory": 3 * GB}], None, Layout(1, 8, 0)),
        ([{"memory": 9 * GB}, *[{"CPU": 2, "memory": 64 * GB}] * 3], None, Layout(6, 1, 0)),
        ([{"CPU": 8, "memory": 13 * GB}], 4, Layout(4, 2, 0)),
    ],
)
def test_machines_are_divided_by_gpus_cores_and_memory(nodes, wanted, layout):
    assert divide(nodes, wanted, is_remote=False) == layout


def test_api_models_take_no_gpu_and_too_many_workers_are_refused():
    assert divide([{"CPU": 2, "GPU": 1}], None, is_remote=True) == Layout(2, 1, 0)
    with pytest.raises(InputError, match="has 1 GPUs"):
        divide([{"CPU": 2, "GPU": 1}], 2, is_remote=False)


def test_instruct_makes_the_same_rows_there(cluster, idle):
    @sightwise.method
    async def sure(question, trace):
        return Answer("answered", Path(question.media[0].name).stem, 0.9)

    options = idle | {"kinds": "distil", "questions": "What?", "method": "sure"}
    assert sightwise.instruct(".", "ray.json", ray=cluster, **options).rows == 3
    sightwise.instruct(".", "one.json", **options)
    assert Path("ray.json").read_text() == Path("one.json").read_text()
