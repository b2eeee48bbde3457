"""The options that all commands share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from typing import Literal, TypedDict, get_args

from sightwise.core.errors import InputError

DEFAULT_MODEL = "HuggingFaceTB/SmolVLM-500M-Instruct"
DEFAULT_WORDS = 50
READER = "rapidocr"

ROLES: dict[str, str | None] = {
    "scout": None,
    "analyser": None,
    "resolver": None,
    "planner": None,
    "validator": "Salesforce/blip-vqa-base",
    "detector": "facebook/detr-resnet-50",
    "finder": "google/owlvit-base-patch32",
    "segmenter": "facebook/sam2.1-hiera-tiny",
    "expert": None,
    "judge": None,
    "embedder": "sentence-transformers/all-MiniLM-L6-v2",
    "transcriber": "openai/whisper-base",
    "matcher": "google/siglip-base-patch16-224",
    "reader": READER,
}
"""Each role's default model. None is the main model."""
DECODERS: dict[str, str | None] = {
    "speech": "en_US-ljspeech-medium",
    "image": "SimianLuo/LCM_Dreamshaper_v7",
    "sound": "cvssp/audioldm2",
    "video": None,  # The good ones take tens of gigabytes, which nobody should get unasked.
}
"""The roles that make a chat's outputs, with their defaults."""
SCORING_ROLES = ("judge", "embedder")

Detail = Literal["auto", "low", "full"]
Precision = Literal["auto", "fp32", "bf16", "int8"]


@dataclass(frozen=True)
class Settings:
    model: str | PathLike[str] = DEFAULT_MODEL
    method: str = "auto"
    roles: Mapping[str, str | PathLike[str]] = field(default_factory=dict)
    detail: Detail = "auto"
    precision: Precision = "auto"
    max_tokens: int = 512
    thinking: int = 0
    raw: bool = False
    cache: bool = True
    base_url: str | None = None
    concurrency: int = 16
    rpm: float | None = None
    timeout: float = 180
    attempts: int = 3
    max_cost: float | None = None
    min_confidence: float | None = None
    sure_at: float = 0.7
    """Below it, a question goes to the expert, if one is named."""
    image_memory: int = 0
    """Megabytes for the state of recent images, if more than a run needs."""

    def __post_init__(self) -> None:
        for name, kind in (("detail", Detail), ("precision", Precision)):
            value, allowed = getattr(self, name), get_args(kind)
            if value not in allowed:
                raise InputError(f"{name} is {value!r}; use one of {', '.join(allowed)}")
        for name in ("max_tokens", "concurrency", "rpm", "timeout", "attempts", "max_cost"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise InputError(f"{name.replace('_', '-')} is {value}; use a number above 0")
        for name in ("min_confidence", "sure_at"):
            if not 0 <= (value := getattr(self, name) or 0) <= 1:
                raise InputError(f"{name.replace('_', '-')} is {value}; use a share from 0 to 1")
        if self.thinking < 0:
            raise InputError(f"thinking is {self.thinking}; use a number of tokens, or 0 for none")
        for role in self.roles:
            if role not in (known := ROLES | DECODERS):
                raise InputError(f"there is no role {role!r}; use one of: {', '.join(known)}")
        if self.base_url and not self.base_url.startswith(("http://", "https://")):
            raise InputError("the base URL must start with http:// or https://")


class Options(TypedDict, total=False):
    """`Settings` as keyword arguments."""

    model: str | PathLike[str]
    method: str
    roles: Mapping[str, str | PathLike[str]]
    detail: Detail
    precision: Precision
    max_tokens: int
    thinking: int
    raw: bool
    cache: bool
    base_url: str | None
    concurrency: int
    rpm: float | None
    timeout: float
    attempts: int
    max_cost: float | None
    min_confidence: float | None
    sure_at: float
