"""What a missing value could be, given the rest of its row: a Gaussian copula, which holds aggregates and no rows.

Each column is turned into normal scores by its `Margin`, and the scores are taken to be jointly normal, with the
outcome as one more column (as in Zhao and Udell 2020, but fitted by regressions and not by EM).
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr

from hoofbeat.methods.preparation.margin import Margin, Margins
from hoofbeat.methods.preparation.scaling import rounded_where_copied
from hoofbeat.methods.weights import rows_in_proportion

_MOST_ROWS = 10_000
_MOST_JOINED = 150
_ROWS_A_JOINED_COLUMN = 4
_MOST_REGRESSORS = 30
_NEARLY_COMPLETE = 0.95
_FEW_ROWS = 10  # what is estimated from this many rows is shrunk by half
_LEAST_EIGENVALUE = 0.02
_CHANCE = 3.0  # a squared z-statistic up to this is taken for noise
_CELLS_A_BATCH = 2_000_000


class _Conditional(NamedTuple):
    """For each wanted cell, in the order of `np.nonzero`, its score given the row's known values."""

    mean: np.ndarray
    lean: np.ndarray
    """What the row's outcome adds to the mean, in training."""
    spread: np.ndarray
    noise: np.ndarray
    """Cells by draws, with variance 1, and correlated within a row as the scores are."""


