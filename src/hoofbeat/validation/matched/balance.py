"""How alike cases and their controls are in what they were matched on."""

import numpy as np
import pandas as pd

from hoofbeat.privacy.policy import DisclosurePolicy


def commonest_level(values: pd.Series, outcome: np.ndarray, policy: DisclosurePolicy) -> str | None:
    """None if its share of the cases or of the controls would give a small count away."""
    level = values.mode()[0]
    sizes = pd.crosstab(values == level, outcome)
    return level if len(sizes) == 2 and not policy.is_small(sizes.min(axis=None)) else None


def balance_table(covariates: pd.DataFrame, outcome: np.ndarray, sets: np.ndarray) -> pd.DataFrame:
    """For each column of numbers: its mean in cases and in controls, and their standardised difference.

    The controls of one set together weigh as much as their case, or sets left short would pass for imbalance.
    """
    case = outcome == 1
    weight = 1 / pd.Series(outcome).groupby([sets, outcome]).transform("size").to_numpy()
    lines = []
    for name, column in covariates.items():
        values = column.to_numpy(float)
        groups = [group & ~np.isnan(values) for group in (case, ~case)]
        if all(group.any() for group in groups):
            means = [np.average(values[group], weights=weight[group]) for group in groups]
            variances = [np.cov(values[group], aweights=weight[group], ddof=0) for group in groups]
            spread = np.sqrt(np.mean(variances))
            lines.append((name, *means, (means[0] - means[1]) / spread if spread > 1e-12 else 0.0))
    return pd.DataFrame(lines, columns=["covariate", "cases", "controls", "standardised_difference"])


def controls_found(outcome: np.ndarray, sets: np.ndarray) -> pd.Series:
    """How many cases have each number of controls, most controls first.

    >>> controls_found(np.array([1, 0, 0, 1, 0, 1, 0]), np.array([1, 1, 1, 2, 2, 3, 3])).to_dict()
    {2: 1, 1: 2}
    """
    return pd.Series(sets[outcome == 0]).value_counts().value_counts().sort_index(ascending=False)
