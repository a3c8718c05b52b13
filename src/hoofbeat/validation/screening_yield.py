"""What lists of each size promised on past dates, what they found, and how long before the diagnosis."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pandas as pd
from scipy.stats import poisson

from hoofbeat.privacy.policy import DisclosurePolicy

_SIZES = (30, 100, 300, 1_000, 3_000, 10_000, 30_000, 100_000)
_FEWEST_SAMPLED = 10
"""A list is only measured if it is this many times as long as what one sampled row stands for."""
_SURE, _FAR = 0.995, 1.25
"""For calling a promise broken. There are several lists, and the promise is itself an estimate."""
_MONTH = 365.25 / 12 * 86_400


@dataclass(frozen=True)
class ListYield:
    """Summed over the dates. It is fit to share: counts are rounded, and None stands for too few."""

    size: int | None
    """None for everyone who was scored."""
    promised: float | None
    """The sum of the risks. None if they are for no horizon."""
    found: int | None
    lead_months: tuple[float | None, float | None, float | None]
    """The quartiles of the time from the list to the diagnosis."""
    is_as_promised: bool | None
    """False only if every count that rounds to `found` is both far from the promise and clearly so."""

    @property
    def range(self) -> tuple[int, int] | None:
        return None if self.promised is None else poisson_range(self.promised)


@dataclass(frozen=True)
class Backtest:
    dates: tuple[pd.Timestamp, ...]
    horizon: timedelta
    share: float
    """Of the population, who could be tested."""
    lists: tuple[ListYield, ...]
    """The last is of everyone."""

    @property
    def headline(self) -> ListYield:
        return next((one for one in self.lists if (one.size or 0) >= 100 and one.found), self.lists[-1])


def poisson_range(mean: float, confidence: float = 0.95) -> tuple[int, int]:
    """
    >>> poisson_range(38)
    (26, 51)
    """
    low, high = poisson.interval(confidence, max(mean, 1e-9))
    return int(low), int(high)


def yields_by_size(rows: pd.DataFrame, share: float, promises: bool, policy: DisclosurePolicy) -> tuple[ListYield, ...]:
    """`rows` has time, risk, outcome, lead, `stands_for`, and `weight`, which also makes up for those who were lost.

    They are this `share` of the population, and so fill that share of a list.
    """
    rows = rows.sort_values(["time", "risk"], ascending=[True, False], kind="stable")
    place = rows.groupby("time")["stands_for"].cumsum() / share
    longest, coarsest = place.groupby(rows["time"]).max().median(), rows["stands_for"].max()
    sizes = [size for size in _SIZES if _FEWEST_SAMPLED * coarsest <= size <= longest / 2]
    listed = {size: rows[place <= size + 1e-6] for size in sizes}
    found, earlier = [], 0
    for size, own in (*listed.items(), (None, rows)):
        cases = int(own["outcome"].sum())
        # Quartiles of two lists that differ by a few cases would give those cases' times away.
        found.append(_yield(size, own, promises, policy, shows_lead=not policy.is_a_few(cases - earlier)))
        earlier = earlier if found[-1].lead_months[1] is None else cases
    return tuple(found)


def _yield(
    size: int | None, rows: pd.DataFrame, promises: bool, policy: DisclosurePolicy, shows_lead: bool
) -> ListYield:
    cases = rows[rows["outcome"]]
    found = None if policy.is_small(len(cases)) else policy.rounded_count(cases["weight"].sum())
    promised, is_as_promised = round(float(rows["risk"] @ rows["stands_for"]), 1) if promises else None, None
    if promised is not None:
        (low, high), slack = poisson_range(promised, _SURE), policy.smallest_count // 2
        least, most = (0, policy.smallest_count - 1) if found is None else (found - slack, found + slack)
        is_as_promised = least <= max(high, promised * _FAR) and most >= min(low, promised / _FAR)
    leads = policy.quartiles(cases["lead"].to_numpy() / _MONTH) if shows_lead else (np.nan,) * 3
    lower, median, upper = (None if np.isnan(months) else round(months, 1) for months in leads)
    return ListYield(size, promised, found, (lower, median, upper), is_as_promised)
