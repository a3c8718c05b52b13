"""The smallest sample for developing a model of a binary outcome (Riley 2019, 2020)."""

from math import ceil, exp, log

import numpy as np
from scipy.special import expit, logit, ndtri

_SHRINKAGE, _OPTIMISM, _MARGIN = 0.9, 0.05, 0.05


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
