"""Where a study's people and records are, in one form for plain tables, OMOP and FHIR."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

from hoofbeat.cohort import Account, Note
from hoofbeat.data.records.sql.raw_table import Column, RawTable
from hoofbeat.errors import InputError, suggest
from hoofbeat.study.extracts import DateOrder
from hoofbeat.study.sources import Lookback, Summary

RecordColumns = dict[str, str]
"""SQL for the text of one record in a row: its code, and perhaps its system, label, value and unit.

`numeric` is true where the file stores the code as a number."""


@dataclass(frozen=True)
class LeftOut:
    """A reason for which rows are not used, and the SQL that finds them."""

    reason: str
    condition: str
    fix: str | None = None
    """With a fix, the rows are faulty: they get a warning, count towards `max_bad_records`, and may hold no case."""
    expected: bool = False
    """The rows are no fault after all, unless they hold a case."""

    @property
    def is_fault(self) -> bool:
        return bool(self.fix) and not self.expected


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
    repeats_rows: bool = False
    """Whether one row of a file can come several times in its relation. It is used if any of them is."""
    ingredients: str | None = None
    """A relation of each drug's code, ingredient and the ingredient's label."""
    icd10_from: date | None = None
    """The first day on which its codes are ICD-10, and not ICD-9-CM."""

    @property
    def paths(self) -> list[Path]:
        return [file.raw.path for file in self.files]

    @property
    def reasons(self) -> list[LeftOut]:
        """The files' own reasons, each with the condition that finds its rows once they are loaded."""
        distinct = {one.reason: one for file in self.files for one in file.left_out}
        return [replace(one, condition=f"left_out = {at}") for at, one in enumerate(distinct.values())]

    def place_columns(self, number: int) -> list[str]:
        """SQL for where each row of a file is, and for the position among `reasons` of its own, if it has one."""
        file, reasons = self.files[number], [one.reason for one in self.reasons]
        cases = "".join(f"WHEN {one.condition} THEN {reasons.index(one.reason)} " for one in file.left_out)
        reason = f"CASE {cases}END" if cases else "NULL"
        return [f"{number}::SMALLINT AS file", f'{file.raw.row} AS "row"', f"({reason})::SMALLINT AS left_out"]


@dataclass(frozen=True)
class StudyMapping:
    people: TableMapping
    sources: dict[str, TableMapping]
    ancestors: str | None = None
    """A relation of each ancestor and descendant among the codes."""
    accounts: tuple[Account, ...] = ()
    """Of the inputs that are neither the people nor a source."""
    notes: tuple[Note, ...] = ()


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
