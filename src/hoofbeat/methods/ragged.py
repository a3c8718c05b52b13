"""A short array for each column, all held in one, so that a wide table needs no Python object for each column."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

_CELLS_A_BATCH = 200_000


@dataclass(frozen=True)
class Ragged:
    """
    >>> Ragged.of([np.array([1, 2]), np.array([3])]).look_up(np.array([1, 0]), np.array([[0], [1]])).tolist()
    [[3], [2]]
    """

    values: np.ndarray
    starts: np.ndarray
    """Where each column's values start, and last where they all end."""

    @classmethod
    def of(cls, arrays: Sequence[np.ndarray]) -> Self:
        return cls.of_sizes(np.concatenate(arrays) if arrays else np.zeros(0), np.fromiter(map(len, arrays), int))

    @classmethod
    def of_sizes(cls, values: np.ndarray, sizes: np.ndarray) -> Self:
        return cls(values, np.r_[0, sizes.cumsum()])

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, column: int) -> np.ndarray:
        return self.values[self.starts[column] : self.starts[column + 1]]

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self.values[start:end] for start, end in pairwise(self.starts.tolist()))

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)

    def look_up(self, columns: np.ndarray, places: np.ndarray) -> np.ndarray:
        """For each of these columns, its values at that row of `places`."""
        return self.values[self.starts[columns, None] + places]

    def alike(self, columns: np.ndarray, cells_each: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Batches of these columns that have equally many values, with where those lie (columns by values)."""
        sizes = self.sizes[columns]
        for size in np.unique(sizes):
            found = columns[sizes == size]
            for batch in column_batches(len(found), cells_each):
                yield found[batch], self.starts[found[batch], None] + np.arange(size)


def column_batches(width: int, cells_each: int) -> list[slice]:
    """So many columns at a time that Python's own time is slight, and so few that a long table needs little memory."""
    step = max(1, _CELLS_A_BATCH // max(cells_each, 1))
    return [slice(start, start + step) for start in range(0, max(width, 1), step)]
