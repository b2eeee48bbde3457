"""From a reply to an answer. What can't be read is `unparsed`, never guessed."""

import re
from collections.abc import Sequence

from sightwise.core.answer import Answer
from sightwise.core.errors import one_line
from sightwise.core.replies import match_option, without_thinking
from sightwise.core.request import Option, Reply
from sightwise.core.schema import Schema

_CUT_SHORT = {
    "length": "cut short at the token limit; raise --max-tokens",
    "loop": "cut short: the model was repeating itself",
}
_LONGEST_RATED_REPLY = 16
_EMPTY = "the model's reply was empty"


def read_raw(reply: Reply) -> Answer:
    return _text_answer(reply.text, reply)


def read_text(reply: Reply, *, short: bool) -> Answer:
    text = without_thinking(reply.text)
    if short and text.count(".") == 1 + len(re.findall(r"\d\.\d", text)):
        text = text.removesuffix(".")  # "Red." loses its stop, and "U.S.A." keeps them all.
    return _text_answer(text, reply)


def read_option(reply: Reply, options: Sequence[Option]) -> Answer:
    if sum(weights := reply.option_probabilities) > 0:
        best = max(weights)
        return Answer("answered", options[weights.index(best)].text, best / sum(weights))
    if chosen := match_option(reply.text, options):
        return Answer("answered", chosen.text)
    said = without_thinking(reply.text)
    cause = f"the reply names no one choice: {said[:200]!r}" if said else _EMPTY
    return Answer("unparsed", error=_CUT_SHORT.get(reply.finish, cause))


def read_json(reply: Reply, schema: Schema) -> Answer:
    try:
        return Answer("answered", schema.parse(reply.text), error=_CUT_SHORT.get(reply.finish))
    except ValueError as error:
        cause = " ".join(str(error).split())[:300] or one_line(error)
        cause = _CUT_SHORT.get(reply.finish, cause)
        return Answer("unparsed", error=f"the reply doesn't fit the schema: {cause}")


def _text_answer(text: str, reply: Reply) -> Answer:
    if not without_thinking(text):
        return Answer("unparsed", error=_CUT_SHORT.get(reply.finish, _EMPTY))
    # Any long text is improbable word for word, which says nothing of whether it is right.
    confidence = reply.probability if reply.output_tokens <= _LONGEST_RATED_REPLY else None
    return Answer("answered", text, confidence, error=_CUT_SHORT.get(reply.finish))
