"""The command with a model that echoes, and checks on what a stopped run leaves behind."""

import asyncio
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from sightwise.cli import main
from sightwise.core.request import Reply
from sightwise.models import team

ROOT = Path(__file__).parent.parent


class EchoBackend:
    revision = identity = family = "echo"
    kind, labels = "vision", ()

    def __init__(self, *_):
        self._turn = asyncio.Lock()

    async def generate(self, request):
        async with self._turn:
            await asyncio.sleep(float(os.environ.get("ECHO_SECONDS", 0)))
        return Reply(f"{Path(request.media[0].name).stem} {request.prompt}")


def start(*words, seconds=0, **options):
    """With `seconds` for each reply."""
    paths = os.pathsep.join([str(ROOT), *sys.path])
    return subprocess.Popen(
        [sys.executable, "-m", "tests.faults", *map(str, words)],
        env=os.environ | {"PYTHONPATH": paths, "ECHO_SECONDS": str(seconds)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def stored_results(home):
    """Checks each database, and counts the results. It reads a copy, since opening one mends it."""
    count = 0
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(home, copy, dirs_exist_ok=True)
        for path in Path(copy).rglob("*.sqlite"):
            with closing(sqlite3.connect(path)) as database:
                assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
                if database.execute(
                    "SELECT 1 FROM sqlite_master WHERE name = 'results'"
                ).fetchall():
                    count += database.execute("SELECT count(*) FROM results").fetchone()[0]
    return count


if __name__ == "__main__":
    team.LocalBackend = EchoBackend
    main()
