"""Which classes a study file may import, and which types a saved model may hold."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

Trust = str | Iterable[str | type]
"""Types that the user trusts, or their full names."""
TRUST_VARIABLE = "HOOFBEAT_TRUST"
LIBRARIES = ("sklearn", "imblearn", "xgboost", "lightgbm")
"""Packages that Hoofbeat imports anyway, so a study file that names a classifier of theirs runs nothing new."""

# skops trusts scikit-learn's estimators. These are the parts that fitted ones also hold, which only store numbers.
_KERNELS = "ConstantKernel DotProduct Exponentiation Matern Product RBF RationalQuadratic Sum WhiteKernel"
_DISTANCES = "Chebyshev Euclidean Manhattan Minkowski"
FITTED_PARTS = (
    "imblearn.pipeline.Pipeline",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.gaussian_process._gpc._BinaryGaussianProcessClassifierLaplace",
    "sklearn.neighbors._ball_tree.BallTree",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.tree._tree.Tree",
    "sklearn.utils._bunch.Bunch",
    "numpy.dtype",
    "scipy.sparse._csr.csr_array",
    "scipy.sparse._csr.csr_matrix",
    *(f"sklearn.feature_selection._univariate_selection.{test}" for test in ("chi2", "f_classif")),
    *(f"sklearn.gaussian_process.kernels.{kernel}" for kernel in _KERNELS.split()),
    *(f"sklearn.metrics._dist_metrics.{distance}Distance64" for distance in _DISTANCES.split()),
)
_granted: ContextVar[tuple[str, ...]] = ContextVar("trust", default=())


@contextmanager
def trusting(trust: Trust) -> Iterator[None]:
    """Inside the block, a study file may name these types and a model may hold them."""
    token = _granted.set(tuple(trusted_by_user(trust)))
    try:
        yield
    finally:
        _granted.reset(token)


def trusted_by_user(trust: Trust = ()) -> set[str]:
    """The full names in `trust`, in `trusting` and in the environment. No model or study file can add to them."""
    names = (
        [trust] if isinstance(trust, str) else [name if isinstance(name, str) else full_name(name) for name in trust]
    )
    return set(" ".join([*names, *_granted.get(), os.environ.get(TRUST_VARIABLE, "")]).replace(",", " ").split())


def full_name(kind: Any) -> str:
    return f"{kind.__module__}.{kind.__name__}"
