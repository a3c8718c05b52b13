"""Synthetic rows for the smaller class. No sampler outlives the call, since a fitted one holds patients' rows."""

from typing import Any, Literal

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

_ADASYN_REFUSALS = {
    "Not any neigbours belong to the majority": "the classes do not overlap",  # the library's spelling
    "No samples will be generated": "the classes are nearly as balanced as was asked",
}


def resample(
    x: Any,
    y: np.ndarray,
    method: Literal["smote", "adasyn"],
    neighbours: int,
    ratio: float,
    seed: int,
    exempt: Any = False,
) -> tuple[Any, str | None]:
    """Rows to add to the smaller class, until it is `ratio` of the larger. The note tells of any change of plan.

    A value between two patients', such as a heart rate of 81.37, is found in no real row. Trees would learn that it
    marks a case, and then take every imputed value for one. So each gives way to the class's real value of its rank.
    `exempt` marks the columns in which no such value is ever scored. They keep theirs.
    """
    more_x, note = interpolate(x, y, method, neighbours, ratio, seed)
    new, real = more_x[len(y) :], x[y == smaller_class(y)]
    return _real_values(new, real, np.broadcast_to(exempt, x.shape[1])) if new.shape[0] else new, note


def smaller_class(y: np.ndarray) -> int:
    return int(2 * y.sum() < len(y))


def interpolate(
    x: Any, y: np.ndarray, method: Literal["smote", "adasyn"], neighbours: int, ratio: float, seed: int
) -> tuple[Any, str | None]:
    """`x`, with imbalanced-learn's rows below it.

    A note holds no count of rows, so that all folds with the same cause give the same text.
    """
    from imblearn.over_sampling import ADASYN, SMOTE

    name = method.upper()
    smaller, larger = sorted(np.bincount(y, minlength=2))
    if int(larger * ratio - smaller) < 1:
        return x, f"{name} was skipped: the classes are already as balanced as was asked."
    if smaller < 2:
        return x, f"{name} was skipped: it needs two rows of each class."

    k = min(neighbours, int(smaller) - 1)
    if method == "smote":
        sampler = SMOTE(sampling_strategy=ratio, k_neighbors=k, random_state=seed)
    else:
        sampler = ADASYN(sampling_strategy=ratio, n_neighbors=k, random_state=seed)
    try:
        more_x = sampler.fit_resample(x, y)[0]
    except (RuntimeError, ValueError) as error:
        for start, cause in _ADASYN_REFUSALS.items():
            if str(error).startswith(start):
                return x, f"{name} was skipped: {cause}."
        raise
    reduced = f"{name} used k = {k} in place of {neighbours}: the smaller class has too few rows."
    return more_x, reduced if k < neighbours else None


def _real_values(new: Any, real: Any, exempt: np.ndarray) -> Any:
    if not sparse.issparse(new):
        return np.where(exempt, new, _at_ranks(real, rankdata(new, axis=0), len(new)))
    new, real = sparse.csc_array(new), sparse.csc_array(real)
    new.eliminate_zeros()
    for column in np.flatnonzero((np.diff(new.indptr) > 0) & ~exempt):
        stored = new.data[new.indptr[column] : new.indptr[column + 1]]
        ranks = rankdata(stored) + (new.shape[0] - len(stored)) * (stored > 0)
        known = real.data[real.indptr[column] : real.indptr[column + 1]]
        stored[:] = _at_ranks(np.concatenate([known, np.zeros(real.shape[0] - len(known))]), ranks, new.shape[0])
    new.eliminate_zeros()
    return new.tocsr()


def _at_ranks(real: np.ndarray, ranks: np.ndarray, count: int) -> np.ndarray:
    """The real values that lie as far up their column as these ranks do among `count`."""
    return np.take_along_axis(np.sort(real, axis=0), ((ranks - 0.5) / count * len(real)).astype(int), axis=0)
