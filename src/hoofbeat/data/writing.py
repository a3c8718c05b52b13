"""The one way to write a CSV file."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hoofbeat.files import replacing

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_HARMLESS = r"^[+-]*[\d.]*([eE][+-]?\d+)?%?$"
_ROWS_AT_ONCE = 20_000


def write_csv(table: pd.DataFrame | Iterable[pd.DataFrame], path: Path, private: bool = False) -> None:
    """Writes a table, or its blocks of rows. Text that a spreadsheet would run as a formula gets an apostrophe.

    A private file is for its owner alone.
    """
    with replacing(Path(path), private) as file:
        for index, block in enumerate([table] if isinstance(table, pd.DataFrame) else table):
            if index == 0:
                names = _as_text(pa.array([str(name) for name in block.columns], pa.string()))
                file.write(",".join(names.to_pylist()).encode() + b"\n")
            for start in range(0, len(block) if len(block.columns) else 0, _ROWS_AT_ONCE):
                cells = [_cells(column) for _, column in block.iloc[start : start + _ROWS_AT_ONCE].items()]
                lines = pc.binary_join_element_wise(*cells, ",", null_handling="replace").to_pylist()
                file.write("".join((line or '""') + "\n" for line in lines).encode())


def _cells(column: pd.Series) -> pa.Array:
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
        return pa.array(column, from_pandas=True).cast(pa.string())
    return _as_text(pa.array(column.astype("str"), from_pandas=True).cast(pa.string()))


def _as_text(texts: pa.Array) -> pa.Array:
    runs = pc.and_not(pc.match_substring_regex(texts, _FORMULA), pc.match_substring_regex(texts, _HARMLESS))
    texts = pc.if_else(runs, pc.binary_join_element_wise("'", texts, ""), texts)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(texts, r'[",;\t\r\n]'), quoted, texts)
