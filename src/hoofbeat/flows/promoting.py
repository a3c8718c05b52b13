"""Takes a version through the gate, and keeps its report true to what was done."""

from dataclasses import replace
from pathlib import Path

from hoofbeat.cohort import Cohort
from hoofbeat.flows.inputs import read_cohort
from hoofbeat.flows.publishing import REPORT, SUMMARY, mark_used, read_summary
from hoofbeat.flows.unseen import read_for
from hoofbeat.registry import promotion, store
from hoofbeat.registry.decisions import Decision
from hoofbeat.registry.holdout import set_gate_aside
from hoofbeat.registry.versions import Which, load_model, run_files, run_of
from hoofbeat.study.schema import Study
from hoofbeat.workspace import workspace_folder


def read_and_promote(study: Study, version: int, override: str | None = None) -> Decision:
    """A recalibration's study need not be fit for a training, so its data is read as the model reads it."""
    model = load_model(study.name, version)[0]
    if not model.contract.recalibration:
        return promote(study, read_cohort(study, quick=True)[0], version, override)
    study, read = read_for(study, model)
    return promote(study, set_gate_aside(replace(read.cohort, features=read.own_features), study), version, override)


def promote(study: Study, cohort: Cohort, which: Which = "challenger", override: str | None = None) -> Decision:
    decision = promotion.promote(study, cohort, which, override)
    if decision.external_sites:
        for version in filter(None, (decision.version, decision.champion_before)):
            _mark_reports(study.name, version, decision.external_sites)
    return decision


def _mark_reports(name: str, version: int, sites: list[str]) -> None:
    """Both copies: the one in MLflow, and the one in the results folder unless a later run has replaced it."""
    client, run_id = store.open_client(), run_of(name, version)
    with run_files(run_id, REPORT, SUMMARY) as copy:
        if not _mark_report(copy, name, version, sites):
            return
        client.log_artifacts(run_id, str(copy))
    folder = workspace_folder() / client.get_run(run_id).data.tags["results"]
    with store.workspace_lock():
        _mark_report(folder, name, version, sites)


def _mark_report(folder: Path, name: str, version: int, sites: list[str]) -> bool:
    """False if the folder does not hold that version's report."""
    summary = read_summary(folder)
    named = summary.get("model", {}) if "external" in summary else {}  # a recalibration's has no external sites
    if is_there := (named.get("name"), named.get("version")) == (name, version) and (folder / REPORT).exists():
        mark_used(summary, folder, sites)
    return is_there
