"""Tables of the OMOP Common Data Model (5.3 or 5.4), exported as files, as people and records."""

import gzip
from dataclasses import replace
from functools import cache
from pathlib import Path

from hoofbeat.cohort import Note
from hoofbeat.data.records.formats.mappings import (
    FileMapping,
    StudyMapping,
    TableMapping,
    check_source_names,
    with_defaults,
)
from hoofbeat.data.records.sql.database import Database, new_name, one_row
from hoofbeat.data.records.sql.files import files_at, open_file, reading
from hoofbeat.data.records.sql.raw_table import NO_COLUMN, Column, RawTable
from hoofbeat.errors import InputError
from hoofbeat.study.sources import CODE_SUMMARIES, LAB_SUMMARIES, Lookback, Omop

TABLES = {
    "condition_occurrence": ("condition_concept_id", "condition_start"),
    "drug_exposure": ("drug_concept_id", "drug_exposure_start"),
    "procedure_occurrence": ("procedure_concept_id", "procedure"),
    "measurement": ("measurement_concept_id", "measurement"),
    "observation": ("observation_concept_id", "observation"),
    "device_exposure": ("device_concept_id", "device_exposure_start"),
    "visit_occurrence": ("visit_concept_id", "visit_start"),
}
_LONGEST_HEADER = 2000
_SEXES = "WHEN '8507' THEN 'male' WHEN '8532' THEN 'female'"
_OPERATORS = "WHEN '4171756' THEN '<' WHEN '4171754' THEN '<=' WHEN '4172704' THEN '>' WHEN '4171755' THEN '>='"


def map_omop(database: Database, omop: Omop) -> StudyMapping:
    folder = _Folder(database, omop.path)
    wanted = omop.sources or {table: Lookback() for table in TABLES if folder.files(table)}
    check_source_names("omop.sources", wanted, TABLES)
    if omop.descendants and not folder.files("concept_ancestor"):
        raise InputError(
            f"{omop.path} has no concept_ancestor table, so a concept's descendants cannot be found. Add it, or list "
            "every concept yourself and write `omop: {path: ..., descendants: false}`."
        )
    concepts = folder.select("concept", code="concept_id", label="concept_name", analyte="concept_code")
    ancestors = folder.select("concept_ancestor", ancestor="ancestor_concept_id", descendant="descendant_concept_id")
    sources = {table: _source(folder, table, lookback, concepts) for table, lookback in wanted.items()}
    return StudyMapping(_people(folder, omop), sources, ancestors if omop.descendants else None)


