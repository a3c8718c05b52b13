"""Takes patients from a request through the intake that training used. What it cannot use is refused, by field."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from hoofbeat.data.harmonising import Harmonised, harmonise
from hoofbeat.data.harmonising.findings import UNUSABLE, Finding
from hoofbeat.data.harmonising.number_column import describe_limits
from hoofbeat.data.harmonising.rules import Rules, VariableRule
from hoofbeat.data.harmonising.unknown import unknown_values
from hoofbeat.data.labs.units import conversion
from hoofbeat.errors import suggest
from hoofbeat.serving.messages import Patient, Problem
from hoofbeat.study.extracts import Extract

MOST_PROBLEMS = 20
_LONGEST_NAME = 100


class Refused(Exception):
    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems = list(problems[:MOST_PROBLEMS])


class PatientReader:
    def __init__(self, rules: Rules) -> None:
        # A file holds a whole text that a part is cut from. A person can be asked for the part itself.
        calculated = {name: how for name, how in rules.derived.items() if how.part is None}
        self.rules = rules.model_copy(update={"derived": calculated})
        self.fields = {rule.name: rule for rule in self.rules.inputs}

    def read(self, patients: Sequence[Patient], prefix: str = "") -> Harmonised:
        """`prefix` starts a field's name in a refusal, and may hold `{}` for the patient's place."""
        problems = (
            Problem(field=prefix.format(place) + field, message=message)
            for place, patient in enumerate(patients)
            for field, message in self._faults(patient)
        )
        if found := list(islice(problems, MOST_PROBLEMS)):
            raise Refused(found)
        harmonised = harmonise(*self._as_extract(patients))
        found = [
            Problem(field=f"{prefix.format(place)}values.{finding.variable}", message=self._complaint(finding))
            for finding in harmonised.findings
            if finding.kind in UNUSABLE
            for place in finding.positions[:MOST_PROBLEMS]
        ]
        if found:
            raise Refused(found)
        # An input that is left out was not done, even if no patient of the batch has it.
        not_asked = {name: np.zeros(len(patients), dtype=bool) for name in self.fields}
        for place, patient in enumerate(patients):
            for name in patient.unknown:
                not_asked[name][place] = True
        harmonised.unknown = unknown_values(harmonised, self.rules, not_asked)
        return harmonised

    def _faults(self, patient: Patient) -> Iterator[tuple[str, str]]:
        for part, names in (("values", patient.values), ("units", patient.units), ("unknown", patient.unknown)):
            for name in (name[:_LONGEST_NAME] for name in names if name not in self.fields):
                yield f"{part}.{name}", f"is no input of this model.{suggest(name, self.fields)}"
        for name in (name for name in patient.unknown if patient.values.get(name) is not None):
            yield f"values.{name[:_LONGEST_NAME]}", "is listed under `unknown` too: leave out one or the other"
        for name, unit in patient.units.items():
            rule = self.fields.get(name)
            if rule and not (rule.unit and conversion(unit, rule.unit, rule.substance)):
                yield f"units.{name}", _needs_unit(rule)

    def _as_extract(self, patients: Sequence[Patient]) -> tuple[pd.DataFrame, Rules, Extract]:
        """A table with a column of units beside each input that has a unit."""
        columns: dict[str, list] = {}
        unit_columns = {}
        for name in dict.fromkeys(name for patient in patients for name in patient.values):
            columns[name] = [patient.values.get(name) for patient in patients]
            if unit := self.fields[name].unit:
                unit_columns[name] = f"units sent for input {len(columns)}"
                columns[unit_columns[name]] = [patient.units.get(name, unit) for patient in patients]
        cells = np.array(list(columns.values()), dtype=object).reshape(len(columns), len(patients))
        table = pd.DataFrame(cells.T, columns=list(columns), dtype=object)
        return table, self.rules, Extract.model_construct(path=Path("The request"), units=unit_columns)

    def _complaint(self, finding: Finding) -> str:
        rule = self.fields.get(finding.variable)
        if rule and finding.kind == "impossible":
            limits = describe_limits(rule.limits, rule.unit) if rule.limits != (None, None) else "in any usual unit"
            return f"is not possible ({limits}): check the value and its unit"
        if rule and finding.kind in ("wrong_unit", "no_unit"):
            return _needs_unit(rule)
        grades = f", or one of {', '.join(rule.scale)}" if rule and rule.scale else ""
        return f"must be a number without thousands marks{grades}"


def usual_units(rule: VariableRule) -> list[str]:
    return [rule.unit, *rule.other_units] if rule.unit else []


def _needs_unit(rule: VariableRule) -> str:
    if not rule.unit:
        return "takes no unit: it is used as the development data had it"
    return f"must be in {' or '.join(usual_units(rule))}, or in a unit that converts to {rule.unit}"
