"""LIME for tables (Ribeiro 2016), with missing values as a bin of their own.

As in the `lime` package, made-up rows draw each variable on its own from the training rows, and a weighted ridge
regression explains their risks by whether each variable falls in the explained row's quartile. The made-up rows do not
depend on the explained row, so here they are drawn and scored once for all of them.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from hoofbeat.cohort import Features

_MADE_UP_ROWS = 1000
_MOST_VARIABLES = 40
_COLUMNS_A_BATCH = 64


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
    bins: dict[str, tuple[np.ndarray, np.ndarray]] = {}
    spread: dict[str, float] = {}
    for batch, values, own in _bins(made_up, explained, names):
        bins.update(zip(batch, zip(values, own, strict=True), strict=True))
        spread.update(zip(batch, _explained_spread(values, risk).tolist(), strict=True))
    kept = sorted(names, key=lambda name: -spread[name])[:_MOST_VARIABLES]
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
    dense = pd.DataFrame(rng.permuted(numbers.to_numpy(float), axis=0), columns=numbers.columns, copy=False)
    dense = pd.concat([dense, pd.DataFrame(categories, dense.index)], axis=1)[features.dense.columns]
    features = replace(features, unknown={})  # the marks no longer line up with the values
    if features.codes is None:
        return replace(features, dense=dense)
    codes = features.codes.tocsc()
    for start, end in zip(codes.indptr[:-1], codes.indptr[1:], strict=True):
        if end > start:
            codes.indices[start:end] = np.sort(rng.choice(size, end - start, replace=False))
    return replace(features, dense=dense, codes=sparse.csr_array(codes))


def _bins(
    made_up: Features, explained: Features, names: Sequence[str]
) -> Iterator[tuple[list[str], np.ndarray, np.ndarray]]:
    """Some variables, with the made-up rows' bins and the explained rows' (variables by rows). A gap is in bin 0."""
    categories, sides = set(made_up.dense.select_dtypes("category")), (made_up, explained)
    for name in categories.intersection(names):
        values, own = (side.dense[name].cat.codes.to_numpy()[None] + 1 for side in sides)
        yield [name], values, own
    numbers = [name for name in names if name not in categories]
    for start in range(0, len(numbers), _COLUMNS_A_BATCH):
        batch = numbers[start : start + _COLUMNS_A_BATCH]
        values, own = (side.to_frame(batch).to_numpy(float).T for side in sides)
        cuts = _quartiles(values)[:, :, None]
        values, own = ((side[:, None] > cuts).sum(axis=1, dtype=np.int8) + ~np.isnan(side) for side in (values, own))
        yield batch, values, own


def _quartiles(values: np.ndarray) -> np.ndarray:
    """The lowest value is a cut too if it is common, or a flag that most rows have would fall in one bin."""
    ordered, counts = np.sort(values), (~np.isnan(values)).sum(axis=1, keepdims=True)
    cuts = np.take_along_axis(ordered, np.arange(4) * counts // 4, axis=1)
    cuts[cuts[:, 0] != np.take_along_axis(ordered, counts // 50, axis=1)[:, 0], 0] = np.inf
    return cuts


def _explained_spread(bins: np.ndarray, risk: np.ndarray) -> np.ndarray:
    size = int(bins.max()) + 1
    places = (bins + size * np.arange(len(bins))[:, None]).ravel()
    sums, sizes = (
        np.bincount(places, each, size * len(bins)) for each in (np.tile(risk - risk.mean(), len(bins)), None)
    )
    return (sums**2 / np.maximum(sizes, 1)).reshape(-1, size).sum(axis=1)
