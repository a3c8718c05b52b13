"""Scores a file. The model's contract says what the values mean, and today's study only how the file is written."""

from pathlib import Path

import pandas as pd

from hoofbeat.cohort import Note
from hoofbeat.data.expectations import apply_expectations
from hoofbeat.data.extracts.new_files import refuse_unusable_columns
from hoofbeat.data.harmonising.rules import Rules
from hoofbeat.data.names import name_key
from hoofbeat.data.problems import listed
from hoofbeat.data.source import ALL_SITES, source_of
from hoofbeat.errors import InputError
from hoofbeat.model.finished import Model
from hoofbeat.model.misreading import refuse_misread_inputs
from hoofbeat.model.reasons import reasons_for_rows
from hoofbeat.study.schema import Study


def score_file(
    model: Model,
    study: Study,
    path: Path,
    site: str | None,
    suite_path: Path,
    allow_absent: bool = False,
    reasons: bool = False,
) -> tuple[pd.DataFrame, list[Note]]:
    """One row for each row of the file, in order, with its number there and its patient."""
    source, rules = source_of(study), model.require_extracts()
    batch, table = source.read_file(rules, path, site)
    # The study's own files were accepted as they are, and a hospital may simply not run a test.
    is_own = any(own.resolve() == path.resolve() for own in source.files())
    if table.absent and not (allow_absent or is_own):
        raise InputError(
            f"{path.name} has no column for {listed(table.absent)}. If it has other names for them, give its"
            " extract a `rename` in the study file and pass --site. If they are not known, pass --allow-absent."
        )
    refuse_unusable_columns(table, study.data.max_unusable)
    refuse_misread_inputs(model, table.features, table.stated_units, said_to_differ(model, study), path.name)
    notes = apply_expectations(table.features, suite_path, rules, None if batch.site == ALL_SITES else batch.site)
    risks = model.score(table, table.absent)
    if reasons:
        risks["reasons"] = reasons_for_rows(model, table.features)
    if table.patient is not None:
        risks.insert(0, "patient", table.patient)
    risks.insert(0, "row", table.row_numbers)
    return risks, [*table.notes, *notes]


def said_to_differ(model: Model, study: Study) -> set[str]:
    """The model's names for the variables that the study marks with `sites_differ`."""
    keys = {name_key(name) for name, entry in study.data.variables.items() if entry.sites_differ}
    rules = model.contract.rules
    known = rules.variables if isinstance(rules, Rules) else rules.labs.values()
    return {rule.name for rule in known if keys & {name_key(rule.name), *rule.aliases}}
