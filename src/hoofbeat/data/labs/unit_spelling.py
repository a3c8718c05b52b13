"""Turns a unit as a laboratory or UCUM spells it into an expression for pint.

Laboratories ignore letter case, so MG/DL is no megagram, and K/uL has nothing to do with kelvin.
"""

import html
import re
import unicodedata
from functools import lru_cache

_PREFIXES = {"": "", "k": "k", "d": "d", "c": "c", "m": "m", "u": "u", "mc": "u", "n": "n", "p": "p", "f": "f"}
_PREFIXES |= {"kilo": "k", "deci": "d", "milli": "m", "mili": "m", "micro": "u", "mikro": "u", "nano": "n", "pico": "p"}
_PREFIXED = {  # a unit: its prefixes, and its spellings
    "gram": ("k m u n p f", "g gr grs gm gms gram grams gramm gramme grammes gramo gramos"),
    "mole": ("m u n p f", "mol mole moles"),
    "liter": ("d c m u n p f", "l ls lt ltr liter litre liters litres litro litros"),
    "equivalent": ("m u", "eq val"),
    "enzyme_unit": ("k m u", "u iu ui ie unit units unite unites unidades einheiten"),
    "katal": ("m u n p", "kat"),
    "osmole": ("m", "osm osmol osmoles"),
}
_PLAIN = {
    "percent": "% percent pct prozent %cv cv% %sat %thb %totalhgb vol% /100wbc",
    "permille": "‰ promille ppth",
    "fraction": "fraction",
    "ratio": "ratio inr ph",
    "arbitrary_unit": "au arb'u",
    "meter": "m meter metre meters metres metros",
    "cmeter": "cm",
    "mmeter": "mm",
    "inch": "in inch inches in_i in_us in_br",
    "foot": "ft feet ft_i ft_us",
    "pound": "lb lbs pound pounds lb_av lb_us",
    "ounce": "oz ounce ounces oz_av",
    "stone": "stone_av",
    "pgram": "uug",
    "uliter": "mm3 cmm cumm mmcu mmc",
    "mliter": "cc cm3",
    "fliter": "u3 um3",
    "meter**3": "m3",
    "meter**2": "m2 qm",
    "(1.73*meter**2)": "1.73m2 1.73.m2 1.73 1.73m 1.73sqm 1.73qm 173.10*-2.m2",
    "second": "s sec secs second seconds sek sekunden seconde secondes seg segundos",
    "msecond": "ms msec",
    "minute": "min mins minute minutes minuten minuto minutos",
    "hour": "h hr hrs hour hours std stunde stunden heure heures hora horas",
    "day": "d day days tag tage jour jours dia dias",
    "week": "wk wks week weeks wochen semaines semanas",
    "month": "mo mo_j month months monate mois meses",
    "year": "a a_j ann y yr yrs year years jahre ans annees anos",
    "mmHg": "mmhg torr",
    "cmH2O": "cmh2o cmh20",
    "kpascal": "kpa kpal",
    "mbar": "mbar hpa",
    "degC": "c °c cel degc degreec degreesc celsius",
    "degF": "f °f degf degreef degreesf fahrenheit",
    "field": "hpf",
    "low_power_field": "lpf",
    "1/minute": "bpm rpm",
    "liter/minute": "lpm",
    "mgram/dliter": "mg% mgr%",
    "gram/dliter": "g% gm% gr%",
    "umole/liter": "um",
    "nmole/liter": "nm",
}
_DIVISORS = {  # they come only after a slash, so that 12 24h is no result with a unit
    "(100*mliter)": "100ml 100.ml 100cc",
    "(100*gram)": "100g 100.g",
    "hour": "1h 1.h 1hr 1std 1.std 1hora 1ah 1ahora 1.ahora 1sthr 1sthour 1ereh 1ereheure",
    "day": "24h 24.h 24hr 24hrs 24std j",
    "minute": "mn",
    "gram": "ghb gcr gcrea gcreat gcreatinine gkrea gkreatinin",
    "mmole": "mmolcr mmolcrea mmolcreat mmolcreatinine mmolkrea",
    "mole": "molhb",
    "kgram": "kgh2o kgh20 kgwater",
}
_COUNTS = {
    1: "1 # cell cells cel cellules celulas zellen count copies kopien copias b beats breaths schlage battements lat",
    1e3: "k th ths thou thous thousand 1000 x1000 tsd tausend mille milliers miles",
    1e5: "lakh lakhs",
    1e6: "m mi mil mill mio million millions millionen millones mpt",
    1e9: "giga gpt mrd",
    1e12: "tera tpt",
}
_WHOLE = {"mm/hg": "mmhg", "cm/h2o": "cmh2o", "mm/l": "mmol/l", "um/l": "umol/l", "mosm/k": "mosm/kg", "pg/cell": "pg"}
_WHOLE |= {"1": "ratio", "mmn.w": "mm/h"}
_WHOLE_FOR_CELLS = {"g/l": "10^9/l", "t/l": "10^12/l"}


