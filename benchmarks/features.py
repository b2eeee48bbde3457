"""Each feature through the command, Python and HTTP, at a usual size and at ten times that.

A command's time includes its start and its models' loading. Python and the server have loaded them.
"""

import argparse
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count, cycle
from pathlib import Path

import httpx2
from PIL import Image, ImageOps

import sightwise
from benchmarks.limits import server
from benchmarks.long_files import report
from benchmarks.measure import describe_cpu
from sightwise.core.settings import Settings
from sightwise.operations import spoken
from sightwise.tables.writing import table_bytes
from tests import files
from tests.serving import data_url

QUESTIONS = ["What is in the middle?", "Is there a person?", "What colour is the background?"]
THINGS = "person cup car dog bowl lamp poster cloud fence shoe".split()  # noqa: SIM905
WAYS = ("command", "python", "http")

_numbers = count()


class Inputs:
    """The same photos for each way, and never the same pixels, so that nothing is reused."""

    def __init__(self, data: Path, folder: Path) -> None:
        self.folder = Path(tempfile.mkdtemp(dir=folder))
        self._photos = cycle(sorted(data.glob("llava-bench-in-the-wild/images/*.jpg")))
        self.seed = next(_numbers)

    def pixels(self, scale: float = 1) -> Image.Image:
        size = round(640 * scale**0.5), round(480 * scale**0.5)
        photo = ImageOps.fit(Image.open(next(self._photos)).convert("RGB"), size)
        photo.paste(tuple(random.Random(next(_numbers)).randbytes(3)), (0, 0, 8, 8))
        return photo

    def photo(self, scale: float = 1) -> Path:
        self.pixels(scale).save(path := self.folder / f"{next(_numbers)}.jpg")
        return path

    def file(self, name: str, data: bytes) -> Path:
        (path := self.folder / name).write_bytes(data)
        return path

    def table(self, name: str, records: list[dict]) -> Path:
        return self.file(name, table_bytes(".csv", list(records[0]), records))

    def labelled(self, images: int) -> Path:
        names = [self.photo().name for _ in range(images)]
        rows = [{"image": n, "question": q, "answer": "yes"} for n in names for q in QUESTIONS]
        return self.table("labelled.csv", rows)


@dataclass
class Work:
    size: str
    command: list[object]
    python: Callable[[], object]
    http: Callable[[httpx2.Client], object] | None = None
    typed: str = ""


def post(client: httpx2.Client, route: str, **body: object) -> dict:
    reply = client.post(route, json=body)
    if reply.is_error or reply.json().get("status") == "failed":
        raise RuntimeError(reply.text)
    return reply.json()


def asking(size: str, file: Path, question: str) -> Work:
    return Work(
        size,
        ["ask", file, question],
        lambda: sightwise.ask(file, question),
        lambda client: post(client, "ask", images=[data_url(file)], question=question),
    )


def ask(new: Inputs, times: int) -> Work:
    return asking(f"{0.3 * times:.1f} megapixels", new.photo(times), QUESTIONS[1])


def document(new: Inputs, times: int) -> Work:
    pages, asked = report(new.seed)
    file = new.file("report.pdf", files.pdf(pages[: 3 * times]))
    return asking(f"{3 * times} pages", file, asked[1].question)


def video(new: Inputs, times: int) -> Work:
    frames = (frame for _ in range(2 * times) for frame in [new.pixels()] * 50)
    file = new.file("video.mp4", files.video(frames))
    return asking(f"{10 * times} s", file, "When does a dog appear?")


def speech(new: Inputs, times: int) -> Work:
    pages, asked = report(new.seed)
    text = " ".join(" ".join(pages).split()[: 30 * times])
    file = new.file("speech.wav", spoken(text, Settings()))
    return asking(f"{30 * times} words", file, asked[0].question)


def describe(new: Inputs, times: int) -> Work:
    photo, words = new.photo(), 8 * times
    return Work(
        f"{words} words",
        ["describe", photo, "--words", words, "--detail", "low"],
        lambda: sightwise.describe(photo, words=words, detail="low"),
        lambda client: post(client, "describe", image=data_url(photo), words=words, detail="low"),
    )


def locate(new: Inputs, times: int, things: list[str] = THINGS) -> Work:
    photo, phrases = new.photo(), things[:times]
    return Work(
        f"{times} phrases",
        ["locate", photo, *phrases],
        lambda: sightwise.locate(photo, phrases),
        lambda client: post(client, "locate", image=data_url(photo), phrases=phrases),
    )


def check(new: Inputs, times: int) -> Work:
    photo, text = new.photo(), " ".join(f"There is a {thing}." for thing in THINGS[:times])
    return Work(
        f"{times} claims",
        ["check", photo, text, "--detail", "low"],
        lambda: sightwise.check(photo, text, detail="low"),
        lambda client: post(client, "check", image=data_url(photo), text=text, detail="low"),
    )


def chat(new: Inputs, times: int) -> Work:
    photo, lines = new.photo(), [f"Is there a {thing}?" for thing in THINGS[:times]]

    def in_python() -> None:
        conversation = sightwise.Conversation(detail="low")
        for number, line in enumerate(lines):
            conversation.send(line, [] if number else [photo])

    def over_http(client: httpx2.Client) -> None:
        id = post(client, "chat", text=lines[0], files=[data_url(photo)], detail="low")[
            "conversation"
        ]
        for line in lines[1:]:
            post(client, "chat", text=line, conversation=id, detail="low")

    return Work(
        f"{times} turns", ["chat", photo, "--detail", "low"], in_python, over_http, "\n".join(lines)
    )


