"""Tells numbers from categories, and both from the IDs, dates and free text that must not become predictors."""

import re
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from statistics import NormalDist
from typing import Literal

import numpy as np

from hoofbeat.data.dates import could_be_date_number, looks_like_date
from hoofbeat.data.extracts.drafting.aligning import ColumnGroup
from hoofbeat.data.extracts.drafting.survey import Survey, telling_words
from hoofbeat.data.labs.units import is_unit
from hoofbeat.data.labs.values import GRADE_WORDS, GRADES
from hoofbeat.data.names import words_of
from hoofbeat.data.reading.redcap import layout_columns

Kind = Literal["number", "grades", "category", "code", "empty", "date", "id", "name", "person", "text", "units", "form"]

UNFIT: dict[Kind, str] = {
    "empty": "is empty at the development sites",
    "date": "holds dates or times",
    "id": "looks like an ID or a row number",
    "name": "seems to hold people's names",
    "person": "seems to tell one patient from another",
    "text": "holds free text",
    "units": "holds units",
    "form": "is REDCap's record of its forms",
}
"""The kinds that are no predictors, and why."""
PERSONAL: tuple[Kind, ...] = ("name", "person")
"""The kinds whose values must be shown nowhere. `identifying` finds them."""

_ID_WORDS = {"id", "ids", "mrn", "uid", "uuid", "pid", "nbr", "ssn", "nhs", "identifier", "accession", "phone"}
_LAST_ID_WORDS = {"no", "nr", "num", "number", "nummer", "key"}
_ID_NAMES = {"row", "index", "idx", "unnamed", "patient", "subject", "record", "participant", "case", "sample", "name"}
_ID_NAMES |= {"encounter", "visit", "admission", "episode", "chart", "account", "serial", "specimen", "barcode"}
_MATCHED_SET = re.compile(r"(matched|matching|match)?(pair|set|stratum|strata|subclass)(id|no|nr|number)?|match(id)?")
_PATIENT_WORDS = {"patient", "pat", "pt", "subject", "subj", "person", "participant", "member", "mrn", "pid"}
_OWNERS = (*_ID_NAMES, *_PATIENT_WORDS, "stay", "hadm", "mr", "ward", "bed", "hospital", "site", "provider", "doctor")
_RUN_TOGETHER = re.compile(rf"(.*(?:{'|'.join(sorted(_OWNERS))}))(id|no|nr|num|number)|(.+)(nummer)")
"""As in wardid and Fallnummer, but not lipid."""
_CODE_SYSTEMS = {"icd", "cpt", "drg", "snomed", "atc", "loinc"}
_DIAGNOSIS_WORDS = {"dx", "diag", "diagnosis", *_CODE_SYSTEMS}
_CODE_WORDS = {"code", "zip", "zipcode", "postcode"}
_DATE_WORDS = {"date", "dob", "dod", "dt", "datetime", "timestamp", "datum", "fecha", "birthdate", "born"}
_QUANTITY = re.compile(
    r"\b(count|cells|copies|load|cost|charge|price|amount|paid|payment|total|income|salary|fee|spend|expense|population"
    r"|volume|dose|reads|usd|eur|gbp)s?\b"
)
_CODE = re.compile(r"[a-z]\d\d[\d.a-z]*")
_CLOCK = re.compile(r"\d{1,2}:\d\d(:\d\d)?( ?[ap]m)?")
_STATUSES = {"incomplete", "unverified", "complete"}
_FEW = 10
_BELOW_ANY_DATE = 1000
_SERIAL_DAYS = (36_526, 51_135)  # 2000 to 2039, as Excel counts


def kind_of(group: ColumnGroup, survey: Survey) -> Kind:
    entry = group.entry
    if survey.is_typed_as_dates:
        return "date"
    if not survey.filled or (set(survey.words) == {"-"} and not len(survey.numbers)):
        return "empty"
    if entry.type == "category":
        return "code" if _holds_codes(group.name, survey) or (survey.numbers % 1).any() else "category"
    if entry.type == "code":
        return "code"
    if _holds_grades(survey) and not entry.scale:
        return "grades"
    if entry.type or entry.describes_number:
        return "number"
    is_measured = bool(survey.units or group.analyte()) or words_of(group.name) == ["age"]
    kind = _by_values(group.name, survey, is_measured)
    if entry.keep or (is_measured and kind == "number"):
        return kind
    return "form" if _is_about_forms(group, survey) else _unfit(group.name, survey, kind) or kind


