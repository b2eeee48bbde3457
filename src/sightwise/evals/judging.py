"""Scores and labels that take a model. The judge reads text, and never sees the image."""

import json
from collections.abc import Sequence

from sightwise.core.errors import RefusalError
from sightwise.core.request import YES_NO, YES_OR_NO, Option
from sightwise.core.tasks import together
from sightwise.datasets.benchmark import Example, Predictions
from sightwise.datasets.labelled import credit
from sightwise.methods.forms import lettered
from sightwise.methods.reading import read_option
from sightwise.models.team import Team
from sightwise.models.trace import SETTING_FREE, Trace
from sightwise.scoring.metric import Metric, mean
from sightwise.scoring.reviews import UNREAD, Marks, read_review, relative_score

CASE = 'Question: {question}\nCorrect answer: {answers}\nGiven answer: "{prediction}"'
SAME = "Does the given answer mean the same as a correct answer?"
KIND_OF = 'Is "{narrow}" a kind or an example of "{broad}"?'
REVIEW = (
    "An image shows this: {seen}\n\nQuestion: {question}\n\n"
    "First answer: {reference}\n\nSecond answer: {prediction}\n"
)
HOW_TO_MARK = (
    "Mark each answer from 1 to 10 for being right, relevant and full. Start with a line that "
    "holds only the two marks, in the answers' order, with a space between them."
)
ERROR_KINDS = {
    "Scout, Analyser, Resolver": {
        "inaccurate information": "the image was described wrongly",
        "missing information": "a needed detail of the image was never noted",
        "reasoning": "the facts were right, and the conclusion from them wrong",
        "selection": "the right answer was considered, and another was picked",
        "evaluation": "the given answer is right, and only worded differently",
        "abstraction bias": "the given answer is too general or too specific",
    },
    "SVPR": {
        "recognition": "something in the image was missed or mistaken",
        "reasoning": "the image was seen rightly, and interpreted wrongly",
        "incorrect rationale": "one step gave a wrong result, and the answer followed it",
        "conflicting rationale": "two steps disagreed, and the wrong one was trusted",
    },
}

_AT_ONCE = 256
_TWO_MARKS = r" ?(10|[1-9]) (10|[1-9])"
_MOST_REFERENCES = 3


async def judged(team: Team, examples: Sequence[Example], said: Predictions) -> dict[str, Metric]:
    """Right or wrong, and then with credit for an answer at another level of abstraction."""
    pairs = zip(examples, said, strict=True)
    verdicts = await together((_verdict(Trace(team), *pair) for pair in pairs), _AT_ONCE)
    return {
        "judged_accuracy": mean((v == "right" for v in verdicts), model_labelled=True),
        "any_level_accuracy": mean(
            (v in ("right", "level") for v in verdicts), model_labelled=True
        ),
        "unjudged": mean((v is None for v in verdicts), lower_is_better=True),
    }


async def reviewed(team: Team, examples: Sequence[Example], said: Predictions) -> dict[str, Metric]:
    pairs = zip(examples, said, strict=True)
    marks = await together((_marks(Trace(team), *pair) for pair in pairs), _AT_ONCE)
    read = [(0, 0) if pair == UNREAD else pair[::-1] for pair in marks]
    return {
        "relative_score": relative_score(marks),
        "relative_score_corrected": Metric("ratio", read, model_labelled=True),
        "unjudged": mean((pair == UNREAD for pair in marks), lower_is_better=True),
    }


async def similar(team: Team, examples: Sequence[Example], said: Predictions) -> dict[str, Metric]:
    async def score(example: Example, text: object) -> float:
        found = await cosines(team, str(text), example.answers) if text else [0.0]
        return sum(found) / len(found)

    pairs = zip(examples, said, strict=True)
    return {"embedding_similarity": mean(await together((score(*p) for p in pairs), _AT_ONCE))}


async def cosines(team: Team, text: str, others: Sequence[str]) -> list[float]:
    options = tuple(Option("", other) for other in others)
    reply = await Trace(team).ask(
        "embed", (), text, role="embedder", options=options, **SETTING_FREE
    )
    found: list[float] = json.loads(reply.text)
    return found


async def error_kind(team: Team, case: str, kinds: dict[str, str]) -> str:
    prompt = f"{case}\nWhy was the given answer marked wrong?"
    return await _pick(Trace(team), prompt, **lettered(kinds, kinds.values())) or "unjudged"


def case_of(question: str, answers: Sequence[str], prediction: object) -> str:
    listed = " or ".join(f'"{answer}"' for answer in dict.fromkeys(answers))
    return CASE.format(question=question, answers=listed, prediction=prediction)


async def _verdict(trace: Trace, example: Example, said: object) -> str | None:
    if not said or example.choices:
        return "right" if said and credit(said, example) else "wrong"
    if credit(said, example):
        return "right"
    case = case_of(example.question, example.answers, said)
    if (same := await _pick(trace, f"{case}\n{SAME}")) != "no":
        return same and "right"
    truths = list(dict.fromkeys(example.answers))[:_MOST_REFERENCES]
    pairs = [pair for truth in truths for pair in ((said, truth), (truth, said))]
    found = await together(_pick(trace, KIND_OF.format(narrow=a, broad=b)) for a, b in pairs)
    return "level" if "yes" in found else "wrong"


async def _pick(
    trace: Trace,
    prompt: str,
    options: tuple[Option, ...] = YES_NO,
    instruction: str = YES_OR_NO,
    reply_start: str = "",
) -> str | None:
    try:
        reply = await trace.ask(
            "judge",
            (),
            prompt,
            role="judge",
            instruction=instruction,
            options=options,
            reply_start=reply_start,
        )
    except RefusalError:
        return None
    found: str | None = read_option(reply, options).value
    return found


async def _marks(trace: Trace, example: Example, said: object) -> Marks:
    prompt = REVIEW.format(
        seen=example.truth,
        question=example.question,
        reference=example.answers[0],
        prediction=said or "",
    )
    try:
        review = await trace.write(
            "review", (), prompt, role="judge", instruction=HOW_TO_MARK, pattern=_TWO_MARKS
        )
    except RefusalError:
        return UNREAD
    marks = read_review(review)
    return marks if said or marks == UNREAD else (marks[0], 0)
