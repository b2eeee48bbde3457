"""Our own time for each row of a long run, its memory, and the time to resume it."""

import argparse
import csv
import os
import sys
import tempfile
import time
from pathlib import Path

import psutil
from PIL import Image

from benchmarks.measure import describe_cpu

_QUESTIONS = ("What is on shelf {}?", "Is there a cup on shelf {}?", "Describe shelf {}.")


def write_rows(folder: Path, rows: int, per_image: int) -> Path:
    """In the worst order: each image's rows are as far apart as they can be."""
    images = rows // per_image
    for number in range(images):
        if not (path := folder / f"{number}.jpg").exists():
            Image.new("RGB", (64, 48), "grey").save(path, comment=str(number))
    with (table := folder / f"{rows}-{per_image}.csv").open("w", newline="") as file:
        lines = ((f"{n % images}.jpg", _QUESTIONS[n % 3].format(n)) for n in range(rows))
        csv.writer(file).writerows([("image", "question"), *lines])
    return table


def watch(*words: object) -> tuple[float, list[float]]:
    """The command's seconds, and its megabytes as it goes."""
    start, sizes = time.perf_counter(), []
    command = [sys.executable, "-m", "benchmarks.mock", *map(str, words)]
    with tempfile.TemporaryFile() as log:
        process = psutil.Popen(command, stdout=log, stderr=log)
        while process.poll() is None:
            sizes.append(process.memory_info().rss / 1e6)
            time.sleep(0.05)
        if process.returncode:
            log.seek(0)
            raise SystemExit(log.read().decode())
    return time.perf_counter() - start, sizes


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000])
    arguments.add_argument("--per-image", type=int, nargs="+", default=[5])
    arguments.add_argument("--method", default="direct")
    arguments.add_argument("--format", default="csv")
    args = arguments.parse_args()
    print(describe_cpu())
    print(
        "| Rows | To an image | ms a row | Peak MB in each quarter | Resuming, s | Stored |\n"
        + "|---" * 6
        + "|"
    )
    with tempfile.TemporaryDirectory() as name:
        for rows, per_image in ((n, each) for each in args.per_image for n in args.rows):
            table = write_rows(Path(name), rows, per_image)
            os.environ["SIGHTWISE_HOME"] = str(table.with_suffix(""))
            output = table.with_suffix(f".out.{args.format}")
            run = ("run", table, "-o", output, "--method", args.method)
            seconds, sizes = watch(*run)
            step = len(sizes) // 4
            quarters = ", ".join(f"{max(sizes[n * step :][:step]):.0f}" for n in range(4))
            figures = f"{1000 * seconds / rows:.2f} | {quarters} | {watch(*run)[0]:.1f}"
            stored = sum(path.stat().st_size for path in table.with_suffix("").rglob("*.sqlite"))
            print(
                f"| {rows:,} | {per_image} | {figures} | {stored / rows:.0f} B a row |", flush=True
            )


if __name__ == "__main__":
    main()
