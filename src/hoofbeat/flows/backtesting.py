"""Adds the backtest of screening to a training's findings."""

from dataclasses import replace
from typing import Any, cast

from hoofbeat.cohort import Note
from hoofbeat.data.records.rules import EventRules
from hoofbeat.errors import InputError
from hoofbeat.flows.inputs import Inputs
from hoofbeat.flows.watcher import Watcher
from hoofbeat.model.backtest import backtest
from hoofbeat.model.finished import Model
from hoofbeat.report.findings import Findings
from hoofbeat.report.sections.backtest import backtest_answer, backtest_section, backtest_summary
from hoofbeat.search.results import SearchResult
from hoofbeat.study.schema import RecordsStudy


def add_backtest(
    findings: Findings, inputs: Inputs, result: SearchResult, model: Model, watcher: Watcher
) -> tuple[Findings, dict[str, Any]]:
    """The findings with its section, and its part of the summary. Nothing in it changes the model."""
    study, reason = cast(RecordsStudy, inputs.study), "The records have no date with a whole horizon after it."
    try:
        found = backtest(study, inputs.cohort, cast(EventRules, inputs.rules), result, model)
    except InputError as error:  # a fault in records that the cohort does not use must not cost the model
        found, reason = None, str(error)
    if found is None:
        watcher.notes([Note(f"Screening was not backtested. {reason}", "warning")])
        return findings, {}
    after = [section.key for section in findings.sections].index("performance") + 1
    sections = [*findings.sections[:after], backtest_section(found, study.policy), *findings.sections[after:]]
    answers = [findings.answers[0], backtest_answer(found, study.policy), *findings.answers[1:]]
    return replace(findings, sections=sections, answers=answers), {"backtest": backtest_summary(found)}
