"""What a shared report may say about a few patients: no count under five, nor one that subtraction gives away."""

from collections.abc import Sequence
from itertools import pairwise
from math import floor, log10

import numpy as np
import pandas as pd

from hoofbeat.cohort import SMALLEST_COUNT

FEW = f"<{SMALLEST_COUNT}"
HIDDEN = "hidden"
RARER = "(rarer values)"
MOST_LEVELS = 10
FEW_VALUES = 4
"""A number with no more values than this is described as a category."""


def masked(count: int) -> str:
    """
    >>> masked(3), masked(1200)
    ('<5', '1,200')
    """
    return FEW if count < SMALLEST_COUNT else f"{count:,}"


def masked_parts(counts: Sequence[int]) -> list[int | str]:
    """Counts whose total is known. Beside a small one, the largest is only given the bound that the total implies.

    >>> masked_parts([60, 38, 2]), masked_parts([4, 4])
    (['≥58', 38, '<5'], ['hidden', 'hidden'])
    """
    small = [count for count in counts if count < SMALLEST_COUNT]
    if len(small) == len(counts):
        return [HIDDEN] * len(counts)
    shown: list[int | str] = [FEW if count < SMALLEST_COUNT else int(count) for count in counts]
    if small:
        bound = max(counts) + sum(small) - (SMALLEST_COUNT - 1) * len(small)
        shown[int(np.argmax(counts))] = f"≥{max(bound, SMALLEST_COUNT):,}"
    return shown


def masked_flow(left: Sequence[int]) -> list[str]:
    """The rows left after each step. The last is exact, and a count within four of a later exact one is a range.

    >>> masked_flow([303, 290, 288, 288])
    ['303', '289–292', '288', '288']
    """
    shown: list[str] = []
    exact: list[int] = []
    for count in reversed(left):
        near = [later for later in exact if 0 < abs(count - later) < SMALLEST_COUNT]
        if count < SMALLEST_COUNT:
            shown.append(FEW)
        elif near:
            first = near[0] + 1 if count > near[0] else near[0] - SMALLEST_COUNT + 1
            shown.append(f"{first:,}–{first + SMALLEST_COUNT - 2:,}")
        else:
            shown.append(f"{count:,}")
            exact.append(count)
    return shown[::-1]


def rounded_count(count: float) -> int:
    """For tables that cut the same patients another way, where exact counts could be taken from Table 1's."""
    return SMALLEST_COUNT * round(count / SMALLEST_COUNT)


def about(count: int) -> str:
    """For a count that could be taken from a known total.

    >>> about(3), about(298)
    ('<5', '≈300')
    """
    return FEW if count < SMALLEST_COUNT else f"≈{rounded_count(count):,}"


def rounded_share(count: int, total: int) -> tuple[str, float]:
    """A share from a rounded count, as text and as a number. Within seven patients of none or all, it is a bound.

    >>> rounded_share(42, 200), rounded_share(1, 200)
    (('20%', 0.2), ('≤4%', 0.0))
    """
    edge = SMALLEST_COUNT + SMALLEST_COUNT // 2
    if total <= 2 * edge + 1:
        return HIDDEN, np.nan
    bound = int(np.ceil(100 * edge / total))
    if count <= edge:
        return f"≤{bound}%", 0.0
    if total - count <= edge:
        return f"≥{100 - bound}%", 1.0
    share = rounded_count(count) / total
    return f"{share:.0%}" if 0.01 <= share <= 0.99 else "≤1%" if share < 0.5 else "≥99%", round(share, 2)


def rounded_value(value: float, digits: int = 3) -> float:
    return round(float(value), digits - 1 - floor(log10(abs(value)))) if value else 0.0


def quartiles(values: np.ndarray) -> tuple[float, float, float]:
    """Rounded quartiles of the values that are present. One with under five values at or beyond it is NaN."""
    present = values[~np.isnan(values)]
    if len(present) < 2 * SMALLEST_COUNT:
        return np.nan, np.nan, np.nan
    lower, median, upper = map(rounded_value, np.quantile(present, [0.25, 0.5, 0.75]))
    return (lower, median, upper) if len(present) >= 4 * SMALLEST_COUNT else (np.nan, median, np.nan)


def common_levels(values: pd.Series, patients: np.ndarray | None = None) -> pd.Categorical:
    """The values as text, with all but the commonest levels, and any that under five patients have, as one."""
    codes, labels = pd.factorize(values, sort=True)
    of_patients = codes if patients is None else pd.DataFrame({0: codes, 1: patients}).drop_duplicates()[0].to_numpy()
    counts = np.bincount(of_patients + 1, minlength=len(labels) + 1)[1:]
    commonest = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
    kept = np.sort(commonest[counts[commonest] >= SMALLEST_COUNT])
    texts = [f"{label:g}" if isinstance(label, float) else str(label) for label in labels[kept]]
    names = list(dict.fromkeys(texts + [RARER] * (len(kept) < len(labels))))
    recoded = np.full(len(labels) + 1, -1)
    recoded[:-1] = names.index(RARER) if RARER in names else -1
    recoded[kept] = [names.index(text) for text in texts]
    return pd.Categorical.from_codes(recoded[codes], names)


def bands(values: pd.Series, patients: np.ndarray, most: int) -> pd.Categorical:
    """Up to `most` bands of about equal size, cut at round values, or the levels if there are only a few."""
    if not pd.api.types.is_numeric_dtype(values) or values.nunique() <= max(most, FEW_VALUES):
        return common_levels(values, patients)
    one_each = values[values.notna() & ~pd.Series(patients, values.index).where(values.notna()).duplicated()]
    count = int(min(most, len(one_each) // (2 * SMALLEST_COUNT)))
    quantiles = np.quantile(one_each, np.arange(1, max(count, 1)) / max(count, 1))
    digits = 2 if np.ptp(np.quantile(one_each, [0.1, 0.9])) > 0.3 * abs(one_each.median()) else 3
    cuts = sorted({rounded_value(cut, digits) for cut in quantiles})
    if not cuts:
        return pd.Categorical.from_codes(np.where(values.notna(), 0, -1), ["any value"])
    middle = [f">{low:g} to {high:g}" for low, high in pairwise(cuts)]
    return pd.cut(values, [-np.inf, *cuts, np.inf], labels=[f"≤{cuts[0]:g}", *middle, f">{cuts[-1]:g}"]).array
