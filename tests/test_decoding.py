"""Loops stop early (pitfall 14), and structured replies end valid, on scripted logits."""

import json

import jsonschema
import pytest
import torch

from sightwise import InputError
from sightwise.core.request import Request
from sightwise.engine.sequence import Sequence
from sightwise.engine.vocabulary import Vocabulary
from sightwise.methods.reading import read_text
from tests import tiny

TOKENIZER = tiny.make_tokenizer()
VOCABULARY = Vocabulary(TOKENIZER, len(TOKENIZER), [TOKENIZER.eos_token_id])


def decode(next_logits, **fields):
    sequence = Sequence(Request((), "", **fields), VOCABULARY, [0], 100_000)
    while not sequence.reply:
        sequence.advance(next_logits(sequence.generated))
    return sequence.reply


def liking(*tokens):
    logits = torch.zeros(len(TOKENIZER))
    logits[list(tokens)] = torch.arange(len(tokens), 0, -1) * 20.0
    return logits


def recite(text, **fields):
    script = [*TOKENIZER.encode(text), TOKENIZER.eos_token_id]
    return decode(lambda written: liking(script[len(written)]), max_tokens=5000, **fields)


def test_a_repeated_phrase_is_stopped_early_and_marked():
    reply = recite("A cat. " + "It sits on the mat. " * 200)
    assert reply.finish == "loop"
    assert reply.text.count("mat") < 10
    assert "repeating itself" in read_text(reply, short=False).error


@pytest.mark.parametrize(
    "text", ["$4.99\n" * 30, "| Green tea | $4.99 |\n" * 30, "yes, " * 30, "=" * 80 + "\nTotal"]
)
def test_a_table_that_really_repeats_is_left_whole(text):
    reply = recite(text)
    assert (reply.text, reply.finish) == (text, "stop")


def test_thinking_that_the_template_opened_has_its_own_budget_and_is_no_answer():
    request = Request((), "", max_tokens=5, thinking=20)
    sequence = Sequence(request, VOCABULARY, TOKENIZER.encode("Model: <think>\n"), 1000)
    while not sequence.reply:
        sequence.advance(liking(*TOKENIZER.encode("A")))
    assert sequence.reply.output_tokens == 25
    assert read_text(sequence.reply, short=True).status == "unparsed"


def test_raw_replies_are_never_stopped():
    assert recite("It sits on the mat. " * 20, stop_loops=False).finish == "stop"


def fields(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


TEXT = {"type": "string"}
SCHEMAS = [
    fields(name=TEXT, count={"type": "integer", "minimum": 1, "maximum": 9}),
    fields(items={"type": "array", "minItems": 2, "items": fields(a=TEXT, b={"enum": [1, "x"]})}),
    fields(code={"type": "string", "pattern": "^[A-Z]{2}-[0-9]+$"}, long=TEXT | {"minLength": 30}),
    fields(either={"anyOf": [{"type": "null"}, {"type": "number"}]}, free={"type": "object"}),
    {"allOf": [fields(a=TEXT), fields(b=TEXT)]},
    {"type": "object", "properties": {"a": TEXT}, "required": ["a", "unnamed"]},
    {"type": "object", "properties": {"child": {"$ref": "#"}}},
    {"type": "array", "items": {"type": "boolean"}},
    {"type": "number"},
    TEXT,
]


@pytest.mark.parametrize("limit", [1, 7, 60])
@pytest.mark.parametrize("schema", SCHEMAS)
def test_random_logits_still_give_valid_data(schema, limit):
    for seed in range(5):
        torch.manual_seed(seed)
        reply = decode(lambda _: torch.randn(len(TOKENIZER)), schema=schema, max_tokens=limit)
        assert jsonschema.Draft202012Validator(schema).is_valid(json.loads(reply.text))


def test_a_runaway_field_leaves_room_for_the_next_and_no_key_is_invented():
    logits = liking(*TOKENIZER.encode('x,"'))
    reply = decode(lambda _: logits, schema=fields(first=TEXT, second=TEXT), max_tokens=30)
    value = json.loads(reply.text)
    assert (reply.finish, list(value)) == ("length", ["first", "second"])
    assert value["second"].startswith("x" * 20)


def test_a_schema_that_nothing_fits_is_refused():
    with pytest.raises(InputError, match="can't be enforced"):
        recite("", schema={"type": "integer", "minimum": 2, "maximum": 1})
