"""The model alone."""

from sightwise.core.answer import Answer
from sightwise.core.question import Question
from sightwise.methods.forms import conclude
from sightwise.methods.reading import read_raw
from sightwise.models.trace import Trace


async def direct(question: Question, trace: Trace) -> Answer:
    """Ask once, in the form that suits the question."""
    thinking = trace.settings.thinking
    if trace.settings.raw and not (question.choices or question.schema):
        return read_raw(await trace.ask("answer", question.media, question.text, thinking=thinking))
    return await conclude(question, trace, thinking=thinking)
