"""Repeats a study of dated records over several look-back windows."""

from dataclasses import replace
from pathlib import Path
from typing import cast

from hoofbeat.data.records.cohort import cohorts_by_window
from hoofbeat.errors import InputError
from hoofbeat.flows.inputs import Inputs
from hoofbeat.flows.options import Options
from hoofbeat.report.findings import Findings
from hoofbeat.report.search_account import SearchAccount
from hoofbeat.report.sections.windows import windows
from hoofbeat.search.nested import run_search
from hoofbeat.search.workers.progress import Progress
from hoofbeat.study.schema import RecordsStudy


def compare_windows(findings: Findings, inputs: Inputs, options: Options, store: Path, progress: Progress) -> Findings:
    """The findings with the comparison added. Nothing in it changes the model."""
    study, own, search = cast(RecordsStudy, inputs.study), inputs.cohort, findings.results.search
    assert search is not None
    lengths = sorted(set(study.data.windows))
    splits = [split for split in inputs.splits if split.scheme != "site"]
    by_window = {}
    for window, cohort in zip(lengths, cohorts_by_window(study, lengths), strict=True):
        if not cohort.rows[["patient", "outcome"]].equals(own.rows[["patient", "outcome"]]):
            raise InputError("The study's files changed while it was training. Run it again.")
        cohort = replace(cohort, rows=own.rows)  # these know which rows are kept for the gate
        # The study's own window is not searched again: its tasks are in the store.
        result = run_search(
            cohort, splits, study.search, options.effort, options.jobs, options.scheduler, store, progress
        )
        by_window[window] = SearchAccount(cohort, study.search, result).held_out
    after = max(at for at, section in enumerate(findings.sections) if section.key in ("model", "records")) + 1
    sections = [*findings.sections[:after], windows(search, by_window), *findings.sections[after:]]
    return replace(findings, sections=sections)
