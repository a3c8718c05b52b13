"""Finds units that nobody declared: between sites, which stops the run, and within one, which is reported."""

from collections.abc import Iterator

import numpy as np

from hoofbeat.cohort import Note
from hoofbeat.data.extracts.assembling import CohortPart
from hoofbeat.data.harmonising.number_column import LARGEST, outside
from hoofbeat.data.harmonising.rules import Rules, VariableRule
from hoofbeat.data.labs.dictionary import analytes
from hoofbeat.data.labs.units import Conversion, conversion
from hoofbeat.data.problems import Problem, variable_line, yaml_text
from hoofbeat.data.site_units import SiteValues, between_sites
from hoofbeat.study.schema import ExtractsStudy

_FEWEST_MIXED = 5  # fewer values in another unit are slips


def check(study: ExtractsStudy, rules: Rules, parts: list[CohortPart]) -> Iterator[Problem | Note]:
    rows_of = [list(part.by_site(np.arange(len(part.kept)))) for part in parts]
    for rule in rules.variables:
        pieces: dict[tuple[str, int], SiteValues] = {}
        for index, (part, sites) in enumerate(zip(parts, rows_of, strict=True)):
            if number := part.table.numbers.get(rule.name):
                for site, rows in sites:
                    values = number.before_limits[rows]
                    pieces[site, index] = SiteValues(
                        site, values[values > 1 / LARGEST], not part.file.is_external[rows[0]]
                    )
        if problem := _unconverted(rule, parts):
            yield problem
            continue
        found = [site for site in pieces.values() if len(site.values) >= 3]
        if len(found) > 1 and not (rule.name in study.data.variables and study.data.variables[rule.name].sites_differ):
            yield from between_sites(rule, found)
        yield from filter(None, (_within_site(rule, site) for site in found))


def best_unit(rule: VariableRule, values: np.ndarray) -> str | None:
    """The analyte's usual unit in which these values are likeliest, if most are possible in any."""
    if not rule.analyte or not len(values):
        return None
    analyte = analytes()[rule.analyte]
    limits = {unit: analyte.limits_in(unit) or (0, 0) for unit in analyte.usual_units}
    fitting = [unit for unit in limits if outside(values, limits[unit]).mean() < 0.4]
    if analyte.limits[0] > 0 and (median := np.median(values)) > 0:  # healthy values lie near the limits' middle
        fitting.sort(key=lambda unit: round(abs(np.log(median**2 / np.prod(limits[unit]))), 3))
    return next(iter(fitting), None)


def _unconverted(rule: VariableRule, parts: list[CohortPart]) -> Problem | None:
    """Development declares no unit, so nothing was converted, but another site's rows come in several."""
    for part in parts if rule.unit is None else ():
        units = number.declared_units if (number := part.table.numbers.get(rule.name)) else []
        if any(conversion(unit, units[0], rule.substance) != Conversion() for unit in units):
            fix = f"Say which unit the development sites use: {variable_line(rule.name, 'unit: ...')}."
            return Problem("its values come in several units.", fix, part.file.sites.texts[0], rule.name)
    return None


def _within_site(rule: VariableRule, site: SiteValues) -> Note | None:
    """With a declared unit such values are impossible, and counted as that. Without one they stay, so say so."""
    if rule.unit or len(rule.bare_limits) < 2 or not (unit := best_unit(rule, site.values)):
        return None
    unfit = site.values[outside(site.values, analytes()[rule.analyte or ""].limits_in(unit) or (0, 0))]
    count = int(np.logical_or.reduce([~outside(unfit, limits) for limits in rule.bare_limits]).sum())
    if count < max(_FEWEST_MIXED, 0.01 * len(site.values)):
        return None
    share, line = count / len(site.values), variable_line(rule.name, f"unit: {yaml_text(unit)}")
    text = (
        f"Units or tests seem to be mixed: most values fit {unit}, but {share:.0%} are possible only in another unit. "
        f"They were kept. {line} would make them missing."
    )
    return Note(text, "warning", site.name, rule.name, count)
