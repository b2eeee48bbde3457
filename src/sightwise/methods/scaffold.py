"""Scaffold prompting (Lei et al., 2024): labelled dots give the model places to refer to."""

from sightwise.core.answer import Answer
from sightwise.core.question import Question
from sightwise.media.pictures import DOT_ROWS, with_dots
from sightwise.methods.cot import reason_then_answer
from sightwise.models.trace import Trace

LEGEND = (
    f"{DOT_ROWS} rows of {DOT_ROWS} dots are drawn over the image, each labelled {{label}}. Rows "
    "count downwards and columns to the right. Use the nearest dots to say where things are."
)


async def scaffold(question: Question, trace: Trace) -> Answer:
    """Reason over the image with a matrix of labelled dots on it."""
    several = len(question.media) > 1
    dotted = [with_dots(image, n if several else None) for n, image in enumerate(question.media, 1)]
    legend = LEGEND.format(label="(image,row,column)" if several else "(row,column)")
    return await reason_then_answer(question, trace, dotted, legend)
