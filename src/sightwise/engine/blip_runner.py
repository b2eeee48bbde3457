"""BLIP for VQA: an image encoder, a question encoder that attends to it, and an answer decoder."""

from typing import Any

import torch
from PIL.Image import Image
from torch import Tensor

from sightwise.core.errors import InputError
from sightwise.core.request import Reply, Request
from sightwise.engine.generate_runner import decode_with
from sightwise.engine.one_pass import OneImageRunner
from sightwise.engine.sequence import Sequence
from sightwise.engine.vocabulary import Vocabulary

_LONGEST_ANSWER = 32


class BlipRunner(OneImageRunner):
    """It takes no instructions, so it reads the bare question and scores options by their text."""

    def __init__(self, model: Any, processor: Any) -> None:
        super().__init__(model, processor)
        self._text = model.config.text_config
        stops = [self._text.sep_token_id]
        self._vocabulary = Vocabulary(processor.tokenizer, self._text.vocab_size, stops)

    def encode(self, image: Image) -> Any:
        return self.model.vision_model(**self.prepare(image))[0]

    def answer(self, view: Tensor, request: Request) -> Reply:
        if request.schema is not None:
            raise InputError("BLIP can't write structured replies; use a chat model")
        model, longest = self.model, self._text.max_position_embeddings
        prompt = self.processor.tokenizer(request.prompt, split_special_tokens=True).input_ids
        if len(prompt) > longest:
            raise InputError(f"the question takes {len(prompt):,} tokens; BLIP reads {longest}")
        ids = torch.tensor([prompt], device=model.device)
        question = model.text_encoder(input_ids=ids, encoder_hidden_states=view)[0]
        if request.options:
            return self._weigh_options(question, request, len(prompt))
        inputs = {
            "input_ids": torch.tensor([[model.decoder_start_token_id]], device=model.device),
            "encoder_hidden_states": question,
            "eos_token_id": self._text.sep_token_id,
            "pad_token_id": self._text.pad_token_id,
        }
        sequence = Sequence(request, self._vocabulary, prompt, len(prompt) + _LONGEST_ANSWER)
        return decode_with(model.text_decoder.generate, sequence, inputs)

    def _weigh_options(self, question: Tensor, request: Request, input_tokens: int) -> Reply:
        model, options = self.model, request.options
        answers = self.processor.tokenizer(
            [option.text for option in options], padding=True, return_tensors="pt"
        ).to(model.device)
        ids, real = answers.input_ids, answers.attention_mask  # [options, tokens]
        ids[:, 0] = model.decoder_start_token_id
        logits = model.text_decoder(
            input_ids=ids,
            attention_mask=real,
            encoder_hidden_states=question.expand(len(ids), -1, -1),
        ).logits
        chosen = logits[:, :-1].float().log_softmax(-1).gather(-1, ids[:, 1:, None])[..., 0]
        weights = (chosen * real[:, 1:]).sum(-1).cpu().double().exp()
        best = int(weights.argmax())
        return Reply(
            options[best].label,
            probability=float(weights[best]),
            option_probabilities=tuple(weights.tolist()),
            input_tokens=input_tokens,
            output_tokens=1,
        )
