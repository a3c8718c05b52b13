"""Extracts as a `Source`."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort, Features, describe_rows
from hoofbeat.data.expectations import check_expectations
from hoofbeat.data.extracts.cohort import read_extracts
from hoofbeat.data.extracts.files import extract_reader, sites_in
from hoofbeat.data.extracts.for_model import read_for_model
from hoofbeat.data.extracts.new_files import read_new_file, refuse_unusable_columns
from hoofbeat.data.extracts.weights_and_times import weights_and_outcomes
from hoofbeat.data.harmonising import Harmonised, harmonise
from hoofbeat.data.harmonising.local_rules import local_rules
from hoofbeat.data.harmonising.outcomes import case_labels, labels_of
from hoofbeat.data.harmonising.rules import Rules
from hoofbeat.data.names import name_key
from hoofbeat.data.problems import listed
from hoofbeat.data.source import ALL_SITES, Batch, ModelCohort, OutcomeDefinition, Source
from hoofbeat.errors import InputError
from hoofbeat.study.extracts import ExtractsDesign

if TYPE_CHECKING:
    from hoofbeat.data.source import AnyRules


class ExtractsSource(Source[ExtractsDesign]):
    kind = "extracts"
    takes_tables = True
    values_identify_rows = True

    @property
    def has_ids(self) -> bool:
        return bool(self.study.data.patient)

    def files(self) -> list[Path]:
        return [one.path for one in self.study.data.extracts if one.table is None and not one.database]

    def outcome(self) -> OutcomeDefinition:
        outcome = self.study.data.outcome
        plain = {
            "column": name_key(outcome.column),
            "positive": sorted(case_labels(outcome)),
            "time": outcome.time and name_key(outcome.time),
            "competing": sorted(labels_of(outcome.competing)),
        }
        return OutcomeDefinition(outcome.label or outcome.definition, outcome.model_copy(update=plain).definition)

    def cohort(self, suite_path: Path, quick: bool = False) -> tuple[Cohort, Rules]:
        cohort, rules = read_extracts(self.study)
        return cohort.with_notes(*check_expectations(cohort, rules, suite_path, self.study.policy, quick)), rules

    def cohort_for(self, rules: "AnyRules", suite_path: Path) -> ModelCohort:
        return read_for_model(self.study, self._own(rules, Rules), suite_path)

    def positions_in(self, read_again: Cohort, cohort: Cohort, rows: np.ndarray) -> np.ndarray:
        places = read_again.rows[["extract", "line"]].reset_index()
        return cohort.rows.iloc[rows][["extract", "line"]].merge(places)["index"].to_numpy()

    @cached_property
    def _tables(self) -> list[pd.DataFrame]:
        with extract_reader(self.study) as read:
            return list(map(read, self.study.data.extracts))

    def features_for(self, rules: "AnyRules", cohort: Cohort, rows: np.ndarray) -> Features:
        own: Rules = self._own(rules, Rules)
        wanted, nowhere = cohort.rows.iloc[rows].reset_index(drop=True), {rule.name for rule in own.inputs}
        pieces, order = [], []
        for number, extract in enumerate(self.study.data.extracts):
            lines = wanted["line"][wanted["extract"] == number]
            if len(lines) or nowhere:
                table = harmonise(self._tables[number], own, extract)
                nowhere &= set(table.absent)
            if len(lines):
                refuse_unusable_columns(table, self.study.data.max_unusable)
                pieces.append(table.features.take(lines.to_numpy()))
                order += list(lines.index)
        if nowhere:
            raise InputError(f"The model needs {', '.join(sorted(nowhere))}, which no extract has.")
        categories = {rule.name: "category" for rule in own.predictors if rule.kind == "category"}
        dense = pd.concat([piece.dense for piece in pieces], ignore_index=True).astype(categories)
        return Features.of_parts(dense, pieces).take(np.argsort(order))

    def local_rules(self, rules: "AnyRules") -> Rules:
        return local_rules(self._own(rules, Rules), self.study.data)

    def differences_from(self, rules: "AnyRules", outcome: OutcomeDefinition | None) -> Iterator[str]:
        theirs, ours = self._own(rules, Rules).outcome, self.study.data.outcome
        if not theirs:
            return
        if theirs.horizon != ours.horizon:
            then, now = (f"{one.time} = {one.horizon:g}" if one.horizon else "none" for one in (theirs, ours))
            yield f"The model's horizon was {then}, and this study's is {now}. Check that they are the same time."
        may_be_recoded = name_key(theirs.column) != name_key(ours.column) and theirs.competing and ours.competing
        if labels_of(theirs.competing) != labels_of(ours.competing) and not may_be_recoded:
            then, now = (listed(one.competing) or "none" for one in (theirs, ours))
            yield f"The model's `competing` events were {then}, and this study's are {now}. Check that they agree."

    def read_file(self, rules: "AnyRules", path: Path, site: str | None) -> tuple[Batch, Harmonised]:
        own: Rules = self._own(rules, Rules)
        table, extract = read_new_file(self.study, own, path, site)
        counts = weights_and_outcomes(table, own.outcome, self.study.data.weights)
        outcome = counts.pop("outcome")
        column = table.columns.find(extract.site_column) if extract.site_column else None
        sites = sites_in(column, extract).to_series() if column else extract.site_name
        rows = describe_rows(np.nan_to_num(outcome), patient=self._patients(table, sites), **counts)
        if column:
            rows["site"] = pd.Series(sites).fillna(ALL_SITES)
        cohort = Cohort(table.features, tuple(rule.variable for rule in own.predictors), rows, notes=table.notes)
        return Batch(cohort, ~np.isnan(outcome), extract.site or ALL_SITES, table.patient is not None), table

    def _patients(self, table: Harmonised, sites: pd.Series | str) -> pd.Series:
        """Labelled as in training, but for a row without an ID: its place in this file says nothing of who it is."""
        nameless = "no ID, row " + pd.Series(table.row_numbers).astype(str)
        if (given := table.patient) is None:
            return nameless
        if self.study.data.patient_ids == "per_site":
            given = sites + "/" + given
        return given.fillna(nameless)
