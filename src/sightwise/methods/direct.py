"""Ask the model once, in the form that suits the question."""

from dataclasses import replace
from string import ascii_uppercase

from sightwise.core.answer import Answer
from sightwise.core.question import Question
from sightwise.core.request import Option
from sightwise.core.schema import Schema
from sightwise.methods.forms import wants_short_answer, wants_yes_or_no
from sightwise.methods.outline import outline
from sightwise.methods.reading import read_json, read_option, read_raw, read_text
from sightwise.methods.trace import Trace

SHORT = "Answer with a single word or a short phrase."
YES_OR_NO = "Answer yes or no."
PICK_LETTER = "Choices:\n{choices}\nAnswer with the letter."
PICK_NAME = "Answer with one of these, in quotes: {choices}"
FILL_SCHEMA = "Answer briefly, in JSON of this form: {outline}"

_YES_NO = (Option("yes", "yes"), Option("no", "no"))
_LEAST_YES_NO_WEIGHT = 0.5


async def direct(question: Question, trace: Trace) -> Answer:
    if not trace.settings.raw:
        question = replace(question, text=question.text.strip())
    if question.schema:
        return await _fill_schema(question, question.schema, trace)
    if question.choices:
        return await _choose(question, trace)
    media, text = question.media, question.text
    if trace.settings.raw:
        return read_raw(await trace.ask("answer", media, text))
    if wants_yes_or_no(text):
        reply = await trace.ask("yes or no", media, text, instruction=YES_OR_NO, options=_YES_NO)
        # The wording can mislead; a model that would say something else gets to say it.
        if sum(reply.option_probabilities) >= _LEAST_YES_NO_WEIGHT:
            return read_option(reply, ("yes", "no"))
    short = wants_short_answer(text)
    reply = await trace.ask("answer", media, text, instruction=SHORT if short else "")
    return read_text(reply, short=short)


async def _choose(question: Question, trace: Trace) -> Answer:
    media, text, choices = question.media, question.text, tuple(dict.fromkeys(question.choices))
    if len(choices) > len(ascii_uppercase):
        instruction = PICK_NAME.format(choices=", ".join(choices))
        schema = Schema.from_document({"enum": list(choices)})
        reply = await trace.ask(
            "choose", media, text, instruction=instruction, schema=schema.document
        )
        return read_json(reply, schema)
    options = tuple(map(Option, ascii_uppercase, choices))
    listing = "\n".join(f"{option.label}. {option.text}" for option in options)
    instruction = PICK_LETTER.format(choices=listing)
    reply = await trace.ask(
        "choose", media, text, instruction=instruction, reply_start="Answer:", options=options
    )
    return read_option(reply, choices)


async def _fill_schema(question: Question, schema: Schema, trace: Trace) -> Answer:
    wording = FILL_SCHEMA.format(outline=outline(schema.document))
    reply = await trace.ask(
        "answer",
        question.media,
        question.text,
        instruction="" if trace.settings.raw else wording,
        schema=schema.document,
    )
    return read_json(reply, schema)
