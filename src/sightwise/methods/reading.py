"""From a reply to an answer. What can't be read is `unparsed`, never guessed."""

import re
from collections.abc import Sequence

from sightwise.core.answer import Answer
from sightwise.core.errors import one_line
from sightwise.core.request import Reply
from sightwise.core.schema import Schema

_CUT_SHORT = {
    "stop": None,
    "length": "cut short at the token limit; raise --max-tokens",
    "loop": "cut short: the model was repeating itself",
}
_LONGEST_RATED_REPLY = 16
_THINKING = re.compile(r"\A.*</think>|<think>.*\Z", re.DOTALL)


def read_raw(reply: Reply) -> Answer:
    return _text_answer(reply.text, reply)


def read_text(reply: Reply, *, short: bool) -> Answer:
    text = _THINKING.sub("", reply.text).strip()
    if short and text.count(".") == 1 + len(re.findall(r"\d\.\d", text)):
        text = text.removesuffix(".")  # "Red." loses its stop, and "U.S.A." keeps them all.
    return _text_answer(text, reply)


def read_option(reply: Reply, values: Sequence[str]) -> Answer:
    weights = reply.option_probabilities
    if not sum(weights) > 0:
        return Answer("unparsed", error="the model gave no weight to any of the choices")
    best = max(weights)
    return Answer("answered", values[weights.index(best)], best / sum(weights))


def read_json(reply: Reply, schema: Schema) -> Answer:
    try:
        return Answer("answered", schema.parse(reply.text), error=_CUT_SHORT[reply.finish])
    except ValueError as error:
        cause = " ".join(str(error).split())[:300] or one_line(error)
        return Answer("unparsed", error=f"the reply doesn't fit the schema: {cause}")


def _text_answer(text: str, reply: Reply) -> Answer:
    if not text.strip():
        return Answer("unparsed", error=_CUT_SHORT[reply.finish] or "the model's reply was empty")
    # Any long text is improbable word for word, which says nothing of whether it is right.
    confidence = reply.probability if reply.output_tokens <= _LONGEST_RATED_REPLY else None
    return Answer("answered", text, confidence, error=_CUT_SHORT[reply.finish])
