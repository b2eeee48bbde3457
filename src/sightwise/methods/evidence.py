"""Gather what the model, a second model and the detectors say into one ballot."""

import math
import re
from collections.abc import Collection

from sightwise.core import english
from sightwise.core.answer import Answer
from sightwise.core.forms import asked_to_count, asked_to_exist
from sightwise.core.odds import logit
from sightwise.core.question import Question
from sightwise.core.region import Region
from sightwise.core.request import Option, Reply
from sightwise.core.tasks import together
from sightwise.grounding.checking import UNSEEN_SCORE
from sightwise.grounding.counting import COUNTS_AT, chances_of_being_real, chances_of_counts
from sightwise.grounding.locating import SURE, class_of, detections_of
from sightwise.grounding.placing import parse_placing, place
from sightwise.grounding.probes import chance_of_yes
from sightwise.methods.ballots import Ballot, Features
from sightwise.models.trace import SETTING_FREE, Trace
from sightwise.scoring.answers import plain_form

_RIVALS_KEPT = 4
_LEAST_CHANCE = 1e-3
_UNSTATED_CONFIDENCE = 0.9
_LONGEST_SECOND_ANSWER = 12


async def gather(
    question: Question, trace: Trace, own: Answer, reply: Reply, helpers: Collection[str]
) -> Ballot:
    """`own` and `reply` are the model's. `helpers` may hold `validator` and `detector`."""
    sure = _UNSTATED_CONFIDENCE if own.confidence is None else own.confidence
    if own.value in ("yes", "no"):
        ballot = await _yes_or_no(
            question, trace, sure if own.value == "yes" else 1 - sure, helpers
        )
    else:
        ballot = await _open(question, trace, plain_form(own.value), sure, reply, helpers)
    ballot.kind += ", with the validator" * ("validator" in helpers)
    return ballot


async def _yes_or_no(
    question: Question, trace: Trace, chance: float, helpers: Collection[str]
) -> Ballot:
    words = english.words(question.text)
    yes: Features = {"bias": 1, "model": logit(chance), "and": "and" in words, "or": "or" in words}
    ballot = Ballot("yes or no", {"yes": yes, "no": {}}, is_open=False)

    async def validate() -> None:
        second = await chance_of_yes(trace, question.media, question.text, role="validator")
        yes["validator"] = logit(second)

    async def detect() -> None:
        if found := await _instances(question, trace, asked_to_exist(question.text)):
            regions, is_broader = found
            best = logit(max((region.score or 0 for region in regions), default=UNSEEN_SCORE))
            # A person in the picture says little of whether there is a boy, and none says much.
            ballot.kind, yes["detector"] = "presence", min(best, 0) if is_broader else best
            ballot.evidence = [r for r in regions if (r.score or 0) >= SURE] or regions[:1]
        elif placing := parse_placing(question.text):
            support, ballot.evidence = await place(trace, question.media[0], placing)
            yes["place"] = support.get("yes", 0)

    await together(
        step() for role, step in (("validator", validate), ("detector", detect)) if role in helpers
    )
    return ballot


async def _open(
    question: Question, trace: Trace, said: str, sure: float, reply: Reply, helpers: Collection[str]
) -> Ballot:
    words, ballot = english.words(question.text), Ballot("open", {})
    found: dict[str, Features] = {}
    texts = [said, *_rivals(reply), *_alternatives(words)]

    async def validate() -> None:
        fields = SETTING_FREE | {"max_tokens": _LONGEST_SECOND_ANSWER}
        second = await trace.ask(
            "answer", question.media, question.text, role="validator", **fields
        )
        # Its tokenizer leaves spaces around every mark.
        texts.extend([plain_form(re.sub(r" ?([':.-]) ", r"\1", second.text)), *_rivals(second)])

    async def detect() -> None:
        counted = await _instances(question, trace, asked_to_count(question.text))
        if counted and not counted[1]:
            chances = chances_of_counts(chances_of_being_real(counted[0]))
            found.update({str(n): {"counted": p} for n, p in enumerate(chances) if p > 0.05})
            ballot.kind = "count"
            ballot.evidence = [region for region in counted[0] if (region.score or 0) >= COUNTS_AT]
        elif (placing := parse_placing(question.text)) and not placing.side:
            support, ballot.evidence = await place(trace, question.media[0], placing)
            found.update({side: {"place": amount} for side, amount in support.items()})

    await together(
        step() for role, step in (("validator", validate), ("detector", detect)) if role in helpers
    )
    texts = [text for text in [*sorted(texts), *found] if re.search(r"\w", text) or text == said]
    for text in dict.fromkeys([said, *texts, *map(_singular, texts)]):
        is_said = _singular(text) == _singular(said)
        ballot.candidates[text] = {
            "bias": 1,
            "model": _log(_first_token_chance(text, reply)),
            "said": text == said,
            "said, in any number": is_said,
            "model if said": is_said * _log(sure),
            **_form_features(text, words),
            **found.get(text, {}),
        }
    if "validator" in helpers:
        options = tuple(Option(text, text) for text in ballot.candidates)
        weighed = await trace.ask(
            "weigh",
            question.media,
            question.text,
            role="validator",
            options=options,
            **SETTING_FREE,
        )
        for features, chance in zip(
            ballot.candidates.values(), weighed.option_probabilities, strict=False
        ):
            features["validator"] = _log(chance)
    return ballot


async def _instances(
    question: Question, trace: Trace, noun: str | None
) -> tuple[list[Region], bool] | None:
    """The detector's boxes for the noun's class, and whether that is broader than the noun."""
    if not (noun and (known := await class_of(trace, noun))):
        return None
    return await detections_of(trace, question.media[0], known[0]), known[1]


def _form_features(text: str, words: list[str]) -> Features:
    """How well the answer fits the question, whatever the image shows."""
    own, has_or = text.split(), "or" in words
    is_plural, wants_plural = _singular(text) != text, bool({"are", "were"} & {*words[:6]})
    is_offered = {*map(english.singular, own)} <= {*map(english.singular, words)}
    return {
        "either": has_or,
        "offered": has_or and is_offered,
        "needless plural": is_plural and not wants_plural,
        "plural as asked": wants_plural * (1 if is_plural else -1),
        "further words": min(len(own) - 1, 3),
        "fragment": len(text) < 3 and not text.isdigit(),
    }


def _rivals(reply: Reply) -> list[str]:
    return [plain_form(token) for token, _ in reply.rivals[:_RIVALS_KEPT]]


def _alternatives(words: list[str]) -> list[str]:
    """What stands on each side of an "or", as one word and as two."""
    if "or" not in words:
        return []
    before, after = (
        [word for word in part if word not in english.FUNCTION_WORDS and word not in ",;:"]
        for part in (words[: words.index("or")], words[words.index("or") :])
    )
    return [" ".join(part) for part in (before[-1:], after[:1], before[-2:], after[:2])]


def _first_token_chance(text: str, reply: Reply) -> float:
    word = text.partition(" ")[0]
    starts = ((plain_form(token), chance) for token, chance in reply.rivals)
    return sum(p for start, p in starts if start == word or (start[2:] and word.startswith(start)))


def _singular(text: str) -> str:
    first, space, last = text.rpartition(" ")
    return first + space + english.singular(last)


def _log(chance: float) -> float:
    return math.log(chance + _LEAST_CHANCE)
