"""Options that several commands take."""

import inspect
import re
from collections.abc import Callable
from functools import wraps
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sightwise.core.errors import InputError
from sightwise.core.settings import ROLES, Detail, Precision, Settings

Image = Annotated[Path, Argument(metavar="IMAGE")]
Choices = Annotated[
    str, Option(metavar="A,B,C", show_default=False, help="Answer with one of these.")
]
Schema = Annotated[
    Path | None, Option(metavar="FILE", help="Answer with data that fits this JSON Schema.")
]
Draw = Annotated[Path | None, Option(metavar="OUT.png", help="Draw the evidence on the image.")]
ShowTrace = Annotated[bool, Option("--trace", help="Show each call to a model, on stderr.")]
Batch = Annotated[
    bool, Option("--batch", help="API: half the price, and up to a day for each step.")
]
Ray = Annotated[
    str | None,
    Option(
        metavar="[ADDRESS]", help="Run on Ray: on this machine, or on the cluster at HOST:PORT."
    ),
]
Workers = Annotated[
    int | None, Option(metavar="N", help="With --ray. By default, one for each GPU or core.")
]
Judge = Annotated[bool, Option("--judge", help="Also have a model mark answers right or wrong.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]


def method_names() -> list[str]:
    from sightwise.methods.registry import METHODS

    return list(METHODS.all())


SHARED: dict[str, Any] = {
    "model": Annotated[
        str, Option(metavar="NAME", help="A Hugging Face id, a folder, or provider:name.")
    ],
    "method": Annotated[
        str, Option(metavar="NAME", help="See `sightwise methods`.", autocompletion=method_names)
    ],
    "role": Annotated[
        list[str] | None,
        Option(metavar="ROLE=MODEL", help=f"Another model for one of: {', '.join(ROLES)}."),
    ],
    "detail": Annotated[Detail, Option(help="low sees one tile; auto adds more where needed.")],
    "precision": Annotated[
        Precision, Option(help="auto suits the hardware; fp32 approximates nothing.")
    ],
    "max_tokens": Annotated[int, Option(metavar="N", help="The longest reply.")],
    "thinking": Annotated[int, Option(metavar="N", help="Tokens to think in before replying.")],
    "raw": Annotated[
        bool, Option("--raw", help="Send the question as typed, and return the reply as generated.")
    ],
    "min_confidence": Annotated[
        float | None, Option(metavar="P", help="Abstain below it. See `sightwise calibrate`.")
    ],
    "sure_at": Annotated[
        float, Option(metavar="P", help="With --role expert=MODEL: pass on what is less sure.")
    ],
    "no_cache": Annotated[
        bool, Option("--no-cache", help="Neither read nor store replies on disk.")
    ],
    "base_url": Annotated[
        str | None, Option(metavar="URL", help="API: a server that speaks OpenAI's chat format.")
    ],
    "concurrency": Annotated[int, Option(metavar="N", help="API: requests in flight.")],
    "rpm": Annotated[float | None, Option(metavar="N", help="API: the most requests a minute.")],
    "timeout": Annotated[
        float, Option(metavar="SECONDS", help="API: the longest wait for a reply.")
    ],
    "attempts": Annotated[int, Option(metavar="N", help="API: tries for each request.")],
    "max_cost": Annotated[
        float | None, Option(metavar="USD", help="API: stop before this is spent.")
    ],
}
_RAY_ADDRESS = re.compile(r"auto|local|ray://.*|[\w.:\[\]-]+:\d+")
DEFERRING = ("min_confidence", "sure_at")
_DEFAULTS = vars(Settings()) | {"role": None, "no_cache": False}


def with_settings(*without: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Add the shared options to a command, which gets them as `**settings` for the Python API."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def call(role: list[str] | None, no_cache: bool, **others: Any) -> None:
            command(roles=dict(map(_role, role or ())), cache=not no_cache, **others)

        *own, _ = inspect.signature(command).parameters.values()
        keyword = inspect.Parameter.KEYWORD_ONLY
        every = own + [
            inspect.Parameter(name, keyword, default=_DEFAULTS[name], annotation=annotation)
            for name, annotation in SHARED.items()
            if name not in without
        ]
        call.__signature__ = inspect.Signature(every)  # type: ignore[attr-defined]
        call.__annotations__ = {parameter.name: parameter.annotation for parameter in every}
        return call

    return decorate


def with_ray_address(words: list[str]) -> list[str]:
    """Typer has no option whose value may be left out, so a bare `--ray` is given one."""
    return [
        "--ray=true" if word == "--ray" and not _RAY_ADDRESS.fullmatch(following) else word
        for word, following in zip_longest(words, words[1:], fillvalue="")
    ]


def _role(text: str) -> tuple[str, str]:
    role, _, model = text.partition("=")
    if not model:
        raise InputError(f"write --role as ROLE=MODEL, not {text!r}")
    return role.strip().lower().replace("analyzer", "analyser"), model.strip()
