"""The time and the memory that it takes to refuse an input past each stated limit."""

import io
import json
import os
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import httpx2
import psutil
from PIL import Image

from benchmarks.measure import describe_cpu
from tests import files
from tests.services import free_ports, running, wait_for
from tests.serving import data_url

_PEAK = """
import os, subprocess, sys, time
start = time.perf_counter()
process = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(process.pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1000, status)
"""
"""A child's peak starts at its parent's size, so the parent must be small."""


def blank(edge: int) -> bytes:
    Image.new("1", (edge, edge)).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def long_video(hours: int) -> bytes:
    with av.open(buffer := io.BytesIO(), "w", "mp4") as file:
        stream = file.add_stream("libx264", 1, width=64, height=64)
        for hour in range(hours + 1):
            frame = av.VideoFrame.from_image(Image.new("RGB", (64, 64)))
            frame.pts = 3600 * hour
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
    return buffer.getvalue()


def commands(folder: Path) -> Iterator[tuple[str, list[object]]]:
    def made(name: str, data: bytes | str, size: int = 0) -> Path:
        """With `size`, the rest is a hole that takes no room."""
        (path := folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
        os.truncate(path, size or len(data))
        return path

    image, header = made("a.png", blank(8)), "image,question\n"
    samples = 49 * 3600 * 8000
    fields = (b"RIFF", samples + 36, b"WAVEfmt ", 16, 1, 1, 8000, 8000, 1, 8, b"data", samples)
    wav = struct.pack("<4sI8sIHHIIHH4sI", *fields)
    for name, path in {
        "160 million pixels": made("wide.png", blank(12_700)),
        "An image of 300 MB": made("big.png", blank(8), 301 * 10**6),
        "5,000 pages": made("long.pdf", files.pdf(["A page."] * 5001)),
        "6 hours of video": made("long.mp4", long_video(7)),
        "48 hours of audio": made("long.wav", wav, samples + 44),
        "A recording of 50 GB": made("big.wav", wav, 51 * 10**9),
    }.items():
        yield name, ["ask", path, "What is it?"]
    yield "The model's context, in words", ["ask", image, "word " * 20_000]
    Image.effect_noise((4000, 3000), 20).save(photo := folder / "photo.jpg")
    yield "The model's context, in images", ["ask", *[photo] * 12, "What is it?"]
    yield "100 images", ["ask", *[image] * 101, "What is it?"]
    yield "2,000 phrases", ["locate", image, *(f"thing {n}" for n in range(2001))]
    yield "500 points", ["locate", image, "cup", "--polygon", 501]
    yield "1,000 words", ["describe", image, "--words", 1001]
    for name, table, output in (
        ("A question of 200,000 characters", f"a.png,{'a' * 200_001}", "1.csv"),
        ("A line of 20 million characters", f"a.png,{'a' * 20_000_001}", "2.csv"),
        ("An XLSX cell of 32,767 characters", f"a.png,{'a' * 32_768}", "3.xlsx"),
        ("1,048,575 rows of XLSX", "a.png,What is it?\n" * 1_048_576, "4.xlsx"),
    ):
        yield name, ["run", made(f"in{output}.csv", header + table), "-o", folder / output]
    yield "A table of 20 GB", ["run", made("a.csv", header, 21 * 10**9), "-o", folder / "5.csv"]
    yield "A labelled table of 500 MB", ["eval", made("b.csv", header, 501 * 10**6)]


def requests() -> Iterator[tuple[str, str, dict]]:
    image = data_url(blank(8))
    asked = {"images": [image], "question": "What is it?"}
    yield "a request of 60 MB", "ask", asked | {"images": [data_url(bytes(46 * 10**6))]}
    yield "64 million pixels", "ask", asked | {"images": [data_url(blank(8100))]}
    yield "16 images", "ask", asked | {"images": [image] * 17}
    yield "100,000 characters", "ask", asked | {"question": "a" * 100_001}
    yield "a schema of 50,000 characters", "ask", asked | {"schema": {"title": "a" * 50_001}}
    yield "4,096 tokens", "ask", asked | {"max_tokens": 4097}
    yield "100 phrases", "locate", {"image": image, "phrases": ["cup"] * 101}
    yield "5,000 characters to check", "check", {"image": image, "text": "a" * 5001}
    yield "a job's 100 questions", "jobs", {"questions": [*map(str, range(101))]}


@contextmanager
def server(
    module: str, folder: Path, *words: str
) -> Iterator[tuple[httpx2.Client, psutil.Process]]:
    (port,) = free_ports(1)
    command = [sys.executable, "-m", module, "serve", "--port", port, *words]
    client = httpx2.Client(base_url=f"http://127.0.0.1:{port}/v1", timeout=600, trust_env=False)
    with client, running(command, folder / "server.log") as process:
        wait_for(lambda: any(c.laddr.port == port for c in process.net_connections()))
        client.get("models")
        yield client, process


def main() -> None:
    print(describe_cpu())
    print("| Past the limit of | Seconds | Peak MB | It says |\n" + "|---" * 4 + "|")
    with tempfile.TemporaryDirectory() as name:
        os.environ["SIGHTWISE_HOME"] = name
        for limit, words in commands(Path(name)):
            command = [sys.executable, "-c", _PEAK, sys.executable, "-m", "sightwise", *words]
            done = subprocess.run([*map(str, command)], capture_output=True, text=True)
            seconds, peak, status = map(float, done.stdout.split())
            said = done.stderr.splitlines()[-1].replace(f"{name}/", "") if status else "NOT REFUSED"
            print(f"| {limit} | {seconds:.2f} | {peak:.0f} | {said} |", flush=True)
        # Without a model, whose weights would hide what the refusal takes.
        with server("benchmarks.mock", Path(name)) as (client, process):
            for limit, route, body in requests():
                content, start = json.dumps(body), time.perf_counter()
                reply = client.post(
                    route, content=content, headers={"Content-Type": "application/json"}
                )
                seconds = time.perf_counter() - start
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak = int(status.partition("VmHWM:")[2].split()[0]) / 1000
                said = reply.json()["error"]["message"] if reply.is_error else "NOT REFUSED"
                print(f"| Server: {limit} | {seconds:.2f} | {peak:.0f} | {said} |", flush=True)


if __name__ == "__main__":
    main()
