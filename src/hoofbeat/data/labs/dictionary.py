"""The built-in dictionary of laboratory analytes and vital signs, read from `analytes.yaml`."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

import yaml

from hoofbeat.data.labs.unit_spelling import without_basis
from hoofbeat.data.labs.units import Conversion, Substance, conversion
from hoofbeat.data.names import name_key

_ICD9_LIKE = re.compile(r"\d{3}[^\w-]\d|\d{3}_\d")
GRAMS = r"(?i)g[a-z]*(\s*[/%]| per |[ .·*]+d?l\^?-1)"
"""The grams of a concentration, with what follows them. SQL uses the pattern too."""
_WORD_BREAK = re.compile(r"[\s_.,:;()\[\]-]+|(?<=[a-z]{2})(?=[A-Z][a-z])")
_QUALIFIER = re.compile(
    r"\d{1,4}|(d|t|v|w|m|y|h|day|week|month|year|hour|visit|time|wave|pod) ?\d{1,3}|\d{1,3} ?(h|hrs?|d|w|m|mo|y)"
    r"|\d{1,3} (hour|day|week|month|year)s?|baseline|base|bl|basal|initial|index|screening|entry|enroll?ment|inclusion"
    r"|admission|admit|adm|aufnahme|ingreso|presentation|diagnosis|onset|discharge|follow ?up|fu|(pre|post)( ?op\w*)?"
    r"|before|after|prior|previous|current|recent|most|first|last|latest|final|min|max|minimum|maximum|lowest|highest"
    r"|peak|nadir|worst|mean|median|avg|average|serum|plasma|blood|lab|labs|poc|level|value|result|wert|conc"
    r"|concentration|measured|patient|maternal|anchor|ifcc|ngsp|dcct|at|on|in|of"
)
"""Words that say when or how a test was taken, and leave it the same test. `urine` and `change` are not among them."""


class Analyte(Substance):
    name: str
    unit: str
    loinc: tuple[str, ...]
    limits: tuple[float, float]
    """What a living patient can have, in the SI unit: far wider than any reference range."""
    also: tuple[str, ...] = ()
    """The other units in which it is usually reported."""
    aliases: tuple[str, ...] = ()
    maybe: tuple[str, ...] = ()
    """Names that can also mean something else."""
    varies: bool = False
    """Whether ordinary populations differ many times over, as children and adults do in weight."""
    bases: tuple[tuple[str, str], ...] = ()
    """The LOINC codes that say what is weighed, such as D-dimer in FEU, each with that basis."""
    stands_in: str | None = None
    """An analyte that some hospitals report in place of this one, and the reverse."""
    weighed: str | None = None
    """What its mass is a mass of, where its stand-in has the same moles and another mass."""

    @property
    def usual_units(self) -> tuple[str, ...]:
        return (self.unit, *self.also)

    @property
    def substance(self) -> Substance:
        return Substance(**{field: getattr(self, field) for field in Substance.model_fields})

    @property
    def fractions_stand_apart(self) -> bool:
        """Whether it is reported both as a fraction and in percent, and no number can be either."""
        return {"%", "L/L"} <= set(self.usual_units) and 100 * self.limits[0] > self.limits[1]

    def stands_in_for(self, other: "Analyte") -> bool:
        return self.stands_in == other.name or other.stands_in == self.name

    def saying_what_is_weighed(self, unit: str) -> str:
        """
        >>> [analytes()["urea"].saying_what_is_weighed(unit) for unit in ("mg/dL", "mmol/L")]
        ['mg{urea}/dL', 'mmol/L']
        """
        return re.sub(GRAMS, rf"g{{{self.weighed}}}\1", unit, count=1) if self.weighed else unit

    def converts_from(self, unit: str) -> bool:
        return conversion(without_basis(unit), self.unit, self) is not None

    def is_usual(self, unit: str) -> bool:
        """To convert is not enough: TG in ng/mL is thyroglobulin, and no triglyceride."""
        return any(conversion(without_basis(unit), usual, self) == Conversion() for usual in self.usual_units)

    def is_main(self, unit: str | None) -> bool:
        """Whether it is the SI unit or the commonest other one."""
        return any(conversion(unit or "", main, self) == Conversion() for main in self.usual_units[:2])

    def allows(self, unit: str | None, *values: float) -> bool:
        limits = self.limits_in(unit or "")
        return not limits or all(limits[0] <= value <= limits[1] for value in values)

    def limits_in(self, unit: str) -> tuple[float, float] | None:
        convert = conversion(self.unit, without_basis(unit), self)
        return convert and (float(f"{convert(self.limits[0]):.6g}"), float(f"{convert(self.limits[1]):.6g}"))


@cache
def analytes() -> dict[str, Analyte]:
    text = (files("hoofbeat.data.labs") / "analytes.yaml").read_text(encoding="utf-8")
    entries = yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    return {name: Analyte(name=name, **entry) for name, entry in entries.items()}


def find_analyte(name: str, units: Iterable[str] = ()) -> Analyte | None:
    """The analyte with this name, alias or LOINC code. An ambiguous name needs the usual units of just one meaning.

    >>> find_analyte("Crea").name, find_analyte("PCT"), find_analyte("PCT", ["ng/mL"]).name
    ('creatinine', None, 'procalcitonin')
    """
    if mimics_loinc(name):
        return None
    if certain := _certain().get(name_key(name)):
        return certain
    units = list(units)
    fitting = [one for one in meanings(name) if units and all(map(one.is_usual, units))]
    return fitting[0] if len(fitting) == 1 else None


def analyte_within(name: str, units: Iterable[str] = ()) -> Analyte | None:
    """The analyte in a name that also says when or how it was measured.

    >>> analyte_within("HbA1c at baseline").name, analyte_within("max_crea_day1").name, analyte_within("urine sodium")
    ('HbA1c', 'creatinine', None)
    """
    words = [word.casefold() for word in _WORD_BREAK.split(name) if word]
    spans = [(start, end) for start in range(len(words)) for end in range(start + 1, len(words) + 1)]
    for start, end in sorted(spans, key=lambda span: span[0] - span[1]) if len(words) <= 8 else ():
        found = find_analyte(" ".join(words[start:end]), units)
        if found and _only_qualify(words[:start]) and _only_qualify(words[end:]):
            return found
    return None


def _only_qualify(words: list[str]) -> bool:
    """A qualifier is one word or two, as in `day 3`."""
    return not words or any(_QUALIFIER.fullmatch(" ".join(words[:n])) and _only_qualify(words[n:]) for n in (1, 2))


def mimics_loinc(name: str) -> bool:
    """785.6 is a diagnosis, though it differs from LOINC's 785-6 only in punctuation."""
    return bool(_ICD9_LIKE.fullmatch(name.strip())) and name_key(name) in _certain()


def meanings(name: str) -> list[Analyte]:
    """The analytes that an ambiguous name may stand for."""
    return _uncertain().get(name_key(name), [])


@cache
def _certain() -> dict[str, Analyte]:
    return {name_key(name): one for one in analytes().values() for name in (one.name, *one.loinc, *one.aliases)}


@cache
def _uncertain() -> dict[str, list[Analyte]]:
    found = defaultdict(list)
    for analyte in analytes().values():
        for key in {name_key(name) for name in analyte.maybe}:
            found[key].append(analyte)
    return dict(found)