def run(new: Inputs, times: int) -> Work:
    table, output = new.labelled(times), new.folder / "out.xlsx"

    def as_job(client: httpx2.Client) -> None:
        images = {path.name: data_url(path) for path in new.folder.glob("*.jpg")}
        id = post(client, "jobs", questions=QUESTIONS, images=images)["id"]
        while client.get(f"jobs/{id}").json()["state"] == "running":
            time.sleep(0.05)
        client.get(f"jobs/{id}/table?format=xlsx").raise_for_status()

    words = ["run", table, "-o", output]
    return Work(f"{3 * times} rows", words, lambda: sightwise.run(table, output), as_job)


def evaluate(new: Inputs, times: int) -> Work:
    table = new.labelled(times)
    words = ["eval", table, "--method", "direct"]
    return Work(f"{3 * times} rows", words, lambda: sightwise.evaluate(table, method="direct"))


def _scored(new: Inputs, rows: int) -> tuple[Path, Path]:
    chance, names = random.Random(new.seed), [new.photo().name for _ in range(min(20, rows))]
    asked = [
        {
            "id": n,
            "image": names[n % 20],
            "question": f"What is {n}?",
            "answer": chance.choice(THINGS),
        }
        for n in range(rows)
    ]
    said = [{"id": n, "prediction": chance.choice(THINGS)} for n in range(rows)]
    return new.table("asked.csv", asked), new.table("said.csv", said)


def score(new: Inputs, times: int) -> Work:
    tables = _scored(new, 5000 * times)
    return Work(f"{5000 * times:,} rows", ["score", *tables], lambda: sightwise.score(*tables))


def write_report(new: Inputs, times: int) -> Work:
    id, output = sightwise.score(*_scored(new, 500 * times)).run, new.folder / "report.html"
    words = ["report", id, "-o", output]
    return Work(f"{500 * times:,} rows", words, lambda: sightwise.report([id], output))


def instruct(new: Inputs, times: int) -> Work:
    table, output = new.labelled(times), new.folder / "data.json"
    words = ["instruct", table, "-o", output, "--kind", "distil"]
    return Work(
        f"{3 * times} rows", words, lambda: sightwise.instruct(table, output, kinds="distil")
    )


def tune(new: Inputs, times: int) -> Work:
    table, output = new.labelled(times), new.folder / "tuned"
    return Work(
        f"{3 * times} rows",
        ["tune", table, "-o", output, "--epochs", 1, "--held-out", 0],
        lambda: sightwise.tune(table, output, epochs=1, held_out=0),
    )


FEATURES = {
    each.__name__: each
    for each in (ask, describe, locate, check, chat, document, video, speech, run, score)
} | {"eval": evaluate, "report": write_report, "instruct": instruct, "tune": tune}


def seconds(work: Work, way: str, client: httpx2.Client | None) -> float:
    start = time.perf_counter()
    if way == "command":
        command = [sys.executable, "-m", "sightwise", *map(str, work.command)]
        done = subprocess.run(command, input=work.typed, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
    elif way == "python":
        work.python()
    else:
        work.http(client)
    return time.perf_counter() - start


def load_models(new: Inputs, names: list[str], way: str, client: httpx2.Client | None) -> None:
    """Between them, these use each model that the named features do."""
    photo = new.photo()
    works = [locate(new, 1, ["lamp"]), asking("", photo, "What is the brand of the lamp?")]
    works += [FEATURES[name](new, 1) for name in ("video", "speech") if name in names]
    for work in works:
        seconds(work, way, client)


def row(
    name: str, args: argparse.Namespace, folder: Path, client: httpx2.Client | None
) -> list[str]:
    sizes, cells = "", dict.fromkeys(WAYS, "")
    for way in args.ways:
        works = [FEATURES[name](Inputs(args.data, folder), times) for times in (1, 10)]
        sizes = "; ".join(work.size for work in works)
        if way != "http" or works[0].http:
            cells[way] = "; ".join(f"{seconds(work, way, client):.2f}" for work in works)
    return [sizes, *cells.values()]


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--data", type=Path, required=True, help="holds LLaVA-Bench's images")
    arguments.add_argument("--only", nargs="+", choices=FEATURES, default=list(FEATURES))
    arguments.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    args = arguments.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # The server must end too.
    failed = []
    print(describe_cpu())
    print("| Feature | Sizes | Command, s | Python, s | HTTP, s |\n" + "|---" * 5 + "|")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ.update(SIGHTWISE_HOME=str(folder), SIGHTWISE_SETTINGS="")
        client = (
            stack.enter_context(server("sightwise", folder))[0] if "http" in args.ways else None
        )
        for way in set(args.ways) - {"command"}:
            load_models(Inputs(args.data, folder), args.only, way, client)
        for name in args.only:
            try:
                print(f"| `{name}` | {' | '.join(row(name, args, folder, client))} |", flush=True)
            except Exception as error:
                failed.append(name)
                print(f"| `{name}` | failed: {error} |", flush=True)
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
