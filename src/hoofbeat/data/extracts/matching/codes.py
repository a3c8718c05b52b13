"""What one hospital's codes are in another's."""

from dataclasses import dataclass, field

from hoofbeat.data.extracts.matching.described import Described
from hoofbeat.data.extracts.matching.likeness import Likeness
from hoofbeat.data.harmonising.outcomes import says_no, says_yes
from hoofbeat.data.labs.values import NEGATIVE, NOT_MEASURED, POSITIVE
from hoofbeat.data.names import category_label, is_sex, words_of

UNKNOWN = "?"
"""As a code's translation, it makes the value missing."""
_SEXES = {
    "male": {"male", "m", "man", "men", "boy", "männlich", "masculino", "masculin", "hombre", "homme", "男"},
    "female": {"female", "f", "w", "woman", "women", "girl", "weiblich", "femenino", "féminin", "mujer", "femme", "女"},
}
_YES, _NO = {*POSITIVE, "ja", "si", "sí", "oui", "sim", "是"}, {*NEGATIVE, "nein", "non", "não", "否"}
_COMMON, _CLEAR_LEAD = 0.2, 0.1


@dataclass(frozen=True)
class Translation:
    codes: dict[str, str] = field(default_factory=dict)
    doubt: str | None = None
    """Why the user must confirm it, if so."""


def meaning_of(variable: Described, code: str) -> str:
    """The same for two spellings of one answer. A bare number means only itself, unless it is a flag's."""
    word = category_label(variable.rule.words.get(code, code))
    answer = "yes" if says_yes(word) or word in _YES else "no" if says_no(word) or word in _NO else None
    if word.isdecimal() and not variable.known <= {"0", "1", *variable.missing_codes}:
        answer = None
    if not holds_sex(variable):
        return answer or word
    if answer and (named := next((sex for sex in _SEXES if sex in words_of(variable.name)), None)):
        return named if answer == "yes" else next(sex for sex in _SEXES if sex != named)
    return next((sex for sex, words in _SEXES.items() if word in words), word)


def holds_sex(variable: Described) -> bool:
    words = {category_label(variable.rule.words.get(code, code)) for code in variable.shares}
    has_both = len(words) == 2 and all(words & spellings for spellings in _SEXES.values())
    return has_both or (len(variable.shares) <= 3 and any(map(is_sex, variable.names)))


def translate(wanted: Described, column: Described, *, trusts_same_codes: bool) -> Translation:
    """`trusts_same_codes` takes equal codes to mean the same, unless their shares speak against it."""
    missing = {*wanted.rule.missing, *column.missing_codes}
    ours = [code for code in sorted(column.shares, key=in_order) if code not in wanted.rule.missing]
    theirs = sorted(wanted.shares or wanted.known, key=in_order)
    by_meaning = {meaning_of(wanted, code): code for code in [*sorted(wanted.known), *theirs]}
    codes = {code: UNKNOWN for code in ours if code in missing - wanted.known}
    worded = {code: meaning for code in ours if not (meaning := meaning_of(column, code)).lstrip("-").isdecimal()}
    codes |= {code: by_meaning[meaning] for code, meaning in worded.items() if meaning in by_meaning}
    doubt = "a code seems to mean missing" if UNKNOWN in codes.values() else None
    changed = [code for code in codes if code != codes[code] and code not in missing]
    if any(map(str.isdecimal, changed)) and any(codes[code].isdecimal() for code in changed):
        doubt = "the codes differ"
    elif holds_sex(wanted) and any(len(code) == 1 for code in changed):
        doubt = "a single letter or digit can stand for either sex"
    left = [code for code in ours if code not in codes and code not in NOT_MEASURED - {"none"}]
    free = [code for code in theirs if code not in codes.values()]
    if not left or not free:
        return Translation(codes, doubt or _doubt_of_flag(wanted, column, codes))
    has_vanished = any(wanted.shares.get(code, 0) >= _COMMON and code not in column.known for code in free)
    is_shifted = len(left) == len(free) and set(left) != set(free) and has_vanished
    if wanted.known.issuperset(left) and not is_shifted:
        codes |= {code: code for code in left}
        return Translation(codes, doubt or _doubt_of_same_codes(wanted, column, left, trusts_same_codes))
    if wanted.known.intersection(left) and not has_vanished and all(code[-1].isdigit() for code in left + free):
        return Translation(codes | {code: code for code in left}, doubt)  # a further grade or category
    return Translation(
        codes | _guessed(wanted, column, left, free), "a guess from the codes' spelling, order and shares"
    )


