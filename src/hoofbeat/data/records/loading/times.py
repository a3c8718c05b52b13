"""Dates as seconds. Typed and ISO dates are converted as they stream past, and `parse_dates` reads the rest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from hoofbeat.data.dates import could_be_date_number, parse_dates
from hoofbeat.data.labs.values import BLANKS
from hoofbeat.data.records.formats.mappings import StudyMapping, TableMapping
from hoofbeat.data.records.sql.database import DAY, YEAR, Database, one_row, register, shortened
from hoofbeat.data.records.sql.files import reading
from hoofbeat.data.records.sql.raw_table import Column
from hoofbeat.errors import InputError
from hoofbeat.study.sources import Elapsed

_SECONDS_IN = {"minutes": 60, "hours": 3600, "days": DAY}
_LIFETIME = np.timedelta64(int(100 * YEAR), "s")
_PARTIAL = ("birth", "death")
"""These may be just a year or a month, and are put in its middle. For a record that would be too vague."""

Span = tuple[np.datetime64, np.datetime64]


@dataclass
class Clock:
    """Reads the dates of one study."""

    database: Database
    mapping: StudyMapping
    elapsed: Elapsed | None

    def select(self, columns: list[str], dates: dict[str, Column], relation: str) -> str:
        """A query for the columns and, for each date, its time and `NAME_text` if that is still to be read."""
        columns = [*columns, *(self._time_and_text(column, name) for name, column in dates.items())]
        unread = ", ".join(f'CASE WHEN "{name}" IS NULL THEN {name}_text END AS {name}_text' for name in dates)
        return f"SELECT * REPLACE ({unread}) FROM (SELECT {', '.join(columns)} FROM {relation})"

    def read_other_dates(self, table: str, name: str, mapping: TableMapping) -> bool:
        """Fills in the times, if any are left. Afterwards `NAME_text` is null unless it is neither blank nor a date.

        Each file is read on its own, since each may have its own order of day and month.
        """
        unread = f"{name}_text IS NOT NULL AND left_out IS NULL"
        query = f"SELECT DISTINCT file, {name}_text AS text FROM {table} WHERE {unread} ORDER BY ALL"
        found = self.database.execute(query).df()
        if found.empty:
            return False
        found["time"] = np.nan
        found["blank"] = found["text"].str.casefold().isin(BLANKS)
        for file, texts in found["text"][~found["blank"]].groupby(found["file"]) if not self.elapsed else ():
            mapped, near = mapping.files[file], None
            if any(map(could_be_date_number, texts)):
                near = self._span(f'SELECT "{name}" AS time FROM {table} WHERE file = {file}') or self._near(name)
            where = f"{mapped.raw.path}, column {mapped.fields[name].name!r}"
            found.loc[texts.index, "time"] = _seconds(texts, name, mapping, where, near)
        self.database.execute(
            f'UPDATE {table} SET "{name}" = found.time, {name}_text = NULL '
            f"FROM {register(self.database, found)} AS found WHERE {table}.file = found.file "
            f"AND {name}_text = found.text AND (found.blank OR found.time IS NOT NULL)"
        )
        return True

    def _near(self, name: str) -> Span | None:
        """Where a column of bare day numbers should lie, which shows from when they are counted."""
        span = self._span_of_records
        return (span[0] - _LIFETIME, span[1]) if span and name == "birth" else span

    @cached_property
    def _span_of_records(self) -> Span | None:
        files = [file for source in self.mapping.sources.values() for file in source.files]
        with reading(file.raw.path for file in files):
            selects = (self.select([], {"time": file.fields["date"]}, file.raw.relation) for file in files)
            return self._span(" UNION ALL ".join(selects))

    def _span(self, times: str) -> Span | None:
        """Without the ends, where dates such as 1900-01-01 stand for an unknown one."""
        (ends,) = one_row(self.database, f"SELECT quantile_disc(time, [0.02, 0.98]) FROM ({times})")
        return (np.datetime64(ends[0], "s"), np.datetime64(ends[1], "s")) if ends else None

    def _time_and_text(self, column: Column, name: str) -> str:
        text = column.text
        if self.elapsed:
            number = f"coalesce(TRY_CAST({text} AS DOUBLE), TRY_CAST(replace({text}, ',', '.') AS DOUBLE))"
            time = f"TRY_CAST(({number} - {self.elapsed.first}) * {_SECONDS_IN[self.elapsed.unit]} AS BIGINT)"
        elif column.type.startswith(("DATE", "TIMESTAMP")):
            time, text = f"epoch_ms({column.sql}::TIMESTAMP) // 1000", "NULL::VARCHAR"
        else:
            # The first 19 characters leave out the time zone: a record's day is the one on the wall where it was made.
            is_iso = f"{text} LIKE '____-__-__%' AND NOT (ends_with({text}, 'M') OR ends_with({text}, 'm'))"
            time = f"CASE WHEN {is_iso} THEN epoch_ms(TRY_CAST(left({text}, 19) AS TIMESTAMP)) // 1000 END"
        return f'{time} AS "{name}", {shortened(text)} AS {name}_text'


def _seconds(texts: pd.Series, name: str, mapping: TableMapping, where: str, near: Span | None) -> pd.Series:
    year, month = texts.str.fullmatch(r"(1[6-9]|20)\d\d"), texts.str.fullmatch(r"\d{4}-\d\d")
    if (~year & texts.str.fullmatch(r"-?\d{1,5}")).sum() > year.sum():
        year[:] = False  # among day numbers, 1987 is one too
    middles = pd.to_datetime(
        texts.mask(year, texts + "-07-01").mask(month, texts + "-15"), format="%Y-%m-%d", errors="coerce"
    )
    dates = parse_dates(texts[~year & ~month], mapping.dates, where, near).reindex(texts.index)
    if name == "birth" and (dates.notna() & ~texts.str.contains(r"\d{4}|^-?[\d.]{1,3}$")).any():
        raise InputError(f"{where} has birth years of two digits, which could be in either century. Export all four.")
    if name in _PARTIAL:
        dates = dates.mask(year | month, middles)
    return (dates.astype("datetime64[s]") - pd.Timestamp(0).as_unit("s")).dt.total_seconds()
