"""Rows per second against a mock API with 200 ms latency, beside the most that it allows."""

import argparse
import multiprocessing
import os
import tempfile
import time
from pathlib import Path

import sightwise
from benchmarks import gqa
from benchmarks.contenders import write_table
from benchmarks.footprint import distinct_images
from benchmarks.measure import describe_cpu
from tests.mock_api import MockApi, Say

LATENCY = 0.2
IN_FLIGHT = 64


def serve(urls: multiprocessing.Queue) -> None:
    server = MockApi()
    server.script = lambda body: server.bodies.clear() or Say("yes", delay=LATENCY)
    urls.put(server.url)
    time.sleep(3600)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--data", type=Path, required=True, help="holds GQA's files in gqa/")
    arguments.add_argument(
        "--models", nargs="+", default=["openai:gpt-4o", "anthropic:claude-sonnet-5-6"]
    )
    args = arguments.parse_args()
    urls = multiprocessing.Queue()
    multiprocessing.Process(target=serve, args=(urls,), daemon=True).start()
    options = {"base_url": urls.get(), "concurrency": IN_FLIGHT}
    os.environ |= dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY"), "none")
    print(f"{describe_cpu()}\n\n| Model | Rows | Rows/s | Of the ideal |\n|---|---|---|---|")
    for model in args.models:
        with tempfile.TemporaryDirectory() as name:
            os.environ["SIGHTWISE_HOME"], folder = name, Path(name)
            pairs = list(distinct_images(gqa.load(args.data, "report", 30, 2), 320, folder))
            items = [
                gqa.Item(i.image, f"{n}. {i.prompt}", i.answer) for n in range(3) for i in pairs
            ]
            write_table(folder / "in.csv", items)
            sightwise.ask(items[0].image, "Warm up.", model=model, **options)
            summary = sightwise.run(folder / "in.csv", folder / "out.csv", model=model, **options)
            rate = summary.answered / summary.seconds
            print(
                f"| {model} | {summary.answered} | {rate:.0f} | {rate * LATENCY / IN_FLIGHT:.0%} |"
            )


if __name__ == "__main__":
    main()
