"""The last stages of a training: registering the model, writing the report, and putting both in place."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hoofbeat.errors import InputError
from hoofbeat.flows.inputs import Inputs
from hoofbeat.flows.interruptions.attempt import Attempt
from hoofbeat.flows.orchestration.tasks import RunTask
from hoofbeat.flows.publishing import mark_used, write_summary
from hoofbeat.flows.watcher import Watcher
from hoofbeat.model.finished import Model
from hoofbeat.registry import decisions
from hoofbeat.registry.failures import StoreFailed, store_failures
from hoofbeat.registry.keys import safe_key
from hoofbeat.registry.pyfunc import held_rows_notes
from hoofbeat.registry.tracking import ATTEMPT, Run, tracked
from hoofbeat.registry.trained_on import link_model, record_training_patients
from hoofbeat.search.results import SearchResult

if TYPE_CHECKING:
    from hoofbeat.report.findings import Findings


@dataclass(frozen=True)
class Saving:
    attempt: Attempt
    inputs: Inputs
    effort: str
    result: SearchResult
    model: Model
    findings: "Findings"
    summary: dict[str, Any]
    watcher: Watcher
    started: float

    def save(self, stage: RunTask, tags: Mapping[str, str]) -> int:
        """Returns the new version. If MLflow fails, the results are written all the same, without a version."""
        try:
            with store_failures():
                with tracked(self.inputs.study.name, {**tags, ATTEMPT: self.attempt.begin_tracking()}) as run:
                    version = stage("Registering the model", self._register, run)
                    stage("Writing the report", self._report, version)
                    stage("Saving the results", self._log_results, run)
                self.attempt.commit(version)
        except StoreFailed as failure:
            if not self.attempt.is_committed:
                self._report(None)
                write_summary(self.summary, self.attempt.draft)
                with suppress(StoreFailed, InputError):  # a later command removes what was registered
                    self.attempt.commit(None)
            kept = f"The results are in {tags['results']}, and the next run will reuse the search."
            raise StoreFailed(f"{failure} {kept}") from None
        return version

    def _register(self, run: Run) -> int:
        run.log_settings(self.inputs.study, self.effort)
        run.log_candidates(self.result.candidates, self.summary["candidates"])
        record_training_patients(self.inputs.study, self.inputs.cohort, run.info.run_id)
        link_model(self.inputs.study.name, run.info.run_id, self.model)
        version = run.register(self.model)
        self.watcher.notes(held_rows_notes(self.model, f"{run.info.artifact_uri}/model"))
        return version

    def _report(self, version: int | None) -> None:
        write_pages(self.findings, self.attempt.draft, version)
        self.summary["model"] = {"name": self.inputs.study.name, "version": version, "digest": self.model.digest}
        self.summary["seconds"] = {"search": self.result.seconds, "total": time.perf_counter() - self.started}

    def _log_results(self, run: Run) -> None:
        mark_used(self.summary, self.attempt.draft, decisions.sites_used(run.name))
        run.log_summary(self.summary)
        run.log_files(self.attempt.draft)


def write_pages(findings: "Findings", folder: Path, version: int | None) -> None:
    """The report, and a page of drift and calibration for each external site that is large enough to be shown."""
    from hoofbeat.report.drift import write_drift_page
    from hoofbeat.report.writing import write_report

    write_report(findings, folder, version)
    validation = findings.results.validation
    for site in validation.shown_sites:
        write_drift_page(
            validation.drift[site.name],
            folder / "drift" / f"{safe_key(site.name)}.html",
            f"Site {site.name}",
            validation.cohort.take(site.rows),
            scored=site.on_sample_scale,
            measures=site.measures,
            is_rescaled=site.corrected,
        )
