"""The search's product: harmonised variables in, calibrated risks out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from hoofbeat.cohort import Features
from hoofbeat.methods.learners.base import Learner
from hoofbeat.methods.preparation.pipeline import Preparation, Prepared

_CELLS_A_BATCH = 20_000_000
MOST_COLUMNS_FOR_INTERACTIONS = 150


def pair_name(selector: str, learner: str) -> str:
    return f"{selector} + {learner}"


@dataclass(frozen=True)
class Member:
    """A tuned pair. Its log-odds are `intercept + slope * score`; without an estimator, the selector kept nothing."""

    selector: str
    learner: str
    settings: dict[str, Any]
    columns: np.ndarray
    estimator: Learner | None
    intercept: float
    slope: float
    weight: float = 1.0

    @property
    def name(self) -> str:
        return pair_name(self.selector, self.learner)

    def log_odds(self, prepared: Prepared) -> np.ndarray:
        if self.estimator is None:
            return np.full(prepared.complete.shape[0], self.intercept)
        return self.intercept + self.slope * self.estimator.log_odds(self.matrix(prepared))

    def matrix(self, prepared: Prepared) -> Any:
        return prepared.matrix(self.columns, self.estimator is not None and self.estimator.takes_gaps)


@dataclass(frozen=True)
class RiskModel:
    """A weighted sum of its members' log-odds. Risks assume `case_share`, the share of cases that it learned from."""

    preparation: Preparation
    members: tuple[Member, ...]
    intercept: float
    threshold: float
    case_share: float
    typical: np.ndarray
    """The mean of each prepared column, against which rows are explained."""

    @property
    def inputs(self) -> list[str]:
        return self.preparation.variables

    @property
    def levels(self) -> dict[str, list[str]]:
        return self.preparation.encoder_.levels_

    @property
    def holds_rows(self) -> bool:
        return self.preparation.imputer_.holds_rows or any(learner.holds_rows for _, learner in self._fitted())

    @property
    def explain_cost(self) -> float:
        """Rough seconds to explain one row. It comes from sizes and not from a clock, so it repeats."""
        return sum(learner.explain_cost * len(member.columns) for member, learner in self._fitted()) + 1e-6

    def risk(self, features: Features) -> np.ndarray:
        return expit(self.log_odds(features))

    def log_odds(self, features: Features) -> np.ndarray:
        width = len(self.preparation.shift_) + 50 if self.preparation.sparse_ else len(self.typical) + 1
        step = max(1, _CELLS_A_BATCH // width)
        if len(features) > step:
            batches = np.array_split(np.arange(len(features)), -(-len(features) // step))
            return np.concatenate([self.log_odds(features.take(rows)) for rows in batches])
        return self._log_odds(self.preparation.transform(features)) if len(features) else np.zeros(0)

    def explain(self, features: Features) -> tuple[pd.DataFrame, float]:
        """SHAP values in log-odds (rows by inputs), and the base value that each row's values add to."""
        prepared = self.preparation.transform(features)
        values = np.zeros((len(features), len(self.typical)))
        for member, learner in self._fitted():
            contributions = learner.contributions(member.matrix(prepared), self.typical[member.columns])
            values[:, member.columns] += member.weight * member.slope * contributions
        base = float(np.mean(self._log_odds(prepared) - values.sum(axis=1)))
        return pd.DataFrame(values @ self._variable_of_column(), columns=self.inputs), base

    def interactions(self, features: Features) -> np.ndarray | None:
        """SHAP interaction values (rows by inputs by inputs) of the weightiest tree member, in its own log-odds."""
        prepared = self.preparation.transform(features)
        for member, learner in sorted(self._fitted(), key=lambda fitted: -fitted[0].weight):
            if max(len(member.columns), len(self.inputs)) > MOST_COLUMNS_FOR_INTERACTIONS:
                continue
            if (values := learner.interactions(member.matrix(prepared))) is not None:
                grouping = self._variable_of_column()[member.columns].toarray()
                return member.slope * grouping.T @ values @ grouping
        return None

    def _log_odds(self, prepared: Prepared) -> np.ndarray:
        return self.intercept + np.sum([member.weight * member.log_odds(prepared) for member in self.members], axis=0)

    def _fitted(self) -> list[tuple[Member, Learner]]:
        return [(member, member.estimator) for member in self.members if member.estimator is not None]

    def _variable_of_column(self) -> sparse.csr_array:
        variable = pd.factorize(np.array(self.preparation.sources_, dtype=object))[0]
        entries = (np.ones(len(variable)), (np.arange(len(variable)), variable))
        return sparse.csr_array(entries, shape=(len(variable), len(self.inputs)))
