"""The stages of a training, each a Prefect task, and the order in which they run."""

import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd
from joblib import parallel_config

from hoofbeat.flows.inputs import Inputs
from hoofbeat.flows.options import Options
from hoofbeat.flows.publishing import REPORT, draft_folder, mark_used, publish, write_summary
from hoofbeat.flows.tasks import run_task
from hoofbeat.flows.watcher import Watcher
from hoofbeat.model.finished import Model
from hoofbeat.registry import decisions, store
from hoofbeat.registry.failures import StoreFailed, store_failures
from hoofbeat.registry.fingerprints import data_fingerprint, settings_fingerprint
from hoofbeat.registry.keys import safe_key
from hoofbeat.registry.tracking import Run, tracked
from hoofbeat.registry.trained_on import record_training_patients
from hoofbeat.search.results import SearchResult
from hoofbeat.workspace import PATIENTS, patients_folder, relative

if TYPE_CHECKING:
    from hoofbeat.report.findings import Findings
    from hoofbeat.validation.drift.comparison import Drift

T = TypeVar("T")
_NEEDED_LATER = ("mlflow.pyfunc", "hoofbeat.report.writing")
_NEEDED_FOR_SITES = ("evidently.legacy.report", "evidently.legacy.metrics")


@dataclass(frozen=True)
class Trained:
    """What `hoofbeat.train` returns. The tables and figures are the report's, under the names of their files."""

    summary: dict[str, Any] = field(repr=False)
    tables: dict[str, pd.DataFrame] = field(repr=False)
    figures: Any = field(repr=False)
    model: Model = field(repr=False)
    version: int
    report: Path


def run_stages(inputs: Inputs, options: Options, watcher: Watcher, started: float) -> Trained:
    """Until the last stage, the earlier results and the aliases stay as they were.

    If MLflow fails after the search, the results are written all the same, without a version.
    """

    def stage(title: str, work: Callable[..., T], *arguments: Any) -> T:
        watcher.begin(title)
        return run_task(work.__name__.strip("_"), work, *arguments)

    name, out = inputs.study.name, options.results_folder(inputs.study)
    with draft_folder(out) as draft:
        result = stage("Searching", _search, inputs, options, watcher)
        model = Model.build(inputs.study, inputs.cohort, inputs.rules, result)
        drift = stage("Comparing the external sites", _compare_sites, inputs, model, draft)
        findings = stage("Evaluating and explaining", _evaluate, inputs, options, result, model, drift)
        if getattr(inputs.study.data, "windows", ()):
            from hoofbeat.flows.windows import compare_windows

            findings = stage(
                "Comparing the windows", compare_windows, findings, inputs, options, _resume_folder(inputs), watcher
            )
        summary = findings.summary()

        def report(version: int | None) -> None:
            stage("Writing the report", _report, findings, draft, version)
            summary["model"] = {"name": name, "version": version}
            summary["seconds"] = {"search": result.seconds, "total": time.perf_counter() - started}

        run = None
        try:
            with store_failures(), tracked(name, run_tags(inputs, options) | {"results": relative(out)}) as run:
                version = stage("Registering the model", _register, run, inputs, options, result, model, summary)
                report(version)
                stage("Saving the results", _publish, run, summary, draft, out)
        except StoreFailed as failure:
            if not (run and run.is_kept):
                report(None)
                write_summary(summary, draft)
                publish(draft, out)
            kept = f"The results are in {relative(out)}, and the next run will reuse the search."
            raise StoreFailed(f"{failure} {kept}") from None
    shutil.rmtree(_resume_folder(inputs), ignore_errors=True)
    return Trained(summary, findings.tables, findings.figures, model, version, out / REPORT)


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
    )
    watcher.notes(result.notes)
    return result


def _load_later_stages(inputs: Inputs) -> None:
    """This takes seconds. Before or after the search, the other cores would stand idle for them."""
    store.experiment_id(store.open_client(), inputs.study.name)
    for module in _NEEDED_LATER + _NEEDED_FOR_SITES * bool(inputs.study.external):
        import_module(module)


def _compare_sites(inputs: Inputs, model: Model, draft: Path) -> "dict[str, Drift]":
    from hoofbeat.report.drift import write_drift_page

    external = inputs.cohort.take(inputs.cohort.positions("external"))
    drift = {}
    for site in external.rows["site"].unique():
        part = external.take(np.flatnonzero(external.rows["site"] == site))
        drift[site] = model.drift(part.features, part.clusters())
        write_drift_page(drift[site], draft / "drift" / f"{safe_key(site)}.html", title=f"Site {site}")
    return drift


def _evaluate(
    inputs: Inputs, options: Options, result: SearchResult, model: Model, drift: "dict[str, Drift]"
) -> "Findings":
    from hoofbeat.report.findings import gather

    with parallel_config(n_jobs=options.jobs or -1):
        return gather(inputs.study, inputs.cohort, result, model.risk, drift)


def _register(
    run: Run, inputs: Inputs, options: Options, result: SearchResult, model: Model, summary: dict[str, Any]
) -> int:
    run.log_settings(inputs.study, options.effort)
    run.log_candidates(result.candidates, summary["candidates"])
    record_training_patients(inputs.study, inputs.cohort, run.info.run_id)
    return run.register(model)


def _report(findings: "Findings", draft: Path, version: int | None) -> None:
    from hoofbeat.report.writing import write_report

    write_report(findings, draft, version, draft / PATIENTS)


def _publish(run: Run, summary: dict[str, Any], draft: Path, out: Path) -> None:
    mark_used(summary, draft, decisions.sites_used(run.name))
    run.log_summary(summary)
    run.log_files(draft)
    with store.workspace_lock():  # so that, of two runs at once, one leaves both the results and the challenger
        run.is_kept = True
        publish(draft, out)
        run.make_challenger()
