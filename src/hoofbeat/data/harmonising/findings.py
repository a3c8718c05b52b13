"""What harmonising did to single cells. Each finding is counted in a note, and marked on its rows."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from hoofbeat.cohort import Note

Kind = Literal[
    "changed", "pending", "converted", "unsure", "unreadable", "impossible", "no_unit", "wrong_unit", "ungraded"
]
UNUSABLE = ("unreadable", "impossible", "no_unit", "wrong_unit", "ungraded")
ROWS_LISTED = 5


@dataclass(frozen=True)
class Finding:
    variable: str
    kind: Kind
    text: str
    """It follows the variable's name, fits one row as well as many, and holds no patient's value."""
    positions: np.ndarray = field(repr=False)
    detail: tuple[str, ...] = ()
    """The units or words that it is about, where they are common enough to identify nobody."""

    @property
    def is_doubt(self) -> bool:
        return self.kind == "unsure" or self.kind in UNUSABLE

    @property
    def cause(self) -> str:
        """Why a value is unusable."""
        return self.text.removesuffix(", so left missing")

    def note(self, rows: np.ndarray, site: str | None = None) -> Note:
        """`rows` are the numbers in the file of the rows to count."""
        text = f"{self.text[0].upper()}{self.text[1:]}."
        where = listed_rows(rows) if self.kind in UNUSABLE else None
        return Note(text, "warning" if self.is_doubt else "info", site, self.variable, len(rows), where)


def listed_rows(numbers: np.ndarray, file: Path | None = None) -> str:
    """
    >>> listed_rows(np.array([4]), Path("data/north.csv")), listed_rows(np.arange(2, 20))
    ('row 4 of north.csv', 'rows 2, 3, 4, 5, 6 and others')
    """
    shown = ", ".join(map(str, numbers[:ROWS_LISTED])) + " and others" * (len(numbers) > ROWS_LISTED)
    return f"row{'s' * (len(numbers) > 1)} {shown}" + (f" of {file.name}" if file else "")
