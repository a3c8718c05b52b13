"""A table read by a study's rules: its values, who each row is, and what is in doubt."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hoofbeat.cohort import Features, Note
from hoofbeat.data.cells import Texts, filled_texts, identifiers
from hoofbeat.data.dates import parse_dates
from hoofbeat.data.harmonising import criteria
from hoofbeat.data.harmonising.columns import Column, Columns
from hoofbeat.data.harmonising.deriving import add_text_parts, calculate
from hoofbeat.data.harmonising.findings import UNUSABLE, Finding
from hoofbeat.data.harmonising.number_column import NumberColumn
from hoofbeat.data.harmonising.outcomes import classify, outcome_labels
from hoofbeat.data.harmonising.rules import Rules, VariableRule
from hoofbeat.data.harmonising.sourcing import key_for, outcome_cells, recoded, unit_source
from hoofbeat.data.harmonising.stand_ins import require_what_is_weighed
from hoofbeat.data.harmonising.unknown import unknown_values
from hoofbeat.data.labs.unit_spelling import basis
from hoofbeat.data.labs.units import Substance, conversion
from hoofbeat.data.names import category_label, code_label
from hoofbeat.data.problems import Problem, ignore_line, variable_line
from hoofbeat.data.reading import row_numbers
from hoofbeat.errors import InputError
from hoofbeat.study.extracts import Extract


def harmonise(raw: pd.DataFrame, rules: Rules, extract: Extract | None = None) -> "Harmonised":
    """Every row comes out, in order. A column that the table lacks is missing throughout, and listed in `absent`."""
    return Harmonised(raw, rules, extract)


class Harmonised:
    def __init__(self, raw: pd.DataFrame, rules: Rules, extract: Extract | None) -> None:
        self._rules = rules
        self._extract = extract
        skipped = raw.attrs["account"].notes if "account" in raw.attrs else ()
        self.file_notes: tuple[Note, ...] = (*raw.attrs.get("notes", ()), *skipped)
        self.row_numbers = row_numbers(raw)
        self.columns = Columns(raw, extract and extract.rename, extract.path.name if extract else "The table")  # type: ignore[arg-type]
        add_text_parts(self.columns, rules.derived)

        self.values: dict[str, Any] = {}
        """For every variable, predictor or not, an array of numbers or a Categorical."""
        self.numbers: dict[str, NumberColumn] = {}
        self._other_numbers: dict[str, np.ndarray] = {}
        self.findings: list[Finding] = []
        self.stated_units: set[str] = set()
        """The variables whose unit the table itself states, in a header or beside the values."""
        read = [rule for rule in rules.variables if rule.name not in rules.derived or rules.derived[rule.name].part]
        self.sources = self._match(read)
        for rule in read:
            self.values[rule.name] = self._read(rule, self.sources.get(rule.name))
        for name, how in rules.derived.items():
            if how.part is None:
                self._calculate(name, *how.sources)
        self.absent = tuple(rule.name for rule in rules.inputs if rule.name not in self.sources)
        """The inputs for which the table has no column."""

    @cached_property
    def features(self) -> Features:
        columns = {rule.name: self.values[rule.name] for rule in self._rules.predictors}
        return Features(pd.DataFrame(columns, index=pd.RangeIndex(self.columns.length)), unknown=self.unknown)

    @cached_property
    def unknown(self) -> dict[str, np.ndarray]:
        return unknown_values(self, self._rules)

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        site = self._extract.site if self._extract else None
        text = "There is no such column, so it counts as not known."
        lacking = [Note(text, "warning", site, name) for name in self.absent]
        found = [finding.note(self.row_numbers[finding.positions], site) for finding in self._all_findings]
        return (*self.file_notes, *lacking, *found)

    @cached_property
    def row_notes(self) -> np.ndarray:
        """One text a row, empty if nothing about it is in doubt."""
        texts = [""]
        codes = np.zeros(self.columns.length, dtype=int)
        for finding in self._all_findings:
            if finding.is_doubt:  # each distinct text is extended once, however many rows share it
                before, places = np.unique(codes[finding.positions], return_inverse=True)
                codes[finding.positions] = len(texts) + places
                texts += [f"{texts[code]}; " * bool(code) + f"{finding.variable}: {finding.text}" for code in before]
        return np.array(texts, dtype=object)[codes]

    @cached_property
    def outcome_labels(self) -> Texts | None:
        outcome = self._rules.outcome
        if not outcome or not (column := self.columns.find(outcome.column)):
            return None
        return outcome_labels(outcome_cells(column, self._extract, outcome), outcome)

    @cached_property
    def outcome(self) -> pd.Series | None:
        """1, 0, or NaN where it is blank, a comparator or neither. None if the table has no such column."""
        if (labels := self.outcome_labels) is None or (outcome := self._rules.outcome) is None:
            return None
        return pd.Series(labels.spread([classify(label, outcome) for label in labels.texts], np.nan))

    def number_column(self, name: str) -> np.ndarray | None:
        """A column that is no variable, such as the weights. None if the table has no such column."""
        if name not in self._other_numbers and (column := self.columns.find(name)):
            cells = recoded(column, self._extract)
            self._other_numbers[name] = NumberColumn(cells, VariableRule(name=name), None, None).values
        return self._other_numbers.get(name)

    def unusable(self, name: str) -> list[Finding]:
        """The findings on those of a variable's values that had to be left missing."""
        return [one for one in self.numbers[name].findings if one.kind in UNUSABLE] if name in self.numbers else []

    @cached_property
    def patient(self) -> pd.Series | None:
        """IDs as text, missing where blank. None if the table has no such column."""
        column = self.columns.find(self._rules.patient) if self._rules.patient else None
        return identifiers(column.cells) if column else None

    @cached_property
    def date(self) -> np.ndarray | None:
        if not self._rules.date or not (column := self.columns.find(self._rules.date)):
            return None
        where = f"{self.columns.source}, column {column.header!r},"
        return parse_dates(column.cells, self._extract.dates if self._extract else None, where).to_numpy()

    @cached_property
    def _all_findings(self) -> list[Finding]:
        present = {
            name: self.values[name] for name in self.values if name in self.sources or name in self._rules.derived
        }
        outside = [
            Finding(name, "unsure", f"outside the study, which took only rows with {kept}", np.flatnonzero(rows))
            for name, kept, rows in criteria.failures(self._rules, present)
            if rows.any()
        ]
        return [*self.findings, *outside]

    def _match(self, read: list[VariableRule]) -> dict[str, Column]:
        rules = self._rules
        wanted: Mapping[str, tuple[str, ...]] = {
            rule.name: rule.aliases for rule in read if rule.name not in rules.unread
        }
        others = {*rules.ignored, rules.patient, rules.date, rules.outcome and rules.outcome.column} - set(wanted)
        return self.columns.match(wanted, taken=[column for column in self.columns.all if column.name in others])

    def _read(self, rule: VariableRule, column: Column | None) -> Any:
        if column is None:
            nothing = np.full(self.columns.length, np.nan)
            return nothing if rule.kind == "number" else _categorical(Texts(np.full(len(nothing), -1), []))
        cells = recoded(column, self._extract, rule)
        if rule.kind == "category":
            return self._read_category(cells, rule)
        unit, beside = unit_source(column, self.columns, self._extract, rule)
        if unit and rule.unit and conversion(unit, rule.unit, rule.substance) is None:
            raise InputError(self._cannot_convert(rule, column, unit))
        number = NumberColumn(cells, rule, unit, filled_texts(beside.cells) if beside else None)
        units = [*number.declared_units, *[None] * number.lacks_units]
        key = (self._extract and key_for(self._extract.units, column, rule)) or column.header
        require_what_is_weighed(column.header, rule, units, self.columns.source, key if set(units) == {unit} else None)
        self.numbers[rule.name] = number
        if rule.unit and (column.unit or beside or set(number.declared_units) - {unit}):
            self.stated_units.add(rule.name)
        self.findings += number.findings
        return number.values

    def _read_category(self, cells: pd.Series, rule: VariableRule) -> pd.Categorical:
        texts = filled_texts(cells)
        coded = texts.spread([category_label(text) in rule.missing for text in texts.texts], False)
        if coded.any():
            self.findings.append(Finding(rule.name, "changed", "a code for missing, left missing", coded.nonzero()[0]))
        label = code_label if rule.is_code else category_label
        labels = texts.relabel(lambda text: None if category_label(text) in rule.missing else label(text))
        return _categorical(labels.relabel(lambda text: rule.synonyms.get(text, text)) if rule.synonyms else labels)

    def _calculate(self, name: str, first: str, second: str) -> None:
        by_name = {rule.name: rule for rule in self._rules.variables}
        own, one, other = by_name[name], by_name[first], by_name[second]
        how = self._rules.derived[name]
        seconds = self.values[second]
        if not how.ratio and one.unit and other.unit and (convert := conversion(other.unit, one.unit, one.substance)):
            seconds = convert(seconds)
        values = calculate(how, self.values[first], seconds)
        if (undefined := np.isinf(values)).any():
            self.findings.append(Finding(name, "changed", "a division by 0, so left missing", undefined.nonzero()[0]))
        number = NumberColumn(pd.Series(np.where(undefined, np.nan, values)), own, own.unit, None)
        self.findings += number.findings
        self.values[name] = number.values

    def _cannot_convert(self, rule: VariableRule, column: Column, unit: str) -> str:
        extract = self._extract
        site = extract.site_name if extract and not extract.site_column else None
        if basis(unit) or basis(rule.unit or ""):
            fix = "The units differ in what is weighed, as D-dimer's DDU and FEU do. Say which in each: `ng/mL FEU`."
        elif rule.substance is None and conversion(unit, rule.unit or "", Substance()):
            fix = (
                f"A ratio converts in its analyte's own way. Name it with {variable_line(rule.name, 'analyte: ...')}, "
                "or write `analyte: none` if plain arithmetic is right."
            )
        else:
            fix = (
                f"Correct the unit. If one is a mass and the other in moles, add "
                f"{variable_line(rule.name, 'molar_mass: ...')}. If they are other tests, add {ignore_line(rule.name)}."
            )
        cause = f"{unit}, its unit in {self.columns.source}, cannot be converted to {rule.unit}."
        return str(Problem(cause, fix, site, column.header))


def _categorical(labels: Texts) -> pd.Categorical:
    """Sorted, so that the order of the rows does not matter."""
    ordered = sorted(labels.texts)
    place = {label: index for index, label in enumerate(ordered)}
    codes = labels.spread([place[label] for label in labels.texts], -1)
    return pd.Categorical.from_codes(codes, dtype=pd.CategoricalDtype(pd.Index(ordered, dtype="str")), validate=False)
