"""Chooses a column for each known variable. A pair is sure only if the names settle it and the values agree."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from hoofbeat.data.extracts.matching.codes import holds_sex, meaning_of
from hoofbeat.data.extracts.matching.described import Described
from hoofbeat.data.extracts.matching.likeness import Likeness, are_contrary, telling_words
from hoofbeat.data.extracts.matching.units import fit_unit
from hoofbeat.data.harmonising.columns import Columns
from hoofbeat.data.labs.dictionary import find_analyte
from hoofbeat.data.names import is_sex, name_key
from hoofbeat.errors import InputError

_WORTH_OFFERING, _CLOSE_SECOND = 0.55, 0.1
_MOST_PAIRS, _FEWEST_EACH = 20_000, 20
_GENERIC_ANSWERS = {"yes", "no", "male", "female", "unknown", "other", "none", "normal", "abnormal", "low", "high"}
_OUTCOME_WORDS = {"outcome", "diagnosis", "dx", "target", "label", "class", "case", "group", "event", "disease", "y"}


@dataclass(frozen=True)
class Pair:
    wanted: Described
    column: Described
    reason: str
    score: float = 1.0
    is_sure: bool = False
    needs_renaming: bool = True
    """False where harmonising finds the column by itself."""
    second: str | None = None
    """Another column that is nearly as likely."""


def pair_up(wanted: Sequence[Described], columns: Columns, offered: Sequence[Described]) -> list[Pair]:
    """`offered` are those of the `columns` that may be variables."""
    by_column = {one.column: one for one in offered}
    others = [column for column in columns.all if column not in by_column]
    try:
        found = columns.match({one.name: one.rule.aliases for one in wanted}, taken=others)
    except InputError:  # two columns could be one variable, so only exact names are settled, and the rest are judged
        names = {one.name for one in wanted}
        found = {one.name: one.column for one in offered if one.column and one.name in names}
    pairs = [
        Pair(one, by_column[found[one.name]], "the same name", is_sure=True, needs_renaming=False)
        for one in wanted
        if one.name in found
    ]
    likeness = Likeness(one.stem for one in (*wanted, *offered))
    taken = set(found.values())
    left, free = [one for one in wanted if one.name not in found], [one for one in offered if one.column not in taken]
    pairs += _best_first(filter(None, (_judged(*two, likeness) for two in _worth_judging(left, free))))
    order = {one: at for at, one in enumerate(wanted)}
    return sorted(pairs, key=lambda pair: order[pair.wanted])


def _worth_judging(wanted: list[Described], free: list[Described]) -> Iterable[tuple[Described, Described]]:
    """All pairs, or where those are too many, each variable with the columns that share most of its clues."""
    if len(free) <= (count := max(_FEWEST_EACH, _MOST_PAIRS // max(len(wanted), 1))) or not wanted:
        return product(wanted, free)
    from sklearn.feature_extraction.text import TfidfVectorizer  # it takes a second to load
    from sklearn.neighbors import NearestNeighbors

    clues = TfidfVectorizer(analyzer=_clues).fit_transform([*wanted, *free])
    index = NearestNeighbors(n_neighbors=count, metric="cosine").fit(clues[len(wanted) :])
    nearest = np.sort(index.kneighbors(clues[: len(wanted)], return_distance=False))
    return ((one, free[at]) for one, places in zip(wanted, nearest, strict=True) for at in places)


def _clues(one: Described) -> set[str]:
    stand_in = [one.analyte.stands_in] if one.analyte and one.analyte.stands_in else []
    names = [telling_words(name) for name in (*one.names, *one.possible_analytes, *stand_in)]
    spellings = {word for words in names for word in (*words, "".join(words), "".join(word[0] for word in words))}
    starts = {word[:length] for word in spellings for length in (1, 2, 3, None)}
    return starts | {meaning_of(one, code) for code in one.shares} | {"sex" if holds_sex(one) else ""}


def _best_first(possible: Iterable[Pair]) -> Iterator[Pair]:
    """Uses each variable and column once. A pair is not sure if another for either of the two comes close."""
    ranked, pairs_of, used = sorted(possible, key=lambda pair: -pair.score), defaultdict(list), set[Described]()
    for pair in ranked:
        pairs_of[pair.wanted].append(pair)
        pairs_of[pair.column].append(pair)
    for best in ranked:
        if best.wanted in used or best.column in used:
            continue
        close = [
            pair
            for pair in (*pairs_of[best.wanted], *pairs_of[best.column])
            if pair is not best
            and pair.score > best.score - _CLOSE_SECOND
            and used.isdisjoint((pair.wanted, pair.column))
        ]
        second = next((pair.column.name for pair in close if pair.wanted is best.wanted), None)
        used.update((best.wanted, best.column))
        yield replace(best, is_sure=best.is_sure and not close, second=second)


def _judged(wanted: Described, column: Described, likeness: Likeness) -> Pair | None:
    score, reason, settles = _name_evidence(wanted, column, likeness)
    if score < _WORTH_OFFERING - 0.1 or (agreement := _agreement(wanted, column)) is None:
        return None
    score += 0.4 * (agreement - 0.75)
    return Pair(wanted, column, reason, score, settles and agreement > 0.5) if score >= _WORTH_OFFERING else None


def _name_evidence(wanted: Described, column: Described, likeness: Likeness) -> tuple[float, str, bool]:
    """How strongly the names point to one variable, why, and whether that settles it."""
    if {name_key(name) for name in wanted.names} & {name_key(name) for name in column.names}:
        return 1.2, "its name or label says so", not are_contrary(wanted.stem, column.stem)
    spelling = max(likeness(ours, theirs) for ours in wanted.names for theirs in column.names)
    if holds_sex(wanted) and holds_sex(column):  # but "sex of the donor" is not the patient's
        are_plain = all(len(telling_words(one.stem)) == 1 and is_sex(one.stem) for one in (wanted, column))
        return 0.8 + 0.3 * are_plain + 0.1 * spelling, "both are the sex", are_plain
    if are_contrary(wanted.stem, column.stem) and not (find_analyte(wanted.stem) and find_analyte(column.stem)):
        return 0.0, "", False
    if shared := wanted.possible_analytes & column.possible_analytes:
        named = [find_analyte(one.stem, filter(None, [one.rule.unit])) for one in (wanted, column)]
        settles = all(named) and named[0] == named[1]
        return 0.75 + 0.2 * settles + 0.25 * spelling, f"both {'are' if settles else 'may be'} {min(shared)}", settles
    if wanted.analyte and column.analyte:
        if column.stands_in_for(wanted):
            mass = f"; its mass is written {column.analyte.saying_what_is_weighed('mg/dL')}" * bool(
                column.analyte.weighed
            )
            return 0.75, f"{column.analyte.name} is often reported in place of {wanted.analyte.name}{mass}", False
        return 0.0, "", False
    for one, other in ((wanted, column), (column, wanted)):
        if one.analyte:  # AST is then hardly short for something else, and the dictionary's name may be closer
            spelling = max(0.85 * spelling, *(0.85 * likeness(one.analyte.name, name) for name in other.names))
    ours, theirs = ({meaning_of(one, code) for code in one.shares} for one in (wanted, column))
    telling = {word for word in ours & theirs if not word[-1].isdigit()} - _GENERIC_ANSWERS
    if spelling < 0.7 and len(telling) > 1 and len(ours & theirs) > 0.6 * len(ours | theirs):
        return 0.65 + 0.3 * spelling, "they have the same categories", False
    return spelling, "the names are alike", False


def _agreement(wanted: Described, column: Described) -> float | None:
    """From 0 to 1, how alike the values are. None if they cannot be of one variable."""
    if not wanted.shares and not wanted.spread:  # nothing is known of its values
        return 0.7 if (wanted.rule.kind == column.rule.kind or column.shares) else None
    if wanted.shares and column.shares:
        sizes = [len(set(one.shares) - set(one.missing_codes)) for one in (wanted, column)]
        if abs(sizes[0] - sizes[1]) <= max(1, max(sizes) // 3):
            ours, theirs = (np.sort([*one.shares.values(), *[0] * 30])[-20:] for one in (wanted, column))
            return float(1 - np.abs(ours - theirs).sum() / 2 - 0.15 * (sizes[0] != sizes[1]))
    is_flag = any(0 < len(one.known) <= 3 for one in (wanted, column))
    if is_flag or not wanted.spread or not len(column.numbers) or not (fit := fit_unit(wanted, column)).convert:
        return None
    theirs = np.cumsum(wanted.spread.counts[:-2]) / max(1, sum(wanted.spread.counts[:-1]))
    ours = np.searchsorted(np.sort(fit.convert(column.numbers)), wanted.spread.cuts) / len(column.numbers)
    return float(1 - np.abs(ours - theirs).max(initial=0))


def likely_outcome(names: Collection[str], offered: Sequence[Described], columns: Columns) -> Described | None:
    """Among columns of a few values. `names` are what the outcome, its condition or its study is called elsewhere."""
    likeness = Likeness(one.stem for one in offered)

    def score(one: Described) -> float:
        spelling = max(likeness(name, own) for name in names for own in one.names)
        words = telling_words(one.stem)
        generic = 0.7 * sum(word in _OUTCOME_WORDS for word in words) / max(1, len(words))
        is_last = one.column is columns.all[-1] and len(one.known) == 2
        return max(spelling, generic) + 0.5 * is_last - 0.1 * (len(one.known) > 2)

    best = max((one for one in offered if 1 < len(one.known) <= 6 and not holds_sex(one)), key=score, default=None)
    return best if best and score(best) >= 0.5 else None
