"""One turn of a chat: take in its files, reply, run the decoders and save it all."""

import asyncio
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

from sightwise.chat.cutting import Made, cut_clip, cut_picture
from sightwise.chat.history import File, History, Message
from sightwise.chat.orders import DESCRIBE, Order, order_for
from sightwise.chat.replying import Written, reply_to
from sightwise.chat.routing import Wish, wish_in
from sightwise.core.chat import Listener
from sightwise.core.errors import InputError, SightwiseError
from sightwise.core.media import Media
from sightwise.core.question import Question
from sightwise.core.signal import MODALITIES, Modality, Signal
from sightwise.media import encoding
from sightwise.media.loading import ImageLike, load_media
from sightwise.methods.consulting import is_omni
from sightwise.methods.passages import words_of
from sightwise.models.decoders import generate
from sightwise.models.team import Team
from sightwise.models.trace import Trace

Output = Literal["auto", "text"] | Modality
OUTPUTS = ("auto", "text", *MODALITIES)

UNASKED = "Describe it."


class Named(NamedTuple):
    """An upload, whose path means nothing to the user."""

    source: Path | bytes
    name: str


@dataclass(frozen=True)
class Said:
    text: str = ""
    files: Sequence["ImageLike | Named"] = ()
    voice: "ImageLike | Named | None" = None
    """The user's own speech. Unlike an attachment's, its words may ask for an output."""
    output: Output = "auto"


async def take_turn(history: History, team: Team, said: Said, listener: Listener | None) -> Message:
    """A turn that fails or is cancelled leaves the conversation as it was."""
    if said.output not in OUTPUTS:
        raise InputError(f"output is {said.output!r}; use one of {', '.join(OUTPUTS)}")
    with history.held():
        return await _Turn(history, Trace(team, listener=listener)).take(said)


class _Turn:
    def __init__(self, history: History, trace: Trace) -> None:
        self._history, self._trace = history, trace
        self._new: dict[Path, Path | bytes] = {}

    async def take(self, said: Said) -> Message:
        files = await asyncio.to_thread(lambda: tuple(map(self._attach, said.files)))
        text = said.text.strip()
        if said.voice is not None:
            voice = await asyncio.to_thread(load_media, *_named(said.voice))
            text = f"{text} {await words_of(self._trace, voice)}".strip()
        self._asked = asked = Message("user", text or UNASKED * bool(files), files)
        Question(tuple(map(self._open, files)), asked.text)  # It refuses what can't be asked.

        reply, signals, forgotten = await self._write(said.output)
        if said.voice is not None and said.output == "auto" and not signals:
            signals = (Signal("speech", reply.text),)
        for signal in signals:
            reply = await self._with_output(reply, signal)
        for path, source in self._new.items():
            await asyncio.to_thread(self._history.keep, source, path)
        self._history.add(asked, reply, forgotten)
        return replace(reply, steps=tuple(self._trace.steps))

    async def _write(self, output: Output) -> Written:
        text, earlier = self._asked.text, self._history.messages
        if output == "text":
            return (await self._ask(text))._replace(signals=())
        if output == "auto" and await is_omni(self._trace):
            written = await self._ask(text)
            # It has seen the files, so with any, its signals need the user's own request.
            is_exposed = any(message.files for message in (*earlier, self._asked))
            if written.signals and is_exposed and not await wish_in(self._trace, text):
                return written._replace(signals=())
            return written
        if not (
            wish := await wish_in(self._trace, text) if output == "auto" else Wish(output, text)
        ):
            return await self._ask(text)
        order = Order(question=text) if output == "speech" else order_for(wish, text)
        written = Written(Message("assistant", ""), (), self._history.forgotten)
        if order.text or wish.modality in ("crop", "drawing", "clip"):
            words = order.text
        elif earlier and not (order.question or self._asked.files):
            words = earlier[-1].text
        elif order.question or self._asked.files:
            written = await self._ask(order.question or DESCRIBE)
            words = written.message.text
        else:
            raise InputError(f"say what the {wish.modality} should be of")
        return written._replace(signals=(Signal(wish.modality, words),))

    async def _ask(self, text: str) -> Written:
        history, asked = self._history, replace(self._asked, text=text)
        return await reply_to(self._trace, history.messages, asked, history.forgotten, self._open)

    async def _with_output(self, reply: Message, signal: Signal) -> Message:
        try:
            made = await self._decode(signal)
        except SightwiseError as error:
            if not reply.text:
                raise
            return replace(reply, notes=(*reply.notes, f"No {signal.modality}: {error}"))
        turn, count = len(self._history.messages) // 2 + 1, len(reply.files)
        name = f"{signal.modality}-{turn}{f'-{count + 1}' * bool(count)}{made.suffix}"
        self._new[path := self._history.folder / name] = made.data
        files = (*reply.files, File(name, signal.modality, path))
        return replace(reply, text=reply.text or made.caption, files=files)

    async def _decode(self, signal: Signal) -> Made:
        if signal.modality == "clip":
            return await cut_clip(self._trace, signal, self._latest("video", "audio"))
        if signal.modality in ("crop", "drawing"):
            return await cut_picture(
                self._trace, signal, self._latest("image", "document", "video")
            )
        caption = signal.text if signal.modality == "speech" else f"Here it is: {signal.text}"
        return Made(*await generate(self._trace.team, signal), caption)

    def _latest(self, *kinds: str) -> Media:
        files = [
            f for m in (*self._history.messages, self._asked) for f in m.files if f.kind in kinds
        ]
        if not files:
            raise InputError(f"attach the {' or '.join(kinds)} to cut that from")
        named = [file for file in files if file.name.casefold() in self._asked.text.casefold()]
        return self._open((named or files)[-1])

    def _attach(self, given: "ImageLike | Named") -> File:
        source, name = _named(given)
        media = load_media(source, name)
        suffix = "".join(re.findall(r"\.[A-Za-z0-9]{1,5}$", name))
        self._new[path := self._history.folder / f"{media.digest[:20]}{suffix}"] = source
        return File(name, media.kind, path)

    def _open(self, file: File) -> Media:
        return load_media(self._new.get(file.path, file.path), file.name)


def _named(given: "ImageLike | Named") -> Named:
    if isinstance(given, Named):
        return given
    if isinstance(given, str | os.PathLike):
        return Named(Path(given), Path(given).name)
    if isinstance(given, bytes | bytearray | memoryview):
        return Named(bytes(given), "the attachment")
    return Named(encoding.png(load_media(given).decode()), "image.png")
