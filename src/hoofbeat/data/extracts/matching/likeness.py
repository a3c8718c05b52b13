"""How alike two names of columns are, word by word, allowing for abbreviations and slips of the pen."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from functools import lru_cache

from hoofbeat.data.names import words_of

Words = tuple[str, ...]

_FILLERS = frozenset("of in on at to the and or for with by is has had value result level status yn flag".split())  # noqa: SIM905
_CONTRASTS = [
    [set(side.split()) for side in group.split("|")]
    for group in (
        "min minimum lowest nadir|max maximum highest peak|mean avg average|median|first initial|last final",
        "left|right",
        "upper|lower",
        "systolic sys|diastolic dia dias",
        "pre before|post after",
        "direct|indirect|total",
        "urine urinary|serum plasma blood|csf",
        "pct percent|abs absolute count",
        "male|female",
    )
]
"""Two names with words from different sides of one of these are of different things."""
_NEGATIONS = ("non", "no", "not", "un", "in", "anti")
_MOST_WORDS, _LONGEST_WORD = 12, 40


@lru_cache(maxsize=65536)
def telling_words(name: str) -> Words:
    """
    >>> telling_words("Durée_of_HRRest%")
    ('duree', 'hr', 'rest', 'pct')
    """
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", name) if not unicodedata.combining(letter))
    spaced = re.sub(r"(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", plain).replace("%", " pct ").replace("#", " abs ")
    words = [word[:_LONGEST_WORD] for word in words_of(spaced)][:_MOST_WORDS]
    return tuple([word for word in words if word not in _FILLERS] or words)


class Likeness:
    """A word that many of the `names` have, such as MRI among a scan's findings, counts for less."""

    def __init__(self, names: Iterable[str]) -> None:
        self._uses = Counter(word for name in names for word in set(telling_words(name)))

    def __call__(self, one: str, other: str) -> float:
        """From 0 to 1.

        >>> likeness = Likeness([])
        >>> [round(likeness("systolic_bp", name), 1) for name in ("BP systolic", "SBP", "diastolic_bp", "sodium")]
        [1.0, 0.8, 0.0, 0.0]
        """
        ours, theirs = telling_words(one), telling_words(other)
        links = sorted(_links(ours, theirs), key=lambda link: -link[0] * (len(link[1]) + len(link[2])))
        if not links or are_contrary(one, other):
            return 0.0
        explained: tuple[dict[int, float], dict[int, float]] = {}, {}
        for strength, *places in links:
            if all(side.keys().isdisjoint(own) for side, own in zip(explained, places, strict=True)):
                for side, own in zip(explained, places, strict=True):
                    side.update(dict.fromkeys(own, strength))
        less, more = sorted([self._share(ours, explained[0]), self._share(theirs, explained[1])])
        return 0.6 * more + 0.4 * less

    def _share(self, words: Words, explained: dict[int, float]) -> float:
        weights = [max(1, self._uses[word] - 1) ** -0.5 * (0.5 if len(word) == 1 else 1) for word in words]
        return sum(weight * explained.get(at, 0) for at, weight in enumerate(weights)) / sum(weights)


def are_contrary(one: str, other: str) -> bool:
    """
    >>> are_contrary("CRP day 1", "CRP day 3"), are_contrary("smoker", "nonsmoker"), are_contrary("peak CRP", "crp_max")
    (True, True, False)
    """
    ours, theirs = set(telling_words(one)), set(telling_words(other))
    ours, theirs = ours - theirs, theirs - ours
    if any(map(str.isdecimal, ours)) and any(map(str.isdecimal, theirs)):
        return True
    for own, others in ((ours, theirs), (theirs, ours)):
        if own & {"non", "not"} or any(start + word in others for word in own for start in _NEGATIONS if len(word) > 3):
            return True
    for sides in _CONTRASTS:
        here, there = ({at for at, side in enumerate(sides) if side & words} for words in (ours, theirs))
        if here and there and here != there:
            return True
    return False


def _links(ours: Words, theirs: Words) -> Iterator[tuple[float, range, range]]:
    """Each way in which one word stands for one or several of the other name's, with its strength and their places."""
    for at, word in enumerate(ours):
        for start, end, strength in _stands_for(word, theirs):
            yield strength, range(at, at + 1), range(start, end)
    for at, word in enumerate(theirs):
        for start, end, strength in _stands_for(word, ours):
            yield strength, range(start, end), range(at, at + 1)


def _stands_for(word: str, words: Words) -> Iterator[tuple[int, int, float]]:
    for start, first in enumerate(words):
        if strength := _word_likeness(word, first):
            yield start, start + 1, strength
        for end in range(start + 2, len(words) + 1) if word[0] == first[0] else ():
            if word == "".join(words[start:end]):
                yield start, end, 1.0
            elif _abbreviates(word, words[start:end]):
                yield start, end, 0.75 if len(word) > 2 else 0.65


@lru_cache(maxsize=65536)
def _word_likeness(short: str, long: str) -> float:
    if short == long:
        return 1.0
    if len(short) > len(long) or len(short) < 3 or short.isdecimal():
        return 0.0
    if long.startswith(short):
        return 0.85 if len(short) > 3 else 0.75
    if short[0] == long[0]:
        if any(short in side and long in side for sides in _CONTRASTS for side in sides):
            return 0.9
        is_opposed = {short[:4], long[:4]} == {"hypo", "hype"}
        if len(short) > 4 and not is_opposed and SequenceMatcher(None, short, long).ratio() >= 0.8:
            return 0.85
        if len(long) > len(short) + 1 and not is_opposed and _abbreviates(short, (long,)):
            return 0.7 if short[-1] == long[-1] else 0.65
    return 0.7 if len(short) > 4 and short in long else 0.0


def _abbreviates(short: str, words: Words) -> bool:
    """Whether it has the start of each word in turn, and after that only some of the word's consonants.

    >>> _abbreviates("restecg", ("resting", "ecg")), _abbreviates("plt", ("platelets",)), _abbreviates("ast", ("age",))
    (True, True, False)
    """
    if not words or not short:
        return not words and not short
    sizes = range(1, min(len(short), len(words[0])) + 1) if short[0] == words[0][0] else ()
    return any(_is_cut_from(short[:size], words[0]) and _abbreviates(short[size:], words[1:]) for size in sizes)


def _is_cut_from(piece: str, word: str) -> bool:
    if word.isdecimal():
        return piece == word
    shared = next((at for at, (one, other) in enumerate(zip(piece, word, strict=False)) if one != other), len(piece))
    later = iter(word[shared:])
    return all(letter not in "aeiou" and letter in later for letter in piece[shared:])
