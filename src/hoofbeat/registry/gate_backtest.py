"""Has versions of a study of dated records screen the gate's people on the same past dates, whatever their designs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import cast

import numpy as np

from hoofbeat.cohort import Cohort, Features, describe_rows
from hoofbeat.data.records.backtest import known_weights, past_dates, rows_on_dates, rows_on_entry
from hoofbeat.data.records.design.lots import kept_for_gate
from hoofbeat.data.records.loading.records import Records
from hoofbeat.data.records.opening import open_records
from hoofbeat.data.source import source_of
from hoofbeat.errors import counted
from hoofbeat.model.finished import Model
from hoofbeat.model.screening import risks_of
from hoofbeat.registry.gate_patients import GatePatients
from hoofbeat.study.schema import RecordsStudy, Study


@dataclass(frozen=True)
class _ScreenedPatients(GatePatients):
    """Its cohort has a row for each person on each date, and no features."""

    records: Records

    def read_by(self, study: Study, version: int, model: Model) -> Cohort:
        return self.cohort.take(self.rows)

    def risks(self, study: Study, version: int, model: Model) -> np.ndarray:
        """Someone whom a version would not score is last on its list."""
        persons, times = (self.cohort.extras[name].to_numpy()[self.rows] for name in ("person", "time"))
        with self.reading(version):
            risks = risks_of(model, self.records, persons, times)
        return np.nan_to_num(risks, nan=np.fmin.reduce(risks, initial=0.5) / 2)


@contextmanager
def on_past_dates(study: Study, patients: GatePatients) -> Iterator[GatePatients]:
    """The same people as screening meets them. Without a calendar, or with no past date, they stay as they are."""
    if not source_of(study).has_calendar:
        yield patients
        return
    with open_records(cast(RecordsStudy, study)) as records:
        people, has_gate = records.people, study.gate.has_patients
        among = kept_for_gate(records) if has_gate else people.site.isin(patients.external_sites)
        if records.rules.has_windows:
            rows, when = rows_on_entry(records, among), "as their windows opened"
        else:
            rows = rows_on_dates(records, among, past_dates(records))
            when = f"on {counted(rows['time'].nunique(), 'past date')}"
        if rows.empty:
            yield patients
            return
        weights = known_weights(records, rows, people.age(rows["person"].to_numpy(), rows["time"].to_numpy()))
        rows = rows.assign(weight=weights)[weights > 0].reset_index(drop=True)
        persons = rows["person"].to_numpy()
        described = describe_rows(
            rows["outcome"],
            patient=records.patients(persons, owners=True),
            site=people.site[persons].astype("str"),
            role="gate" if has_gate else "external",
            weight=rows["weight"],
        )
        cohort = Cohort(Features(rows[[]]), (), described, extras=rows[["person", "time"]])
        basis = f"{patients.basis}, screened {when}"
        yield _ScreenedPatients(basis, patients.source, cohort, np.arange(len(rows)), None, records)
