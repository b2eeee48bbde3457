"""Pretrained weights on the sample photos. They download on first use."""

import asyncio
import json
import math
import signal
import subprocess
import sys
from functools import partial
from typing import Literal

import pydantic
import pytest
import torch
import transformers
from PIL import Image

import sightwise
from benchmarks import drawn
from sightwise.core.settings import DEFAULT_MODEL, Settings
from sightwise.evals.judging import cosines
from sightwise.models.team import open_team
from sightwise.models.weights import find_weights
from tests import tiny
from tests.conftest import EXAMPLES

pytestmark = pytest.mark.real_model

BLIP = "Salesforce/blip-vqa-base"
CAT, COFFEE, ROCKET = (EXAMPLES / f"{name}.jpg" for name in ("cat", "coffee", "rocket"))


def test_the_readme_question_is_answered():
    assert sightwise.ask(CAT, "What animal is this?").value.lower() == "cat"


@pytest.mark.parametrize("model", [DEFAULT_MODEL, BLIP])
def test_yes_no_and_choices_follow_the_photo(model):
    def answers(question, **options):
        options |= {"model": model, "detail": "low"}
        return [sightwise.ask(image, question, **options).value for image in (CAT, COFFEE)]

    assert answers("Is there a cat?") == ["yes", "no"]
    assert answers("What is this?", choices="rocket,coffee,cat") == ["cat", "coffee"]


def test_a_pydantic_model_is_filled_from_the_photo():
    class Subject(pydantic.BaseModel):
        name: str
        kind: Literal["vehicle", "animal", "drink"]

    subject = sightwise.ask(CAT, "What is this?", schema=Subject, detail="low").value
    assert "cat" in subject.name.lower()
    assert subject.kind == "animal"


def test_fp32_writes_what_generate_writes():
    reference = tiny.Reference(find_weights(DEFAULT_MODEL).folder)
    for paths in ([CAT], [COFFEE, CAT]):
        images = [*map(Image.open, paths)]
        expected, _ = reference.answer(images, "What do you see?", 16, do_image_splitting=False)
        options = {"raw": True, "detail": "low", "precision": "fp32", "max_tokens": 16}
        assert sightwise.ask(paths, "What do you see?", **options).value == expected


def test_blip_writes_what_generate_writes():
    folder, question = find_weights(BLIP).folder, "What colour is the saucer?"
    processor = transformers.AutoProcessor.from_pretrained(folder)
    model = transformers.BlipForQuestionAnswering.from_pretrained(folder, dtype=torch.float32)
    inputs = processor(Image.open(COFFEE), question, return_tensors="pt")
    (ids,) = model.generate(**inputs, max_new_tokens=16)
    answer = sightwise.ask(COFFEE, question, model=BLIP, precision="fp32")
    assert answer.value == processor.decode(ids, skip_special_tokens=True)


def test_blip_answers_alike_alone_and_in_a_batch():
    questions = [
        "Hot?",
        "What is the thing that lies on the saucer made of?",
        "What is in the cup?",
    ]
    ask = partial(sightwise.ask_async, COFFEE, model=BLIP, precision="fp32", cache=False)
    asked = [
        partial(ask, q, choices=choices)
        for q in questions
        for choices in ((), "tea,stainless steel")
    ]

    async def both_ways():
        return [await one() for one in asked], await asyncio.gather(*(one() for one in asked))

    for alone, batched in zip(*asyncio.run(both_ways()), strict=True):
        assert (batched.value, batched.confidence) == (
            alone.value,
            pytest.approx(alone.confidence, rel=1e-3),
        )


def test_things_are_found_in_and_outside_the_detectors_classes_and_outlined():
    cup, saucer = sightwise.locate(COFFEE, ["cup", "saucer", "dog", "piano"], polygon=16)
    assert cup.box == pytest.approx((172, 18, 410, 290), abs=25)
    assert saucer.box == pytest.approx((78, 70, 482, 390), abs=25)
    # The cup is round, so its outline stays clear of its box's corners.
    assert min(math.dist(point, cup.box[:2]) for point in cup.polygon) > 25


def test_a_class_that_the_detector_lists_but_never_learned_is_still_looked_for():
    assert sightwise.locate(COFFEE, "plate", detail="low")


def test_claims_are_checked_against_the_photo():
    text = "There is one cup. The spoon is left of the cup. There is a laptop."
    verdicts = [claim.verdict for claim in sightwise.check(COFFEE, text, detail="low")]
    assert verdicts == ["supported", "contradicted", "contradicted"]


def test_svpr_writes_a_program_and_computes_its_answer():
    question = "Is the spoon to the right of the cup?"
    answer = sightwise.ask(COFFEE, question, method="svpr:no-graph", detail="low")
    assert (answer.value, {region.label for region in answer.evidence}) == ("yes", {"cup", "spoon"})


def test_a_text_only_model_can_be_the_analyser():
    roles = {"analyser": "distilbert/distilgpt2"}
    answer = sightwise.ask(CAT, "What animal is this?", method="sar", roles=roles, detail="low")
    (analysis,) = (step for step in answer.steps if step.model == roles["analyser"])
    assert ("cat" in analysis.reply.text, answer.value.lower()) == (True, "cat")


def test_ctrl_c_stops_a_run_and_the_same_command_finishes_it(tmp_path):
    options = ["-q", "Is there a cat?", "-o", tmp_path / "out.jsonl", "--detail", "low", "--json"]
    command = [sys.executable, "-m", "sightwise", "run", EXAMPLES, *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        assert run.stderr.readline() == "0/3 rows\n"
        run.send_signal(signal.SIGINT)
        assert run.stderr.read() == "Stopped. Run the same command to continue.\n"
    assert run.returncode == 130
    assert json.loads(subprocess.check_output(command))["answered"] == 3
    rows = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert [row["prediction"] for row in rows] == ["yes", "no", "no"]


def test_the_defaults_read_small_print_on_a_page_and_on_a_sign(tmp_path):
    page, sign = (
        list(found)[:2] for found in (drawn.pages(tmp_path, 1), drawn.signs(tmp_path, [ROCKET], 1))
    )
    for example in (*page, *sign):
        assert sightwise.ask(example.images, example.question).value == example.answers[0]
    assert sightwise.ask(page[0].images, page[0].question, detail="low").value != page[0].answers[0]


def test_auto_reads_sides_from_boxes():
    answer = sightwise.ask(COFFEE, "Is the spoon to the left or to the right of the cup?")
    assert (answer.value, answer.calibrated) == ("Right", True)
    assert [region.label for region in answer.evidence] == ["spoon", "cup"]


def test_the_embedder_ranks_by_meaning():
    async def rank():
        async with open_team(Settings()) as team:
            return await cosines(
                team, "A man rides a bicycle.", ["Soup is hot.", "Someone is cycling."]
            )

    far, near = asyncio.run(rank())
    assert far < 0.2 < 0.5 < near
