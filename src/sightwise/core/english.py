"""Just enough English grammar to take apart phrases about pictures."""

import re

_COUNTING = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen twenty"
)
NUMBERS = {word: number for number, word in enumerate(_COUNTING.split())}


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


DETERMINERS = word_set(
    "a an the this that these those some any several many few all each every both no another "
    "other his her its their my our your"
)
PREPOSITIONS = word_set(
    "in on at of to by with without near beside behind under below beneath underneath above over "
    "inside outside into onto between among around along across against from for through up down "
    "toward towards next atop off out than as like past"
)
AUXILIARIES = word_set(
    "is are was were be been being am do does did can could will would may might has have had"
)
CONJUNCTIONS = word_set("and or but while whereas if because so either neither nor also")
PRONOUNS = word_set(
    "it he she they them him i we you there here what which who whom whose where how"
)
FUNCTION_WORDS = DETERMINERS | PREPOSITIONS | AUXILIARIES | CONJUNCTIONS | PRONOUNS | {"not"}

PICTURE_WORDS = word_set(
    "image picture photo photograph scene frame shot view background foreground middle centre "
    "center left right top bottom side front back corner part distance focus"
)
"""Nouns for the picture and its parts, not for things in it."""

_VERBS = word_set(
    "sit sits sat stand stands stood lie lies lay lays hold holds held wear wears worn ride rides "
    "rest rests look looks walk walks run runs eat eats play plays carry carries show shows shown "
    "depict depicts contain contains features appear appears seem seems see seen hang hangs made "
    "flies visible present"
)
_NOT_VERBS = word_set(
    "building ceiling painting clothing dining living parking railing awning morning evening "
    "sibling icing topping frosting dressing earring wedding lighting cutting shopping bedding "
    "string spring swing pudding dumpling seating sled shed speed stuffed potted striped colored "
    "coloured"
)
_IRREGULAR = {
    "people": "person",
    "men": "man",
    "women": "woman",
    "children": "child",
    "mice": "mouse",
    "knives": "knife",
    "shelves": "shelf",
    "leaves": "leaf",
    "feet": "foot",
    "teeth": "tooth",
    "geese": "goose",
    "buses": "bus",
    "skis": "ski",
    "ties": "tie",
    "pies": "pie",
    "cookies": "cookie",
    "tomatoes": "tomato",
    "potatoes": "potato",
}


_VOWEL_SOUND = re.compile(
    r"(?!uni(?![mn]|de)|u[bkrst][aeiou]|eu|ewe|one\b)[aeiou]|hour|hono|hones|heir"
)


def words(text: str) -> list[str]:
    text = re.sub(r"n['\u2019]t\b", " not", text.lower())
    text = re.sub(r"\b(there|it|that|what)['\u2019]s\b", r"\1 is", text)
    return re.findall(r"\w+(?:[-'\u2019]\w+)*|[,;:]", text)


def sentences(text: str) -> list[str]:
    parts = re.split(r"(?<=[.!?\u3002])\s+|\n+", text)
    return [part.strip() for part in parts if re.search(r"[^\W\d]", part)]


def singular(word: str) -> str:
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    if re.search(r"(ss|sh|ch|x)es$", word):
        return word[:-2]
    return re.sub(r"(?<![sui])s$", "", re.sub(r"(?<=\w\w)ies$", "y", word))


def number(word: str) -> int | None:
    return int(word) if word.isdecimal() and len(word) < 7 else NUMBERS.get(word)


def looks_like_verb(word: str) -> bool:
    inflected = len(word) > 4 and word.endswith(("ing", "ed")) and not word.endswith("thing")
    return word in _VERBS or (inflected and word not in _NOT_VERBS and "-" not in word)


def ing_form(word: str) -> str:
    """Of a verb in the present tense. Any other word stays as it is."""
    stem = singular(word)
    if word not in _VERBS or word in ("made", "worn", "held", "seen", "shown", "stood", "sat"):
        return word
    stem = {"sit": "sitt", "run": "runn", "lie": "ly", "see": "see"}.get(
        stem, stem.removesuffix("e")
    )
    return f"{stem}ing"


def with_article(noun: str) -> str:
    if singular(noun.rpartition(" ")[2]) != noun.rpartition(" ")[2]:
        return noun
    return f"{'an' if _VOWEL_SOUND.match(noun) else 'a'} {noun}"


def noun_phrases(tokens: list[str]) -> list[range]:
    """Where the runs of content words lie. A verb ends one, unless it opens it as an adjective."""
    found: list[range] = []
    start = None
    for index, word in enumerate([*tokens, ","]):
        before = tokens[index - 1] if index else ""
        counts = number(word) is not None
        is_adjective = start is None and (before in DETERMINERS - {"that"} or number(before))
        is_a_can = (
            word == "can" and index and before not in PRONOUNS and tokens[index + 1 :][:1] != ["be"]
        )
        ends = (word in FUNCTION_WORDS and not is_a_can) or word in ",;:" or counts
        if ends or (looks_like_verb(word) and not is_adjective):
            if start is not None:
                found.append(range(start, index))
            start = None
        elif start is None:
            start = index
    return found
