"""Reads a file, however it was saved, into a table with named columns. `table.FORMATS` lists the file formats.

A Parquet file or a DataFrame already is such a table (`typed`). A text file (`delimited`) or a `workbook` is first read
into a `grid` of text, in which `layout` and `header` find the table, and `decimals` settles the decimal marks.
"""

from hoofbeat.data.reading.grid import row_numbers
from hoofbeat.data.reading.table import read_table

__all__ = ["read_table", "row_numbers"]
