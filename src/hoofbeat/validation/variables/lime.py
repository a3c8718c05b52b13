"""LIME for tables (Ribeiro 2016), with missing values as a bin of their own.

As in the `lime` package, made-up rows draw each variable on its own from the training rows, and a weighted ridge
regression explains their risks by whether each variable falls in the explained row's quartile. The made-up rows do not
depend on the explained row, so here they are drawn and scored once for all of them.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from hoofbeat.cohort import Features
from hoofbeat.validation.variables.columns import each_column

_MADE_UP_ROWS = 1000
_MOST_VARIABLES = 40


def lime_weights(
    risk_of: Callable[[Features], np.ndarray],
    training: Features,
    explained: Features,
    names: Sequence[str],
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Explained rows x variables: the risk that each adds. Of many variables, it keeps those that move risk most."""
    made_up = _shuffled(training.take(rng.integers(len(training), size=_MADE_UP_ROWS)), rng)
    risk = risk_of(made_up)
    columns = zip(each_column(made_up, names), each_column(explained, names), strict=True)
    bins = {name: _binned(values, own) for (name, values), (_, own) in columns}
    kept = sorted(bins, key=lambda name: -_explained_spread(bins[name][0], risk))[:_MOST_VARIABLES]
    if not kept:
        return pd.DataFrame(index=range(len(explained)))
    made_up_bins, own_bins = (np.column_stack([bins[name][side] for name in kept]) for side in (0, 1))
    return pd.DataFrame([_local_fit(made_up_bins == row, risk) for row in own_bins], columns=kept)


def _local_fit(same: np.ndarray, risk: np.ndarray) -> np.ndarray:
    """The package's defaults: a Gaussian kernel of width 0.75 √variables, and a ridge penalty of 1."""
    width = same.shape[1]
    weight = np.exp(-(width - same.sum(axis=1)) / (2 * 0.75**2 * width))
    centred = same - weight @ same / weight.sum()
    weighted = centred.T * weight
    return np.linalg.solve(weighted @ centred + np.eye(width), weighted @ risk)


def _shuffled(features: Features, rng: np.random.Generator) -> Features:
    """The same values, with every column in an order of its own."""
    size = len(features)
    numbers = features.dense.select_dtypes("number")
    categories = {
        name: values.array[rng.permutation(size)] for name, values in features.dense.select_dtypes("category").items()
    }
    dense = pd.DataFrame(rng.permuted(numbers.to_numpy(float), axis=0), columns=numbers.columns)
    dense = pd.concat([dense, pd.DataFrame(categories, dense.index)], axis=1)[features.dense.columns]
    features = replace(features, unknown={})  # the marks no longer line up with the values
    if features.codes is None:
        return replace(features, dense=dense)
    codes = features.codes.tocsc()
    for start, end in zip(codes.indptr[:-1], codes.indptr[1:], strict=True):
        if end > start:
            codes.indices[start:end] = np.sort(rng.choice(size, end - start, replace=False))
    return replace(features, dense=dense, codes=sparse.csr_array(codes))


def _binned(made_up: pd.Series, explained: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(made_up.dtype, pd.CategoricalDtype):
        return made_up.cat.codes.to_numpy() + 1, explained.cat.codes.to_numpy() + 1
    values, own = made_up.to_numpy(), explained.to_numpy()
    present = np.sort(values[~np.isnan(values)])
    cuts = np.empty(0)
    if len(present):
        # The lowest value is a cut too if it is common, or a flag that most rows have would fall in one bin.
        lowest = present[:1] if present[0] == present[len(present) // 50] else present[:0]
        cuts = np.unique([*lowest, *present[np.arange(1, 4) * len(present) // 4]])
    made_up_bins, own_bins = (np.where(np.isnan(side), 0, np.searchsorted(cuts, side) + 1) for side in (values, own))
    return made_up_bins, own_bins


def _explained_spread(bins: np.ndarray, risk: np.ndarray) -> float:
    sums, sizes = np.bincount(bins, risk - risk.mean()), np.bincount(bins)
    return float((sums**2 / np.maximum(sizes, 1)).sum())
