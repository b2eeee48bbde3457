"""Any other chat model, one request at a time through transformers' `generate`."""

from typing import Any

import torch
from PIL.Image import Image
from torch import Tensor
from transformers import BatchFeature, LogitsProcessorList, StoppingCriteriaList

from sightwise.core.request import LOW_DETAIL_EDGE, Reply, Request
from sightwise.engine.one_pass import OneByOne
from sightwise.engine.prompts import Prompter, pixels
from sightwise.engine.scheduler import Cost
from sightwise.engine.sequence import CLOSING_TOKENS, Sequence
from sightwise.engine.vocabulary import Vocabulary


class GenerateRunner(OneByOne):
    def __init__(self, model: Any, prompter: Prompter) -> None:
        self._model = model
        self._prompter = prompter
        self._vocabulary = Vocabulary.of(model, prompter.tokenizer)

    def look(self, request: Request) -> tuple[list[Image], Cost]:
        images = [pixels(media) for media in request.media]
        if request.detail == "low":
            for image in images:
                image.thumbnail((LOW_DETAIL_EDGE, LOW_DETAIL_EDGE))
        return images, Cost()

    def answer(self, view: list[Image], request: Request) -> Reply:
        model, prompter = self._model, self._prompter
        inputs = prompter.process(prompter.render(request), view, request.detail)
        inputs = BatchFeature(dict(inputs)).to(model.device, dtype=model.dtype)
        prompt = inputs["input_ids"][0].tolist()
        prompter.check_fits(len(prompt), request.room)
        sequence = Sequence(request, self._vocabulary, prompt, prompter.context)
        return _decode_with(model.generate, sequence, inputs)


def _decode_with(generate: Any, sequence: Sequence, inputs: Any) -> Reply:
    """Let `generate` run the model, while `sequence` picks each token and says when to stop."""
    emitted = 0

    def force_next(ids: Tensor, scores: Tensor) -> Tensor:
        nonlocal emitted
        if emitted == len(sequence.generated) and not sequence.reply:
            sequence.advance(scores[0].float().cpu())
        if sequence.reply:
            return scores
        forced = torch.full_like(scores, -torch.inf)
        forced[0, sequence.generated[emitted]] = 0
        emitted += 1
        return forced

    def is_done(ids: Tensor, scores: Tensor, **_: Any) -> Tensor:
        return torch.tensor([sequence.reply is not None], device=ids.device)

    generate(
        **inputs,
        do_sample=False,
        num_beams=1,
        max_new_tokens=sequence.limit + CLOSING_TOKENS + 1,
        logits_processor=LogitsProcessorList([force_next]),
        stopping_criteria=StoppingCriteriaList([is_done]),
    )
    assert sequence.reply, "generate stopped before the reply was finished"
    return sequence.reply
