"""Chooses how a challenger is judged, and on whom."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from hoofbeat.cohort import Cohort
from hoofbeat.data.source import source_of
from hoofbeat.model.finished import Model
from hoofbeat.model.recalibrating import in_sample, original_of
from hoofbeat.registry.gate import CannotJudge, Check, Evidence, count_patients, judge, judge_calibration
from hoofbeat.registry.gate_backtest import on_past_dates
from hoofbeat.registry.gate_patients import GatePatients, set_aside, unseen_by
from hoofbeat.registry.lookup import outcome_conflict
from hoofbeat.registry.recorded_figures import by_cross_fitting, by_cross_validation
from hoofbeat.registry.versions import load_model
from hoofbeat.study.schema import Study
from hoofbeat.validation.calibration_change import Change
from hoofbeat.validation.measures.catalogue import measure


def gather_evidence(study: Study, cohort: Cohort, challenger: int, champion: int | None) -> Evidence:
    models = {version: load_model(study.name, version)[0] for version in filter(None, (challenger, champion))}
    for version, model in models.items():
        if (conflict := outcome_conflict(study, model, version)) and not (
            version == champion and _only_lacks_horizon(study, model)
        ):
            needed = "versions of this study's outcome. Give another study a `name` of its own"
            return Evidence("their outcomes", [Check("Outcome", False, conflict, needed)])
    patients, update = set_aside(study, cohort), models[challenger].contract.recalibration
    is_recalibrated = any(model.contract.recalibration for model in models.values())
    differ_in_scale = is_recalibrated and len({model.original_digest for model in models.values()}) == 1
    if update and differ_in_scale and not (patients := _gate_at(update.sites, study, patients)):
        rival = models[champion].digest if champion else update.original.digest
        return by_cross_fitting(study, challenger, rival, is_first=not champion)
    if patients is None and champion is None:
        return by_cross_validation(study, cohort, challenger)
    if patients is None:
        needed = "`external` sites, or `gate: {fraction: 0.15}` and new patients for it to take"
        found = "none that both versions were kept from"
        return Evidence("held-out patients", [Check("Patients", False, found, needed)])
    try:
        with nullcontext(patients) if differ_in_scale else on_past_dates(study, patients) as patients:
            patients = unseen_by(models, study, patients)
            checks = (_by_calibration if differ_in_scale else _by_discrimination)(study, patients, models)
    except CannotJudge as refusal:
        return refusal.evidence
    basis = patients.basis
    if patients.scored(study, np.zeros(len(patients.rows))).has_sites:
        within = study.search.site_effects == "adjust"
        basis += f", compared {'within each site' if within else 'across sites (`site_effects: ignore`)'}"
    return Evidence(basis, checks, patients.external_sites if len(checks) > 1 else ())


def _only_lacks_horizon(study: Study, model: Model) -> bool:
    """A matched model of the same disease with no horizon still ranks people, so a backtest can compare it."""
    recorded = model.contract.outcome
    return bool(
        recorded and not model.takes_tables and source_of(study).outcome().key.startswith(f"{recorded.key} within")
    )


def _gate_at(sites: tuple[str, ...], study: Study, patients: GatePatients | None) -> GatePatients | None:
    """A recalibration is meant for its own sites. Only their share of the gate judges it, and the gate's own sites."""
    if patients is None or not study.gate.has_patients:
        return None
    is_there = patients.cohort.rows["site"].iloc[patients.rows].isin([*sites, *study.gate.sites])
    return replace(patients, rows=patients.rows[is_there]) if is_there.any() else None


def _by_discrimination(study: Study, patients: GatePatients, models: dict[int, Model]) -> list[Check]:
    risks = [
        patients.risks(study, version, model) if len(patients.rows) else np.empty(0)
        for version, model in models.items()
    ]
    first, *second = (patients.scored(study, risk) for risk in risks)
    return judge(study.gate, first, second[0] if second else None, patients.masking)


def _by_calibration(study: Study, patients: GatePatients, models: dict[int, Model]) -> list[Check]:
    enough = count_patients(study.gate, patients.scored(study, np.zeros(len(patients.rows))), patients.masking)
    if not enough.passed:
        return [enough]
    (version, challenger), *champion = models.items()
    rival = champion[0][1] if champion else original_of(challenger)
    rows = patients.read_by(study, version, challenger if challenger.contract.recalibration else rival)
    new, old = (patients.scored(study, in_sample(model, study, rows).risk) for model in (challenger, rival))
    return [enough, *judge_calibration(study.gate, measure(new), Change.between(old, new), is_first=not champion)]