def _is_bare_header(path: Path) -> bool:
    """A full export has a file for every table, also those with no rows."""
    if path.suffix.lower() in (".parquet", ".xlsx") or path.stat().st_size > _LONGEST_HEADER:
        return False
    with reading([path]), (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        return len(file.read().strip().splitlines()) < 2


class _Folder:
    def __init__(self, database: Database, path: Path) -> None:
        self.database, self.path = database, path
        self.raw_tables = cache(self._raw_tables)

    def files(self, table: str) -> list[Path]:
        """A table is a file, or a folder of files, with its name in any letter case."""
        if not self.path.is_dir():
            raise InputError(f"There is no folder {self.path}. `omop` names the folder that holds the tables.")
        found = sorted(path for path in self.path.iterdir() if path.name.lower().partition(".")[0] == table)
        if len({tuple(path.suffixes[-1:]) for path in found}) > 1:
            raise InputError(
                f"{self.path} holds {table} in two formats, {found[0].name} and {found[-1].name}. Keep one."
            )
        return [file for path in found for file in files_at(path) if not _is_bare_header(file)]

    def select(self, table: str, **columns: str) -> str | None:
        """Some columns of an optional table, as text."""
        if not self.files(table):
            return None
        name, queries = new_name(table), []
        for raw in self.raw_tables(table):
            texts = [_id(raw.column(key)) if key.endswith("_id") else raw.column(key).text for key in columns.values()]
            selected = ", ".join(f'{text} AS "{alias}"' for alias, text in zip(columns, texts, strict=True))
            queries.append(f"SELECT {selected} FROM {raw.relation}")
        with reading(self.files(table)):
            self.database.execute(f"CREATE TABLE {name} AS {' UNION ALL '.join(queries)}")
        return name

    def _raw_tables(self, table: str) -> list[RawTable]:
        if not self.files(table):
            raise InputError(f"{self.path} has no {table} table, such as {table}.csv or {table}.parquet.")
        return [open_file(self.database, file, is_vocabulary=table.startswith("concept")) for file in self.files(table)]


def _id(column: Column) -> str:
    """OMOP's IDs are whole numbers, which exports may write as 192671.0."""
    return f"TRY_CAST({column.sql} AS BIGINT)::VARCHAR"


def _people(folder: _Folder, omop: Omop) -> TableMapping:
    deaths = folder.select("death", patient="person_id", death="death_date")
    periods = folder.select(
        "observation_period",
        patient="person_id",
        start="observation_period_start_date",
        end="observation_period_end_date",
    )
    files = []
    for raw in folder.raw_tables("person"):
        year, month, day = (_id(raw.get(f"{unit}_of_birth")) for unit in ("year", "month", "day"))
        month, day = (f"lpad(nullif({number}, '0'), 2, '0')" for number in (month, day))
        fields = {
            "patient": Column(_id(raw.column("person_id"))),
            "sex": Column(f"(CASE {_id(raw.column('gender_concept_id'))} {_SEXES} END)"),
            "birth": Column(f"({year} || coalesce('-' || {month} || coalesce('-' || {day}, ''), ''))"),
        } | ({"site": raw.column(omop.site)} if omop.site else {})
        for table, keys in ((deaths, ["death"]), (periods, ["start", "end"])):
            if table:
                raw = replace(
                    raw, relation=f"{raw.relation} LEFT JOIN {table} ON {table}.patient = {fields['patient'].sql}"
                )
                fields |= {key: Column(f'{table}."{key}"') for key in keys}
        files.append(FileMapping(raw, fields))

    if not periods:
        return TableMapping(files)
    known = folder.select("person", patient="person_id")
    (strays,) = one_row(folder.database, f"SELECT count(*) FROM {periods} ANTI JOIN {known} USING (patient)")
    note = Note("Observation periods that belong to nobody in the person table were ignored.", count=strays)
    return TableMapping(files, notes=(note,) if strays else ())


def _source(folder: _Folder, table: str, lookback: Lookback, concepts: str | None) -> TableMapping:
    concept, when = TABLES[table]
    files = []
    for raw in folder.raw_tables(table):
        day, moment = raw.column(f"{when}_date"), raw.get(f"{when}_datetime")
        fields = {"patient": Column(_id(raw.column("person_id"))), "date": day}
        if moment is not NO_COLUMN:
            fields["date"] = Column(f"coalesce({moment.text}, {day.text})")
        record = {"code": f"nullif({_id(raw.column(concept))}, '0')"}  # concept 0 is "no matching concept"
        if table == "measurement":
            sign = f"CASE {_id(raw.get('operator_concept_id'))} {_OPERATORS} ELSE '' END"
            record |= {
                "value": f"{sign} || {raw.column('value_as_number').text}",
                "unit": raw.get("unit_source_value").text,
            }
            if concepts:  # the code of a unit's concept is UCUM
                unit = f"nullif({_id(raw.get('unit_concept_id'))}, '0')"
                raw = replace(raw, relation=f"{raw.relation} LEFT JOIN {concepts} ON {concepts}.code = {unit}")
                record["unit"] = f"coalesce({concepts}.analyte, {record['unit']})"
        files.append(FileMapping(raw, fields, (record,)))
    features = ("presence", *LAB_SUMMARIES) if table == "measurement" else CODE_SUMMARIES
    return TableMapping(files, lookback=with_defaults(lookback, features, "omop"), code_names=concepts)
