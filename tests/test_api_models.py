"""Each provider's real SDK against a mock of its wire format (pitfalls 1, 2, 7 and 10)."""

import base64
import io
import json
import math
import os
import re
from pathlib import Path

import pytest
from PIL import Image

import sightwise
from sightwise import CostLimitError, InputError, ModelError
from sightwise.models.api import batches, failures
from tests.conftest import KEY
from tests.mock_api import Say
from tests.test_tables import read, write

pytestmark = pytest.mark.usefixtures("photos")

OPENAI, ANTHROPIC = "openai:gpt-4o", "anthropic:claude-sonnet-4-5"
BEDROCK = "bedrock:us.anthropic.claude-sonnet-4-5-20250929-v1:0"
GOOGLE, OLLAMA = "google:gemini-2.5-flash", "ollama:llava"
COST = 0.0035
"""Of one mock reply from gpt-4o, at $2.50 in and $10 out per million tokens."""

every_provider = pytest.mark.parametrize(
    "name", [OPENAI, ANTHROPIC, BEDROCK, GOOGLE, OLLAMA], ids=lambda name: name.partition(":")[0]
)


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The pauses between tries, noted in place of being waited out."""
    noted = []

    async def note(seconds):
        noted.append(seconds)

    monkeypatch.setattr(failures, "sleep", note)
    monkeypatch.setattr(batches, "FIRST_POLL_SECONDS", 0.001)
    return noted


def ask(api, name=OPENAI, question="What is it?", image="red.png", **options):
    return sightwise.ask(image, question, model=name, base_url=api.url, **options)


def run(api, count, name=OPENAI, **options):
    rows = [{"image": "red.png", "question": f"What is q{n}?"} for n in range(count)]
    return sightwise.run(
        write(Path("in.csv"), rows), "out.jsonl", model=name, base_url=api.url, **options
    )


def number_in(body):
    return int(re.search(r"What is q(\d+)", json.dumps(body))[1])


def image_in(body):
    data = re.search(r"[/_]9j[/_][\w+/=-]+", json.dumps(body))[0]
    return Image.open(io.BytesIO(base64.urlsafe_b64decode(data + "==")))


@every_provider
def test_an_answer_has_tokens_and_cost_and_is_then_cached(api, name):
    answer = ask(api, name)
    assert (answer.value, answer.usage.input_tokens, answer.usage.output_tokens) == (
        "cat",
        1000,
        100,
    )
    assert answer.usage.cost == 0 if name == OLLAMA else 0 < answer.usage.cost < 0.01
    assert ask(api, name).usage.cost == 0
    (body,) = api.bodies
    sent = json.dumps(body)
    assert re.search(r"[/_]9j[/_]", sent).start() < sent.index("What is it?")


def test_an_unlisted_model_has_an_unknown_cost_and_takes_no_cost_limit(api):
    assert ask(api, "my-model").usage.cost is None
    assert api.bodies[0]["model"] == "my-model"
    with pytest.raises(InputError, match="needs a price"):
        ask(api, "my-model", max_cost=1)


def test_another_server_is_another_cache_entry(api):
    ask(api)
    sightwise.ask("red.png", "What is it?", model=OPENAI, base_url=f"{api.url}/other")
    assert len(api.bodies) == 2


@every_provider
def test_a_large_photo_is_shrunk_turned_and_stripped(api, name):
    exif = Image.Exif()
    exif[0x0112], exif[0x013B] = 6, "Somebody"
    Image.new("RGB", (4000, 3000)).save("large.jpg", exif=exif)
    ask(api, name, image="large.jpg")
    sent = image_in(api.bodies[0])
    assert sent.width / sent.height == pytest.approx(0.75, abs=0.01)
    assert 1_000_000 < sent.width * sent.height <= (1_150_000 if "claude" in name else 2048**2)
    assert not sent.getexif()


@pytest.mark.parametrize(
    ("name", "mark"),
    [(OPENAI, "prompt_cache_key"), (ANTHROPIC, "cache_control"), (BEDROCK, "cachePoint")],
)
def test_the_providers_prompt_cache_covers_the_image(api, name, mark):
    ask(api, name)
    sent = json.dumps(api.bodies[0])
    assert mark in (sent if name == OPENAI else sent[: sent.index("What is it?")])


@every_provider
def test_a_constant_429_gets_three_requests_and_retry_after_is_honoured(api, name, waits):
    api.says(Say("slow down", status=429, headers={"Retry-After": "7.5"}))
    answer = ask(api, name)
    assert (answer.status, answer.value, len(api.bodies)) == ("failed", None, 3)
    assert "429" in answer.error
    assert waits == [7.5, 7.5]


@every_provider
def test_a_500_is_tried_again_and_a_400_is_not(api, name):
    api.says(Say(status=500), Say("dog"), Say("image too large", status=400))
    assert ask(api, name).value == "dog"
    assert "image too large" in ask(api, name, "What else?").error
    assert len(api.bodies) == 3


@every_provider
def test_a_time_out_is_tried_again_then_fails_the_row(api, name):
    ask(api, name, "Warm up")
    api.says(Say(delay=1))
    answer = ask(api, name, timeout=0.3, attempts=2)
    assert (answer.status, len(api.bodies)) == ("failed", 3)
    assert "timed out" in answer.error


@every_provider
def test_each_kind_of_failure_has_its_status_and_none_is_cached(api, name):
    troubles = {2: Say(status=500), 4: Say(""), 6: Say("I can't.", finish="refusal")}
    api.script = lambda body: troubles.get(number_in(body), Say())
    summary = run(api, 10, name)
    assert (summary.answered, summary.failed, summary.unparsed, summary.abstained) == (7, 1, 1, 1)
    assert [n for n, row in enumerate(read("out.jsonl")) if row["prediction"] is None] == [2, 4, 6]
    Path("out.jsonl").unlink()
    api.says(Say())
    api.bodies.clear()
    assert run(api, 10, name).answered == 10
    assert sorted(map(number_in, api.bodies)) == [2, 4, 6]


@every_provider
def test_a_cut_off_reply_is_marked_and_reasoning_is_never_the_answer(api, name):
    api.says(
        Say("A red", "length"),
        Say("", "length", thought="maybe A"),
        Say("<think>maybe A", "length"),
    )
    assert "cut short" in ask(api, name).error
    for question in ("Which?", "Which one?"):
        answer = ask(api, name, question, choices="cat,dog", thinking=2000)
        assert (answer.status, answer.value) == ("unparsed", None)
        assert "cut short" in answer.error


@every_provider
def test_a_wrong_key_stops_the_run_at_once(api, name):
    api.says(Say(f"Incorrect key {KEY}", status=403 if name == BEDROCK else 401))
    with pytest.raises(ModelError, match="refused the key") as caught:
        run(api, 50, name, concurrency=2)
    assert len(api.bodies) <= 2
    assert KEY not in str(caught.value)


def test_a_spent_quota_stops_the_run_at_once(api):
    api.says(Say("You exceeded your current quota", status=429, code="insufficient_quota"))
    with pytest.raises(ModelError, match="quota"):
        run(api, 50, concurrency=1)
    assert len(api.bodies) == 1


def test_a_missing_key_gets_one_line(api, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.delenv("ANTHROPIC_AUTH_TOKEN", raising=False)
    with pytest.raises(ModelError, match=r"set ANTHROPIC_API_KEY$"):
        ask(api, ANTHROPIC)


def test_no_key_reaches_a_stored_file(api):
    api.script = lambda body: Say(f"echo {KEY}", status=(200, 400)[number_in(body)])
    run(api, 2)
    files = [Path("out.jsonl"), *Path(os.environ["SIGHTWISE_HOME"]).rglob("*.sqlite*")]
    stored = b"".join(path.read_bytes() for path in files)
    assert b"echo [key]" in stored
    assert KEY.encode() not in stored


@pytest.mark.parametrize(
    ("name", "sent"),
    [
        (ANTHROPIC, '"budget_tokens": 3000'),
        (BEDROCK, '"budget_tokens": 3000'),
        (GOOGLE, 'udget": 3000'),
        ("openai:gpt-5", '"reasoning_effort": "medium"'),
    ],
)
def test_thinking_gets_its_own_budget(api, name, sent):
    api.says(Say(thought="dog, perhaps"))
    assert ask(api, name, thinking=3000, max_tokens=50).value == "cat"
    body = json.dumps(api.bodies[0])
    assert sent in body
    assert re.search(r'okens": 3050', body)
    assert "temperature" not in body


@every_provider
def test_structured_output_is_asked_for_and_validated(api, name):
    api.says(Say('```json\n{"value": [1, 2]}\n```'), Say('{"value": ["x"]}'))
    schema = {"type": "array", "items": {"type": "integer"}}
    assert ask(api, name, schema=schema).value == [1, 2]
    assert "properties" in json.dumps(api.bodies[0])
    assert ask(api, name, "Again", schema=schema).status == "unparsed"


@pytest.mark.parametrize("name", [OPENAI, GOOGLE, OLLAMA])
def test_logprobs_give_a_confidence(api, name):
    api.says(Say("B", rivals={"B": math.log(0.6), "A": math.log(0.2), "The": math.log(0.2)}))
    answer = ask(api, name, choices="cat,dog")
    assert (answer.value, answer.confidence) == ("dog", pytest.approx(0.75))
    assert "ogprobs" in json.dumps(api.bodies[0])


def test_a_server_that_refuses_logprobs_is_asked_without(api):
    refusal = Say("logprobs is not supported", status=400)
    api.script = lambda body: refusal if body.get("logprobs") else Say()
    assert run(api, 3, concurrency=1).answered == 3
    assert len(api.bodies) == 4


@pytest.mark.parametrize(
    ("choices", "reply", "value"),
    [
        ("", "Yes.", "yes"),
        ("", "**No**, it is a dog.", "no"),
        ("", "Not sure", None),
        ("", "No idea", None),
        ("ant,bee,cow", "Based on it, (C)", "cow"),
        ("ant,bee,cow", "The answer is B.", "bee"),
        ("ant,bee,cow", "A cow is grazing.", "cow"),
        ("ant,bee,cow", "Because of the light, I cannot tell.", None),
        ("ant,bee,cow", "Either (A) or (B)", None),
        ("ant,bee,cow", "It is not a bee.", None),
    ],
)
def test_a_choice_is_read_from_words_and_never_guessed(api, choices, reply, value):
    api.says(Say(reply))
    answer = ask(api, question="Is it so?", choices=choices)
    assert (answer.value, answer.confidence, answer.steps[0].reply.text) == (value, None, reply)


def test_requests_in_flight_are_bounded(api):
    api.says(Say(delay=0.2))
    run(api, 12, concurrency=4)
    assert api.most_open == 4


def test_each_try_waits_for_the_rate_limit(api, monkeypatch):
    paces = []

    async def acquire(limiter):
        paces.append(limiter.time_period / limiter.max_rate)

    monkeypatch.setattr("aiolimiter.AsyncLimiter.acquire", acquire)
    api.says(Say(status=500), Say())
    run(api, 2, rpm=30)
    assert paces == [2, 2, 2]


def test_max_cost_stops_a_run_that_then_resumes(api):
    with pytest.raises(CostLimitError, match="run it again"):
        run(api, 30, max_cost=10.5 * COST, cache=False)
    assert len(api.bodies) == len(read("out.jsonl")) == 10
    summary = run(api, 30, cache=False)
    assert (summary.resumed, len(api.bodies)) == (10, 30)
    assert summary.cost == pytest.approx(20 * COST)


@pytest.mark.parametrize("name", [OPENAI, ANTHROPIC])
def test_a_batch_costs_half_and_takes_a_round_for_each_step(api, name):
    full = ask(api, name).usage.cost
    api.script = lambda body: Say(
        f"r{number_in(body)}", status=500 if number_in(body) == 1 else 200
    )
    summary = run(api, 4, name, method="resolve", batch=True, cache=False)
    rows = read("out.jsonl")
    assert [row["prediction"] for row in rows] == ["r0", None, "r2", "r3"]
    assert ([len(batch) for batch in api.batches], len(api.bodies)) == ([4, 3], 1)
    assert (rows[0]["usage"]["cost"], summary.cost) == pytest.approx((full, 3 * full))


@pytest.mark.parametrize("name", [OPENAI, ANTHROPIC])
def test_a_stopped_run_collects_its_batch_and_does_not_send_another(api, name):
    api.polling = Say(status=401)
    with pytest.raises(ModelError):
        run(api, 3, name, batch=True)
    api.polling = Say()
    assert run(api, 3, name, batch=True).answered == 3
    assert len(api.batches) == 1


def test_max_cost_holds_for_batches(api):
    with pytest.raises(CostLimitError):
        run(api, 30, batch=True, max_cost=0.02)
    assert 0 < sum(map(len, api.batches)) * COST / 2 <= 0.02
