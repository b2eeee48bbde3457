"""The default model on a real Ray cluster whose nodes each have a core, against one process."""

import argparse
import json
import os
import tempfile
import time
from pathlib import Path

import sightwise
from benchmarks import gqa
from benchmarks.contenders import write_table
from benchmarks.measure import describe_cpu
from tests.services import RAY_ENVIRONMENT, ray_cluster

_WARM_SHARE = 0.15
"""Of the rows. The steady rate leaves them out, since the workers load the model meanwhile."""


def timed(name: str, table: Path, **options: object) -> tuple[float, list[object]]:
    marks: list[tuple[float, int]] = []
    output = table.with_name(f"{name}.jsonl")
    summary = sightwise.run(
        table,
        output,
        progress=lambda done, _: marks.append((time.perf_counter(), done)),
        method="direct",
        cache=False,
        **options,
    )
    warm = next(moment for moment, done in marks if done >= _WARM_SHARE * summary.rows)
    # An image's rows arrive together.
    start, before = max(mark for mark in marks if mark[0] < warm + 0.05)
    rate = (summary.rows - before) / (marks[-1][0] - start)
    print(f"{name}: {rate:.2f} rows/s when steady, {summary.seconds:.1f} s in all", flush=True)
    rows = map(json.loads, output.read_text().splitlines())
    return rate, [(row["prediction"], row["status"]) for row in rows]


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--data", type=Path, required=True, help="holds GQA's files in gqa/")
    arguments.add_argument("--images", type=int, default=40)
    arguments.add_argument("--detail", default="low")
    arguments.add_argument("--precision", default="auto")
    args = arguments.parse_args()
    print(describe_cpu())
    os.environ.update(RAY_ENVIRONMENT)
    options = {"detail": args.detail, "precision": args.precision}
    with tempfile.TemporaryDirectory() as name:
        os.environ["SIGHTWISE_HOME"] = name
        write_table(table := Path(name) / "in.csv", gqa.load(args.data, "report", args.images, 6))
        with ray_cluster(2, pinned=True) as address:
            one, _ = timed("1 worker", table, ray=address, workers=1, **options)
            two, spread = timed("2 workers", table, ray=address, **options)
        _, alone = timed("1 process", table, **options)
    same = sum(a == b for a, b in zip(spread, alone, strict=True))
    print(f"2 workers: {two / one:.2f}x one's rate; {same} of {len(alone)} results as in 1 process")


if __name__ == "__main__":
    main()
