"""Extracts as people save them. A text file or a workbook becomes a `Grid`, in which `layout` finds the table."""

from hoofbeat.data.reading.grid import row_numbers
from hoofbeat.data.reading.table import read_table

__all__ = ["read_table", "row_numbers"]
