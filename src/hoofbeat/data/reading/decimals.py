"""Settles decimal commas, thousands marks and signs, which one cell cannot: 1,234 alone could be either."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hoofbeat.data.problems import NeedsSetting
from hoofbeat.data.reading.grid import holds
from hoofbeat.study.extracts import Extract

_BEFORE = r"^[<>≤≥= ]*[+−-]?"
_AFTER = r"([eE][+-]?\d+)?( ?[^\d.,\s:/-][^.,]*)?$"
_NUMBER = _BEFORE + r"[.,]?\d[\d.,' \x{a0}\x{202f}]*" + _AFTER
_NEGATIVE = r"^(?:\((\d[\d.,]*)\)|(\d[\d.,]*)-)$"
_LEADING = r"[1-9]\d{0,2}"


class _Evidence(NamedTuple):
    point: bool
    comma: bool
    unclear_point: bool
    unclear_comma: bool


def with_minus_signs(cells: pa.Table) -> pa.Table:
    """Billing systems write (1.2) or 1.2- for -1.2. A grade such as 4- has too few values to be taken for that."""
    for place, column in enumerate(cells.columns):
        if not holds(column, b"(-") or not pc.any(pc.match_substring_regex(column[:5000], _NEGATIVE)).as_py():
            continue
        texts = column.unique().drop_null()
        negative, plain = (
            pc.sum(pc.match_substring_regex(texts, form)).as_py() for form in (_NEGATIVE, r"^\d[\d.,]*$")
        )
        if negative > 5 and plain and negative + plain > 0.9 * len(texts):
            signed = pc.replace_substring_regex(column, _NEGATIVE, r"-\1\2")
            cells = cells.set_column(place, cells.column_names[place], signed)
    return cells


def with_decimal_points(cells: pa.Table, rows: np.ndarray, separator: str | None, extract: Extract) -> pa.Table:
    """Each column follows its own clear values, or failing those, the file's."""
    has_commas = any(holds(column, b",") for column in cells.columns)
    if not has_commas and separator != ";" and extract.decimal != "comma":
        return cells
    evidence = {place: found for place, column in enumerate(cells.columns) if (found := _weigh(column))}
    points = any(found.point for found in evidence.values())
    commas = any(found.comma for found in evidence.values())
    for place, found in evidence.items():
        if found.point != found.comma:
            is_comma = found.comma
        elif extract.decimal or points != commas:
            is_comma = extract.decimal == "comma" if extract.decimal else commas
        elif found.unclear_comma or (found.unclear_point and (commas or separator == ";")):
            raise NeedsSetting(_ambiguity(cells, place, found, rows, extract))
        else:
            continue
        if not (found.point and found.comma) or extract.decimal:
            column = _rewritten(cells.column(place), is_comma)
            cells = cells.set_column(place, cells.column_names[place], column)
    return cells


def _matches(texts: pa.Array, number: str) -> pa.Array:
    return pc.match_substring_regex(texts, _BEFORE + f"({number})" + _AFTER)


def _unclear(mark: str) -> str:
    return rf"{_LEADING}[{mark}]\d{{3}}"


def _grouped(mark: str, decimal: str) -> str:
    return rf"{_LEADING}([{mark}]\d{{3}})+([{decimal}]\d+)?"


def _decimal(mark: str) -> str:
    return rf"(\d*|{_LEADING}([' \x{{a0}}\x{{202f}}]\d{{3}})+)[{mark}]\d+"


def _weigh(column: pa.ChunkedArray) -> _Evidence | None:
    """None for a column that is not mostly numbers."""
    if not holds(column, b".,"):
        return None
    texts = column.unique().drop_null()
    marked = texts.filter(pc.match_substring_regex(texts, r"[.,]\d"))
    if not len(marked) or pc.mean(pc.match_substring_regex(marked, _NUMBER)).as_py() < 0.5:
        return None
    unclear = {mark: _matches(marked, _unclear(mark)) for mark in ".,"}
    clear = marked.filter(pc.invert(pc.or_(*unclear.values())))
    point, comma = (_matches(clear, f"{_decimal(mark)}|{_grouped(other, mark)}") for mark, other in (".,", ",."))
    return _Evidence(*(bool(pc.any(found).as_py()) for found in (point, comma, *unclear.values())))


def _rewritten(column: pa.ChunkedArray, is_comma: bool) -> pa.ChunkedArray:
    if not is_comma and not holds(column, b","):
        return column
    encoded = column.combine_chunks().dictionary_encode()
    texts = encoded.dictionary
    thousands, decimal = ".," if is_comma else ",."
    grouped = _matches(texts, _grouped(thousands, decimal))
    texts = pc.if_else(grouped, pc.replace_substring(texts, thousands, ""), texts)
    if is_comma:
        texts = pc.if_else(_matches(texts, _decimal(",")), pc.replace_substring(texts, ",", "."), texts)
    return pa.chunked_array([texts.take(encoded.indices)])


def _ambiguity(cells: pa.Table, place: int, found: _Evidence, rows: np.ndarray, extract: Extract) -> str:
    mark = "," if found.unclear_comma else "."
    row = rows[pc.index(_matches(cells.column(place), _unclear(mark)), True).as_py()]
    return (
        f"{extract.path.name}, row {row}, column {cells.column_names[place]!r}: a number written like 1{mark}234 "
        "can be just over one or over a thousand, and the rest of the file does not say which. "
        "Add `decimal: point` or `decimal: comma` to its extract."
    )
