"""What a section of the report is made of. All text is plain: the page escapes it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from hoofbeat.validation.estimates import Estimate

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Text:
    text: str
    quoted: bool = False
    """Whether it is meant to be copied into a paper."""
    names_used_sites: bool = False
    """Whether `mark_sites_used` adds a sentence to it, once external sites have judged a promotion."""


@dataclass(frozen=True)
class Table:
    """Saved as tables/NAME.csv. A cell is text, a number or an `Estimate`, and the first column names the row."""

    name: str
    caption: str
    frame: pd.DataFrame
    most_rows: int | None = None
    """How many rows the page shows, if not all. With 0, the table is only saved."""
    folded: bool = False
    """Whether the page shows it only on a click, and in print."""
    digits: int = 3
    only_saved: tuple[str, ...] = ()
    """Columns that the page leaves out."""

    def plain(self) -> pd.DataFrame:
        """The table with each estimate as columns of numbers."""
        columns = {}
        for name, cells in self.frame.items():
            if not any(isinstance(cell, Estimate) for cell in cells):
                columns[name] = cells.infer_objects()
                continue
            estimates = [cell if isinstance(cell, Estimate) else Estimate(cell) for cell in cells]
            for part, suffix in (("value", ""), ("low", " low"), ("high", " high"), ("reason", " undefined because")):
                values = pd.Series([getattr(estimate, part) for estimate in estimates], cells.index)
                if part == "value" or values.notna().any():
                    columns[f"{name}{suffix}"] = values
        return pd.DataFrame(columns).reset_index(drop=True)


@dataclass(frozen=True)
class Plot:
    """Saved as figures/NAME.svg and .png. `draw` is called once, under the report's style."""

    name: str
    caption: str
    draw: Callable[[], "Figure"]


Block = Heading | Text | Table | Plot


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    blocks: Sequence[Block]
    summary: Mapping[str, Any] = field(default_factory=dict)
    """Keys for summary.json, from a section that a later stage adds."""


@dataclass(frozen=True)
class Answer:
    """A question on the first screen, and its answer."""

    question: str
    short: str
    details: list[str]
    warns: bool = False


class PValue(float):
    """A number that the page shows as a p-value."""


def p_cell(value: float | None) -> PValue | None:
    return None if value is None or pd.isna(value) else PValue(value)


class Percent(float):
    """A share that the page shows as a percentage."""


def table_of(rows: Sequence[dict]) -> pd.DataFrame:
    """Rows of cells as a frame that keeps each cell's own type."""
    return pd.DataFrame(list(rows), dtype=object)


def by_variable(name: str, frame: pd.DataFrame, labels: Mapping[str, str]) -> Table:
    """A figure's numbers, which are only saved. The frame has a row for each variable."""
    return Table(name, "", frame.rename(index=labels).reset_index(names="Variable", allow_duplicates=True), most_rows=0)
