"""pandas and Polars frames and Hugging Face data sets go in, and the same kind comes out."""

from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import polars as pl
import pytest
from PIL import Image

import sightwise
from sightwise import InputError
from tests.test_tables import read

pytestmark = pytest.mark.usefixtures("photos", "model")

KINDS = pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, datasets.Dataset.from_dict])
TABLE = {
    "Image": ["red.png", "blue.png", "gone.png", "red.png"],
    "question": ["a", "007", "c", None],
    "status": [1, 2, 3, 4],
}


def colour(request):
    return ("red", "green", "blue")[np.argmax(request.media[0].decode().getpixel((0, 0)))]


@KINDS
def test_a_copy_comes_back_with_the_results(make):
    frame = make(TABLE)
    answered = sightwise.run(frame)
    assert type(answered) is type(frame)
    assert list(answered["prediction"])[:2] == ["red a", "blue 007"]
    assert list(answered["status"]) == ["answered", "answered", "failed", "failed"]
    assert list(answered["error"])[3] == "the question is empty"
    assert list(answered["input_status"]) == list(frame["status"]) == [1, 2, 3, 4]


@KINDS
def test_with_an_output_a_frame_is_continued_as_a_file_is(make):
    assert sightwise.run(make(TABLE), "out.csv").answered == 2
    assert sightwise.run(make(TABLE), "out.csv").resumed == 2
    assert [row["question"] for row in read("out.csv")] == ["a", "007", "c", ""]


@KINDS
def test_frames_are_evaluated_and_scored(make):
    labelled = make(
        {"image": ["red.png", "blue.png"], "question": ["a"] * 2, "answer": ["red a"] * 2}
    )
    (result,) = sightwise.evaluate(labelled, method="direct", raw=True)
    scored = sightwise.score(labelled, sightwise.run(labelled))
    assert result.metrics["accuracy"] == scored.metrics["accuracy"] == 50


def test_pandas_keeps_its_index_and_may_hold_pixels_and_arrays(model):
    model.script = colour
    images = [Image.open("red.png"), np.asarray(Image.open("green.png")), Path("blue.png")]
    frame = pd.DataFrame({"image": pd.Series(images, [7, 7, 3], object), "choices": np.nan})
    answered = sightwise.run(frame, questions="Go")
    assert list(answered["prediction"].items()) == [(7, "red"), (7, "green"), (3, "blue")]
    pd.DataFrame({"image": [["blue.png", "red.png"]], "question": "Go"}).to_parquet("in.parquet")
    assert list(sightwise.run(pd.read_parquet("in.parquet"))["prediction"]) == ["blue"]


def test_a_data_set_may_hold_its_images_and_number_its_classes(model):
    model.script = colour
    kinds = {"image": datasets.Image(), "answer": datasets.ClassLabel(names=["blue", "red"])}
    columns = {"image": [Image.new("RGB", (8, 8), c) for c in ("red", "blue")], "answer": [1, 0]}
    data = datasets.Dataset.from_dict(columns, datasets.Features(kinds))
    data = data.add_column("question", ["Go", "Go"]).select([1, 0])
    answered = sightwise.run(data)
    assert (list(answered["prediction"]), answered[0]["image"].size) == (["blue", "red"], (8, 8))
    assert sightwise.evaluate(data, method="direct", raw=True)[0].metrics["accuracy"] == 100
    data.to_parquet("in.parquet")
    sightwise.run("in.parquet", "out.csv")
    assert [row["prediction"] for row in read("out.csv")] == ["blue", "red"]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (pd.DataFrame({"photo": ["a"], "question": "b"}), "add a column named image"),
        (pl.DataFrame(TABLE).clear(), "no rows"),
        (pl.LazyFrame(TABLE), "not LazyFrame"),
        (datasets.DatasetDict(test=datasets.Dataset.from_dict(TABLE)), "not DatasetDict"),
        (".", "name an output file"),
    ],
)
def test_what_is_no_table_is_named(source, cause):
    with pytest.raises(InputError, match=cause):
        sightwise.run(source)
