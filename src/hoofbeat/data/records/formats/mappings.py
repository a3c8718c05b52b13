"""Where a study's people and records are, in one form for plain tables, OMOP and FHIR."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from hoofbeat.cohort import Account, Note
from hoofbeat.data.harmonising.columns import split_unit
from hoofbeat.data.records.sql.database import Database, literal
from hoofbeat.data.records.sql.files import open_table
from hoofbeat.data.records.sql.raw_table import Column, RawTable
from hoofbeat.errors import InputError, suggest
from hoofbeat.study.extracts import DateOrder
from hoofbeat.study.sources import CODE_SUMMARIES, LAB_SUMMARIES, Lookback, People, Source, Summary

ANY = "any"
"""The code of every record in a source that has no codes."""

RecordColumns = dict[str, str]
"""SQL for the text of one record in a row: its code, and perhaps its system, label, value and unit."""


@dataclass(frozen=True)
class LeftOut:
    """A reason for which rows are not used, and the SQL that finds them."""

    reason: str
    condition: str
    fix: str | None = None
    """With a fix, the rows are faulty: they get a warning, count towards `max_bad_records`, and may hold no case."""


@dataclass(frozen=True)
class FileMapping:
    """Which of one file's columns is the patient, the date and so on. One row can hold several records."""

    raw: RawTable
    fields: dict[str, Column]
    records: tuple[RecordColumns, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    """A row is counted under the first that it meets."""


@dataclass(frozen=True)
class TableMapping:
    """The files of the people, or of one source of records, and how to read them."""

    files: list[FileMapping]
    dates: DateOrder | None = None
    decimal: str | None = None
    lookback: Lookback = field(default_factory=Lookback)
    code_names: str | None = None
    """A relation that gives each code a label and an analyte."""
    code_columns: frozenset[tuple[Path, str]] = frozenset()
    """The files' columns that hold its codes. Two sources that share one see the same codes."""
    notes: tuple[Note, ...] = ()
    unit: str = "row"
    accounts: tuple[Account, ...] = ()
    """Of other inputs that were read for it."""

    @property
    def paths(self) -> list[Path]:
        return [file.raw.path for file in self.files]


@dataclass(frozen=True)
class StudyMapping:
    people: TableMapping
    sources: dict[str, TableMapping]
    ancestors: str | None = None
    """A relation of each ancestor and descendant among the codes."""


def with_defaults(lookback: Lookback, features: tuple[Summary, ...], system: str | None = None) -> Lookback:
    """A source's own keys with its defaults filled in, and without those that describe its files."""
    given = {key: getattr(lookback, key) for key in Lookback.model_fields}
    defaults = {"features": features, "system": system}
    return Lookback(**given | {key: value for key, value in defaults.items() if given[key] is None})


def check_source_names(key: str, names: Iterable[str], choices: Collection[str]) -> None:
    if unknown := [name for name in names if name not in choices]:
        raise InputError(
            f"`{key}` names {unknown[0]!r}, which is no source.{suggest(unknown[0], choices)} "
            f"The sources are {', '.join(choices)}."
        )


def map_people(database: Database, people: People) -> TableMapping:
    files = []
    for position, raw in open_table(database, people):
        keys = ("patient", "birth", "age", "sex", "death", "start", "end", "site")
        fields = {key: raw.column(getattr(people, key)) for key in keys if getattr(people, key)}
        files.append(
            FileMapping(raw, fields | ({"site": Column(literal(people.sites[position]))} if people.sites else {}))
        )
    return TableMapping(files, people.dates, notes=tuple(note for file in files for note in file.raw.notes))


def map_source(database: Database, source: Source) -> TableMapping:
    files = []
    notes: list[Note] = []
    for _, raw in open_table(database, source):
        others = {key: raw.column(name).text for key in ("label", "value", "unit") if (name := getattr(source, key))}
        if source.value and (unit := split_unit(raw.column(source.value).name)[1]):
            others["unit"] = f"coalesce({others.get('unit', 'NULL')}, {literal(unit)})"
        records = [{"code": raw.column(name).text} | others for name in source.code]
        for name in source.values:
            code, unit = split_unit(name)
            records.append(
                {"code": literal(code), "value": raw.column(name).text} | ({"unit": literal(unit)} if unit else {})
            )
        fields = {"patient": raw.column(source.patient), "date": raw.column(source.date)}
        files.append(FileMapping(raw, fields, tuple(records) or ({"code": literal(ANY)},)))
        notes += raw.notes
        notes += [_zeros_lost(raw, name) for name in source.code if raw.column(name).stored_as_numbers]
    lookback = with_defaults(source, LAB_SUMMARIES if source.value or source.values else CODE_SUMMARIES)
    columns = {(file.raw.path.resolve(), file.raw.column(name).name) for file in files for name in source.code}
    return TableMapping(
        files, source.dates, source.decimal, lookback, code_columns=frozenset(columns), notes=tuple(notes)
    )


def _zeros_lost(raw: RawTable, column: str) -> Note:
    return Note(
        f"{raw.path.name} stores the codes in {column!r} as numbers, so any leading or trailing zeros are lost: "
        "0117 and 117, or 250.0 and 250.00, would be one code. If they have any, export the column as text.",
        "warning",
    )
