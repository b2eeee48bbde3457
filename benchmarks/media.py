"""Video, documents, speech, output choice and chat turns, with the default models."""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import numpy as np

import sightwise
from benchmarks import long_files
from benchmarks.measure import describe_cpu, peak_gigabytes
from benchmarks.messages import HELD_OUT
from sightwise.chat.orders import order_for
from sightwise.chat.routing import wish_in
from sightwise.core.english import words
from sightwise.core.settings import Settings
from sightwise.core.tasks import blocking
from sightwise.evals.loading import load
from sightwise.media import encoding
from sightwise.media.loading import load_media
from sightwise.methods.consulting import read
from sightwise.models.decoders import speak
from sightwise.models.team import open_team
from sightwise.models.trace import Trace
from sightwise.operations import words_in
from tests import files
from tests.serving import serving

EXAMPLES = Path(__file__).parent.parent / "examples"
SPOKEN = {
    "cat.jpg": ["What animal is this?", "What colour are its eyes?", "Is it asleep?"],
    "coffee.jpg": ["What is in the cup?", "What lies on the saucer?", "What is the table made of?"],
    "rocket.jpg": [
        "What is in the middle of the picture?",
        "Is it day or night?",
        "Describe the sky.",
    ],
}
FOLLOW_UPS = [
    "Describe this picture.",
    "What is the cup standing on?",
    "What colour is the saucer?",
    "Where might this have been taken?",
    "Is there a spoon?",
    "What is the table made of?",
    "How full is the cup?",
    "What could be served with it?",
    "Is the light natural?",
    "What is on top of the drink?",
]


def scenes(args: argparse.Namespace) -> None:
    results = []
    for seed in range(args.count):
        path = args.work / f"{'tune' if args.tune else 'report'}-{seed}.mp4"
        asked = long_files.slide_show(args.data, path, 1 - args.tune, seed, 15, (2, 5), hd=False)
        results += zip(asked, _ask_all(path, asked), strict=True)
    there = [(one, answer) for one, answer in results if one.start >= 0]
    for least in (0, 0.01, 0.05):
        some = [(one, answer) for one, answer in there if one.share >= least]
        right = [bool(a.evidence) and q.start <= a.evidence[0].time < q.end for q, a in some]
        unfound = sum(answer.status == "abstained" for _, answer in some)
        print(f"things over {least:.0%} of the photo: {_share(right)}; {unfound} not found")
    absent = [answer.status == "abstained" for one, answer in results if one.start < 0]
    print(f"absent things that it says it didn't find: {_share(absent)}")


def pages(args: argparse.Namespace) -> None:
    made = {"report": long_files.report(not args.tune), "manual": long_files.manual()}
    for name, (texts, asked) in list(made.items())[: 1 if args.tune else 2]:
        (path := args.work / f"{name}{'-tune' * args.tune}.pdf").write_bytes(files.pdf(texts))
        if args.scans:
            long_files.scan(path, path := path.with_suffix(".scan.pdf"))
        start = time.perf_counter()
        chosen = _traced(partial(_chosen_pages, path, asked))
        right = [page == one.start for one, page in zip(asked, chosen, strict=True)]
        some = [one for one in asked if one.answer][: args.count]
        answers = zip(some, _ask_all(path, some), strict=True)
        said = [one.answer.lower() in str(answer).lower() for one, answer in answers]
        facts = f"; right answer {_share(said)}" if said else ""
        print(
            f"{path.name}: right page {_share(right)}{facts}; {time.perf_counter() - start:.0f} s"
        )


def voice(args: argparse.Namespace) -> None:
    heard, returned = [], []
    for photo, questions in SPOKEN.items():
        for question in questions:
            recording = encoding.wav(*asyncio.run(speak(long_files.NARRATOR, question)))
            chat, start = sightwise.Conversation(cache=False), time.perf_counter()
            reply = chat.send("", EXAMPLES / photo, voice=recording)
            seconds = time.perf_counter() - start
            back = words_in(load_media(reply.files[0].path), Settings())
            heard.append(_plain(chat.messages[0].text) == _plain(question))
            returned.append(_plain(back) == _plain(reply.text))
            print(f"  {chat.messages[0].text} -> {reply.text!r} -> {back!r} ({seconds:.1f} s)")
    print(f"heard word for word: {_share(heard)}; transcribed back so: {_share(returned)}")


def outputs(args: argparse.Namespace) -> None:
    async def measure(trace: Trace) -> None:
        right, whole, start = [], [], time.perf_counter()
        for wanted, lines in HELD_OUT.items():
            for line in lines.strip().splitlines():
                message, _, subject = map(str.strip, line.partition("|"))
                wish = await wish_in(trace, message)
                right.append((chosen := wish.modality if wish else "text") == wanted)
                if not right[-1]:
                    print(f"  {message!r}: {chosen}, not {wanted}")
                elif subject:
                    whole.append(subject in order_for(wish, message).text.lower())
        print(f"right output: {_share(right)}; with its subject: {_share(whole)}")
        for name in ("gqa", "okvqa", "chartqa", "pope", "llavabench"):
            questions = {example.question for example in load(name, args.data).examples}
            started = [text for text in questions if await wish_in(trace, text)]
            print(f"{name}: {len(started)} of {len(questions)} questions start a decoder {started}")
        print(f"{time.perf_counter() - start:.1f} s")

    _traced(measure)