def _by_spelling(table: dict) -> dict[str, str]:
    return {spelling: str(meaning) for meaning, spellings in table.items() for spelling in spellings.split()}


_TERMS = {
    written + spelling: prefix + unit
    for unit, (prefixes, spellings) in _PREFIXED.items()
    for written, prefix in _PREFIXES.items()
    if prefix in ("", *prefixes.split())
    for spelling in spellings.split()
} | _by_spelling(_PLAIN)
_TERMS_BELOW = _TERMS | _by_spelling(_DIVISORS)
_COUNT_TERMS = _by_spelling(_COUNTS) | {"": "1"}
_POWER = re.compile(r"[x*×]?(?:10(?:\^|\*\*?|e\+?|exp|~)?|1?e|10[*^](?=-))(-?(?:3|4|6|9|12))(?:cells)?(?=[/.a-z])")
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"[\u0300-\u036f]|\(s\)|\{(?!1[.,]73)[^}]*\}|\b(feu|ddu)\b", ""),  # accents, annotations, D-dimer's basis
        (r" (per|pro|par|por) ", "/"),
        (r"1,73", "1.73"),
        (r"(?<=[a-z])[ .·*×]+([a-z]+)\^?-1\b", r"/\1"),  # mmol.L-1
        (r"(?<=[a-z])[ .·*×]+m\^?-2\b", "/m2"),
        (r"[\s()\[\]{}]|(?<=[a-z])\^|(?<=\d)_(?=m)", ""),
        (r"(?<=m2)(kof|sc|bsa)$|(?<=[a-z])/$|(?<=[a-z])\.(?=/)|\.+$", ""),
        (r"(?<=[ui])\.(?=[iue](/|$))", ""),  # U.I., I.E.
        (r"^([kmu]?)e/", r"\1u/"),  # E for Einheit
    )
]
_BASIS = re.compile(r"(?<=g)\{([^}]+)\}|[(\[{]?\b(feu|ddu)\b[)\]}]?", re.IGNORECASE)


def fold(unit: str) -> str:
    """The spelling without case, accents, spaces, brackets and UCUM's {annotations}."""
    text = unicodedata.normalize("NFKD", html.unescape(unit).replace("º", "°")).casefold()
    text = text.replace("μ", "u").replace("−", "-")
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text


def basis(unit: str) -> str | None:
    """What a mass is a mass of, where the unit says so.

    >>> basis("ng{DDU}/mL"), basis("mg/L (FEU)"), basis("mg/g{creat}")
    ('ddu', 'feu', None)
    """
    found = _BASIS.search(unit)
    if not found or (found[1] and "/" in unit[: found.start()]):
        return None
    return (found[1] or found[2]).casefold()


def without_basis(unit: str) -> str:
    return _BASIS.sub("", unit).strip()


@lru_cache(maxsize=4096)
def expression(unit: str, counts_cells: bool = False) -> str | None:
    """None for a spelling that is unknown. In a count of cells, G/L is giga and no gram.

    >>> expression("MG/DL"), expression("x10(3)/mcL"), expression("10*-3.eq/L"), expression("{INR}")
    ('mgram/dliter', '1e3/uliter', '1e-3*equivalent/liter', 'ratio')
    """
    if re.search(r"\{[^}]*(log|\blg)", unit, re.IGNORECASE):  # a logarithm is no multiple of anything
        return None
    text = fold(unit) or ("1" if unit.strip(" [").startswith("{") else "")
    text = _WHOLE.get(text, _WHOLE_FOR_CELLS.get(text, text) if counts_cells else text)
    if unit.strip() == "mM":
        text = "mmol/l"
    if text in _TERMS:
        return _TERMS[text]
    above, *below = text.split("/")
    if power := _POWER.match(text):
        above, *below = text[power.end() :].split("/")
        first = f"1e{power[1]}"
        if (counted := above.lstrip(".")) and not below and counted == above:  # x10^9L, with its slash lost
            below = [above]
        elif _COUNT_TERMS.get(counted) != "1":
            first = f"{first}*{_TERMS[counted]}" if counted in _TERMS else ""
    elif below and below[0] not in ("s", "sec") and above in _COUNT_TERMS and (above, below[0]) != ("m", "min"):
        first = _COUNT_TERMS[above]
    else:
        first = _TERMS.get(above, "")
    terms = [first, *(_TERMS_BELOW.get(term, "") for term in below)]
    is_sound = all(terms) and len(terms) <= 3 and not any("deg" in term for term in terms)
    return "/".join(terms) if is_sound else None
