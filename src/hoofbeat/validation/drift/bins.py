"""A variable reduced to counts in a few bins, from which no patient can be recognised."""

from collections.abc import Mapping
from itertools import pairwise
from math import ceil, log10
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from hoofbeat.privacy.policy import DisclosurePolicy

MOST_BINS = 10
MOST_LEVELS = 20


class Distribution(BaseModel):
    """Numbers are binned at `cuts`, and a bin includes its lower cut. Categories have `levels`, then all others."""

    model_config = ConfigDict(frozen=True)

    cuts: tuple[float, ...] = ()
    levels: tuple[str, ...] | None = None
    counts: tuple[int, ...] = ()
    """One for each bin, then the missing values. 0 stands for any count that is too small to show."""

    @classmethod
    def of(cls, values: pd.Series, policy: DisclosurePolicy) -> Self:
        if pd.api.types.is_numeric_dtype(values):
            numbers = values.to_numpy(float)
            return cls(cuts=_cuts(np.sort(numbers[~np.isnan(numbers)]), policy.smallest_count)).counting(values, policy)
        seen = values.value_counts()
        common = seen[~policy.is_small(seen)].head(MOST_LEVELS)
        return cls(levels=tuple(sorted(common.index))).counting(values, policy)

    def counting(self, values: pd.Series, policy: DisclosurePolicy) -> Self:
        """The same bins, filled from these values."""
        return self.model_copy(update={"counts": tuple(hide_small(self.tally(values), policy).tolist())})

    def tally(self, values: pd.Series) -> np.ndarray:
        """Exact counts of these values, in the order of `counts`."""
        if self.levels is None:
            bins, last = np.searchsorted(self.cuts, values.to_numpy(float), side="right"), len(self.cuts)
        else:
            known, last = pd.Index(self.levels, dtype=object).get_indexer(values.astype(object)), len(self.levels)
            bins = np.where(known < 0, last, known)
        return np.bincount(np.where(values.array.isna(), last + 1, bins), minlength=last + 2)

    @property
    def sole_value(self) -> float | None:
        """The value of a nearly constant number, whose bins are under it, at it and over it."""
        return self.cuts[0] if len(self.cuts) == 2 and self.cuts[1] == np.nextafter(self.cuts[0], np.inf) else None

    def labels(self, words: Mapping[str, str] | None = None) -> list[str]:
        """With the `words` for codes in their place. A number's bins take them only if each bin has one.

        >>> Distribution(cuts=(2,)).labels({"1": "Rising", "2": "Flat", "3": "Falling"})
        ['Rising', 'Flat or Falling', 'missing']
        >>> Distribution(cuts=(40, 55)).labels()
        ['under 40', '40 to under 55', '55 or more', 'missing']
        """
        words = words or {}
        if self.levels is not None:
            return [*(words.get(level, level) for level in self.levels), "other", "missing"]
        ranges = list(pairwise([-np.inf, *self.cuts, np.inf]))
        codes = [(pd.to_numeric(code, errors="coerce"), word) for code, word in words.items()]
        if all(worded := [" or ".join(word for code, word in codes if low <= code < high) for low, high in ranges]):
            return [*worded, "missing"]
        return [*(_range_label(low, high, self.sole_value) for low, high in ranges), "missing"]


def hide_small(counts: np.ndarray, policy: DisclosurePolicy) -> np.ndarray:
    """Moves each small count into the largest bin, so that the total does not give it away either.

    Patients move to or from the last bin, that of the missing values, only if few are in it or few are not.

    >>> hide_small(np.array([7, 3, 4, 8]), DisclosurePolicy()).tolist()
    [14, 0, 0, 8]
    """

    if not policy.is_small(counts[counts > 0]).any():
        return counts

    def with_total(parts: np.ndarray, total: int) -> np.ndarray:
        shown = np.where(policy.is_small(parts), 0, parts)
        shown[parts.argmax()] += 0 if policy.is_small(total) else total - shown.sum()
        return shown

    measured, missing = with_total(np.array([counts[:-1].sum(), counts[-1]]), counts.sum())
    return np.append(with_total(counts[:-1], measured), missing)


def _cuts(ordered: np.ndarray, fewest: int) -> tuple[float, ...]:
    """Round numbers near the deciles, with at least `fewest` values in every bin."""
    size = len(ordered)
    if size < fewest:
        return ()
    bins = min(MOST_BINS, max(2, size // (2 * fewest)))
    slack = max(1, size // (4 * bins))
    cuts: list[float] = []
    binned = 0
    near = sorted({cut for step in range(1, bins) for cut in _cuts_near(ordered, step * size // bins, slack)})
    for cut, below in zip(near, ordered.searchsorted(near).tolist(), strict=True):
        if min(below - binned, size - below) >= fewest:
            cuts.append(cut)
            binned = below
    usual = float(ordered[size // 2])
    if not cuts and np.count_nonzero(ordered == usual) >= fewest:
        # Nearly constant, as a rare diagnosis code is: it must still show if other values become common.
        return usual, float(np.nextafter(usual, np.inf))
    return tuple(cuts)


def _cuts_near(ordered: np.ndarray, position: int, slack: int) -> list[float]:
    low, high = ordered.item(position - slack), ordered.item(position + slack)
    if low < high:
        return [_roundest(low, high)]
    # Many patients share this value, so it gets a bin of its own.
    first, after = np.searchsorted(ordered, low), np.searchsorted(ordered, low, side="right")
    return [_roundest(ordered[edge - 1], ordered[edge]) for edge in (first, after) if 0 < edge < len(ordered)]


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits that is above `low` and at most `high`.

    >>> _roundest(47.2, 53.9), _roundest(0.0, 1.0), _roundest(0.731, 0.748)
    (50.0, 1.0, 0.74)
    """
    coarsest = -ceil(log10(max(abs(low), abs(high))))
    for digits in range(coarsest, coarsest + 16):
        middle = round(float(low + high) / 2, digits)
        for candidate in (middle, round(middle + 10.0**-digits, digits)):
            if low < candidate <= high:
                return candidate + 0.0
    return float(high)


def _range_label(low: float, high: float, sole_value: float | None) -> str:
    if np.isinf(low):
        return "measured" if np.isinf(high) else f"under {high:.6g}"
    if sole_value is not None:
        return f"over {sole_value:.6g}" if np.isinf(high) else f"{sole_value:.6g}"
    return f"{low:.6g} or more" if np.isinf(high) else f"{low:.6g} to under {high:.6g}"
