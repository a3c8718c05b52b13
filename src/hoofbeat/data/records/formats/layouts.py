"""Where a study's people and records are, in one form for plain tables, OMOP and FHIR."""

from dataclasses import dataclass, field
from pathlib import Path

from hoofbeat.cohort import Note
from hoofbeat.data.harmonising.columns import split_unit
from hoofbeat.data.records.sql.database import Database, literal
from hoofbeat.data.records.sql.files import open_table
from hoofbeat.data.records.sql.sheets import Column, Sheet
from hoofbeat.study.extracts import DateOrder
from hoofbeat.study.sources import CODE_SUMMARIES, LAB_SUMMARIES, Lookback, People, Source, Summary

ANY = "any"
"""The code of every record in a source that has no codes."""

Entry = dict[str, str]
"""SQL for the text of one record in a row: its code, and perhaps its label, value and unit."""


@dataclass(frozen=True)
class Part:
    """One file's share of a table. A row of records can hold several, each an entry."""

    sheet: Sheet
    fields: dict[str, Column]
    entries: tuple[Entry, ...] = ()
    wanted: str = "true"
    """SQL for whether a row is a record at all, and not one withdrawn or refuted."""


@dataclass(frozen=True)
class Feed:
    """People, or one source of records."""

    parts: list[Part]
    dates: DateOrder | None = None
    decimal: str | None = None
    lookback: Lookback = field(default_factory=Lookback)
    names: str | None = None
    """A relation that gives each code a label and an analyte."""
    code_columns: frozenset[tuple[Path, str]] = frozenset()

    @property
    def paths(self) -> list[Path]:
        return [part.sheet.path for part in self.parts]


@dataclass(frozen=True)
class Layout:
    people: Feed
    sources: dict[str, Feed]
    ancestors: str | None = None
    """A relation of each ancestor and descendant among the codes."""
    notes: tuple[Note, ...] = ()


def settled(lookback: Lookback, features: tuple[Summary, ...], system: str | None = None) -> Lookback:
    """A source's own keys with its defaults filled in, and without those that describe its files."""
    given = {key: getattr(lookback, key) for key in Lookback.model_fields}
    defaults = {"features": features, "system": system}
    return Lookback(**given | {key: value for key, value in defaults.items() if given[key] is None})


def plain_people(database: Database, people: People) -> tuple[Feed, list[Note]]:
    parts = []
    for entry, sheet in open_table(database, people):
        keys = ("patient", "birth", "age", "sex", "death", "start", "end", "site")
        fields = {key: sheet.column(getattr(people, key)) for key in keys if getattr(people, key)}
        parts.append(Part(sheet, fields | ({"site": Column(literal(people.sites[entry]))} if people.sites else {})))
    return Feed(parts, people.dates), [note for part in parts for note in part.sheet.notes]


def plain_source(database: Database, source: Source) -> tuple[Feed, list[Note]]:
    parts = []
    notes: list[Note] = []
    for _, sheet in open_table(database, source):
        others = {key: sheet.column(name).text for key in ("label", "value", "unit") if (name := getattr(source, key))}
        if source.value and (unit := split_unit(sheet.column(source.value).name)[1]):
            others["unit"] = f"coalesce({others.get('unit', 'NULL')}, {literal(unit)})"
        entries = [{"code": sheet.column(name).text} | others for name in source.code]
        for name in source.values:
            code, unit = split_unit(name)
            entries.append(
                {"code": literal(code), "value": sheet.column(name).text} | ({"unit": literal(unit)} if unit else {})
            )
        fields = {"patient": sheet.column(source.patient), "date": sheet.column(source.date)}
        parts.append(Part(sheet, fields, tuple(entries) or ({"code": literal(ANY)},)))
        notes += sheet.notes
        notes += [_zeros_lost(sheet, name) for name in source.code if sheet.column(name).stored_as_numbers]
    lookback = settled(source, LAB_SUMMARIES if source.value or source.values else CODE_SUMMARIES)
    columns = {(part.sheet.path.resolve(), part.sheet.column(name).name) for part in parts for name in source.code}
    return Feed(parts, source.dates, source.decimal, lookback, code_columns=frozenset(columns)), notes


def _zeros_lost(sheet: Sheet, column: str) -> Note:
    return Note(
        f"{sheet.path.name} stores the codes in {column!r} as numbers, so any leading or trailing zeros are lost: "
        "0117 and 117, or 250.0 and 250.00, would be one code. If they have any, export the column as text.",
        "warning",
    )
