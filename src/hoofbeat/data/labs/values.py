"""Reads one laboratory result as laboratories print it: `12.5`, `<0.01`, `1:320`, `4 mg/dL`, `NEG`."""

import math
import re
import unicodedata
from typing import Literal, NamedTuple

from hoofbeat.cohort import AWAITED
from hoofbeat.data.labs.units import is_unit

BLANKS = frozenset(
    {"", "?", "??", ".", "-", "--", "---", "–", "—", "/", "\\n"}
    | {"na", "n/a", "n.a.", "n.a", "nan", "<na>", "nat", "null"}
    | {"#n/a", "#value!", "#div/0!", "#ref!", "#num!", "#null!", "#name?"}
    | {f".{letter}" for letter in "abcdefghijklmnopqrstuvwxyz_"}  # Stata's and SAS's kinds of missing
)
"""What people and programs write for a missing value, in lower case."""

PENDING = AWAITED | {"unknown", "unk", "not known"}
"""Words for a test that was ordered, but whose result is not there."""

NOT_MEASURED = PENDING | frozenset(
    {"none", "missing", "no data", "notdone"}
    | {f"not {word}" for word in ("done", "tested", "measured", "available", "recorded", "performed")}
)
"""Words that mean missing in place of a number or an outcome. Among categories they are a category."""

_FOUND = ("detected", "reactive", "reaktiv", "réactif", "reactivo", "detectable", "nachweisbar", "détecté", "detectado")
NEGATIVE = (
    *("neg", "neg.", "negative", "negativ", "négatif", "negatif", "négative", "negativo", "negativa", "-ve", "(-)"),
    *("absent", "nil", "undetectable", "undetected", "none detected", "none seen", "notdetected"),
    *(negation + word for word in _FOUND for negation in ("not ", "non", "non-", "non ", "nicht ", "no ")),
)
POSITIVE = ("pos", "positive", "positiv", "positif", "positivo", "positiva", "+ve", "present", *_FOUND)
GRADES = (
    dict.fromkeys((*NEGATIVE, "-"), 0.0)
    | dict.fromkeys(("tr", "trace", "±", "+-", "+/-"), 0.5)
    | {spelling: float(n) for n in (1, 2, 3, 4) for spelling in (f"{n}+", "+" * n, f"({'+' * n})")}
)
"""The usual dipstick scale. It applies only to a column of nothing but grades."""

GRADE_WORDS = frozenset(GRADES) | {*POSITIVE, "small", "sm", "mod", "moderate", "large", "lg", "few", "many"}

_WORDS = dict.fromkeys((*NEGATIVE, "false"), 0.0) | {"true": 1.0}
_DIRECTIONS = {"<": ("<=", "=<", "<", "≤", "less than", "below"), ">": (">=", "=>", ">", "≥", "greater than", "above")}
_DIRECTION_OF = {sign: direction for direction, signs in _DIRECTIONS.items() for sign in signs}
_DILUTIONS = "|".join(str(first * 2**step) for first in (40, 100) for step in range(9))  # 1/2 is no titre
_RESULT = re.compile(
    rf"(?P<sign>{'|'.join(_DIRECTION_OF)})? ?(?P<titre>1 ?: ?|1/(?=(?:{_DILUTIONS})$))?"
    r"(?P<number>[+-]?(?:\d(?:[\d.,']| (?=\d{3}(?!\d)))*|[.,]\d+)(?:e[+-]?\d+)?)(?P<rest>.*)",
    re.IGNORECASE | re.ASCII,
)
_STRICT_BOUND = re.compile(r"[<>](?! ?=)|less than|below|greater than|above", re.IGNORECASE)
_FLAG = re.compile(r" ?(?:[*!↑↓]+|\(?(?:HH?|LL)\)?|\(L\))$")
_POINT = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?", re.IGNORECASE)
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_COMMA_GROUPS = re.compile(r"[+-]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_POINT_GROUPS = re.compile(r"[+-]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?")
_LONGEST = 80


class LabValue(NamedTuple):
    number: float
    """The bound of a censored result, and the dilution of a titre."""
    censored: Literal["<", ">"] | None = None
    unit: str | None = None


def is_blank(text: str) -> bool:
    return text.strip().casefold() in BLANKS


def parse_value(text: str) -> LabValue | None:
    """None if the text is no result. That includes `1,234`, which only the rest of its file can settle.

    >>> parse_value("<10 IU/mL")
    LabValue(number=10.0, censored='<', unit='IU/mL')
    >>> [parse_value(text).number for text in ("1:320", "12,5", "1 234.5", "NEG")]
    [320.0, 12.5, 1234.5, 0.0]
    """
    if len(text) > _LONGEST:
        return None
    text = _normalise(text)
    if text.casefold() in _WORDS:
        return LabValue(_WORDS[text.casefold()])
    if not (found := _RESULT.fullmatch(text)) or (number := _number(found["number"])) is None:
        return None
    censored = _DIRECTION_OF.get((found["sign"] or "").casefold())
    rest = found["rest"]
    if rest == "+" and number > 4:  # an age of 90+, where 2+ would be a grade
        return LabValue(number, ">")
    if not is_unit(rest):
        rest = _FLAG.sub("", rest)
    elif rest.strip() == "H":
        rest = ""
    # A lone letter on a number, as in stage 2a, is part of a label.
    if rest and (found["titre"] or (len(rest) == 1 and rest.isalpha()) or not is_unit(rest)):
        return None
    return LabValue(number, censored, rest.strip() or None)  # type: ignore[arg-type]


def excludes_its_bound(text: str) -> bool:
    """
    >>> [excludes_its_bound(text) for text in ("<5", "above 60", "<=5", "≥60", "90+")]
    [True, True, False, False, False]
    """
    return bool(_STRICT_BOUND.match(_normalise(text)))


def _normalise(text: str) -> str:
    if not text.isascii():
        text = re.sub("(?<=10)(?=[⁰¹²³⁴-⁹])", "^", text).replace("−", "-").replace("’", "'")
        text = unicodedata.normalize("NFKC", text)
    return " ".join(text.replace("\0", "").split())


def _number(text: str) -> float | None:
    text = re.sub(r"(?<=\d)[ '](?=\d{3}(?!\d))", "", text)
    if _EITHER.fullmatch(text):
        return None
    if _COMMA_GROUPS.fullmatch(text):
        text = text.replace(",", "")
    elif _POINT_GROUPS.fullmatch(text) and not _POINT.fullmatch(text):
        text = text.replace(".", "")
    text = text.replace(",", ".")
    return number if _POINT.fullmatch(text) and math.isfinite(number := float(text)) else None
