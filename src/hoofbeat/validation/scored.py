"""Risks beside what happened, with all that an honest interval must know about the rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort
from hoofbeat.methods.site_pools import pool_small_sites
from hoofbeat.validation.estimates import Estimate, undefined, wald, wilson
from hoofbeat.validation.weights import efficiency, quantile

_PER_ROW = ("outcome", "risk", "flagged", "cluster", "site", "weight", "population_weight", "repeat", "fold")


@dataclass(frozen=True)
class Scored:
    """Make one with `Scored.of`."""

    outcome: np.ndarray
    risk: np.ndarray
    flagged: np.ndarray
    """Whether the risk reached the threshold."""
    cluster: np.ndarray
    """Shared by the rows of one patient or matched set."""
    site: np.ndarray
    """Shared by the rows of one site, or of one pool of small sites."""
    weight: np.ndarray
    """How much the row counts in every measure. Only the ratios of weights matter."""
    population_weight: np.ndarray
    """In a matched design, how many people the row stands for. It counts only after `in_population`."""
    repeat: np.ndarray
    fold: np.ndarray
    """Shared by rows that one model scored. No two repeats share a fold."""
    inflation: float = 1.0
    """Multiplies every variance, for what cross-validation's overlapping training sets add."""
    within_sites: bool = True
    """Whether the AUC and the calibration slope compare a patient only with others of the same site."""

    @classmethod
    def of(
        cls,
        outcome: Any,
        risk: Any,
        *,
        threshold: Any = 0.5,
        cluster: Any = None,
        site: Any = None,
        weight: Any = None,
        population_weight: Any = None,
        repeat: Any = None,
        fold: Any = None,
        within_sites: bool = True,
    ) -> Self:
        """By default the rows are independent, and one model scored each of them once."""
        risk = np.asarray(risk, dtype=float)
        one_group = np.zeros(len(risk), dtype=np.int64)
        repeat = one_group if repeat is None else _numbered(repeat)
        fold = one_group if fold is None else _numbered(fold)
        return cls(
            outcome=np.asarray(outcome).astype(bool),
            risk=risk,
            flagged=risk >= threshold,
            cluster=np.arange(len(risk)) if cluster is None else _numbered(cluster),
            site=one_group if site is None else _numbered(site),
            weight=_relative(weight, len(risk)),
            population_weight=_relative(population_weight, len(risk)),
            repeat=repeat,
            fold=_numbered(repeat * (fold.max(initial=0) + 1) + fold),
            within_sites=within_sites,
        )

    @classmethod
    def in_cohort(cls, cohort: Cohort, rows: np.ndarray, risk: Any, **others: Any) -> Self:
        """The rows at these positions, with the cohort's outcomes, clusters, sites and weights."""
        own, site = cohort.rows.iloc[rows], site_pools(cohort)[rows]
        weights = {name: own[name] for name in ("weight", "population_weight")}
        return cls.of(own["outcome"], risk, cluster=cohort.clusters()[rows], site=site, **weights, **others)

    def __len__(self) -> int:
        return len(self.risk)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, **{name: getattr(self, name)[rows] for name in _PER_ROW})

    def pooled(self) -> Self:
        """The same rows, with each repeat's folds taken as one."""
        return replace(self, fold=self.repeat)

    def across_sites(self) -> Self:
        return replace(self, within_sites=False)

    def in_population(self) -> Self:
        """The same rows, each counting for the people that it stands for in a matched design."""
        return replace(self, weight=self.weight * self.population_weight, population_weight=np.ones(len(self)))

    def at_prevalence(self, prevalence: float | None) -> Self:
        """The same rows and risks, weighted to a population with this share of cases, if one is given."""
        if not prevalence or self.lacking:
            return self
        rows = self.in_population()
        share = rows.average(self.outcome)
        factor = np.where(self.outcome, prevalence / share, (1 - prevalence) / (1 - share))
        return replace(rows, weight=rows.weight * factor)

    @cached_property
    def is_weighted(self) -> bool:
        return bool(len(self) and np.ptp(self.weight))

    @property
    def has_sites(self) -> bool:
        """Whether comparing within sites and across them can differ."""
        return bool(len(self) and np.ptp(self.site))

    @property
    def stratum(self) -> np.ndarray:
        """Shared by the rows that may be compared with each other."""
        return self.site if self.within_sites else np.zeros_like(self.site)

    @property
    def paired(self) -> np.ndarray:
        """Whether each row's stratum has both cases and controls."""
        cases, rows = np.bincount(self.stratum, self.outcome), np.bincount(self.stratum)
        return ((cases > 0) & (cases < rows))[self.stratum]

    @property
    def paired_counts(self) -> tuple[int, int]:
        """How many cases, and how many controls, can be compared with one of the other class."""
        cases, controls = (round(self.clusters_among(side & self.paired)) for side in (self.outcome, ~self.outcome))
        return cases, controls

    @cached_property
    def repeats(self) -> int:
        return max(1, int(np.count_nonzero(np.bincount(self.repeat))))

    @cached_property
    def _units(self) -> np.ndarray:
        return _numbered(self.repeat * (self.cluster.max(initial=0) + 1) + self.cluster)

    @property
    def has_clusters(self) -> bool:
        return bool(self._units.max(initial=-1) + 1 < len(self))

    @property
    def lacking(self) -> str | None:
        """Why a measure that needs both cases and controls is undefined, if it is."""
        if not self.outcome.any():
            return "there are no cases"
        return "there are no controls" if self.outcome.all() else None

    @property
    def lacking_pairs(self) -> str | None:
        """The same, for a measure that compares within sites."""
        return self.lacking or (None if self.paired.any() else "no site has both cases and controls")

    def clusters_among(self, rows: np.ndarray) -> float:
        """How many independent units the rows under this mask come from, in one repeat."""
        return int(np.count_nonzero(np.bincount(self._units[rows]))) / self.repeats

    def variance(self, influence: np.ndarray) -> float:
        """The variance of an estimate to whose error each row adds its `influence`.

        A cluster's rows count as one. Repeats reuse the same patients, so the variance is that of a single repeat.
        """
        return float(np.square(np.bincount(self._units, influence)).sum() * self.repeats * self.inflation)

    def average(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=self.weight))

    def quantile(self, values: np.ndarray, shares: Any) -> Any:
        return quantile(values, shares, self.weight)

    def mean(self, values: np.ndarray, lowest: float = -np.inf, highest: float = np.inf) -> Estimate:
        if not len(self):
            return undefined("there are no rows")
        units, value = self.clusters_among(np.ones(len(self), dtype=bool)), self.average(values)
        spread = self.variance((values - value) * self.weight / self.weight.sum())
        return wald(value, spread * units / (units - 1) if units > 1 else None, lowest, highest)

    def share(self, hit: np.ndarray, among: np.ndarray, reason: str, *, of_class: bool = False) -> Estimate:
        """A proportion, with Wilson's interval at the effective sample size. `reason` is for an empty denominator.

        `of_class` says that `hit` is the cases or the controls, whose weights may differ by design.
        """
        if not among.any():
            return undefined(reason)
        weight = among * self.weight
        share = min(1.0, (weight * hit).sum() / weight.sum())
        influence = weight * (hit - share) / weight.sum()
        estimate = self.bounded(share, influence, among)
        if not self.is_weighted:
            return estimate
        # Wilson's interval for the effective numbers of hits and of misses, each of which then gets its weight back.
        sides = [(side & among, side if of_class and side.any() else among) for side in (hit, ~hit)]
        units = [self._typical_weight(*side) for side in sides]
        hits, misses = (weight[rows].sum() / unit for (rows, _), unit in zip(sides, units, strict=True))
        if 0 < share < 1 and (spread := self.variance(influence)) > 1e-20:
            design_effect = spread / np.square(influence).sum()
        else:
            design_effect = among.sum() / self.clusters_among(among) * self.inflation
        even = wilson(hits / (hits + misses), (hits + misses) / design_effect)
        found = even.mapped(lambda p: p * units[0] / (p * units[0] + (1 - p) * units[1]))
        return Estimate(float(share), min(found.low or 0.0, share), max(found.high or 0.0, share), estimate.se)

    def _typical_weight(self, rows: np.ndarray, like: np.ndarray) -> float:
        """The rows' total weight over their effective number. As they may be few, an average row of `like` is added."""
        own, other = self.weight[rows], self.weight[like]
        return float((own @ own + np.square(other).mean()) / (own.sum() + other.mean()))

    def bounded(self, share: float, influence: np.ndarray, among: np.ndarray) -> Estimate:
        """Wilson's interval for any measure between 0 and 1 that rests on the rows under the mask `among`."""
        spread = self.variance(influence)
        if spread < 1e-20 or not 0 < share < 1:
            return wilson(share, self.clusters_among(among) * efficiency(self.weight[among]) / self.inflation)
        return wilson(share, share * (1 - share) / spread)


def site_pools(cohort: Cohort) -> np.ndarray:
    """Each row's site as a number, with small sites pooled. Only development and external rows count for the size."""
    site = pd.factorize(cohort.rows["site"], sort=True)[0]
    counted = cohort.rows["role"].isin(["development", "external"]).to_numpy()
    pool = -1 - np.arange(site.max(initial=0) + 1)
    pool[site[counted]] = pool_small_sites(site[counted], cohort.outcome[counted])
    return pool[site]


def _relative(weight: Any, rows: int) -> np.ndarray:
    """Equal weights become exactly 1."""
    weight = np.ones(rows) if weight is None else np.asarray(weight, dtype=float)
    return weight / weight.max(initial=0)


def _numbered(labels: Any) -> np.ndarray:
    return np.unique(np.asarray(labels), return_inverse=True)[1]
