"""Start-up time, peak memory as a run grows, and speed while another process takes a core."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from PIL import Image

from benchmarks import gqa
from benchmarks.contenders import write_table
from benchmarks.measure import describe_cpu, measure, parser, peak_gigabytes

IMPORTS = ("-c", "import gc, os; gc.disable(); import sightwise.engine.loading; os._exit(0)")


def command(*words: object, program: tuple[str, str] = ("-m", "sightwise")) -> tuple[float, float]:
    """Its seconds and peak gigabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *program, *map(str, words)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"sightwise {' '.join(map(str, words))} failed")
    return time.perf_counter() - start, peak_gigabytes(usage)


def distinct_images(items: list[gqa.Item], count: int, folder: Path) -> Iterator[gqa.Item]:
    """As many images as are wanted, each cut a little differently so that none is reused."""
    for number in range(count):
        turn, index = divmod(number, len(items) // 2)
        own = items[2 * index : 2 * index + 2]
        with Image.open(own[0].image) as image:
            image.crop((turn, 0, *image.size)).save(path := folder / f"{number}.jpg")
        yield from (gqa.Item(str(path), item.prompt, item.answer) for item in own)


@contextmanager
def busy_core() -> Iterator[None]:
    process = subprocess.Popen([sys.executable, "-c", "while True: pass"])
    try:
        yield
    finally:
        process.kill()
        process.wait()


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--detail", choices=["low", "full"], nargs="*", default=["low", "full"])
    arguments.add_argument("--images", type=int, nargs="+", default=[30, 300])
    args = arguments.parse_args()
    print(describe_cpu())
    items = gqa.load(args.data, "report", 30, 2)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["SIGHTWISE_HOME"] = name
        print(f"--help: {median(command('--help')[0] for _ in range(9)):.2f} s")
        print(f"imports: {median(command(program=IMPORTS)[0] for _ in range(5)):.1f} s")
        ask = ("ask", items[0].image, items[0].prompt)
        for options in (("--method", "direct", "--detail", "low"), ()):
            seconds = median(command(*ask, *options, "--no-cache")[0] for _ in range(5))
            print(f"ask {' '.join(options)}: {seconds:.1f} s")
        command(*ask)
        print(f"cached ask: {median(command(*ask)[0] for _ in range(9)):.2f} s", flush=True)
        for detail in args.detail:
            for count in args.images:
                table = folder / f"{detail}-{count}.csv"
                write_table(table, [*distinct_images(items, count, folder)])
                options = ("--detail", detail, "--raw", "--no-cache")
                seconds, peak = command("run", table, "-o", table.with_suffix(".jsonl"), *options)
                print(f"{count} images, {detail}: {seconds:.0f} s, {peak:.2f} GB", flush=True)

        warm_up = gqa.load(args.data, "tune", 1, 1)
        for detail, images, per_image in (("low", 8, 18), ("full", 3, 6)):
            job = (
                "sightwise",
                {"detail": detail},
                gqa.load(args.data, "report", images, per_image),
            )
            args.results = folder / "idle"
            idle = measure(args, *job, warm_up)["rate"]
            args.results = folder / "busy"
            with busy_core():
                slowdown = idle / measure(args, *job, warm_up)["rate"]
            print(f"one core busy, {detail}: {slowdown:.2f}x slower", flush=True)


if __name__ == "__main__":
    main()
