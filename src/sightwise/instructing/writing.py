"""LLaVA's three kinds of data. A model that reads only captions and boxes writes them."""

import asyncio
import json
import re
from collections.abc import Sequence

from sightwise.core import english
from sightwise.core.answer import Answer
from sightwise.core.media import Media
from sightwise.core.question import Question
from sightwise.core.region import Region
from sightwise.core.tasks import together
from sightwise.grounding.checking import check_claim
from sightwise.grounding.claims import Claim, split_claims
from sightwise.grounding.locating import SURE, detections
from sightwise.instructing.inventing import with_invented_object
from sightwise.media.pictures import size_of
from sightwise.methods.describe import describe, request_for
from sightwise.models.trace import Trace

WRITTEN = ("conversation", "description", "reasoning", "preference")

NOTES = "Notes on a photo:\n{captions}\n{boxes}"
BOXES = "Its objects, with left, top, right and bottom from 0 to 1:\n{}\n"
ASK = 'Write one short question about the photo that the notes answer. Start it with "{}".'
ASK_WHY = (
    "Write one question about the photo that takes some thought, about a cause, a purpose or what "
    'comes next. Start it with "{}".'
)
AS_IF_SEEN = "Write as one who sees the photo, and mention no notes or coordinates."
ANSWER = f"Answer in one full sentence. {AS_IF_SEEN}"
REASON = f"Answer in two or three sentences, and say what shows it. {AS_IF_SEEN}"
DESCRIBE = "Describe this image in detail."

_OPENINGS = ("What", "Where", "How many")
_REASONING_OPENING = "Why"
_QUESTION = r" [a-z][A-Za-z ,'-]{6,120}\?"
_NOTE_WORDS = 30
_MOST_BOXES = 20
_SHORTEST_CLAIM = 3
_GIVEAWAY = re.compile(r"\b(notes?|captions?|coordinates?|bounding)\b|\d\.\d\d", re.IGNORECASE)


def notes_of(captions: Sequence[str], regions: Sequence[Region]) -> str:
    """The text of the row that `write_rows` takes."""
    return json.dumps([captions, [(region.label, region.box) for region in regions]])


async def write_rows(question: Question, trace: Trace, *, kinds: Sequence[str]) -> Answer:
    """Its value has the rows, and the number of sentences that the image didn't support."""
    (image,), (captions, boxes) = question.media, json.loads(question.text)
    writer, rows, described = _Writer(trace, image), [], ""
    if "preference" in kinds or not captions:
        asked = Question((image,), request_for(_NOTE_WORDS))
        described = (await describe(asked, trace, words=_NOTE_WORDS, check=True)).value or ""
    if "preference" in kinds and (worse := await with_invented_object(trace, image, described)):
        rows.append({"exchanges": [(asked.text, described)], "rejected": worse})
    if set(kinds) != {"preference"}:
        notes = _notes(captions or [described], boxes or await _detected(trace, image))
        written = await together(
            writer.write(kind, notes) for kind in kinds if kind != "preference"
        )
        rows += [{"exchanges": exchanges} for exchanges in written if exchanges]
    return Answer("answered", {"rows": rows, "dropped": writer.dropped})


class _Writer:
    def __init__(self, trace: Trace, image: Media) -> None:
        self._trace, self._image = trace, image
        self.dropped = 0

    async def write(self, kind: str, notes: str) -> list[tuple[str, str]]:
        if kind == "description":
            work = [self._answer(notes, DESCRIBE, AS_IF_SEEN, 8)]
        elif kind == "reasoning":
            work = [self._exchange(notes, ASK_WHY, _REASONING_OPENING, REASON, 3)]
        else:
            work = [self._exchange(notes, ASK, opening, ANSWER, 1) for opening in _OPENINGS]
        return [(asked, said) for asked, said in await together(work) if said]

    async def _exchange(
        self, notes: str, wording: str, opening: str, how: str, sentences: int
    ) -> tuple[str, str]:
        prompt, held = wording.format(opening), f" ?{opening}{_QUESTION}"
        text = await self._trace.write(
            "question", (), prompt, role="analyser", preamble=notes, pattern=held, max_tokens=64
        )
        found = re.search(rf"\b{opening}\b[^?\n]+\?", text)
        if not found or _GIVEAWAY.search(found[0]):
            return "", ""
        return await self._answer(notes, found[0], how, sentences)

    async def _answer(self, notes: str, asked: str, how: str, most: int) -> tuple[str, str]:
        text = await self._trace.write(
            "write",
            (),
            asked,
            role="analyser",
            preamble=notes,
            instruction=how,
            max_tokens=40 * most,
        )
        said = list(dict.fromkeys(english.sentences(text)))[:most]
        said = [s for s in said if s.endswith((".", "!", '"')) and not _GIVEAWAY.search(s)]
        verdicts = await together(self._is_supported(asked, sentence) for sentence in said)
        self.dropped += verdicts.count(False)
        # Without its first sentence, an answer no longer answers.
        if asked != DESCRIBE and not all(verdicts[:1]):
            return asked, ""
        return asked, " ".join(s for s, holds in zip(said, verdicts, strict=True) if holds)

    async def _is_supported(self, asked: str, sentence: str) -> bool:
        claims = split_claims(sentence)
        if len(sentence.split()) < _SHORTEST_CLAIM:
            claims = [Claim(f"{asked} {sentence}", "statement")]
        checked = await together(check_claim(self._trace, self._image, claim) for claim in claims)
        return all(claim.verdict == "supported" for claim in checked)


async def _detected(trace: Trace, image: Media) -> list[tuple[str, list[float]]]:
    size = await asyncio.to_thread(size_of, image)
    sure = [region for region in await detections(trace, image) if (region.score or 0) >= SURE]
    return [(r.label, [place / size[n % 2] for n, place in enumerate(r.box)]) for r in sure]


def _notes(captions: list[str], boxes: list[tuple[str, list[float]]]) -> str:
    lines = [f"{name} {[round(place, 2) for place in box]}" for name, box in boxes[:_MOST_BOXES]]
    listing = BOXES.format("\n".join(lines)) if lines else ""
    return NOTES.format(captions="\n".join(captions), boxes=listing)
