"""What a variable of either kind of study is: the names that it goes by, and its analyte, unit and limits."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from hoofbeat.data.harmonising.columns import split_unit
from hoofbeat.data.harmonising.number_column import Limits
from hoofbeat.data.harmonising.rules import VariableRule
from hoofbeat.data.labs.dictionary import Analyte, analytes, find_analyte
from hoofbeat.data.labs.units import Conversion, Substance, conversion
from hoofbeat.data.names import category_label, name_key
from hoofbeat.errors import InputError, suggest
from hoofbeat.study.variables import VariableEntry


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
            names += [analyte.name, analyte.loinc, *analyte.aliases]
        return set(map(name_key, names))


def aliases_of(variables: Sequence[NamedVariable]) -> dict[str, tuple[str, ...]]:
    """A name that two variables could have is an alias of neither, unless the study gives it to one."""
    keys = {variable: variable.spellings() for variable in variables}
    claims = Counter(key for found in keys.values() for key in found)
    given = {variable: set(map(name_key, variable.entry.aliases)) for variable in variables}
    return {
        variable.name: tuple(sorted(key for key in found if claims[key] == 1 or key in given[variable]))
        for variable, found in keys.items()
    }


def with_measurement(
    rule: VariableRule, variable: NamedVariable, units: list[str], row_units: list[str], is_score: bool = False
) -> VariableRule:
    """Adds the analyte, unit and limits. `units` are all that development declares; `row_units` come row by row."""
    entry = variable.entry
    analyte = _analyte(variable, units, is_score)
    substance = analyte.substance if analyte else None
    if own := entry.model_dump(include={"molar_mass", "valence"}, exclude_none=True):
        substance = (substance or Substance()).model_copy(update=own)

    unit = entry.unit or next(iter(units), None)
    if not entry.unit and analyte and _differ(units, substance) and conversion(unit or "", analyte.unit, substance):
        unit = analyte.unit
    bare = "assumed" if entry.unit else "refused" if _differ(row_units, substance) else "kept"
    usual = analyte.usual_units if analyte else ()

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
            "scale": {category_label(grade): number for grade, number in entry.scale.items()},
            "censored": entry.censored,
        }
    )


def _analyte(variable: NamedVariable, declared: list[str], is_score: bool) -> Analyte | None:
    entry = variable.entry
    units = [*filter(None, [entry.unit]), *declared]
    analyte = variable.analyte(units)
    if analyte is None or entry.analyte:
        return analyte
    if units:  # `Glucose (F)` is fasting, and `Albumin (mg/mmol)` is in urine
        return analyte if any(conversion(unit, analyte.unit, analyte) for unit in units) else None
    # A flag or a grade that is named after the analyte: `cholesterol` as 1, 2 and 3.
    return None if is_score or entry.scale else analyte


def _differ(units: list[str], substance: Substance | None) -> bool:
    return any(conversion(unit, units[0], substance) != Conversion() for unit in units)
