"""Compares new data with a model's reference, writes the result and logs it. It needs no Prefect server."""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import gammaincinv

from hoofbeat.cohort import Note
from hoofbeat.data.expectations import apply_expectations
from hoofbeat.data.follow_up import weigh_known
from hoofbeat.data.problems import listed
from hoofbeat.data.source import ALL_SITES, Batch, source_of
from hoofbeat.data.writing import write_csv
from hoofbeat.errors import InputError
from hoofbeat.flows.loading import model_for_files, study_and_choice
from hoofbeat.flows.publishing import write_summary
from hoofbeat.model.finished import Model
from hoofbeat.privacy.policy import DisclosurePolicy
from hoofbeat.registry.failures import StoreFailed, store_failures
from hoofbeat.registry.keys import safe_key
from hoofbeat.registry.lookup import Choice, folder_of
from hoofbeat.registry.monitoring import log_report
from hoofbeat.registry.trained_on import recalibrated_on, seen_by
from hoofbeat.report.drift import write_drift_page
from hoofbeat.study.gate import Gate
from hoofbeat.study.schema import Study
from hoofbeat.validation.drift.comparison import Drift, compare
from hoofbeat.validation.measures.catalogue import Measures, as_json, measure, unmeasured
from hoofbeat.validation.scored import Scored
from hoofbeat.workspace import expectations_file, relative, results_folder

_PAGE = "drift.html"
_MOST_TRACED = 100
_MOST_BLANK = 0.1  # if so few outcomes are blank and all are controls, observed over expected is just 11% too high


@dataclass(frozen=True)
class Monitored:
    version: int
    drift: Drift
    performance: Measures
    summary: dict[str, Any]
    notes: list[Note]
    page: Path

    @property
    def drifted(self) -> list[str]:
        return self.drift.drifted

    @property
    def failed(self) -> list[str]:
        """A sentence for each of the gate's checks that the new outcomes clearly fail."""
        return self.summary["failed"]


def monitor(
    study_path: Path, file: Path | None, site: str | None = None, which: Choice = "champion", since: date | None = None
) -> Monitored:
    study, which = study_and_choice(study_path, which)
    model, version = model_for_files(study, which)
    is_registered = not folder_of(which)
    batch = _read(model, study, file, site, since)
    if not (file or since):
        batch = _without_training(batch, model, study)
    cohort, risk = batch.cohort, model.risk(batch.cohort.features)
    policy = study.policy
    update = model.contract.recalibration
    drift = compare((update or model.contract).profile, cohort.features, risk, cohort.clusters(), policy)
    if drift.patients < (fewest := 2 * drift.policy.smallest_count):
        raise InputError(f"Monitoring needs at least {fewest} patients. Gather a larger batch.")
    has_all_values = is_registered and set(model.contract.profile.variables) <= set(cohort.features.names)
    is_traceable = batch.has_ids if source_of(study).has_ids else has_all_values
    seen = seen_by(model, study, cohort) if is_traceable else recalibrated_on(model, study, cohort)
    is_new = np.ones(len(cohort), dtype=bool) if seen is None else ~seen
    cohort, judged = weigh_known(cohort, study, batch.has_outcome & is_new)
    keys = {"threshold": model.threshold, "within_sites": study.search.site_effects == "adjust"}
    known = Scored.in_cohort(cohort, np.flatnonzero(judged), risk[judged], **keys)
    performance = _performance(known, policy)
    failed = _failed_checks(study.gate, performance)
    notes = _notes_on_seen(model, batch.has_outcome, seen, is_traceable)
    # Matching sets the share of cases, which then says nothing about the level of risk.
    if cohort.rows["matched_set"].isna().all() and (fault := _level_fault(study, known, performance)):
        if doubt := _doubt_about_level(model, study, batch.has_outcome[is_new]):
            notes.append(Note(f"{fault} {doubt}", "warning"))
        else:
            failed.append(fault + " `hoofbeat recalibrate` corrects that." * (not failed))

    cautions = [note.text for note in notes if note.level == "warning"]
    figures: dict[str, Any] = {"rows": len(cohort), "patients": len(np.unique(cohort.patient_numbers()))}
    figures |= {"drifted": drift.drifted, "failed": failed, "cautions": cautions}
    mean_risk = float(np.average(risk, weights=batch.cohort.rows["weight"]))  # with the lost, so as they were sampled
    figures |= {"mean_risk": mean_risk, "assumed_prevalence": model.contract.assumed_prevalence}
    figures |= as_json(performance)
    summary: dict[str, Any] = {
        "model": {"name": model.contract.study, "version": version, "digest": model.digest},
        "site": batch.site,
        "assumption": model.assumption,
    }
    summary |= {"outcome": model.outcome, "compared_with": "recalibration" if update else "development"}

    stamp = datetime.now(UTC).strftime("%Y-%m-%dT%H%M%S.%fZ")
    folder = results_folder(study.name) / "monitoring" / safe_key(batch.site) / stamp
    who = "New patients" + f" at {batch.site}" * (batch.site != ALL_SITES)
    title, script = f"{who}, against {model.contract.study} version {version}", folder.parents[1]
    write_drift_page(
        drift,
        folder / _PAGE,
        title,
        cohort,
        scored=known,
        measures=performance,
        failed=failed,
        cautions=cautions,
        script_folder=script,
        is_recalibrated=bool(update),
    )
    write_csv(drift.table, folder / "drift.csv")
    write_summary(summary | figures, folder)
    try:
        with store_failures():
            if is_registered:
                log_report(study.name, version, batch.site, figures | _trends(model, drift), folder)
    except StoreFailed as failure:
        raise StoreFailed(f"{failure} The comparison is in {relative(folder)}.") from None
    return Monitored(version, drift, performance, summary | figures, [*cohort.notes, *notes], folder / _PAGE)


