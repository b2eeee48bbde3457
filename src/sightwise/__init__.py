"""Ask a vision-language model many questions about many images, fast."""

from typing import TYPE_CHECKING, Any

from sightwise.core.errors import InputError, ModelError, SightwiseError, StorageError
from sightwise.core.version import __version__

if TYPE_CHECKING:
    from sightwise.api import ask, ask_async, run, run_async
    from sightwise.core.answer import Answer
    from sightwise.runs.runner import Summary

__all__ = [
    "Answer",
    "InputError",
    "ModelError",
    "SightwiseError",
    "StorageError",
    "Summary",
    "__version__",
    "ask",
    "ask_async",
    "run",
    "run_async",
]


def __getattr__(name: str) -> Any:
    """Import on first use, so that `sightwise --help` needn't."""
    if name not in __all__:
        raise AttributeError(f"module 'sightwise' has no attribute {name!r}")
    from sightwise import api

    return getattr(api, name)
