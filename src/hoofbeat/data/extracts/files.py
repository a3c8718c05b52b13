"""Opens a study's extracts, and says for each row which site it is from and whether it is for development."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from hoofbeat.cohort import Note
from hoofbeat.data.cells import Texts, filled_texts, identifiers
from hoofbeat.data.databases.copies import Place, Request, copies_of
from hoofbeat.data.extracts.people import are_personal_names, not_a_site
from hoofbeat.data.harmonising.columns import Column, Columns
from hoofbeat.data.harmonising.deriving import add_text_parts
from hoofbeat.data.harmonising.findings import listed_rows
from hoofbeat.data.harmonising.outcomes import labels_of
from hoofbeat.data.harmonising.sourcing import outcome_cells, recoded
from hoofbeat.data.names import category_label, without_point_zero
from hoofbeat.data.patients import drawn_by_lot, in_one_case, label_patients
from hoofbeat.data.problems import listed
from hoofbeat.data.reading import read_table, row_numbers
from hoofbeat.errors import InputError, suggest
from hoofbeat.study.extracts import Extract
from hoofbeat.study.schema import ExtractsStudy


@dataclass(eq=False)
class ExtractFile:
    """An extract as it was read, with each row's site, patient and role."""

    extract: Extract
    table: pd.DataFrame
    columns: Columns
    sites: Texts
    is_external: np.ndarray
    is_comparator: np.ndarray
    shapes_rules: np.ndarray
    """The only rows that decide what the variables are: none that is external, a comparator or a gate patient's."""
    patients: pd.Series
    """The file's IDs at first, and a label for every row once all extracts are open."""
    notes: list[Note] = field(default_factory=list)

    def require(self, name: str, key: str) -> Column:
        return _require(self.columns, name, key)


@contextmanager
def extract_reader(study: ExtractsStudy) -> Iterator[Callable[[Extract], pd.DataFrame]]:
    """Reads any of the study's extracts, from its file or from its database."""
    requests = [
        Request(Place.of(one), one.shown_as(one.site or "extract")) for one in study.data.extracts if one.database
    ]
    with copies_of(study.name, requests) as copies:
        yield lambda one: read_table(one.path, one, copy=copies[Place.of(one)].file if one.database else None)


def open_extracts(study: ExtractsStudy) -> list[ExtractFile]:
    seen = [(one.path.resolve(), Place.of(one) if one.database else one.sheet) for one in study.data.extracts]
    if twice := next((path for path, part in seen if seen.count((path, part)) > 1), None):
        raise InputError(f"`extracts` lists {twice.name} twice. If it holds several sites, use `site_column`.")
    # A site is spelt as the study spells it, since others look it up by that name.
    spellings = {site_key(name): name for name in (*study.gate.sites, *study.external)}
    with extract_reader(study) as read:
        files = [_open(extract, read(extract), study, spellings) for extract in study.data.extracts]
    sites = list(dict.fromkeys(site for file in files for site in file.sites.texts))
    for key, names in (("external", study.external), ("gate.sites", study.gate.sites)):
        for name in names:
            if spellings[site_key(name)] not in sites:
                raise InputError(
                    f"`{key}` names {name!r}, which is no site.{suggest(name, sites)} The sites are {listed(sites)}."
                )
    _identify_patients(study, files)
    if not any(file.shapes_rules.any() for file in files):
        raise InputError("No rows are left to develop a model on. Take at least one site out of `external` or `gate`.")
    return files


def site_key(name: str) -> str:
    return " ".join(category_label(name).replace("_", " ").split())


def sites_in(column: Column, extract: Extract) -> Texts:
    return filled_texts(recoded(column, extract)).relabel(without_point_zero)


def _open(extract: Extract, table: pd.DataFrame, study: ExtractsStudy, spellings: dict[str, str]) -> ExtractFile:
    columns = Columns(table, extract.rename, extract.path.name)
    for old in extract.rename:
        if old not in columns.renamed:
            headers = [column.header for column in columns.all]
            raise InputError(f"{columns.source} has no column {old!r} to `rename`.{suggest(old, headers)}")
    add_text_parts(columns, study.data.derive)
    sites = _sites(extract, table, columns)
    sites = sites.relabel(lambda site: spellings.setdefault(site_key(site), site))
    external, gate = ({site_key(name) for name in names} for names in (study.external, study.gate.sites))
    is_external = sites.spread([site_key(site) in external for site in sites.texts], False)
    is_gate = sites.spread([site_key(site) in gate for site in sites.texts], False)
    outcomes = outcome_cells(_require(columns, study.data.outcome.column, "outcome"), extract, study.data.outcome)
    comparators = labels_of(study.data.outcome.comparators)
    is_comparator = outcomes.spread([category_label(text) in comparators for text in outcomes.texts], False)
    column = columns.find(study.data.patient) if study.data.patient else None
    ids = identifiers(column.cells) if column else pd.Series(None, range(len(table)), dtype="str")
    shapes_rules = ~(is_external | is_gate | is_comparator)
    return ExtractFile(extract, table, columns, sites, is_external, is_comparator, shapes_rules, ids)


def _identify_patients(study: ExtractsStudy, files: list[ExtractFile]) -> None:
    """Labels every row, and takes all rows of the gate's patients out of those that shape the rules."""
    ids = pd.concat([file.patients for file in files], ignore_index=True)
    sites = pd.concat([file.sites.to_series() for file in files], ignore_index=True)
    labels = label_patients(ids, sites, study.data.patient_ids == "per_site")
    patients = in_one_case(labels) if study.data.patient else labels
    if changed := int((patients != labels).sum()):
        text = "IDs that differ only in letter case count as one patient."
        files[0].notes.append(Note(text, variable=study.data.patient, count=changed))
    is_gate = patients.isin(patients[sites.isin(study.gate.sites)]).to_numpy()
    if study.gate.fraction:
        is_gate = is_gate | drawn_by_lot(patients, study.gate.fraction, study.name)
    start = 0
    for file in files:
        rows = slice(start, start := start + len(file.table))
        file.patients = patients.iloc[rows].reset_index(drop=True)
        file.shapes_rules &= ~is_gate[rows]


def _sites(extract: Extract, table: pd.DataFrame, columns: Columns) -> Texts:
    if not extract.site_column:
        return Texts(np.zeros(len(table), dtype=int), [extract.site_name])
    column = _require(columns, extract.site_column, "site_column")
    sites = sites_in(column, extract)
    if are_personal_names(column.name, sites.texts):
        raise InputError(not_a_site(column.name))
    if (blank := sites.codes < 0).any():
        raise InputError(
            f"{extract.path.name}, column {column.header!r}: the site is blank in "
            f"{listed_rows(row_numbers(table)[blank])}. Fill it in, since it decides what a row is used for."
        )
    return sites


def _require(columns: Columns, name: str, key: str) -> Column:
    if column := columns.find(name):
        return column
    names = [column.name for column in columns.all]
    hint = suggest(name, names) or f" It has {len(names)} columns."
    raise InputError(
        f"{columns.source} has no column {name!r}, which `{key}` names.{hint} If this file calls it something else, "
        "add `rename: {that name: " + name + "}` to its extract."
    )
