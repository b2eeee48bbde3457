"""VQA soft accuracy (Antol et al., 2015), as the official program has had it since 2021."""

import re
from collections.abc import Sequence
from functools import lru_cache

from sightwise.core.english import NUMBERS, word_set

_MARKS = ';/[]"{}()=+\\_-><@`,?!'
_ANY_MARK = re.compile(f"[{re.escape(_MARKS)}.]")
_THOUSANDS = re.compile("[0-9],[0-9]")
_FULL_STOP = re.compile(r"\.(?![0-9])")
_MOST_STOPS = 32
_ARTICLES = ("a", "an", "the")
_CONTRACTED = word_set(
    "ain't aren't can't couldn't didn't doesn't don't hadn't hasn't haven't isn't mightn't mustn't "
    "needn't oughtn't shan't shouldn't wasn't weren't won't wouldn't "
    "could've might've must've not've should've they've we've what've where've who've would've "
    "you've couldn't've hadn't've mightn't've shouldn't've wouldn't've "
    "he'd how'd it'd someone'd something'd there'd they'd where'd who'd you'd "
    "he'd've it'd've she'd've somebody'd've someone'd've something'd've there'd've they'd've "
    "we'd've who'd've you'd've y'all'd've "
    "how'll it'll somebody'll someone'll something'll they'll what'll who'll why'll you'll "
    "y'all'll there're they're what're why're you're "
    "he's how's somebody's someone's that's there's what's when's where's who's why's "
    "ma'am o'clock 'ow's'at 'twas y'all"
)
REWRITES = {
    # Each contraction is restored from its spellings that lack one apostrophe.
    **{w[:n] + w[n + 1 :]: w for w in _CONTRACTED for n, mark in enumerate(w) if mark == "'"},
    "somebody'd": "somebodyd",  # The official table has this one backwards.
    **{word: str(number) for word, number in NUMBERS.items() if number <= 10},
    "none": "0",
}


def vqa_accuracy(
    prediction: str, answers: Sequence[str], *, always_normalise: bool = False
) -> float:
    """The official program compares verbatim when all answers agree; the flag corrects that."""
    distinct = set(answers)
    if not always_normalise and len(same := set(map(_trimmed, distinct))) == 1:
        matches = len(answers) * (_trimmed(prediction) in same)
    else:
        said = normalise(prediction)
        matches = sum([answers.count(one) for one in distinct if normalise(one) == said])
    # Each answer is left out in turn, and three matches among the rest give full credit.
    credit = matches * min(3, matches - 1) + (len(answers) - matches) * min(3, matches)
    return credit / 3 / len(answers)


@lru_cache(maxsize=1 << 18)
def normalise(text: str) -> str:
    text = original = _trimmed(text)
    if _ANY_MARK.search(text):
        has_thousands = _THOUSANDS.search(original)
        for mark in _MARKS:
            deleted = has_thousands or f"{mark} " in original or f" {mark}" in original
            text = text.replace(mark, "" if deleted else " ")
        text = _FULL_STOP.sub("", text, _MOST_STOPS)
    return " ".join(REWRITES.get(w, w) for w in text.lower().split() if w not in _ARTICLES)


def _trimmed(text: str) -> str:
    return text.replace("\n", " ").replace("\t", " ").strip()
