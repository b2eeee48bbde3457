"""The `sightwise` command: parse, call, print."""

import atexit
import gc
import logging
import os
import sys
from typing import Annotated, Any

import typer

from sightwise.cli.ask import ask
from sightwise.cli.cache import cache
from sightwise.cli.chat import chat
from sightwise.cli.check import check
from sightwise.cli.defaults import read_defaults
from sightwise.cli.describe import describe
from sightwise.cli.doctor import doctor
from sightwise.cli.evaluate import benchmarks, evaluate, probes, recipe, score
from sightwise.cli.fitting import calibrate, optimize
from sightwise.cli.instruct import instruct
from sightwise.cli.locate import locate
from sightwise.cli.methods import methods
from sightwise.cli.options import with_ray_address
from sightwise.cli.run import run
from sightwise.cli.runs import compare, export, report, runs
from sightwise.cli.serve import mcp, serve
from sightwise.cli.tune import tune
from sightwise.core.errors import CallError, CostLimitError, RefusalError, SightwiseError, one_line
from sightwise.core.version import __version__

# Plain help prints in a third of the time that rich's takes to import.
app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
_ASKING = (ask, chat, run, describe, locate, check)
_PROVING = (evaluate, score, compare, report, runs, export, probes, recipe)
_TEACHING = (calibrate, optimize, instruct, tune)
for command in (*_ASKING, *_PROVING, *_TEACHING, serve, mcp, methods, benchmarks, cache, doctor):
    summary = (command.__doc__ or "").partition("\n")[0]  # Left to itself, typer cuts it short.
    app.command("eval" if command is evaluate else None, short_help=summary)(command)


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
    atexit.register(gc.freeze)  # A last collection of torch's objects takes a second.
    log = logging.getLogger("sightwise")
    log.handlers, log.level = [logging.StreamHandler()], logging.INFO
    try:
        group: Any = typer.main.get_command(app)
        words = with_ray_address(sys.argv[1:])
        group(words, "sightwise", default_map=read_defaults(group.commands, words))
    except SightwiseError as error:
        print(f"error: {one_line(error)}", file=sys.stderr)
        sys.exit(1 if isinstance(error, CallError | CostLimitError | RefusalError) else 2)
    except SystemExit as stop:
        if stop.code == 130:
            # All is saved, so don't wait for the engine to finish the image that it is on.
            sys.stdout.flush()
            os._exit(130)
        raise
