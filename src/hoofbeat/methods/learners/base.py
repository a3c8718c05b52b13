"""What every learner is: a scikit-learn classifier that can also score many settings from shared work."""

import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from hoofbeat.methods.explainers import permutation_values
from hoofbeat.methods.labels import binary_labels
from hoofbeat.methods.space import Space

T = TypeVar("T")


@dataclass
class Sample:
    """Rows as a learner sees them. `shared` keeps work that every trial on these rows can reuse."""

    x: Any
    y: np.ndarray
    weight: np.ndarray | None = None
    sets: np.ndarray | None = None
    """Each row's matched set, as a number."""
    offset: np.ndarray | None = None
    """Each row's log-odds so far, for LightGBM to add to."""
    site_offsets: np.ndarray | None = None
    """What its site adds to each row's log-odds. `weight` cancels it, except in a likelihood that takes no weights."""
    shared: dict[Hashable, Any] = field(default_factory=dict)

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self.shared:
            self.shared[key] = compute()
        return self.shared[key]

    def once_for(self, x: Any, key: str | tuple[Any, ...], compute: Callable[[], T]) -> T:
        """The same for work that also depends on the rows `x`, which every trial scores."""
        return self.once((key, id(x)), lambda: (x, compute()))[1]  # keeping x keeps its id unique


class Learner(ClassifierMixin, BaseEstimator):
    """Subclasses write `learn` and `log_odds`, and may speed up scoring and `contributions`.

    Fitted attributes hold arrays, lists, dicts, text, bytes, numbers or other estimators of this package. List them
    in `model/fitted_layout.py`, and the learner in the catalogue.
    """

    title: ClassVar[str]
    """Its name within a sentence."""
    summary: ClassVar[str]
    """What it really does, as a sentence of a paper's methods."""
    libraries: ClassVar[tuple[str, ...]] = ()
    """The packages that fit it, besides scikit-learn."""
    space: ClassVar[Space] = {}
    cost: ClassVar[float] = 1.0
    """A trial's rough cost beside logistic regression's, so that long tasks start first."""
    gives_risks: ClassVar[bool] = True
    """Whether its scores are true log-odds. If not, it is tuned by AUC and its scores are calibrated."""
    holds_rows: ClassVar[bool] = False
    """Whether the fitted learner contains training rows."""
    is_additive: ClassVar[bool] = False
    """Whether each column's contribution depends on that column's value alone."""
    needs_sets: ClassVar[bool] = False
    takes_uneven_weights: ClassVar[bool] = True
    """Not so for a vote among a few rows, which seldom include a rare, heavy one. A subsample cancels its sites."""
    overfits_with: ClassVar[str | None] = None
    """The setting that fits the training rows ever more closely as it rises. With one, write `score_path` too."""
    works_in_rounds: ClassVar[bool] = False
    """Whether that setting counts rounds of work, so that a poor trial can be stopped early."""

    @property
    def takes_gaps(self) -> bool:
        """Whether it accepts missing values."""
        return False

    def learn(self, sample: Sample) -> None:
        raise NotImplementedError

    def log_odds(self, x: Any) -> np.ndarray:
        raise NotImplementedError

    def score_rows(self, sample: Sample, x: Any) -> np.ndarray:
        """Log-odds of the rows `x` after learning from `sample`. The learner may be left unfitted."""
        self.learn(sample)
        return self.log_odds(x)

    def score_path(self, sample: Sample, x: Any, values: Sequence[Any], /) -> Iterator[np.ndarray]:
        """Log-odds of the rows `x` at each of these rising values of `overfits_with`, worked out when asked for."""
        raise NotImplementedError

    @property
    def explain_cost(self) -> float:
        """Rough seconds to explain one row, for each column."""
        return 2e-5

    def contributions(self, x: Any, typical: np.ndarray) -> np.ndarray:
        """SHAP values on the log-odds scale (rows by columns). `typical` is the training columns' means."""
        return permutation_values(self.log_odds, dense(x), typical)

    def interactions(self, x: Any) -> np.ndarray | None:
        """SHAP interaction values (rows by columns by columns), which only tree learners have."""
        return None

    def fit(self, X: Any, y: Any, sets: np.ndarray | None = None) -> Self:
        X, y = validate_data(self, X, y, **self._accepted())
        self.classes_, is_case = binary_labels(y)
        self.learn(Sample(X, is_case, sets=sets))
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.log_odds(validate_data(self, X, reset=False, **self._accepted()))

    def predict_proba(self, X: Any) -> np.ndarray:
        risk = expit(self.decision_function(X))
        return np.column_stack([1 - risk, risk])

    def predict(self, X: Any) -> np.ndarray:
        is_case = self.decision_function(X) > 0
        return self.classes_[is_case.astype(int)]

    def _accepted(self) -> dict[str, Any]:
        finite = "allow-nan" if self.takes_gaps else True
        return {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": finite}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.takes_gaps
        return tags


class StagedLearner(Learner):
    """A learner that works in rounds, and can score rows after any of them."""

    overfits_with: ClassVar[str]
    works_in_rounds = True

    def learn_in_stages(self, sample: Sample, sizes: Sequence[int]) -> Iterator[None]:
        """Pauses, fitted, after each of these rising numbers of rounds."""
        raise NotImplementedError

    def learn(self, sample: Sample) -> None:
        next(self.learn_in_stages(sample, [getattr(self, self.overfits_with)]))

    def score_path(self, sample: Sample, x: Any, values: Sequence[Any]) -> Iterator[np.ndarray]:
        return (self.log_odds(x) for _ in self.learn_in_stages(sample, values))


def dense(x: Any) -> np.ndarray:
    return x.toarray() if sparse.issparse(x) else x


def fit_quietly(estimator: Any, x: Any, sample: Sample, **options: Any) -> Any:
    """Fits a scikit-learn estimator without its repeated checks. A trial that fails to converge just scores badly."""
    with config_context(assume_finite=True, skip_parameter_validation=True), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return estimator.fit(x, sample.y, sample_weight=sample.weight, **options)
