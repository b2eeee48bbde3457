"""Take a request for an output apart: what the decoder gets, and what the model is asked first."""

import re
from typing import NamedTuple

from sightwise.chat.routing import Wish, bare, quoted
from sightwise.core import english

DESCRIBE = "Describe this image in one sentence."

_OPENING = re.compile(
    r"^(?:i(?:'d| would)? (?:just |only )?(?:want|need|like|love)(?: to (?:see|hear))?|"
    r"let me (?:see|hear)|"
    r"(?:make|create|generate|produce|give|show|draw|render|play|get)(?: me)?) ",
    re.IGNORECASE,
)
_AIMING = re.compile(
    r"\b(?:crop(?:ped)?|zoom(?: in)?|clos(?:e[- ]?up|e in)|cut|extract|isolate|enlarge|blow up|"
    r"magnify|trim|keep|put|add|highlight|mark(?:ed)?|outline|annotate|point|locate|detect|"
    r"^(?:circle|label|box|frame|clip|save|export|grab|pull|replay)|out|down|just|only|where|"
    r"all|each|every|is|are|appears?|"
    r"(?:an? )?(?:bounding )?(?:box(?:es)?|rectangles?|circles?) (?:around|on|for|over)|"
    r"(?:(?:in|on|of|from) )?(?:the|this|an?) (?:cropped )?"
    r"(?:image|picture|photo|video|recording|audio)|"
    r"(?:the|an?) (?:part|bit|scene|section|segment|moment|clip|excerpt|crop)(?: showing)?)\b",
    re.IGNORECASE,
)
_LINKING = re.compile(r"^(?:(?:an?|on|in|into|to|of|with|around|about|from|for)\b\s*)+", re.I)
_ALOUD = re.compile(
    r"\b(?:out loud|aloud|(?:in|with|by|as|using) (?:an? |your )?"
    r"(?:voice|speech|audio)\b(?: message)?|spoken)\b",
    re.IGNORECASE,
)
_LITERAL = re.compile(r"(?:say|pronounce) (?!wh|how\b|if\b|something\b)(.+)", re.IGNORECASE)
_EMPTY_WORDS = english.FUNCTION_WORDS | english.word_set(
    "me one like similar same again last previous answer reply response just said please out back "
    "image picture photo drawing painting video clip animation sound audio version voice speech "
    "say read speak talk hear listen let turn make give use narrate animate draw paint respond "
    "want i'd convert"
)


class Order(NamedTuple):
    text: str = ""
    """For the decoder. Without it, the decoder gets the model's reply."""
    question: str = ""
    """For the model. Without either, the decoder gets the reply before."""


def order_for(wish: Wish, message: str) -> Order:
    rest = message.replace(wish.clause, "", 1).strip()
    rest, clause = re.sub(r"\W*\b(?:and|then|so|but)\W*$", "", rest), bare(wish.clause)
    if wish.modality == "speech":
        return _speech(wish.clause, " ".join(_ALOUD.sub(" ", clause).split()), rest)
    text = _OPENING.sub("", clause)
    if wish.modality in ("crop", "drawing", "clip"):
        text = _LINKING.sub("", " ".join(_AIMING.sub(" ", text).split()))
        return Order(text if _says_something(text) else "")
    if _says_something(text):
        return Order(f"{text}. {rest}" if rest else text)
    return Order(question=rest)


def _speech(whole: str, clause: str, rest: str) -> Order:
    if (words := quoted(whole)) and not re.match(r"answer|tell|explain|describe", clause, re.I):
        return Order(words)
    if not _says_something(clause):
        return Order(question=rest)
    if found := _LITERAL.match(clause):
        return Order(found[1])
    return Order(question=re.sub(r"^narrate\b", "Describe", clause, flags=re.IGNORECASE) + ".")


def _says_something(text: str) -> bool:
    """False where it only points back, as `read that to me` and `a picture of it` do."""
    return any(word not in _EMPTY_WORDS for word in english.words(text) if word.isalnum())
