"""Lines of the study file that name a column which an extract lacks, and columns that the study never uses."""

from collections.abc import Iterator

import numpy as np

from hoofbeat.cohort import Note
from hoofbeat.data.cells import filled_texts
from hoofbeat.data.extracts.assembling import CohortPart
from hoofbeat.data.extracts.drafting.aligning import reserved_columns
from hoofbeat.data.extracts.drafting.draft import Draft
from hoofbeat.data.harmonising.findings import listed_rows
from hoofbeat.data.harmonising.sourcing import key_for
from hoofbeat.data.problems import Problem, ignore_line, listed, yaml_text
from hoofbeat.errors import suggest
from hoofbeat.study.schema import ExtractsStudy


def check(study: ExtractsStudy, draft: Draft, parts: list[CohortPart]) -> Iterator[Problem | Note]:
    for part in parts:
        if part.file.shapes_rules.any():
            folds = study.search.fold_column
            sources = {
                f"derive.{name}": how.part
                for name, how in draft.rules.derived.items()
                if how.part not in part.table.values and name in study.data.derive
            }
            # A `header` is the study's own list of the file's columns, so an ID that it lacks is no oversight.
            has_no_ids = part.file.extract.header and any(other.table.patient is not None for other in parts)
            patient = None if has_no_ids else study.data.patient
            for key, name in {"patient": patient, "date": study.data.date, "folds": folds, **sources}.items():
                if name:
                    part.file.require(name, key)
        else:
            yield from _unused_columns(study, draft, part)
        if study.data.patient and part.table.patient is None:
            text = "There is no such column, so each row counts as a patient, and nothing shows who is also elsewhere."
            yield Note(text, "warning", part.file.sites.texts[0], study.data.patient)
        yield from _idle_entries(draft, part)
        yield from _bad_dates(study, part)
    for group, kind in draft.unfit.items():
        if kind == "units":
            file = next(iter(group.columns))
            line = f"`units: {{VARIABLE: {yaml_text(group.name)}}}`"
            fix = f"Say whose, with {line} in its extract, or add {ignore_line(group.name)}."
            yield Problem(
                "it holds units, but the study does not say of which variable.", fix, file.sites.texts[0], group.name
            )


def _idle_entries(draft: Draft, part: CohortPart) -> Iterator[Problem]:
    """A unit declared for a misspelt name would leave the values unconverted."""
    table, extract = part.table, part.file.extract
    rule_of = {table.sources.get(rule.name): rule for rule in draft.rules.variables}
    for key, entries in (("units", extract.units), ("recode", extract.recode)):
        used = {key_for(entries, column, rule_of.get(column)) for column in table.columns.all} if entries else set()
        for name in entries:
            if name not in used and name not in draft.rules.ignored:
                hint = suggest(name, [column.name for column in table.columns.all])
                cause = f"`{key}` names {name!r}, but {extract.path.name} has no such column.{hint}"
                yield Problem(cause, "Correct the name, or remove it from the extract's entry.", extract.site_name)


def _unused_columns(study: ExtractsStudy, draft: Draft, part: CohortPart) -> Iterator[Note]:
    used = {column.name for column in (*part.table.sources.values(), *reserved_columns(study, part.file))}
    known = used.union(draft.rules.ignored)
    if unused := [column.name for column in part.table.columns.all if column.name not in known]:
        text = (
            f"No development site has these columns, so they are not used: {listed(unused)}. `rename` can align them."
        )
        yield Note(text, "warning" if part.table.absent else "info", part.file.sites.texts[0])


def _bad_dates(study: ExtractsStudy, part: CohortPart) -> Iterator[Problem | Note]:
    table = part.table
    if not study.data.date or table.date is None or not (column := table.columns.find(study.data.date)):
        return
    filled = filled_texts(column.cells).codes >= 0
    totals = {site: len(rows) for site, rows in part.by_site(np.flatnonzero(filled))}
    for site, rows in part.by_site(np.flatnonzero(filled & np.isnat(table.date))):
        where = listed_rows(table.row_numbers[rows])
        if len(rows) > max(study.data.max_unusable * totals[site], 2):
            fix = "Write dates as 2018-07-21, or give its extract `dates: day_first` or `dates: month_first`."
            yield Problem(f"{len(rows):,} of {totals[site]:,} values are no dates ({where}).", fix, site, column.header)
        else:
            yield Note("No possible date, so left missing.", "warning", site, column.header, len(rows), where)