@dataclass(frozen=True)
class Copula:
    margins: Margins
    joined: np.ndarray
    """The columns that depend on each other, those most related to the outcome first. The rest count as independent."""
    counts: np.ndarray
    """How many values of each column it learned from."""
    centre: np.ndarray
    """Each column's mean score in all rows, which differs from 0 if those who were tested differ from the rest."""
    spread: np.ndarray
    precision: np.ndarray
    """The inverse of the correlation matrix of the outcome and the joined columns."""
    guess_bias: np.ndarray
    """How far above its own mean scores an imputer's guesses lay, as they learn only from those who were tested.

    Where it is missing, the guesses are not used.
    """

    @classmethod
    def fit(
        cls, x: np.ndarray, is_category: np.ndarray, outcome: np.ndarray, weights: np.ndarray | None = None
    ) -> Self:
        """`outcome` has mean 0 and variance 1. With `weights`, it describes the population that the rows stand for."""
        margins = Margins.fit(x, is_category, outcome, np.ones(len(x)) if weights is None else weights)
        sample = np.random.default_rng(0).permutation(len(x))[:_MOST_ROWS]
        if weights is not None:
            sample = rows_in_proportion(weights, len(sample), seed=0)
        scores, outcome = margins.score(x[sample]), outcome[sample]
        counts, varied = (~np.isnan(scores)).sum(axis=0), np.flatnonzero(margins.points.sizes > 1)
        evidence = np.abs(outcome @ np.nan_to_num(scores)) / np.sqrt(counts + 1)
        most = min(_MOST_JOINED, len(sample) // _ROWS_A_JOINED_COLUMN)
        joined = varied[np.argsort(-evidence[varied], kind="stable")[:most]]
        mean, covariance = _moments(np.column_stack([outcome, scores[:, joined]]))
        centre, spread = np.zeros(len(margins)), np.ones(len(margins))
        centre[joined], spread[joined] = mean[1:], np.sqrt(np.diag(covariance))[1:]
        return cls(margins, joined, counts, centre, spread, _precision(covariance, len(sample)), np.zeros(len(margins)))

    def for_guesses(self, x: np.ndarray, guesses: np.ndarray) -> Self:
        """Learns `guess_bias` from an imputer's guesses at training rows."""
        wanted = np.isnan(x) & ~np.isnan(guesses)
        columns = np.nonzero(wanted)[1]
        above = self.margins.score(guesses)[wanted] - self._given(x, wanted, np.zeros((len(columns), 1)), 0.0).mean
        sums, counts = (np.bincount(columns, each, x.shape[1]) for each in (above, None))
        return replace(self, guess_bias=sums / (counts + _FEW_ROWS))

    def draw(
        self, x: np.ndarray, wanted: np.ndarray, noise: np.ndarray, guesses: np.ndarray | None = None
    ) -> np.ndarray:
        """Bins for the wanted cells (cells by draws). `noise` has a row for each column, and a last for the outcome.

        Where `guesses` has a value, the draws are centred on that.
        """
        given = self._given(x, wanted, noise[np.nonzero(wanted)[1]], noise[-1])
        bins = np.empty(given.noise.shape, np.int32)
        for _, margin, cells, latent in self._latent(given, wanted, guesses):
            bins[cells] = margin.edges.searchsorted(latent)
        return bins

    def complete(self, x: np.ndarray, outcome: np.ndarray, guesses: np.ndarray | None, seed: int) -> np.ndarray:
        """Training rows with each missing value drawn from the real ones, so that nothing tells them apart.

        The draws depend on the outcome. Otherwise they would dilute the variable's effect (Moons et al. 2006).
        """
        wanted = np.isnan(x)
        noise = np.random.default_rng(seed).standard_normal((wanted.sum(), 1))
        given, filled = self._given(x, wanted, noise, 0.0, outcome), x.copy()
        for column, margin, _, latent in self._latent(given, wanted, guesses):
            gaps, points = wanted[:, column], margin.points
            if (np.diff(points) > 0).all() and len(real := np.sort(x[~gaps, column])):
                filled[gaps, column] = real[(ndtr(latent[:, 0]) * len(real)).astype(int).clip(max=len(real) - 1)]
                filled[:, column] = rounded_where_copied(filled[:, column], real)  # or a learner might keep it
            else:
                filled[gaps, column] = points[margin.edges.searchsorted(latent[:, 0])]
        return filled

    def likeliest(self, x: np.ndarray, wanted: np.ndarray, guesses: np.ndarray | None = None) -> np.ndarray:
        """The rows with each wanted cell at its median, given the rest of the row."""
        filled, bins = x.copy(), self.draw(x, wanted, np.zeros((x.shape[1] + 1, 1)), guesses)
        filled[wanted] = self.margins.points.look_up(np.nonzero(wanted)[1], bins)[:, 0]
        return filled

    @cached_property
    def _joined_margins(self) -> dict[int, Margin]:
        """Each prediction needs these again, and they keep what they have worked out."""
        return {column: self.margins[column] for column in self.joined.tolist()}

    def _latent(
        self, given: _Conditional, wanted: np.ndarray, guesses: np.ndarray | None
    ) -> Iterator[tuple[int, Margin, np.ndarray, np.ndarray]]:
        """Column by column, its margin, the numbers of its wanted cells and their draws of the normal variable."""
        rows, columns = np.nonzero(wanted)
        order = np.argsort(columns, kind="stable")
        found, starts = np.unique(columns[order], return_index=True)
        for column, cells in zip(found, np.split(order, starts[1:]), strict=False):
            margin, mean = self._joined_margins.get(column) or self.margins[column], given.mean[cells]
            if guesses is not None:
                guessed = margin.score(guesses[rows[cells], column]) - self.guess_bias[column]
                mean = np.where(np.isnan(guessed), mean, guessed)
            latent = margin.latent(mean + given.lean[cells], given.spread[cells], given.noise[cells])
            yield column, margin, cells, latent

    def _given(
        self,
        x: np.ndarray,
        wanted: np.ndarray,
        noise: np.ndarray,
        outcome_noise: np.ndarray | float,
        outcome: np.ndarray | None = None,
    ) -> _Conditional:
        columns = np.nonzero(wanted)[1]
        mean, lean, spread, noise = np.zeros(len(columns)), np.zeros(len(columns)), np.ones(len(columns)), noise.copy()
        cell = (wanted.cumsum() - 1).reshape(wanted.shape)[:, self.joined]
        scores = np.empty((len(x), len(self.joined)), order="F")
        for at, (column, margin) in enumerate(self._joined_margins.items()):
            scores[:, at] = margin.score(x[:, column])
        scores = (scores - self.centre[self.joined]) / self.spread[self.joined]
        for rows, places, means, factor in _regressions(self.precision, scores, wanted[:, self.joined]):
            cells, on_outcome, on_others = cell[rows[:, None], places], factor[:, 1:, 0], factor[:, 1:, 1:]
            mean[cells], variance = means[:, 1:], (factor[:, 1:] ** 2).sum(axis=2)
            if outcome is not None:
                # A chance link with the outcome must not be copied into every drawn value.
                evidence = self.counts[columns[cells]] * on_outcome**2 / variance
                on_outcome = on_outcome * (1 - _CHANCE / np.maximum(evidence, _CHANCE))
                lean[cells] = on_outcome * ((outcome[rows] - means[:, 0]) / factor[:, 0, 0])[:, None]
                variance, on_outcome = variance - on_outcome**2, 0 * on_outcome
            mixed = on_others @ noise[cells] + on_outcome[:, :, None] * outcome_noise
            spread[cells] = np.sqrt(variance)
            noise[cells] = mixed / np.sqrt((on_others**2).sum(axis=2) + on_outcome**2)[:, :, None]
        scale = self.spread[columns]
        return _Conditional(self.centre[columns] + scale * mean, scale * lean, scale * spread, noise)


def _moments(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Means and covariances as if nothing were missing, taking it that the complete columns decide what is.

    Each other column is regressed on those, in the rows that have it. The residuals are compared pair by pair.
    """
    present, fitted = ~np.isnan(scores), np.nan_to_num(scores)
    complete = np.flatnonzero(present.mean(axis=0) >= _NEARLY_COMPLETE)
    regressors, residuals = fitted[:, complete[:_MOST_REGRESSORS]], np.zeros(scores.shape)
    penalty = np.diag(np.r_[1, np.full(regressors.shape[1] - 1, regressors.shape[1])])  # the first is the outcome
    for column in np.setdiff1d(np.flatnonzero(present.any(axis=0)), complete[:_MOST_REGRESSORS]):
        has = present[:, column]
        values, own = scores[has, column], regressors[has]
        middle = own.mean(axis=0)
        own -= middle
        slopes = np.linalg.solve(own.T @ own + penalty, own.T @ values)
        fitted[:, column] = values.mean() + regressors @ slopes - middle @ slopes
        residuals[has, column] = values - fitted[has, column]
    pairs = present.T.astype(np.float32) @ present
    left = residuals.T @ residuals / np.maximum(pairs + _FEW_ROWS * (1 - np.eye(len(pairs))), 1)
    return fitted.mean(axis=0), np.cov(fitted.T, bias=True) + left + 1e-9 * np.eye(len(left))


def _precision(covariance: np.ndarray, rows: int) -> np.ndarray:
    """Correlations from different pairs of rows need not fit together, and those of a short table are noisy."""
    spread, shrinkage = np.sqrt(np.diag(covariance)), len(covariance) / (len(covariance) + rows)
    values, vectors = np.linalg.eigh(covariance / np.outer(spread, spread))
    mended = (vectors * ((1 - shrinkage) * values.clip(min=_LEAST_EIGENVALUE) + shrinkage)) @ vectors.T
    return np.linalg.inv(mended / np.sqrt(np.outer(np.diag(mended), np.diag(mended))))


def _regressions(
    precision: np.ndarray, scores: np.ndarray, wanted: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
    """Batches of rows with their wanted columns, and the means and Cholesky factor of the outcome and those columns."""
    missing = np.isnan(scores)
    pull = np.nan_to_num(scores) @ precision[1:]
    sizes = np.column_stack([missing.sum(axis=1), wanted.sum(axis=1)]) + 1
    kinds = sizes @ [len(precision) + 1, 1]
    for kind in np.unique(kinds[sizes[:, 1] > 1]):
        alike, (size, needed) = np.flatnonzero(kinds == kind), divmod(kind, len(precision) + 1)
        for rows in np.array_split(alike, -(-len(alike) * size**2 // _CELLS_A_BATCH)):
            # The outcome comes first, then the wanted columns, then the other missing ones.
            order = np.argsort(2 - missing[rows].astype(np.int8) - wanted[rows], axis=1, kind="stable")[:, : size - 1]
            places = np.pad(order + 1, ((0, 0), (1, 0))).astype(np.int16)
            _, first, pattern = np.unique(places.view(f"V{2 * size}").ravel(), return_index=True, return_inverse=True)
            covariance = np.linalg.inv(precision[places[first, :, None], places[first, None]])[:, :needed]
            means = -(covariance[pattern] @ pull[rows[:, None], places][:, :, None])[:, :, 0]
            yield rows, order[:, : needed - 1], means, np.linalg.cholesky(covariance[:, :, :needed])[pattern]
