"""Chooses each extract's rows and joins them into one cohort, counting every row that is left behind."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hoofbeat.cohort import Account, Cohort, Features, FlowStep, Note, describe_rows
from hoofbeat.data.cells import Texts, filled_texts
from hoofbeat.data.extracts.files import ExtractFile
from hoofbeat.data.extracts.weights_and_times import weights_and_outcomes
from hoofbeat.data.harmonising import Harmonised, criteria, harmonise
from hoofbeat.data.harmonising.findings import listed_rows
from hoofbeat.data.harmonising.rules import Rules
from hoofbeat.data.names import category_label
from hoofbeat.study.extracts import ExtractsDesign
from hoofbeat.study.schema import ExtractsStudy


class Failed(NamedTuple):
    """The rows that fail one line of `include` or `exclude`."""

    variable: str
    rows: np.ndarray
    for_a_gap: np.ndarray
    """Those of them that fail only because the value is missing."""


@dataclass(eq=False)
class CohortPart:
    """The part of the cohort that one extract gives: its harmonised table, and which rows of it the study keeps."""

    file: ExtractFile
    table: Harmonised
    kept: np.ndarray
    account: Account
    criteria: list[Failed]
    flow: list[FlowStep] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    @property
    def outcome(self) -> np.ndarray:
        """1, 0 or NaN. Only a file to be scored may lack the column."""
        assert self.table.outcome is not None
        return self.table.outcome.to_numpy()

    @property
    def outcome_labels(self) -> Texts:
        assert self.table.outcome_labels is not None
        return self.table.outcome_labels

    def notes_on(self, table: Harmonised) -> list[Note]:
        """What harmonising did to the rows that are kept, site by site."""
        return [
            finding.note(table.row_numbers[rows], site)
            for finding in table.findings
            for site, rows in self.by_site(finding.positions)
        ]

    def by_site(self, positions: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        """Those of these rows that are kept, site by site."""
        positions = positions[self.kept[positions]]
        codes = self.file.sites.codes[positions]
        order = np.argsort(codes, kind="stable")
        found, starts = np.unique(codes[order], return_index=True)
        for code, rows in zip(found, np.split(positions[order], starts[1:]), strict=False):
            yield self.file.sites.texts[code], rows

    def drop(self, rows: np.ndarray, why: str) -> None:
        """The only way in which a row leaves, so that the account has them all."""
        self.account = self.account.without(int((self.kept & rows).sum()), why)
        left = self._counts(self.kept & ~rows)
        for site, dropped in self.by_site(np.flatnonzero(rows)):
            if left[self.file.sites.codes[dropped[0]]]:
                self.notes.append(Note(f"Left out: {why}.", site=site, count=len(dropped), repeats_account=True))
            else:  # most likely the site spells the values in its own way
                self.notes.append(Note(f"No row is left here: {why}.", "warning", site, count=len(dropped)))
        self.kept = self.kept & ~rows

    def end_step(self, step: str) -> None:
        left = zip(self.file.sites.texts, self._counts(self.kept), strict=True)
        self.flow += [FlowStep(step, site, int(count)) for site, count in left]

    def _counts(self, rows: np.ndarray) -> np.ndarray:
        return np.bincount(self.file.sites.codes[rows], minlength=len(self.file.sites.texts))


def choose_rows(file: ExtractFile, rules: Rules, design: ExtractsDesign) -> CohortPart:
    table = harmonise(file.table, rules, file.extract)
    part = CohortPart(file, table, np.ones(len(file.table), dtype=bool), file.table.attrs["account"], [])
    part.end_step("In the extract")
    for key, name in (("weights", design.weights), ("outcome.time", design.outcome.time)):
        if name:
            file.require(name, key)
    numbers = {name: table.number_column(name) for name in design.number_columns}
    values = table.values | _other_columns(table, rules) | numbers
    for name, kept, rows in criteria.failures(rules, values):
        part.criteria.append(failed := Failed(name, rows, rows & np.asarray(pd.isna(values[name]))))
        part.drop(rows & ~failed.for_a_gap, f"the study takes only rows with {kept}")
        part.drop(failed.for_a_gap, f"{name} is missing, and `include` needs it")
        part.end_step(f"With {kept}")
    part.drop(part.outcome_labels.codes < 0, "the outcome is blank or unknown")
    part.end_step("With a known outcome")
    if design.outcome.negative:
        neither = np.isnan(part.outcome) & ~file.is_comparator
        part.drop(neither, "the outcome is neither `positive` nor `negative`")
        part.end_step("With a listed outcome")
    if design.weights:
        part.drop(np.asarray(values[design.weights]) == 0, "the weight is 0")
        part.end_step("With a weight above 0")
    part.notes += part.notes_on(table)
    return part


def drop_seen_comparators(parts: list[CohortPart]) -> None:
    """A model that was trained on one of a patient's rows is not tested on another."""
    if not any(part.file.is_comparator.any() for part in parts):
        return
    seen = pd.concat([part.file.patients[part.kept & part.file.shapes_rules] for part in parts])
    found = [part.kept & part.file.is_comparator & part.file.patients.isin(seen).to_numpy() for part in parts]
    for part, rows in zip(parts, found, strict=True) if any(map(np.any, found)) else ():
        part.drop(rows, "a comparator whose patient also has a development row")
        part.end_step("Not both a comparator and a development patient")


