"""The search's product: harmonised variables in, calibrated risks out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from hoofbeat.cohort import Features
from hoofbeat.methods.learners.base import Learner
from hoofbeat.methods.preparation.averaging import DRAWS, Averaging, Draws
from hoofbeat.methods.preparation.pipeline import Encoded, Preparation, Prepared
from hoofbeat.search.losses import shift_to_mean_risk
from hoofbeat.validation.bands import RiskBands

_CELLS_A_BATCH = 5_000_000
_DRAWN_CELLS_A_BATCH = 3_000_000
_MOST_ROWS_TO_RECENTRE = 1_000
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
    averaging: Averaging | None = None
    """Without it, as in a model of format 1, a value that is not known counts as a gap, and gaps are imputed."""
    bands: RiskBands | None = None
    """On its own scale. A saved model has them in its contract alone."""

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
        encoded, log_odds = self._encode(features), np.full(len(features), np.nan)
        for rows, draws in self.draws(encoded):
            log_odds[rows] = draws.averaged
        if (known := np.isnan(log_odds)).any():
            rest = encoded if known.all() else encoded.take(np.flatnonzero(known))
            log_odds[known] = self.log_odds_as_given(rest)
        return log_odds

    def log_odds_as_given(self, encoded: Encoded) -> np.ndarray:
        """Without averaging over anything."""
        return self._log_odds(self.preparation.finish(encoded))

    def draws(self, encoded: Encoded) -> Iterator[tuple[np.ndarray, Draws]]:
        """In batches, the rows in which something is not known, and what their log-odds could be."""
        if self.averaging is None:
            return
        cells = self.preparation.not_known(encoded.x).sum(axis=1)
        rows = np.flatnonzero(cells)
        batch = (DRAWS * (cells[rows] + 1) + encoded.x.shape[1]).cumsum() // _DRAWN_CELLS_A_BATCH
        for part in np.split(rows, np.flatnonzero(np.diff(batch)) + 1) if len(rows) else ():
            yield part, self.averaging.draw(self.preparation, self._log_odds, encoded.take(part))

    def with_averaging(
        self, train: Features, outcome: np.ndarray, sites: np.ndarray | None, weights: np.ndarray | None = None
    ) -> Self:
        """The model, able to average over values that are not known. It was fitted on these rows."""
        preparation, encoded = self.preparation, self.preparation.encode_training(train)
        if not preparation.plain_variables:
            return self
        # A learned imputer fills a gap from the other variables, which then count twice.
        fills_alone = preparation.impute == "median" or not len(preparation.shown)
        parts = self._parts if fills_alone and all(learner.is_additive for _, learner in self._fitted()) else None
        averaging = Averaging.fit(preparation, self._log_odds, encoded, outcome, sites, weights, parts)
        model = replace(self, averaging=averaging)
        if preparation.keep_gaps or not np.isnan(encoded.x).any():
            return model
        # It was calibrated with one value for each gap. The mean of many risks is not the risk at their mean.
        rows = np.random.default_rng(0).permutation(len(train))[:_MOST_ROWS_TO_RECENTRE]
        sample, counted = encoded.take(rows), None if weights is None else weights[rows]
        # The inner folds' gaps were filled as the rows themselves suggest, without their weights.
        copula = averaging.copula if weights is None else preparation.fit_copula(encoded.x, outcome, sites)
        filled = copula.likeliest(sample.x, np.isnan(sample.x), preparation.guesses(sample.x))
        mean_risk = np.average(expit(self._log_odds(preparation.finish(replace(sample, x=filled)))), weights=counted)
        shift = shift_to_mean_risk(model.log_odds(train.take(rows)), mean_risk, counted)
        return replace(model, intercept=self.intercept + shift)

    @property
    def gap_shifts(self) -> dict[str, float]:
        """For each input whose gaps it has learned from, how much a gap moves the log-odds, on average."""
        names, averaging = self.preparation.plain_variables, self.averaging
        return {names[at]: float(averaging.gap_shifts[at]) for at in self.preparation.shown} if averaging else {}

    def averaged_over(self, features: Features) -> pd.DataFrame:
        """Rows by plain inputs: whether the risk is an average over what that value could be."""
        names = self.preparation.plain_variables
        not_known = self.preparation.not_known(self._encode(features).x)[:, : len(names)]
        return pd.DataFrame(not_known & (self.averaging is not None), columns=names)

    def explain(self, features: Features) -> tuple[pd.DataFrame, float]:
        """SHAP values in log-odds (rows by inputs), and the base value that each row's values add to.

        An input that is not known gets its mean effect, and its share of what the averaging of risks adds.
        """
        prepared, drawn = self._completed(features)
        values = self._parts(prepared)
        base = float(np.mean(self._log_odds(prepared) - values.sum(axis=1)))
        for rows, draws in drawn:
            cells, variance = (rows[draws.row_of_cell], draws.variable_of_cell), draws.effects.var(axis=1) + 1e-12
            values[cells] = draws.effects.mean(axis=1)
            left = (draws.averaged - base - values[rows].sum(axis=1)) / np.bincount(draws.row_of_cell, variance)
            values[cells] += variance * left[draws.row_of_cell]
        return pd.DataFrame(values, columns=self.inputs), base

    def interactions(self, features: Features) -> np.ndarray | None:
        """SHAP interaction values (rows by inputs by inputs) of the weightiest tree member, in its own log-odds."""
        prepared = self._completed(features)[0]
        for member, learner in sorted(self._fitted(), key=lambda fitted: -fitted[0].weight):
            if max(len(member.columns), len(self.inputs)) > MOST_COLUMNS_FOR_INTERACTIONS:
                continue
            if (values := learner.interactions(member.matrix(prepared))) is not None:
                grouping = self._variable_of_column()[member.columns].toarray()
                return member.slope * grouping.T @ values @ grouping
        return None

    def _encode(self, features: Features) -> Encoded:
        return self.preparation.encode(features if self.averaging else replace(features, unknown={}))

    def _completed(self, features: Features) -> tuple[Prepared, list[tuple[np.ndarray, Draws]]]:
        encoded = self._encode(features)
        drawn = list(self.draws(encoded))
        for rows, draws in drawn:
            encoded.x[rows] = draws.typical.x
        return self.preparation.finish(encoded), drawn

    def _log_odds(self, prepared: Prepared) -> np.ndarray:
        return self.intercept + np.sum([member.weight * member.log_odds(prepared) for member in self.members], axis=0)

    def _parts(self, prepared: Prepared) -> np.ndarray:
        """SHAP values, rows by inputs."""
        by_column = np.zeros(prepared.complete.shape)
        for member, learner in self._fitted():
            contributions = learner.contributions(member.matrix(prepared), self.typical[member.columns])
            by_column[:, member.columns] += member.weight * member.slope * contributions
        return by_column @ self._variable_of_column()

    def _fitted(self) -> list[tuple[Member, Learner]]:
        return [(member, member.estimator) for member in self.members if member.estimator is not None]

    def _variable_of_column(self) -> sparse.csr_array:
        variable = pd.factorize(np.array(self.preparation.sources_, dtype=object))[0]
        entries = (np.ones(len(variable)), (np.arange(len(variable)), variable))
        return sparse.csr_array(entries, shape=(len(variable), len(self.inputs)))
