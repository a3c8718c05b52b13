"""The nested search as a scikit-learn classifier."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from hoofbeat.cohort import Cohort, Features, describe_rows
from hoofbeat.errors import InputError
from hoofbeat.methods.labels import binary_labels
from hoofbeat.search.nested import run_search
from hoofbeat.search.results import MODEL, SearchResult
from hoofbeat.search.splits import most_folds, plan_splits
from hoofbeat.study.recipe import Effort, Recipe
from hoofbeat.validation.measures.discrimination import fold_aucs
from hoofbeat.validation.scored import Scored

_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal")


class NestedSearch(ClassifierMixin, BaseEstimator):
    """Tunes, stacks and calibrates a recipe's learners, and cross-validates that whole procedure. It needs no server.

    `X` may have missing values. In a DataFrame, text and categorical columns are categories.

    Parameters
    ----------
    recipe : str
        The named settings to start from, as in a study file: "default", or another such as "smfif".
    selectors : list of str, optional
        In place of the recipe's.
    learners : list, optional
        In place of the recipe's. Each is a built-in learner's name, a scikit-learn classifier or `Pipeline`, or a
        `(name, classifier)` pair. A classifier is cloned, and is given a matrix of scaled numbers and flags.
    spaces : dict, optional
        For a learner's name, the range of each setting to tune. A classifier with no name has that of its class.
    effort : {"quick", "standard", "thorough"}
        How many trials each learner gets.
    folds : int, optional
        Outer folds. By default the recipe's, or fewer if the data allow no more.
    settings : dict, optional
        A study file's other keys for the search, such as `max_features` or `repeats`.
    n_jobs : int, optional
        Worker processes: one by default, and one for each core with -1. The result is the same.
    random_state : int
        Seeds the splits, the trials and every learner that has no seed of its own.

    Attributes
    ----------
    cv_auc_ : float
        The whole procedure's mean AUC on the outer folds. With `sites`, it compares only rows of the same site.
    candidates_ : DataFrame
        Each selector and learner pair, the stack and the baselines, with their AUCs.
    predictions_ : DataFrame
        Every candidate's held-out risks.
    features_ : list of str
        The variables that the model uses.
    threshold_ : float
        The chosen cut-off. `predict` does not use it, but keeps to scikit-learn's rule of a risk above a half.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, y = make_classification(200, 5, class_sep=2, random_state=0)
    >>> search = NestedSearch(
    ...     learners=["logistic", ("my_tree", DecisionTreeClassifier())],
    ...     spaces={"my_tree": {"max_depth": {"integer": [1, 4]}}},
    ...     folds=3,
    ... ).fit(X, y)
    >>> search.cv_auc_ > 0.9, search.predict_proba(X).shape
    (True, (200, 2))
    """

    def __init__(
        self,
        recipe: str = "default",
        *,
        selectors: Sequence[str] | None = None,
        learners: Sequence[Any] | None = None,
        spaces: Mapping[str, Any] | None = None,
        effort: Effort = "standard",
        folds: int | None = None,
        settings: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.recipe = recipe
        self.selectors = selectors
        self.learners = learners
        self.spaces = spaces
        self.effort = effort
        self.folds = folds
        self.settings = settings
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None, sites: Any = None, weights: Any = None) -> Self:
        """Rows that share a value of `groups`, such as one patient's, stay on one side of every split.

        `sites` names each row's hospital. Each is allowed its own level of risk, and the model needs none to predict.
        `weights` are sampling weights on any scale. The risks are then for the population that the rows stand for.
        """
        validate_data(self, X, y, skip_check_array=True)
        features = self._features(X, reset=True)
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        check_consistent_length(features.dense, y, groups, sites, weights)
        self.classes_, outcome = binary_labels(y)
        described = {} if groups is None else {"patient": pd.factorize(_complete(groups, "groups", "group"))[0]}
        described |= {} if sites is None else {"site": pd.Series(_complete(sites, "sites", "site")).astype(str)}
        if weights is not None:
            described["weight"] = column_or_1d(check_array(weights, ensure_2d=False, dtype=float, input_name="weights"))
            if described["weight"].min() <= 0:
                raise InputError("`weights` must be above 0. Leave out the rows that stand for nobody.")
        cohort = Cohort(features, (), describe_rows(outcome, **described))

        recipe = self._recipe(most_folds(outcome, cohort.clusters()))
        result = run_search(cohort, plan_splits(cohort, recipe), recipe, self.effort, self.n_jobs or 1)
        self.model_, self.predictions_, self.notes_ = result.model, result.predictions, result.notes
        self.candidates_ = _candidates(result, cohort, within_sites=recipe.site_effects == "adjust")
        self.cv_auc_ = float(self.candidates_.loc[MODEL, "auc"])
        self.features_, self.threshold_ = result.model.inputs, result.model.threshold
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        risk = self.model_.risk(self._features(X, reset=False))
        return np.column_stack([1 - risk, risk])

    def predict(self, X: Any) -> np.ndarray:
        is_case = self.predict_proba(X)[:, 1] > 0.5
        return self.classes_[is_case.astype(int)]

    def _recipe(self, allowed_folds: int) -> Recipe:
        seed = self.random_state
        seed = seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31 - 1)
        given = {"recipe": self.recipe, "selectors": self.selectors, "learners": self.learners, "folds": self.folds}
        keys: dict[str, Any] = {"seed": seed, **(self.settings or {})} | {
            key: value for key, value in given.items() if value is not None
        }
        if self.spaces:
            others = keys.get("spaces", {})
            keys["spaces"] = {**others, "learners": {**others.get("learners", {}), **self.spaces}}
        recipe = Recipe.model_validate(keys)
        if "folds" not in keys and isinstance(recipe.folds, int) and 0 < allowed_folds < recipe.folds:
            return recipe.model_copy(update={"folds": allowed_folds})
        return recipe

    def _features(self, X: Any, reset: bool) -> Features:
        X = _with_number_types(X) if isinstance(X, pd.DataFrame) else X
        if reset:
            self.sparse_ = sparse.issparse(X)
            self.categories_ = _category_positions(X)
        if self.categories_:
            validate_data(self, X, reset=reset, skip_check_array=True)
            table = pd.DataFrame(X).reset_index(drop=True)
            labels = {at: _labels(table.iloc[:, at]) for at in self.categories_}
            table.isetitem(self.categories_, np.zeros((len(table), len(labels))))
            values = check_array(table, dtype=float, ensure_all_finite="allow-nan")
        else:
            finite = "allow-nan"
            values = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=float, ensure_all_finite=finite)
            labels = {}
        names = list(getattr(self, "feature_names_in_", (f"x{at}" for at in range(self.n_features_in_))))
        if self.sparse_:
            codes = check_array(sparse.csr_array(values), accept_sparse="csr")
            return Features(pd.DataFrame(index=range(values.shape[0])), codes, tuple(names))
        table = pd.DataFrame(values.toarray() if sparse.issparse(values) else values, columns=names)
        return Features(table.assign(**{names[at]: column for at, column in labels.items()}))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def _complete(values: Any, argument: str, noun: str) -> np.ndarray:
    if pd.isna(values := column_or_1d(values)).any():
        raise InputError(f"`{argument}` has missing values. Give each such row a {noun}, if need be of its own.")
    return values


def _with_number_types(table: pd.DataFrame) -> pd.DataFrame:
    """Numbers held as objects, such as a database's decimals, would otherwise pass for categories."""
    table = table.copy(deep=False)
    for at in np.flatnonzero(table.dtypes == object):  # noqa: E721
        if pd.api.types.infer_dtype(column := table.iloc[:, at]) in _NUMBERS:
            table.isetitem(int(at), pd.to_numeric(column))
    return table


