"""VisionLLM's rows, tokens and decoding."""

import json
import math
from pathlib import Path

import pytest
import torch
from PIL import Image, ImageDraw

import sightwise
from sightwise.core.searches import Search
from sightwise.engine.loading import load_model, load_processor
from sightwise.engine.locator import Asked, Locator, Query
from sightwise.instructing.llava import read_samples
from tests.teaching import tune


def coco(count):
    """A red and a blue square in each image, which trade places."""
    images, notes = [], []
    for n in range(count):
        picture = Image.new("RGB", (64, 64), (255, 255, 255 - n))
        for kind, colour in enumerate(("red", "blue"), 1):
            x, y = 4 + 32 * ((n + kind) % 2), 4 + 32 * (n // 2 % 2)
            ImageDraw.Draw(picture).rectangle((x, y, x + 24, y + 24), colour)
            outline = [x, y, x + 24, y, x + 24, y + 24, x, y + 24]
            note = {"bbox": [x, y, 24, 24], "area": 576, "segmentation": [outline], "iscrowd": 0}
            notes.append(note | {"id": 2 * n + kind, "image_id": n, "category_id": kind})
        picture.save(f"{n}.png")
        images.append({"id": n, "file_name": f"{n}.png", "width": 64, "height": 64})
    classes = [{"id": n, "name": name} for n, name in enumerate(("red", "blue", "zoo"), 1)]
    captions = [{"image_id": 0, "caption": "Two small squares."}]
    for name, own in (("instances", notes), ("captions", captions)):
        document = {"images": images, "annotations": own}
        document |= {"categories": classes} if own is notes else {}
        Path(f"{name}_val2017.json").write_text(json.dumps(document))
    return "instances_val2017.json"


def test_rows_come_from_cocos_annotations(photos):
    sightwise.instruct(coco(8), "rows.json", kinds="regions,captions")
    *searches, caption = read_samples(Path("rows.json"))
    assert "about 3 words" in caption.exchanges[0].question
    assert {sample.labelled_by for sample in searches} == {"annotations"}
    for sample in searches:
        names = [name.removeprefix("the ") for name in sample.search.names]
        assert len(sample.found) == len(set(names) - {"zoo"})
    outlined = [region for sample in searches if sample.search.points for region in sample.found]
    assert len(outlined) == 8 and len({len(region.polygon) for region in outlined}) > 1
    for region in outlined:
        assert region.polygon[0] == pytest.approx((region.centre[0], region.box[1]), abs=1e-3)
        reaches = [
            max(abs(x - region.centre[0]), abs(y - region.centre[1])) for x, y in region.polygon
        ]
        assert reaches == pytest.approx([12 / 64] * len(reaches), abs=1e-3)


@torch.no_grad()
def test_slots_are_filled_in_one_pass_and_no_query_sees_another(checkpoint):
    decoder = load_model(checkpoint("chatty"), torch.float32).get_decoder()
    tokenizer, locator, passes = load_processor(checkpoint("chatty")).tokenizer, Locator(8, 64), []
    for weight in locator.parameters():
        weight.normal_(std=1 / math.sqrt(weight.shape[-1]))
    scenes = [locator.proposer(torch.randn(1, 17, 8), torch.randn(1, 3, 8, 8)) for _ in range(2)]
    boxes = torch.tensor([[0.1, 0.1, 0.5, 0.5], [0.4, 0.5, 0.9, 0.8]])
    outline, other = Query(Search(("cup", "dog"), 11), [1]), Query(Search(("cat",)), [0, 1])
    decoder.register_forward_hook(lambda *_: passes.append(1))
    (alone,) = locator(decoder, tokenizer, [Asked(scenes[0], boxes, [outline])])
    assert (alone.categories.shape, alone.locations.shape[:2], passes) == ((2, 3), (1, 26), [1])
    both = [Asked(scenes[1], boxes, [other]), Asked(scenes[0], boxes, [other, outline])]
    torch.testing.assert_close(locator(decoder, tokenizer, both)[2], alone, atol=1e-3, rtol=1e-3)


def test_the_tuned_model_serves_locate_and_eval(photos, checkpoint):
    sightwise.instruct(coco(16), "rows.json", kinds="regions,captions")
    tuned = tune("rows.json", "out", model=checkpoint("chatty"), epochs=8, precision="fp32")
    before, after = (result.metrics["accuracy"] for result in tuned.results)
    assert (before, after) == (0, 100)
    red, blue = sightwise.locate("0.png", "red, blue, zoo", polygon=13, model="out")
    assert (red.label, blue.label, len(red.polygon)) == ("red", "blue", 13)
    assert red.overlap(sightwise.Region("", (36, 4, 60, 28))) > 0.7
    assert sightwise.locate("0.png", "blue", roles={"detector": "out"})[0].box == blue.box
    (scored,) = sightwise.evaluate("coco-detection", data=".", model="out", method="direct")
    assert scored.metrics["ap50"] > 90
