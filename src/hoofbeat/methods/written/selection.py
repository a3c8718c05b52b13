"""Forward selection for a ridge logistic regression in which each site has its own intercept.

A step adds the variable, in the shape, with the largest Bayes factor. That is approximated from the score test and the
ridge prior (Laplace's method), so it needs no fit for each candidate, and a spline has to pay for its extra freedom.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Self

import numpy as np
from scipy.special import expit, logit

from hoofbeat.methods.written.shapes import Shape

LEAST_BAYES_FACTOR = 3
_SITE_PRECISION = 0.25
_MOST_STEPS, _CLOSE_ENOUGH = 30, 0.01


@dataclass(frozen=True)
class Outcomes:
    """Rows in the order of their sites. A row that is held out, or not drawn by the bootstrap, has no weight."""

    y: np.ndarray
    weight: np.ndarray
    site_starts: np.ndarray

    def by_site(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.site_starts, axis=-1)

    def for_rows(self, by_site: np.ndarray) -> np.ndarray:
        return by_site.repeat(np.diff(self.site_starts, append=len(self.y)))


@dataclass(frozen=True)
class Regression:
    """A fit whose coefficients have standard normal priors. The first of `columns` is the intercept's."""

    columns: np.ndarray
    coefficients: np.ndarray
    offsets: np.ndarray
    residual: np.ndarray
    information: np.ndarray
    """What each row adds to the log-likelihood's slope and curvature."""

    @classmethod
    def fit(cls, columns: Sequence[np.ndarray], outcomes: Outcomes, start: "Regression | None" = None) -> Self:
        """By Newton's method. `start` was fitted on the first few of these columns."""
        y, weight = outcomes.y, outcomes.weight
        x = np.vstack([np.full(len(y), 100.0), *columns])  # so large a column is as good as unpenalised
        coefficients, offsets = np.zeros(len(x)), np.zeros(len(outcomes.site_starts))
        coefficients[0] = logit((weight @ y + 0.5) / (weight.sum() + 1)) / 100
        if start:
            coefficients[: len(start.coefficients)], offsets = start.coefficients, start.offsets
        for _ in range(_MOST_STEPS):
            risk = expit(coefficients @ x + outcomes.for_rows(offsets))
            residual, information = weight * (y - risk), weight * risk * (1 - risk)
            curvature, with_sites, of_sites = _curvature(x, information, outcomes)
            site_slopes = outcomes.by_site(residual) - _SITE_PRECISION * offsets
            slopes = x @ residual - coefficients - with_sites @ (site_slopes / of_sites)
            step = np.linalg.solve(curvature, slopes)
            site_step = (site_slopes - step @ with_sites) / of_sites
            if step @ slopes + site_slopes @ (site_slopes / of_sites) < _CLOSE_ENOUGH:
                break
            share = min(1, 4 / np.abs(step @ x + outcomes.for_rows(site_step)).max())  # a full step can overshoot
            coefficients, offsets = coefficients + share * step, offsets + share * site_step
        return cls(x, coefficients, offsets, residual, information)

    def split(self, widths: Sequence[int]) -> list[np.ndarray]:
        """The coefficients of each block of columns."""
        return np.split(self.coefficients[1:], np.cumsum(widths, dtype=int))[:-1]


def _curvature(x: np.ndarray, information: np.ndarray, outcomes: Outcomes) -> tuple[np.ndarray, ...]:
    """Of the coefficients once the sites' intercepts are allowed for; between the two; and of those intercepts."""
    weighted = x * information
    with_sites, of_sites = outcomes.by_site(weighted), outcomes.by_site(information) + _SITE_PRECISION
    return weighted @ x.T + np.eye(len(x)) - with_sites / of_sites @ with_sites.T, with_sites, of_sites


class Candidates:
    """Shapes, stacked by their width so that all of them are tested at once."""

    def __init__(self, shapes: Sequence[Shape]) -> None:
        self.shapes = sorted(shapes, key=lambda shape: len(shape.columns))
        by_width = groupby(self.shapes, lambda shape: len(shape.columns))
        self._stacks = [np.stack([shape.columns for shape in group]) for _, group in by_width]

    def log_bayes_factors(self, fitted: Regression, outcomes: Outcomes) -> np.ndarray:
        """For adding each shape to the fit."""
        curvature, with_sites, of_sites = _curvature(fitted.columns, fitted.information, outcomes)
        inverse, factors = np.linalg.inv(curvature), []
        given = np.vstack([fitted.columns * fitted.information, fitted.residual]).astype(np.float32)
        for stack in self._stacks:
            weighted = stack * fitted.information.astype(np.float32)
            products = (stack.reshape(-1, stack.shape[2]) @ given.T).reshape(*stack.shape[:2], -1)
            at_sites, slopes = outcomes.by_site(weighted), products[..., -1:]
            shared = products[..., :-1] - at_sites / of_sites @ with_sites.T
            own = weighted @ stack.mT - at_sites / of_sites @ at_sites.mT - shared @ inverse @ shared.mT
            own += np.eye(stack.shape[1])
            factors.append(((slopes * np.linalg.solve(own, slopes)).sum(axis=(1, 2)) - np.linalg.slogdet(own)[1]) / 2)
        return np.concatenate(factors)


NextVariable = Callable[[Mapping[str, float], Sequence[str]], str | None]
"""From each remaining variable's log Bayes factor and those chosen so far: the one to add, or None to stop."""


def select(candidates: Candidates, outcomes: Outcomes, next_variable: NextVariable) -> tuple[list[Shape], Regression]:
    chosen: dict[str, Shape] = {}
    fitted = Regression.fit([], outcomes)
    while candidates.shapes:
        factors = candidates.log_bayes_factors(fitted, outcomes)
        best = {candidates.shapes[at].term.variable: at for at in np.argsort(factors, kind="stable")}
        name = next_variable({name: factors[at] for name, at in best.items() if name not in chosen}, list(chosen))
        if name is None:
            break
        chosen[name] = candidates.shapes[best[name]]
        fitted = Regression.fit([shape.columns for shape in chosen.values()], outcomes, fitted)
    return list(chosen.values()), fitted
