"""The stages of a training, each a Prefect task, in the order in which they run. `saving.py` has the last three."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd
from joblib import parallel_config

from hoofbeat.cohort import Note
from hoofbeat.data.source import source_of
from hoofbeat.flows.inputs import Inputs
from hoofbeat.flows.interruptions.attempt import new_attempt
from hoofbeat.flows.interruptions.signals import uninterrupted
from hoofbeat.flows.options import Options
from hoofbeat.flows.orchestration.tasks import RunTask
from hoofbeat.flows.publishing import REPORT
from hoofbeat.flows.saving import Saving
from hoofbeat.flows.watcher import Watcher
from hoofbeat.model.finished import Model
from hoofbeat.registry import store
from hoofbeat.registry.fingerprints import data_fingerprint, settings_fingerprint
from hoofbeat.search.results import SearchResult
from hoofbeat.workspace import PATIENTS, patients_folder, relative

if TYPE_CHECKING:
    from hoofbeat.report.findings import Findings
    from hoofbeat.validation.drift.comparison import Drift

T = TypeVar("T")
_NEEDED_LATER = ("mlflow.pyfunc", "hoofbeat.report.writing")
_NEEDED_FOR_SITES = ("hoofbeat.report.evidently_charts",)


@dataclass(frozen=True)
class Trained:
    """What `hoofbeat.train` returns. The tables and figures are the report's, under the names of their files."""

    summary: dict[str, Any] = field(repr=False)
    tables: dict[str, pd.DataFrame] = field(repr=False)
    figures: Any = field(repr=False)
    model: Model = field(repr=False)
    version: int
    report: Path


def run_stages(inputs: Inputs, options: Options, watcher: Watcher, started: float, run_task: RunTask) -> Trained:
    """Until the last stage, the earlier results and the aliases stay as they were."""

    def stage(title: str, work: Callable[..., T], *arguments: Any) -> T:
        watcher.begin(title)
        return run_task(work.__name__.strip("_"), work, *arguments)

    name, out = inputs.study.name, options.results_folder(inputs.study)
    with new_attempt(name, out) as attempt:
        result = stage("Searching", _search, inputs, options, watcher)
        model = Model.build(inputs.study, inputs.cohort, inputs.rules, result)
        has_external = len(inputs.cohort.positions("external")) > 0
        drift = stage("Comparing the external sites", model.drift_by_site, inputs.cohort) if has_external else {}
        findings = stage("Evaluating and explaining", _evaluate, inputs, options, result, model, drift)
        findings = _compare_variants(stage, findings, inputs, options, watcher)
        summary = findings.summary()
        if source_of(inputs.study).has_calendar:
            from hoofbeat.flows.backtesting import add_backtest

            findings, tested = stage("Screening on past dates", add_backtest, findings, inputs, result, model, watcher)
            summary |= tested
        saving = Saving(attempt, inputs, options.effort, result, model, findings, summary, watcher, started)
        version = saving.save(stage, run_tags(inputs, options) | {"results": relative(out)})
    shutil.rmtree(_resume_folder(inputs), ignore_errors=True)
    if (patients := attempt.draft.parent).name != PATIENTS:
        place = f"{relative(out / PATIENTS)}/ is your own, so single patients' results are in {relative(patients)}/."
        watcher.notes([Note(place)])
    return Trained(saving.summary, findings.tables, findings.figures, model, version, out / REPORT)


def run_tags(inputs: Inputs, options: Options) -> dict[str, str]:
    """Equal for two runs that would make the same model."""
    return {"data": data_fingerprint(inputs.cohort), "settings": settings_fingerprint(inputs.study, options.effort)}


def _resume_folder(inputs: Inputs) -> Path:
    return patients_folder(inputs.study.name) / "resume"


def _search(inputs: Inputs, options: Options, watcher: Watcher) -> SearchResult:
    from hoofbeat.search.nested import run_search

    result = run_search(
        inputs.cohort,
        inputs.splits,
        inputs.study.search,
        effort=options.effort,
        jobs=options.jobs,
        scheduler=options.scheduler,
        store=_resume_folder(inputs),
        progress=watcher,
        meanwhile=lambda: _load_later_stages(inputs),
        prevalence=inputs.study.prevalence,
    )
    watcher.notes(result.notes)
    return result


def _compare_variants(
    stage: RunTask, findings: "Findings", inputs: Inputs, options: Options, watcher: Watcher
) -> "Findings":
    from hoofbeat.flows.variants import Variants, compare_panel_sizes, compare_windows, compare_with_default
    from hoofbeat.search.workers.pool import keeping_workers

    variants, recipe = Variants(inputs, options, _resume_folder(inputs), watcher), inputs.study.search
    with keeping_workers():
        if source_of(inputs.study).windows:
            findings = stage("Comparing the windows", compare_windows, findings, variants)
        if recipe.written and recipe.compare_with_default:
            findings = stage("Comparing with the default recipe", compare_with_default, findings, variants)
        if recipe.panel_sizes:
            findings = stage("Comparing panels of each size", compare_panel_sizes, findings, variants)
    return findings


def _load_later_stages(inputs: Inputs) -> None:
    """Loads MLflow and the report's libraries while the workers search, so that no core waits for them."""
    with uninterrupted():  # a signal inside one of MLflow's transactions would pass for a fault of the store
        store.experiment_id(store.open_client(), inputs.study.name)
    for module in _NEEDED_LATER + _NEEDED_FOR_SITES * bool(inputs.study.external):
        import_module(module)


def _evaluate(
    inputs: Inputs, options: Options, result: SearchResult, model: Model, drift: "dict[str, Drift]"
) -> "Findings":
    from hoofbeat.report.findings import gather

    with parallel_config(n_jobs=options.jobs or -1):
        return gather(inputs.study, inputs.cohort, result, model.risk, drift, model)
