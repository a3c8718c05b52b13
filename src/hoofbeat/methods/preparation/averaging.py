"""Averages a model's risk over what the values that are not known could be.

A row gets 64 draws of them, the same whatever its batch. To run the model on each would be slow. So the draws are put
in order of the inputs' average effects, which are stored, and the model scores only a few evenly spaced ones. Each
other draw differs from its nearest scored one by those effects. That is exact for a model without interactions, and
the stronger they are, the more draws are scored.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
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
        wanted, width = preparation.not_known(encoded.x), len(self.effects)
        row, column = np.nonzero(wanted)
        noise = ndtri((self.ranks + 0.5) / DRAWS)
        bins = self.copula.draw(encoded.x, wanted, noise, preparation.guesses(encoded.x))
        points = [margin.points for margin in self.copula.margins]

        is_value = column < width
        cell = (wanted[:, :width].cumsum() - 1).reshape(len(wanted), width)
        flagged, value_bins = preparation.shown[column[~is_value] - width], bins[is_value]
        of_flag, is_gap = cell[row[~is_value], flagged], look_up(points, column[~is_value], bins[~is_value]) == 1
        value_bins[of_flag] = np.where(is_gap, np.array(list(map(len, points)))[flagged, None], value_bins[of_flag])
        effects = look_up(self.effects, column[is_value], value_bins)

        def completed(which: np.ndarray, draws: np.ndarray) -> Encoded:
            part, cells = encoded.take(np.flatnonzero(which)), np.flatnonzero(which[row])
            part.x[wanted[which]] = look_up(points, column[cells], bins[cells, draws[row[cells]], None])[:, 0]
            return part

        totals = np.add.reduceat(effects, row[is_value].searchsorted(np.arange(len(wanted))))
        order = np.argsort(totals, axis=1, kind="stable")
        totals = np.take_along_axis(totals, order, axis=1)
        counts, each = self._draws_to_score(wanted[:, :width]), np.arange(len(wanted))
        rest = np.zeros((len(wanted), counts.max()))
        for number in range(counts.max()):
            which, place = counts > number, ((2 * number + 1) * DRAWS // (2 * counts)).clip(max=DRAWS - 1)
            rest[which, number] = score(preparation.finish(completed(which, order[each, place])))
            rest[:, number] -= totals[each, place]
        log_odds = totals + np.take_along_axis(rest, np.arange(DRAWS) * counts[:, None] // DRAWS, axis=1)
        typical = completed(counts > 0, order[:, DRAWS // 2])
        return Draws(log_odds, typical, row[is_value], column[is_value], effects)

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
