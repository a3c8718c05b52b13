"""Where to draw the line between a positive and a negative result."""

import numpy as np


def choose_threshold(
    outcome: np.ndarray, risk: np.ndarray, sensitivity: float | None = None, weights: np.ndarray | None = None
) -> float:
    """The threshold that maximises Youden's index, or the highest that reaches a required sensitivity.

    A risk at or above it is positive. It lies halfway between two risks, so it is no patient's own.

    >>> choose_threshold(np.array([0, 0, 1, 1]), np.array([0.1, 0.25, 0.75, 0.9]))
    0.5
    """
    risks, level = np.unique(risk, return_inverse=True)
    counted = 1 if weights is None else weights
    cases, controls = (np.bincount(level, counted * (np.asarray(outcome) == kind)) for kind in (1, 0))
    found, alarmed = (counts[::-1].cumsum()[::-1] / counts.sum() for counts in (cases, controls))
    at = np.argmax(found - alarmed) if sensitivity is None else np.flatnonzero(found >= sensitivity - 1e-12)[-1]
    return float((risks[at] + (risks[at - 1] if at else 0)) / 2)
