"""Tables of the OMOP Common Data Model (5.3 or 5.4), exported as files, as people and records."""

import gzip
from dataclasses import replace
from functools import cache
from pathlib import Path

from hoofbeat.cohort import Note
from hoofbeat.data.records.formats.layouts import Feed, Layout, Part, settled
from hoofbeat.data.records.sql.database import Database, new_name, one_row
from hoofbeat.data.records.sql.files import files_at, open_file, reading
from hoofbeat.data.records.sql.sheets import NOTHING, Column, Sheet
from hoofbeat.errors import InputError, suggest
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


def omop_layout(database: Database, omop: Omop) -> Layout:
    folder = _Folder(database, omop.path)
    wanted = omop.sources or {table: Lookback() for table in TABLES if folder.files(table)}
    if unknown := [table for table in wanted if table not in TABLES]:
        raise InputError(
            f"`omop.sources` has {unknown[0]!r}.{suggest(unknown[0], TABLES)} The choices are {', '.join(TABLES)}."
        )
    if omop.descendants and not folder.files("concept_ancestor"):
        raise InputError(
            f"{omop.path} has no concept_ancestor table, so a concept's descendants cannot be found. Add it, or list "
            "every concept yourself and write `omop: {path: ..., descendants: false}`."
        )
    concepts = folder.select("concept", code="concept_id", label="concept_name", analyte="concept_code")
    ancestors = folder.select("concept_ancestor", ancestor="ancestor_concept_id", descendant="descendant_concept_id")
    sources = {table: _source(folder, table, lookback, concepts) for table, lookback in wanted.items()}
    people, notes = _people(folder, omop)
    return Layout(people, sources, ancestors if omop.descendants else None, notes)


def _is_bare_header(path: Path) -> bool:
    """A full export has a file for every table, also those with no rows."""
    if path.suffix.lower() in (".parquet", ".xlsx") or path.stat().st_size > _LONGEST_HEADER:
        return False
    with reading([path]), (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        return len(file.read().strip().splitlines()) < 2


class _Folder:
    def __init__(self, database: Database, path: Path) -> None:
        self.database, self.path = database, path
        self.sheets = cache(self._sheets)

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
        for sheet in self.sheets(table):
            texts = [
                _id(sheet.column(key)) if key.endswith("_id") else sheet.column(key).text for key in columns.values()
            ]
            selected = ", ".join(f'{text} AS "{alias}"' for alias, text in zip(columns, texts, strict=True))
            queries.append(f"SELECT {selected} FROM {sheet.relation}")
        with reading(self.files(table)):
            self.database.execute(f"CREATE TABLE {name} AS {' UNION ALL '.join(queries)}")
        return name

    def _sheets(self, table: str) -> list[Sheet]:
        if not self.files(table):
            raise InputError(f"{self.path} has no {table} table, such as {table}.csv or {table}.parquet.")
        return [open_file(self.database, file, is_vocabulary=table.startswith("concept")) for file in self.files(table)]


def _id(column: Column) -> str:
    """OMOP's IDs are whole numbers, which exports may write as 192671.0."""
    return f"TRY_CAST({column.sql} AS BIGINT)::VARCHAR"


def _people(folder: _Folder, omop: Omop) -> tuple[Feed, tuple[Note, ...]]:
    deaths = folder.select("death", patient="person_id", death="death_date")
    periods = folder.select(
        "observation_period",
        patient="person_id",
        start="observation_period_start_date",
        end="observation_period_end_date",
    )
    parts = []
    for sheet in folder.sheets("person"):
        year, month, day = (_id(sheet.get(f"{part}_of_birth")) for part in ("year", "month", "day"))
        month, day = (f"lpad(nullif({part}, '0'), 2, '0')" for part in (month, day))
        fields = {
            "patient": Column(_id(sheet.column("person_id"))),
            "sex": Column(f"(CASE {_id(sheet.column('gender_concept_id'))} {_SEXES} END)"),
            "birth": Column(f"({year} || coalesce('-' || {month} || coalesce('-' || {day}, ''), ''))"),
        } | ({"site": sheet.column(omop.site)} if omop.site else {})
        for table, keys in ((deaths, ["death"]), (periods, ["start", "end"])):
            if table:
                sheet = replace(
                    sheet, relation=f"{sheet.relation} LEFT JOIN {table} ON {table}.patient = {fields['patient'].sql}"
                )
                fields |= {key: Column(f'{table}."{key}"') for key in keys}
        parts.append(Part(sheet, fields))

    if not periods:
        return Feed(parts), ()
    known = folder.select("person", patient="person_id")
    (strays,) = one_row(folder.database, f"SELECT count(*) FROM {periods} ANTI JOIN {known} USING (patient)")
    note = Note("Observation periods that belong to nobody in the person table were ignored.", count=strays)
    return Feed(parts), (note,) if strays else ()


def _source(folder: _Folder, table: str, lookback: Lookback, concepts: str | None) -> Feed:
    concept, when = TABLES[table]
    parts = []
    for sheet in folder.sheets(table):
        day, moment = sheet.column(f"{when}_date"), sheet.get(f"{when}_datetime")
        fields = {"patient": Column(_id(sheet.column("person_id"))), "date": day}
        if moment is not NOTHING:
            fields["date"] = Column(f"coalesce({moment.text}, {day.text})")
        entry = {"code": f"nullif({_id(sheet.column(concept))}, '0')"}  # concept 0 is "no matching concept"
        if table == "measurement":
            sign = f"CASE {_id(sheet.get('operator_concept_id'))} {_OPERATORS} ELSE '' END"
            entry |= {
                "value": f"{sign} || {sheet.column('value_as_number').text}",
                "unit": sheet.get("unit_source_value").text,
            }
            if concepts:  # the code of a unit's concept is UCUM
                unit = f"nullif({_id(sheet.get('unit_concept_id'))}, '0')"
                sheet = replace(sheet, relation=f"{sheet.relation} LEFT JOIN {concepts} ON {concepts}.code = {unit}")
                entry["unit"] = f"coalesce({concepts}.analyte, {entry['unit']})"
        parts.append(Part(sheet, fields, (entry,)))
    features = ("presence", *LAB_SUMMARIES) if table == "measurement" else CODE_SUMMARIES
    return Feed(parts, lookback=settled(lookback, features, "omop"), names=concepts)