def turns(args: argparse.Namespace) -> None:
    """Seconds until a reply's first words, as the median of some chats."""
    rows = []
    for number in range(args.count):
        chat, row = sightwise.Conversation(cache=False, max_tokens=100), []
        for turn, text in enumerate(FOLLOW_UPS * (args.turns // 10)):
            marks = [time.perf_counter()]
            reply = chat.send(
                text if turn else f"This is photo {number}. {text}",
                [] if turn else EXAMPLES / "coffee.jpg",
                listener=lambda _, marks=marks: marks.append(time.perf_counter()),
            )
            row.append([*marks, time.perf_counter()][1] - marks[0])
        rows.append(row)
    last = reply.steps[-1].reply
    print("Python:", *(f"{seconds:.2f}" for seconds in np.median(rows, 0)))
    print(f"the last turn reused {last.reused_tokens} of {last.input_tokens} tokens")
    with serving(cache=False, max_tokens=100) as client:
        body, row = {"files": [_upload(client, EXAMPLES / "coffee.jpg")]}, []
        for text in FOLLOW_UPS:
            start = time.perf_counter()
            with client.stream(
                "POST", "/v1/chat", json=body | {"text": text, "stream": True}
            ) as got:
                events = [(time.perf_counter(), line) for line in got.iter_lines() if "{" in line]
            row.append(events[0][0] - start)
            body = {"conversation": json.loads(events[-1][1][6:])["conversation"]}
    print("HTTP:", *(f"{seconds:.2f}" for seconds in row))


def speed(args: argparse.Namespace) -> None:
    """The first question about a file and five more, each way in a fresh process and home."""
    path = args.work / f"{args.size}.{args.kind}"
    if args.kind == "mp4":
        count = min(46, 4 * args.size + 6)
        length = 60 * args.size / count
        asked = long_files.slide_show(args.data, path, 1, 0, count, (length, length), hd=True)
        asked = [one for one in asked if one.share >= 0.01 and one.start >= 0]
    else:
        reports = [long_files.report(seed) for seed in range(args.size // 30)]
        path.write_bytes(files.pdf([page for texts, _ in reports for page in texts]))
        asked = reports[0][1]
    questions = [*args.first, *(one.question for one in asked[:: len(asked) // 6])][:6]
    for way in args.ways:
        with TemporaryDirectory() as home:
            if way == "command":
                commands = [["-m", "sightwise", "ask", path, text] for text in questions]
                seconds, _, peaks = zip(*(_timed(words, home) for words in commands), strict=True)
            else:
                _, printed, peak = _timed(
                    ["-m", __spec__.name, "--inner", way, path, *questions], home
                )
                seconds, peaks = json.loads(printed), [peak]
        later = f"{np.median(seconds[1:]):.2f} s (median; at most {max(seconds[1:]):.2f})"
        print(f"{path.name}, {way}: first {seconds[0]:.1f} s, later {later}, {max(peaks):.1f} GB")


def _inner(way: str, path: str, *questions: str) -> None:
    seconds = []
    with _asker(way, Path(path)) as ask:
        for question in questions:
            start = time.perf_counter()
            ask(question)
            seconds.append(time.perf_counter() - start)
    print(json.dumps(seconds))


@contextmanager
def _asker(way: str, path: Path):
    if way == "python":
        yield lambda question: sightwise.ask(path, question)
        return
    with serving() as client:
        client.timeout, urls = 600, []

        def ask(question: str) -> None:
            urls[:] = urls or [_upload(client, path)]
            client.post("/v1/ask", json={"images": urls, "question": question}).raise_for_status()

        yield ask


def _upload(client: httpx2.Client, path: Path) -> str:
    with path.open("rb") as file:
        return client.post("/v1/uploads", content=file).json()["url"]


def _timed(words: list, home: str) -> tuple[float, bytes, float]:
    start, settings = time.perf_counter(), os.environ | {"SIGHTWISE_HOME": home}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, *words], env=settings, **pipes) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{words} failed")
    return time.perf_counter() - start, printed, peak_gigabytes(usage)


async def _chosen_pages(path: Path, asked: list[long_files.Asked], trace: Trace) -> list[int]:
    """The evidence that `ask` gives, without waiting for its answers."""
    return [(await read(trace, [load_media(path)], one.question)).evidence[0].page for one in asked]


@blocking
async def _traced(work):
    async with open_team(Settings()) as team:
        return await work(Trace(team))


def _ask_all(path: Path, asked: list[long_files.Asked]) -> list[sightwise.Answer]:
    return [sightwise.ask(path, one.question) for one in asked]


def _plain(text: str) -> list[str]:
    return [word for word in words(text.replace("colour", "color")) if word[0].isalnum()]


def _share(outcomes: list[bool]) -> str:
    return f"{Counter(outcomes)[True]} of {len(outcomes)} ({np.mean(outcomes):.1%})"


def main() -> None:
    parts = {part.__name__: part for part in (scenes, pages, voice, outputs, turns, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--data", type=Path, help="holds COCO's files, and the question sets")
    parser.add_argument("--work", type=Path, default=Path("benchmarks/results/media"))
    parser.add_argument("--tune", action="store_true", help="the photos and pages to tune on")
    parser.add_argument("--scans", action="store_true", help="pages: as scans")
    parser.add_argument("--count", type=int, default=5, help="of videos, chats or answers")
    parser.add_argument("--turns", type=int, default=10)
    parser.add_argument("--kind", choices=["mp4", "pdf"], default="mp4", help="speed: of what")
    parser.add_argument("--size", type=int, default=10, help="speed: minutes or pages")
    parser.add_argument("--first", nargs="*", default=[], help="speed: questions to start with")
    parser.add_argument("--ways", nargs="*", default=["command", "python", "http"])
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    os.environ["SIGHTWISE_HOME"] = str(args.work / "home")
    print(describe_cpu())
    parts[args.part](args)


if __name__ == "__main__":
    _inner(*sys.argv[2:]) if sys.argv[1:2] == ["--inner"] else main()
