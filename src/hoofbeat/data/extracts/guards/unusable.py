"""A few impossible or unreadable values are slips. Many mean that the column is not what the study takes it for."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from hoofbeat.data.extracts.assembling import CohortPart
from hoofbeat.data.harmonising.findings import Finding, listed_rows
from hoofbeat.data.harmonising.rules import Rules, VariableRule
from hoofbeat.data.mixed_units import best_unit
from hoofbeat.data.problems import Problem, ignore_line, units_line, variable_line, yaml_list, yaml_text
from hoofbeat.study.schema import ExtractsStudy

_FEWEST = 3  # one or two slips never stop a run, however few values a site has


def check(study: ExtractsStudy, rules: Rules, parts: list[CohortPart]) -> Iterator[Problem]:
    for part in parts:
        for rule in rules.variables:
            if findings := part.table.unusable(rule.name):
                yield from _check_column(study, rule, part, findings)


def _check_column(
    study: ExtractsStudy, rule: VariableRule, part: CohortPart, findings: list[Finding]
) -> Iterator[Problem]:
    number = part.table.numbers[rule.name]
    usable = {site: len(rows) for site, rows in part.by_site(np.flatnonzero(~np.isnan(number.values)))}
    by_site: dict[str, dict[int, np.ndarray]] = defaultdict(dict)
    for index, finding in enumerate(findings):
        for site, rows in part.by_site(finding.positions):
            by_site[site][index] = rows
    for site, found in by_site.items():
        bad = sum(map(len, found.values()))
        total = bad + usable.get(site, 0)
        is_many = bad > study.data.max_unusable * total and bad >= _FEWEST
        stopping = [index for index in found if is_many or _is_no_slip(findings[index], rule, bad == total)]
        if stopping:
            index = max(stopping, key=lambda index: len(found[index]))
            finding, rows = findings[index], found[index]
            where = listed_rows(part.table.row_numbers[rows])
            cause = f"in {len(rows):,} of {total:,} rows, the value is {finding.cause}. See {where}."
            yield Problem(cause, _fix(rule, finding, number.before_limits[rows]), site, rule.name)
            return


def _is_no_slip(finding: Finding, rule: VariableRule, is_every_value: bool) -> bool:
    """A grade that turned missing would look unmeasured, however rare it is."""
    return (finding.kind == "ungraded" and not rule.scale) or (finding.kind == "wrong_unit" and is_every_value)


def _fix(rule: VariableRule, finding: Finding, values: np.ndarray) -> str:
    name = rule.name
    if finding.kind == "ungraded":
        scale = ", ".join(f"{yaml_text(grade)}: ..." for grade in finding.detail)
        return f"Give each its number, with {variable_line(name, f'scale: {{{scale}}}')}, or add `type: category`."
    if finding.kind == "unreadable":
        missing = variable_line(name, f"missing: {yaml_list(finding.detail) if finding.detail else '[...]'}")
        return f"If they mean missing, add {missing}. If not, use `scale`, `type: category` or the extract's `recode`."
    if finding.kind == "no_unit":
        return f"Add the site's usual unit to its extract, as in {units_line(name, rule.unit or '...')}."
    if finding.kind == "wrong_unit":
        return f"Correct the unit, or add {variable_line(name, 'molar_mass: ...')} or {ignore_line(name)}."
    if not values.any():
        return f"A zero may be a code for missing. If so, add {variable_line(name, 'missing: [0]')}."
    if rule.unit and (unit := best_unit(rule, values)):
        return f"They would be possible in {unit}. If that is their unit, add {units_line(name, unit)} to the extract."
    real = f"set {variable_line(name, 'min: ..., max: ...')}"
    if rule.analyte:
        real += f", or {variable_line(name, 'analyte: none')} if the column is not {rule.analyte}"
    return f"If they stand for missing, add {variable_line(name, 'missing: [...]')}. If they are real, {real}."
