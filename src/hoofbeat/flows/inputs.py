"""All that a training needs, and all that can be refused before it starts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from hoofbeat.cohort import Cohort, Note
from hoofbeat.data.source import source_of
from hoofbeat.errors import InputError
from hoofbeat.methods.trust import TRUST_VARIABLE
from hoofbeat.model.classifier_check import check_classifiers
from hoofbeat.registry.holdout import set_gate_aside
from hoofbeat.registry.tracking import check_destination
from hoofbeat.search.splits import Split, plan_splits
from hoofbeat.study.schema import Study
from hoofbeat.workspace import expectations_file

if TYPE_CHECKING:
    from hoofbeat.data.harmonising.rules import Rules
    from hoofbeat.data.records.rules import EventRules


@dataclass(frozen=True)
class Inputs:
    study: Study
    cohort: Cohort
    rules: "Rules | EventRules"
    splits: list[Split]


def read_cohort(study: Study, quick: bool = False) -> "tuple[Cohort, Rules | EventRules]":
    cohort, rules = source_of(study).cohort(expectations_file(study.name), quick)
    return set_gate_aside(cohort, study), rules


class SearchRefused(InputError):
    """The data was read and passed its checks, but the search cannot run on it."""

    def __init__(self, message: str, cohort: Cohort) -> None:
        super().__init__(message)
        self.cohort = cohort


def read_inputs(study: Study, quick: bool = False) -> Inputs:
    check_destination(study)
    suite = expectations_file(study.name)
    had_suite, cohort = suite.exists(), None
    try:
        cohort, rules = read_cohort(study, quick)
        splits, trust = plan_splits(cohort, study.search), check_classifiers(cohort, study.search)
    except InputError as error:
        if not had_suite:  # the corrected data must not be held to what was drafted from this
            suite.unlink(missing_ok=True)
        if cohort is None:
            raise
        raise SearchRefused(str(error), cohort) from None
    if trust:
        cohort = cohort.with_notes(Note(f"To open this study's models later, set {TRUST_VARIABLE}={','.join(trust)}"))
    return Inputs(study, cohort, rules, splits)
