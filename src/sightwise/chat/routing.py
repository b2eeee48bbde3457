"""Tell from the user's own words which output is wanted. It is shown no file, and no reply."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from cachetools import LRUCache

from sightwise.chat.examples import EXAMPLES, WORD_CLASSES
from sightwise.core.signal import MODALITIES, Modality
from sightwise.methods.passages import vectors_of
from sightwise.models.trace import Trace

_LABELS = ("text", *MODALITIES)
_CLASS_OF = {word: kind for kind, words in WORD_CLASSES.items() for word in words.split()}
_RIDGE = 0.3
_LEAST_LEAD = 0.2
_CLAUSE_WORDS = 14

_CLAUSE_END = re.compile(
    r"(?<=[.?!])\s+|\n+|,? (?:and then|then|so) |, (?:and|but) | and (?=(?:say|read|speak) )", re.I
)
_QUOTED = re.compile(r"""["\u201c](.+?)["\u201d]|(?<!\w)'(.+?)'(?!\w)|:\s+(.+)""", re.DOTALL)
_COURTESY = re.compile(
    r"^(?:\W*\b(?:please|now|ok|okay|hey|also|and|just|kindly|go ahead and|"
    r"(?:can|could|would|will) you|(?:can|could|may) i (?:get|have))\b)*\W*"
    r"|(?:\W*\b(?:please|thanks|thank you|for me))*\W*$",
    re.IGNORECASE,
)
_QUESTION = re.compile(
    r"(?:wh(?:at|o|om|ose|ich|en|ere|y)|how|is|are|was|were|am|do|does|did|has|have|had|"
    r"can|could|would|will|should|might)(?:n't|'s|'re)?\b",
    re.IGNORECASE,
)

_fitted: LRUCache[str, tuple[Any, Any]] = LRUCache(2)


class Wish(NamedTuple):
    modality: Modality
    clause: str
    """The part of the message that asks for it."""


async def wish_in(trace: Trace, message: str) -> Wish | None:
    """A question, or anything that is nearly as like a request for text, is none."""
    if not (clauses := _requests(message)):
        return None
    texts = [
        " ".join(_QUOTED.sub(" this", bare(c)).lower().split()[:_CLAUSE_WORDS]) for c in clauses
    ]
    vectors, weights = await _fit(trace)
    scores = _likeness(texts, await vectors_of(trace, texts), vectors) @ weights
    leads = scores[:, 1:] - scores[:, :1]  # [clauses, modalities]
    clause, modality = divmod(int(leads.argmax()), len(MODALITIES))
    return Wish(MODALITIES[modality], clauses[clause]) if leads.max() > _LEAST_LEAD else None


def bare(clause: str) -> str:
    return _COURTESY.sub("", clause)


def quoted(text: str) -> str | None:
    found = _QUOTED.search(text)
    return next(filter(None, found.groups())) if found else None


def _requests(message: str) -> list[str]:
    """Of the first two clauses and the last. What is quoted or pasted in asks nothing."""
    masked = _QUOTED.sub(lambda found: "_" * len(found[0]), message)
    ends = [0, *(n for cut in _CLAUSE_END.finditer(masked) for n in cut.span()), len(message)]
    clauses = [message[start:end] for start, end in zip(ends[::2], ends[1::2], strict=True)]
    outer = dict.fromkeys(clauses[:2] + clauses[-1:])
    return [c for c in outer if _CLASS_OF.keys() & _words(c.lower()) and not _is_question(c)]


def _is_question(clause: str) -> bool:
    """`Could you draw a cat?` isn't one, and `The man in the picture holds what?` is."""
    first = "".join(_words(bare(clause).lower())[:1])
    return bool(_QUESTION.match(bare(clause))) or (clause.endswith("?") and first not in _CLASS_OF)


async def _fit(trace: Trace) -> tuple[Any, Any]:
    """Kernel ridge regression, which takes milliseconds, so any embedder will do."""
    import numpy as np

    if (name := trace.team.name("embedder")) not in _fitted:
        texts, labels = zip(*EXAMPLES, strict=True)
        vectors = await vectors_of(trace, texts)
        kernel = _likeness(texts, vectors, vectors) + _RIDGE * np.eye(len(texts))
        _fitted[name] = vectors, np.linalg.solve(kernel, np.equal.outer(labels, _LABELS))
    return _fitted[name]


def _likeness(texts: Sequence[str], vectors: Any, known: Any) -> Any:
    """[texts, examples]. Meaning alone follows the topic, and the wording says what to do."""
    import numpy as np

    total = vectors @ known.T
    for features in (_wording, _shape):
        theirs = [features(text) for text, _ in EXAMPLES]
        shared = [
            [len(a & b) / (len(a) * len(b)) ** 0.5 for b in theirs] for a in map(features, texts)
        ]
        total = total + np.array(shared)
    return total


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", re.sub(r"\d+", "0", text))


@lru_cache(2048)
def _wording(text: str) -> frozenset[object]:
    words = ["^", *_words(text)]
    return frozenset([*words, *pairwise(words)])


@lru_cache(2048)
def _shape(text: str) -> frozenset[object]:
    """The classes of its words. `The picture` is one that is there, and `a picture` a new one."""
    classes = ["^"]
    for before, word in pairwise(["", *_words(text)]):
        if kind := _CLASS_OF.get(word):
            classes.append(f"the {kind}" if before in ("the", "this", "my", "your") else kind)
    return frozenset([*classes, *pairwise(classes)])
