"""Dates as seconds. Typed and ISO dates are converted as they stream past, and `parse_dates` reads the rest."""

import numpy as np
import pandas as pd

from hoofbeat.data.dates import parse_dates
from hoofbeat.data.labs.values import BLANKS
from hoofbeat.data.records.formats.mappings import TableMapping
from hoofbeat.data.records.sql.database import DAY, Database, register, shortened
from hoofbeat.data.records.sql.raw_table import Column
from hoofbeat.errors import InputError
from hoofbeat.study.sources import Elapsed

_SECONDS_IN = {"minutes": 60, "hours": 3600, "days": DAY}


def select_with_times(columns: list[str], dates: dict[str, Column], relation: str, elapsed: Elapsed | None) -> str:
    """A query for the columns and, for each date, its time and `NAME_text` if that is still to be read."""
    columns = [*columns, *(_time_and_text(column, name, elapsed) for name, column in dates.items())]
    unread = ", ".join(f'CASE WHEN "{name}" IS NULL THEN {name}_text END AS {name}_text' for name in dates)
    return f"SELECT * REPLACE ({unread}) FROM (SELECT {', '.join(columns)} FROM {relation})"


def _time_and_text(column: Column, name: str, elapsed: Elapsed | None) -> str:
    text = column.text
    if elapsed:
        number = f"coalesce(TRY_CAST({text} AS DOUBLE), TRY_CAST(replace({text}, ',', '.') AS DOUBLE))"
        time = f"TRY_CAST(({number} - {elapsed.first}) * {_SECONDS_IN[elapsed.unit]} AS BIGINT)"
    elif column.type.startswith(("DATE", "TIMESTAMP")):
        time, text = f"epoch_ms({column.sql}::TIMESTAMP) // 1000", "NULL::VARCHAR"
    else:
        # The first 19 characters leave out the time zone: a record's day is the one on the wall where it was made.
        is_iso = f"{text} LIKE '____-__-__%' AND NOT (ends_with({text}, 'M') OR ends_with({text}, 'm'))"
        time = f"CASE WHEN {is_iso} THEN epoch_ms(TRY_CAST(left({text}, 19) AS TIMESTAMP)) // 1000 END"
    return f'{time} AS "{name}", {shortened(text)} AS {name}_text'


def read_other_dates(database: Database, table: str, name: str, mapping: TableMapping, elapsed: Elapsed | None) -> None:
    """Fills in the times. Afterwards `NAME_text` is null unless it is neither blank nor a date.

    Each file is read on its own, since each may have its own order of day and month.
    """
    query = f"SELECT DISTINCT file, {name}_text AS text FROM {table} WHERE {name}_text IS NOT NULL ORDER BY ALL"
    found = database.execute(query).df()
    if found.empty:
        return
    found["time"] = np.nan
    found["blank"] = found["text"].str.casefold().isin(BLANKS)
    for file, texts in found["text"][~found["blank"]].groupby(found["file"]) if not elapsed else ():
        mapped = mapping.files[file]
        where = f"{mapped.raw.path}, column {mapped.fields[name].name!r}"
        found.loc[texts.index, "time"] = _seconds(texts, name == "birth", mapping, where)
    database.execute(
        f'UPDATE {table} SET "{name}" = found.time, {name}_text = NULL FROM {register(database, found)} AS found '
        f"WHERE {table}.file = found.file AND {name}_text = found.text AND (found.blank OR found.time IS NOT NULL)"
    )


def _seconds(texts: pd.Series, is_birth: bool, mapping: TableMapping, where: str) -> pd.Series:
    """A birth may be just a year or a month, and is put in its middle. For a record that would be too vague."""
    year, month = texts.str.fullmatch(r"(18|19|20)\d\d"), texts.str.fullmatch(r"\d{4}-\d\d")
    middles = pd.to_datetime(
        texts.mask(year, texts + "-07-01").mask(month, texts + "-15"), format="%Y-%m-%d", errors="coerce"
    )
    dates = parse_dates(texts[~year & ~month], mapping.dates, where).reindex(texts.index)
    if is_birth:
        _refuse_short_years(texts, dates, where)
        dates = dates.mask(year | month, middles)
    return (dates.astype("datetime64[s]") - pd.Timestamp(0).as_unit("s")).dt.total_seconds()


def _refuse_short_years(texts: pd.Series, dates: pd.Series, where: str) -> None:
    if (dates.notna() & ~texts.str.contains(r"\d{4}")).any():
        raise InputError(f"{where} has birth years of two digits, which could be in either century. Export all four.")
