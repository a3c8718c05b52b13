"""The smallest sample for developing a model of a binary outcome (Riley 2019, 2020).

It takes nothing from the fitted model: one that leaks would seem to need few patients, just when it is least sound.
"""

from dataclasses import dataclass
from math import ceil, exp, log

import numpy as np

from hoofbeat.cohort import Features

_SHRINKAGE, _OPTIMISM, _MARGIN = 0.9, 0.05, 0.05
USUAL_SHARE, DIRECT_SHARE = 0.15, 0.5
"""Of the largest possible R²: what Riley advises assuming, and assuming if predictors measure the disease directly."""
_ROWS_FOR_A_PARAMETER = 5
"""A rarer category or code gets no coefficient of its own."""


@dataclass(frozen=True)
class NeededSize:
    parameters: int
    r2: float
    by_criterion: dict[str, int]

    @property
    def minimum(self) -> int:
        return max(self.by_criterion.values())


def needed_size(features: Features, outcome: np.ndarray, share_of_r2: float = USUAL_SHARE) -> NeededSize:
    """Every variable on offer counts, selected or not, and a category counts once for each level but one."""
    categories = features.dense.select_dtypes("category")
    levels = [(column.value_counts() >= _ROWS_FOR_A_PARAMETER).sum() for _, column in categories.items()]
    parameters = features.dense.shape[1] - len(levels) + sum(max(count - 1, 1) for count in levels)
    if features.codes is not None:
        parameters += ((features.codes != 0).sum(axis=0) >= _ROWS_FOR_A_PARAMETER).sum()
    share = float(outcome.mean())
    r2 = share_of_r2 * largest_r2(share)
    return NeededSize(int(parameters), r2, riley_sizes(int(parameters), share, r2))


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
