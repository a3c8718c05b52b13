"""Counts each row of a table as used or under one reason. It names the faulty ones, and stops if they are many."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hoofbeat.cohort import Account, Note
from hoofbeat.data.harmonising.findings import ROWS_LISTED, listed_rows
from hoofbeat.data.records.formats.mappings import LeftOut, TableMapping
from hoofbeat.data.records.sql.database import Database, one_row
from hoofbeat.errors import InputError, counted


def first_reason(reasons: Sequence[LeftOut]) -> str:
    """SQL for the position of the first reason that a row meets, or null."""
    return f"CASE {' '.join(f'WHEN {one.condition} THEN {at}' for at, one in enumerate(reasons))} END"


def account_for(
    database: Database, name: str, mapping: TableMapping, table: str, used: str, reasons: list[LeftOut], limit: float
) -> tuple[Account, list[Note]]:
    """`table` has every row that was read, and `used` those that later steps get. The reasons must explain the rest."""
    rows = f'(SELECT file, "row", {first_reason(reasons)} AS reason FROM {table})'
    if mapping.repeats_rows:
        of_copies = "CASE WHEN count(reason) = count(*) THEN min(reason) END"
        rows = f'(SELECT file, "row", {of_copies} AS reason FROM {rows} GROUP BY ALL)'
        used = f'(SELECT DISTINCT file, "row" FROM {used})'
    counts = dict(database.execute(f"SELECT reason, count(*) FROM {rows} GROUP BY ALL").fetchall())
    left_out = sum((Counter(file.raw.skipped) for file in mapping.files), Counter[str]())
    total = sum(counts.values())
    read = total + left_out.total()
    left_out.update({one.reason: counts.get(at, 0) for at, one in enumerate(reasons)})
    account = Account(name, read, one_row(database, f"SELECT count(*) FROM {used}")[0], left_out, mapping.unit)

    faults = [
        (one, counts[at], where_found(database, rows, mapping, f"reason = {at}"))
        for at, one in enumerate(reasons)
        if one.is_fault and at in counts
    ]
    if (faulty := sum(count for _, count, _ in faults)) > limit * total:
        lines = [f"- {counted(n, mapping.unit)} ({where}): {one.reason}. {one.fix}" for one, n, where in faults]
        first = f"{faulty / total:.1%} of the {mapping.unit}s of {name} cannot be used, and the limit is {limit:.1%}."
        raise InputError("\n".join([first, *lines, "If leaving them out is right, raise `max_bad_records`."]))
    return account, [
        Note(f"{name}: a {mapping.unit} is left out if {one.reason}. {one.fix}", "warning", count=count, where=where)
        for one, count, where in faults
    ]


def followed_by(rows: Account, items: Account) -> list[Account]:
    """The account of a table's rows, and of what the used ones hold. Where each holds one, they are one account."""
    if rows.used != items.read:
        return [rows, items]
    return [replace(rows, used=items.used, left_out=Counter(rows.left_out) + Counter(items.left_out))]


def where_found(database: Database, table: str, mapping: TableMapping, condition: str) -> str:
    """The first few rows that meet a condition, in the first file that has any."""
    query = f'SELECT DISTINCT file, "row" FROM {table} WHERE {condition} ORDER BY ALL LIMIT {ROWS_LISTED + 1}'
    files, rows = np.array(database.execute(query).fetchall()).T
    return listed_rows(rows[files == files[0]], mapping.paths[files[0]])
