"""`sightwise chat`."""

from __future__ import annotations

import shlex
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from sightwise.cli import options
from sightwise.cli.printing import harmless, print_json, print_trace
from sightwise.core.errors import InputError, SightwiseError, one_line
from sightwise.core.signal import MODALITIES

if TYPE_CHECKING:
    from sightwise.chat.history import Message

HELP = f"""\
/attach FILE...  Add images, PDFs, video or audio to your next message.
/say FILE        Send a recording as your message, and get a spoken reply.
/text MESSAGE    Pick the output yourself. Likewise: {", ".join(f"/{m}" for m in MODALITIES)}
/history         Show the conversation so far.
/new             Start another conversation.
/quit            Leave, as Ctrl-D does. Ctrl-C stops a reply."""


@options.with_settings(*options.DEFERRING, "method", "raw")
def chat(
    files: Annotated[list[Path] | None, Argument(metavar="FILE")] = None,
    resume: Annotated[
        str | None, Option(metavar="ID", help="Go on with a saved conversation, or the `last`.")
    ] = None,
    listing: Annotated[bool, Option("--list", help="List the saved conversations.")] = False,
    delete: Annotated[str | None, Option(metavar="ID", help="Delete one, with its files.")] = None,
    trace: options.ShowTrace = False,
    as_json: options.Json = False,
    **settings: Any,
) -> None:
    """Talk about images, documents, video and audio, and get speech, pictures or clips back."""
    from sightwise.chat.history import History, list_conversations

    if delete is not None:
        return History(delete).delete()
    if listing and as_json:
        return print_json({"conversations": [*map(vars, list_conversations())]})
    if listing:
        for one in list_conversations():
            print(
                one.id, one.updated[:16].replace("T", " "), one.turns, harmless(one.title), sep="\t"
            )
        return None
    if resume == "last":
        resume = next((saved.id for saved in list_conversations()), resume)
    terminal = _Terminal(resume, settings, as_json=as_json, shows_steps=trace)
    terminal.attach(files or [])
    return terminal.run()


class _Terminal:
    def __init__(
        self, id: str | None, settings: dict[str, Any], *, as_json: bool, shows_steps: bool
    ) -> None:
        from sightwise.chat.conversation import Conversation

        self._chat = Conversation(id, **settings)
        self._settings, self._as_json, self._shows_steps = settings, as_json, shows_steps
        self._files: list[Path] = []

    def run(self) -> None:
        """From a pipe, it takes a message on each line, and exits with 1 if any failed."""
        has_failed = False
        if is_typed := sys.stdin.isatty():
            with suppress(ImportError):
                import readline  # noqa: F401 (it gives `input` line editing)
            _tell("/help lists the commands.")
            self._show_history()
        while True:
            try:
                if (line := input("> " * is_typed).strip()) in ("/quit", "/exit"):
                    break
                self._obey(line)
            except EOFError:
                break
            except KeyboardInterrupt:
                if not is_typed:
                    raise
                print()
            except SightwiseError as error:
                _tell(f"error: {one_line(error)}")
                has_failed = True
        if self._chat.messages:
            _tell(f"Saved. Go on with: sightwise chat --resume {self._chat.id}")
        if has_failed and not is_typed:
            raise Exit(1)

    def attach(self, paths: list[Path]) -> None:
        from sightwise.media.loading import load_media

        for path in paths:
            load_media(path)  # A bad file is refused before anything is typed about it.
        self._files += paths

    def _obey(self, line: str) -> None:
        word, _, rest = line.partition(" ")
        match word[1:] if word.startswith("/") else None:
            case None if line or self._files:
                self._send(line)
            case None:
                pass
            case "attach":
                self.attach(_paths(rest))
            case "say":
                self._send("", voice=_paths(rest)[0])
            case "history":
                self._show_history()
            case "new":
                self._chat, self._files = type(self._chat)(**self._settings), []
            case "help":
                _tell(HELP)
            case output if output in ("text", *MODALITIES):
                self._send(rest, output=output)
            case _:
                raise InputError(f"there is no command {word}; /help lists them")

    def _send(self, text: str, **how: Any) -> None:
        written, is_open = "", True

        def show(so_far: str) -> None:
            nonlocal written
            if is_open and not self._as_json and so_far.startswith(written):
                print(harmless(so_far[len(written) :]), end="", flush=True)
                written = so_far

        try:
            reply = self._chat.send(text, self._files, listener=show, **how)
            show(reply.text)
        finally:
            is_open = False
            print(end="\n" * bool(written), flush=True)
        self._files = []
        if self._shows_steps:
            print_trace(text, reply.steps)
        if self._as_json:
            facts: dict[str, Any] = reply.to_dict() | {"conversation": self._chat.id}
            for entry, file in zip(facts["files"], reply.files, strict=True):
                entry["path"] = file.path
            print_json(facts)
        else:
            _show_extras(reply)
        sys.stdout.flush()

    def _show_history(self) -> None:
        for message in self._chat.messages:
            print(harmless("> " * (message.role == "user") + message.text))
            _show_extras(message)


def _show_extras(message: Message) -> None:
    for file in message.files:
        print(harmless(f"[{file.kind}] {file.name if message.role == 'user' else file.path}"))
    for note in message.notes:
        _tell(f"note: {note}")


def _paths(text: str) -> list[Path]:
    """One path as it is, or several as a shell would split them."""
    try:
        is_one = Path(text := text.strip()).expanduser().is_file()
        names = [text] if is_one else shlex.split(text)
        paths = [Path(name).expanduser() for name in names]
    except (ValueError, OSError, RuntimeError) as error:
        raise InputError(f"can't read that file name: {error}") from None
    if not paths:
        raise InputError("name a file after the command")
    return paths


def _tell(text: str) -> None:
    print(harmless(text), file=sys.stderr, flush=True)
