"""How large an extract may be. Each limit is far above real use, and is checked before the memory is spent."""

from hoofbeat.errors import InputError

MOST_ROWS = 20_000_000
MOST_COLUMNS = 20_000
MOST_CELLS = 1_000_000_000
MOST_BYTES = 2_000_000_000
"""Once unpacked."""


def check_size(name: str, rows: int = 0, columns: int = 0, size: int = 0) -> None:
    limits = {
        "rows": (rows, MOST_ROWS),
        "columns": (columns, MOST_COLUMNS),
        "cells": (rows * columns, MOST_CELLS),
        "bytes unpacked": (size, MOST_BYTES),
    }
    for what, (found, limit) in limits.items():
        if found > limit:
            raise InputError(f"{name} has more than {limit:,} {what}, the limit for one extract. Split the file.")
