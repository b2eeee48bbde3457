"""Hold a reply to a JSON Schema, one token at a time."""

import json
from typing import Any

import llguidance
import llguidance.hf
import torch
from llguidance import LLMatcher
from torch import Tensor

from sightwise.core.errors import InputError

# Free whitespace lets a small model indent for ever. Keywords that no grammar can express,
# such as uniqueItems, are left to the validation that follows.
_STYLE: Any = {
    "whitespace_flexible": False,
    "item_separator": ", ",
    "key_separator": ": ",
    "coerce_one_of": True,
    "lenient": True,
}
_CLOSERS = ("}", "]", '"', ",")


class Grammars:
    """Costs up to a second to build, so a model keeps one."""

    def __init__(self, tokenizer: Any, width: int, stops: list[int]) -> None:
        self.tokens = llguidance.hf.from_tokenizer(tokenizer, max(width, len(tokenizer)), stops)
        self.closers = [*stops, *(self.tokens.greedy_tokenize(mark)[-1] for mark in _CLOSERS)]

    def for_schema(self, schema: dict[str, Any]) -> "JsonGuide":
        grammar = LLMatcher.grammar_from_json_schema(json.dumps(schema), _STYLE)
        return JsonGuide(LLMatcher(self.tokens, grammar, log_level=0), self.closers)


class JsonGuide:
    """Follows one reply through its grammar."""

    def __init__(self, matcher: LLMatcher, closers: list[int]) -> None:
        self._matcher = matcher
        self._closers = closers
        self._check()

    @property
    def complete(self) -> bool:
        return self._matcher.is_stopped()

    def pick(self, logits: Tensor, *, closing: bool) -> int:
        """The likeliest legal token or, when `closing`, one that brings the end nearer."""
        bias = torch.frombuffer(bytearray(self._matcher.compute_logit_bias()), dtype=torch.uint8)
        self._check()
        banned = bias[: len(logits)] == 0
        if closing:
            for token in self._closers:
                if not banned[token]:
                    return token
        return int(logits.masked_fill(banned, -torch.inf).argmax())

    def accept(self, token: int) -> None:
        self._matcher.consume_token(token)
        self._check()

    def take_forced(self) -> list[int]:
        """Accept the tokens that must come next, such as a key. They need no pass each."""
        tokens = self._matcher.compute_ff_tokens()
        self._matcher.consume_tokens(tokens)
        self._check()
        return tokens

    def _check(self) -> None:
        if self._matcher.is_error():
            cause = self._matcher.get_error().splitlines()[0]
            raise InputError(f"the schema can't be enforced: {cause}")
