"""Averages a model's risk over what the values that are not known could be.

A row gets 64 draws of them, the same whatever its batch. To run the model on each would be slow. So the draws are put
in order of the inputs' average effects, which are stored, and the model scores only a few evenly spaced ones. Each
other draw differs from its nearest scored one by those effects. That is exact for a model without interactions, and
the stronger they are, the more draws are scored.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.special import expit, logit, ndtri

from hoofbeat.methods.preparation.copula import Copula, look_up
from hoofbeat.methods.preparation.pipeline import Encoded, Preparation, Prepared

Score = Callable[[Prepared], np.ndarray]

SUMMARY = (
    "Where a value was not known (pending, unreadable, impossible, in a column that a site lacked, or missing where "
    "the model had not learned what that means), the risk was averaged over 64 fixed draws of it, given the patient's "
    "other values, from a Gaussian copula of the training rows."
)
DRAWS = 64
_MOST_SCORED = 8
_TOLERANCE = 0.15  # in log-odds: the standard error that interactions may leave
_BACKGROUND_ROWS = 16
_LARGEST_LOG_ODDS = 30
_CELLS_A_BATCH = 200_000


@dataclass(frozen=True)
class Draws:
    """What some rows could be. A cell is one value that is not known, and cells come row by row."""

    log_odds: np.ndarray
    """Rows by draws, in order of their effects."""
    typical: Encoded
    """The rows as a middling draw completes them."""
    row_of_cell: np.ndarray
    variable_of_cell: np.ndarray
    effects: np.ndarray
    """Cells by draws: what each adds to the log-odds, on average over patients."""

    @property
    def averaged(self) -> np.ndarray:
        """The log-odds of each row's mean risk."""
        return _log_odds_of_mean(self.log_odds)


