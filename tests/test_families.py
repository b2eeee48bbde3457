"""Each family against `generate`, on tiny random weights (pitfall 4)."""

import math
from queue import SimpleQueue

import pytest
import transformers as hf
from PIL import Image

import sightwise
from sightwise.core.request import Request
from sightwise.engine.generate_runner import GenerateRunner
from sightwise.engine.hardware import detect
from sightwise.engine.loading import load_runner
from sightwise.engine.packed_runner import PackedRunner
from sightwise.engine.scheduler import Job, Scheduler
from sightwise.media.loading import load_image
from tests import tiny
from tests.conftest import EXAMPLES
from tests.test_engine import finish

FAST = [build.__name__ for build in tiny.FAST]
OTHER = [build.__name__ for build in tiny.OTHER]

RED, BLUE = (Image.new("RGB", (48, 48), colour) for colour in ("red", "blue"))
WIDE = Image.open(EXAMPLES / "cat.jpg").resize((96, 40))
# Equal sizes share placeholder tokens; uneven prompts and limits move every later position.
CASES = [
    ([RED], "Colour?", 6),
    ([BLUE], "Colour?", 9),
    ([RED], "What colour is this, in a good many more words than before?", 4),
    ([WIDE], "What is it?", 20),
    ([RED, WIDE], "Same?", 6),
    ([WIDE, RED], "Same?", 6),
    *(([BLUE], "Why" + "?" * count, 3) for count in range(1, 11)),
]


def answer_all(runner, cases):
    inbox = SimpleQueue()
    jobs = [
        Job(Request(tuple(map(load_image, images)), prompt, max_tokens=limit, stop_loops=False))
        for images, prompt, limit in cases
    ]
    for job in jobs:
        inbox.put(job)
    scheduler = Scheduler(runner, inbox)
    scheduler._retry_one_by_one = lambda: pytest.fail("a packed pass failed")
    while scheduler.step():
        pass
    return [
        (reply.text, math.log(reply.probability)) for reply in (j.future.result() for j in jobs)
    ]


@pytest.mark.parametrize("family", FAST + OTHER)
def test_packed_reused_and_lone_replies_match_generate(checkpoint, family):
    reference = tiny.Reference(checkpoint(family))
    expected = [reference.answer(*case) for case in CASES]
    swapped = [reference.answer([BLUE], *case[1:])[1] for case in (CASES[0], CASES[2])]
    assert swapped != pytest.approx([expected[0][1], expected[2][1]], abs=0.01), "it is blind"
    expected = [(text, pytest.approx(score, abs=5e-4)) for text, score in expected]

    runner = load_runner(checkpoint(family), "fp32")
    assert isinstance(runner, PackedRunner if family in FAST else GenerateRunner)
    assert answer_all(runner, CASES) == expected
    assert answer_all(runner, CASES[::-1]) == expected[::-1]
    assert [answer_all(runner, [case])[0] for case in CASES[:6]] == expected[:6]


@pytest.mark.parametrize("precision", ["bf16", "int8"])
@pytest.mark.parametrize("family", FAST)
def test_lower_precisions_stay_near_fp32(checkpoint, family, precision):
    if precision == "int8" and not detect().onednn:
        pytest.skip("int8 needs an x86 CPU")
    cases = [(images, prompt, 1) for images, prompt, _ in CASES[:6]]
    exact, rounded = (
        [score for _, score in answer_all(load_runner(checkpoint(family), kind), cases)]
        for kind in ("fp32", precision)
    )
    assert rounded == pytest.approx(exact, abs=0.3)
    assert rounded != exact


@pytest.mark.parametrize("family", FAST + OTHER)
def test_choices_schemas_and_low_detail_work_everywhere(checkpoint, family):
    options = {"model": checkpoint(family), "detail": "low", "max_tokens": 10}
    chosen = sightwise.ask(WIDE, "Which?", choices=["cat", "dog"], **options)
    assert chosen.value in ("cat", "dog")
    assert 0.5 <= chosen.confidence < 1
    schema = {
        "type": "object",
        "properties": {"name": {"type": "string"}, "legs": {"type": "integer", "maximum": 8}},
        "required": ["name", "legs"],
    }
    filled = sightwise.ask(WIDE, "Who?", schema=schema, **options)
    assert isinstance(filled.value["name"], str)
    assert filled.value["legs"] <= 8


@pytest.mark.parametrize("family", ["llama", "qwen2", "qwen3", "mistral"])
def test_a_text_only_model_with_a_shared_preamble_matches_generate(tmp_path, family):
    tokenizer = tiny.make_tokenizer()
    tokenizer.chat_template = "<s>User: {{ messages[0].content }}\nModel:"
    model = hf.AutoModelForCausalLM.from_config(
        hf.AutoConfig.for_model(family, **tiny.text(tokenizer), initializer_range=0.2)
    )
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path)
    requests = [Request((), text, "Some rules first.", max_tokens=8) for text in ("A?", "And B?")]
    tokenizer = hf.AutoTokenizer.from_pretrained(tmp_path)
    futures = finish(load_runner(tmp_path, "fp32"), *requests)
    for request, future in zip(requests, futures, strict=True):
        inputs = tokenizer(f"<s>User: {request.text}\nModel:", return_tensors="pt")
        ids = model.generate(**inputs, max_new_tokens=8)[0, inputs["input_ids"].shape[1] :]
        assert future.result().text == tokenizer.decode(ids, skip_special_tokens=True)


@pytest.mark.parametrize("family", FAST + OTHER[:1])
def test_a_vision_model_takes_a_request_with_no_image(checkpoint, family):
    (future,) = finish(load_runner(checkpoint(family), "fp32"), Request((), "Go", max_tokens=2))
    assert future.result().output_tokens in (1, 2)


@pytest.mark.parametrize("family", ["idefics3", "internvl"])
def test_low_detail_sees_fewer_tokens(checkpoint, family):
    low, full = (
        sightwise.ask(WIDE, "What?", model=checkpoint(family), detail=detail, max_tokens=1)
        for detail in ("low", "full")
    )
    assert low.usage.input_tokens < full.usage.input_tokens
