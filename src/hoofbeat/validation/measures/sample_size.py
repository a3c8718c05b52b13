"""The smallest sample for developing a model of a binary outcome (Riley 2019, 2020)."""

from dataclasses import dataclass
from math import ceil, exp, log

import numpy as np
from scipy.special import expit, logit, ndtri

from hoofbeat.cohort import Features

_SHRINKAGE, _OPTIMISM, _MARGIN = 0.9, 0.05, 0.05
_CAUTIOUS_SHARE = 0.15
"""Of the largest possible R²: what Riley advises taking when nothing better is known."""
_ROWS_FOR_A_PARAMETER = 5
"""A rarer category or code gets no coefficient of its own."""


@dataclass(frozen=True)
class NeededSize:
    parameters: int
    r2: float
    r2_from_auc: bool
    by_criterion: dict[str, int]

    @property
    def minimum(self) -> int:
        return max(self.by_criterion.values())


def needed_size(features: Features, outcome: np.ndarray, auc: float | None) -> NeededSize:
    """Every variable on offer counts, selected or not, and a category counts once for each level but one."""
    categories = features.dense.select_dtypes("category")
    levels = [(column.value_counts() >= _ROWS_FOR_A_PARAMETER).sum() for _, column in categories.items()]
    parameters = features.dense.shape[1] - len(levels) + sum(max(count - 1, 1) for count in levels)
    if features.codes is not None:
        parameters += ((features.codes != 0).sum(axis=0) >= _ROWS_FOR_A_PARAMETER).sum()
    share = float(outcome.mean())
    implied = r2_from_auc(max(auc or 0.5, 0.5), share)
    r2 = max(implied, _CAUTIOUS_SHARE * largest_r2(share))
    return NeededSize(int(parameters), r2, r2 == implied, riley_sizes(int(parameters), share, r2))


def riley_sizes(parameters: int, prevalence: float, r2: float) -> dict[str, int]:
    """The rows that each of the three criteria asks for. The largest is the minimum size.

    >>> max(riley_sizes(24, prevalence=0.174, r2=0.288).values())
    662
    """

    def rows_for(shrinkage: float) -> int:
        return ceil(parameters / ((shrinkage - 1) * log(1 - r2 / shrinkage)))

    return {
        "shrinkage": rows_for(_SHRINKAGE),
        "optimism": rows_for(r2 / (r2 + _OPTIMISM * largest_r2(prevalence))),
        "overall_risk": ceil((1.96 / _MARGIN) ** 2 * prevalence * (1 - prevalence)),
    }


def largest_r2(prevalence: float) -> float:
    """The Cox-Snell R² of a perfect model."""
    return 1 - exp(2 * (prevalence * log(prevalence) + (1 - prevalence) * log(1 - prevalence)))


def r2_from_auc(auc: float, prevalence: float) -> float:
    """The Cox-Snell R² that goes with an AUC, if scores are normal in each class (Riley 2021), by quadrature."""
    gap = np.sqrt(2) * ndtri(min(auc, 0.9999))
    nodes, weights = np.polynomial.hermite_e.hermegauss(64)
    in_cases = np.log(expit(logit(prevalence) + gap * nodes + gap**2 / 2))
    in_controls = np.log(expit(-logit(prevalence) - gap * nodes + gap**2 / 2))
    log_likelihood = weights @ (prevalence * in_cases + (1 - prevalence) * in_controls) / weights.sum()
    return 1 - (1 - largest_r2(prevalence)) * exp(-2 * log_likelihood)
