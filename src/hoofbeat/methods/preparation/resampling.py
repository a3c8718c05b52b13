"""Synthetic rows for the smaller class. No sampler outlives the call, since a fitted one holds patients' rows."""

from typing import Any, Literal

import numpy as np

_ADASYN_REFUSALS = {
    "Not any neigbours belong to the majority": "the classes do not overlap",  # the library's spelling
    "No samples will be generated": "the classes are nearly as balanced as was asked",
}


def resample(
    x: Any, y: np.ndarray, method: Literal["smote", "adasyn"], neighbours: int, ratio: float, seed: int
) -> tuple[Any, np.ndarray, str | None]:
    """Appends rows until the smaller class is `ratio` of the larger. The note tells of any change of plan.

    A note holds no count of rows, so that all folds with the same cause give the same text.
    """
    from imblearn.over_sampling import ADASYN, SMOTE

    name = method.upper()
    smaller, larger = sorted(np.bincount(y, minlength=2))
    if int(larger * ratio - smaller) < 1:
        return x, y, f"{name} was skipped: the classes are already as balanced as was asked."
    if smaller < 2:
        return x, y, f"{name} was skipped: it needs two rows of each class."

    k = min(neighbours, int(smaller) - 1)
    if method == "smote":
        sampler = SMOTE(sampling_strategy=ratio, k_neighbors=k, random_state=seed)
    else:
        sampler = ADASYN(sampling_strategy=ratio, n_neighbors=k, random_state=seed)
    try:
        more_x, more_y = sampler.fit_resample(x, y)
    except (RuntimeError, ValueError) as error:
        for start, cause in _ADASYN_REFUSALS.items():
            if str(error).startswith(start):
                return x, y, f"{name} was skipped: {cause}."
        raise
    reduced = f"{name} used k = {k} in place of {neighbours}: the smaller class has too few rows."
    return more_x, more_y, reduced if k < neighbours else None
