"""What decoding needs to know about a model's tokens."""

from functools import cached_property
from typing import Any

from sightwise.engine.grammar import Grammars


class Vocabulary:
    def __init__(self, tokenizer: Any, width: int, stops: list[int]) -> None:
        self.tokenizer = tokenizer
        self.width = width
        self.stops = stops
        self._spellings: dict[str, list[int]] = {}

    @classmethod
    def of(cls, model: Any, tokenizer: Any) -> "Vocabulary":
        stops = model.generation_config.eos_token_id
        if stops is None:
            stops = tokenizer.eos_token_id
        width = model.config.get_text_config().vocab_size
        return cls(tokenizer, width, stops if isinstance(stops, list) else [stops])

    @cached_property
    def added(self) -> set[str]:
        return set(self.tokenizer.get_added_vocab())

    @cached_property
    def grammars(self) -> Grammars:
        return Grammars(self.tokenizer, self.width, self.stops)

    def decode(self, tokens: list[int]) -> str:
        text: str = self.tokenizer.decode(tokens, skip_special_tokens=True)
        return text

    def spellings(self, label: str) -> list[int]:
        """The tokens that would start `label`, with or without a capital and a leading space."""
        if label not in self._spellings:
            words = {label, label.capitalize()}
            encoded = self.tokenizer(
                [space + word for word in words for space in ("", " ")], add_special_tokens=False
            ).input_ids
            whole = [tokens for tokens in encoded if len(tokens) == 1]
            firsts = {tokens[0] for tokens in whole or encoded}
            self._spellings[label] = sorted(t for t in firsts if self.decode([t]).strip())
        return self._spellings[label]
