"""A study's extracts as a finished model reads them. What only a training would mind is not checked."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from hoofbeat.cohort import Cohort, Note
from hoofbeat.data.expectations import apply_expectations
from hoofbeat.data.extracts.assembling import CohortPart, assemble, choose_rows
from hoofbeat.data.extracts.drafting.draft import Draft, draft_rules
from hoofbeat.data.extracts.files import ExtractFile, open_extracts
from hoofbeat.data.extracts.guards import (
    entries,
    left_out,
    missing_codes,
    outcomes,
    patients,
    units,
    unusable,
    weights_and_times,
)
from hoofbeat.data.harmonising import criteria, harmonise
from hoofbeat.data.harmonising.local_rules import local_rules
from hoofbeat.data.harmonising.rules import Rules
from hoofbeat.data.leaks import find_leaks
from hoofbeat.data.problems import Problem, first_explanations, listed, refuse
from hoofbeat.data.source import ModelCohort
from hoofbeat.data.variables import NamedVariable
from hoofbeat.errors import InputError
from hoofbeat.study.schema import ExtractsStudy
from hoofbeat.study.variables import Derivation


def read_for_model(study: ExtractsStudy, rules: Rules, suite_path: Path) -> ModelCohort:
    """The study's own rules choose the rows, and the model's give their features."""
    files, rules = open_extracts(study), local_rules(rules, study.data)
    study, notes = _without_training_keys(study, files, rules)
    try:
        draft = draft_rules(study, files)
    except InputError as error:
        raise InputError(str(error).replace("development extract", "extract")) from None
    own_parts = [choose_rows(file, draft.rules, study.data) for file in files]
    own = assemble(study, draft.rules, own_parts, [])
    problems, found = _check_rows(study, draft, own_parts, own)
    refuse(problems)

    parts = [_read_again(part, rules) for part in own_parts]
    inputs = rules.model_copy(update={"include": {}, "exclude": {}}).restricted_to(one.name for one in rules.predictors)
    plain = replace(study, subgroups=(), search=study.search.model_copy(update={"baselines": (), "scores": ()}))
    cohort = assemble(plain, rules, parts, [*notes, *found])
    cohort = cohort.with_notes(*_check_inputs(study, inputs, parts, cohort))
    cohort = cohort.with_notes(*apply_expectations(cohort.features, suite_path, rules, written_only=True))

    named = own.features.dense.filter([*study.subgroups, *study.search.baseline_variables])
    stated = [{*part.table.stated_units, *part.table.absent} for part in parts]
    return ModelCohort(replace(cohort, extras=named.join(own.extras)), own.features, set.intersection(*stated))


def _without_training_keys(
    study: ExtractsStudy, files: list[ExtractFile], rules: Rules
) -> tuple[ExtractsStudy, list[Note]]:
    """A study may be a copy of the developers', and so name columns that this hospital lacks."""
    data, known = study.data, {rule.name for rule in rules.variables}

    def is_there(name: str) -> bool:
        spellings = NamedVariable(name, data.entry(name)).spellings()
        return any(file.columns.find(name) or file.columns.match({name: spellings}) for file in files)

    derive: dict[str, Derivation] = {}
    for name, how in data.derive.items():
        if name not in rules.derived or all(source in derive or is_there(source) for source in how.sources):
            derive[name] = how
    variables = {name: entry for name, entry in data.variables.items() if name in derive or is_there(name)}
    ignore = tuple(name for name in data.ignore if name in derive or is_there(name))
    idle = [name for name in data.variables if name not in variables and name not in known]
    notes = [Note(f"`variables` names {listed(idle)}, which no extract has and the model does not read.", "warning")]
    data = data.model_copy(update={"variables": variables, "ignore": ignore, "derive": derive, "predictors": ()})
    no_panel: dict[str, object] = {"expert": (), "forced": (), "ordered_together": {}, "costs": {}}
    search = study.search.model_copy(update=no_panel | {"folds": 2, "holdout": None})
    return replace(study, data=data, search=search), notes * bool(idle)


def _check_rows(
    study: ExtractsStudy, draft: Draft, parts: list[CohortPart], cohort: Cohort
) -> tuple[list[Problem], list[Note]]:
    found = [*entries.check(study, draft, parts), *left_out.check(draft.rules, parts)]
    found += [*outcomes.check(study, parts, is_training=False), *weights_and_times.check(study.data, parts)]
    found += patients.check(study, replace(draft, linking=None), parts, cohort) if not study.external else []
    compared = draft.rules.restricted_to([*study.search.baseline_variables, *study.subgroups])
    found += missing_codes.check(study, compared.model_copy(update={"variables": tuple(compared.predictors)}), parts)
    columns = {study.data.patient, study.data.date, study.data.outcome.column, *draft.rules.include}
    return (
        [one for one in found if isinstance(one, Problem)],
        [one for one in found if isinstance(one, Note) and one.variable and one.variable in columns],
    )


def _read_again(part: CohortPart, rules: Rules) -> CohortPart:
    """The same rows, with the model's values and the notes on those."""
    table = harmonise(part.file.table, rules, part.file.extract)
    if rules.inputs and len(table.absent) == len(rules.inputs) and part.kept.any():
        raise InputError(
            f"{table.columns.source} has none of the model's inputs: {listed(table.absent)}. Give its extract a"
            " `rename`. `hoofbeat init FILE --model FOLDER` drafts one."
        )
    notes = [note for note in part.notes if note.variable is None] + part.notes_on(table)
    given = {name: values for name, values in table.values.items() if name in table.sources}
    for name, kept, fails in criteria.failures(rules, given):
        text = f"The model was made for patients with {kept}, and these are not. `include` can leave them out."
        notes += [Note(text, "warning", site, name, len(rows)) for site, rows in part.by_site(np.flatnonzero(fails))]
    return replace(part, table=table, notes=notes)


def _check_inputs(study: ExtractsStudy, rules: Rules, parts: list[CohortPart], cohort: Cohort) -> list[Note]:
    followed = cohort.take(~cohort.rows["lost"].to_numpy())
    leaks = find_leaks(followed, study.data.variables) if len(set(followed.outcome)) > 1 else ()
    guards = [guard.check(study, rules, parts) for guard in (missing_codes, units, unusable)]
    found = list(first_explanations(*guards, leaks))
    refuse([one for one in found if isinstance(one, Problem)], study.data.ignore)
    return [one for one in found if isinstance(one, Note)]
