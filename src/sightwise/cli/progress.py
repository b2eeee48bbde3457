"""Rows done, rate and time left, on stderr: a bar on a terminal, and plain lines in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

_SECONDS_BETWEEN_LINES = 10


class _Pace:
    """Rows finish in bursts, one per image, so it averages over the whole run."""

    def __init__(self) -> None:
        self._start: tuple[float, int] | None = None

    def describe(self, done: int, total: int) -> str:
        now = time.monotonic()
        began, resumed = self._start = self._start or (now, done)
        if done == resumed:
            return f"{done}/{total} rows"
        rate = (done - resumed) / max(now - began, 1e-6)
        left = timedelta(seconds=round((total - done) / rate))
        return f"{done}/{total} rows, {rate:.2f} rows/s, {left} left"


@contextmanager
def show_progress() -> Iterator[Callable[[int, int], None]]:
    try:
        with _display() as display:
            yield display
    except KeyboardInterrupt:
        print("Stopped. Run the same command to continue.", file=sys.stderr)
        raise


@contextmanager
def _display() -> Iterator[Callable[[int, int], None]]:
    pace = _Pace()
    if not sys.stderr.isatty():
        due = 0.0

        def log(done: int, total: int) -> None:
            nonlocal due
            if time.monotonic() >= due or done == total:
                due = time.monotonic() + _SECONDS_BETWEEN_LINES
                print(pace.describe(done, total), file=sys.stderr)

        yield log
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn

    columns = (SpinnerColumn(), BarColumn(), "{task.description}")
    bar = Progress(*columns, console=Console(stderr=True), refresh_per_second=4)
    task = bar.add_task("")

    def draw(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total, description=pace.describe(done, total))
        bar.start()  # Only now, so that it doesn't fight a download's own bar.

    try:
        yield draw
    finally:
        bar.stop()