def is_patient_name(name: str) -> bool:
    words = words_of(name)
    joined = "".join(words).removeprefix("unique")
    if joined != "pt" and any(joined in (word, word + "id") for word in _PATIENT_WORDS):  # PT is also a clotting time
        return True
    return _is_id_name(name) and bool(_PATIENT_WORDS.intersection(words))


def is_matched_set(name: str) -> bool:
    return bool(_MATCHED_SET.fullmatch("".join(_letters(name))))


@lru_cache(maxsize=8)  # each column's name is asked about several times in a row
def _letters(name: str) -> list[str]:
    *words, last = [word for word in words_of(name) if not word.isdigit()] or [""]
    joined = _RUN_TOGETHER.fullmatch(last)
    return [*words, *filter(None, joined.groups())] if joined else [*words, last]


def _is_id_name(name: str) -> bool:
    words = _letters(name)
    if len(words) == 1 and words[0] in _ID_NAMES:
        return True
    return words[-1] in _ID_WORDS | _LAST_ID_WORDS or words[0] == "id" or "".join(words) == "indexlevel"


def _is_about_forms(group: ColumnGroup, survey: Survey) -> bool:
    """REDCap's own columns, and the status of each form: 0 incomplete, 1 unverified or 2 complete."""
    words = _letters(group.name)
    if words[0] == "redcap" or (words[0] == "repeat" and layout_columns([group.name])):
        return True
    if words[-1] != "complete" or not np.isin(survey.numbers, range(3)).all() or not set(survey.words) <= _STATUSES:
        return False
    in_redcap = any(str(name).startswith(("redcap_", "record_id")) for file in group.columns for name in file.table)
    is_label = words == ["complete"] and bool(survey.words)
    return in_redcap or is_label or (2 in survey.numbers and set(survey.numbers) != {1, 2})


def _holds_grades(survey: Survey) -> bool:
    words = telling_words(survey)
    is_ordered = any(GRADES.get(word) for word in words)
    return is_ordered and all(word in GRADES for word in words) and not survey.numbers.any()


def _holds_codes(name: str, survey: Survey) -> bool:
    words = _letters(name)
    # Not age_at_diagnosis, but diagnosis_code and primary_icd.
    is_named = words[-1] in _CODE_SYSTEMS or set(words) - {"code"} in ({word} for word in _DIAGNOSIS_WORDS)
    has_digits = len(survey.distinct_numbers) > 2 and survey.distinct_numbers[-1] >= 10
    lettered = sum(count for word, count in survey.words.items() if _CODE.fullmatch(word))
    return survey.has_leading_zeros or (is_named and has_digits) or lettered > max(1, telling_words(survey).total() / 2)


def _by_values(name: str, survey: Survey, is_measured: bool) -> Kind:
    words, numbers = telling_words(survey), survey.numbers
    others = sum(count for word, count in words.items() if word not in GRADE_WORDS)
    if is_measured and len(numbers) and len(numbers) >= others:
        return "number"
    if _holds_codes(name, survey):
        return "code"
    distinct = len(survey.distinct_numbers)
    # A stray word among a few distinct numbers, as in stages 1, 2, 2a and 3, makes them all labels.
    if not len(numbers) or others > len(numbers) or (others and distinct <= _FEW and distinct * 2 <= len(numbers)):
        return "category"
    is_label = _letters(name)[-1] in _CODE_WORDS | {"id"} and distinct > 2 and not (numbers % 1).any()
    return "category" if is_label else "number"


