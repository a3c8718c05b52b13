"""Reads one source, once, into a compact table: each record's person as a number, its time, and its code."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from hoofbeat.cohort import Account, Note
from hoofbeat.data.records.codes.lists import CodeList
from hoofbeat.data.records.formats.mappings import LeftOut, TableMapping
from hoofbeat.data.records.loading.accounts import account_for, first_reason
from hoofbeat.data.records.loading.people import FAULTY, FILTERED_OUT
from hoofbeat.data.records.loading.source_codes import CellReader
from hoofbeat.data.records.loading.times import Clock
from hoofbeat.data.records.sql.database import LONGEST_TEXT, YEAR, Database, new_name, one_row, shortened
from hoofbeat.data.records.sql.files import reading
from hoofbeat.errors import InputError
from hoofbeat.study.schema import RecordsStudy

_LONGEST_CELL_OF_CODES = 4000
_ROLES = ("code", "system", "numeric", "label", "value", "unit")
# A record can precede birth by a pregnancy, and a birth that is known only by its year can be half a year off.
# The years run from 1800 to 2300, since de-identified data sets shift their dates far ahead.
_IMPOSSIBLE = f"(date < birth - {YEAR:.0f} OR date NOT BETWEEN {-170 * YEAR:.0f} AND {330 * YEAR:.0f})"
_REASONS = [
    LeftOut("its patient is left out of the people", f"person = {FILTERED_OUT}"),
    LeftOut("its patient's own row is faulty", f"person = {FAULTY}", "Correct the people's table.", expected=True),
    LeftOut(
        "its patient is not among the people",
        "person IS NULL",
        "IDs are compared as text, so 007 is not 7: export them alike in every file.",
    ),
]
_UNDATED = LeftOut("its date is blank, unreadable or impossible", "date IS NULL", "Check the `date` column.")


@dataclass(frozen=True)
class LoadedSource:
    mapping: TableMapping
    reader: CellReader
    cells: str
    """The cells of codes in usable rows."""
    lost: str | None
    """Those in rows that may hold no case, if there are any, each with the position of its `reason`."""
    reasons: list[LeftOut]
    account: Account
    view: str
    """The usable records: file, row, person, time, known, code, label, value, unit."""
    codes: pd.DataFrame
    """Each `code` of the view, with its system, how it is written, its standard spelling, label, analyte and number of
    records."""

    def code_list(self, entries: Iterable[str]) -> CodeList:
        return CodeList.read(entries, self.reader.system, set(self.codes["system"]), self.reader.reading == 1)


def load_source(
    database: Database, name: str, mapping: TableMapping, study: RecordsStudy, clock: Clock
) -> tuple[LoadedSource, list[Note]]:
    table = _load_rows(database, mapping, clock)
    records = mapping.files[0].records
    is_wide = len(records) > 1 and "value" in records[0]
    filled = [f"{'value' if is_wide else 'code'}_{at} IS NOT NULL" for at in range(len(records))]
    empty = LeftOut(f"it has no {'result' if is_wide else 'code'}", f"NOT ({' OR '.join(filled)})")
    reasons = [*mapping.reasons, *_REASONS, empty, _UNDATED]
    usable = "left_out IS NULL AND person >= 0 AND date IS NOT NULL"
    used = f"(FROM {table} WHERE {usable} AND ({' OR '.join(filled)}))"
    account, notes = account_for(database, name, mapping, table, used, reasons, study.data.max_bad_records)

    def cells_where(condition: str, *more: str) -> str:
        selects = []
        for at, record in enumerate(records):
            roles = {role: f"{role}_{at}" if role in record else "NULL::VARCHAR" for role in _ROLES}
            if mapping.icd10_from:
                roles["system"] = f"if(date < epoch(DATE '{mapping.icd10_from}'), 'icd9cm', 'icd10')"
            known = "greatest(known, date)" if "known" in mapping.files[0].fields else "date"
            columns = ", ".join([*more, f"{known} AS known", *(f"{sql} AS {role}" for role, sql in roles.items())])
            selects.append(
                f'SELECT file, "row", person, date AS time, {columns} FROM {table} WHERE {condition} AND {filled[at]}'
            )
        return f"({' UNION ALL '.join(selects)})"

    lost, reason = None, first_reason(reasons)
    if serious := [str(at) for at, one in enumerate(reasons) if one.fix and one.reason in account.left_out]:
        lost = cells_where(f"{reason} IN ({', '.join(serious)})", f"{reason} AS reason", "stranger")
    reader, cells = CellReader.of(name, mapping, study), cells_where(usable)
    view, codes = reader.read(database, cells)
    if codes.empty:
        notes.append(Note(f"{name} has no usable record.", "warning"))
    return LoadedSource(mapping, reader, cells, lost, reasons, account, view, codes), notes


def _load_rows(database: Database, mapping: TableMapping, clock: Clock) -> str:
    """A table of every row. An ID is kept, as `stranger`, only where it is no one's in the population."""
    _refuse_ids_without_zeros(database, mapping)
    table = new_name("source")
    rows = " UNION ALL ".join(_select(mapping, number, clock) for number in range(len(mapping.files)))
    everyone = "SELECT person, patient, birth FROM people UNION ALL SELECT person, patient, NULL FROM people_left_out"
    with reading(mapping.paths):
        database.execute(f"""
            CREATE TABLE {table} AS SELECT person, if(person >= 0, NULL, patient) AS stranger,
                rows.* EXCLUDE (patient) REPLACE (if({_IMPOSSIBLE}, NULL, date) AS date)
            FROM ({rows}) AS rows LEFT JOIN ({everyone}) USING (patient)""")
    if clock.read_other_dates(table, "date", mapping):
        database.execute(
            f"UPDATE {table} SET date = NULL FROM people WHERE {table}.person = people.person AND {_IMPOSSIBLE}"
        )
    return table


def _refuse_ids_without_zeros(database: Database, mapping: TableMapping) -> None:
    """If the people include both 007 and 7, a file of numbers would give the records of one to the other."""
    paths = [file.raw.path for file in mapping.files if file.fields["patient"].stored_as_numbers]
    padded = "SELECT ltrim(patient, '0') AS patient FROM people WHERE starts_with(patient, '0')"
    if paths and one_row(database, f"SELECT count(*) FROM people SEMI JOIN ({padded}) USING (patient)")[0]:
        raise InputError(
            f"{paths[0]} stores its IDs as numbers, and some people's IDs differ only by leading zeros, like 007 "
            "and 7. Their records cannot be told apart. Export the column as text."
        )


def _select(mapping: TableMapping, number: int, clock: Clock) -> str:
    file = mapping.files[number]
    columns = [*mapping.place_columns(number), f"{file.fields['patient'].id} AS patient"]
    for at, record in enumerate(file.records):
        for role, sql in record.items():
            length = _LONGEST_CELL_OF_CODES if role == "code" and "value" not in record else LONGEST_TEXT
            columns.append(f"{sql if role == 'numeric' else shortened(sql, length)} AS {role}_{at}")
    dates = {name: column for name, column in file.fields.items() if name in ("date", "known")}
    return clock.select(columns, dates, file.raw.relation)
