"""Errors whose message is one line that a user can act on."""

from collections.abc import Iterator
from contextlib import contextmanager


class SightwiseError(Exception):
    """Base of every error that sightwise raises on purpose."""


class InputError(SightwiseError):
    """An image, question, table or option is unusable. In a run, it fails one row."""


class ModelError(SightwiseError):
    """The model can't be found or loaded. Every row would fail, so it stops a run."""


class CallError(SightwiseError):
    """A call to a model failed. It fails one row."""


class RefusalError(SightwiseError):
    """The model declined. The row is `abstained`."""


class PostponedError(SightwiseError):
    """A request waits for a batch or for more budget. Its row stays undone."""


class CostLimitError(SightwiseError):
    """The budget ran out. What was answered is saved."""


class StorageError(SightwiseError):
    """Results can't be read from or written to disk."""


def too_new(stored: object) -> str:
    return f"{stored} was written by a newer sightwise; upgrade to open it"


def one_line(error: BaseException) -> str:
    """Describe any exception in a line; another library's keeps its class name."""
    lines = str(error).strip().splitlines()
    text = lines[0] if lines else ""
    return text if isinstance(error, SightwiseError) else f"{type(error).__name__}: {text}"


@contextmanager
def reported_as(kind: type[SightwiseError], lead: str) -> Iterator[None]:
    """Another library's errors become `kind`, with their cause after `lead`."""
    try:
        yield
    except SightwiseError:
        raise
    except Exception as error:
        raise kind(f"{lead}: {one_line(error)}") from error
