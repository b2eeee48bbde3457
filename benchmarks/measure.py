"""Time one contender in a fresh process, and keep the result so that a stopped run resumes."""

import argparse
import json
import os
import platform
import resource
import subprocess
import sys
import time
from dataclasses import astuple
from pathlib import Path

import psutil

from benchmarks.contenders import CONTENDERS
from benchmarks.gqa import Item
from sightwise.core.digest import digest


def parser(description: str) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--data", type=Path, required=True, help="holds GQA's files in gqa/")
    arguments.add_argument("--threads", type=int, default=psutil.cpu_count(logical=False))
    arguments.add_argument(
        "--results",
        type=Path,
        default=Path("benchmarks/results"),
        help="finished measurements are reused from here; delete it to measure again",
    )
    return arguments


def measure(
    args: argparse.Namespace, name: str, settings: dict, items: list[Item], warm_up: list[Item]
) -> dict:
    job = [name, settings, [astuple(i) for i in items], [astuple(i) for i in warm_up]]
    saved = args.results / f"{name}-{digest(job, args.threads, describe_cpu())[:12]}.json"
    if not saved.exists():
        print(f"  {name} {settings}: {len(items)} questions", file=sys.stderr)
        saved.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(
            [sys.executable, "-m", "benchmarks.measure", str(saved)],
            input=json.dumps(job).encode(),
            env=os.environ | {"OMP_NUM_THREADS": str(args.threads)},
            check=True,
        )
    return json.loads(saved.read_text())


def describe_cpu() -> str:
    info = Path("/proc/cpuinfo")
    if not info.exists():
        return platform.processor()
    pairs = (line.partition(":") for line in info.read_text().splitlines())
    facts = {key.strip(): value.strip() for key, _, value in pairs}
    wanted = ("avx2", "avx512f", "avx512_vnni", "avx512_bf16", "amx_bf16")
    flags = [flag for flag in wanted if flag in facts.get("flags", "").split()]
    return f"{facts.get('model name')}, family {facts.get('cpu family')} ({', '.join(flags)})"


def peak_gigabytes(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def _run(name: str, settings: dict, items: list[list[str]], warm_up: list[list[str]]) -> dict:
    start = time.perf_counter()
    contender = CONTENDERS[name](**settings)
    try:
        contender.answer([Item(*item) for item in warm_up])
        ready = time.perf_counter()
        replies = contender.answer([Item(*item) for item in items])
        seconds = time.perf_counter() - ready
    finally:
        contender.close()
    whom = resource.RUSAGE_CHILDREN if name == "llama.cpp" else resource.RUSAGE_SELF
    return {
        "description": contender.description,
        "rate": len(items) / seconds,
        "start_seconds": ready - start,
        "peak_gigabytes": peak_gigabytes(resource.getrusage(whom)),
        "replies": replies,
    }


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(_run(*json.load(sys.stdin))))
