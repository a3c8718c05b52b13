"""Dated records as a `Source`."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from datetime import date, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort, Features, Note
from hoofbeat.data.problems import listed
from hoofbeat.data.records.cohort import build_cohort
from hoofbeat.data.records.formats.inputs import record_files
from hoofbeat.data.records.rules import Course, EventRules
from hoofbeat.data.records.screening import AsOf, Screened, population
from hoofbeat.data.source import ALL_SITES, Batch, ModelCohort, OutcomeDefinition, Source
from hoofbeat.errors import InputError, suggest
from hoofbeat.study.durations import describe_duration
from hoofbeat.study.records import RecordsDesign

if TYPE_CHECKING:
    from hoofbeat.data.source import AnyRules


class RecordsSource(Source[RecordsDesign]):
    kind = "dated records"
    row_columns: ClassVar = {"stay": "stay", "matched_set": "matched_set", "index_date": "date"}

    @property
    def has_calendar(self) -> bool:
        return not self.has_elapsed_times

    @property
    def has_elapsed_times(self) -> bool:
        return bool(self.study.data.elapsed)

    @property
    def windows(self) -> tuple[timedelta, ...]:
        return self.study.data.windows

    def files(self) -> list[Path]:
        return record_files(self.study)

    def outcome(self) -> OutcomeDefinition:
        cases, horizon = self.study.data.cases, self.study.data.horizon
        text = " or ".join(f"{listed(codes, 5)} in {name}" for name, codes in cases.of.items())
        sources = f" (in at least {cases.at_least} sources)" * (cases.at_least > 1)
        within = f" within {describe_duration(horizon)}" if horizon else ""
        lists = {name: sorted({code.upper().replace(".", "") for code in codes}) for name, codes in cases.of.items()}
        key = "; ".join(f"{' or '.join(codes)} in {name}" for name, codes in sorted(lists.items())) + sources + within
        key += " and before discharge" * bool(horizon and self.study.data.ends_at_discharge)
        return OutcomeDefinition((cases.label or f"a record of {text}{sources}") + within, key)

    def cohort(self, suite_path: Path, quick: bool = False) -> tuple[Cohort, EventRules]:
        return build_cohort(self.study, suite_path, quick=quick)

    def finish_rules(self, rules: EventRules, development: Cohort, held_out_risk: np.ndarray) -> EventRules:
        if rules.has_windows:
            return rules.model_copy(update={"course": Course.of(development)})
        return rules.recalibrated(development, held_out_risk)

    def cohort_for(self, rules: "AnyRules", suite_path: Path) -> ModelCohort:
        own = self.local_rules(rules)
        suite = suite_path if suite_path.exists() else None
        cohort, _ = build_cohort(self.study, suite, own, quick=True, keep_lost=True, with_named=True)
        return ModelCohort(cohort, cohort.features)

    def features_for(self, rules: "AnyRules", cohort: Cohort, rows: np.ndarray) -> Features:
        return self._cohort_by(rules).features.take(rows)

    def local_rules(self, rules: "AnyRules") -> EventRules:
        return self._own(rules, EventRules).read_locally(self.study.data.variables)

    def differences_from(self, rules: "AnyRules", outcome: OutcomeDefinition | None) -> Iterator[str]:
        then, now = self._own(rules, EventRules).index, self.study.data.cohort_index
        if bool(then) != bool(now):
            yield "Only one of the model and this study has matched controls, so the level of risk will not fit."
        elif then and now and then.landmark != now.landmark:
            yield f"The model's index time was {then.text}, and this study's is {now.text}."
        if outcome and outcome.key.partition(" within ")[2] != self.outcome().key.partition(" within ")[2]:
            yield "This study's `end_is` or `horizon` is not the model's, so the level of risk will not fit."

    def read_since(self, rules: "AnyRules", since: date | None, site: str | None) -> Batch:
        if self.study.data.elapsed and since:
            raise InputError("This study's times are `elapsed`, so it has no dates. Leave --since out.")
        if not (self.study.data.elapsed or since):
            raise InputError("Give the first index date to compare, as in `--since 2019-01-01`.")
        cohort = self._cohort_by(rules)
        sites = cohort.rows["site"].unique().tolist()
        wanted = cohort.rows["date"] >= pd.Timestamp(since) if since else pd.Series(True, cohort.rows.index)
        if site and site not in sites:
            raise InputError(f"There is no site {site!r}.{suggest(site, sites)}")
        cohort = cohort.take((wanted & (cohort.rows["site"] == site) if site else wanted).to_numpy())
        return Batch(cohort, np.ones(len(cohort), dtype=bool), site or ALL_SITES)

    def population(self, rules: "AnyRules", as_of: AsOf, notes: list[Note]) -> AbstractContextManager[Screened]:
        return population(self.study, self._own(rules, EventRules), as_of, notes)

    def _cohort_by(self, rules: "AnyRules") -> Cohort:
        return build_cohort(self.study, rules=self._own(rules, EventRules), keep_lost=True)[0]
