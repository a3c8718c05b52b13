"""Converts between laboratory units, with pint."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import BaseModel, ConfigDict

from hoofbeat.data.labs.unit_spelling import expression, fold

if TYPE_CHECKING:
    import pint

# Only what laboratories use: pint's full registry takes most of a second to load, and gives K, G and U other meanings.
_DEFINITIONS = """
k- = 1e3; d- = 1e-1; c- = 1e-2; m- = 1e-3; u- = 1e-6; n- = 1e-9; p- = 1e-12; f- = 1e-15
gram = [mass]; meter = [length]; second = [time]; mole = [substance]; equivalent = [charge]; field = [field]
kelvin = [temperature]; pascal = [pressure]; ratio = []; percent = 0.01 * ratio; permille = 0.001 * ratio
liter = 0.001 * meter ** 3; inch = 0.0254 * meter; pound = 453.59237 * gram; osmole = mole
minute = 60 * second; hour = 60 * minute; day = 24 * hour; week = 7 * day; year = 365.25 * day; month = year / 12
katal = mole / second; enzyme_unit = 1e-6 * mole / minute; mmHg = 133.322387415 * pascal; cmH2O = 98.0665 * pascal
"""
_TEMPERATURES = ["degC = kelvin; offset: 273.15", "degF = 5 / 9 * kelvin; offset: 233.15 + 200 / 9"]


class Substance(BaseModel):
    """What a conversion needs to know about the thing measured."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    unit: str | None = None
    """Its SI unit."""
    molar_mass: float | None = None
    valence: int | None = None
    cells: bool = False
    lines: tuple[tuple[str, float, float], ...] = ()
    """Units that convert by convention, each with the slope and intercept that lead to the SI unit."""


class Conversion(NamedTuple):
    factor: float = 1.0
    offset: float = 0.0

    def __call__(self, values: Any) -> Any:
        return values * self.factor + self.offset


def is_unit(text: str) -> bool:
    return expression(text) is not None or expression(text, counts_cells=True) is not None


@lru_cache(maxsize=4096)
def conversion(source: str, target: str, substance: Substance | None = None) -> Conversion | None:
    """How to turn values in one unit into another, or None if that cannot be done.

    >>> round(conversion("MG/DL", "µmol/l", Substance(molar_mass=113.12))(1.0), 1)
    88.4
    """
    substance = substance or Substance()
    start, end = (expression(unit, substance.cells) for unit in (source, target))
    if (start or fold(source)) == (end or fold(target)):
        return Conversion()
    if start is None or end is None:
        return None
    there, back = _to_si(start, substance), _to_si(end, substance)
    if there and back:
        found: Conversion | None = Conversion(there.factor / back.factor, (there.offset - back.offset) / back.factor)
    else:
        found = _by_dimensions(start, end, substance)
    return found and Conversion(float(f"{found.factor:.12g}"), round(found.offset, 10))


def _to_si(unit: str, substance: Substance) -> Conversion | None:
    if not (si := substance.lines and substance.unit and expression(substance.unit, substance.cells)):
        return None
    for other, slope, intercept in substance.lines:
        if expression(other) == unit:
            return Conversion(slope, intercept)
    if direct := _by_dimensions(unit, si, substance):
        return direct
    for other, slope, intercept in substance.lines:
        if step := _by_dimensions(unit, expression(other) or "", substance):
            return Conversion(step.factor * slope, intercept)
    return None


def _by_dimensions(start: str, end: str, substance: Substance) -> Conversion | None:
    units = _registry()
    if start.startswith("deg") or end.startswith("deg"):
        if start[:3] != end[:3]:
            return None
        zero, hundred = (units.Quantity(degrees, start).to(end).magnitude for degrees in (0.0, 100.0))
        return Conversion((hundred - zero) / 100, zero)
    ratio = units.Quantity(1.0) * units(start) / units(end)
    # Mass and charge become moles where the substance allows, and the units fit if no dimension is left.
    if substance.molar_mass:
        ratio = ratio / (substance.molar_mass * units("gram/mole")) ** ratio.dimensionality.get("[mass]", 0)
    if substance.valence:
        ratio = ratio / (substance.valence * units("equivalent/mole")) ** ratio.dimensionality.get("[charge]", 0)
    return Conversion(ratio.to("dimensionless").magnitude) if ratio.dimensionless else None


@cache
def _registry() -> "pint.UnitRegistry":
    import pint

    units: pint.UnitRegistry = pint.UnitRegistry(None)
    units.load_definitions([*_DEFINITIONS.replace("; ", "\n").splitlines(), *_TEMPERATURES])
    return units
