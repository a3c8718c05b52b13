"""From chosen shapes to an equation whose coefficients are rounded as they will be printed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hoofbeat.methods.written.formula import Curve, Formula, Term, significant
from hoofbeat.methods.written.selection import Regression
from hoofbeat.methods.written.shapes import Shape


def equation(shapes: Sequence[Shape], fitted: Regression, shrinkage: float = 1.0) -> Formula:
    """Without its intercept. Every coefficient is multiplied by `shrinkage` before it is rounded."""
    blocks = fitted.split([len(shape.columns) for shape in shapes])
    return Formula(tuple(_term(shape, shrinkage * own) for shape, own in zip(shapes, blocks, strict=True)))


def _term(shape: Shape, coefficients: np.ndarray) -> Term:
    values, term = coefficients[:-1] @ shape.weights, shape.term
    gap = coefficients[-1] * shape.columns[-1].max()
    if isinstance(term, Curve):
        slope, *changes = map(significant, values)
        average = np.array([slope, *changes]) @ shape.means
        return replace(term, slope=slope, changes=tuple(changes), missing=round(float(average + gap), 3) + 0.0)
    values = (values - values[shape.means.argmax()]).round(3) + 0.0  # the commonest level is the reference
    return replace(term, values=tuple(values.tolist()), missing=round(float(values @ shape.means + gap), 3) + 0.0)
