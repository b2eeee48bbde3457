"""Split an English text into claims that can each be checked. No model is asked."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from sightwise.core import english
from sightwise.core.english import AUXILIARIES, DETERMINERS, PICTURE_WORDS, number, with_article
from sightwise.grounding.phrases import find_relation

Kind = Literal["object", "count", "attribute", "relation", "statement"]

_NEGATIONS = english.word_set("no not without neither nor never")
_QUANTITIES = english.word_set(
    "group bunch couple pair herd flock lot lots number variety kind type piece slice total set"
)
_FILLERS = english.word_set(
    "exactly only just very clearly currently both all least most more fewer"
)
_SEPARATORS = english.word_set("and , ; : while but whereas nor")
_HEDGES = english.word_set("or if because either may might could would")
_BOUNDS = {
    "at least": (0, None),
    "more than": (1, None),
    "at most": (None, 0),
    "fewer than": (None, -1),
}
_PLACE = re.compile(
    r"(?:on|in|at|to) the (left|right|top|bottom)\b(?! of (?!the (image|pic|photo)))"
)


@dataclass(frozen=True)
class Claim:
    text: str
    kind: Kind
    subject: str = ""
    predicate: str = ""
    """The attribute or the relation."""
    other: str = ""
    bounds: tuple[float, float] = (1, float("inf"))
    """How many there are said to be."""
    negated: bool = False


@dataclass(frozen=True)
class _Mention:
    noun: str
    before: list[str]
    """The words since the last mention."""
    determiner: str


def split_claims(text: str) -> list[Claim]:
    claims: dict[Claim, Claim] = {}
    subject = ""
    for sentence in english.sentences(text):
        tokens = english.words(sentence)
        if subject and tokens[0] in ("it", "he", "she", "they"):
            tokens[:1] = ["the", *subject.split()]
        found = list(_claims(tokens)) if _is_plain(tokens) else []
        subject = found[0].subject if found else subject
        if len(found) <= 1:
            found = [replace(found[0], text=sentence) if found else Claim(sentence, "statement")]
        for claim in found:
            claims.setdefault(replace(claim, text="") if claim.subject else claim, claim)
    return list(claims.values())


def _is_plain(tokens: list[str]) -> bool:
    """False for another language, for a hedge, and for words about words."""
    known = english.FUNCTION_WORDS.intersection(tokens) or len(tokens) < 4
    negated_list = "or" in tokens and _NEGATIONS.intersection(tokens)
    hedges = _HEDGES.intersection(tokens) - ({"or"} if negated_list else set())
    return bool(known) and not hedges and not {"says", "reads"}.intersection(tokens)


def _claims(tokens: list[str]) -> Iterator[Claim]:
    mentions, rest = _mentions(tokens)
    last: _Mention | None = None
    subject: _Mention | None = None
    negated = False
    for index, mention in enumerate(mentions):
        link = [word for word in mention.before if word not in _FILLERS]
        is_listed = bool(link) and set(link) <= _SEPARATORS | {"or"}
        negated = bool(_NEGATIONS.intersection([*link, mention.determiner])) or (
            negated and is_listed and "but" not in link
        )
        following = mentions[index + 1].before if mentions[index + 1 :] else rest
        is_predicate = not mention.determiner and (AUXILIARIES - {"has", "have"}).intersection(link)
        if subject and is_predicate and _only_copula(link) and "there" not in link:
            yield _attribute(subject.noun, mention.noun, negated)
            continue
        if subject and last is not mentions[index - 1] and is_listed and not mention.determiner:
            yield _attribute(subject.noun, mention.noun, negated)  # "is black and white"
            continue
        relation = _relation(link)
        if last and relation in ("made of", "made from"):
            yield _attribute(last.noun, f"{relation} {mention.noun}", negated)
            continue
        says_more = _relation(following) or _only_copula(following)
        if mention.determiner != "the" or not (says_more or (last and relation)):
            yield from _existence(mention, negated and not (relation and "not" in link))
        if last and relation and not (negated and "not" not in link):
            words = f"{'not ' * negated}{relation}"
            text = f"The {last.noun} is {words} the {mention.noun}."
            if relation in ("with", "of"):
                text = f"The {last.noun} {words} the {mention.noun}."
            if relation != "of":
                yield Claim(text, "relation", last.noun, relation, mention.noun, negated=negated)
        last = mention
        subject = subject if subject and not _SEPARATORS.intersection(link) else mention
    if subject and (ending := _ending(rest)):
        yield _attribute(subject.noun, ending, "not" in rest)
    elif last and last.determiner == "the" and len(mentions) == 1:
        yield from _existence(last, "not" in rest)


def _mentions(tokens: list[str]) -> tuple[list[_Mention], list[str]]:
    """The things that a sentence names, and its words after the last of them."""
    mentions, end = [], 0
    for span in english.noun_phrases(tokens):
        kept = [word for word in tokens[span.start : span.stop] if word not in _FILLERS]
        following = tokens[span.stop : span.stop + 1]
        if not kept or set(kept) <= PICTURE_WORDS | {"close", "far"} or kept[-1] in PICTURE_WORDS:
            continue
        if following == ["than"]:
            continue
        before = tokens[end : span.start]
        if kept[-1] in _QUANTITIES and following == ["of"]:
            tokens = [*tokens[: span.start], *["some"] * (len(span) + 1), *tokens[span.stop + 1 :]]
            continue
        determiner = ""
        while before and (before[-1] in DETERMINERS or number(before[-1]) is not None):
            word = before.pop()
            determiner = determiner or word
        mentions.append(_Mention(" ".join(kept), before, determiner))
        end = span.stop
    return mentions, tokens[end:]


def _existence(mention: _Mention, negated: bool) -> Iterator[Claim]:
    noun, count = mention.noun, number(mention.determiner)
    if count is None:
        verb = "is" if with_article(noun) != noun else "are"
        some = with_article(noun) if mention.determiner else noun
        text = f"There {verb} {f'no {noun}' if negated else some}."
        yield Claim(text, "object", noun, negated=negated)
        return
    lead = " ".join(mention.before[-2:])
    low, high = _BOUNDS.get(lead, (0, 0))
    bounds = 0 if low is None else count + low, float("inf") if high is None else count + high
    amount = f"{lead} {mention.determiner}" if lead in _BOUNDS else mention.determiner
    text = f"There {'is' if count == 1 else 'are'} {'not ' * negated}{amount} {noun}."
    yield Claim(text, "count", noun, bounds=bounds, negated=negated)


def _attribute(noun: str, attribute: str, negated: bool) -> Claim:
    verb = "is" if with_article(noun) != noun else "are"
    text = f"The {noun} {verb} {'not ' * negated}{attribute}."
    return Claim(text, "attribute", noun, attribute, negated=negated)


def _only_copula(link: list[str]) -> bool:
    kept = set(link) - _FILLERS - {"not", "that", "which", "appears", "seems", "looks", "to"}
    return bool(link) and kept <= AUXILIARIES


def _relation(link: list[str]) -> str:
    """What joins two mentions, such as "sitting on". Empty if they are only listed."""
    if _SEPARATORS.intersection(link) or "there" in link:
        return ""
    if spatial := find_relation(" ".join([*link, "it"])):
        return spatial[0]
    skipped = (AUXILIARIES - {"has", "have"}) | _NEGATIONS | {"that", "which", "who"}
    kept = ["with" if word in ("has", "have") else word for word in link if word not in skipped]
    kept = [english.ing_form(word) for word in kept]
    kept = kept[1:] if kept[1:] and kept[0] in ("sitting", "resting") else kept
    whole_picture = {"image", "picture", "photo", "scene", "background", "foreground"}
    return "" if whole_picture.intersection(kept) else " ".join(kept)


def _ending(rest: list[str]) -> str:
    """What the last words say of the subject: "sleeping", or "on the left"."""
    if place := _PLACE.search(" ".join(rest)):
        return f"on the {place[1]}"
    said = {"visible", "present", "seen", "shown", "pictured", "appears", "appear", "depicted"}
    return " ".join(word for word in rest if english.looks_like_verb(word) and word not in said)
