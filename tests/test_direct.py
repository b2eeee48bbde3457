"""The direct method, through `ask`, on a scripted model."""

import asyncio

import pydantic
import pytest

import sightwise
from sightwise.core.request import Reply
from sightwise.methods.outline import outline

pytestmark = pytest.mark.usefixtures("photos")


def weights(*probabilities):
    return lambda request: Reply("?", option_probabilities=probabilities)


def test_raw_changes_neither_the_question_nor_the_reply(model):
    model.script = lambda request: " Yes.\n"
    assert sightwise.ask("red.png", "Is it red?", raw=True).value == " Yes.\n"
    (request,) = model.requests
    assert (request.text, request.options, request.stop_loops) == ("Is it red?", (), False)


def test_yes_or_no_is_read_from_one_pass(model):
    model.script = weights(0.2, 0.6)
    answer = sightwise.ask("red.png", "Is there a dog?")
    assert (answer.value, answer.confidence, answer.usage.calls) == ("no", pytest.approx(0.75), 1)


def test_a_model_that_would_not_say_yes_or_no_may_say_something_else(model):
    model.script = lambda request: weights(0.01, 0.02)(request) if request.options else "Red."
    assert sightwise.ask("red.png", "Is it red, green?").value == "Red"


@pytest.mark.parametrize(
    "question",
    [
        "Is it red or blue?",
        "Can you describe it?",
        "Is there a dog? If so, name its breed.",
        "Is there a dog, and what colour is it?",
        "Isolate the text.",
    ],
)
def test_these_are_not_yes_or_no_questions(model, question):
    sightwise.ask("red.png", question)
    assert [request.options for request in model.requests] == [()]


@pytest.mark.parametrize("choices", ["cat, dog,cow", ["cat", "dog", "cow"], "cat|dog|cow|dog"])
def test_the_prediction_is_the_chosen_text(model, choices):
    model.script = weights(0.1, 0.3, 0.1)
    answer = sightwise.ask("red.png", "Which?", choices=choices)
    assert (answer.value, answer.confidence) == ("dog", pytest.approx(0.6))


def test_more_choices_than_letters_are_picked_by_name(model):
    model.script = lambda request: f'"{request.schema["enum"][29]}"'
    assert sightwise.ask("red.png", "Which?", choices=[f"n{n}" for n in range(40)]).value == "n29"


@pytest.mark.parametrize(
    ("reply", "value"),
    [(" Red.", "Red"), ("U.S.A.", "U.S.A."), ("3.5.", "3.5"), ("<think>blue</think> red", "red")],
)
def test_short_answers_are_tidied(model, reply, value):
    model.script = lambda request: reply
    assert sightwise.ask("red.png", "What is it?").value == value


@pytest.mark.parametrize("reply", [" ", "<think>maybe red"])
def test_a_reply_with_no_answer_is_unparsed(model, reply):
    model.script = lambda request: reply
    answer = sightwise.ask("red.png", "What is it?")
    assert (answer.status, answer.value) == ("unparsed", None)


@pytest.mark.parametrize(("tokens", "confidence"), [(3, 0.4), (100, None)])
def test_only_short_replies_carry_a_confidence(model, tokens, confidence):
    model.script = lambda request: Reply("A wall", probability=0.4, output_tokens=tokens)
    assert sightwise.ask("red.png", "Describe it.").confidence == confidence


def test_several_images_keep_their_order(model):
    assert sightwise.ask(["blue.png", "red.png"], "Compare").value == "blue red Compare"


class Pet(pydantic.BaseModel):
    name: str = pydantic.Field(description="its species")
    tags: list[str]
    friend: "Pet | None"


def test_a_pydantic_schema_gives_an_instance(model):
    model.script = lambda request: '{"name": "cat", "tags": [], "friend": null}'
    answer = sightwise.ask("red.png", "Who?", schema=Pet)
    assert answer.value == Pet(name="cat", tags=[], friend=None)
    assert answer.to_dict()["prediction"] == {"name": "cat", "tags": [], "friend": None}


def test_the_model_is_shown_an_outline_of_the_schema():
    assert outline(Pet.model_json_schema()) == (
        '{"name": string (its species), "tags": list of strings, "friend": Pet object or null}'
    )


def test_data_that_does_not_validate_is_never_returned(model):
    model.script = lambda request: "5"
    answer = sightwise.ask("red.png", "How many?", schema={"not": {"const": 5}})
    assert (answer.status, answer.value) == ("unparsed", None)


def test_repeats_are_dropped_where_items_must_be_unique(model):
    model.script = lambda request: '["a", "b", "a"]'
    assert sightwise.ask("red.png", "List", schema={"uniqueItems": True}).value == ["a", "b"]


def test_it_works_inside_a_running_loop_as_in_a_notebook(model):
    async def cell():
        return sightwise.ask("red.png", "<b>"), await sightwise.ask_async("blue.png", "Hi")

    blocking, awaited = asyncio.run(cell())
    assert (blocking.value, awaited.value) == ("red <b>", "blue Hi")
    assert "red &lt;b&gt;" in blocking._repr_html_()
