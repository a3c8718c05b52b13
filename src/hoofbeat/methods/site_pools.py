"""Which patients count as being from the same site, for the folds and for every figure that compares within sites."""

import numpy as np
import pandas as pd

SMALL_SITE = 30
"""A site with fewer rows gives too few pairs of a case and a control, once it is divided among the folds."""
_STEPS = 4


def pool_small_sites(sites: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """A number from 0 for each row, shared by the rows of one site or of one pool of small sites.

    Small sites are pooled if their shares of cases round to the same quarter. One pool for all would set a referral
    clinic's cases against a general practice's controls, and so reward a model for telling the two apart.

    >>> sites = np.repeat(["large", "a", "b", "referral"], [40, 10, 10, 5])
    >>> outcome = np.r_[np.arange(40) % 2, np.arange(10) == 0, np.zeros(10), np.ones(5)]
    >>> pool_small_sites(sites, outcome)[[0, 40, 50, 60]].tolist()
    [0, 1, 1, 2]
    """
    site = pd.factorize(sites)[0]
    sizes = np.bincount(site)
    step = np.round(_STEPS * np.bincount(site, weights=outcome) / sizes).astype(int)
    return pd.factorize(np.where(sizes < SMALL_SITE, -1 - step, np.arange(len(sizes)))[site])[0]
