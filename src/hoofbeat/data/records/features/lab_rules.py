"""Which test each of a source's codes is, and how its results are harmonised."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import pandas as pd

from hoofbeat.data.harmonising.rules import VariableRule
from hoofbeat.data.labs.answers import SCALE, YES_OR_NO, answer_label
from hoofbeat.data.labs.dictionary import find_analyte
from hoofbeat.data.labs.units import is_pure_number, is_unit
from hoofbeat.data.labs.values import GRADE_WORDS, NOT_MEASURED, is_blank, parse_value
from hoofbeat.data.names import category_label, name_key
from hoofbeat.data.records.features.lab_parts import pressures
from hoofbeat.data.records.rules import lab_name
from hoofbeat.data.variables import NamedVariable, aliases_of, with_measurement
from hoofbeat.study.schema import RecordsStudy
from hoofbeat.study.sources import Lookback

_MOST_ANSWERS, _LONGEST_ANSWER = 20, 80


def draft_lab_rules(
    source: str, seen: pd.DataFrame, lookback: Lookback, study: RecordsStudy
) -> dict[str, VariableRule]:
    """`seen` counts the development rows' `results` and `people` by code, unit and, unless it is a quantity, text.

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
    fewest = study.privacy.smallest_count
    rules = (_rule(group, aliases[group.name], pd.concat(results), fewest) for group, results in results_of.items())
    meets_cutoffs = study.search.written == "points" or bool(study.search.cut_columns)
    return {lab_name(source, rule.name): rule.model_copy(update={"meets_cutoffs": meets_cutoffs}) for rule in rules}


def tests_of(codes: pd.DataFrame, lookback: Lookback, rules: Sequence[VariableRule]) -> list[int]:
    """For each code the position of its rule, or -1. The rules alone decide, whatever today's dictionary says."""
    position = {alias: at for at, rule in enumerate(rules) for alias in rule.aliases}
    position |= {name_key(rule.name): at for at, rule in enumerate(rules)}
    names = (_names(code, analyte, lookback) for code, analyte in zip(codes["code"], codes["analyte"], strict=True))
    return [next((position[key] for key in map(name_key, some) if key in position), -1) for some in names]


def analytes_of(codes: pd.DataFrame, lookback: Lookback) -> list[str | None]:
    """For each code, the name that the dictionary or else `rename` gives its test."""

    def known_as(code: str, analyte: str | None) -> str | None:
        found = filter(None, map(find_analyte, _names(code, analyte, lookback)))
        return next((one.name for one in found), lookback.rename.get(code))

    return list(map(known_as, codes["code"], codes["analyte"]))


def _names(code: str, analyte: str | None, lookback: Lookback) -> list[str]:
    """What a code may be known as, the most telling first."""
    if code in lookback.rename:
        return [lookback.rename[code]]
    return [analyte, code] if isinstance(analyte, str) else [code]


def _rule(group: NamedVariable, aliases: tuple[str, ...], seen: pd.DataFrame, fewest_people: int) -> VariableRule:
    """A test holds quantities, grades or pressures, or else words alone. Other words become its `answers`."""
    entry = group.entry
    missing = tuple(map(category_label, entry.missing))
    rule = VariableRule(name=group.name, label=entry.label, aliases=aliases, missing=missing)
    found = _Results(seen, {*missing, *map(category_label, entry.scale)})
    words = Counter({word: count for word, count in found.words.items() if word not in NOT_MEASURED})
    if set(words) == {"-"}:  # with no plus beside it, a dash is a blank
        words.clear()
    graded = sum(count for word, count in words.items() if word in SCALE)
    if sum(count for word, count in words.items() if pressures(word)) > 0.8 * words.total():
        return with_measurement(rule, group, found.units, found.units).model_copy(update={"is_pressure": True})

    is_graded = not YES_OR_NO.keys().isdisjoint(words) or all(word in SCALE for word in words)
    if graded and is_graded and 2 * graded >= words.total() and not (found.quantities or entry.scale):
        unused = (*missing, "-") if "negative" in words else missing  # beside NEG, a dash is a test not done
        scale = {word: number for word, number in SCALE.items() if word not in unused}
        rule = rule.model_copy(update={"scale": scale, "limits": (0, max(SCALE.values()))})
        others = [word for word in words if word not in SCALE]
    elif found.quantities or found.flags or entry.scale or not any(map(_has_letters, words)):
        rule = with_measurement(rule, group, found.units, found.units)
        others = [word for word in words if word in GRADE_WORDS or not rule.analyte]
        others = [word for word in others if word != "-" and not parse_value(word)]
    else:
        rule, others = rule.model_copy(update={"kind": "category"}), list(found.words)

    # An answer goes into models and reports, and a rare one may be free text about one patient.
    shared = [word for word in others if word in GRADE_WORDS or found.people[word] >= fewest_people]
    shared = sorted((word for word in shared if len(word) <= _LONGEST_ANSWER), key=lambda w: (-found.words[w], w))
    return rule.model_copy(update={"answers": tuple(sorted(shared[:_MOST_ANSWERS]))})


def _has_letters(word: str) -> bool:
    return any(map(str.isalpha, word))


class _Results:
    """What one test's development results look like."""

    def __init__(self, seen: pd.DataFrame, explained: set[str]) -> None:
        self.words: Counter[str] = Counter()
        self.people: Counter[str] = Counter()
        """For each word, the fewest people that can have it."""
        self.quantities = self.flags = 0
        """`flags` are 0 and 1, which another site may write for negative and positive."""
        units: Counter[str] = Counter()
        for unit, text, results, people in seen[["unit", "text", "results", "people"]].itertuples(index=False):
            label = answer_label(text) if isinstance(text, str) else None
            value = parse_value(text) if label and label not in SCALE else None
            if label is None or value:
                self.flags += results * (label in ("0", "1"))
                self.quantities += results * (label not in ("0", "1"))
                unit = value.unit if value and value.unit not in (None, "L") else unit  # L flags a low result
                units.update({unit: results} if isinstance(unit, str) and not is_blank(unit) else {})
            elif category_label(text) not in explained and (label == "-" or not is_blank(label)):
                self.words[label] += results
                self.people[label] = max(self.people[label], people)
        # A stray text in the column of units must not make it seem that the test comes in several.
        known = [unit for unit in units if is_unit(unit) or is_pure_number(unit)]
        self.units = sorted(known or units, key=lambda unit: (-units[unit], unit))
        """The commonest first."""