@dataclass(frozen=True)
class Averaging:
    copula: Copula
    ranks: np.ndarray
    """A fixed shuffle of the draws for each column, so that each covers its distribution evenly (a Latin hypercube)."""
    effects: list[np.ndarray]
    """For each plain variable, the partial dependence of the log-odds on each of its bins, and last on a gap."""
    interaction: np.ndarray
    """The variance of each variable's effect from patient to patient."""
    gap_shifts: np.ndarray
    """How much a gap moves the log-odds, beside a test that was done but whose result is not known."""

    @classmethod
    def fit(
        cls,
        preparation: Preparation,
        score: Score,
        train: Encoded,
        outcome: np.ndarray,
        sites: np.ndarray | None,
        weights: np.ndarray | None = None,
    ) -> Self:
        copula, rng = preparation.fit_copula(train.x, outcome, sites, weights), np.random.default_rng(0)
        half = rng.permuted(np.tile(np.arange(DRAWS // 2), (train.x.shape[1] + 1, 1)), axis=1)
        half = np.where(rng.random(half.shape) < 0.5, half, DRAWS - 1 - half)
        ranks = np.hstack([half, DRAWS - 1 - half]).astype(np.int8)  # each draw has its mirror image

        by_class = [rng.permutation(np.flatnonzero(outcome == kind))[: _BACKGROUND_ROWS // 2] for kind in (0, 1)]
        background = train.take(np.concatenate(by_class))
        background = replace(background, x=copula.likeliest(background.x, preparation.not_known(background.x)))
        return cls(copula, ranks, *_effects(preparation, score, copula, background))

    def draw(self, preparation: Preparation, score: Score, encoded: Encoded) -> Draws:
        """For rows that each have a value that is not known."""
        wanted = preparation.not_known(encoded.x)
        values, effects = self._values(preparation, encoded, wanted)
        row, variable = np.nonzero(wanted[:, : len(self.effects)])
        each, row_of_value = np.arange(len(wanted)), np.nonzero(wanted)[0]

        def completed(which: np.ndarray, draws: np.ndarray) -> Encoded:
            part, cells = encoded.take(np.flatnonzero(which)), np.flatnonzero(which[row_of_value])
            part.x[wanted[which]] = values[cells, draws[row_of_value[cells]]]
            return part

        totals = np.add.reduceat(effects, row.searchsorted(each))
        order = np.argsort(totals, axis=1, kind="stable")
        totals = np.take_along_axis(totals, order, axis=1)
        counts = self._draws_to_score(wanted[:, : len(self.effects)])
        numbers = np.arange(counts.max())
        is_scored = numbers[:, None] < counts
        places = ((2 * numbers[:, None] + 1) * DRAWS // (2 * counts)).clip(max=DRAWS - 1)
        rest = -totals[each, places]
        # A call of the model costs more than a few rows do, so a small batch has all its draws scored in one.
        for group in [numbers] if encoded.x.size < _CELLS_A_BATCH // _MOST_SCORED else numbers[:, None]:
            parts = [completed(is_scored[number], order[each, places[number]]).x for number in group]
            at, rows = np.nonzero(is_scored[group])
            rest[group[at], rows] += score(preparation.finish(replace(encoded.take(rows), x=np.vstack(parts))))
        log_odds = totals + np.take_along_axis(rest.T, np.arange(DRAWS) * counts[:, None] // DRAWS, axis=1)
        return Draws(log_odds, completed(counts > 0, order[:, DRAWS // 2]), row, variable, effects)

    def completions(self, preparation: Preparation, row: Encoded) -> tuple[Encoded, np.ndarray, np.ndarray]:
        """One row as each draw completes it, the variables that were drawn, and their effects (variables by draws)."""
        wanted, drawn = preparation.not_known(row.x), row.take(np.zeros(DRAWS, int))
        values, effects = self._values(preparation, row, wanted)
        drawn.x[:, wanted[0]] = values.T
        return drawn, np.flatnonzero(wanted[0, : len(self.effects)]), effects

    def _values(self, preparation: Preparation, encoded: Encoded, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Cells by draws: the value of each wanted cell, and the effect of each that is no flag for a gap."""
        (row, column), width, guesses = np.nonzero(wanted), len(self.effects), preparation.guesses(encoded.x)
        depends = wanted & (guesses is not None or np.isin(np.arange(wanted.shape[1]), self.copula.joined))
        bins = self._independent_bins[column]
        bins[depends[wanted]] = self.copula.draw(encoded.x, depends, self._noise, guesses)
        points = [margin.points for margin in self.copula.margins]
        values, is_value = look_up(points, column, bins), column < width

        cell = (wanted[:, :width].cumsum() - 1).reshape(len(wanted), width)
        flagged, value_bins = preparation.shown[column[~is_value] - width], bins[is_value]
        of_flag, gap_bins = cell[row[~is_value], flagged], np.array(list(map(len, points)))[flagged, None]
        value_bins[of_flag] = np.where(values[~is_value] == 1, gap_bins, value_bins[of_flag])
        return values, look_up(self.effects, column[is_value], value_bins)

    @cached_property
    def _noise(self) -> np.ndarray:
        return ndtri((self.ranks + 0.5) / DRAWS)

    @cached_property
    def _independent_bins(self) -> np.ndarray:
        """Columns by draws. Those of a column that the copula does not join are the same in every row."""
        nothing = np.full((1, len(self.copula.margins)), np.nan)
        return self.copula.draw(nothing, np.isnan(nothing), self._noise)

    def _draws_to_score(self, not_known: np.ndarray) -> np.ndarray:
        """Evenly spaced draws of one value err far less than random ones, so a few values need no more than a few."""
        needed = np.ceil(not_known @ self.interaction / _TOLERANCE**2).astype(int)
        return needed.clip(1, np.minimum(2 + not_known.sum(axis=1) // 2, _MOST_SCORED))


def _effects(
    preparation: Preparation, score: Score, copula: Copula, background: Encoded
) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """`Averaging`'s last three fields. They are means over the `background` rows, which are not kept."""
    width = len(preparation.plain_variables)
    flag_of = {column: at for at, column in enumerate(preparation.shown, width)}
    effects = [np.zeros(len(margin.points) + 1) for margin in copula.margins[:width]]
    interaction, gap_shifts = np.full(width, _TOLERANCE**2), np.zeros(width)
    studied = [column for column in range(width) if column in flag_of or column in copula.joined]
    for column, log_odds in _each_varied(studied, flag_of, preparation, score, copula, background):
        shares, flag = copula.margins[column].shares, copula.margins[flag_of[column]] if column in flag_of else None
        gap_share = flag.shares @ flag.points if flag else 0.0
        weights = np.r_[(1 - gap_share) * shares, gap_share]
        centred = log_odds - weights @ log_odds
        effects[column], interaction[column] = centred.mean(axis=1), weights @ centred.var(axis=1)
        if flag:
            gap_shifts[column] = np.mean(log_odds[-1] - _log_odds_of_mean(log_odds[:-1].T, shares))
    return effects, interaction, gap_shifts


def _each_varied(
    columns: list[int], flag_of: dict[int, int], preparation: Preparation, score: Score, copula: Copula, rows: Encoded
) -> Iterator[tuple[int, np.ndarray]]:
    """For each column, the rows' log-odds with it set to each of its bins and last to a gap (settings by rows)."""
    count = len(rows.x)
    for batch in np.array_split(columns, 1 + len(columns) * rows.x.size // _CELLS_A_BATCH) if columns else ():
        starts = count * np.cumsum([0, *(len(copula.margins[column].points) + 1 for column in batch)])
        varied = rows.take(np.arange(starts[-1]) % count)
        for column, (start, end) in zip(batch, pairwise(starts), strict=True):
            varied.x[start : end - count, column] = copula.margins[column].points.repeat(count)
            if column in flag_of:
                varied.x[start:end, flag_of[column]] = np.arange(start, end) >= end - count
        log_odds = score(preparation.finish(varied)) if len(batch) else np.zeros(0)
        for column, (start, end) in zip(batch, pairwise(starts), strict=True):
            yield column, log_odds[start:end].reshape(-1, count)


def _log_odds_of_mean(log_odds: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    return logit(np.average(expit(log_odds.clip(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)), axis=1, weights=weights))
