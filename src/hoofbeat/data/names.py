"""When two spellings are the same name or the same category."""

import re
import unicodedata
from functools import lru_cache

_SIGNS = str.maketrans({"%": "pct", "#": "abs", "γ": "gamma", "α": "alpha", "β": "beta"})
_BETWEEN_DIGITS = re.compile(r"(?<=\d)[\W_]+(?=\d)")
_PUNCTUATION = re.compile(r"[^\w<>\0]|_")
_INVISIBLE = re.compile(r"[\0\u200b\u200e\u200f\ufeff]")
_POINT_ZERO = re.compile(r"(-?\d+)[.,]0+")
_AGE = {"age", "alter", "edad", "idade", "eta", "年龄"}
_SEX = {"sex", "gender", "male", "female", "geschlecht", "sexo", "sexe", "性别"}
_PLAIN_WORDS = {"patient", "pt", "is", "in", "years", "yrs", "group", "at", "birth", "baseline", "entry", "index"}


def tidy(text: str) -> str:
    """Without stray spaces and invisible characters, and with accents stored one way."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


@lru_cache(maxsize=65536)
def name_key(name: str) -> str:
    """What is left of a name without its letter case, spaces and punctuation. Numbers in it stay apart.

    >>> name_key("HDL-C") == name_key(" hdl_c"), name_key("250.1") == name_key("25.01")
    (True, False)
    """
    folded = unicodedata.normalize("NFKC", tidy(name)).casefold().translate(_SIGNS)
    return _PUNCTUATION.sub("", _BETWEEN_DIGITS.sub("\0", folded)).replace("\0", ".") or folded or "unnamed0"


def words_of(name: str) -> list[str]:
    """
    >>> words_of("patientID_2")
    ['patient', 'id', '2']
    """
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def is_age(name: str) -> bool:
    return not _AGE.isdisjoint(words_of(name))


def is_sex(name: str) -> bool:
    return not _SEX.isdisjoint(words_of(name))


def is_only_sex_or_age(name: str) -> bool:
    """
    >>> [is_only_sex_or_age(name) for name in ("patient_sex", "Geschlecht", "Age (years)", "age_at_death")]
    [True, True, True, False]
    """
    return (is_age(name) or is_sex(name)) and set(words_of(name)) <= _AGE | _SEX | _PLAIN_WORDS


def without_point_zero(text: str) -> str:
    """Programs write 1 as 1.0 in any column that has a gap."""
    return whole[1] if (whole := _POINT_ZERO.fullmatch(text)) else text


def category_label(text: str) -> str:
    """The one spelling of a category. It depends on no other row, so no list of labels has to be kept.

    >>> category_label(" Never  Smoked"), category_label("2.0"), category_label("007")
    ('never smoked', '2', '007')
    """
    label = unicodedata.normalize("NFKC", tidy(text)).casefold()
    return label[:-1] if label.endswith(".") and label[-2:-1].isalpha() else without_point_zero(label)


def code_label(text: str) -> str:
    """A code keeps every digit: 250.0 and 250.00 are different diagnoses."""
    return tidy(text).upper()
