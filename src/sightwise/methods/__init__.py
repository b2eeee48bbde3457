"""Ways to answer a question. Each is an async function of a question and a `Trace`."""

from collections.abc import Awaitable, Callable

from sightwise.core.answer import Answer
from sightwise.core.errors import InputError
from sightwise.core.question import Question
from sightwise.methods.direct import direct
from sightwise.methods.trace import Trace

Method = Callable[[Question, Trace], Awaitable[Answer]]

METHODS: dict[str, Method] = {"direct": direct}


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"there is no method {name!r}; use one of: {', '.join(METHODS)}")
    return METHODS[name]
