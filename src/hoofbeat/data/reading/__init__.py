"""Reads a file, however it was saved, into a table with named columns. `table.FORMATS` lists the file formats.

A Parquet file or a DataFrame (`typed`) and a file of SPSS, Stata or SAS (`statistics`) already are such tables. A text
file (`delimited`) or a `workbook` is first read into a `grid` of text. In that, `layout` finds the table between its
`header` and `footer`, `decimals` settles the decimal marks, and `autocorrect` undoes a spreadsheet's changes.
"""

from hoofbeat.data.reading.grid import row_numbers
from hoofbeat.data.reading.statistics import STATISTICS_SUFFIXES
from hoofbeat.data.reading.table import read_table

__all__ = ["STATISTICS_SUFFIXES", "read_table", "row_numbers"]
