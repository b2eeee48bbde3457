"""`locate`, `check` and drawing, on scripted models. Boxes follow pitfall 6."""

import json
import math

import pytest
from PIL import Image

import sightwise
from sightwise.grounding.outlines import fit

LEFT_CUP, RIGHT_CUP, LAPTOP = (20, 50, 40, 70), (160, 50, 190, 80), (60, 20, 140, 80)
SAUCER = (0, 60, 60, 80)

pytestmark = pytest.mark.usefixtures("team")


def boxes(phrase, image="desk.png", **options):
    return [region.box for region in sightwise.locate(image, phrase, **options)]


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("Cups", [LEFT_CUP, RIGHT_CUP]),
        ("dog, laptop", [LAPTOP]),
        ("the cup left of the laptop", [LEFT_CUP]),
        ("the largest cup", [RIGHT_CUP]),
        ("red cup", [RIGHT_CUP]),
        ("the red cup left of the laptop", []),
        ("cup near the dog", []),
        ("saucer", [SAUCER]),
        ("cup above the saucer", [LEFT_CUP, RIGHT_CUP]),
        ("shadow", [SAUCER]),
        ("unicorn", []),
    ],
)
def test_locate(phrase, expected):
    assert boxes(phrase) == expected


def test_a_class_list_needs_the_detector_once_and_no_other_model(team):
    boxes("cup,laptop,dog", cache=False)
    assert {name: len(b.requests) for name, b in team.items() if b.requests} == {"detector": 1}


def test_boxes_are_in_pixels_of_the_upright_photo():
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (100, 200)).save("sideways.jpg", exif=exif)
    assert boxes("laptop", "sideways.jpg") == [LAPTOP]


@pytest.mark.parametrize(
    ("family", "reply"),
    [
        ("gemini-3.5-flash", '[{"box_2d": [100, 250, 500, 750]}]'),
        ("qwen3_vl", '```json\n[{"bbox_2d": [750, 100, 250, 500]}]\n```'),
        ("qwen2_vl", "(250,100),(750,500)"),
        ("internvl", "cup[[250, 100, 750, 500]]"),
        ("paligemma", "<loc0102><loc0256><loc0512><loc0768> cup"),
        ("qwen2_5_vl", '[{"bbox_2d": [224, 59, 672, 294]}]'),
        ("claude-sonnet-5-6", "[[224, 59, 672, 294]]"),
    ],
)
def test_a_models_own_boxes_are_read_in_its_frame(team, family, reply):
    vlm = team.add("vlm", lambda request: reply, kind="vision", family=family)
    found = boxes("cup", Image.new("RGB", (900, 600)), roles={"detector": "vlm"})
    assert found == [pytest.approx((225, 60, 675, 300), abs=0.5)]
    if "224" in reply:
        assert vlm.requests[0].media[0].decode().size == (896, 588)


@pytest.mark.parametrize("roles", [{"detector": "segmenter"}, {"finder": "main"}])
def test_a_model_of_the_wrong_kind_is_refused(roles):
    with pytest.raises(sightwise.ModelError, match="can't be the"):
        boxes("saucer", roles=roles)


def test_a_box_is_clipped_to_the_image(team):
    team.add("vlm", lambda request: "[-50, 0, 1200, 500] [5, 5, 5, 5]", kind="vision")
    assert boxes("cup", roles={"detector": "vlm"}) == [(0, 0, 200, 50)]


def test_an_outline_has_the_asked_points_and_follows_the_object():
    (region,) = sightwise.locate("desk.png", "laptop", polygon=3)
    assert region.polygon == ((100, 20), (140, 80), (60, 80))
    assert len(sightwise.locate("desk.png", "laptop", polygon=9)[0].polygon) == 9


def test_fewer_points_keep_the_corners_of_a_concave_shape():
    corners = [(0, 0), (10, 0), (10, 20), (30, 20), (30, 30), (0, 30)]
    dense = fit(corners, 200)
    assert all(math.dist(a, b) < 2 for a, b in zip(dense, dense[1:], strict=False))  # noqa: RUF007
    assert fit(dense[::-1], 6) == corners


@pytest.mark.parametrize(
    ("text", "verdict", "evidence"),
    [
        ("There is a laptop.", "supported", [LAPTOP]),
        ("There is a dog.", "contradicted", []),
        ("There is no dog.", "supported", []),
        ("There is no laptop.", "contradicted", [LAPTOP]),
        ("There is a saucer.", "supported", [SAUCER]),
        ("There are two cups.", "supported", [LEFT_CUP, RIGHT_CUP]),
        ("There are two laptops.", "contradicted", [LAPTOP]),
        ("There are four cups.", "contradicted", [LEFT_CUP, RIGHT_CUP]),
        ("There is one dog.", "contradicted", []),
        ("The cup is red.", "supported", [RIGHT_CUP]),
        ("The laptop is red.", "contradicted", [LAPTOP]),
        ("The dog is not red.", "contradicted", []),
        ("The saucer is to the left of the laptop.", "supported", [SAUCER, LAPTOP]),
        ("The saucer is to the right of the laptop.", "contradicted", [SAUCER, LAPTOP]),
    ],
)
def test_check(text, verdict, evidence):
    (claim,) = sightwise.check("desk.png", text)
    assert (claim.text, claim.verdict, [r.box for r in claim.evidence]) == (text, verdict, evidence)


def test_a_model_that_says_neither_leaves_a_claim_unsure(team):
    team["main"].script = lambda request: "Hard to say."
    assert sightwise.check("desk.png", "It may be raining.")[0].verdict == "unsure"


def test_all_claims_wait_for_the_model_together(team):
    script, waiting = team["main"].script, []
    team["main"].script = lambda request: (
        waiting.append(len(team["main"].requests)) or script(request)
    )
    sightwise.check("desk.png", "There is a cup, a laptop and a dog.")
    assert waiting == [3, 3, 3]


def test_the_commands_print_json_and_draw(cli):
    for _ in range(2):  # A drawing of its own may be replaced.
        code, out, _ = cli("locate", "desk.png", "laptop", "--json", "--draw", "out.png")
    (region,) = json.loads(out)["regions"]
    assert (code, region["label"], region["box"], region["score"]) == (0, "laptop", [*LAPTOP], 0.98)
    drawn = Image.open("out.png")
    assert drawn.getpixel((round(60 * 4.5) + 1, 225)) != drawn.getpixel((450, 225)) == (128,) * 3
    (claim,) = json.loads(cli("check", "desk.png", "There is a laptop.", "--json")[1])["claims"]
    assert (claim["verdict"], claim["evidence"][0]["box"]) == ("supported", [*LAPTOP])
