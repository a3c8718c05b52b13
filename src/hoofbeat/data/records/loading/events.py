"""Reads one source, once, into a compact table: each record's person as a number, its time, and its code."""

from dataclasses import dataclass

import pandas as pd

from hoofbeat.cohort import Note
from hoofbeat.data.records.codes import standard
from hoofbeat.data.records.formats.layouts import Feed, Part
from hoofbeat.data.records.loading.bad_rows import Fault, report_faults
from hoofbeat.data.records.sql.database import YEAR, Database, new_name, one_row
from hoofbeat.data.records.sql.files import reading
from hoofbeat.data.records.sql.times import read_other_dates, select_with_times
from hoofbeat.errors import InputError
from hoofbeat.study.schema import RecordsStudy

MOST_CODES = 500_000
_ROLES = ("code", "label", "value", "unit")
_CENTURIES = (-170 * YEAR, 330 * YEAR)  # 1800 to 2300: de-identified data sets shift their dates far ahead
_SAME_IDS = "IDs are compared as text, so 007 is not 7: export them alike in every file."


@dataclass(frozen=True)
class Staged:
    feed: Feed
    table: str
    """Every row as it was read, bad ones too."""
    view: str
    """The usable records: file, row, person, time, code, label, value, unit."""
    codes: pd.DataFrame
    """Each code as it is written, with its standard spelling, label and analyte."""


def stage_source(database: Database, name: str, feed: Feed, study: RecordsStudy) -> tuple[Staged, list[Note]]:
    _refuse_ids_without_zeros(database, feed)
    table, view = new_name("source"), new_name("records")
    rows = " UNION ALL ".join(_select(number, part, study) for number, part in enumerate(feed.parts))
    with reading(feed.paths):
        database.execute(
            f"CREATE TABLE {table} AS SELECT person, rows.* EXCLUDE (patient) FROM ({rows}) AS rows "
            "LEFT JOIN (SELECT person, patient FROM people) USING (patient)"
        )
    read_other_dates(database, table, "date", feed, study.data.elapsed)
    # A record can precede birth by a pregnancy, and a birth that is known only by its year can be half a year off.
    database.execute(
        f"UPDATE {table} SET date = NULL FROM people WHERE {table}.person = people.person AND "
        f"(date < birth - {YEAR:.0f} OR date NOT BETWEEN {_CENTURIES[0]:.0f} AND {_CENTURIES[1]:.0f})"
    )
    entries = feed.parts[0].entries
    faults = [
        Fault("of a patient who is not among the people", "wanted AND person IS NULL", _SAME_IDS),
        Fault("with a blank, unreadable or impossible date", "wanted AND date IS NULL", "Check the `date` column."),
        Fault("that were withdrawn or refuted", "NOT wanted"),
        Fault("with no code", " AND ".join(["wanted", *(f"code_{at} IS NULL" for at in range(len(entries)))])),
    ]
    notes = report_faults(database, table, name, feed, faults, study.data.max_bad_records)

    selects = []
    for at, entry in enumerate(entries):
        roles = ", ".join(f"{f'{role}_{at}' if role in entry else 'NULL::VARCHAR'} AS {role}" for role in _ROLES)
        filled = f"{'value' if 'value' in entry and len(entries) > 1 else 'code'}_{at} IS NOT NULL"
        usable = f"wanted AND person IS NOT NULL AND date IS NOT NULL AND {filled}"
        selects.append(f'SELECT file, "row", person, date AS time, {roles} FROM {table} WHERE {usable}')
    database.execute(f"CREATE VIEW {view} AS {' UNION ALL '.join(selects)}")
    codes = _codes(database, name, view, feed)
    if codes.empty:
        notes.append(Note(f"{name} has no usable record.", "warning"))
    return Staged(feed, table, view, codes), notes


def _refuse_ids_without_zeros(database: Database, feed: Feed) -> None:
    """If the people include both 007 and 7, a file of numbers would give the records of one to the other."""
    paths = [part.sheet.path for part in feed.parts if part.fields["patient"].stored_as_numbers]
    padded = "SELECT ltrim(patient, '0') AS patient FROM people WHERE starts_with(patient, '0')"
    if paths and one_row(database, f"SELECT count(*) FROM people SEMI JOIN ({padded}) USING (patient)")[0]:
        raise InputError(
            f"{paths[0]} stores its IDs as numbers, and some people's IDs differ only by leading zeros, like 007 "
            "and 7. Their records cannot be told apart. Export the column as text."
        )


def _select(number: int, part: Part, study: RecordsStudy) -> str:
    columns = [
        f"{number}::SMALLINT AS file",
        f'{part.sheet.row} AS "row"',
        f"{part.fields['patient'].id} AS patient",
        f"{part.wanted} AS wanted",
        *(f"{sql} AS {role}_{at}" for at, entry in enumerate(part.entries) for role, sql in entry.items()),
    ]
    return select_with_times(columns, {"date": part.fields["date"]}, part.sheet.relation, study.data.elapsed)


def _codes(database: Database, name: str, view: str, feed: Feed) -> pd.DataFrame:
    own = f"SELECT code, min(label) AS label FROM {view} GROUP BY code LIMIT {MOST_CODES + 1}"
    query = f"SELECT *, NULL::VARCHAR AS analyte FROM ({own})"
    if feed.names:
        named = f"({own}) LEFT JOIN {feed.names} AS names USING (code)"
        query = f"SELECT code, min(names.label) AS label, min(analyte) AS analyte FROM {named} GROUP BY code"
    codes = database.execute(f"{query} ORDER BY code").df().astype(object)
    if len(codes) > MOST_CODES:
        raise InputError(f"{name} has over {MOST_CODES:,} different codes. Check which column `code` names.")
    codes["standard"] = pd.Series([standard(code, feed.lookback.system) for code in codes["code"]], dtype=object)
    return codes.where(codes.notna(), None)
