"""Take apart a phrase such as "the red cup left of the laptop"."""

from __future__ import annotations

import re
from dataclasses import dataclass

from sightwise.core.english import DETERMINERS, noun_phrases, number, words

_SPATIAL = {
    "left of": r"(?:(?:to|on|at) )?(?:the )?left(?: side)? of",
    "right of": r"(?:(?:to|on|at) )?(?:the )?right(?: side)? of",
    "above": r"above|over|higher than",
    "below": r"below|under|underneath|beneath|lower than",
    "larger than": r"(?:larger|bigger) than",
    "smaller than": r"smaller than",
    "near": r"near|next to|beside|by|close to|alongside",
}
_EXTREMES = {
    "left": "left|leftmost",
    "right": "right|rightmost",
    "top": "top|upper|topmost|highest",
    "bottom": "bottom|lower|lowest",
    "middle": "middle|centre|center|central",
    "largest": "largest|biggest|larger|bigger|closest|nearest",
    "smallest": "smallest|smaller|farthest|furthest",
}
_PLACE = "|".join(f"(?P<{name}>{pattern})" for name, pattern in _EXTREMES.items())
_OF_PICTURE = r"(?: side| half| corner)?(?: of the (?:image|picture|photo|frame))?"
_LEADING_PLACE = re.compile(rf"^(?:far |very )?(?:{_PLACE})(?: most)? (?!hat\b|hand\b)")
_TRAILING_PLACE = re.compile(rf"(?: (?:on|in|at|to))?(?: the)?(?: far)? (?:{_PLACE}){_OF_PICTURE}$")


@dataclass(frozen=True)
class Phrase:
    text: str
    """All of it but the extreme and the spatial relation: what a crop of the thing would show."""
    noun: str
    """The thing with its adjectives, which is how `text` starts."""
    extreme: str | None = None
    relation: str | None = None
    anchor: Phrase | None = None


def parse_phrase(phrase: str) -> Phrase:
    tokens = [word for word in words(phrase) if word not in ",;:"]
    while len(tokens) > 1 and (tokens[0] in DETERMINERS or number(tokens[0]) is not None):
        del tokens[0]
    text, extreme, relation, anchor = " ".join(tokens), None, None, None
    of_picture = re.search(r" of the (image|picture|photo|frame)$", text)
    if not of_picture and (found := find_relation(text)) and found[1].start():
        relation, where = found
        text, anchor = text[: where.start()].strip(), parse_phrase(text[where.end() :])
        text = re.sub(r" (that |which )?(is|are)$", "", text)
    if place := _LEADING_PLACE.search(text) or _TRAILING_PLACE.search(text):
        text, extreme = text[: place.start()] + text[place.end() :], place.lastgroup
    tokens = ["the", *text.split()]
    spans = noun_phrases(tokens)
    noun = " ".join(tokens[1 : spans[0].stop]) if spans else text
    if re.match(rf"{re.escape(noun)} and \w+ \w", text) and " " not in noun:
        noun = " ".join(tokens[1 : spans[1].stop]) if spans[1:] else noun  # "black and white cat"
    return Phrase(text, noun, extreme, relation, anchor)


def find_relation(text: str) -> tuple[str, re.Match[str]] | None:
    """The first relation in the text that can be read from two boxes."""
    found = [
        (name, match)
        for name, pattern in _SPATIAL.items()
        if (match := re.search(rf"\b(?:{pattern})(?= \w)", text))
    ]
    return min(found, key=lambda item: item[1].start(), default=None)
