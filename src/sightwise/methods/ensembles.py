"""LLaVA's two ScienceQA ensembles. The second model is the analyser, and may be text-only."""

from dataclasses import replace

from sightwise.core.answer import Answer
from sightwise.core.errors import RefusalError
from sightwise.core.question import Question
from sightwise.core.tasks import together
from sightwise.methods.forms import conclude
from sightwise.models.trace import Trace
from sightwise.scoring.answers import plain_form

CANNOT_TELL = "It can't be told"
MAY_DECLINE = f'If there is too little to go on, reply "{CANNOT_TELL}".'
DISPUTE = (
    "Two models answered the question below differently.\n"
    'One that saw the image said: "{seen}"\nThe other said: "{other}"\n'
    "Weigh both, and give the right answer."
)


async def complement(question: Question, trace: Trace) -> Answer:
    """A second model answers first, and the main one where that can't."""
    answer = await _second_opinion(question, trace)
    return answer if answer.status == "answered" else await conclude(question, trace)


async def judge(question: Question, trace: Trace) -> Answer:
    """Both models answer, and where they differ the second one decides."""
    trace = replace(trace, listener=None)  # The first answer may not be the last.
    seen, other = await together([conclude(question, trace), _second_opinion(question, trace)])
    if other.status != "answered" or plain_form(str(seen)) == plain_form(str(other)):
        return seen
    if seen.status != "answered":
        return other
    dispute = DISPUTE.format(seen=seen, other=other)
    verdict = await _analyse(question, trace.under("judge"), dispute)
    if verdict.status != "answered":
        return seen
    return replace(verdict, explanation=f'The two models said "{seen}" and "{other}".')


async def _second_opinion(question: Question, trace: Trace) -> Answer:
    if question.choices:
        question = replace(question, choices=(*question.choices, CANNOT_TELL))
    way_out = "" if question.choices or question.schema else MAY_DECLINE
    answer = await _analyse(question, trace.under("second model"), way_out)
    declines = plain_form(CANNOT_TELL) in plain_form(str(answer))
    return Answer("abstained", error=CANNOT_TELL) if declines else answer


async def _analyse(question: Question, trace: Trace, preamble: str) -> Answer:
    """With no second model, the main one's view without the image stands in."""
    is_blind = (
        "analyser" not in trace.settings.roles
        or (await trace.team.model("analyser")).backend.kind == "text"
    )
    unheard, media = replace(trace, listener=None), () if is_blind else None
    try:
        return await conclude(question, unheard, media=media, role="analyser", preamble=preamble)
    except RefusalError as error:
        return Answer("abstained", error=str(error))
