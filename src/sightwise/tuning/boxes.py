"""Rewrite the boxes in training rows to the frame that the model knows."""

from collections.abc import Sequence
from dataclasses import replace

from sightwise.core.errors import InputError
from sightwise.core.notes import note
from sightwise.grounding.frames import FOUR_NUMBERS, Frame
from sightwise.instructing.samples import Exchange, Sample
from sightwise.media.encoding import png
from sightwise.media.loading import load_image
from sightwise.media.pictures import resized, size_of
from sightwise.store.database import home
from sightwise.store.files import replace_file
from sightwise.tuning.data import naming
from sightwise.tuning.plan import Boxes

_OVERHANG = 0.02
_WAY_OUT = "say what such numbers are with --boxes pixels, fractions or none"


def has_boxes(sample: Sample) -> bool:
    texts = (*(text for exchange in sample.exchanges for text in exchange), sample.rejected)
    return bool(sample.images) and not sample.search and any(map(FOUR_NUMBERS.search, texts))


def in_frame(samples: Sequence[Sample], given: Boxes, frame: Frame) -> list[Sample]:
    """A frame in pixels holds at one size, so such a model gets copies of the images at that."""
    if not (count := sum(map(has_boxes, samples))):
        return list(samples)
    note(f"boxes in {count} rows are read as {given}, and rewritten to the model's frame")
    rewritten = []
    for sample in samples:
        with naming(sample):
            rewritten.append(_one(sample, given, frame) if has_boxes(sample) else sample)
    return rewritten


def _one(sample: Sample, given: Boxes, frame: Frame) -> Sample:
    if sample.images[1:]:
        raise InputError(f"a box is ambiguous in a row of several images; {_WAY_OUT}")
    size = size_of(media := load_image(sample.images[0]))
    whole = size if given == "pixels" else (1, 1)

    def box(numbers: Sequence[str]) -> str:
        left, top, right, bottom = (float(n) / whole[k % 2] for k, n in enumerate(numbers))
        is_inside = min(left, top) >= -_OVERHANG and max(right, bottom) <= 1 + _OVERHANG
        is_speck = max((right - left) * size[0], (bottom - top) * size[1]) <= 1
        if not is_inside or is_speck or right <= left or bottom <= top:
            listed = ", ".join(numbers)
            raise InputError(f"[{listed}] isn't left, top, right, bottom in {given}; {_WAY_OUT}")
        return frame.write((left, top, right, bottom), size)

    def rewrite(text: str) -> str:
        return FOUR_NUMBERS.sub(lambda found: box(found.groups()), text)

    images = sample.images
    if shown := frame.shown_size(size):
        images = (home() / "resized" / f"{media.digest[:16]}.png",)
        if not images[0].exists():
            replace_file(images[0], png(resized(media, shown).decode()))
    return replace(
        sample,
        images=images,
        exchanges=tuple(Exchange(*map(rewrite, exchange)) for exchange in sample.exchanges),
        choices=tuple(map(rewrite, sample.choices)),
        rejected=rewrite(sample.rejected),
        references=tuple(map(rewrite, sample.references)),
    )
