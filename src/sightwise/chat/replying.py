"""The model's reply to a message, given as much of the conversation as fits."""

import asyncio
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from sightwise.chat.history import File, Message
from sightwise.core.chat import Chat, ContextFullError, Turn
from sightwise.core.errors import CallError
from sightwise.core.media import Media
from sightwise.core.replies import without_thinking
from sightwise.core.signal import Signal
from sightwise.methods.consulting import Reading, is_omni, read
from sightwise.methods.reading import read_text
from sightwise.models.trace import Trace

Opener = Callable[[File], Media]

_SHOWN = {"image", "crop"}
_HEARD = {"video", "audio"}
_CALLED = {
    "document": r"\b(?:document|pdf|pages?|report|slides?)\b",
    "video": r"\b(?:video|film|footage)\b",
    "audio": r"\b(?:audio|recording)\b",
}
_POINTS_BACK = re.compile(
    r"\b(?:it|its|they|them|their|he|she|his|her|there|that)\b\W*$|^and\b", re.I
)


class Written(NamedTuple):
    message: Message
    signals: tuple[Signal, ...]
    forgotten: int


async def reply_to(
    trace: Trace, earlier: Sequence[Message], asked: Message, forgotten: int, opened: Opener
) -> Written:
    """When the context is full, the older half goes, so that the next turns can reuse the rest."""
    shown = _SHOWN | _HEARD if await is_omni(trace) else _SHOWN
    sources = [file for file in _consulted(earlier, asked) if file.kind not in shown]
    query = asked.text
    if earlier and not asked.files and _POINTS_BACK.search(query):
        query = f"{query} {earlier[-2].text}"
    reading = await read(trace, await asyncio.to_thread(lambda: [*map(opened, sources)]), query)
    reply = Message("assistant", "", sources=tuple(sources), evidence=reading.evidence)
    if answer := reading.answer:
        return Written(replace(reply, text=answer.value or f"{answer.error}."), (), forgotten)
    kept_from = forgotten
    while True:
        turns, files = _turns([*earlier, asked], kept_from, shown)
        try:
            text, notes, signals = await _ask(reading, turns, files, opened)
            break
        except ContextFullError:
            if kept_from >= len(earlier):
                raise
            kept_from += 2 * -(-(len(earlier) - kept_from) // 4)
    if kept_from > forgotten:
        notes.append(_left_out(earlier[:kept_from], files, shown))
    notes = [*filter(None, [reading.note, *notes])]
    return Written(replace(reply, text=text, notes=tuple(notes)), signals, kept_from)


async def _ask(
    reading: Reading, turns: list[Turn], files: list[File], opened: Opener
) -> tuple[str, list[str], tuple[Signal, ...]]:
    trace, media = reading.trace, await asyncio.to_thread(lambda: [*map(opened, files)])
    listener, settings = trace.listener, trace.settings
    reply = await replace(trace, chat=Chat(tuple(turns[:-1]))).ask(
        "answer",
        [*media, *reading.pictures],
        turns[-1].text,
        thinking=settings.thinking,
        room=settings.max_tokens,
        listener=listener and (lambda text: listener(without_thinking(text))),
    )
    answer = read_text(reply, short=False)
    if answer.status != "answered" and not reply.signals:
        raise CallError(answer.error)
    return answer.value or "", [answer.error or ""] if answer.value else [], reply.signals


def _consulted(earlier: Sequence[Message], asked: Message) -> list[File]:
    """The latest attachments, and any earlier ones that the message names."""
    attached = [m.files for m in (*earlier, asked) if m.role == "user" and m.files]
    files, text = [file for some in attached for file in some], asked.text.casefold()
    latest = {file.kind: file for file in files}
    named = [file for file in files if file.name.casefold() in text]
    called = [f for kind, f in latest.items() if re.search(_CALLED.get(kind, "(?!)"), text)]
    return list(dict.fromkeys([*asked.files, *(named or [*(attached or [()])[-1], *called])]))


def _turns(messages: list[Message], start: int, shown: set[str]) -> tuple[list[Turn], list[File]]:
    """A picture that a reply made is shown with the user's next message."""
    pictures = [
        [
            file
            for one in messages[max(0, n - 1) : n + 1]
            for file in one.files
            if message.role == "user" and file.kind in (shown if one is message else _SHOWN)
        ]
        for n, message in enumerate(messages)
    ]
    if not any(pictures[start:]):  # The talk is likely still about the last ones.
        pictures[start] = next(filter(None, reversed(pictures[:start])), [])
    kept = list(zip(messages, pictures, strict=True))[start:]
    turns = [Turn(message.role, message.text, len(files)) for message, files in kept]
    return turns, [file for _, files in kept for file in files]


def _left_out(messages: Sequence[Message], kept: list[File], shown: set[str]) -> str:
    files = (file for message in messages for file in message.files)
    names = [*dict.fromkeys(f.name for f in files if f.kind in shown and f not in kept)]
    turns = "turn 1" if len(messages) == 2 else f"turns 1 to {len(messages) // 2}"
    return f"The model's context is full, so it no longer sees {', '.join([turns, *names])}."
