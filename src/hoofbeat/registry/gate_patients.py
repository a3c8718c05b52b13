"""Finds the patients that two versions were both kept from, and has each version score them by its own contract."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from hoofbeat.cohort import Cohort, whole_clusters
from hoofbeat.data.follow_up import weigh_known
from hoofbeat.data.source import Source, source_of
from hoofbeat.errors import InputError, counted
from hoofbeat.methods.site_pools import pool_small_sites
from hoofbeat.model.finished import Model
from hoofbeat.privacy.policy import DisclosurePolicy
from hoofbeat.privacy.sites import hidden_sites
from hoofbeat.registry.gate import CannotJudge, Check
from hoofbeat.registry.holdout import set_gate_aside
from hoofbeat.registry.trained_on import has_record, link_version, seen_by
from hoofbeat.study.schema import Study
from hoofbeat.validation.scored import Scored
from hoofbeat.workspace import expectations_file


@dataclass(frozen=True)
class GatePatients:
    basis: str
    source: Source
    cohort: Cohort
    """The study's whole cohort with its lost rows, in which `rows` are these patients' positions."""
    rows: np.ndarray
    masking: DisclosurePolicy | None
    """Given if an exact count of them would give a small one away."""

    @property
    def external_sites(self) -> tuple[str, ...]:
        own = self.cohort.rows.iloc[self.rows]
        return tuple(own["site"][own["role"] == "external"].unique())

    def read_by(self, study: Study, version: int, model: Model) -> Cohort:
        """These rows with the model's own features. A recalibrated one reads them as it read its local rows."""
        source, rules = self.source, model.contract.rules
        with self.reading(version):
            if model.contract.recalibration:
                read = source.cohort_for(rules, expectations_file(study.name)).cohort
                return read.take(source.positions_in(read, self.cohort, self.rows))
            return replace(self.cohort.take(self.rows), features=source.features_for(rules, self.cohort, self.rows))

    def risks(self, study: Study, version: int, model: Model) -> np.ndarray:
        return model.risk(self.read_by(study, version, model).features)

    @contextmanager
    def reading(self, version: int) -> Iterator[None]:
        """An input that is gone or misread would cripple the champion, and so let a worse challenger through."""
        try:
            yield
        except InputError as error:
            needed = "today's data to hold both versions' inputs, as they read them"
            raise CannotJudge(self.basis, Check("Inputs", False, f"Version {version}: {error}", needed)) from None

    def scored(self, study: Study, risk: np.ndarray) -> Scored:
        own = self.cohort.take(self.rows)
        sites = pool_small_sites(own.rows["site"].to_numpy(), own.outcome)
        keys = {"cluster": own.clusters(), "site": sites, "weight": own.rows["weight"]}
        return Scored.of(own.outcome, risk, within_sites=study.search.site_effects == "adjust", **keys)


def set_aside(study: Study, cohort: Cohort) -> GatePatients | None:
    """The gate's patients, or else the external sites'. None if the study has neither."""
    cohort = set_gate_aside(cohort.entrants(), study)
    if study.gate.has_patients:
        return GatePatients("the gate's patients", source_of(study), cohort, cohort.positions("gate"), None)
    if not study.external:
        return None
    rows, basis = cohort.positions("external"), "the external sites"
    # The decision is kept in MLflow, where its counts less the report's must not give a hidden site's.
    if hidden := hidden_sites(cohort.rows.iloc[rows].query("not lost"), study.policy):
        rows, basis = rows[~cohort.rows["site"].iloc[rows].isin(hidden)], f"{basis} that are large enough to show"
    return GatePatients(basis, source_of(study), cohort, rows, None)


def unseen_by(models: Mapping[int, Model], study: Study, patients: GatePatients) -> GatePatients:
    """Without those who trained or recalibrated any of the versions, and weighted to stand for their own lost."""
    held_out, basis, policy = patients.cohort.take(patients.rows), patients.basis, study.policy
    clusters, unseen = held_out.clusters(), np.ones(len(held_out), dtype=bool)
    for version, model in models.items():
        link_version(study.name, version, model)
        if not has_record(model, study):
            needed = f"results/{study.name}/patients/trained-on, from the workspace that trained it"
            raise CannotJudge(basis, Check("Patients", False, f"no record of whom version {version} saw", needed))
        inputs = patients.read_by(study, version, model).features if model.contract.recalibration else None
        unseen &= ~whole_clusters(clusters, seen_by(model, study, held_out, inputs=inputs))
    is_new = np.isin(np.arange(len(patients.cohort)), patients.rows[unseen])
    cohort, judged = weigh_known(patients.cohort, study, is_new)
    followed = held_out.rows.assign(seen=~unseen).query("not lost")
    left_out = int(followed["seen"].sum())
    masks = policy.is_a_few(left_out) or any(hidden_sites(rows, policy) for rows in (followed, cohort.rows[judged]))
    if left_out:
        count = f"{policy.between(left_out)} rows" if masks else counted(left_out, "row")
        is_recalibrated = any(model.contract.recalibration for model in models.values())
        basis += f", less {count} that a version was trained {'or recalibrated ' * is_recalibrated}on"
    return replace(patients, basis=basis, cohort=cohort, rows=np.flatnonzero(judged), masking=policy if masks else None)
