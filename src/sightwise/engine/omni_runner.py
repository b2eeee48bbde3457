"""The fast path for a model tuned as NExT-GPT is: recordings in, and signals out."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from sightwise.core.media import Media
from sightwise.core.signal import Modality, Signal
from sightwise.engine.bridges import SIGNAL_TOKENS, SIGNALLED, Bridges, signal_tokens
from sightwise.engine.families import Family
from sightwise.engine.packed_runner import PackedRunner
from sightwise.engine.perceiving import Perceiver
from sightwise.engine.prefixes import Encoding, PrefixStore
from sightwise.engine.prompts import Prompter
from sightwise.engine.scheduler import Group
from sightwise.engine.sequence import Sequence


class _HearingPrefixes(PrefixStore):
    """A recording stands in a prompt as an image does, so it too is paid for once."""

    bridges: Bridges
    perceive: Perceiver

    def encoding(self, media: Media, detail: str) -> Encoding:
        if media.recording and (media.digest, detail) not in self._encodings:
            tokens = self.bridges.take(self.perceive(media)).to(self._family.model.dtype)
            text, count = self._prompter.processor.image_token * len(tokens), len(tokens)
            encoding = Encoding(text, {"pooler_output": [tokens]}, count, count, tokens.nbytes)
            self._encodings[media.digest, detail] = encoding
        return super().encoding(media, detail)


class OmniRunner(PackedRunner):
    def __init__(
        self, family: Family, prompter: Prompter, head: Any, budget: int, kept: int, *, folder: Path
    ) -> None:
        super().__init__(family, prompter, head, budget, kept)
        self._family, device = family, family.model.device
        self._prefixes = prefixes = _HearingPrefixes(family, prompter, kept)
        self._bridges = prefixes.bridges = Bridges.load(folder).to(device).eval()
        prefixes.perceive = Perceiver(
            {name: folder / name for name in self._bridges.inputs}, device
        )
        ids = {m: prompter.tokenizer.convert_tokens_to_ids(signal_tokens(m)) for m in SIGNALLED}
        self._signals = {tokens[0]: (modality, tokens[1:]) for modality, tokens in ids.items()}

    def step(self, groups: list[Group]) -> None:
        super().step(groups)
        for sequence in (one for group in groups for one in group.live().values()):
            if sequence.reply and sequence.generated and sequence.generated[-1] in self._signals:
                signal = self._signal(sequence, *self._signals[sequence.generated[-1]])
                sequence.reply = replace(sequence.reply, signals=(signal,))

    def _signal(self, sequence: Sequence, modality: Modality, following: list[int]) -> Signal:
        assert sequence.reply
        signal, request = Signal(modality, sequence.reply.text.strip()), sequence.request
        if modality not in self._bridges.outputs:
            return signal
        ids = [[*sequence.prompt, *sequence.generated, *following]]
        tokens = torch.tensor(ids, device=self._model.device)
        seen = [self._prefixes.encoding(one, request.detail).features for one in request.media]
        states = self._model.model(input_ids=tokens, **self._family.prefix_inputs(tokens, seen))[0]
        found = self._bridges.outputs[modality](states[0, -SIGNAL_TOKENS:]).tolist()
        decoder = self._bridges.decoders[modality]
        return replace(signal, conditioning=tuple(map(tuple, found)), decoder=decoder)