def _unfit(name: str, survey: Survey, kind: Kind) -> Kind | None:
    words, numbers = telling_words(survey), survey.numbers
    if _share(words, looks_like_date) + _share(words, _CLOCK.fullmatch) > 0.5 and words.total() * 10 > len(numbers):
        return "date"
    if _holds_date_numbers(name, numbers):
        return "date"
    if _share(words, lambda word: "/" in word and is_unit(word)) > 0.5 and not len(numbers):
        return "units"
    distinct = len(survey.distinct_numbers) + len(words)
    is_whole = not (numbers % 1).any()
    if is_whole and distinct > 2 and (is_patient_name(name) or _is_id_name(name)):
        is_sure = bool(_ID_WORDS.intersection(_letters(name))) or is_patient_name(name)
        # A kind of admission has few IDs for its rows, but a stay with several rows has many.
        most_kinds = 20 if is_patient_name(name) else np.clip(survey.filled / 20, 20, 500) if is_sure else np.inf
        if distinct > min(survey.filled * 0.5, most_kinds):
            return "id"
    if is_whole and distinct > _FEW and is_matched_set(name):
        return "id"
    if kind == "number":
        return "id" if is_whole and (_counts_rows(survey.runs) or _are_long_ids(name, numbers)) else None
    if distinct > max(survey.filled * 0.5, 8) and not (kind == "code" and set(_letters(name)) & _DIAGNOSIS_WORDS):
        return "text" if _share(words, lambda word: " " in word) > 0.5 else "id"
    return "text" if _share(words, lambda word: len(word) > 80) > 0.2 else None


def _share(words: Counter[str], test: Callable[[str], object]) -> float:
    return sum(count for word, count in words.items() if test(word)) / max(words.total(), 1)


def _holds_date_numbers(name: str, numbers: np.ndarray) -> bool:
    """Excel's serial days, 20180720 and Unix time. Without a telling name, only a narrow range counts."""
    if numbers.max(initial=0) <= _BELOW_ANY_DATE:
        return False
    low, high = np.quantile(numbers, [0.02, 0.98])
    if _DATE_WORDS.intersection(words_of(name)) and low > _BELOW_ANY_DATE:
        return True
    in_range = _SERIAL_DAYS[0] <= low <= high <= _SERIAL_DAYS[1] or 19_000_101 <= low <= high <= 20_991_231
    if not in_range or (numbers % 1).any():
        return False
    return bool(np.mean([could_be_date_number(f"{number:.0f}") for number in numbers[:200]]) > 0.95)


def _are_long_ids(name: str, numbers: np.ndarray) -> bool:
    """Insurance, telephone and record numbers: six digits or more, spread as no measurement is.

    Counts and costs are rounded, or differ in length, or form one hump. IDs have one length, and either share their
    first digits or fill their range evenly.
    """
    values = np.unique(numbers[numbers > 0])
    if len(values) < _FEW or _QUANTITY.search(" ".join(words_of(name))) or np.mean(values % 10 == 0) > 0.5:
        return False
    lengths = np.log10(values).astype(int) + 1
    digits = int(np.median(lengths))
    if digits < 6 or np.mean(lengths == digits) < 0.7:
        return False
    low, high = np.quantile(values, [0.05, 0.95])
    if high - low < 0.05 * high:
        return True
    places = (np.arange(len(values)) + 0.5) / len(values)
    if digits >= 8:
        normal = [NormalDist().inv_cdf(place) for place in places]
        return len(values) < 50 or np.corrcoef([normal, values, np.log(values)])[0, 1:].max() < 0.99
    # Blood counts have six or seven digits too, so these must reach from one end of their range to the other.
    unevenness = np.abs((values - values[0]) / np.ptp(values) - places).max()
    fills_range = values[0] < 0.25 * 10**digits and 0.85 * 10**digits < values[-1] < 10**digits
    return bool(fills_range and unevenness < 2 / np.sqrt(len(values)))


def _counts_rows(runs: list[np.ndarray]) -> bool:
    """Whole numbers that only ever rise, or that never repeat though so many measurements in their range would."""
    long = [run for run in runs if len(run) >= 12]
    return bool(long) and all(
        len(np.unique(run)) == len(run) and ((np.diff(run) > 0).all() or len(run) ** 2 / (2 * np.ptp(run)) > 10)
        for run in long
    )
