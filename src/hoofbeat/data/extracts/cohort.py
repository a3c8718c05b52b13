"""From a study's extracts to its cohort."""

from dataclasses import dataclass, replace

from hoofbeat.cohort import Cohort, Note
from hoofbeat.data.extracts.assembling import assemble, choose_rows, drop_seen_comparators
from hoofbeat.data.extracts.drafting.draft import Draft, draft_rules
from hoofbeat.data.extracts.files import open_extracts
from hoofbeat.data.extracts.guards import (
    categories,
    copies,
    entries,
    left_out,
    missing_codes,
    outcomes,
    patients,
    row_numbers,
    strays,
    units,
    unusable,
    weights_and_times,
)
from hoofbeat.data.follow_up import without_lost
from hoofbeat.data.harmonising.rules import Rules
from hoofbeat.data.leaks import find_leaks
from hoofbeat.data.problems import Problem, first_explanations, refuse
from hoofbeat.study.schema import ExtractsStudy


@dataclass(frozen=True)
class Inspection:
    cohort: Cohort
    draft: Draft
    problems: list[Problem]


def read_extracts(study: ExtractsStudy) -> tuple[Cohort, Rules]:
    """Reads, harmonises and checks. It trains nothing and writes nothing.

    Besides its usual columns, `Cohort.rows` has `extract`, the place of the row's extract in the study, and `line`,
    the row's place in what `read_table` gives for that extract.
    """
    found = inspect_extracts(study)
    refuse(found.problems, study.data.ignore)
    return found.cohort, found.draft.rules


def inspect_extracts(study: ExtractsStudy) -> Inspection:
    """As `read_extracts`, but what the guards find is returned and not raised."""
    files = open_extracts(study)
    draft = draft_rules(study, files)
    parts = [choose_rows(file, draft.rules, study.data) for file in files]
    found = [*entries.check(study, draft, parts), *left_out.check(draft.rules, parts), *outcomes.check(study, parts)]
    found += weights_and_times.check(study.data, parts)
    drop_seen_comparators(parts)
    cohort = assemble(study, draft.rules, parts, draft.notes)
    copied, is_changed = copies.settle(study, parts, cohort)
    if is_changed:
        cohort = assemble(study, draft.rules, parts, draft.notes)
    followed, of_outcome = cohort, (study.data.outcome.column, *study.data.number_columns)
    if not any(isinstance(one, Problem) and one.column in of_outcome for one in found):
        followed = without_lost(cohort, study)
        found += [*find_leaks(followed, study.data.variables), *row_numbers.check(draft, parts)]
    found += [*patients.check(study, draft, parts, cohort), *copied, *strays.check(study, parts, cohort)]
    found += first_explanations(
        missing_codes.check(study, draft.rules, parts),
        [*units.check(study, draft.rules, parts), *categories.check(study, cohort)],
        unusable.check(study, draft.rules, parts),
    )
    notes = (*followed.notes, *(one for one in found if isinstance(one, Note)))
    return Inspection(replace(followed, notes=notes), draft, [one for one in found if isinstance(one, Problem)])
