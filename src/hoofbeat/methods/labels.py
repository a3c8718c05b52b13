"""Outcomes as scikit-learn's users pass them."""

from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets


def binary_labels(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The two classes in order, and 1 for each row of the second."""
    check_classification_targets(y)
    classes, is_case = np.unique(y, return_inverse=True)
    if len(classes) > 2:
        raise ValueError(f"Only binary classification is supported, and y has {len(classes)} classes.")
    if len(classes) < 2:
        raise ValueError("y has only one class: both cases and controls are needed.")
    return classes, is_case
