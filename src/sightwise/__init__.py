"""Ask a vision-language model many questions about many images, fast."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sightwise.core.errors import (
    CostLimitError,
    InputError,
    ModelError,
    SightwiseError,
    StorageError,
)
from sightwise.core.version import __version__

if TYPE_CHECKING:
    from sightwise.api import (
        ask,
        ask_async,
        check,
        check_async,
        describe,
        describe_async,
        describe_folder,
        describe_folder_async,
        draw,
        locate,
        locate_async,
        run,
        run_async,
    )
    from sightwise.core.answer import Answer
    from sightwise.core.question import Question
    from sightwise.core.region import Region
    from sightwise.grounding.checking import CheckedClaim
    from sightwise.methods.forms import conclude
    from sightwise.methods.registry import method
    from sightwise.models.trace import Trace
    from sightwise.runs.runner import Summary

__all__ = [
    "Answer",
    "CheckedClaim",
    "CostLimitError",
    "InputError",
    "ModelError",
    "Question",
    "Region",
    "SightwiseError",
    "StorageError",
    "Summary",
    "Trace",
    "__version__",
    "ask",
    "ask_async",
    "check",
    "check_async",
    "conclude",
    "describe",
    "describe_async",
    "describe_folder",
    "describe_folder_async",
    "draw",
    "locate",
    "locate_async",
    "method",
    "run",
    "run_async",
]

_HOMES = {"conclude": "methods.forms", "method": "methods.registry"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `sightwise --help` needn't."""
    if name not in __all__:
        raise AttributeError(f"module 'sightwise' has no attribute {name!r}")
    return getattr(import_module(f"sightwise.{_HOMES.get(name, 'api')}"), name)
