"""How far the variables of a panel repeat each other."""

import numpy as np
import pandas as pd

from hoofbeat.cohort import Features
from hoofbeat.privacy.policy import DisclosurePolicy
from hoofbeat.validation.estimates import Estimate, undefined

_NUDGE = 1e-10
"""Keeps the correlations invertible, so that one exact combination does not spoil the other variables' factors."""
_MOST_VARIABLES, _MOST_ROWS = 150, 20_000


def panel_vifs(features: Features, names: list[str]) -> dict[str, Estimate]:
    """Empty if there are too many variables to be called a panel."""
    if not 0 < len(names) <= _MOST_VARIABLES:
        return {}
    spread_out = np.arange(0, len(features), -(-len(features) // _MOST_ROWS))
    return variance_inflation(features.take(spread_out).to_frame(names))


def variance_inflation(panel: pd.DataFrame) -> dict[str, Estimate]:
    """Each variable's VIF, with gaps filled by the median. A category's is generalised (Fox and Monette 1992)."""
    blocks = {str(name): _as_numbers(values) for name, values in panel.items()}
    owner = np.repeat(list(blocks), [block.shape[1] for block in blocks.values()])
    if len(owner) >= len(panel):
        return dict.fromkeys(blocks, undefined("the panel has more parameters than rows"))
    factors = dict.fromkeys(blocks, undefined("it does not vary"))
    if not len(owner):
        return factors
    correlation = np.atleast_2d(np.corrcoef(np.hstack(list(blocks.values())), rowvar=False))
    inverse = np.linalg.inv(correlation + _NUDGE * np.eye(len(owner)))
    for name in np.unique(owner):
        own = np.ix_(owner == name, owner == name)
        factor = float(np.linalg.det(correlation[own]) * np.linalg.det(inverse[own]))
        factors[name] = Estimate(factor) if factor < 1e7 else undefined("others determine it exactly")
    return factors


def _as_numbers(values: pd.Series) -> np.ndarray:
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes = DisclosurePolicy().common_levels(values).codes  # a statistic, so a study's own policy must not move it
        commonest = np.bincount(codes[codes >= 0], minlength=1).argmax()
        return (codes[:, None] == np.setdiff1d(codes, [-1, commonest])).astype(float)
    if values.nunique() < 2:
        return np.empty((len(values), 0))
    return values.fillna(values.median()).to_numpy(float)[:, None]
