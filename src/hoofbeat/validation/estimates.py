"""A figure with its 95% interval, or the reason why there is none."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import sqrt
from typing import Any

from scipy.special import ndtr, ndtri

Z = float(ndtri(0.975))


@dataclass(frozen=True)
class Estimate:
    """`value` is None where the measure is undefined, and `reason` then says why. The interval may be absent alone."""

    value: float | None
    low: float | None = None
    high: float | None = None
    se: float | None = None
    reason: str | None = None

    @property
    def p_value(self) -> float | None:
        """Wald's two-sided test against zero."""
        if self.value is None or self.se is None:
            return None
        return float(2 * ndtr(-abs(self.value) / self.se)) if self.se else float(self.value == 0)

    def above(self, bound: float) -> bool:
        """Whether the whole interval lies above the bound."""
        return self.low is not None and self.low > bound

    def below(self, bound: float) -> bool:
        return self.high is not None and self.high < bound

    def stricter(self) -> "Estimate":
        """With its limits moved out to those of a 99% interval, for when many are searched for one that stands out."""
        if self.value is None or self.low is None or self.high is None:
            return self
        stretch = float(ndtri(0.995)) / Z
        low, high = (self.value + stretch * (limit - self.value) for limit in (self.low, self.high))
        return Estimate(self.value, low, high)

    def mapped(self, increasing: Callable[[float], Any]) -> "Estimate":
        """The same estimate on another scale."""
        value, low, high = (None if x is None else float(increasing(x)) for x in (self.value, self.low, self.high))
        return Estimate(value, low, high, reason=self.reason)

    def rounded(self, digits: int = 2) -> "Estimate":
        """For a figure whose further digits would give away the counts behind it."""
        return replace(self.mapped(lambda value: round(value, digits)), se=self.se and float(f"{self.se:.2g}"))

    def clearly_lower(self, expected: "Estimate", drop: float) -> bool:
        """Whether it lies more than `drop` below the expected value, and below it at about 99% confidence."""
        bound = expected.value or 0
        return self.stricter().below(bound) and (self.value or 0) < bound - drop

    def as_json(self, key: str) -> dict[str, Any]:
        """
        >>> undefined("no cases").as_json("auc")
        {'auc': None, 'auc_ci': None, 'auc_reason': 'no cases'}
        """
        entries = {key: self.value, f"{key}_ci": None if self.low is None else [self.low, self.high]}
        return entries | ({f"{key}_reason": self.reason} if self.reason else {})

    @staticmethod
    def from_json(entries: dict[str, Any], key: str) -> "Estimate":
        low, high = entries[f"{key}_ci"] or (None, None)
        return Estimate(entries[key], low, high, reason=entries.get(f"{key}_reason"))


def undefined(reason: str) -> Estimate:
    return Estimate(None, reason=reason)


def wald(
    value: float, variance: float | None, lowest: float = -float("inf"), highest: float = float("inf")
) -> Estimate:
    value = float(value)
    if variance is None:
        return Estimate(value)
    se = sqrt(variance)
    return Estimate(value, max(value - Z * se, lowest), min(value + Z * se, highest), se)


def wilson(share: float, size: float) -> Estimate:
    """Wilson's score interval, for a share of `size` independent observations."""
    share, pull = float(share), Z**2 / size
    centre = (share + pull / 2) / (1 + pull)
    reach = sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    low, high = max(0.0, min(centre - reach, share)), min(1.0, max(centre + reach, share))
    return Estimate(share, low, high, sqrt(share * (1 - share) / size))
