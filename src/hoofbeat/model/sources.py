"""The one door from a study to its cohort, whether it has extracts or dated records."""

from dataclasses import replace
from pathlib import Path

from hoofbeat.cohort import Cohort
from hoofbeat.events.rules import EventRules
from hoofbeat.intake.rules import Rules
from hoofbeat.study.schema import Study


def load_cohort(study: Study, suite_path: Path) -> tuple[Cohort, Rules | EventRules]:
    """The checked cohort, and the rules that turn new data into the same features."""
    if study.has_records:
        from hoofbeat.events.cohort import build_cohort

        return build_cohort(study, suite_path)

    from hoofbeat.intake.expectations import check_expectations
    from hoofbeat.intake.extracts import read_extracts

    cohort, rules = read_extracts(study)
    notes = check_expectations(cohort, rules, suite_path)
    return replace(cohort, notes=(*cohort.notes, *notes)), rules
