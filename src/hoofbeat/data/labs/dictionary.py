"""The built-in dictionary of laboratory analytes and vital signs, read from `analytes.yaml`."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

import yaml

from hoofbeat.data.labs.units import Conversion, Substance, conversion
from hoofbeat.data.names import name_key


class Analyte(Substance):
    name: str
    unit: str
    loinc: str
    limits: tuple[float, float]
    """What a living patient can have, in the SI unit: far wider than any reference range."""
    also: tuple[str, ...] = ()
    """The other units in which it is usually reported."""
    aliases: tuple[str, ...] = ()
    maybe: tuple[str, ...] = ()
    """Names that can also mean something else."""
    varies: bool = False
    """Whether ordinary populations differ many times over, as children and adults do in weight."""

    @property
    def usual_units(self) -> tuple[str, ...]:
        return (self.unit, *self.also)

    @property
    def substance(self) -> Substance:
        return Substance(**{field: getattr(self, field) for field in Substance.model_fields})

    def is_usual(self, unit: str) -> bool:
        """To convert is not enough: TG in ng/mL is thyroglobulin, and no triglyceride."""
        return any(conversion(unit, usual, self) == Conversion() for usual in self.usual_units)

    def limits_in(self, unit: str) -> tuple[float, float] | None:
        convert = conversion(self.unit, unit, self)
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
    if certain := _certain().get(name_key(name)):
        return certain
    units = list(units)
    fitting = [one for one in meanings(name) if units and all(map(one.is_usual, units))]
    return fitting[0] if len(fitting) == 1 else None


def meanings(name: str) -> list[Analyte]:
    """The analytes that an ambiguous name may stand for."""
    return _uncertain().get(name_key(name), [])


@cache
def _certain() -> dict[str, Analyte]:
    return {name_key(name): one for one in analytes().values() for name in (one.name, one.loinc, *one.aliases)}


@cache
def _uncertain() -> dict[str, list[Analyte]]:
    found = defaultdict(list)
    for analyte in analytes().values():
        for key in {name_key(name) for name in analyte.maybe}:
            found[key].append(analyte)
    return dict(found)
