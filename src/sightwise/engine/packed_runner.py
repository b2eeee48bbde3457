"""The fast path: shared prefixes, and one packed pass for everything that is running."""

import torch
from torch import Tensor

from sightwise.core.request import Request
from sightwise.engine.families import Family
from sightwise.engine.packing import ATTENTION, Layout, Pack
from sightwise.engine.prefixes import PrefixStore, View
from sightwise.engine.prompts import Prompter
from sightwise.engine.scheduler import Cost, Group
from sightwise.engine.sequence import Sequence
from sightwise.engine.vocabulary import Vocabulary

_EXACT_LOGITS = 32


class PackedRunner:
    def __init__(
        self, family: Family, prompter: Prompter, head: torch.nn.Module, budget: int, kept: int
    ):
        self.budget = budget
        self._model = family.model
        self._decoder = family.decoder
        self._decoder.set_attn_implementation(ATTENTION)
        self._head = head
        self._context = prompter.context
        self._vocabulary = Vocabulary.of(family.model, prompter.tokenizer)
        self._prefixes = PrefixStore(family, prompter, kept)
        self._repetition_penalty = family.model.generation_config.repetition_penalty or 1.0

    def has_seen(self, request: Request) -> bool:
        return self._prefixes.has(request)

    def look(self, request: Request) -> tuple[View, Cost]:
        view, reused = self._prefixes.view(request)
        # Twice: the prefix itself, and the pack's copy of it.
        return view, Cost(len(view.prefix.ids), 2 * view.prefix.nbytes, reused)

    def begin(self, view: View, request: Request) -> tuple[Sequence, Cost]:
        prefix, ids = view.prefix, self._prefixes.tokenize(request, view.texts)
        assert ids[: len(prefix.ids)] == prefix.ids, "the text before the images changed"
        sequence = Sequence(request, self._vocabulary, ids, self._context)
        own = len(ids) - len(prefix.ids)
        most = own if request.options else own + sequence.limit
        return sequence, Cost(own, most * prefix.bytes_per_token + prefix.recurrent_bytes)

    def step(self, groups: list[Group]) -> None:
        layout = Layout()
        sequences: list[Sequence] = []
        tokens: list[int] = []
        positions: list[int] = []
        for group in groups:
            prefix = group.view.prefix
            pack = group.state = group.state or Pack(prefix, len(group.jobs))
            first, counts = len(tokens), {}
            for number, sequence in group.live().items():
                seen = pack.lengths[number]
                new = (sequence.prompt + sequence.generated)[seen:]
                position = prefix.next_position + seen - len(prefix.ids)
                span = slice(len(tokens), len(tokens) + len(new))
                layout.sequences.append((pack.recurrent[number], span))
                sequences.append(sequence)
                tokens += new
                positions += range(position, position + len(new))
                counts[number] = len(new)
            if counts:
                pack.extend(counts)
                layout.packs.append((pack, slice(first, len(tokens))))
        if sequences:
            hidden = self._forward(tokens, positions, layout)  # [tokens, width]
            logits = self._logits(hidden[[span.stop - 1 for _, span in layout.sequences]])
            for sequence, row in zip(sequences, logits, strict=True):
                sequence.advance(self._penalize_repeats(row, sequence))
        for group in groups:
            for number, sequence in group.live().items():
                if sequence.reply and sequence.request.chat and not sequence.request.options:
                    ids = (sequence.prompt + sequence.generated)[: group.state.lengths[number]]
                    self._prefixes.keep_turn(group.view, ids, group.state.keys_values_of(number))

    def _forward(self, tokens: list[int], positions: list[int], layout: Layout) -> Tensor:
        device = self._model.device
        hidden: Tensor = self._decoder(
            input_ids=torch.tensor([tokens], device=device),
            position_ids=torch.tensor([positions], device=device),
            # Any 4D mask stops transformers from building one; the packs make their own.
            attention_mask=torch.ones(1, 1, 1, 1, dtype=torch.bool, device=device),
            use_cache=False,
            layout=layout,
        ).last_hidden_state
        return hidden[0]

    def _logits(self, hidden: Tensor) -> Tensor:
        """[sequences, width] -> [sequences, vocabulary], in float32 on the CPU."""
        logits: Tensor = self._head(hidden).float()
        head = self._model.get_output_embeddings()
        if hidden.dtype != torch.float32 and head.bias is None:
            # bfloat16 rounds a logit near 20 to steps of 0.125: enough to tie the leaders.
            leaders = logits.topk(min(_EXACT_LOGITS, logits.shape[1])).indices
            exact = (head.weight[leaders].float() * hidden.float()[:, None]).sum(-1)
            logits.scatter_(1, leaders, exact)
        return logits.cpu()

    def _penalize_repeats(self, logits: Tensor, sequence: Sequence) -> Tensor:
        """As `generate` does, for checkpoints whose generation config asks for it."""
        penalty = self._repetition_penalty
        if penalty != 1.0 and not sequence.request.options:
            seen = [t for t in {*sequence.prompt, *sequence.generated} if t < len(logits)]
            scores = logits[seen]
            logits[seen] = torch.where(scores < 0, scores * penalty, scores / penalty)
        return logits
