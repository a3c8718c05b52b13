"""Any scikit-learn classifier as a learner."""

import warnings
from collections.abc import Iterator
from inspect import signature
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from hoofbeat.methods.explainers import vote_log_odds
from hoofbeat.methods.learners.base import Learner, Sample, dense
from hoofbeat.methods.space import Seed
from hoofbeat.methods.trust import full_name
from hoofbeat.methods.weights import rows_in_proportion

_ROWS_A_BATCH = 20_000
# Estimators whose full names start like this keep no training row, and no column's smallest or largest value.
_KEEP_NO_ROWS = (
    "imblearn.pipeline.",
    "sklearn.calibration.",
    "sklearn.compose.",
    "sklearn.decomposition._pca.",
    "sklearn.discriminant_analysis.",
    "sklearn.dummy.",
    # Not histogram boosting, whose bins' edges give away every value of a column that has few.
    *(f"sklearn.ensemble._{kind}." for kind in ("bagging", "forest", "gb", "stacking", "voting", "weight_boosting")),
    "sklearn.feature_selection.",
    "sklearn.impute._base.",
    "sklearn.linear_model.",
    "sklearn.naive_bayes.",
    "sklearn.neural_network.",
    "sklearn.pipeline.",
    "sklearn.preprocessing._data.StandardScaler",
    "sklearn.preprocessing._polynomial.PolynomialFeatures",
    "sklearn.svm._classes.LinearSVC",
    "sklearn.tree.",
)


class Classifier(Learner):
    """Wraps a user's classifier or pipeline. Its scores may be on any scale, so the search calibrates them."""

    cost = 10.0
    gives_risks = False
    takes_uneven_weights = False  # it may be a vote, or a pipeline whose earlier steps would not get them

    def __init__(self, estimator: Any, random_state: Seed = 0) -> None:
        self.estimator = estimator
        self.random_state = random_state

    @property
    def title(self) -> str:  # type: ignore[override]
        return type(self.estimator).__name__

    @property
    def summary(self) -> str:  # type: ignore[override]
        defaults = {name: repr(each.default) for name, each in signature(type(self.estimator)).parameters.items()}
        given = {name: " ".join(repr(value).split()) for name, value in self.estimator.get_params(deep=False).items()}
        changed = ", ".join(f"{name}={value}" for name, value in given.items() if value != defaults.get(name, "None"))
        return f"The study supplied the classifier {self.title}({changed})."

    @property
    def libraries(self) -> tuple[str, ...]:  # type: ignore[override]
        packages = {type(part).__module__.partition(".")[0] for part in estimators_in(self.estimator)}
        return tuple(sorted(packages & {"catboost", "imblearn", "lightgbm", "xgboost"}))

    @property
    def holds_rows(self) -> bool:  # type: ignore[override]
        """Assumed of every estimator that is not known to keep none."""
        kept = estimators_in(_without_samplers(self.estimator))
        return not all(full_name(type(part)).startswith(_KEEP_NO_ROWS) for part in kept)

    @property
    def takes_gaps(self) -> bool:
        return get_tags(self.estimator).input_tags.allow_nan

    @property
    def explain_cost(self) -> float:
        return 2e-3 if self.holds_rows else 3e-4

    def learn(self, sample: Sample) -> None:
        estimator, x, y, options = self._repeatable(), sample.x, sample.y, {}
        if sample.weight is not None:
            if parameter := _weight_parameter(estimator):
                options[parameter] = sample.weight
            else:
                rows = rows_in_proportion(sample.weight, len(y), self.random_state)
                x, y = x[rows], y[rows]
        # scikit-learn's trees take a sparse matrix, or gaps, but not both at once.
        self.sparse_ = sparse.issparse(x) and get_tags(estimator).input_tags.sparse and not np.isnan(x.data).any()
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            estimator.fit(self._as_learned(x), y, **options)
        self.fitted_ = _without_samplers(estimator)

    def log_odds(self, x: Any) -> np.ndarray:
        starts = range(0, x.shape[0], _ROWS_A_BATCH)
        return np.concatenate([self._scores(self._as_learned(x[start : start + _ROWS_A_BATCH])) for start in starts])

    def _scores(self, x: Any) -> np.ndarray:
        if hasattr(self.fitted_, "decision_function"):
            return np.asarray(self.fitted_.decision_function(x), dtype=float).ravel()
        return vote_log_odds(np.asarray(self.fitted_.predict_proba(x), dtype=float)[:, 1])

    def _as_learned(self, x: Any) -> Any:
        """A copy, since other trials share `x` and an estimator may write into it."""
        return sparse.csr_array(x, copy=True) if self.sparse_ else np.array(dense(x))

    def _repeatable(self) -> Any:
        """A fresh copy, seeded wherever the user gave no seed, and on one thread so that its sums keep their order."""
        estimator = clone(self.estimator)
        for offset, part in enumerate(parts_of(estimator)):
            if getattr(part, "random_state", 0) is None:
                part.random_state = (self.random_state + offset) % 2**31
            if getattr(part, "n_jobs", None):
                part.n_jobs = 1
            if full_name(type(part)) == "lightgbm.sklearn.LGBMClassifier":  # unasked, it takes all cores and prints
                part.set_params(n_jobs=1, verbose=-1)
        return estimator


def parts_of(value: Any) -> Iterator[Any]:
    """An estimator and all that its settings hold, however deeply."""
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from parts_of(item)
    elif not isinstance(value, type):
        yield value
        if hasattr(value, "get_params"):
            yield from parts_of(value.get_params(deep=False))


def estimators_in(estimator: Any) -> list[Any]:
    return [part for part in parts_of(estimator) if hasattr(part, "fit")]


def _without_samplers(estimator: Any) -> Any:
    """A fitted sampler such as SMOTE holds patients' rows, and plays no part in scoring."""
    if not isinstance(estimator, Pipeline):
        return estimator
    steps = [(name, step) for name, step in estimator.steps if not hasattr(step, "fit_resample")]
    return type(estimator)(steps) if len(steps) < len(estimator.steps) else estimator


def _weight_parameter(estimator: Any) -> str | None:
    """The argument of `fit` that takes the rows' weights, if there is one."""
    if not isinstance(estimator, Pipeline):
        return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None
    name, last = estimator.steps[-1]
    keeps_its_rows = _without_samplers(estimator) is estimator
    return f"{name}__{parameter}" if keeps_its_rows and (parameter := _weight_parameter(last)) else None
