"""Judges a version by the held-out figures of the run that made it, where no patients were set aside."""

from hoofbeat.cohort import Cohort
from hoofbeat.registry import store
from hoofbeat.registry.gate import CALIBRATION, Check, Evidence, enough_patients, judge_calibration, minimums
from hoofbeat.registry.versions import run_of, summary_of
from hoofbeat.study.schema import Study
from hoofbeat.validation.calibration_change import Change
from hoofbeat.validation.estimates import Estimate


def by_cross_validation(study: Study, cohort: Cohort, version: int) -> Evidence:
    """For a first champion."""
    run = store.open_client().get_run(run_of(study.name, version))
    figures = run.data.metrics
    area, slope = (
        Estimate(figures.get(key), figures.get(f"{key}_low"), figures.get(f"{key}_high"), reason="see the report")
        for key in ("auc", "calibration_slope")
    )
    summary = summary_of(run.info.run_id)
    basis = "its hold-out" if summary.get("cv", {}).get("scheme") == "holdout" else "cross-validation"
    if study.search.site_effects == "adjust" and run.data.params.get("site_effects") != "adjust":
        # Release 0.1, or a run that ignored sites: its AUC may only tell the hospitals apart. A left-out site's cannot.
        left_out = summary.get("leave_one_site_out", {})
        if left_out.get("auc") is not None:
            basis += ", with the AUC of the sites left out in turn, since its own compares across sites"
            area = Estimate.from_json(left_out, "auc")
        elif left_out or cohort.rows["site"].iloc[cohort.positions("development")].nunique() > 1:
            found = "only one that compares patients across sites, which rewards telling the hospitals apart"
            return Evidence(basis, [Check("AUC", False, found, "one within sites. Train again")])
    return Evidence(basis, minimums(study.gate, area, slope))


def by_cross_fitting(study: Study, version: int, rival_digest: str, is_first: bool) -> Evidence:
    """For a recalibration. Its run compared it with its original, and with the champion of that day."""
    basis, summary = "cross-fitted risks of its local patients", summary_of(run_of(study.name, version))
    if not (against := summary.get("against", {}).get(rival_digest)):
        found = "none on whom it was compared with today's champion"
        return Evidence(basis, [Check("Patients", False, found, "a new `hoofbeat recalibrate`, which compares them")])
    change, checks = Change.from_json(against), []
    if not is_first:
        found = f"at least {change.cases:,} cases and {change.controls:,} controls that are new to the champion"
        if not (checks := [enough_patients(study.gate, change.cases, change.controls, found)])[0].passed:
            return Evidence(basis, checks)
    measures = {key: Estimate.from_json(summary["after"], key) for key in CALIBRATION}
    return Evidence(basis, checks + judge_calibration(study.gate, measures, change, is_first))