def _read(model: Model, study: Study, file: Path | None, site: str | None, since: date | None) -> Batch:
    if not file and (since or not model.takes_tables):
        return source_of(study).read_since(model.contract.rules, since, site)
    if since or not file:
        raise InputError("Give either a FILE to compare or, for a study of dated records, --since DATE.")
    rules = model.require_extracts()
    batch, table = source_of(study).read_file(rules, file, site)
    if table.absent and len(table.absent) == len(rules.inputs):
        raise InputError(f"{file.name} has none of the model's inputs: {listed(table.absent)}. Check --site.")
    try:
        notes = apply_expectations(table.features, expectations_file(study.name), rules, site)
    except InputError as broken:  # what would stop a prediction is just what monitoring is there to report
        notes = [Note(str(broken), "warning")]
    return replace(batch, cohort=replace(batch.cohort, notes=(*table.notes, *notes)))


def _without_training(batch: Batch, model: Model, study: Study) -> Batch:
    """`elapsed` times cannot say which rows are recent, so the new ones are those that the model has not seen."""
    if (seen := seen_by(model, study, batch.cohort)) is None:
        return batch
    if seen.all():
        raise InputError("The model was trained on all of these people. Add newer records, or choose another --site.")
    return replace(batch, cohort=batch.cohort.take(~seen), has_outcome=batch.has_outcome[~seen])


def _performance(scored: Scored, policy: DisclosurePolicy) -> Measures:
    if not len(scored):
        return unmeasured("no new patient has an outcome")
    if np.bincount(scored.outcome, minlength=2).min() < (fewest := policy.smallest_count):
        return unmeasured(f"it takes {fewest} cases and {fewest} controls among the new patients")
    return measure(scored)


def _failed_checks(gate: Gate, measures: Measures) -> list[str]:
    failed, slope = [], measures["calibration_slope"]
    if measures["auc"].below(gate.min_auc):
        failed.append(f"The AUC is clearly below the gate's minimum of {gate.min_auc:g}.")
    if slope.below(gate.slope[0]) or slope.above(gate.slope[1]):
        failed.append(f"The calibration slope is clearly outside {gate.slope[0]:g} to {gate.slope[1]:g}.")
    return failed


def _level_fault(study: Study, known: Scored, measures: Measures) -> str | None:
    (lowest, highest), ratio = study.gate.observed_over_expected, measures["observed_over_expected"]
    if ratio.below(lowest) or ratio.above(highest):
        side, bounds = "high" if ratio.below(lowest) else "low", f"{lowest:g} to {highest:g}"
        return f"The risks are too {side}: observed over expected cases is clearly outside {bounds}."
    if len(known) and known.outcome.sum() < (fewest := study.policy.smallest_count) and not known.is_weighted:
        # The count is too small to show, so take the largest that it could be, at its upper 95% Poisson limit.
        expected = known.risk.mean() * len(np.unique(known.cluster))
        if gammaincinv(fewest, 0.975) < lowest * expected:
            return f"The risks are too high: there are under {fewest} cases, where about {expected:,.0f} were expected."
    return None


def _doubt_about_level(model: Model, study: Study, has_outcome: np.ndarray) -> str | None:
    """Why the rows with an outcome may have another share of cases than the patients who are scored."""
    if study.prevalence or (model.contract.prevalence and not model.contract.recalibration):
        return (
            "That is to be expected of a case-control sample. If these patients are typical, set `prevalence` to their"
            " share of cases and run `hoofbeat recalibrate`."
        )
    if 1 - has_outcome.mean() > _MOST_BLANK:
        return (
            "Many outcomes are blank, and the known ones may not be typical. If they are, run `hoofbeat recalibrate`."
        )
    return None


def _notes_on_seen(model: Model, has_outcome: np.ndarray, seen: np.ndarray | None, is_traceable: bool) -> list[Note]:
    notes = []
    if has_outcome.any() and (seen is None or not is_traceable):
        text = "The model's own training patients cannot be recognised here. Make sure that none is in this batch."
        notes.append(Note(text, "warning"))
    if seen is not None and (left_out := int((seen & has_outcome).sum())):
        trained = "trained or recalibrated" if model.contract.recalibration else "trained"
        notes.append(
            Note(f"The model was {trained} on these patients, so performance leaves them out.", count=left_out)
        )
    return notes


def _trends(model: Model, drift: Drift) -> dict[str, Any]:
    """For each input, two figures to follow from report to report. A wide model's would swamp MLflow."""
    table = drift.table.set_index("variable")
    names = [variable.name for variable in model.contract.inputs if variable.name in table.index]
    kept = names if len(names) <= _MOST_TRACED else [name for name in drift.drifted if name in names][:_MOST_TRACED]
    return {"distance": table["distance"][kept].to_dict(), "missing": table["missing_now"][kept].to_dict()}