def _doubt_of_flag(wanted: Described, column: Described, codes: dict[str, str]) -> str | None:
    gaps = [
        abs(column.shares[ours] - wanted.shares[theirs]) for ours, theirs in codes.items() if theirs in wanted.shares
    ]
    is_reversed = len(gaps) == 2 and min(gaps) > 0.6 and all(map(str.isdecimal, codes))
    return "the shares look swapped" if is_reversed else None


def _doubt_of_same_codes(wanted: Described, column: Described, codes: list[str], is_trusted: bool) -> str | None:
    """Nothing says which of two bare numbers is which, as for sex, but the shares may."""
    if len(codes) != 2 or len(wanted.shares) != 2 or not all(map(str.isdecimal, codes)):
        return None
    ours, theirs = column.shares[codes[0]] - 0.5, wanted.shares.get(codes[0], 0) - 0.5
    shares_tell = min(abs(ours), abs(theirs)) >= _CLEAR_LEAD
    if shares_tell and ours * theirs < 0:
        return "the shares look swapped"
    is_settled = is_trusted or (shares_tell and not holds_sex(wanted))  # one hospital may have mostly the other sex
    return None if is_settled else "the same two numbers may be meant the other way round"


def _guessed(wanted: Described, column: Described, left: list[str], free: list[str]) -> dict[str, str]:
    """By spelling first. Then numbers go by their order, and words, or just two numbers, by how common they are."""
    likeness = Likeness([])

    def alike(ours: str, theirs: str) -> float:
        word = category_label(wanted.rule.words.get(theirs, theirs))
        if ours.isdecimal() or word.isdecimal():
            as_flag = {"yes": "1", "no": "0"}.get(meaning_of(column, ours)) if {"0", "1"} <= set(free) else None
            return 0.6 * (theirs == (as_flag or _stored_as(column, ours)))
        return max(likeness(ours, word), 0.5 * (min(len(ours), len(word)) <= 2 and ours[0] == word[0]))

    codes: dict[str, str] = {}
    for score, ours, theirs in sorted(((alike(a, b), a, b) for a in left for b in free), reverse=True):
        if score >= 0.5 and ours not in codes and theirs not in codes.values():
            codes[ours] = theirs
    left, free = [code for code in left if code not in codes], [code for code in free if code not in codes.values()]
    if len(left) != len(free):
        stays = wanted.rule.kind == "category"
        return codes | {code: code if stays or code in wanted.known else UNKNOWN for code in left}
    leads = [max(shares.values(), default=0) - 0.5 for shares in (column.shares, wanted.shares)]
    are_numbers = all(code[-1].isdigit() for code in left + free)
    if not are_numbers or (len(left) == 2 and min(leads) >= _CLEAR_LEAD):
        left.sort(key=lambda code: column.shares[code])
        free.sort(key=lambda code: wanted.shares.get(code, 0))
    return codes | dict(zip(left, free, strict=True))


def _stored_as(column: Described, label: str) -> str | None:
    """The number behind a label of SPSS or Stata."""
    stored = column.column.codes if column.column else {}
    return next((code for text, code in stored.items() if category_label(text) == label), None)


def in_order(code: str) -> tuple[bool, float, str]:
    is_number = code.removeprefix("-").isdecimal()
    return not is_number, int(code) if is_number else 0, code
