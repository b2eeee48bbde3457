"""Every method's last step: ask for the answer in the form that the question wants."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from string import ascii_uppercase
from typing import Any

from sightwise.core.answer import Answer
from sightwise.core.forms import wants_short_answer, wants_yes_or_no
from sightwise.core.media import Media
from sightwise.core.question import Question
from sightwise.core.replies import without_thinking
from sightwise.core.request import YES_NO, YES_OR_NO, Option, Reply
from sightwise.core.schema import Schema
from sightwise.methods.outline import outline
from sightwise.methods.reading import read_json, read_option, read_text
from sightwise.models.trace import Trace

SHORT = "Answer with a single word or a short phrase."
EXAMPLE = 'About another image, "{}" had the answer "{}".\n'
PICK_LETTER = "Choices:\n{choices}\nAnswer with the letter."
PICK_NAME = "Answer with one of these, in quotes: {choices}"
FILL_SCHEMA = "Answer briefly, in JSON of this form: {outline}"

MOST_LETTERED = len(ascii_uppercase)

_LEAST_YES_NO_WEIGHT = 0.5

Ask = Callable[..., Awaitable[Reply]]


async def conclude(
    question: Question,
    trace: Trace,
    *,
    media: Sequence[Media] | None = None,
    prompt: str | None = None,
    short: bool | None = None,
    **fields: Any,
) -> Answer:
    """Honours choices and schemas. `media` and `prompt` default to the question's own.

    `fields` go to `Trace.ask`, such as a `role` or a `preamble`.
    """
    shown = question.media if media is None else media
    ask = partial(trace.ask, "answer", shown, prompt or question.text, **fields)
    if schema := question.schema:
        wording = FILL_SCHEMA.format(outline=outline(schema.document))
        instruction = "" if trace.settings.raw else wording
        return read_json(await ask(instruction=instruction, schema=schema.document), schema)
    if question.choices:
        return await _choose(tuple(dict.fromkeys(question.choices)), ask)
    if question.brief is not False and wants_yes_or_no(question.text):
        reply = await ask(instruction=YES_OR_NO, options=YES_NO)
        # The wording can mislead; a model that would say something else gets to say it.
        if not 0 < sum(reply.option_probabilities) < _LEAST_YES_NO_WEIGHT:
            return read_option(reply, YES_NO)
    short = is_brief(question) if short is None else short
    if short and trace.profile:
        shown_first = "".join(EXAMPLE.format(*pair) for pair in trace.profile.examples)
        ask = partial(ask, preamble=shown_first + fields.get("preamble", ""))
    if not (short or wants_yes_or_no(question.text)) and (listener := trace.listener):
        ask = partial(ask, listener=lambda text: listener(without_thinking(text)))
    wording = (trace.profile and trace.profile.instruction) or SHORT
    return read_text(await ask(instruction=wording if short else ""), short=short)


def is_brief(question: Question) -> bool:
    return wants_short_answer(question.text) if question.brief is None else question.brief


def in_full(question: Question) -> str:
    """The question with its choices, for a step that reasons about it."""
    choices = f"\nThe answer is one of: {', '.join(question.choices)}." if question.choices else ""
    return question.text + choices


def lettered(choices: Iterable[str], shown: Iterable[str] | None = None) -> dict[str, Any]:
    """A request's fields for picking one by its letter. `shown` words them for the model."""
    options = tuple(map(Option, ascii_uppercase, choices))
    texts = shown or (option.text for option in options)
    listing = "\n".join(map("{}. {}".format, ascii_uppercase, texts))
    instruction = PICK_LETTER.format(choices=listing)
    return {"instruction": instruction, "reply_start": "Answer:", "options": options}


async def _choose(choices: tuple[str, ...], ask: Ask) -> Answer:
    if len(choices) > MOST_LETTERED:
        instruction = PICK_NAME.format(choices=", ".join(choices))
        schema = Schema.from_document({"type": "string", "enum": list(choices)})
        return read_json(await ask(instruction=instruction, schema=schema.document), schema)
    fields = lettered(choices)
    return read_option(await ask(**fields), fields["options"])
