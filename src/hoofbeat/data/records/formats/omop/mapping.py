"""Which columns of the tables are the people and their records."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import starmap

from hoofbeat.cohort import Account, Note
from hoofbeat.data.databases.copies import Copies
from hoofbeat.data.records.formats.mappings import (
    FileMapping,
    LeftOut,
    RecordColumns,
    StudyMapping,
    TableMapping,
    check_source_names,
    with_defaults,
)
from hoofbeat.data.records.formats.omop.folder import TABLES, Folder, integer, whole_number
from hoofbeat.data.records.formats.omop.schema import Schema
from hoofbeat.data.records.formats.omop.vocabulary import Vocabulary, load_ingredients, load_vocabulary
from hoofbeat.data.records.sql.database import Database, literal, one_row
from hoofbeat.data.records.sql.raw_table import NO_COLUMN, Column, RawTable
from hoofbeat.errors import InputError
from hoofbeat.study.sources import CODE_SUMMARIES, LAB_SUMMARIES, Lookback, Omop, Summary

_WITH_RESULTS: dict[str, tuple[Summary, ...]] = {
    "measurement": ("presence", *LAB_SUMMARIES),
    "observation": (*CODE_SUMMARIES, *LAB_SUMMARIES),
}
_SEXES = "WHEN 8507 THEN 'male' WHEN 8532 THEN 'female'"
_OPERATORS = "WHEN 4171756 THEN '<' WHEN 4171754 THEN '<=' WHEN 4172704 THEN '>' WHEN 4171755 THEN '>='"
_UNCONFIRMED = "(32899, 32892)"  # preliminary diagnosis, and condition to be diagnosed by procedure


def map_omop(database: Database, omop: Omop, copies: Copies) -> StudyMapping:
    folder = Schema(database, omop, copies) if omop.database else Folder(database, omop.path)
    wanted = omop.sources or {table: Lookback() for table in TABLES if folder.files(table)}
    check_source_names("omop.sources", wanted, TABLES)
    notes = list(_check_descendants(folder)) if omop.descendants else []
    vocabulary = load_vocabulary(folder)
    people, accounts = _people(folder, omop)
    sources = {table: _source(folder, table, lookback, vocabulary) for table, lookback in wanted.items()}
    for finding in folder.unread(["person", "death", "observation_period", *wanted], TABLES):
        if isinstance(finding, Note):
            notes.append(finding)
        else:
            accounts.append(finding)
    ancestors = vocabulary.ancestors if omop.descendants else None
    return StudyMapping(people, sources, ancestors, tuple(accounts), tuple(notes))


def _check_descendants(folder: Folder) -> Iterator[Note]:
    fix = "list every concept yourself and write `descendants: false` under `omop`."
    if not folder.has("concept_ancestor"):
        raise InputError(
            f"{folder.path} has no concept_ancestor table, so a concept's descendants cannot be found. Add it, or {fix}"
        )
    if not folder.files("concept_ancestor"):
        text = "The concept_ancestor table is empty, so a concept in a list stands only for itself."
        yield Note(f"{text} Export its rows, or {fix}", "warning")


def _people(folder: Folder, omop: Omop) -> tuple[TableMapping, list[Account]]:
    """With an account of each table that adds to `person`."""

    def death(raw: RawTable) -> str:
        # A death with no date is an unreadable date, and must not pass for alive.
        date = f"coalesce({raw.column('death_date').text}, {raw.get('death_datetime').text}, 'undated')"
        return f"{_patient(raw)} AS patient, {date} AS death"

    def period(raw: RawTable) -> str:
        ends = (f'{raw.column(f"observation_period_{end}_date").text} AS "{end}"' for end in ("start", "end"))
        return f"{_patient(raw)} AS patient, {', '.join(ends)}"

    additions = {"death": (death, ["death"]), "observation_period": (period, ["start", "end"])}
    loaded = {name: table for name, (select, _) in additions.items() if (table := folder.load(name, select))}
    files = []
    for raw in folder.raw_tables("person"):
        year, month, day = (whole_number(raw.get(f"{unit}_of_birth")) for unit in ("year", "month", "day"))
        month, day = (f"lpad(nullif({number}, '0'), 2, '0')" for number in (month, day))
        birth = f"{year} || coalesce('-' || {month} || coalesce('-' || {day}, ''), '')"
        written = f"regexp_extract({raw.get('gender_source_value').text}, '(?i)^(f|m|female|male)$')"
        fields = {
            "patient": Column(_patient(raw)),
            "sex": Column(f"(CASE {integer(raw.column('gender_concept_id'))} {_SEXES} ELSE nullif({written}, '') END)"),
            "birth": Column(f"coalesce({birth}, {raw.get('birth_datetime').text})"),
        }
        if omop.site or omop.site_name:
            fields["site"] = raw.column(omop.site) if omop.site else Column(literal(omop.site_name))
        for name, table in loaded.items():
            raw = replace(raw, relation=f"{raw.relation} LEFT JOIN {table} ON {table}.patient = {_patient(raw)}")
            fields |= {key: Column(f'{table}."{key}"', name=f"{name} {key}") for key in additions[name][1]}
        files.append(FileMapping(raw, fields))

    known = folder.load("person", lambda raw: f"{_patient(raw)} AS patient") if loaded else None
    accounts = []
    for name, table in loaded.items():
        counts = (
            f"(SELECT count(*) FROM {table} {join})"
            for join in ("", f"SEMI JOIN {known} USING (patient)", f"ANTI JOIN {known} USING (patient)")
        )
        read, used, strays = one_row(folder.database, f"SELECT {', '.join(counts)}")
        accounts.append(Account(name, read, used, {"its patient is not in the person table": strays}))
    return TableMapping(files, repeats_rows=bool(loaded)), accounts


def _patient(raw: RawTable) -> str:
    return whole_number(raw.column("person_id"))


def _concept(column: Column) -> str:
    """Concept 0 is "no matching concept"."""
    return f"nullif({integer(column)}, 0)"


def _source(folder: Folder, table: str, lookback: Lookback, vocabulary: Vocabulary) -> TableMapping:
    concept, when = TABLES[table]
    files = []
    for raw in folder.raw_tables(table):
        day, moment = raw.column(f"{when}_date"), raw.get(f"{when}_datetime")
        fields = {"patient": Column(_patient(raw)), "date": day}
        if moment is not NO_COLUMN:
            fields["date"] = Column(f"coalesce({moment.text}, {day.text})", name=day.name)
        record, left_out = {"code": whole_number(raw.column(concept))}, {}
        if table == "condition_occurrence":
            status = integer(raw.get("condition_status_concept_id"))
            left_out["the diagnosis is preliminary, or still to be tested"] = f"{status} IN {_UNCONFIRMED}"
        left_out["it has no standard concept (concept 0)"] = f"{integer(raw.column(concept))} = 0"
        if table in _WITH_RESULTS:
            raw, result = _with_result(raw, vocabulary.concepts)
            record |= result
        files.append(FileMapping(raw, fields, (record,), tuple(starmap(LeftOut, left_out.items()))))

    lookback = with_defaults(lookback, _WITH_RESULTS.get(table, CODE_SUMMARIES), "omop")
    ingredients = load_ingredients(folder, vocabulary) if table == "drug_exposure" else None
    if ingredients and not lookback.levels:
        lookback = lookback.model_copy(update={"levels": ("ingredient",)})
    return TableMapping(files, lookback=lookback, code_names=vocabulary.concepts, ingredients=ingredients)


def _with_result(raw: RawTable, concepts: str | None) -> tuple[RawTable, RecordColumns]:
    """A result is a number, or else a coded answer, or else a text."""
    answer, unit = _concept(raw.get("value_as_concept_id")), _concept(raw.get("unit_concept_id"))
    written = raw.get("value_source_value").text
    answer_name = unit_name = "NULL"
    if concepts:  # each is grouped, since a concept that the table repeats would multiply the records
        answers = f"SELECT code::BIGINT AS id, min(label) AS name FROM {concepts} GROUP BY id"
        name = "if(is_ucum, analyte, label)"
        units = f"SELECT code::BIGINT AS id, min({name}) AS name FROM {concepts} WHERE is_unit GROUP BY id"
        joins = f"LEFT JOIN ({answers}) AS answers ON answers.id = {answer} "
        joins += f"LEFT JOIN ({units}) AS units ON units.id = {unit}"
        raw, answer_name, unit_name = replace(raw, relation=f"{raw.relation} {joins}"), "answers.name", "units.name"
    # Where no operator was mapped, a censored result has its sign only in the value as the lab wrote it.
    unmapped = f"CASE WHEN left({written}, 1) IN ('<', '>') THEN regexp_extract({written}, '^[<>]=?') ELSE '' END"
    sign = f"CASE {integer(raw.get('operator_concept_id'))} {_OPERATORS} ELSE {unmapped} END"
    texts = f"{raw.get('value_as_string').text}, {written}"
    coded = f"'[' || {answer} || ']' || coalesce(' ' || coalesce({answer_name}, {texts}), '')"
    return raw, {
        "value": f"coalesce({sign} || {raw.get('value_as_number').text}, {coded}, {texts})",
        # A unit that cannot be named still keeps its results apart from those in another.
        "unit": f"coalesce({unit_name}, {raw.get('unit_source_value').text}, 'concept ' || {unit})",
    }
