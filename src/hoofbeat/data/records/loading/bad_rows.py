"""Counts the rows of a table that cannot be used, says where they are, and stops if they are too many."""

from dataclasses import dataclass

import numpy as np

from hoofbeat.cohort import Note
from hoofbeat.data.harmonising.findings import ROWS_LISTED, listed_rows
from hoofbeat.data.records.formats.layouts import Feed
from hoofbeat.data.records.sql.database import Database, one_row
from hoofbeat.errors import InputError, counted


@dataclass(frozen=True)
class Fault:
    description: str
    condition: str
    fix: str | None = None
    """With a fix, the fault counts towards the limit."""


def report_faults(
    database: Database, table: str, name: str, feed: Feed, faults: list[Fault], limit: float
) -> list[Note]:
    serious = " OR ".join(f"({fault.condition})" for fault in faults if fault.fix)
    counters = ", ".join(f"count(*) FILTER ({fault.condition})" for fault in faults)
    total, bad, *counts = one_row(database, f"SELECT count(*), count(*) FILTER ({serious}), {counters} FROM {table}")
    found = [
        (fault, n, where_found(database, table, feed, fault.condition))
        for fault, n in zip(faults, counts, strict=True)
        if n
    ]
    if bad > limit * total:
        lines = [
            f"- {counted(n, 'row')} {fault.description} ({where}). {fault.fix}"
            for fault, n, where in found
            if fault.fix
        ]
        raise InputError(
            "\n".join(
                [
                    f"{bad / total:.1%} of the rows of {name} cannot be used, and the limit is {limit:.1%}.",
                    *lines,
                    "If leaving them out is right, raise `max_bad_records`.",
                ]
            )
        )
    return [
        Note(
            f"{name}: rows {fault.description} were left out.", "warning" if fault.fix else "info", count=n, where=where
        )
        for fault, n, where in found
    ]


def where_found(database: Database, table: str, feed: Feed, condition: str) -> str:
    """The first few rows that meet a condition, in the first file that has any."""
    query = f'SELECT DISTINCT file, "row" FROM {table} WHERE {condition} ORDER BY ALL LIMIT {ROWS_LISTED + 1}'
    files, rows = np.array(database.execute(query).fetchall()).T
    return listed_rows(rows[files == files[0]], feed.paths[files[0]])
