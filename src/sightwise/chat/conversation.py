"""A chat, in Python."""

from collections.abc import Sequence
from typing import Any, Unpack

from sightwise.chat.history import History, Message
from sightwise.chat.turns import Output, Said, take_turn
from sightwise.core.chat import Listener
from sightwise.core.settings import Options, Settings
from sightwise.core.tasks import blocking
from sightwise.media.loading import ImageLike
from sightwise.models.budget import Budget
from sightwise.models.team import open_team


class Conversation:
    """A new one or, by its id, a saved one. Each turn is saved as it ends."""

    def __init__(self, id: str | None = None, **options: Unpack[Options]) -> None:
        self._settings = Settings(**options)
        self._history = History(id)
        self._budget = Budget(self._settings.max_cost)

    @property
    def id(self) -> str:
        return self._history.id

    @property
    def messages(self) -> tuple[Message, ...]:
        return tuple(self._history.messages)

    async def send_async(
        self,
        text: str = "",
        files: "ImageLike | Sequence[ImageLike]" = (),
        *,
        voice: "ImageLike | None" = None,
        output: Output = "auto",
        listener: Listener | None = None,
    ) -> Message:
        """Reply to a message, with any images, documents or recordings that come with it.

        `voice` is a recording of the message, which gets a spoken reply. `output` overrules what
        the message asks for. `listener` gets the reply's text so far.
        """
        attached: Sequence[Any] = files if isinstance(files, list | tuple) else [files]
        async with open_team(self._settings, budget=self._budget.continued()) as team:
            self._budget = team.budget
            return await take_turn(
                self._history, team, Said(text, attached, voice, output), listener
            )

    send = blocking(send_async)

    def delete(self) -> None:
        """With its attachments and outputs."""
        self._history.delete()