def rows_in_file(parts: list[CohortPart], rows: pd.DataFrame) -> str:
    """Where these of `Cohort.rows` are, as far as they are in the file of the first."""
    first = rows[rows["extract"] == rows["extract"].iloc[0]]
    part = parts[first["extract"].iloc[0]]
    return listed_rows(part.table.row_numbers[first["line"]], part.file.extract.path)


def _other_columns(table: Harmonised, rules: Rules) -> dict[str, Any]:
    """What `include` and `exclude` name that is no variable: the date, the site, the outcome or the patient."""
    found = {}
    for name in {*rules.include, *rules.exclude} - set(table.values):
        if rules.date and table.columns.find(name) is table.columns.find(rules.date) and table.date is not None:
            found[name] = table.date
        elif column := table.columns.find(name):
            found[name] = pd.Categorical(filled_texts(column.cells).relabel(category_label).to_series())
    return found


def assemble(study: ExtractsStudy, rules: Rules, parts: list[CohortPart], notes: list[Note]) -> Cohort:
    rows = pd.concat([_describe(study, part, index) for index, part in enumerate(parts)], ignore_index=True)
    is_development = np.concatenate([part.file.shapes_rules[part.kept] for part in parts])

    def joined(names: list[str]) -> pd.DataFrame:
        columns = {
            name: _join([part.table.values[name][part.kept] for part in parts], is_development) for name in names
        }
        # The numbers become one block, whose rows are quick to take. Side by side, they are copied once and not thrice.
        numbers_first = sorted(columns.items(), key=lambda column: isinstance(column[1], pd.Categorical))
        return pd.DataFrame(dict(numbers_first), index=rows.index)[list(columns)]

    predictors = [rule.name for rule in rules.predictors]
    used = np.bincount(rows["extract"], minlength=len(parts)).tolist()
    flow: dict[tuple[str, str], int] = {}
    for part in parts:
        for step in part.flow:
            flow[step.step, step.site] = flow.get((step.step, step.site), 0) + step.rows
        notes = [*notes, *part.file.notes, *part.table.file_notes, *part.notes, *_column_notes(part, rules)]
    return Cohort(
        Features.of_parts(joined(predictors), [_unknowns(part) for part in parts]),
        tuple(rule.variable for rule in rules.predictors),
        rows,
        tuple(FlowStep(step, site, count) for (step, site), count in flow.items()),
        tuple(notes),
        joined([name for name in (*study.subgroups, *study.search.baseline_variables) if name not in predictors]),
        tuple(replace(part.account, used=count) for part, count in zip(parts, used, strict=True)),
    )


def _unknowns(part: CohortPart) -> Features:
    """Without the values, which would take long to copy."""
    return Features(pd.DataFrame(index=range(len(part.kept))), unknown=part.table.unknown).take(part.kept)


def _describe(study: ExtractsStudy, part: CohortPart, index: int) -> pd.DataFrame:
    file, table = part.file, part.table
    sites = file.sites.to_series()
    roles = np.where(file.is_comparator, "comparator", np.where(file.is_external, "external", "development"))
    columns: dict[str, Any] = {"patient": file.patients, "site": sites, "role": roles}
    if study.data.outcome.comparators:
        spelt = {category_label(name): name for name in study.data.outcome.comparators}
        columns["condition"] = part.outcome_labels.relabel(spelt.get).to_series()
    if study.data.date:
        columns["date"] = np.full(len(sites), "NaT", "datetime64[us]") if table.date is None else table.date
    if (folds := study.search.fold_column) and (column := table.columns.find(folds)):
        columns["fold"] = filled_texts(column.cells).relabel(category_label).to_series()
    columns |= weights_and_outcomes(table, study.data.outcome, study.data.weights)
    rows = describe_rows(np.nan_to_num(columns.pop("outcome")), **columns)
    return rows.assign(extract=index, account=index, line=np.arange(len(rows)))[part.kept]


def _join(pieces: list[Any], is_development: np.ndarray) -> Any:
    if not isinstance(pieces[0], pd.Categorical):
        return np.concatenate(pieces)
    joined = pd.api.types.union_categoricals(pieces).remove_unused_categories()
    # Development's categories come first, so that not even their codes depend on another site.
    first = set(joined[is_development].dropna().unique())
    return joined.reorder_categories(sorted(joined.categories, key=lambda label: (label not in first, label)))


def _column_notes(part: CohortPart, rules: Rules) -> Iterator[Note]:
    table, extract = part.table, part.file.extract
    site = None if extract.site_column else part.file.sites.texts[0]
    for name in table.absent:
        yield Note(f"{extract.path.name} has no such column, so it counts as not known there.", "warning", site, name)
    if not rules.patient or not (column := table.columns.find(rules.patient)) or table.patient is None:
        return
    if column.is_stored_as_numbers:
        text = "The IDs are stored as numbers, so leading zeros may be lost. Export them as text if there were any."
        yield Note(text, "warning", site, column.header)
