"""Tell from an English question's wording which part of a document or recording it wants."""

import math
import re

_CLOCK = r"(?<![\d:])(?:(\d+):)?(\d+):([0-5]\d)(?![\d:]| ?[ap]\.?m\b)"
_COUNTED = r"(\d+(?:\.\d+)?)(?: ?(s|secs?|seconds?|mins?|minutes?)\b|(?= (?:to|and) \d+ ?(s|min)))"
_TIME = re.compile(f"{_CLOCK}|{_COUNTED}", re.IGNORECASE)
_AT_TIME = re.compile(r"\b(?:at|around|about|near) (?=\d)", re.IGNORECASE)
_PAGE = re.compile(r"\b(?:page|slide|p\.) ?(\d{1,6})\b|\b(first|last) (?:page|slide)\b", re.I)
_WHICH_PAGE = re.compile(r"\b(?:which|what) (?:page|slide)\b(?! (?:size|count))", re.IGNORECASE)
_SEEN = (
    r"appears?|appearing|shows? up|shown|(?<=they )show|(?<=video )show|seen|"
    r"see|visible|on screen|comes? into view"
)
_SAID = (
    r"says?|said|mention\w*|talk\w*|discuss\w*|speak\w*|spoken?|tells?|told|hear|heard|"
    r"narrat\w+|announc\w+|explain\w*|transcri\w+"
)
_WHEN = r"\b(?:when|(?:at )?(?:what|which) (?:time|second|minute))\b"
_AT_WHAT_POINT = r"\b(?:what|which) (?:point|moment|timestamp)\b|\bwhere in the (?:video|recording)"
_ASKS_WHEN = re.compile(
    rf"{_WHEN} (?:does|do|did|is|are|was|were|can|will) (?:[\w'-]+ ){{1,12}}?"
    rf"(?:{_SEEN}|mention\w*|talk\w*|discuss\w*|said|says?(?! (?:\w+ ){{1,4}}(?:is|was|will)\b))\b"
    rf"|{_AT_WHAT_POINT}",
    re.IGNORECASE,
)
_FRAMING = re.compile(
    rf"{_WHEN}(?: (?:does|do|did|is|are|was|were|can|will)\b)?|(?:at )?(?:{_AT_WHAT_POINT})"
    rf"(?: (?:does|do|did|is|are|can)\b)?|\b(?:{_SEEN}|i|we|you|for the first time|first|last)\b"
    r"|\b(?:in|of|from) (?:the|this) (?:video|clip|recording|film|footage)\b|[?.!]",
    re.IGNORECASE,
)
_ASKS_MORE = re.compile(r"(?:\band|\?) (?:(?:on|at) )?(?:wh(?:at|ich|o|en|ere|y)|how)\b", re.I)
_OF_SPEECH = re.compile(rf"\b(?:{_SAID})\b", re.IGNORECASE)
_OF_THE_WHOLE = re.compile(
    r"\b(?:summar\w+|transcribe|caption for|overview|overall|gist)\b"
    r"|\b(?:main (?:points?|topics?)|what happen\w+|going on)\b"
    r"|\b(?:is|are|'s) (?:it|this|that|the|these)(?: \w+)? about\b"
    r"|\b(?:describe|what is in|what's in|what is|what's) (?:it|this|that|the)"
    r"(?: (?:video|clip|recording|audio|document|pdf|file|image|picture))?(?:\W*$| in \w+)",
    re.IGNORECASE,
)


def clock(seconds: float) -> str:
    """Rounded up, so that the start of a scene doesn't fall in the one before."""
    minutes, rest = divmod(math.ceil(round(seconds, 2)), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes > 59 else f"{minutes}:{rest:02}"
    )


def times_in(text: str) -> list[float]:
    """In seconds, from `1:05`, `90 s` or `2 to 3 minutes`."""
    return [
        float(count) * (60 if (unit or shared).lower().startswith("m") else 1)
        if count
        else 3600 * int(hours or 0) + 60 * int(minutes) + int(seconds)
        for hours, minutes, seconds, count, unit, shared in _TIME.findall(text)
    ]


def named_time(text: str) -> float | None:
    found = (_TIME.match(text, at.end()) for at in _AT_TIME.finditer(text))
    return next((time for one in found if one for time in times_in(one[0])), None)


def named_pages(text: str, last: int) -> list[int]:
    found = _PAGE.findall(text)
    return [*{int(n) if n else 1 if end.lower() == "first" else last: None for n, end in found}]


def asks_which_page(text: str) -> bool:
    return bool(_WHICH_PAGE.search(text)) and not _ASKS_MORE.search(text)


def asks_when(text: str) -> bool:
    """Whether the answer is a place in a recording, and not a date that it tells of."""
    return bool(_ASKS_WHEN.search(text)) and not _ASKS_MORE.search(text)


def asked_end(text: str) -> str | None:
    """`first` or `last`, where it wants that one of several appearances."""
    found = re.search(r"\b(first|last) (?:time|appear|see|show)", text.lower())
    return found[1] if found else None


def sought(text: str) -> str:
    """`When does a dog first appear in the video?` seeks `a dog`."""
    return " ".join(_FRAMING.sub(" ", text).split())


def topic(text: str) -> str:
    """Without the words that only say that it is spoken."""
    return " ".join(_OF_SPEECH.sub(" ", text).split()) or text


def is_about_speech(text: str) -> bool:
    return bool(_OF_SPEECH.search(text))


def is_about_the_whole(text: str) -> bool:
    return bool(_OF_THE_WHOLE.search(text))
