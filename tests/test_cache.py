"""The reply cache never serves another request's reply (pitfall 3)."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

import sightwise
from sightwise.core.request import Reply
from sightwise.models.local import LocalBackend
from sightwise.store.replies import ReplyCache

pytestmark = pytest.mark.usefixtures("photos")

ASKED = {"image": ["red.png", "blue.png"], "question": "What?"}


def is_cached(**arguments):
    return sightwise.ask(**ASKED | arguments).usage.cached_calls == 1


def test_the_same_request_hits_even_under_another_file_name(model, photos):
    first = sightwise.ask("red.png", "What?")
    (photos / "red.png").rename("other.png")
    assert sightwise.ask("other.png", "What?").value == first.value
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    "change",
    [
        {"image": ["blue.png", "red.png"]},
        {"image": ["red.png"]},
        {"question": "What now?"},
        {"detail": "low"},
        {"max_tokens": 7},
        {"raw": True},
    ],
    ids=str,
)
def test_a_changed_request_misses(model, change):
    assert [is_cached(), is_cached(), is_cached(**change)] == [False, True, False]


def test_a_changed_schema_or_choice_order_misses(model):
    assert not is_cached(schema={"type": "string"}, raw=True)
    assert not is_cached(schema={"type": "string", "maxLength": 3}, raw=True)
    assert not is_cached(choices="a,b")
    assert not is_cached(choices="b,a")


def test_an_overwritten_file_misses_even_with_its_old_time(model):
    is_cached()
    before = os.stat("red.png")  # noqa: PTH116
    Image.new("RGB", (8, 8), "green").save("red.png")
    os.utime("red.png", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not is_cached()


def test_equal_bytes_in_another_shape_miss(model):
    tall, wide = np.zeros((6, 2, 3), np.uint8), np.zeros((2, 6, 3), np.uint8)
    assert [is_cached(image=array) for array in (tall, wide, tall)] == [False, False, True]


def test_other_weights_or_another_precision_miss(model, photos):
    (photos / "config.json").write_text('{"model_type": "llama"}')
    (photos / "model.safetensors").write_text("old")
    identities = [LocalBackend(photos, kind).identity for kind in ("fp32", "fp32", "bf16")]
    (photos / "model.safetensors").write_text("retrained")
    identities.append(LocalBackend(photos, "fp32").identity)
    hits = []
    for model.identity in identities:
        hits.append(is_cached())
    assert hits == [False, True, False, False]


def test_no_cache_neither_reads_nor_writes(model):
    assert [is_cached(cache=False), is_cached(), is_cached(cache=False)] == [False] * 3


def test_an_empty_reply_is_not_kept(model):
    model.script = lambda request: ""
    assert [is_cached(), is_cached()] == [False, False]


def test_two_processes_share_a_new_cache():
    script = (
        "import sys; from sightwise.store.replies import *; cache = ReplyCache()\n"
        "for n in range(300):\n"
        "    cache.put(f'{sys.argv[1]}{n}', Reply(str(n))); cache.put('x', Reply(''))"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script, name]) for name in "ab"]
    assert [writer.wait() for writer in writers] == [0, 0]
    with closing(ReplyCache()) as cache:
        assert cache.size()[0] == 601
        assert cache.get("b299") == Reply("299", cached=True)


def test_a_cache_from_a_newer_release_is_left_alone(model):
    with closing(ReplyCache()) as cache, closing(sqlite3.connect(cache.path)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(sightwise.StorageError, match="newer sightwise"):
        is_cached()


def test_a_reply_stored_by_the_first_release_is_still_found(photos, model):
    key = "59bdecab3e80f15a9cad8531b84361d9f56bedb1a5651e3ad49761068129edce"
    stored = (
        '{"text": "A cat.", "finish": "stop", "probability": null, "option_probabilities": [], '
        '"input_tokens": 0, "output_tokens": 0, "cost": 0.0, "cached": false}'
    )
    with closing(ReplyCache()) as cache, closing(sqlite3.connect(cache.path)) as db, db:
        db.execute("INSERT INTO replies VALUES (?, ?)", (key, stored))
    assert sightwise.ask(b"P6 1 1 255 abc", "What is it?", detail="low").value == "A cat"
    assert not model.requests
