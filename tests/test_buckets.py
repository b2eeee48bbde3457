"""Tables, images and outputs in a real S3 server. `gs://` takes the same code."""

import json
from pathlib import Path

import pytest
from PIL import Image

import sightwise
from sightwise import InputError, StorageError
from sightwise.core.request import Reply
from tests.test_run import stop_after
from tests.test_tables import FORMATS, read, write


@pytest.fixture
def bucket(s3, photos, model):
    bucket = s3()
    for name in ("red.png", "blue.png"):
        (bucket / "photos é" / name).write_bytes(Path(name).read_bytes())
    return bucket


def upload(path, *images):
    records = [{"image": image, "question": "Go", "answer": "red Go"} for image in images]
    path.write_bytes(write(Path(path.name), records).read_bytes())
    return str(path)


def download(path):
    Path(path.name).write_bytes(path.read_bytes())
    return read(path.name)


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_table_its_images_and_its_output_may_all_be_there(bucket, suffix):
    images = ["..\\photos é\\red.png", str(bucket / "photos é/blue.png"), "gone.png"]
    table, output = upload(bucket / f"tables/in.{suffix}", *images), bucket / f"out.{suffix}"
    summary = sightwise.run(table, str(output))
    rows = download(output)
    assert [row["prediction"] or "" for row in rows] == ["red Go", "blue Go", ""]
    assert f"can't read {bucket / 'tables/gone.png'}: no such file" in summary.first_error
    assert sightwise.run(table, str(output)).resumed == 2


def test_a_folder_there_is_continued_and_a_changed_image_asked_again(bucket, cli, model):
    folder, output = str(bucket / "photos é"), bucket / "out.csv"
    with pytest.raises(KeyboardInterrupt):
        sightwise.run(folder, str(output), questions="Go", progress=stop_after(1))
    assert download(output)[0]["image"] == "blue.png"
    assert cli("run", folder, "-q", "Go", "-o", str(output))[1].startswith(f"{output}: 2 answered")
    Image.new("RGB", (90, 90), "navy").save("blue.png")
    (bucket / "photos é/blue.png").write_bytes(Path("blue.png").read_bytes())
    assert sightwise.run(folder, str(output), questions="Go").resumed == 1
    assert len(download(output)) == 2


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_an_object_that_is_not_ours_is_never_replaced(bucket, name):
    table, output = upload(bucket / "in.csv", "photos é/red.png"), bucket / name

    def meanwhile(*_):
        output.write_bytes(b"precious\n")

    for progress in (meanwhile, None):
        with pytest.raises(InputError, match="didn't write it"):
            sightwise.run(table, str(output), progress=progress)
        assert output.read_bytes() == b"precious\n"
    with pytest.raises(InputError, match="is the input"):
        sightwise.run(table, table)


def test_an_output_that_cannot_be_written_stops_the_run_before_any_work(bucket, model, monkeypatch):
    import fsspec.config

    monkeypatch.setitem(fsspec.config.conf, "s3", {"key": "another", "secret": "key"})
    with pytest.raises(StorageError, match=f"can't write {bucket / 'out.csv'}"):
        sightwise.run(".", str(bucket / "out.csv"), questions="Go")
    assert not model.requests


def test_eval_export_and_report_reach_it(bucket):
    table = upload(bucket / "in.csv", "photos é/red.png", "photos é/blue.png")
    (result,) = sightwise.evaluate(table, method="direct", raw=True)
    assert result.metrics["accuracy"] == 50
    sightwise.export(result, str(bucket / "scores.csv"))
    assert download(bucket / "scores.csv")[0]["image"] == str(bucket / "photos é/red.png")
    assert sightwise.report([result], "report.html").read_text().count("/9j/") == 2  # JPEGs.


def test_gs_addresses_go_to_the_file_system_of_that_name(photos, model, monkeypatch):
    import fsspec
    from fsspec.implementations.memory import MemoryFileSystem
    from fsspec.registry import _registry

    class Google(MemoryFileSystem):
        protocol, root_marker, pseudo_dirs, store = "gs", "", [""], {}

        @classmethod
        def _strip_protocol(cls, path):
            return str(path).removeprefix("gs://").strip("/")

    monkeypatch.setitem(_registry, "gs", Google)
    (files := fsspec.filesystem("gs")).put_file("red.png", "gs://b/photos/red.png")
    sightwise.run("gs://b/photos", "gs://b/out.csv", questions="Go")
    assert b"red.png,Go,red Go,answered" in files.cat("gs://b/out.csv")


def test_the_workers_of_a_cluster_read_it_themselves(s3, cluster, photos):
    @sightwise.method
    async def pixel(question, trace):
        return sightwise.Answer("answered", str(question.media[0].decode().getpixel((0, 0))))

    Path("config.json").write_text('{"vision_config": {}}')
    bucket = s3()
    for name in ("red.png", "blue.png"):
        (bucket / name).write_bytes(Path(name).read_bytes())
    options = {"questions": "Go", "method": "pixel", "model": ".", "ray": cluster}
    sightwise.run(str(bucket), str(bucket / "out.csv"), **options)
    assert [row["prediction"] for row in download(bucket / "out.csv")] == [
        "(0, 0, 255)",
        "(255, 0, 0)",
    ]


def test_instruct_reads_and_writes_there(bucket, model):
    model.script = lambda _: Reply("red", probability=0.9)
    output, options = bucket / "rows.json", {"kinds": "distil", "questions": "What?"}
    for _ in range(2):
        assert sightwise.instruct(str(bucket / "photos é"), str(output), **options).rows == 2
    assert json.loads(output.read_bytes())[0]["image"] == str(bucket / "photos é/blue.png")
