"""Tells the totals, statistics and legends below a table from its last patients."""

import re
from collections.abc import Callable
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hoofbeat.data.cells import PLAIN_NUMBER, plain_numbers
from hoofbeat.data.reading.rows import EDGE, Row, is_label, is_number, is_word, numeric_places, rows_at

TOTAL = re.compile(r"((grand )?totals?|totale|sum|summe|gesamt|mean|average|median|合计|总计)\s*:?", re.IGNORECASE)
_STATISTIC = re.compile(
    r"(n|count|sd|sem?|st\w*\.? ?dev\w*|std|avg|min(imum)?|max(imum)?|iqr|mittelwert|[n%#]? ?missing( ?\(?[n%]\)?)?):?",
    re.IGNORECASE,
)
_CODE = re.compile(r"\d|-\d+|9+")
_MOST_UNLABELLED = 5  # more such rows are patients whom somebody entered in another way


def footer_length(cells: pa.Table, places: np.ndarray) -> int:
    """How many of the last rows at `places` are no patients."""
    first, last = rows_at(cells, places[:EDGE]), rows_at(cells, places[1:][-EDGE:])[::-1]
    numeric = numeric_places(first)
    body = first[: max(len(places) - _MOST_UNLABELLED, 0)]
    worded = [place for place, column in enumerate(zip(*body, strict=True)) if _holds_words(column)]

    def run_from(start: int, test: Callable[[Row], bool]) -> int:
        return next((at for at in range(start, len(last)) if not test(last[at])), len(last))

    def is_labelled(row: Row) -> bool:
        return _is_total(row, first[0], cells) or _is_remark(row, numeric)

    @cache
    def numbers_at(place: int) -> np.ndarray:
        return plain_numbers(cells.column(place).take(places).to_pandas())

    labelled = run_from(0, is_labelled)
    count = run_from(labelled, lambda row: is_labelled(row) or _counts_words(row, worded))
    count = count if count - labelled <= _MOST_UNLABELLED else labelled
    sums = (at + 1 for at, row in enumerate(last[:_MOST_UNLABELLED]) if _sums_up(row, numeric, numbers_at, at + 1))
    return max([count, *sums])


def _holds_words(column: tuple[str, ...]) -> bool:
    return not any(map(is_number, column)) and sum(map(is_word, column)) >= 3


def _is_total(row: Row, first: Row, cells: pa.Table) -> bool:
    place, label = next((place, cell) for place, cell in enumerate(row) if cell)
    # Max is also a name, and N a category, but not in a column of IDs or numbers.
    is_statistic = _STATISTIC.fullmatch(label) and any(map(str.isdigit, first[place]))
    if not (is_statistic or TOTAL.fullmatch(label)) or any(map(is_word, row[place + 1 :])):
        return False
    return pc.sum(pc.equal(cells.column(place), label)).as_py() == 1  # "average" can also be a category


def _is_remark(row: Row, numeric: list[int]) -> bool:
    """A sentence by itself, or a line of a legend. A patient without results is neither."""
    cells = [cell for cell in row if cell]
    if any(map(is_number, cells)):
        return False
    if len(cells) == 1 < len(row) - 1 and " " in cells[0] and len(cells[0]) > 10:
        return True
    is_legend = not row[0] or any("=" in cell for cell in cells)
    return is_legend and any(is_label(row[place]) and len(row[place]) > 5 for place in numeric)


def _counts_words(row: Row, worded: list[int]) -> bool:
    """Counts or shares under every column of words. A patient entered as 1 and 0 for yes and no has only codes."""
    cells = [row[place].removesuffix("%") for place in worded if row[place]]
    return len(cells) > 1 and all(map(is_number, cells)) and not all(map(_CODE.fullmatch, cells))


def _sums_up(row: Row, numeric: list[int], numbers_at: Callable[[int], np.ndarray], from_end: int) -> bool:
    """Whether a row holds the sums or the means of the rows above it. A few columns are enough to tell."""
    places = [place for place in numeric if re.fullmatch(PLAIN_NUMBER, row[place])][:6]

    def matches(place: int) -> bool:
        above = numbers_at(place)[:-from_end]
        above = above[np.isfinite(above)]
        is_varied = len(above) >= 5 and np.ptp(above) > 0
        return bool(is_varied and np.isclose(float(row[place]), [above.sum(), above.mean()], rtol=1e-3).any())

    return len(places) >= 3 and all(map(matches, places))
