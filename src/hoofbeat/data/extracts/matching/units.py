"""Which unit a column without one is in, judging by another hospital's values."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from hoofbeat.data.extracts.matching.described import Described
from hoofbeat.data.labs.dictionary import analytes
from hoofbeat.data.labs.units import Conversion, conversion

_ORDINARY_GAP = np.log(1.5)
_FEWEST_VALUES = 5


@dataclass(frozen=True)
class UnitFit:
    unit: str | None
    """The column's own, or else the one in which its values are closest to the known variable's."""
    convert: Conversion | None
    """From that unit. None if it cannot be converted."""
    factor: float = 1.0
    """How many times larger the values still are, once converted."""
    fits: bool = True
    is_clear: bool = False
    """Whether no other unit would fit about as well."""


def fit_unit(wanted: Described, column: Described) -> UnitFit:
    own, target = column.rule.unit, wanted.rule.unit
    analyte = wanted.analyte or next((analytes()[name] for name in sorted(column.possible_analytes)), None)
    substance = wanted.rule.substance or analyte
    if own and target and not conversion(own, target, substance):
        return UnitFit(own, None, fits=False)
    usual = [own] if own else [target, *(analyte.usual_units if analyte and target else ())]
    if target and column.analyte and column.stands_in_for(wanted):  # a mass of urea is not one of its nitrogen
        usual = [column.analyte.saying_what_is_weighed(unit) for unit in ([own] if own else column.analyte.usual_units)]
    ways: dict[Conversion, str | None] = {}
    for unit in usual:
        if convert := conversion(unit, target, substance) if unit and target else Conversion():
            ways.setdefault(convert, unit)
    if not ways:
        return UnitFit(usual[0], None, fits=False)
    theirs = np.array(wanted.spread.cuts if wanted.spread else ())
    if not wanted.spread or (positive := theirs > 0).sum() < 2 or len(column.numbers) < _FEWEST_VALUES:
        return UnitFit(usual[0], next(iter(ways)), is_clear=len(ways) == 1)
    counts = np.array(wanted.spread.counts[:-1])
    shares, theirs = (counts.cumsum()[:-1] / counts.sum())[positive].clip(0.01, 0.99), theirs[positive]
    # A column with many zeros, as for "not measured", is judged by the rest.
    values = column.numbers[column.numbers > 0] if positive.all() and (column.numbers > 0).any() else column.numbers
    ours = np.quantile(values, shares)
    if (ours <= 0).mean() >= 0.5:
        return UnitFit(usual[0], next(iter(ways)))
    scatter = np.ptp(np.log(theirs)) / max(np.ptp(ndtri(shares)), 0.5)  # the standard deviation of the logarithm
    gaps = {way: float(np.median(np.log(np.maximum(way(ours[ours > 0]), 1e-9) / theirs[ours > 0]))) for way in ways}
    best, *others = sorted(gaps, key=lambda way: abs(gaps[way]))
    fits = abs(gaps[best]) < max(_ORDINARY_GAP, 1.5 * scatter)
    is_clear = fits and all(abs(gaps[other]) - abs(gaps[best]) > 2 * scatter for other in others)
    return UnitFit(ways[best], best, float(np.exp(gaps[best])), bool(fits), bool(is_clear))
