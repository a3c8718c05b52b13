"""Which test each of a source's codes is, and how its results are harmonised."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import pandas as pd

from hoofbeat.data.harmonising.rules import VariableRule
from hoofbeat.data.labs.dictionary import find_analyte
from hoofbeat.data.labs.units import is_unit
from hoofbeat.data.labs.values import GRADES, parse_value
from hoofbeat.data.names import category_label, name_key
from hoofbeat.data.records.rules import lab_name
from hoofbeat.data.variables import NamedVariable, aliases_of, with_measurement
from hoofbeat.study.schema import RecordsStudy
from hoofbeat.study.sources import Lookback


def draft_lab_rules(
    source: str, seen: pd.DataFrame, lookback: Lookback, study: RecordsStudy
) -> dict[str, VariableRule]:
    """`seen` counts the development rows' `results` by code, analyte, unit and, if it is no plain number, text.

    Codes that the study or the dictionary knows as one analyte become one test.
    """
    named = [NamedVariable(name, entry) for name, entry in study.data.variables.items()]
    groups = {key: group for group in named for key in group.spellings()}
    groups |= {name_key(group.name): group for group in named}
    results_of = defaultdict(list)
    for _, results in seen.groupby("code"):
        names = _names(results["code"].iloc[0], results["analyte"].iloc[0], lookback)
        known = [name for name in names if name_key(name) in groups or find_analyte(name)]
        name = known[0] if known else names[-1]
        group = groups.get(name_key(name)) or NamedVariable(name)
        groups |= {key: group for key in group.spellings() if key not in groups}
        results_of[group].append(results)
    aliases = aliases_of(list(results_of))
    rules = (_rule(group, aliases[group.name], pd.concat(results)) for group, results in results_of.items())
    return {lab_name(source, rule.name): rule for rule in rules}


def tests_of(codes: pd.DataFrame, lookback: Lookback, rules: Sequence[VariableRule]) -> list[int]:
    """For each code the position of its rule, or -1. The rules alone decide, whatever today's dictionary says."""
    position = {alias: at for at, rule in enumerate(rules) for alias in rule.aliases}
    position |= {name_key(rule.name): at for at, rule in enumerate(rules)}
    names = (_names(code, analyte, lookback) for code, analyte in zip(codes["code"], codes["analyte"], strict=True))
    return [next((position[key] for key in map(name_key, some) if key in position), -1) for some in names]


def _names(code: str, analyte: str | None, lookback: Lookback) -> list[str]:
    """What a code may be known as, the most telling first."""
    if code in lookback.rename:
        return [lookback.rename[code]]
    return [analyte, code] if isinstance(analyte, str) else [code]


def _rule(group: NamedVariable, aliases: tuple[str, ...], seen: pd.DataFrame) -> VariableRule:
    units: Counter[str] = Counter()
    numbers = grades = 0
    for unit, text, results in zip(seen["unit"], seen["text"], seen["results"], strict=True):
        is_plain = not isinstance(text, str)
        value = None if is_plain else parse_value(text)
        if not is_plain and category_label(text) in GRADES:
            grades += results
        elif is_plain or value:
            numbers += results
            unit = value.unit if value and value.unit not in (None, "L") else unit  # L flags a low result
            units.update({unit: results} if isinstance(unit, str) else {})
    commonest = sorted(units, key=lambda unit: (not is_unit(unit), -units[unit], unit))
    missing = tuple(map(category_label, group.entry.missing))
    rule = VariableRule(name=group.name, label=group.entry.label, aliases=aliases, missing=missing)
    if grades and not numbers and not group.entry.scale:
        return rule.model_copy(update={"scale": {grade: GRADES[grade] for grade in GRADES if grade not in missing}})
    return with_measurement(rule, group, commonest, commonest)
