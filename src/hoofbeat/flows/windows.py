"""Repeats a study of dated records over several look-back windows."""

from dataclasses import replace
from typing import cast

from hoofbeat.data.records.cohort import cohorts_by_window
from hoofbeat.errors import InputError
from hoofbeat.flows.variants import Variants, with_section
from hoofbeat.report.findings import Findings
from hoofbeat.report.sections.windows import windows
from hoofbeat.study.schema import RecordsStudy


def compare_windows(findings: Findings, variants: Variants) -> Findings:
    study, own, search = cast(RecordsStudy, variants.inputs.study), variants.inputs.cohort, findings.results.search
    assert search is not None
    lengths = sorted(set(study.data.windows))
    by_window = {}
    for window, cohort in zip(lengths, cohorts_by_window(study, lengths), strict=True):
        if not cohort.rows[["patient", "outcome"]].equals(own.rows[["patient", "outcome"]]):
            raise InputError("The study's files changed while it was training. Run it again.")
        cohort = replace(cohort, rows=own.rows)  # these know which rows are kept for the gate
        by_window[window] = variants.search(cohort).held_out
    return with_section(findings, windows(search, by_window))
