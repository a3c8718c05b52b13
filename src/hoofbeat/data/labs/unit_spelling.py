"""Turns a unit as a laboratory spells it into an expression for pint.

Laboratories ignore letter case, so MG/DL is no megagram, and K/uL has nothing to do with kelvin.
"""

import html
import re
import unicodedata
from functools import lru_cache

_PREFIXES = {"": "", "k": "k", "d": "d", "c": "c", "m": "m", "u": "u", "mc": "u", "n": "n", "p": "p", "f": "f"}
_PREFIXES |= {"kilo": "k", "milli": "m", "micro": "u", "nano": "n", "pico": "p"}
_PREFIXED = {  # a unit: its prefixes, and its spellings
    "gram": ("k m u n p", "g gm gms gram grams"),
    "mole": ("m u n p f", "mol mole moles"),
    "liter": ("d m u n p f", "l ls liter litre liters litres"),
    "equivalent": ("m u", "eq val"),
    "enzyme_unit": ("k m u", "u iu ui ie unit units"),
    "katal": ("m u n", "kat"),
    "osmole": ("m", "osm osmol"),
}
_PLAIN = {
    "percent": "% percent pct %cv cv% %sat %thb %totalhgb",
    "permille": "‰",
    "ratio": "ratio fraction inr ph",
    "meter": "m meter metre meters metres",
    "cmeter": "cm",
    "mmeter": "mm",
    "inch": "inch inches in_i",
    "pound": "lb lbs pounds lb_av",
    "pgram": "uug",
    "uliter": "mm3 cmm cumm mmcu",
    "mliter": "cc cm3",
    "fliter": "u3 um3",
    "meter**2": "m2",
    "(1.73*meter**2)": "1.73m2 1.73 1.73sqm",
    "second": "s sec secs second seconds",
    "msecond": "ms msec",
    "minute": "min mins minute minutes",
    "hour": "h hr hrs hour hours",
    "day": "d day days 24h 24hr",
    "week": "wk wks week weeks",
    "month": "mo month months",
    "year": "a y yr yrs year years",
    "mmHg": "mmhg torr",
    "cmH2O": "cmh2o cmh20",
    "kpascal": "kpa",
    "degC": "c °c cel degc degreec degreesc celsius",
    "degF": "f °f degf degreef degreesf fahrenheit",
    "field": "hpf",
    "1/minute": "bpm",
    "liter/minute": "lpm",
    "mgram/dliter": "mg%",
    "gram/dliter": "g% gm%",
    "umole/liter": "um",
    "nmole/liter": "nm",
    "(100*mliter)": "100ml",
}
_COUNTS = {
    1: "1 cell cells count beats breaths b copies",
    1e3: "k th ths thou thousand",
    1e6: "m mi mil mill mio million",
}
_WHOLE = {"mm/hg": "mmhg", "cm/h2o": "cmh2o", "mm/l": "mmol/l", "um/l": "umol/l", "mosm/k": "mosm/kg", "pg/cell": "pg"}
_WHOLE_FOR_CELLS = {"g/l": "10^9/l", "t/l": "10^12/l", "gpt/l": "10^9/l", "tpt/l": "10^12/l"}

_TERMS = {
    written + spelling: prefix + unit
    for unit, (prefixes, spellings) in _PREFIXED.items()
    for written, prefix in _PREFIXES.items()
    if prefix in ("", *prefixes.split())
    for spelling in spellings.split()
} | {spelling: unit for unit, spellings in _PLAIN.items() for spelling in spellings.split()}
_COUNT_TERMS = {spelling: str(size) for size, spellings in _COUNTS.items() for spelling in spellings.split()}
_POWER = re.compile(r"[x*×]?(?:10(?:\^|\*\*?|e\+?|~)?|1?e)(3|4|6|9|12)(?:cells)?(?:/|(?=[a-z]))")


def fold(unit: str) -> str:
    """The spelling without case, spaces, brackets and UCUM's {annotations}."""
    text = unicodedata.normalize("NFKC", html.unescape(unit).replace("º", "°")).casefold().replace("μ", "u")
    text = re.sub(r"\(s\)|\{(?!1\.73)[^}]*\}", "", text).replace(" per ", "/").replace("1,73", "1.73")
    text = re.sub(r"\bfeu\b", "", text)  # D-dimer's usual basis; DDU stays unknown, since it is half of that
    return re.sub(r"[\s()\[\]{}]|(?<=[a-z])\^|(?<=\d)_(?=m)", "", text).rstrip(".")


@lru_cache(maxsize=4096)
def expression(unit: str, counts_cells: bool = False) -> str | None:
    """None for a spelling that is unknown. In a count of cells, G/L is giga and no gram.

    >>> expression("MG/DL"), expression("x10(3)/mcL")
    ('mgram/dliter', '1e3/uliter')
    """
    text = fold(unit)
    text = _WHOLE.get(text, _WHOLE_FOR_CELLS.get(text, text) if counts_cells else text)
    if unit.strip() == "mM":
        text = "mmol/l"
    above, *below = text.split("/")
    if power := _POWER.match(text):
        first, below = f"1e{power[1]}", text[power.end() :].split("/")
    elif below and below[0] not in ("s", "sec") and (not above or above in _COUNT_TERMS):
        first = _COUNT_TERMS.get(above, "1")
    else:
        first = _TERMS.get(above, "")
    terms = [first, *(_TERMS.get(term, "") for term in below)]
    is_sound = all(terms) and len(terms) <= 3 and not (below and any(term.startswith("deg") for term in terms))
    return "/".join(terms) if is_sound else None
