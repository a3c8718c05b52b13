"""Decides a numeric variable's analyte, unit and limits, from the study file and what development sites declare."""

import numpy as np

from hoofbeat.data.extracts.drafting.aligning import Group
from hoofbeat.data.extracts.drafting.survey import Survey
from hoofbeat.data.harmonising.number_column import Limits
from hoofbeat.data.harmonising.rules import VariableRule
from hoofbeat.data.labs.dictionary import Analyte
from hoofbeat.data.labs.units import Conversion, Substance, conversion
from hoofbeat.data.names import category_label


def with_measurement(rule: VariableRule, group: Group, survey: Survey) -> VariableRule:
    entry = group.entry
    analyte = _analyte(group, survey)
    substance = analyte.substance if analyte else None
    if own := entry.model_dump(include={"molar_mass", "valence"}, exclude_none=True):
        substance = (substance or Substance()).model_copy(update=own)

    unit = entry.unit or next(iter(survey.units), None)
    if (
        not entry.unit
        and analyte
        and _differ(survey.units, substance)
        and conversion(unit or "", analyte.unit, substance)
    ):
        unit = analyte.unit
    bare = "assumed" if entry.unit else "refused" if _differ(survey.row_units, substance) else "kept"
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


def _analyte(group: Group, survey: Survey) -> Analyte | None:
    entry = group.entry
    units = [*filter(None, [entry.unit]), *survey.units]
    analyte = group.analyte(units)
    if analyte is None or entry.analyte:
        return analyte
    if units:  # `Glucose (F)` is fasting, and `Albumin (mg/mmol)` is in urine
        return analyte if any(conversion(unit, analyte.unit, analyte) for unit in units) else None
    # A flag or a grade that is named after the analyte: `cholesterol` as 1, 2 and 3.
    is_score = entry.scale or (len(survey.numbers) >= 10 and np.isin(survey.numbers, range(6)).all())
    return None if is_score else analyte


def _differ(units: list[str], substance: Substance | None) -> bool:
    return any(conversion(unit, units[0], substance) != Conversion() for unit in units)
