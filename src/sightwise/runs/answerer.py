"""A method with its models. It turns whatever happens to one question into an `Answer`."""

from collections.abc import Mapping
from dataclasses import replace

from sightwise.core.answer import Answer, Step
from sightwise.core.chat import Chat, Listener
from sightwise.core.digest import digest
from sightwise.core.errors import CallError, PostponedError, RefusalError
from sightwise.core.question import Question
from sightwise.methods.consulting import consulting
from sightwise.methods.deferring import passed_on, withheld
from sightwise.methods.registry import Method
from sightwise.models.team import Team
from sightwise.models.trace import Trace


class Answerer:
    def __init__(
        self,
        method: Method,
        team: Team,
        *,
        chat: Chat | None = None,
        listener: Listener | None = None,
    ) -> None:
        self.team = team
        self._chat = chat
        # An answer that may yet be withheld or replaced can't be sent as it is written.
        settings = team.settings
        is_final = not (
            settings.min_confidence or (settings.sure_at and "expert" in settings.roles)
        )
        self._listener = listener if is_final else None
        self.method = method
        self._paid: dict[str, list[Step]] = {}

    async def answer(self, question: Question) -> Answer:
        trace = Trace(self.team, chat=self._chat, listener=self._listener)
        if not trace.settings.raw:
            question = replace(question, text=question.text.strip())
        try:
            answer = await consulting(self._conclude, question, trace)
            answer = withheld(answer, trace.settings.min_confidence)
        except RefusalError as error:
            answer = Answer("abstained", error=str(error))
        except CallError as error:
            answer = Answer("failed", error=str(error))
        except PostponedError:
            paid = [step for step in trace.steps if not step.reply.cached]
            self._paid.setdefault(_key(question), []).extend(paid)
            raise
        if self._paid:  # Steps from an earlier round were replayed, but their cost is this row's.
            earlier = {(s.name, s.prompt): s for s in self._paid.pop(_key(question), ())}
            trace.steps[:] = [earlier.pop((s.name, s.prompt), s) for s in trace.steps]
        return replace(answer, steps=tuple(trace.steps))

    async def _conclude(self, question: Question, trace: Trace) -> Answer:
        return await passed_on(await self.method(question, trace), question, trace)


def teams_of(answerers: Mapping[str, Answerer]) -> list[Team]:
    """They share one budget."""
    return list({answerer.team: None for answerer in answerers.values()})


def _key(question: Question) -> str:
    return digest([media.digest for media in question.media], question.text, question.choices)
