import json
import re
from pathlib import Path

import pytest

import sightwise
from sightwise import InputError
from sightwise.core.request import Reply
from sightwise.instructing.llava import read_samples, to_json
from tests.scene import chat

WRITINGS = {
    '"What"': "What is on the desk?",
    '"Where"': "Where is the dog?",
    '"How many"': "How many coordinates are in the notes?",
    '"Why"': "Why is the laptop open?",
    "What is on": "There is a laptop.",
    "Where is the dog": "There is a dog.",
    "Why is": "The laptop is open. There is a unicorn.",
    "Describe this image in detail": "There is a unicorn. There is a cup. It is 0.25. A",
    "Describe": "There is a laptop on a desk, and it is open.",
}


@pytest.fixture
def writer(team):
    def write(request):
        said = (text for cue, text in WRITINGS.items() if cue in request.prompt)
        return chat(request) if request.options else next(said)

    team["main"].script = write
    Path("photos").mkdir()
    Path("desk.png").rename("photos/desk.png")
    return team["main"]


def test_three_kinds_are_written_from_captions_and_what_is_unsupported_is_dropped(writer, cli):
    Path("captions.csv").write_text("image,caption\nphotos/desk.png,A desk.\nphotos/desk.png,Cups.")
    code, out, _ = cli("instruct", "captions.csv", "-o", "data/rows.json")
    assert (code, out) == (
        0,
        "data/rows.json: 3 rows on 1 images; dropped 3 that were unsupported or unsure\n",
    )
    items = json.loads(Path("data/rows.json").read_text())
    assert [[turn["value"] for turn in item["conversations"]] for item in items] == [
        ["<image>\nWhat is on the desk?", "There is a laptop."],
        ["<image>\nDescribe this image in detail.", "There is a cup."],
        ["<image>\nWhy is the laptop open?", "The laptop is open."],
    ]
    assert {item["image"] for item in items} == {"../photos/desk.png"}
    assert all(item["labelled_by"].startswith("model-labelled") for item in items)
    written = [request for request in writer.requests if not request.options]
    assert all(not one.media and "A desk.\nCups." in one.preamble for one in written)


def test_bare_images_are_described_and_searched_first(writer):
    assert sightwise.instruct("photos", "rows.json", kinds="conversation").rows == 1
    notes = next(request.preamble for request in writer.requests if request.preamble)
    assert "There is a laptop on a desk" in notes and "laptop [0.3, 0.2, 0.7, 0.8]" in notes


def test_a_preference_pair_differs_by_an_absent_object(writer, team):
    team["detector"].labels = ("cup", "laptop", "dog", "unicorn")
    sightwise.instruct("photos", "pairs.json", kinds="preference")
    (pair,) = read_samples(Path("pairs.json"))
    assert pair.exchanges[0].answer == "There is a laptop on a desk, and it is open."
    assert re.fullmatch("There is an? unicorn on a desk, and it is open.", pair.rejected)


def test_distilling_keeps_only_sure_answers(photos, model):
    sureness = {"red": 0.95, "green": 0.5, "blue": 0.8}
    model.script = lambda r: Reply(name := Path(r.media[0].name).stem, probability=sureness[name])
    made = sightwise.instruct(".", "rows.json", kinds="distil", questions="What colour?")
    assert (made.rows, made.dropped) == (2, 1)
    assert [s.exchanges[0].answer for s in read_samples(made.output)] == ["blue", "red"]
    asked = len(model.requests)
    options = {"questions": "What colour?", "min_confidence": 0.9}
    assert sightwise.instruct(".", "rows.json", kinds="distil", **options).rows == 1
    assert len(model.requests) == asked


def test_a_bad_image_fails_alone_and_an_edited_output_is_kept(writer, cli):
    Path("photos/broken.png").write_text("no image")
    code, out, err = cli("instruct", "photos", "-o", "rows.json", "--kind", "reasoning")
    assert code == 1 and "1 rows" in out and "broken.png" in err
    Path("rows.json").write_text(Path("rows.json").read_text().replace("open", "shut"))
    with pytest.raises(InputError, match=r"rows\.json exists"):
        sightwise.instruct("photos", "rows.json")


def test_llavas_json_round_trips(photos):
    turns = [
        ("human", "Is it =1+1?\n<image>"),
        ("gpt", "Non, ça va."),
        ("human", "And?"),
        ("gpt", 7),
    ]
    item = {
        "id": 3,
        "image": "red.png",
        "conversations": [{"from": a, "value": b} for a, b in turns],
    }
    Path("a.json").write_text(json.dumps([item]))
    (first,) = read_samples(Path("a.json"))
    assert first.exchanges == (("Is it =1+1?", "Non, ça va."), ("And?", "7"))
    Path("b.json").write_bytes(to_json([first], photos))
    (second,) = read_samples(Path("b.json"))
    assert (second.images, second.turns) == (first.images, first.turns)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"kinds": "poems"}, "the kinds of data are"),
        ({"kinds": "distil,reasoning"}, "ask for one alone"),
        ({"kinds": "regions"}, "has no such labels"),
        ({"questions": "Why?"}, "go with --kind distil"),
    ],
)
def test_bad_options_are_named(photos, model, options, cause):
    with pytest.raises(InputError, match=cause):
        sightwise.instruct(".", "rows.json", **options)
