"""A caption or a paragraph, near the length that was asked for."""

import re

from sightwise.core.answer import Answer
from sightwise.core.english import FUNCTION_WORDS, looks_like_verb, sentences
from sightwise.core.errors import InputError
from sightwise.core.question import Question
from sightwise.core.replies import without_thinking
from sightwise.methods.vetting import Vetting
from sightwise.models.trace import Trace

MOST_WORDS = 1000

CAPTION = "Write a short caption for this image, in about {words} words."
PARAGRAPH = "Describe this image in one paragraph of about {words} words."
MORE = "Describe {topic} of this image in detail, in plain prose."
TOPICS = ("all", "the background", "the colours and the light")

_LONGEST_CAPTION = 15
_NEAR_ENOUGH = 0.8
_TOKENS_PER_WORD = 1.8


def request_for(words: int) -> str:
    if not 1 <= words <= MOST_WORDS:
        raise InputError(f"a description takes 1 to {MOST_WORDS} words, not {words}")
    return (CAPTION if words <= _LONGEST_CAPTION else PARAGRAPH).format(words=words)


async def describe(question: Question, trace: Trace, *, words: int, check: bool) -> Answer:
    """Small models ignore a stated length, so this asks for more, or cuts, until it is near."""
    kept: list[str] = []
    vetting = Vetting(trace, question.media[0])
    for turn, prompt in enumerate([question.text, *(MORE.format(topic=t) for t in TOPICS)]):
        limit = round(_TOKENS_PER_WORD * words) + 24
        reply = await trace.ask("describe", question.media, prompt, role="scout", max_tokens=limit)
        prose = re.sub(
            r"^\s*(#.*|[-*]\s|\d+\.\s)|\*\*", "", without_thinking(reply.text), flags=re.M
        )
        written = [line for line in sentences(prose) if not line.endswith(":")]
        if reply.finish != "stop" and written[1:]:
            del written[-1]
        if not (written or kept):
            return Answer("unparsed", error="the model's reply was empty")
        if check and len(question.media) == 1:  # What one frame lacks may be in another.
            written = await vetting.sentences(written)
        # A fuller description replaces a first that was too short; later ones add to it.
        starts_over = turn == 1 and _count(written) > _count(kept)
        kept = list(dict.fromkeys(written if starts_over else kept + written))
        if _count(kept) >= _NEAR_ENOUGH * words:
            break
    if not kept:
        return Answer("abstained", error="the image doesn't show what the model described")
    text, invented = _cut(" ".join(map(_ended, kept)), words), dict.fromkeys(vetting.invented)
    why = f"Left out, as not seen: {', '.join(invented)}." if invented else None
    return Answer("answered", text, explanation=why, evidence=tuple(vetting.evidence))


def _cut(text: str, words: int) -> str:
    """Best at the end of a sentence, else of a clause, else of a phrase."""
    parts = text.split()

    def cost(count: int) -> float:
        last, following = parts[count - 1], parts[count] if parts[count:] else ""
        if last.endswith((".", "!", "?", '."')) or not following:
            seam = 0.0
        elif last.lower() in FUNCTION_WORDS or looks_like_verb(last):
            seam = 9.0
        elif following in FUNCTION_WORDS - {"of", "to", "the", "a", "an"} or looks_like_verb(
            following
        ):
            seam = 0.2 if last.endswith(",") else 0.3
        else:
            seam = 2.0
        return seam + abs(count - words) / words

    return _ended(" ".join(parts[: min(range(1, len(parts) + 1), key=cost)]).rstrip(",;:"))


def _ended(sentence: str) -> str:
    return sentence + "." if sentence[-1:].isalnum() else sentence


def _count(lines: list[str]) -> int:
    return sum(len(line.split()) for line in lines)
