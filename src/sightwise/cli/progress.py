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
        self._start = (0.0, 0)
        self._last = ("", 0)

    def describe(self, done: int, total: int, unit: str = "rows", remark: str = "") -> str:
        now = time.monotonic()
        if unit != self._last[0] or done < self._last[1]:
            self._start = (now, done)
        self._last, (began, resumed) = (unit, done), self._start
        parts = [f"{done}/{total} {unit}"]
        if done > resumed:
            rate = (done - resumed) / max(now - began, 1e-6)
            left = timedelta(seconds=round((total - done) / rate))
            parts += [f"{rate:.2f} {unit}/s", f"{left} left"]
        return ", ".join(filter(None, [*parts, remark]))


@contextmanager
def show_progress() -> Iterator[Callable[..., None]]:
    """The callback takes the number done and the total, and may take their unit and a remark."""
    try:
        with _display() as display:
            yield display
    except KeyboardInterrupt:
        print("Stopped. Run the same command to continue.", file=sys.stderr)
        raise


@contextmanager
def _display() -> Iterator[Callable[..., None]]:
    pace = _Pace()
    if not sys.stderr.isatty():
        due = 0.0

        def log(done: int, total: int, unit: str = "rows", remark: str = "") -> None:
            nonlocal due
            line = pace.describe(done, total, unit, remark)
            if time.monotonic() >= due or done == total:
                due = time.monotonic() + _SECONDS_BETWEEN_LINES
                print(line, file=sys.stderr)

        yield log
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn

    columns = (SpinnerColumn(), BarColumn(), "{task.description}")
    bar = Progress(*columns, console=Console(stderr=True), refresh_per_second=4)
    task = bar.add_task("")

    def draw(done: int, total: int, unit: str = "rows", remark: str = "") -> None:
        bar.update(
            task, completed=done, total=total, description=pace.describe(done, total, unit, remark)
        )
        bar.start()  # Only now, so that it doesn't fight a download's own bar.

    try:
        yield draw
    finally:
        bar.stop()
