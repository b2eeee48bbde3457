"""What a file says, as passages, and how well each suits a question."""

from __future__ import annotations

import asyncio
import json
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from threading import Condition
from typing import Any, NamedTuple

from cachetools import LRUCache, cached

from sightwise.core.english import FUNCTION_WORDS
from sightwise.core.errors import InputError
from sightwise.core.media import Media
from sightwise.core.request import Option
from sightwise.core.tasks import together
from sightwise.core.vectors import VECTORS, unpacked
from sightwise.media.pictures import page_of
from sightwise.models.reader import BLANK
from sightwise.models.trace import SETTING_FREE, Trace

TRANSCRIBE = "Write out all of the text on this page, and nothing else."

_PASSAGE_WORDS = 40
_PASSAGE_CHARACTERS = 400
_PASSAGES_PER_REQUEST = 256
_PAGES_AT_ONCE = 16
_WORD_WEIGHT = 0.7
_SHOWN_CHARACTERS = 200


class Passage(NamedTuple):
    text: str
    start: float
    """A page's number, or seconds."""
    end: float


async def studied(
    trace: Trace, name: str, role: str, media: Sequence[Media], prompt: str = "", **fields: Any
) -> str:
    """Work on a whole file. Its step would be stored with every answer, so it is kept short."""
    aside = Trace(trace.team, stage=trace.stage)
    reply = await aside.ask(name, media, prompt, role=role, **SETTING_FREE | fields)
    if not reply.cached:
        shown = replace(reply, text=reply.text[:_SHOWN_CHARACTERS])
        trace.steps.append(replace(aside.steps[0], reply=shown))
    return reply.text


async def speech_in(trace: Trace, media: Media) -> list[Passage]:
    if not (media.recording and media.recording.has_sound):
        return []
    segments = json.loads(await studied(trace, "transcribe", "transcriber", [media]))
    if not segments and media.kind == "audio":
        raise InputError(f"{media.name} is silent, or holds no speech")
    return [Passage(text, start, end) for start, end, text in segments]


async def words_of(trace: Trace, media: Media) -> str:
    """A spoken question as text."""
    if not (passages := await speech_in(trace, media)):
        raise InputError(f"{media.name} holds no speech")
    return " ".join(passage.text for passage in passages)


async def print_in(trace: Trace, media: Media, only: Sequence[int] = ()) -> list[Passage]:
    """Of some pages, or else of all. One with no text of its own is read from its picture."""

    async def read(page: int, text: str | None) -> list[Passage]:
        if text is None:
            shown = [page_of(media, page)]
            text = await studied(trace, f"read page {page}", "reader", shown, TRANSCRIBE, **fields)
        return [Passage(part, page, page) for part in _parts(text) if part != BLANK]

    fields = {"max_tokens": 4096}
    layers = await asyncio.to_thread(_text_layers, media)
    wanted = only or range(1, len(layers) + 1)
    pages = await together((read(page, layers[page - 1]) for page in wanted), _PAGES_AT_ONCE)
    return [passage for page in pages for passage in page]


async def relevance(trace: Trace, passages: Sequence[Passage], query: str) -> list[float]:
    """Likeness of meaning, plus the share of the query's words, with rare ones counting most."""
    if not passages:
        return []
    texts = [passage.text for passage in passages]
    vectors = await vectors_of(trace, texts), await vectors_of(trace, [query])
    wanted, held = _terms(query), await asyncio.to_thread(lambda: [*map(_terms, texts)])
    rarity = {w: math.log(1 + len(held) / (1 + sum(w in h for h in held))) for w in wanted}
    shares = (sum(map(rarity.__getitem__, wanted & h)) / (sum(rarity.values()) or 1) for h in held)
    cosines = (vectors[0] @ vectors[1][0]).tolist()
    return [cosine + _WORD_WEIGHT * share for cosine, share in zip(cosines, shares, strict=True)]


async def vectors_of(trace: Trace, texts: Sequence[str]) -> Any:
    """[texts, width], at unit length."""
    import numpy as np

    parts = []
    for start in range(0, len(texts), _PASSAGES_PER_REQUEST):
        options = tuple(Option("", text) for text in texts[start : start + _PASSAGES_PER_REQUEST])
        text = await studied(trace, "embed", "embedder", (), instruction=VECTORS, options=options)
        parts.append(unpacked(text, len(options)))
    return np.concatenate(parts)


@cached(LRUCache(16), key=lambda media: media.digest, condition=Condition())
def _text_layers(media: Media) -> list[str | None]:
    assert media.document
    return [media.document.text(page) for page in range(1, media.document.pages + 1)]


def _parts(text: str) -> list[str]:
    """Whole sentences or table rows where they fit, so that a fact stays with its subject."""
    parts = [""]
    for piece in re.findall(
        r"\S.{0,300}?(?:[.!?\u3002](?=\s|$)\s*|\Z)|\S.{0,199}\S{0,40}\s*", text, re.S
    ):
        joined = parts[-1] + piece
        if len(joined.split()) > _PASSAGE_WORDS or len(joined) > _PASSAGE_CHARACTERS:
            parts.append("")
        parts[-1] += piece
    return [re.sub(r"\s*\n\s*", "\n", part).strip() for part in parts if part.strip()]


def _terms(text: str) -> frozenset[str]:
    words = re.findall(r"[\u3040-\u9fff]|\w+", text.casefold())
    return frozenset(_stem(word) for word in words if word not in FUNCTION_WORDS)


@lru_cache(100_000)
def _stem(word: str) -> str:
    import snowballstemmer

    return str(snowballstemmer.stemmer("english").stemWord(word))
