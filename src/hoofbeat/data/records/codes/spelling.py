"""Each coding system's standard spelling, and its levels."""

import re
from collections.abc import Iterable, Sequence

from hoofbeat.study.sources import LEVELS

ALL = "all"
LOCAL = "local"
SHAPES = {
    "atc": r"(?i)^[a-z](?:\d\d(?:[a-z](?:[a-z](?:\d\d)?)?)?)?$",
    "icd9cm": r"(?i)^(?:\d{3}|v\d\d|e\d{3})\.?\d{0,2}$",
    "icd9proc": r"^\d\d\.?\d{0,2}$",
    "icd10": r"(?i)^[a-z]\d[a-z\d]\.?[a-z\d]{0,4}[-†+*!]?$",
    "icd10pcs": r"(?i)^[a-z\d]{7}$",
    "loinc": r"^\d{1,7}-\d$",
} | dict.fromkeys(("snomed", "rxnorm", "omop"), r"^\d+$")
BEFORE_THE_DOT: dict[str | None, int] = {"icd9cm": 3, "icd9proc": 2, "icd10": 3}
_ATC_LENGTHS = {"1": 1, "2": 3, "3": 4, "4": 5, "5": 7}
_ICD_MARKS = ".-†+*!"
"""What may follow a code and is no part of it, as in E22.0† and E11.-."""
_FILLER = re.compile(r"X+$|^X[AD]$")
"""What pads a short code to a fixed width, as in G35X. The NHS adds D or A for a dagger or an asterisk."""
_USUAL_LEVELS: dict[str | None, tuple[str, ...]] = {
    "atc": ("2", "5"),
    **dict.fromkeys(BEFORE_THE_DOT, ("category", "code")),
}


def standard(code: str, system: str | None, keep_filler: bool = False) -> str:
    """ICD codes get their dot, and keep every zero. Codes of no known system stay as they are: case may matter.

    >>> [standard(code, "icd9cm") for code in ("0117", "117", "042", "0042", "250.0", "25000", "e8497", "v58.")]
    ['011.7', '117', '042', '004.2', '250.0', '250.00', 'E849.7', 'V58']
    >>> [standard(code, "icd10") for code in ("G35X", "I10.X-", "R69XD", "E220X", "T360X1A", "X58XXXA")]
    ['G35', 'I10', 'R69', 'E22.0', 'T36.0X1A', 'X58.XXXA']
    """
    if system in (None, LOCAL):
        return code
    code = "".join(code.upper().split())
    if system not in BEFORE_THE_DOT:
        return code
    if "." not in code:
        length = BEFORE_THE_DOT[system] + (system == "icd9cm" and code.startswith("E"))
        code = f"{code[:length]}.{code[length:]}"
    category, _, rest = code.rstrip(_ICD_MARKS).partition(".")
    return f"{category}.{rest if keep_filler else _FILLER.sub('', rest)}".rstrip(".")


def roll_up(code: str, system: str | None, levels: Sequence[str] | None) -> set[str]:
    """What a code in standard spelling counts towards. At a level that its system lacks, that is the code itself.

    >>> sorted(roll_up("L04AX03", "atc", None)), sorted(roll_up("E11.9", "icd10", None))
    (['L04', 'L04AX03'], ['E11', 'E11.9'])
    """
    keys = set()
    for level in levels or _USUAL_LEVELS.get(system, ("code",)):
        if level == ALL:
            keys.add(ALL)
        elif level not in LEVELS.get(system, ()):
            keys.add(code)
        elif level == "category":
            keys.add(code.partition(".")[0])
        elif len(code) >= _ATC_LENGTHS[level]:
            keys.add(code[: _ATC_LENGTHS[level]])
    return keys


def as_written(key: str, written: Iterable[str], system: str | None) -> str:
    """A feature is named as its source writes the code, so that users find it: ICD with or without the dot."""
    return key.replace(".", "") if system in BEFORE_THE_DOT and not any("." in code for code in written) else key
