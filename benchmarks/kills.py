"""On a real Ray cluster, with no model: kill the driver or a worker at random moments, and then
time what one driver can record."""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.measure import describe_cpu
from benchmarks.rows import write_rows
from sightwise.tables.reading import read_table
from tests.faults import stored_results
from tests.services import RAY_ENVIRONMENT, ray_cluster, wait_for

_METHOD = """
import os, pathlib, time, sightwise

@sightwise.method
async def echo(question, trace):
    if {seconds}:
        pathlib.Path(f"{{os.getpid()}}.worker").touch()
        time.sleep({seconds})
    return sightwise.Answer("answered", question.text)
"""


def start(table: Path, address: str, seconds: float) -> subprocess.Popen:
    Path("echo.py").write_text(_METHOD.format(seconds=seconds))
    words = ["run", table, "-o", f"out-{table.name}", "--method", "echo.py", "--model", "idle"]
    command = [sys.executable, "-m", "sightwise", *words, "--ray", address]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def workers() -> list[psutil.Process]:
    ids = {int(path.stem) for path in Path().glob("*.worker")}
    ours = psutil.Process().children(recursive=True)
    return [one for one in ours if one.pid in ids and one.status() != psutil.STATUS_ZOMBIE]


def check(table: Path) -> int:
    asked = [row["question"] for row in read_table(table, ()).records]
    said = [row["prediction"] for row in read_table(Path(f"out-{table.name}"), ()).records]
    if said != asked[: len(said)]:
        raise SystemExit("a row is lost or doubled")
    return len(said)


def kill(address: str, times: int) -> None:
    chance, kills, saved = random.Random(0), Counter(), 0
    table = write_rows(Path.cwd(), 400 * times, 5)
    driver = start(table, address, 0.002)
    while kills.total() < times and driver.poll() is None:
        wait_for(lambda driver=driver: driver.poll() is not None or workers())
        time.sleep(chance.uniform(0, 1))
        if chance.random() < 0.3:
            driver.kill()
            driver.wait()
            kills["driver"] += 1
            before, saved = saved, stored_results("home")
            if saved < before or (Path(f"out-{table.name}").exists() and check(table) > saved):
                raise SystemExit("a saved row is lost")
            wait_for(lambda: not workers())
            driver = start(table, address, 0.002)
        else:
            with suppress(psutil.NoSuchProcess, IndexError):
                chance.choice(workers()).kill()
                kills["worker"] += 1
    status, rows = driver.wait(), check(table)
    print(f"kills: {dict(kills)}; exit {status}; {rows:,} of {400 * times:,} rows, each once")


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--kills", type=int, default=50)
    arguments.add_argument("--rows", type=int, default=50_000)
    args = arguments.parse_args()
    print(describe_cpu())
    os.environ.update(RAY_ENVIRONMENT, SIGHTWISE_SETTINGS="")
    with ray_cluster(2) as address, tempfile.TemporaryDirectory() as name:
        os.chdir(name)
        os.environ["SIGHTWISE_HOME"] = f"{name}/home"
        Path("idle").mkdir()
        Path("idle/config.json").write_text('{"vision_config": {}}')
        if args.kills:
            kill(address, args.kills)
        if args.rows:
            table, begun = write_rows(Path.cwd(), args.rows, 5), time.perf_counter()
            start(table, address, 0).wait()
            print(f"no model: {check(table) / (time.perf_counter() - begun):,.0f} rows/s")


if __name__ == "__main__":
    main()
