"""Converts between laboratory units, with pint."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import BaseModel, ConfigDict

from hoofbeat.data.labs.unit_spelling import basis, expression, fold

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
foot = 12 * inch; ounce = pound / 16; stone = 14 * pound; bar = 1e5 * pascal; fraction = ratio
low_power_field = [low_power_field]; arbitrary_unit = [arbitrary]
"""
_TEMPERATURES = ["degC = kelvin; offset: 273.15", "degF = 5 / 9 * kelvin; offset: 233.15 + 200 / 9"]
_SHARES = ("percent", "permille", "fraction")
_BASES = {("ddu", "feu"): 2.0, ("feu", "ddu"): 0.5}
"""A D-dimer unit (DDU) weighs half as much as the fibrinogen that it came from (FEU)."""
_UREA = {"urea": 60.06, "bun": 28.014, "n": 28.014}
"""The grams in a mole of urea, which is weighed whole or by its nitrogen."""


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
    """Whether text in a header or after a number is a unit. UCUM's `1` is one only where units are expected."""
    return any(expression(text, counts_cells) for counts_cells in (False, True)) and fold(text) != "1"


def is_pure_number(unit: str) -> bool:
    """As with `1`, `ratio` and `{INR}`, which say that there is no unit."""
    return expression(unit) == "ratio"


def weighed_in(unit: str) -> str | None:
    """What a mass of urea is a mass of, where its unit says so.

    >>> weighed_in("mg{BUN}/dL"), weighed_in("mg/dL"), weighed_in("ng{FEU}/mL")
    ('bun', None, None)
    """
    return found if (found := basis(unit)) in _UREA else None


@lru_cache(maxsize=4096)
def conversion(source: str, target: str, substance: Substance | None = None) -> Conversion | None:
    """How to turn values in one unit into another, or None if that cannot be done.

    Without a `substance`, one kind of ratio never becomes another: 48 mmol/mol of HbA1c is not 4.8%.

    >>> round(conversion("MG/DL", "µmol/l", Substance(molar_mass=113.12))(1.0), 1)
    88.4
    """
    if (rebased := _basis_factor(basis(source), basis(target), substance)) is None:
        return None
    start, end = (expression(unit, bool(substance and substance.cells)) for unit in (source, target))
    if start is None or end is None:
        return Conversion(rebased) if start == end and fold(source) == fold(target) else None
    if start == end:
        return Conversion(rebased)
    known = substance or Substance()
    there, back = _to_si(start, known), _to_si(end, known)
    if there and back:
        found: Conversion | None = Conversion(there.factor / back.factor, (there.offset - back.offset) / back.factor)
    else:
        found = _by_dimensions(start, end, known)
    found = found and Conversion(float(f"{found.factor * rebased:.12g}"), round(found.offset, 10))
    if substance is None and found not in (None, Conversion()) and _kind_of_ratio(start) != _kind_of_ratio(end):
        return None
    return found


def _basis_factor(source: str | None, target: str | None, substance: Substance | None) -> float | None:
    """Between masses of different things. A mass of urea that names neither basis is weighed as its analyte is.

    A D-dimer that names no basis is usually in FEU, but too often in DDU to be set beside one that is.
    """
    if (own := substance and substance.molar_mass) in _UREA.values() and {source, target} <= {*_UREA, None}:
        masses: dict[Any, Any] = {None: own, **_UREA}
        return masses[target] / masses[source]
    if source and target and source != target:
        return _BASES.get((source, target))
    return None if source != target and "ddu" in (source, target) else 1.0


def _kind_of_ratio(unit: str) -> str | None:
    """What a unit with no dimension compares: masses, moles or volumes, or a part with its whole."""
    units = _registry()
    if unit.startswith("deg") or not units.Quantity(unit).dimensionless:
        return None
    return "share" if unit in _SHARES else str(units.Quantity(unit.split("/")[0]).dimensionality)


def _to_si(unit: str, substance: Substance) -> Conversion | None:
    if not (si := substance.lines and substance.unit and expression(substance.unit, substance.cells)):
        return None
    for other, slope, intercept in substance.lines:
        # A fraction of 0.065 is 6.5%, whatever the line from percent leads to.
        is_share = expression(other) in _SHARES and unit in (*_SHARES, "ratio")
        if (is_share or expression(other) == unit) and (
            step := _by_dimensions(unit, expression(other) or "", substance)
        ):
            return Conversion(step.factor * slope, intercept)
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
