"""Help a small model write a program: a grammar, examples and a critique, all from the question."""

import re
from collections.abc import Collection, Iterator
from itertools import chain, pairwise

from sightwise.core import english
from sightwise.core.english import FUNCTION_WORDS, PICTURE_WORDS, singular, word_set
from sightwise.program.examples import EXAMPLES
from sightwise.program.syntax import Call, calls_in

_CUES = {
    "LeftOf": word_set("left"),
    "RightOf": word_set("right"),
    "Above": word_set("above over higher"),
    "Below": word_set("below under underneath beneath lower"),
    "Largest": word_set("largest biggest"),
    "Smallest": word_set("smallest"),
    "Count": word_set("many number count"),
    "Side": word_set("left right side"),
    "Level": word_set("top bottom"),
    "Larger": word_set("larger bigger smaller"),
    "More": word_set("more fewer"),
    "Same": word_set("same alike"),
    "Different": word_set("different differ"),
    "And": word_set("and both"),
    "Or": word_set("or either"),
    "Not": word_set("not no without"),
}
"""The words whose meaning each function can carry."""
_ALL_CUES = frozenset().union(*_CUES.values())
_IDLE = (FUNCTION_WORDS | PICTURE_WORDS | word_set("see visible shown , ; : located")) - _ALL_CUES
_PROPERTIES = word_set("color colour material shape size kind type name think")
_EXISTENCE = word_set("there see any contain show visible left right above below under")
_LESSER = word_set("smaller fewer")
_MOST_NOUNS = 12


def nouns_of(question: str) -> list[str]:
    """What the question may ask to locate. "Is the cup red" runs two phrases together."""
    tokens = ["," if word in _ALL_CUES | _PROPERTIES else word for word in english.words(question)]
    runs = [tokens[span.start : span.stop] for span in english.noun_phrases(tokens)]
    runs = [run for run in runs if run[-1] not in PICTURE_WORDS]
    nouns = [" ".join(part) for run in runs for part in (run[-4:], run[-4:-1]) if part]
    return list(dict.fromkeys(nouns))[:_MOST_NOUNS]


def pattern_for(question: str, missing: Collection[str] = ()) -> str:
    """Well-typed programs that locate only what the question names, with functions that it cues.

    Where a function can carry one of the `missing` words, the program must use it or ask.
    """
    tokens = english.words(question)
    said = set(tokens)

    def calls(names: str, *arguments: str) -> list[str]:
        cued = [name for name in names.split() if name not in _CUES or said & _CUES[name]]
        return [rf"(?:{'|'.join(cued)})\({', '.join(arguments)}\)"] if cued else []

    def either(*options: str) -> str:
        return f"(?:{'|'.join(options)})"

    text = r'"[A-Z][a-z]{1,6}(?: [A-Za-z0-9,\x27-]{1,20}){2,24}\?"'
    ask = either(*calls("Question", text))
    nouns = [noun for noun in nouns_of(question) if re.fullmatch(r"[\w '-]+", noun)]
    if not nouns:
        return ask

    def located(among: list[str]) -> str:
        return either(*calls("Locate", f'"{either(*among)}"'))

    def in_order(names: str) -> Iterator[str]:
        """A small model swaps the two sides of a relation, so they follow the question's order."""
        for name in names.split():
            if cue := next((word for word in tokens if word in _CUES[name]), None):
                at = tokens.index(cue) + 2 * (name == "More")
                parts = (" ".join(tokens[:at]), " ".join(tokens[at:]))
                sides = [[noun for noun in nouns if noun in nouns_of(part)] for part in parts]
                if all(sides):
                    yield from calls(name, *map(located, sides[:: -1 if cue in _LESSER else 1]))

    found = located(nouns)
    regions = either(
        found, *in_order("LeftOf RightOf Above Below"), *calls("Largest Smallest", found)
    )
    ask = either(ask, *calls("Question", text, regions))
    exists = calls("Exists", regions) if said & _EXISTENCE else []
    truth = either(*exists, ask)
    computed = {name: calls(name, regions) for name in ("Count", "Side", "Level")}
    computed |= {name: [*in_order(name)] for name in ("Larger", "More")}
    computed |= {name: calls(name, ask, ask) for name in ("Same", "Different")}
    computed |= {name: calls(name, truth, truth) for name in ("And", "Or")}
    computed["Not"] = calls("Not", truth)
    needed = [p for name in computed if _CUES[name].intersection(missing) for p in computed[name]]
    result = either(ask, *(needed or chain(exists, *computed.values())))
    return rf"(?:{found}\n){{0,2}}{result}"


def examples_for(question: str, count: int = 4) -> list[tuple[str, str]]:
    """Those with the most of its grammar and cue words, the nearest last."""
    wanted = _shape(question)

    def nearness(example: tuple[str, str]) -> float:
        shape = _shape(example[0])
        shared, every = (sum(map(_weight, part)) for part in (wanted & shape, wanted | shape))
        return shared / every

    return sorted(EXAMPLES, key=nearness)[-count:]


def uncovered(question: str, steps: list[Call]) -> list[str]:
    """The question's words that the program's result takes no account of."""
    covered: set[str] = set()
    for call in calls_in(steps[-1:]):
        covered |= _CUES.get(call.name, frozenset())
        covered |= {"or"} if call.name in ("Side", "Level") else set()
        for argument in call.arguments:
            covered.update(english.words(argument) if isinstance(argument, str) else ())
    stems = set(map(singular, covered))
    return [w for w in english.words(question) if w not in _IDLE and singular(w) not in stems]


def _shape(question: str) -> set[str]:
    kept = FUNCTION_WORDS | _ALL_CUES | _PROPERTIES
    tokens = ["^", *(word if word in kept else "_" for word in english.words(question))]
    return {*tokens, *map(" ".join, pairwise(tokens))}


def _weight(feature: str) -> int:
    return 4 if feature in _ALL_CUES or feature.startswith("^ ") else 1
