"""A real OpenAI-compatible server: start `llama-server` with a vision model, and name it below."""

import os

import pytest

import sightwise
from tests.conftest import EXAMPLES

URL = os.environ.get("SIGHTWISE_TEST_SERVER")

pytestmark = pytest.mark.skipif(not URL, reason="set SIGHTWISE_TEST_SERVER to a llama-server's /v1")


def ask(question, **options):
    return sightwise.ask(EXAMPLES / "cat.jpg", question, model="local", base_url=URL, **options)


def test_text_choices_and_a_schema():
    assert "cat" in ask("What animal is this?").value.lower()
    chosen = ask("Is there a cat?")
    assert (chosen.value, chosen.confidence > 0.5, chosen.usage.cost) == ("yes", True, None)
    assert ask("What is this?", choices="dog,cat").value == "cat"
    schema = {
        "type": "object",
        "properties": {"animal": {"type": "string"}},
        "required": ["animal"],
    }
    assert "cat" in ask("What is this?", schema=schema).value["animal"].lower()


def test_a_method_with_a_text_only_step():
    answer = ask("What animal is this?", method="resolve")
    assert (answer.status, answer.usage.calls) == ("answered", 2)
