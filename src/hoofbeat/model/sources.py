"""The one door from a study to its cohort, whether it has extracts or dated records."""

from dataclasses import replace
from pathlib import Path

from hoofbeat.cohort import Cohort
from hoofbeat.data.harmonising.rules import Rules
from hoofbeat.data.records.rules import EventRules
from hoofbeat.study.records import RecordsDesign
from hoofbeat.study.schema import Study


def load_cohort(study: Study, suite_path: Path) -> tuple[Cohort, Rules | EventRules]:
    """The checked cohort, and the rules that turn new data into the same features."""
    if isinstance(study.data, RecordsDesign):
        from hoofbeat.data.records.cohort import build_cohort

        return build_cohort(study, suite_path)

    from hoofbeat.data.expectations import check_expectations
    from hoofbeat.data.extracts.cohort import read_extracts

    cohort, rules = read_extracts(study)
    notes = check_expectations(cohort, rules, suite_path)
    return replace(cohort, notes=(*cohort.notes, *notes)), rules
