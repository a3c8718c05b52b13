"""The OMOP tables of a database's schema: which tables and columns are fetched, and their copies as a folder."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from hoofbeat.cohort import Account, Note
from hoofbeat.data.databases.copies import Copies, Place, Request
from hoofbeat.data.records.formats.omop.folder import TABLES, Folder
from hoofbeat.data.records.sql.database import Database
from hoofbeat.data.records.sql.files import open_file
from hoofbeat.data.records.sql.raw_table import RawTable
from hoofbeat.errors import InputError
from hoofbeat.study.databases import table_label
from hoofbeat.study.sources import Omop

_RESULT = "value_as_number value_as_string value_as_concept_id value_source_value operator_concept_id"
_OF_ANY_SOURCE = f"person_id condition_status_concept_id {_RESULT} unit_concept_id unit_source_value"
_BIRTH = "year_of_birth month_of_birth day_of_birth birth_datetime"
_OF_PEOPLE = {
    "person": f"person_id gender_concept_id gender_source_value {_BIRTH}",
    "death": "person_id death_date death_datetime",
    "observation_period": "person_id observation_period_start_date observation_period_end_date",
}
_OF_VOCABULARY = {
    "concept": "concept_id concept_name concept_code domain_id vocabulary_id concept_class_id",
    "concept_ancestor": "ancestor_concept_id descendant_concept_id",
    "drug_strength": "drug_concept_id ingredient_concept_id",
}
COLUMNS = {
    **{table: f"{_OF_ANY_SOURCE} {code} {when}_date {when}_datetime" for table, (code, when) in TABLES.items()},
    **_OF_PEOPLE,
    **_OF_VOCABULARY,
}
"""All that `mapping` and `vocabulary` read of each table."""


def omop_requests(omop: Omop) -> Iterator[Request]:
    sources = [table for table in TABLES if table in (omop.sources or TABLES)]
    vocabulary = ["concept"] + ["concept_ancestor"] * (omop.descendants or "drug_exposure" in sources)
    for table in (*_OF_PEOPLE, *sources, *vocabulary, *["drug_strength"] * ("drug_exposure" in sources)):
        place, site = _place(omop, table), frozenset([omop.site] if omop.site and table == "person" else [])
        is_optional = table not in ("person", *(omop.sources or ()), omop.vocabulary_schema and "concept")
        label = table_label(place.variable, str(place.table))
        yield Request(place, label, site.union(COLUMNS[table].split()), site, is_optional)


def _place(omop: Omop, table: str) -> Place:
    schema = (table in _OF_VOCABULARY and omop.vocabulary_schema) or omop.cdm_schema
    return Place(str(omop.database), f"{schema}.{table}" if schema else table)


class Schema(Folder):
    def __init__(self, database: Database, omop: Omop, copies: Copies) -> None:
        self.database, self.path = database, table_label(str(omop.database), omop.cdm_schema or "")
        self.raw_tables = cache(self._raw_tables)
        self._copies = {table: copy for table in COLUMNS if (copy := copies.get(_place(omop, table)))}

    def has(self, table: str) -> bool:
        return table in self._copies

    def files(self, table: str) -> list[Path]:
        return [self._copies[table].label] if self.has(table) and self._copies[table].rows else []

    def unread(self, read: Collection[str], readable: Collection[str]) -> Iterator[Account | Note]:
        """A warehouse has many other tables, and counting their rows would be slow."""
        yield from ()

    def _raw_tables(self, table: str) -> list[RawTable]:
        if not self.files(table):
            raise InputError(f"The {table} table in {self.path} has no rows.")
        return [replace(open_file(self.database, self._copies[table].file), path=self._copies[table].label)]
