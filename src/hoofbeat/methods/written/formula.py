"""A model as it is printed: an intercept, and a term for each variable in that variable's own unit."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from hoofbeat.cohort import Features


@dataclass(frozen=True)
class Bands:
    """A number's points. A value at a cut-off belongs to the band above it.

    >>> Bands("crp", cuts=(10, 50), values=(0, 2, 3), missing=1).of([9.9, 10, 400, np.nan])
    array([0., 2., 3., 1.])
    """

    variable: str
    cuts: tuple[float, ...]
    values: tuple[float, ...]
    missing: float

    def of(self, column: Any) -> np.ndarray:
        x = np.asarray(column, float)
        return np.where(np.isnan(x), self.missing, np.array(self.values, float)[np.searchsorted(self.cuts, x, "right")])

    @property
    def span(self) -> tuple[float, float]:
        return min(self.values), max(self.values)


@dataclass(frozen=True)
class Levels:
    """A category's points or coefficients. A level that is not listed counts as missing."""

    variable: str
    levels: tuple[str, ...]
    values: tuple[float, ...]
    missing: float

    def of(self, column: Any) -> np.ndarray:
        found, known = pd.Categorical(column), dict(zip(self.levels, self.values, strict=True))
        by_code = [known.get(label, self.missing) for label in found.categories]
        return np.array([*by_code, self.missing], float)[found.codes]  # a missing value has the code -1

    @property
    def span(self) -> tuple[float, float]:
        return min(self.values), max(self.values)


@dataclass(frozen=True)
class Curve:
    """A line in a number or in its logarithm, whose slope changes at each knot. It is flat beyond its limits.

    >>> Curve("age", 20, 90, log=False, slope=0.1, knots=(60,), changes=(-0.05,), missing=5).of([10, 70, np.nan])
    array([2. , 6.5, 5. ])
    """

    variable: str
    lowest: float
    highest: float
    log: bool
    slope: float
    knots: tuple[float, ...]
    changes: tuple[float, ...]
    missing: float

    def of(self, column: Any) -> np.ndarray:
        x = self.on_own_scale(np.clip(np.asarray(column, float), self.lowest, self.highest))
        total = self.slope * x
        for knot, change in zip(self.knots, self.changes, strict=True):
            total += change * np.maximum(0, x - self.on_own_scale(knot))
        return np.where(np.isnan(x), self.missing, total)

    def on_own_scale(self, x: Any) -> Any:
        return np.log(x) if self.log else x

    @property
    def corners(self) -> tuple[float, ...]:
        return self.lowest, *self.knots, self.highest

    @property
    def span(self) -> tuple[float, float]:
        heights = self.of(self.corners)
        return float(heights.min()), float(heights.max())


Term = Bands | Levels | Curve


@dataclass(frozen=True)
class Formula:
    """Log-odds = `intercept` + `per_point` x the sum of the terms. Only a card has points."""

    terms: tuple[Term, ...]
    intercept: float = 0.0
    per_point: float | None = None
    not_known: dict[str, float] = field(default_factory=dict)
    """Where `missing` was learned from tests that were not done: the term for a value that is merely not known."""

    @property
    def is_card(self) -> bool:
        return self.per_point is not None

    @property
    def scale(self) -> float:
        """The log-odds that one unit of a term stands for."""
        return 1.0 if self.per_point is None else self.per_point

    @property
    def variables(self) -> list[str]:
        return [term.variable for term in self.terms]

    def parts(self, features: Features) -> np.ndarray:
        """Rows by terms. A code that these rows lack altogether is absent from each of them."""
        codes = set(features.code_names).difference(features.dense)
        counts = features.to_frame([name for name in self.variables if name in codes])
        parts = np.empty((len(features), len(self.terms)))
        for at, term in enumerate(self.terms):
            is_code = features.codes is not None and term.variable not in features.dense
            parts[:, at] = term.of(counts.get(term.variable, [0.0]) if is_code else features.dense[term.variable])
            if (name := term.variable) in self.not_known and name in features.unknown:
                is_listed = features.dense[name].isin(term.levels).to_numpy() if isinstance(term, Levels) else False
                parts[np.where(is_listed, False, features.unknown[name] > 0), at] = self.not_known[name]
        return parts

    def log_odds(self, features: Features) -> np.ndarray:
        return self.at_total(self.parts(features).sum(axis=1))

    def at_total(self, total: Any) -> Any:
        return self.intercept + self.scale * total

    def totals(self) -> np.ndarray:
        """Every whole number from a card's lowest total to its highest."""
        ends = np.array([(min(term.span[0], term.missing), max(term.span[1], term.missing)) for term in self.terms])
        lowest, highest = ends.reshape(-1, 2).sum(axis=0)
        return np.arange(int(lowest), int(highest) + 1)

    def rescaled(self, intercept: float, slope: float) -> Self:
        """The formula for `intercept` + `slope` x these log-odds. A card keeps its points."""

        def times(values: Any) -> Any:
            return tuple(map(times, values)) if isinstance(values, tuple) else significant(slope * values, 11)

        moved = replace(self, intercept=round(intercept + slope * self.intercept, 10))
        if self.per_point is not None:
            return replace(moved, per_point=times(self.per_point))
        scaled = ("slope", "changes", "values", "missing")
        terms = (replace(one, **{k: times(v) for k, v in vars(one).items() if k in scaled}) for one in self.terms)
        return replace(moved, terms=tuple(terms), not_known={name: times(one) for name, one in self.not_known.items()})


def significant(value: float, digits: int = 3) -> float:
    return float(f"{value:.{digits}g}") + 0.0  # adding 0 turns -0 into 0
