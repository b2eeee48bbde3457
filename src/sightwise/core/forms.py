"""Tell from its wording what kind of answer an English question wants."""

import re

_YES_NO_OPENING = re.compile(
    r"(is|are|was|were|am|do|does|did|has|have|had|can|could|will|would|should)(n['\u2019]t)?\b",
    re.IGNORECASE,
)
_EXISTENCE = re.compile(
    r"(is|are) there (?!more|fewer|one|two|three|\d)|do you see\b", re.IGNORECASE
)
_POLITE_REQUEST = re.compile(r"(can|could|will|would) you (?!see\b)|do you know\b", re.IGNORECASE)
_WANTS_PROSE = re.compile(
    r"\b(describe|explain|summari[sz]e|transcribe|compare|write|in detail|step by step)\b"
    r"|(^|[.?!]\s+|\band\s+)(why|list|tell|how (do|does|can|could|should|would|to))\b",
    re.IGNORECASE,
)


def wants_short_answer(text: str) -> bool:
    """True for one plain question, and false where the user says how to answer it."""
    text = text.strip()
    return not (
        re.search(r"\?\s*\w", text) or _WANTS_PROSE.search(text) or _POLITE_REQUEST.match(text)
    ) and bool(text.endswith("?") or re.match(r"(wh\w+|how)\b", text, re.IGNORECASE))


def wants_yes_or_no(text: str) -> bool:
    text = text.strip()
    return (
        bool(_YES_NO_OPENING.match(text))
        and wants_short_answer(text.rstrip("?.") + "?")
        and not re.search(r"\b(and|if so,?) (wh\w+|how)\b", text, re.IGNORECASE)
        and (bool(_EXISTENCE.match(text)) or not re.search(r"\bor\b", text, re.IGNORECASE))
    )
