"""Finds the patients on whom two versions can be compared, and has each version score them by its own contract."""

from dataclasses import dataclass

import numpy as np

from hoofbeat.cohort import Cohort
from hoofbeat.data.source import source_of
from hoofbeat.errors import InputError, counted
from hoofbeat.model.finished import Model
from hoofbeat.registry import store
from hoofbeat.registry.gate import Check, judge, minimums
from hoofbeat.registry.lookup import outcome_conflict
from hoofbeat.registry.trained_on import was_trained_on
from hoofbeat.registry.versions import load_model, run_of
from hoofbeat.study.schema import Study
from hoofbeat.validation.estimates import Estimate
from hoofbeat.validation.scored import Scored


@dataclass(frozen=True)
class Evidence:
    basis: str
    """On whom the versions were judged, to follow the words "judged on"."""
    checks: list[Check]
    external_sites: tuple[str, ...] = ()


def weigh(study: Study, cohort: Cohort, challenger: int, champion: int | None) -> Evidence:
    models = {version: load_model(study.name, version)[0] for version in filter(None, (challenger, champion))}
    for version, model in models.items():
        if conflict := outcome_conflict(study, model, version):
            needed = "versions of this study's outcome. Give another study a `name` of its own"
            return Evidence("their outcomes", [Check("Outcome", False, conflict, needed)])
    has_gate = bool(study.gate.fraction or study.gate.sites)
    if not (has_gate or study.external):
        return _without_patients(study, challenger, champion)
    basis = "the gate's patients" if has_gate else "the external sites"
    rows = cohort.positions("gate" if has_gate else "external")
    held_out = cohort.take(rows)
    clusters, unseen = held_out.clusters(), np.ones(len(rows), dtype=bool)
    for version in models:
        seen = was_trained_on(study, held_out, run_of(study.name, version))
        if seen is None:
            needed = f"results/{study.name}/patients/trained-on, from the workspace that trained it"
            return Evidence(basis, [Check("Patients", False, f"no record of whom version {version} saw", needed)])
        unseen &= ~np.isin(clusters, clusters[seen])
    if not unseen.all():
        basis += f", less {counted(int((~unseen).sum()), 'row')} that a version was trained on"

    rows, sites = rows[unseen], held_out.rows["site"][unseen].unique()
    risks = []
    for version, model in models.items():
        try:  # an input that is gone or misread would cripple the champion, and so let a worse challenger through
            risks.append(_risks(study, cohort, rows, model))
        except InputError as error:
            needed = "today's data to hold both versions' inputs, as they read them"
            return Evidence(basis, [Check("Inputs", False, f"Version {version}: {error}", needed)])
    first, *second = (Scored.of(cohort.outcome[rows], risk, cluster=clusters[unseen]) for risk in risks)
    checks = judge(study.gate, first, second[0] if second else None)
    return Evidence(basis, checks, () if has_gate or len(checks) == 1 else tuple(sites))


def _without_patients(study: Study, challenger: int, champion: int | None) -> Evidence:
    if champion is not None:
        needed = "`external` sites, or `gate: {fraction: 0.15}` and new patients for it to take"
        return Evidence(
            "held-out patients", [Check("Patients", False, "none that both versions were kept from", needed)]
        )
    figures = store.open_client().get_run(run_of(study.name, challenger)).data.metrics
    area, slope = (
        Estimate(figures.get(key), figures.get(f"{key}_low"), figures.get(f"{key}_high"), reason="see the report")
        for key in ("auc", "calibration_slope")
    )
    return Evidence("cross-validation", minimums(study.gate, area, slope))


def _risks(study: Study, cohort: Cohort, rows: np.ndarray, model: Model) -> np.ndarray:
    return model.risk(source_of(study).features_for(model.contract.rules, cohort, rows)) if len(rows) else np.empty(0)