def _category_positions(X: Any) -> list[int]:
    if not isinstance(X, pd.DataFrame):
        return []
    kinds = X.infer_objects().dtypes
    if dated := [name for name, kind in kinds.items() if kind.kind in "mM"]:
        raise InputError(f"The column {dated[0]!r} holds dates or durations. Turn it into a number, or drop it.")
    return [at for at, kind in enumerate(kinds) if not pd.api.types.is_numeric_dtype(kind)]


def _labels(column: pd.Series) -> pd.Series:
    """Categories as text. A code is the same whether pandas holds it as 1 or, beside a missing value, as 1.0."""

    def label(value: Any) -> str:
        return str(int(value) if isinstance(value, float) and value.is_integer() else value)

    return column.astype("category").map(label, na_action="ignore").astype("category")


def _candidates(result: SearchResult, cohort: Cohort, within_sites: bool) -> pd.DataFrame:
    """Each candidate, with its mean AUC over the outer folds."""
    aucs = {}
    for name, held in result.predictions.query("scheme != 'site'").groupby("candidate"):
        folds = {"repeat": held["repeat"], "fold": held["fold"], "within_sites": within_sites}
        aucs[name] = fold_aucs(Scored.in_cohort(cohort, held["row"].to_numpy(), held["risk"], **folds)).mean()
    table = pd.DataFrame([vars(candidate) for candidate in result.candidates]).set_index("name")
    table.insert(3, "auc", pd.Series(aucs))
    return table
