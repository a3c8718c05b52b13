"""Counts the rows of a table that cannot be used, says where they are, and stops if they are too many."""

from dataclasses import dataclass

import numpy as np

from hoofbeat.cohort import Note
from hoofbeat.data.harmonising.findings import ROWS_LISTED, listed_rows
from hoofbeat.data.records.formats.mappings import TableMapping
from hoofbeat.data.records.sql.database import Database, one_row
from hoofbeat.errors import InputError, counted


@dataclass(frozen=True)
class BadRows:
    description: str
    condition: str
    fix: str | None = None
    """With a fix, these rows count towards the limit."""


def report_bad_rows(
    database: Database, table: str, name: str, mapping: TableMapping, kinds: list[BadRows], limit: float
) -> list[Note]:
    serious = " OR ".join(f"({kind.condition})" for kind in kinds if kind.fix)
    counters = ", ".join(f"count(*) FILTER ({kind.condition})" for kind in kinds)
    total, bad, *counts = one_row(database, f"SELECT count(*), count(*) FILTER ({serious}), {counters} FROM {table}")
    found = [
        (kind, n, where_found(database, table, mapping, kind.condition))
        for kind, n in zip(kinds, counts, strict=True)
        if n
    ]
    if bad > limit * total:
        lines = [
            f"- {counted(n, 'row')} {kind.description} ({where}). {kind.fix}" for kind, n, where in found if kind.fix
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
        Note(f"{name}: rows {kind.description} were left out.", "warning" if kind.fix else "info", count=n, where=where)
        for kind, n, where in found
    ]


def where_found(database: Database, table: str, mapping: TableMapping, condition: str) -> str:
    """The first few rows that meet a condition, in the first file that has any."""
    query = f'SELECT DISTINCT file, "row" FROM {table} WHERE {condition} ORDER BY ALL LIMIT {ROWS_LISTED + 1}'
    files, rows = np.array(database.execute(query).fetchall()).T
    return listed_rows(rows[files == files[0]], mapping.paths[files[0]])
