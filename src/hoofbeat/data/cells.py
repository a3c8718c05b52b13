"""Looks into a column of any type without visiting each cell in Python."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, time
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hoofbeat.data.labs.values import is_blank
from hoofbeat.data.names import tidy, without_point_zero

PLAIN_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_FEW = 64  # below this many rows, plain Python is quicker than setting up Arrow
_TRIED_FIRST = 1000  # a cast that fails is slow


class Texts(NamedTuple):
    """Cells as their distinct texts. A row's code is its place in `texts`, or -1 if it is empty."""

    codes: np.ndarray
    texts: list[str]

    def spread(self, values: Any, empty: Any) -> np.ndarray:
        """A value for each row, from a value for each text."""
        return np.array([*values, empty], dtype=object if empty is None else None)[self.codes]

    def relabel(self, label: Callable[[str], str | None]) -> "Texts":
        """Texts with one label are merged, and those with none become empty."""
        places: dict[str, int] = {}
        merged = [-1 if (new := label(text)) is None else places.setdefault(new, len(places)) for text in self.texts]
        return Texts(self.spread(merged, -1), list(places))

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.texts))

    def to_series(self) -> pd.Series:
        return pd.Series(pd.array(self.texts, dtype="str").take(self.codes, allow_fill=True))


def cell_text(value: Any) -> str:
    """A typed value as a CSV file would hold it.

    >>> cell_text(7.0), cell_text(True), cell_text(datetime(2018, 7, 20))
    ('7', 'true', '2018-07-20')
    """
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating) and value.is_integer() and abs(float(value)) < 1e18:
        return str(int(value))
    if value is None:
        return ""
    is_day = isinstance(value, datetime) and value is not pd.NaT and value.time() == time()
    return str(value.date() if is_day else value)


def all_texts(column: pd.Series) -> Texts:
    """With `?`, `-` and their like still there."""
    if len(column) <= _FEW or column.dtype == object:
        places: dict[str, int] = {}
        codes = [places.setdefault(cell_text(value), len(places)) for value in column.tolist()]
        return Texts(np.array(codes, dtype=int), list(places)).relabel(lambda text: tidy(text) or None)
    found, values = pd.factorize(column)
    return Texts(found, values.tolist()).relabel(lambda value: tidy(cell_text(value)) or None)


def filled_texts(column: pd.Series) -> Texts:
    return all_texts(column).relabel(lambda text: None if is_blank(text) else text)


def identifiers(column: pd.Series) -> pd.Series:
    """IDs as text, missing where blank. Nearly all differ, so only those that may need tidying are looked at."""
    column = column.reset_index(drop=True)
    if len(column) <= _FEW or not (isinstance(column.dtype, pd.StringDtype) or column.dtype.kind in "iu"):
        return filled_texts(column).relabel(without_point_zero).to_series()
    texts = column.astype("str").rename(None)
    untidy = ~texts.str.fullmatch(r"[A-Za-z_-]*[0-9][A-Za-z0-9_-]*")
    texts[untidy] = filled_texts(texts[untidy]).relabel(without_point_zero).to_series().array
    return texts


def cells_at(column: pd.Series, places: np.ndarray) -> pd.Series:
    """The cells at these rising places, under any index. For a short column, `iloc` is slow."""
    return (
        column if len(places) == len(column) else pd.Series(column.array.take(places), dtype=column.dtype, copy=False)
    )


def in_arrow(texts: pd.Series) -> pa.ChunkedArray:
    cells = pa.array(texts.array)
    return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])


def split_numbers(column: pd.Series) -> tuple[np.ndarray, Texts | None]:
    """The cells that are plain numbers, with NaN for the rest, and the texts of the rest if there may be any."""
    if pd.api.types.is_numeric_dtype(column.dtype):
        return column.to_numpy(dtype=float, na_value=np.nan, copy=True), None
    if len(column) <= _FEW:
        return np.full(len(column), np.nan), all_texts(column)
    cells = in_arrow(column if isinstance(column.dtype, pd.StringDtype) else all_texts(column).to_series())
    with suppress(pa.ArrowInvalid):
        if len(cells) > _TRIED_FIRST:
            cells[:_TRIED_FIRST].cast(pa.float64())
        return np.require(cells.cast(pa.float64()).to_numpy(), requirements="W"), None
    encoded = cells.combine_chunks().dictionary_encode()
    codes = encoded.indices.fill_null(-1).to_numpy()
    plain = pc.match_substring_regex(encoded.dictionary, PLAIN_NUMBER)
    numbers = pc.if_else(plain, encoded.dictionary, None).cast(pa.float64()).to_numpy(zero_copy_only=False)
    odd = ~plain.to_numpy(zero_copy_only=False)
    places = np.append(np.where(odd, np.cumsum(odd) - 1, -1), -1)
    rest = Texts(places[codes], encoded.dictionary.filter(odd).to_pylist())
    return np.append(numbers, np.nan)[codes], rest.relabel(lambda text: tidy(text) or None)


def plain_numbers(column: pd.Series) -> np.ndarray:
    """NaN for every cell that is anything more or less than a number."""
    numbers, rest = split_numbers(column)
    if rest is None:
        return numbers
    plain = [float(text) if re.fullmatch(PLAIN_NUMBER, text) else np.nan for text in rest.texts]
    return np.where(rest.codes >= 0, rest.spread(plain, np.nan), numbers)
