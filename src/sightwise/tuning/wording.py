"""Teach in the very words that `direct` will ask in, by rehearsing it with the right answer."""

import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

from sightwise.core.chat import Chat, Turn
from sightwise.core.media import Media
from sightwise.core.question import Question
from sightwise.core.request import Reply, Request
from sightwise.core.settings import Settings
from sightwise.instructing.samples import Sample
from sightwise.methods.forms import conclude
from sightwise.models.trace import Trace
from sightwise.scoring.answers import plain_form
from sightwise.tuning.data import is_short


class Taught(NamedTuple):
    request: Request
    answer: str
    signal: str = ""


@dataclass
class _Rehearsal:
    """Stands in for a trace whose model knows the answer."""

    answer: str
    chat: Chat | None
    taught: list[Taught] = field(default_factory=list)
    settings = Settings()
    profile = listener = None

    async def ask(self, name: str, media: tuple[Media, ...], prompt: str, **fields: Any) -> Reply:
        request = Request(media, prompt, chat=self.chat, **fields)
        texts = [option.text for option in request.options]
        wanted = self.answer if self.answer in texts else plain_form(self.answer)
        if wanted in texts:
            text = request.options[texts.index(wanted)].label
        else:
            text = json.dumps(self.answer, ensure_ascii=False) if request.schema else self.answer
        self.taught.append(Taught(request, text))
        return Reply(text, option_probabilities=tuple(1 if t == wanted else 1e-9 for t in texts))


def is_as_typed(sample: Sample, answer: str) -> bool:
    """A dialogue, or a long answer, wouldn't follow a request for a short one."""
    is_chat = any(sample.signals) or len(sample.exchanges) > 1
    return not (sample.references or sample.choices) and (is_chat or not is_short(answer))


async def taught_by(sample: Sample, media: tuple[Media, ...], *, dpo: bool) -> list[Taught]:
    """Every answer in its conversation or, for DPO, the last one and then its rejected rival."""
    taught: list[Taught] = []
    turns: tuple[Turn, ...] = ()
    for files, text, answer, signal in sample.turns:
        shown = media[: files + sum(turn.images for turn in turns)]
        brief = False if is_as_typed(sample, answer) else None
        question = Question(shown, text, () if turns else sample.choices, brief=brief)
        chat = Chat(turns) if turns else None
        taught += await _rehearse(question, answer, chat)
        request, said, _ = last = taught[-1] = taught[-1]._replace(signal=signal)
        turns = (*request.turns, Turn("assistant", f"{request.reply_start} {said}".strip()))
    if not dpo:
        return taught
    return [last, Taught(request, (await _rehearse(question, sample.rejected, chat))[0].answer)]


async def _rehearse(question: Question, answer: str, chat: Chat | None) -> list[Taught]:
    rehearsal = _Rehearsal(answer, chat)
    await conclude(question, cast(Trace, rehearsal))
    return rehearsal.taught
