"""Takes patients from a request through the intake that training used. What it cannot use is refused, by field."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from hoofbeat.cohort import NOT_ASKED, Features
from hoofbeat.data.cells import PLAIN_NUMBER
from hoofbeat.data.harmonising import Harmonised, harmonise
from hoofbeat.data.harmonising.findings import UNUSABLE, Finding
from hoofbeat.data.harmonising.number_column import LARGEST, describe_limits
from hoofbeat.data.harmonising.rules import Rules, VariableRule
from hoofbeat.data.harmonising.unknown import unknown_values
from hoofbeat.data.labs.units import Conversion, conversion
from hoofbeat.errors import suggest
from hoofbeat.serving.messages import Patient, Problem, Value
from hoofbeat.study.extracts import Extract

MOST_PROBLEMS = 20
_LONGEST_NAME = 100
_PLAIN = re.compile(PLAIN_NUMBER, re.ASCII)
_NO_QUANTITY = re.compile(r"\s*(true|false|\D*1 ?[:/] ?\d+)\s*", re.IGNORECASE)


class Refused(Exception):
    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems = list(problems[:MOST_PROBLEMS])


class PatientReader:
    def __init__(self, rules: Rules) -> None:
        # A file holds a whole text that a part is cut from. A person can be asked for the part itself.
        calculated = {name: how for name, how in rules.derived.items() if how.part is None}
        self.rules = rules.model_copy(update={"derived": calculated})
        self.fields = {rule.name: rule for rule in self.rules.inputs}
        self._order = pd.Index([rule.name for rule in self.rules.predictors], dtype=object)  # quicker to look up in
        needed = {*rules.include, *rules.exclude, *(name for how in calculated.values() for name in how.sources)}
        self._plain = {
            name: possible(rule)
            for name, rule in self.fields.items()
            if rule.kind == "number" and name not in needed and not (rule.scale or rule.missing or rule.bare_limits[1:])
            if rule.unit or rule.bare != "refused"
        }
        """The inputs whose numbers harmonising leaves as they are, between these limits."""

    def read(self, patients: Sequence[Patient], prefix: str = "") -> Harmonised:
        """`prefix` starts a field's name in a refusal, and may hold `{}` for the patient's place."""
        problems = (
            Problem(field=prefix.format(place) + field, message=message)
            for place, patient in enumerate(patients)
            for field, message in self._faults(patient)
        )
        if found := list(islice(problems, MOST_PROBLEMS)):
            raise Refused(found)
        plain = self._plain_numbers(patients)
        rules = self.rules.model_copy(
            update={"variables": [one for one in self.rules.variables if one.name not in plain]}
        )
        table, extract = self._as_extract(patients, plain)
        harmonised = harmonise(table, rules, extract)
        found = [
            Problem(
                field=f"{prefix.format(place)}values.{finding.variable}",
                message=self._complaint(finding, patients[place].units.get(finding.variable)),
            )
            for finding in harmonised.findings
            if finding.kind in UNUSABLE
            for place in finding.positions[:MOST_PROBLEMS]
        ]
        if found:
            raise Refused(found)
        # An input that is left out was not done, even if no patient of the batch has it.
        marks = dict(zip(self.fields, np.zeros((len(self.fields), len(patients)), np.int8), strict=True))
        for place, patient in enumerate(patients):
            for name in patient.unknown:
                marks[name][place] = NOT_ASKED
        unknown = unknown_values(
            harmonised, rules, {name: marks[name] > 0 for name in self.fields if name not in plain}
        )
        listed = plain.keys() & {name for patient in patients for name in patient.unknown}
        harmonised.unknown = unknown | {name: marks[name] for name in listed}
        numbers = pd.DataFrame(np.reshape([*plain.values()], (len(plain), len(patients))).T, columns=[*plain])
        dense = pd.concat([harmonised.features.dense, numbers], axis=1).reindex(columns=self._order)
        harmonised.features = Features(dense, unknown=harmonised.unknown)
        return harmonised

    def lacking(self, predictors: Iterable[str], harmonised: Harmonised, row: int) -> list[str]:
        """The inputs to ask for, so that these predictors are known."""
        names = []
        for name in predictors:
            if how := self.rules.derived.get(name):
                sources = [source for source in how.sources if np.isnan(harmonised.values[source][row])]
                names += self.lacking(sources, harmonised, row)
            else:
                names.append(name)
        return list(dict.fromkeys(names))

    def _plain_numbers(self, patients: Sequence[Patient]) -> dict[str, list[float]]:
        """The columns that need no harmonising, which takes a tenth of a millisecond a column however short it is."""
        columns = {}
        for name, (low, high) in self._plain.items():
            numbers, unit = [], self.fields[name].unit
            for patient in patients:
                if (value := patient.values.get(name)) is None:
                    numbers.append(np.nan)
                elif patient.units.get(name, unit) == unit and low <= (number := _as_number(value)) <= high:
                    numbers.append(float(number))
                else:
                    break
            else:
                columns[name] = numbers
        return columns

    def _faults(self, patient: Patient) -> Iterator[tuple[str, str]]:
        for part, names in (("values", patient.values), ("units", patient.units), ("unknown", patient.unknown)):
            for name in (name[:_LONGEST_NAME] for name in names if name not in self.fields):
                yield f"{part}.{name}", f"is no input of this model.{suggest(name, self.fields)}"
        for name in (name for name in patient.unknown if patient.values.get(name) is not None):
            yield f"values.{name[:_LONGEST_NAME]}", "is listed under `unknown` too: leave out one or the other"
        for name, value in patient.values.items():
            rule = self.fields.get(name) if isinstance(value, str | bool) else None
            if rule and is_measured(rule) and _NO_QUANTITY.fullmatch(str(value)):
                yield f"values.{name}", "is a measurement, so it must be a number, and no titre, true or false"
        for name, unit in patient.units.items():
            rule = self.fields.get(name)
            if rule and not (rule.unit and conversion(unit, rule.unit, rule.substance)):
                yield f"units.{name}", _needs_unit(rule)

    def _as_extract(self, patients: Sequence[Patient], but: Container[str]) -> tuple[pd.DataFrame, Extract]:
        """A table with a column of units beside each input that has a unit."""
        columns: dict[str, list] = {}
        unit_columns = {}
        for name in dict.fromkeys(name for patient in patients for name in patient.values if name not in but):
            columns[name] = [patient.values.get(name) for patient in patients]
            if unit := self.fields[name].unit:
                unit_columns[name] = f"units sent for input {len(columns)}"
                columns[unit_columns[name]] = [patient.units.get(name, unit) for patient in patients]
        cells = np.array(list(columns.values()), dtype=object).reshape(len(columns), len(patients))
        table = pd.DataFrame(cells.T, columns=list(columns), dtype=object)
        return table, Extract.model_construct(path=Path("The request"), units=unit_columns)

    def _complaint(self, finding: Finding, unit: str | None) -> str:
        rule = self.fields.get(finding.variable)
        if rule and finding.kind == "impossible":
            convert = (unit and conversion(rule.unit or "", unit, rule.substance)) or Conversion()
            low, high = (None if abs(limit) == LARGEST else convert(limit) for limit in possible(rule))
            limits = describe_limits((low, high), unit or rule.unit) or "in any usual unit"
            return f"is not possible ({limits}): check the value and its unit"
        if rule and finding.kind in ("wrong_unit", "no_unit"):
            return _needs_unit(rule)
        grades = f", or one of {', '.join(rule.scale)}" if rule and rule.scale else ""
        return f"must be a number without thousands marks{grades}"


def _as_number(value: Value) -> float:
    if isinstance(value, str):
        return float(value) if _PLAIN.fullmatch(value) else np.nan
    return np.nan if value is None or isinstance(value, bool) else value


def possible(rule: VariableRule) -> tuple[float, float]:
    low, high = rule.possible
    return -LARGEST if low is None else low, LARGEST if high is None else high


def is_measured(rule: VariableRule) -> bool:
    """Whether it is known to be a quantity. Any other number could be a flag, a grade or a titre."""
    is_titre = "tit" in (rule.unit or "").casefold()
    return rule.kind == "number" and bool(rule.unit or rule.analyte) and not (rule.scale or is_titre)


def usual_units(rule: VariableRule) -> list[str]:
    return [rule.unit, *rule.other_units] if rule.unit else []


def _needs_unit(rule: VariableRule) -> str:
    if not rule.unit:
        return "takes no unit: it is used as the development data had it"
    return f"must be in {' or '.join(usual_units(rule))}, or in a unit that converts to {rule.unit}"
