"""The `sightwise` command: parse, call, print."""

import logging
import os
import sys
from typing import Annotated

import typer

from sightwise.cli.ask import ask
from sightwise.cli.cache import cache
from sightwise.cli.check import check
from sightwise.cli.describe import describe
from sightwise.cli.evaluate import benchmarks, evaluate, probes, recipe, score
from sightwise.cli.fitting import calibrate, optimize
from sightwise.cli.locate import locate
from sightwise.cli.methods import methods
from sightwise.cli.options import with_ray_address
from sightwise.cli.run import run
from sightwise.cli.runs import compare, export, report, runs
from sightwise.cli.serve import mcp, serve
from sightwise.core.errors import CallError, CostLimitError, RefusalError, SightwiseError, one_line
from sightwise.core.version import __version__

# Plain help prints in a third of the time that rich's takes to import.
app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
_ASKING = (ask, run, describe, locate, check)
_PROVING = (evaluate, score, compare, report, runs, export, probes, recipe)
for command in (*_ASKING, *_PROVING, calibrate, optimize, serve, mcp, methods, benchmarks, cache):
    app.command("eval" if command is evaluate else None)(command)


@app.callback(invoke_without_command=True)
def _root(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Ask a vision-language model many questions about many images, fast."""
    if version:
        print(__version__)
        raise typer.Exit


def main() -> None:
    """Exit with 0 on success, 1 if work is left undone, 2 for bad input and 130 on Ctrl-C."""
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    log = logging.getLogger("sightwise")
    log.handlers, log.level = [logging.StreamHandler()], logging.INFO
    try:
        app(with_ray_address(sys.argv[1:]))
    except SightwiseError as error:
        print(f"error: {one_line(error)}", file=sys.stderr)
        sys.exit(1 if isinstance(error, CallError | CostLimitError | RefusalError) else 2)
    except SystemExit as stop:
        if stop.code == 130:
            # All is saved, so don't wait for the engine to finish the image that it is on.
            sys.stdout.flush()
            os._exit(130)
        raise
