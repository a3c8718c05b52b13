"""What a variable of either kind of study is: the names that it goes by, and its analyte, unit and limits."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from hoofbeat.data.harmonising.columns import split_unit
from hoofbeat.data.harmonising.number_column import Limits, outside
from hoofbeat.data.harmonising.rules import VariableRule
from hoofbeat.data.labs.dictionary import Analyte, analyte_within, analytes, find_analyte, mimics_loinc
from hoofbeat.data.labs.unit_spelling import basis
from hoofbeat.data.labs.units import Conversion, Substance, conversion
from hoofbeat.data.names import category_label, name_key
from hoofbeat.errors import InputError, suggest
from hoofbeat.study.variables import VariableEntry

_OLDEST_AGES = (110, 170)
"""Ages in years all but end before this range, and ages in months or days run on through it."""


@dataclass(eq=False)
class NamedVariable:
    """A variable's name, and its entry under `variables` in the study file."""

    name: str
    entry: VariableEntry = field(default_factory=VariableEntry)

    def analyte(self, units: Iterable[str] = ()) -> Analyte | None:
        if (named := self.entry.analyte) is None:
            return find_analyte(self.name) or find_analyte(split_unit(self.name)[0], units)
        if (found := find_analyte(named)) or named.casefold() == "none":
            return found
        raise InputError(
            f"`variables.{self.name}.analyte`: the dictionary has no {named!r}.{suggest(named, analytes())} "
            "For another analyte, give its `unit`, `molar_mass`, `min` and `max` instead."
        )

    def spellings(self) -> set[str]:
        names = [self.name, split_unit(self.name)[0], *self.entry.aliases]
        if analyte := self.analyte():
            names += [analyte.name, *analyte.loinc, *analyte.aliases]
        return set(map(name_key, names))


def aliases_of(variables: Sequence[NamedVariable]) -> dict[str, tuple[str, ...]]:
    """A name that two variables could have is an alias of neither, unless the study gives it to one."""
    keys = {variable: set() if mimics_loinc(variable.name) else variable.spellings() for variable in variables}
    claims = Counter(key for found in keys.values() for key in found)
    given = {variable: set(map(name_key, variable.entry.aliases)) for variable in variables}
    return {
        variable.name: tuple(sorted(key for key in found if claims[key] == 1 or key in given[variable]))
        for variable, found in keys.items()
    }


def with_measurement(
    rule: VariableRule, variable: NamedVariable, units: list[str], row_units: list[str], numbers: ArrayLike = ()
) -> VariableRule:
    """Adds the analyte, unit and limits, given development's `numbers`.

    `units` are all that development declares, and `row_units` those of them that come row by row.
    """
    entry, values = variable.entry, np.asarray(numbers)
    analyte = _analyte(variable, units, values)
    # With `analyte: none`, the study vouches that plain arithmetic converts it.
    substance = analyte.substance if analyte else Substance() if entry.analyte else None
    if own := entry.model_dump(include={"molar_mass", "valence"}, exclude_none=True):
        substance = (substance or Substance()).model_copy(update=own)

    unit = entry.unit or next(iter(units), None)
    if not entry.unit and analyte and _differ(units, substance):
        unit = _common_unit(analyte, units, substance)
    bare = "assumed" if entry.unit else "refused" if _differ(row_units, substance) else "kept"
    usual = analyte.usual_units if analyte else ()
    if analyte and analyte.name == "age" and not unit and _are_years(values):
        usual = (analyte.unit,)

    def limits_in(unit: str | None) -> Limits:
        low, high = (analyte.limits_in(unit) if analyte and unit else None) or (None, None)
        return (low if entry.min is None else entry.min, high if entry.max is None else entry.max)

    others = [other for other in usual if unit and conversion(other, unit, substance) not in (None, Conversion())]
    return rule.model_copy(
        update={
            "analyte": analyte and analyte.name,
            "substance": substance,
            "unit": unit,
            "other_units": tuple(others),
            "bare": bare,
            "limits": limits_in(unit),
            "bare_limits": tuple(dict.fromkeys(map(limits_in, usual))) if bare == "kept" else (),
            "reads_fractions": bool(unit and analyte and analyte.fractions_stand_apart),
            "scale": {category_label(grade): number for grade, number in entry.scale.items()},
            "censored": entry.censored,
        }
    )


def substance_of(name: str, unit: str) -> Substance | None:
    """What a variable whose unit is a ratio needs in order to convert other ratios. None for any other unit."""
    if not conversion(unit, "%", Substance()):
        return None
    analyte = analyte_within(split_unit(name)[0], [unit])
    return analyte.substance if analyte else Substance()


def _analyte(variable: NamedVariable, declared: list[str], values: np.ndarray) -> Analyte | None:
    entry = variable.entry
    units = [*filter(None, [entry.unit]), *declared]
    named = variable.analyte(units)
    if entry.analyte:
        return named
    if (analyte := named or analyte_within(split_unit(variable.name)[0], units)) is None:
        return None
    if units:  # `Glucose (F)` is fasting, and `Albumin (mg/mmol)` is in urine
        return analyte if any(map(analyte.converts_from if named else analyte.is_usual, units)) else None
    if entry.scale or (len(values) >= 10 and np.isin(values, range(6)).all()):
        return None  # a flag or a grade that is named after the analyte: `cholesterol` as 1, 2 and 3
    if named and named.name != "age":
        return analyte
    # `sodium_2` may be a square, and `age` may be centred, so the values must bear the name out.
    impossible = [outside(values, analyte.limits_in(unit) or (None, None)) for unit in analyte.usual_units]
    return (
        None
        if len(np.unique(values[np.logical_and.reduce(impossible)])) > max(3, 0.2 * len(np.unique(values)))
        else analyte
    )


def _are_years(ages: np.ndarray) -> bool:
    low, high = _OLDEST_AGES
    return len(np.unique(ages[(ages > low) & (ages < high)])) < 3 and (ages > low).sum() <= len(ages) / 2


def _common_unit(analyte: Analyte, units: list[str], substance: Substance | None) -> str:
    """The SI unit. It names no basis, so where the declared units name several, one of those serves."""
    based = [unit for unit in units if basis(unit)]
    if len(set(map(basis, based))) > 1:
        return max(based, key=lambda unit: basis(unit) == "feu")
    return analyte.unit if conversion(units[0], analyte.unit, substance) else units[0]


def _differ(units: list[str], substance: Substance | None) -> bool:
    return any(conversion(unit, units[0], substance) != Conversion() for unit in units)
