"""An Analyser answers in its own words, and a Resolver gives the short form."""

import re
from dataclasses import replace
from typing import Any

from sightwise.core.answer import Answer
from sightwise.core.english import FUNCTION_WORDS, singular
from sightwise.core.forms import wants_yes_or_no
from sightwise.core.question import Question
from sightwise.core.replies import match_option
from sightwise.core.request import YES_NO
from sightwise.methods.forms import conclude, in_full
from sightwise.models.trace import Trace

ANALYSE = "Give your best answer in one sentence, even if you have to guess."
ANALYSE_SLOWLY = "Think it through step by step, then give your best answer, even if it is a guess."
RULES = (
    "Cut the reply down to the bare answer to the question: one word, or two that belong together; "
    "singular, with a verb in its base form. Never say that it is unknown; give the likeliest "
    "answer.\n"
)
CASE = "Question: {question}\nReply: {analysis}"
EXAMPLES = [
    ("What is growing in the field?", "Rows of sunflowers are growing there.", "sunflower"),
    ("What do the children do here?", "They are swimming in the lake.", "swim"),
    ("What is the bridge made of?", "It is hard to tell, but it may be steel.", "steel"),
    ("Is the gate open?", "The gate is shut and has a chain on it.", "no"),
    ("Which city is this?", "The yellow taxis suggest New York.", "new york"),
    ("How many wheels does it have?", "The cart has four wheels.", "4"),
]

_LONGEST_ANSWER = 3
_WORDS_READ = 150


async def resolve(question: Question, trace: Trace, *, few_shot: bool = False) -> Answer:
    """An Analyser reasons over the image, and a Resolver shortens its reply."""
    analysis = await analyse(question, trace, media=question.media)
    return await short_form(question, trace, analysis, few_shot=few_shot)


async def analyse(question: Question, trace: Trace, **fields: Any) -> str:
    thinking = trace.settings.thinking
    return await trace.write(
        "analyse",
        prompt=in_full(question),
        role="analyser",
        instruction=ANALYSE_SLOWLY if thinking else ANALYSE,
        thinking=thinking,
        **fields,
    )


async def short_form(question: Question, trace: Trace, analysis: str, *, few_shot: bool) -> Answer:
    """The Resolver sees the question and the analysis, and no image."""
    if not analysis:
        return Answer(
            "unparsed", error="the Analyser gave no answer, or was cut off while thinking"
        )
    if (
        wants_yes_or_no(question.text)
        and not (question.choices or question.schema)
        and (plain := match_option(analysis, YES_NO))
    ):
        return Answer("answered", plain.text, explanation=analysis)
    shown = "".join(
        f"\n{CASE.format(analysis=reply, question=asked)}\nAnswer: {answer}\n"
        for asked, reply, answer in (EXAMPLES if few_shot else ())
    )
    answer = await conclude(
        question,
        trace,
        media=(),
        prompt=CASE.format(analysis=analysis, question=question.text),
        short=True,
        role="resolver",
        preamble=RULES + shown,
        pattern=_phrases_of(analysis),
    )
    return replace(answer, explanation=analysis)


def _phrases_of(analysis: str) -> str | None:
    """Holds a local Resolver to the Analyser's words. Left free, a small one answers blind."""
    found = re.findall(r"\w+(?:[-'.,:/]\w+)*", analysis.lower())[-_WORDS_READ:]
    phrases = {
        " ".join([*found[start:end], last])
        for end, word in enumerate(found)
        for start in range(max(0, end - _LONGEST_ANSWER + 1), end + 1)
        for last in (word, singular(word))
        if not {found[start], word} & (FUNCTION_WORDS - {"no"}) or len(found) <= _LONGEST_ANSWER
    }
    escaped = (phrase.replace(".", r"\.") for phrase in sorted(phrases))
    return rf" ?(?i:{'|'.join(escaped)})\.?" if phrases else None
