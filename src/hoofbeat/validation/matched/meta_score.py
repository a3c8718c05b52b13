"""A meta-score: plain logistic regression on the codes that several models chose (doi:10.1038/s41598-024-56240-w)."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from hoofbeat.cohort import Features

COUNT_SUFFIX = ":count"
MOST_CHOSEN = 20
LEAST_EFFECT = 0.1
"""A model's choice is its strongest predictors, down to this share of the strongest one's effect."""
_FEWEST_HOLDERS = 5
_PROBES = 12
_PROBES_A_BATCH = 10_000

LogOdds = Callable[[Features], np.ndarray]


@dataclass(frozen=True)
class MetaScore:
    chosen_by: dict[str, list[str]]
    """For each predictor of the score, the models that chose it."""
    coefficients: np.ndarray
    intercept: float

    def risk(self, features: Features) -> np.ndarray:
        return expit(self.flags(features) @ self.coefficients + self.intercept)

    def flags(self, features: Features) -> np.ndarray:
        """Rows by predictors: 1 where a person has one."""
        return _flags(features, list(self.chosen_by))


def fit_meta_score(
    models: Mapping[str, LogOdds], training: Features, outcome: np.ndarray, votes: int
) -> MetaScore | None:
    """None if no predictor has the votes. The models must have been fitted on these rows alone."""
    choices = {name: chosen_predictors(log_odds, training) for name, log_odds in models.items()}
    tally = Counter(predictor for chosen in choices.values() for predictor in chosen)
    agreed = [predictor for predictor, count in tally.most_common() if count >= votes]
    if not agreed:
        return None
    # A prior with a standard deviation of 3 keeps a code that only cases have from an infinite coefficient.
    fitted = LogisticRegression(C=9, solver="newton-cholesky").fit(_flags(training, agreed), outcome)
    chosen_by = {predictor: [name for name in choices if predictor in choices[name]] for predictor in agreed}
    return MetaScore(chosen_by, fitted.coef_[0], float(fitted.intercept_[0]))


def chosen_predictors(log_odds: LogOdds, features: Features) -> list[str]:
    """Strongest first. A predictor's effect is the root mean square change in log-odds when its code is struck out.

    One measure serves a lasso, a tree, a forest and an SVM alike. It is estimated from a few rows for each code.
    """
    presence, names, predictor_of = _presence(features)
    assert features.codes is not None
    holders = np.diff(presence.indptr)
    common = np.flatnonzero(holders >= _FEWEST_HOLDERS)
    if not len(common):
        return []
    random = np.random.default_rng(0)
    drawn = [
        random.permutation(presence.indices[presence.indptr[at] : presence.indptr[at + 1]])[:_PROBES] for at in common
    ]
    rows, struck = np.concatenate(drawn), np.repeat(common, [len(some) for some in drawn])

    scored, position = np.unique(rows, return_inverse=True)
    change = log_odds(features.take(scored))[position]
    for start in range(0, len(rows), _PROBES_A_BATCH):
        batch = slice(start, start + _PROBES_A_BATCH)
        codes = features.codes[rows[batch]]
        codes.data[predictor_of[codes.indices] == np.repeat(struck[batch], np.diff(codes.indptr))] = 0
        codes.eliminate_zeros()
        change[batch] -= log_odds(replace(features.take(rows[batch]), codes=codes))

    effect = np.sqrt(pd.Series(change**2).groupby(struck).mean() * holders[common] / len(features))
    strong = effect[effect > max(LEAST_EFFECT * effect.max(), 1e-9)]
    return [names[at] for at in strong.nlargest(MOST_CHOSEN).index]


def _presence(features: Features) -> tuple[sparse.csc_array, list[str], np.ndarray]:
    """Who has each predictor, the predictors' names, and each column's predictor. A code's count is not another."""
    assert features.codes is not None
    predictor_of, names = pd.factorize(np.array([name.removesuffix(COUNT_SUFFIX) for name in features.code_names]))
    merge = sparse.csr_array((np.ones(len(predictor_of)), (np.arange(len(predictor_of)), predictor_of)))
    return sparse.csc_array((features.codes @ merge) > 0), names.tolist(), predictor_of


def _flags(features: Features, predictors: list[str]) -> np.ndarray:
    presence, names, _ = _presence(features)
    return presence[:, [names.index(predictor) for predictor in predictors]].toarray().astype(float)
