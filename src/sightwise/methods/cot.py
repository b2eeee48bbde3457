"""Chain of thought (Wei et al., 2022)."""

from collections.abc import Sequence
from dataclasses import replace

from sightwise.core.answer import Answer
from sightwise.core.media import Media
from sightwise.core.question import Question
from sightwise.methods.forms import conclude, in_full
from sightwise.models.trace import Trace

REASON = "Work it out step by step, in a few sentences, from what you can see."
OPENING = "First, I can see"  # A small model would give the bare answer, whatever it is told.
NOTES = "Notes on the image: {reasoning}"


async def cot(question: Question, trace: Trace) -> Answer:
    """Reason step by step, then answer."""
    return await reason_then_answer(question, trace, question.media)


async def reason_then_answer(
    question: Question, trace: Trace, media: Sequence[Media], preamble: str = ""
) -> Answer:
    reasoning = await trace.write(
        "reason",
        media,
        in_full(question),
        role="analyser",
        preamble=preamble,
        instruction=REASON,
        reply_start=OPENING,
        thinking=trace.settings.thinking,
    )
    notes = NOTES.format(reasoning=reasoning) if reasoning else ""
    answer = await conclude(question, trace, media=media, role="analyser", preamble=notes)
    return replace(answer, explanation=reasoning or None)
