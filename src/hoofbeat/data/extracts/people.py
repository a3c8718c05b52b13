"""Recognises columns that say who a patient is: personal names, and keys that link one person's rows."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from hoofbeat.data.names import is_age, words_of

MANY = 10  # with fewer values, a column is an ordinary category
_NAME_HEADER = re.compile(
    r"(patients?|pat|pt|subject|person|participant|member)?"
    r"((first|last|full|given|family|middle|maiden|sur|fore|nick|f|l|vor|nach|familien|patienten)names?"
    r"|(?<=.)name|name(first|last|full)|initials|pr[eé]nom|apellidos?|cognome|sobrenome|achternaam|姓名|氏名|фио|фамилия)"
)
_PLACE_OR_DIAGNOSIS = re.compile(
    r"\b(hospital|hosp|ward|unit|site|cent(er|re)|clinic|facility|department|dept|service|specialty|practice|infirmary"
    r"|medical|health|general|royal|university|memorial|st|saint|town|city|county|state|region|district|country"
    r"|dx|diag|diagnos[ie]s|icd|drg|cpt|snomed|atc|procedure|disease|syndrome|condition)\b"
)
_STAFF = re.compile(
    r"\b(doctor|dr|physician|surgeon|consultant|clinician|provider|nurse|attending|gp|arzt|\w+ist|by)\b"
)
_NUMBERED = {"number", "no", "nr", "num", "patient", "mrn"}  # a hospital number is a patient's
_CONSTANT = 0.8  # the share of a trait's variance that lies between the values of a key


def is_staff(header: str) -> bool:
    return bool(_STAFF.search(" ".join(words_of(header))))


def names_place_or_diagnosis(header: str) -> bool:
    words = words_of(header)
    return bool(_PLACE_OR_DIAGNOSIS.search(" ".join(words))) and _NUMBERED.isdisjoint(words)


def are_personal_names(header: str, values: Collection[str]) -> bool:
    """Judges a column by its header and its distinct values.

    >>> are_personal_names("Last name", ["Aa", "Bb", "Cc"]), are_personal_names("drug_name", ["Aa", "Bb", "Cc"])
    (True, False)
    """
    if len(values) > 2 and _NAME_HEADER.fullmatch("".join(words_of(header))):
        return True
    if len(values) < MANY:
        return False
    sample = [_plain_words(value) for value in list(values)[:1000]]
    if np.mean([bool(_PLACE_OR_DIAGNOSIS.search(" ".join(words))) for words in sample]) > 0.2:
        return False
    known = np.array([len(_common_names().intersection(words)) * (len(words) <= 5) for words in sample])
    # Wards and diseases are named after people too, but seldom with both of their names.
    return bool(np.mean(known > 1) > 0.8 if names_place_or_diagnosis(header) else np.mean(known > 0) > 0.3)


def is_person_key(header: str, values: pd.Series, traits: Iterable[pd.Series], is_place: bool = False) -> bool:
    """Whether rows with one value agree in a trait (age, sex or the outcome) as one person's rows would.

    A ward can be for one sex, and a diagnosis can settle the outcome, so those need to agree in two traits.
    """
    distinct = values.nunique()
    if distinct < MANY or is_age(header):
        return False
    needed = 2 if is_place or names_place_or_diagnosis(header) or distinct < 2 * MANY else 1
    return sum(_stays_constant(trait, values) for trait in traits) >= needed


def follows_patients(header: str, values: pd.Series, patients: pd.Series) -> bool:
    """Whether nearly every patient has one value of their own, so that it is a second ID."""
    pairs = pd.DataFrame({"value": values, "patient": patients}).dropna().drop_duplicates()
    if len(pairs) < MANY or names_place_or_diagnosis(header):
        return False
    return bool((~pairs["value"].duplicated(keep=False) & ~pairs["patient"].duplicated(keep=False)).mean() > 0.8)


def not_a_site(header: str) -> str:
    return (
        f"`site_column` names {header!r}, which seems to name people, and reports show every site's name. "
        "Name the column of hospitals. If this is that column, `rename` it to `hospital`."
    )


def agree(trait: pd.Series, values: pd.Series) -> bool:
    """Whether rows with one value have nearly one trait: the intraclass correlation, over the values that repeat."""
    known = (trait.notna() & values.notna()).to_numpy()
    codes, traits = pd.factorize(values[known])[0], trait.to_numpy()[known]
    sizes = np.bincount(codes)
    repeats = len(codes) - len(sizes)
    # With few repeats, or a trait that nearly everyone shares, rows agree by chance.
    if repeats < MANY or (variance := traits[sizes[codes] > 1].var(ddof=1)) * repeats <= 4:
        return False
    within = ((traits - (np.bincount(codes, traits) / sizes)[codes]) ** 2).sum() / repeats
    return bool(within <= (1 - _CONSTANT) * variance)


def _stays_constant(trait: pd.Series, values: pd.Series) -> bool:
    if not agree(trait, values):
        return False
    # A year of birth or a band of ages also settles the age, but rises or falls with it.
    means = trait[values.duplicated(keep=False)].groupby(values).mean()
    numbers = means.index.str.extract(r"^\W*(\d+)", expand=False).astype(float)
    return not abs(pd.DataFrame({"number": numbers, "mean": means}).corr("spearman").iloc[0, 1]) > 0.7


def _plain_words(text: str) -> list[str]:
    return words_of(unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode())


@cache
def _common_names() -> frozenset[str]:
    _comment, names = Path(__file__).with_name("common_names.txt").read_text(encoding="utf-8").split("\n", 1)
    return frozenset(names.split())
