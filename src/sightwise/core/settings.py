"""The options that `ask` and `run` share."""

from dataclasses import dataclass
from os import PathLike
from typing import Literal, TypedDict, get_args

from sightwise.core.errors import InputError

DEFAULT_MODEL = "HuggingFaceTB/SmolVLM-500M-Instruct"

Detail = Literal["auto", "low", "full"]
Precision = Literal["auto", "fp32", "bf16", "int8"]


@dataclass(frozen=True)
class Settings:
    model: str | PathLike[str] = DEFAULT_MODEL
    method: str = "direct"
    detail: Detail = "auto"
    precision: Precision = "auto"
    max_tokens: int = 512
    raw: bool = False
    cache: bool = True

    def __post_init__(self) -> None:
        for name, kind in (("detail", Detail), ("precision", Precision)):
            value, allowed = getattr(self, name), get_args(kind)
            if value not in allowed:
                raise InputError(f"{name} is {value!r}; use one of {', '.join(allowed)}")
        if self.max_tokens < 1:
            raise InputError(f"the token limit is {self.max_tokens}; use 1 or more")


class Options(TypedDict, total=False):
    """`Settings` as keyword arguments."""

    model: str | PathLike[str]
    method: str
    detail: Detail
    precision: Precision
    max_tokens: int
    raw: bool
    cache: bool
