"""What a method returns."""

import html
import json
from dataclasses import asdict, dataclass
from typing import Any, Literal

from sightwise.core.request import Reply

Status = Literal["answered", "abstained", "unparsed", "failed"]


@dataclass(frozen=True, slots=True)
class Step:
    """One call to a model."""

    name: str
    prompt: str
    reply: Reply
    seconds: float

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "prompt": self.prompt,
            "reply": self.reply.text,
            "finish": self.reply.finish,
            "cached": self.reply.cached,
            "seconds": round(self.seconds, 3),
        }


@dataclass(frozen=True, slots=True)
class Usage:
    calls: int
    cached_calls: int
    input_tokens: int
    output_tokens: int


@dataclass(frozen=True, slots=True)
class Answer:
    status: Status
    value: Any = None
    """Text, the chosen option, or what the schema describes. None unless answered."""
    confidence: float | None = None
    explanation: str | None = None
    evidence: tuple[dict[str, Any], ...] = ()
    error: str | None = None
    """Why there is no value, or why it is cut short."""
    steps: tuple[Step, ...] = ()

    @property
    def prediction(self) -> Any:
        """The value as JSON data."""
        dump = getattr(self.value, "model_dump", None)
        return dump(mode="json", by_alias=True) if dump else self.value

    @property
    def usage(self) -> Usage:
        replies = [step.reply for step in self.steps]
        return Usage(
            calls=len(replies),
            cached_calls=sum(reply.cached for reply in replies),
            input_tokens=sum(reply.input_tokens for reply in replies),
            output_tokens=sum(reply.output_tokens for reply in replies),
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "prediction": self.prediction,
            "status": self.status,
            "confidence": None if self.confidence is None else round(self.confidence, 4),
            "explanation": self.explanation,
            "evidence": list(self.evidence),
            "error": self.error,
            "steps": [step.to_dict() for step in self.steps],
            "usage": asdict(self.usage),
        }

    def __str__(self) -> str:
        if self.status != "answered":
            return f"{self.status}: {self.error}"
        value = self.prediction
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    def _repr_html_(self) -> str:
        note = (
            "" if self.confidence is None else f" <small>confidence {self.confidence:.0%}</small>"
        )
        return f'<p style="white-space:pre-wrap"><b>{html.escape(str(self))}</b>{note}</p>'
