"""Whisper. It replies with JSON: the start, end and text of each stretch of speech."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput

from sightwise.core.lists import batched
from sightwise.core.media import SAMPLE_RATE, Samples
from sightwise.core.request import Request
from sightwise.engine.stepwise import Stepwise, Work

Segment = tuple[float, float, str]

_WINDOW = 30 * SAMPLE_RATE
_PAUSE = SAMPLE_RATE // 5
_PAUSES_SEARCHED = 30
_SILENCE = 0.001
_NO_SPEECH = 0.6
_WINDOWS_PER_PASS = 8
_MOST_TOKENS = 224
_TICK = SAMPLE_RATE // 50
_QUIET_SHARE = 0.04
_AUDIBLE = 0.005


class TranscriberRunner(Stepwise):
    def __init__(self, model: Any, processor: Any) -> None:
        super().__init__()
        self._model = model
        self._processor = processor
        self._no_timestamps: int = model.generation_config.no_timestamps_token_id

    def work(self, request: Request) -> Work:
        recording = request.media[0].recording
        assert recording, "a transcriber is given recordings"
        audible = (
            _from_onset(*w) for w in _windows(recording.sound()) if abs(w[1]).max() > _SILENCE
        )
        segments: list[Segment] = []
        for batch in batched(audible, _WINDOWS_PER_PASS):
            states = []
            for _, samples in batch:
                states.append(self._encode(samples))
                yield
            segments += self._transcribe(batch, torch.cat(states))
            yield
        return json.dumps(segments)

    def _encode(self, samples: Samples) -> Tensor:
        inputs = self._processor(samples, sampling_rate=SAMPLE_RATE, return_tensors="pt")
        features = inputs.input_features.to(self._model.device, self._model.dtype)
        states: Tensor = self._model.model.encoder(features)[0]  # [1, ticks, width]
        return states

    def _transcribe(
        self, windows: list[tuple[float, Samples]], states: Tensor
    ) -> Iterator[Segment]:
        model = self._model
        # Given music or noise, it would invent words. Its first token says whether there are any.
        opening = torch.full((len(states), 1), model.generation_config.decoder_start_token_id)
        logits = model(encoder_outputs=(states,), decoder_input_ids=opening.to(model.device)).logits
        is_speech = logits[:, 0].float().softmax(-1)[:, self._no_timestamps - 1] < _NO_SPEECH
        if not is_speech.any():
            return
        rows = model.generate(
            encoder_outputs=BaseModelOutput(states[is_speech]),
            return_timestamps=True,
            force_unique_generate_call=True,
            max_new_tokens=_MOST_TOKENS,
        )
        spoken = (window for window, kept in zip(windows, is_speech, strict=True) if kept)
        for (start, samples), row in zip(spoken, rows.tolist(), strict=True):
            yield from self._segments(row, start, samples)

    def _segments(self, tokens: list[int], start: float, samples: Samples) -> Iterator[Segment]:
        """The tokens after `no_timestamps` are times, with the words between them."""
        words: list[int] = []
        since = 0
        for token in [*tokens, self._no_timestamps + _WINDOW]:
            if token <= self._no_timestamps:
                words.append(token)
                continue
            now = min((token - self._no_timestamps - 1) * _TICK, len(samples))
            text = self._processor.decode(words, skip_special_tokens=True).strip()
            if text and since < len(samples):
                onset, _ = _from_onset(start + since / SAMPLE_RATE, samples[since:now])
                yield round(onset, 2), round(start + now / SAMPLE_RATE, 2), text
            words, since = [], now


def _from_onset(start: float, samples: Samples) -> tuple[float, Samples]:
    """Whisper mishears after a long quiet, and counts the quiet as part of the speech."""
    levels = abs(samples[: len(samples) // _TICK * _TICK]).reshape(-1, _TICK).mean(1)
    least = min(_QUIET_SHARE * levels.max(initial=0), _AUDIBLE)
    first = int(next(iter(np.flatnonzero(levels >= least)), 0))
    skipped = max(0, first * _TICK - _PAUSE)
    return start + skipped / SAMPLE_RATE, samples[skipped:]


def _windows(blocks: Iterable[Samples]) -> Iterator[tuple[float, Samples]]:
    """Each with its start. They end at pauses, so that they can be transcribed side by side."""
    held: list[Samples] = []
    size = start = 0
    for block in blocks:
        held.append(block)
        size += len(block)
        while size > _WINDOW:
            samples = np.concatenate(held)
            tail = samples[_WINDOW - _PAUSES_SEARCHED * _PAUSE : _WINDOW].reshape(-1, _PAUSE)
            cut = _WINDOW - int((tail**2).sum(1)[::-1].argmin()) * _PAUSE - _PAUSE // 2
            yield start / SAMPLE_RATE, samples[:cut]
            held, size, start = [samples[cut:]], size - cut, start + cut
    if size > _PAUSE:
        yield start / SAMPLE_RATE, np.concatenate(held)
