"""Finds units that nobody declared, between sites and within one."""

from collections.abc import Iterator

import numpy as np

from hoofbeat.cohort import Note
from hoofbeat.data.extracts.assembling import CohortPart
from hoofbeat.data.harmonising.columns import split_unit
from hoofbeat.data.harmonising.number_column import LARGEST
from hoofbeat.data.harmonising.rules import Rules, VariableRule
from hoofbeat.data.labs.units import Conversion, conversion
from hoofbeat.data.mixed_units import within_site
from hoofbeat.data.problems import Problem, variable_line
from hoofbeat.data.site_units import SiteValues, between_sites
from hoofbeat.study.schema import ExtractsStudy


def check(study: ExtractsStudy, rules: Rules, parts: list[CohortPart]) -> Iterator[Problem | Note]:
    rows_of = [(part, _repeated_patients(part), list(part.by_site(_in_order_of_time(part)))) for part in parts]
    for rule in rules.variables:
        if problem := _unconverted(rule, parts):
            yield problem
            continue
        entry = study.data.entry(rule.name)
        remedy = f"give each row its unit in a column named {split_unit(rule.name)[0] + '_unit'!r}"
        unmixed = []
        for site, outcome in _site_values(rule, rows_of):
            if found := within_site(rule, entry, site, outcome, remedy):
                yield found
            if not isinstance(found, Problem):
                unmixed.append(site)
        if not entry.sites_differ:
            yield from between_sites(rule, unmixed)


def _in_order_of_time(part: CohortPart) -> np.ndarray:
    dates = part.table.date
    return np.arange(len(part.kept)) if dates is None else np.argsort(dates, kind="stable")


def _repeated_patients(part: CohortPart) -> np.ndarray | None:
    numbers, patients = part.file.patients.factorize()
    return numbers if len(patients) < len(numbers) else None


def _site_values(
    rule: VariableRule, rows_of: list[tuple[CohortPart, np.ndarray | None, list[tuple[str, np.ndarray]]]]
) -> Iterator[tuple[SiteValues, np.ndarray]]:
    """Each site's positive values, and the outcomes of their rows."""
    for part, patients, sites in rows_of:
        if number := part.table.numbers.get(rule.name):
            is_case = part.outcome == 1
            for site, all_rows in sites:
                if len(rows := all_rows[number.before_limits[all_rows] > 1 / LARGEST]):
                    is_development = not part.file.is_external[rows[0]]
                    whose = None if patients is None else patients[rows]
                    yield SiteValues(site, number.before_limits[rows], is_development, whose), is_case[rows]


def _unconverted(rule: VariableRule, parts: list[CohortPart]) -> Problem | None:
    """Development declares no unit, so nothing was converted, but another site's rows come in several."""
    for part in parts if rule.unit is None else ():
        units = number.declared_units if (number := part.table.numbers.get(rule.name)) else []
        if any(conversion(unit, units[0], rule.substance) != Conversion() for unit in units):
            fix = f"Say which unit the development sites use: {variable_line(rule.name, 'unit: ...')}."
            return Problem("its values come in several units.", fix, part.file.sites.texts[0], rule.name)
    return None
