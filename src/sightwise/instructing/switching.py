"""NExT-GPT's dialogues, which switch modality from turn to turn, from captioned files."""

import random
from collections.abc import Iterator, Sequence

from sightwise.instructing.samples import Exchange, Sample
from sightwise.instructing.scenes import Scene
from sightwise.instructing.searches import ANNOTATIONS

_ABOUT_A_FILE = ("What is this?", "Tell me what is in it.", "Describe this.", "What have I sent?")
_AGAIN = ("What was that again?", "Repeat that in writing.", "Remind me what it was.")
_VERBS = ("Make", "Create", "Give me", "Please generate", "I would like", "Can you make")
_OUTPUTS = {
    "image": ("a picture of", "an image of", "a drawing of", "a photo of"),
    "video": ("a video of", "a short film of", "an animation of", "a clip of"),
    "sound": ("the sound of", "a sound effect for", "the noise of", "some audio of"),
}
_ALOUD = ("Say that aloud.", "Read it out to me.", "Speak your answer.", "Let me hear you say it.")
_SHARE_PAIRED = 0.25
_SHARE_ASKED_FIRST = 0.25

_Turn = tuple[int, Exchange, str]
"""The files that it opens with, its words and its signal."""


def switching_rows(scenes: Sequence[Scene]) -> Iterator[Sample]:
    """No file is in two dialogues, so that any can be held out."""
    chance = random.Random(0)
    left = [scene for scene in scenes if scene.captions]
    chance.shuffle(left)
    while left:
        own = [left.pop() for _ in range(min(len(left), 1 + (chance.random() < _SHARE_PAIRED)))]
        turns = [turn for scene in own for turn in _about(chance.choice(scene.captions), chance)]
        shown, exchanges, signals = zip(*turns, strict=True)
        files = tuple(scene.image for scene in own)
        yield Sample(files, exchanges, labelled_by=ANNOTATIONS, shown=shown, signals=signals)
        if chance.random() < _SHARE_ASKED_FIRST:
            caption, modality = chance.choice(own[0].captions), chance.choice([*_OUTPUTS])
            asked = _request(modality, f"this: {caption}", chance)
            yield Sample(
                (), (Exchange(asked, caption),), labelled_by=ANNOTATIONS, signals=(modality,)
            )


def _about(caption: str, chance: random.Random) -> list[_Turn]:
    """The file is described, and then wanted in another modality, or only talked of."""
    modality = chance.choice([*_OUTPUTS, "speech", ""])
    if modality in _OUTPUTS:
        asked = _request(modality, chance.choice(("that.", "it.", "the same thing.")), chance)
    else:
        asked = chance.choice(_ALOUD if modality else _AGAIN)
    described = Exchange(chance.choice(_ABOUT_A_FILE), caption)
    return [(1, described, ""), (0, Exchange(asked, caption), modality)]


def _request(modality: str, subject: str, chance: random.Random) -> str:
    return f"{chance.choice(_VERBS)} {chance.choice(_OUTPUTS[modality])} {subject}"
