"""What anything shared may say about a few patients: no small count, nor one that subtraction gives away."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import floor, log10
from typing import Any

import numpy as np
import pandas as pd

HIDDEN = "hidden"
RARER = "(rarer values)"
MOST_LEVELS = 10
FEW_VALUES = 4
"""A number with no more values than this is described as a category."""


@dataclass(frozen=True)
class DisclosurePolicy:
    """Made as `study.policy`. It decides what is shown, and never a risk."""

    smallest_count: int = 5

    @property
    def few(self) -> str:
        """What stands in place of a small count."""
        return f"<{self.smallest_count}"

    def is_small(self, count: Any) -> Any:
        """Whether a count of patients, or each of an array of them, is too small to show."""
        return count < self.smallest_count

    def is_a_few(self, difference: Any) -> Any:
        """Whether two counts that differ by this much would, if both were shown, give a small count away."""
        return (difference != 0) & self.is_small(abs(difference))

    @property
    def is_strict(self) -> bool:
        """Whether a study raised the count, as for a registry whose rule covers every count that is printed."""
        return self != DisclosurePolicy()

    def hides_split(self, one: float, other: float) -> bool:
        """Whether to hide a site's cases and controls, or a row of a confusion matrix. By default they are exact."""
        return self.is_strict and bool(self.is_a_few(one) or self.is_a_few(other))

    def why_hidden(self, patients: int, cases: int, controls: int) -> str | None:
        """Why nothing may be said about a site of this size, if so."""
        if self.is_small(patients):
            return f"there are fewer than {self.smallest_count} patients"
        if self.hides_split(cases, controls):
            return f"there are fewer than {self.smallest_count} cases or controls"
        return None

    def between(self, count: int) -> str:
        """For a count that is held against a minimum, which rounding could carry it over.

        >>> DisclosurePolicy().between(18), DisclosurePolicy().between(3)
        ('15–19', '<5')
        """
        lowest = count - count % self.smallest_count
        return f"{lowest:,}–{lowest + self.smallest_count - 1:,}" if lowest else self.few

    def masked_parts(self, counts: Sequence[int]) -> list[int | str]:
        """Counts whose total is known. Beside a small one, the largest is only given the bound that the total implies.

        >>> DisclosurePolicy().masked_parts([60, 38, 2]), DisclosurePolicy().masked_parts([4, 4])
        (['≥58', 38, '<5'], ['hidden', 'hidden'])
        """
        small = [count for count in counts if self.is_small(count)]
        if len(small) == len(counts):
            return [HIDDEN] * len(counts)
        shown: list[int | str] = [self.few if self.is_small(count) else int(count) for count in counts]
        if small:
            bound = max(counts) + sum(small) - (self.smallest_count - 1) * len(small)
            shown[int(np.argmax(counts))] = f"≥{max(bound, self.smallest_count):,}"
        return shown

    def masked_sum(self, one: int | str, other: int | str) -> int | str:
        """The sum of two of `masked_parts`. It is worked out from what they show, and so tells nothing more.

        >>> [DisclosurePolicy().masked_sum(38, other) for other in (7, "<5", "≥1,058", "hidden")]
        [45, '38–42', '≥1,096', 'hidden']
        """
        if isinstance(one, int) and isinstance(other, int):
            return one + other
        if HIDDEN in (parts := (one, other)):
            return HIDDEN
        lowest = sum(int(str(part).lstrip("≥").replace(",", "")) for part in parts if part != self.few)
        if any(str(part).startswith("≥") for part in parts):
            return f"≥{lowest:,}"
        highest = lowest + (self.smallest_count - 1) * parts.count(self.few)
        return f"{lowest:,}–{highest:,}" if lowest else f"<{highest + 1}"

    def masked_flow(self, left: Sequence[int]) -> list[str]:
        """The rows left after each step. The last is exact, and a count close to a later exact one is a range.

        >>> DisclosurePolicy().masked_flow([303, 290, 288, 288])
        ['303', '289–292', '288', '288']
        """
        shown: list[str] = []
        exact: list[int] = []
        for count in reversed(left):
            near = [later for later in exact if self.is_a_few(count - later)]
            if self.is_small(count):
                shown.append(self.few)
            elif near:
                first = near[0] + 1 if count > near[0] else near[0] - self.smallest_count + 1
                shown.append(f"{first:,}–{first + self.smallest_count - 2:,}")
            else:
                shown.append(f"{count:,}")
                exact.append(count)
        return shown[::-1]

    def rounded_count(self, count: float) -> int:
        """For tables that cut the same patients another way, where exact counts could be taken from Table 1's."""
        return self.smallest_count * round(count / self.smallest_count)

    def about(self, count: int) -> str:
        """For a count that could be taken from a known total.

        >>> DisclosurePolicy().about(3), DisclosurePolicy().about(298)
        ('<5', '≈300')
        """
        return self.few if self.is_small(count) else f"≈{self.rounded_count(count):,}"

    def rounded_share(self, count: int, total: int, weighted: float | None = None) -> tuple[str, float]:
        """A share from a rounded count, as text and as a number. Within a few patients of none or all, it is a bound.

        `weighted` is the share to give in its place, where patients have weights.

        >>> DisclosurePolicy().rounded_share(42, 200), DisclosurePolicy().rounded_share(1, 200)
        (('20%', 0.2), ('≤4%', 0.0))
        """
        edge = self.smallest_count + self.smallest_count // 2
        if total <= 2 * edge + 1:
            return HIDDEN, np.nan
        share = self.rounded_count(count) / total if weighted is None else weighted
        if count <= edge:
            return f"≤{int(np.ceil(max(100 * edge / total, 100 * (weighted or 0))))}%", 0.0
        if total - count <= edge:
            return f"≥{100 - int(np.ceil(max(100 * edge / total, 100 - 100 * (weighted or 1))))}%", 1.0
        return f"{share:.0%}" if 0.01 <= share <= 0.99 else "≤1%" if share < 0.5 else "≥99%", round(share, 2)

    def quartiles(self, values: np.ndarray, weight: np.ndarray | None = None) -> tuple[float, float, float]:
        """Rounded quartiles of the values that are present. One with too few values at or beyond it is NaN."""
        present = values[~np.isnan(values)]
        if self.is_small(len(present) / 2):
            return np.nan, np.nan, np.nan
        found = np.quantile(present, [0.25, 0.5, 0.75])
        if weight is not None and np.ptp(weight):  # a heavy patient could carry one to the very end
            found = np.quantile(present, [0.25, 0.5, 0.75], weights=weight[~np.isnan(values)], method="inverted_cdf")
            beyond = np.minimum((present <= found[:, None]).sum(axis=1), (present >= found[:, None]).sum(axis=1))
            if self.is_small(beyond).any():
                return np.nan, np.nan if self.is_small(beyond[1]) else rounded_value(found[1]), np.nan
        lower, median, upper = map(rounded_value, found)
        return (np.nan, median, np.nan) if self.is_small(len(present) / 4) else (lower, median, upper)

    def common_levels(self, values: pd.Series, patients: np.ndarray | None = None) -> pd.Categorical:
        """The values as text, with all but the commonest levels, and any that too few patients have, as one."""
        codes, labels = pd.factorize(values, sort=True)
        once = codes if patients is None else pd.DataFrame({0: codes, 1: patients}).drop_duplicates()[0].to_numpy()
        counts = np.bincount(once + 1, minlength=len(labels) + 1)[1:]
        commonest = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
        kept = np.sort(commonest[~self.is_small(counts[commonest])])
        texts = [f"{label:g}" if isinstance(label, float) else str(label) for label in labels[kept]]
        names = list(dict.fromkeys(texts + [RARER] * (len(kept) < len(labels))))
        recoded = np.full(len(labels) + 1, -1)
        recoded[:-1] = names.index(RARER) if RARER in names else -1
        recoded[kept] = [names.index(text) for text in texts]
        return pd.Categorical.from_codes(recoded[codes], names)

    def bands(self, values: pd.Series, patients: np.ndarray, most: int) -> pd.Categorical:
        """Up to `most` bands of about equal size, cut at round values, or the levels if there are only a few."""
        if not pd.api.types.is_numeric_dtype(values) or values.nunique() <= max(most, FEW_VALUES):
            return self.common_levels(values, patients)
        one_each = values[values.notna() & ~pd.Series(patients, values.index).where(values.notna()).duplicated()]
        count = int(min(most, len(one_each) // (2 * self.smallest_count)))
        quantiles = np.quantile(one_each, np.arange(1, max(count, 1)) / max(count, 1))
        digits = 2 if np.ptp(np.quantile(one_each, [0.1, 0.9])) > 0.3 * abs(one_each.median()) else 3
        cuts = sorted({rounded_value(cut, digits) for cut in quantiles})
        if not cuts:
            return pd.Categorical.from_codes(np.where(values.notna(), 0, -1), ["any value"])
        middle = [f">{low:g} to {high:g}" for low, high in pairwise(cuts)]
        return pd.cut(values, [-np.inf, *cuts, np.inf], labels=[f"≤{cuts[0]:g}", *middle, f">{cuts[-1]:g}"]).array


def rounded_value(value: float, digits: int = 3) -> float:
    return round(float(value), digits - 1 - floor(log10(abs(value)))) if value else 0.0
