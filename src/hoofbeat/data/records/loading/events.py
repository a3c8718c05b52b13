"""Reads one source, once, into a compact table: each record's person as a number, its time, and its code."""

from dataclasses import dataclass

import pandas as pd

from hoofbeat.cohort import Note
from hoofbeat.data.records.codes import standard
from hoofbeat.data.records.formats.mappings import FileMapping, TableMapping
from hoofbeat.data.records.loading.bad_rows import BadRows, report_bad_rows
from hoofbeat.data.records.loading.times import read_other_dates, select_with_times
from hoofbeat.data.records.sql.database import YEAR, Database, new_name, one_row, shortened
from hoofbeat.data.records.sql.files import reading
from hoofbeat.errors import InputError
from hoofbeat.study.schema import RecordsStudy

MOST_CODES = 500_000
_RECORD_COLUMNS = ("code", "label", "value", "unit")
_CENTURIES = (-170 * YEAR, 330 * YEAR)  # 1800 to 2300: de-identified data sets shift their dates far ahead
_SAME_IDS = "IDs are compared as text, so 007 is not 7: export them alike in every file."


@dataclass(frozen=True)
class LoadedSource:
    mapping: TableMapping
    table: str
    """Every row as it was read, bad ones too."""
    view: str
    """The usable records: file, row, person, time, code, label, value, unit."""
    codes: pd.DataFrame
    """Each code as it is written, with its standard spelling, label and analyte."""


def load_source(
    database: Database, name: str, mapping: TableMapping, study: RecordsStudy
) -> tuple[LoadedSource, list[Note]]:
    _refuse_ids_without_zeros(database, mapping)
    table, view = new_name("source"), new_name("records")
    rows = " UNION ALL ".join(_select(number, file, study) for number, file in enumerate(mapping.files))
    with reading(mapping.paths):
        database.execute(
            f"CREATE TABLE {table} AS SELECT person, rows.* EXCLUDE (patient) FROM ({rows}) AS rows "
            "LEFT JOIN (SELECT person, patient FROM people) USING (patient)"
        )
    read_other_dates(database, table, "date", mapping, study.data.elapsed)
    # A record can precede birth by a pregnancy, and a birth that is known only by its year can be half a year off.
    database.execute(
        f"UPDATE {table} SET date = NULL FROM people WHERE {table}.person = people.person AND "
        f"(date < birth - {YEAR:.0f} OR date NOT BETWEEN {_CENTURIES[0]:.0f} AND {_CENTURIES[1]:.0f})"
    )
    records = mapping.files[0].records
    kinds = [
        BadRows("of a patient who is not among the people", "wanted AND person IS NULL", _SAME_IDS),
        BadRows("with a blank, unreadable or impossible date", "wanted AND date IS NULL", "Check the `date` column."),
        BadRows("that were withdrawn or refuted", "NOT wanted"),
        BadRows("with no code", " AND ".join(["wanted", *(f"code_{at} IS NULL" for at in range(len(records)))])),
    ]
    notes = report_bad_rows(database, table, name, mapping, kinds, study.data.max_bad_records)

    selects = []
    for at, record in enumerate(records):
        roles = ", ".join(
            f"{f'{role}_{at}' if role in record else 'NULL::VARCHAR'} AS {role}" for role in _RECORD_COLUMNS
        )
        filled = f"{'value' if 'value' in record and len(records) > 1 else 'code'}_{at} IS NOT NULL"
        usable = f"wanted AND person IS NOT NULL AND date IS NOT NULL AND {filled}"
        selects.append(f'SELECT file, "row", person, date AS time, {roles} FROM {table} WHERE {usable}')
    database.execute(f"CREATE VIEW {view} AS {' UNION ALL '.join(selects)}")
    codes = _codes(database, name, view, mapping, study.privacy.smallest_count)
    if codes.empty:
        notes.append(Note(f"{name} has no usable record.", "warning"))
    return LoadedSource(mapping, table, view, codes), notes


def _refuse_ids_without_zeros(database: Database, mapping: TableMapping) -> None:
    """If the people include both 007 and 7, a file of numbers would give the records of one to the other."""
    paths = [file.raw.path for file in mapping.files if file.fields["patient"].stored_as_numbers]
    padded = "SELECT ltrim(patient, '0') AS patient FROM people WHERE starts_with(patient, '0')"
    if paths and one_row(database, f"SELECT count(*) FROM people SEMI JOIN ({padded}) USING (patient)")[0]:
        raise InputError(
            f"{paths[0]} stores its IDs as numbers, and some people's IDs differ only by leading zeros, like 007 "
            "and 7. Their records cannot be told apart. Export the column as text."
        )


def _select(number: int, file: FileMapping, study: RecordsStudy) -> str:
    columns = [
        f"{number}::SMALLINT AS file",
        f'{file.raw.row} AS "row"',
        f"{file.fields['patient'].id} AS patient",
        f"({' OR '.join(['false', *(one.condition for one in file.left_out)])}) IS NOT TRUE AS wanted",
        *(f"{shortened(sql)} AS {role}_{at}" for at, record in enumerate(file.records) for role, sql in record.items()),
    ]
    return select_with_times(columns, {"date": file.fields["date"]}, file.raw.relation, study.data.elapsed)


def _codes(database: Database, name: str, view: str, mapping: TableMapping, smallest_count: int) -> pd.DataFrame:
    """Labels go into models and reports. Where a code's vary, they may be free text about one patient."""
    labelled = view
    if "label" in mapping.files[0].records[0]:
        is_shared = f"count(*) OVER (PARTITION BY code) = 1 OR count(DISTINCT person) >= {smallest_count}"
        labelled = f"(SELECT code, CASE WHEN {is_shared} THEN label END AS label FROM {view} GROUP BY code, label)"
    own = f"SELECT code, min(label) AS label FROM {labelled} GROUP BY code LIMIT {MOST_CODES + 1}"
    query = f"SELECT *, NULL::VARCHAR AS analyte FROM ({own})"
    if mapping.code_names:
        named = f"({own}) LEFT JOIN {mapping.code_names} AS names USING (code)"
        query = f"SELECT code, min(names.label) AS label, min(analyte) AS analyte FROM {named} GROUP BY code"
    codes = database.execute(f"{query} ORDER BY code").df().astype(object)
    if len(codes) > MOST_CODES:
        raise InputError(f"{name} has over {MOST_CODES:,} different codes. Check which column `code` names.")
    codes["standard"] = pd.Series([standard(code, mapping.lookback.system) for code in codes["code"]], dtype=object)
    return codes.where(codes.notna(), None)
