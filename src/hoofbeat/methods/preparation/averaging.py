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
import pandas as pd
from scipy.special import expit, logit, ndtri

from hoofbeat.methods.preparation.copula import Copula
from hoofbeat.methods.preparation.pipeline import Encoded, Preparation, Prepared
from hoofbeat.methods.ragged import Ragged

Score = Callable[[Prepared], np.ndarray]
Varied = Iterator[tuple[np.ndarray, np.ndarray]]
"""Columns with equally many bins, and some rows' log-odds with each column in turn set to each of its bins and last to
a gap (columns by settings by rows)."""

SUMMARY = (
    "Where a value was not known (pending, unreadable, impossible, in a column that a site lacked, or missing where "
    "the model had not learned what that means), the risk was averaged over 64 fixed draws of it, given the patient's "
    "other values, from a Gaussian copula of the training rows."
)
DRAWS = 64
_MOST_SCORED, _MOST_SCORED_IF_STRONG = 8, 32
_TOLERANCE = 0.15  # in log-odds: the standard error that interactions may leave
_BACKGROUND_ROWS = 16
_ALL_IN_TURN, _FEWEST_IN_TURN = 500, 10  # variables. Where an effect is not stored, more draws are scored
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
        return logit(_risk(self.log_odds).mean(axis=1))


@dataclass(frozen=True)
class Averaging:
    copula: Copula
    ranks: np.ndarray
    """A fixed shuffle of the draws for each column, so that each covers its distribution evenly (a Latin hypercube)."""
    effects: Ragged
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
        parts: Score | None = None,
    ) -> Self:
        """If the log-odds are a sum of one part for each variable, `parts` gives those (rows by variables)."""
        copula, rng = preparation.fit_copula(train.x, outcome, sites, weights), np.random.default_rng(0)
        half = rng.permuted(np.tile(np.arange(DRAWS // 2), (train.x.shape[1] + 1, 1)), axis=1)
        half = np.where(rng.random(half.shape) < 0.5, half, DRAWS - 1 - half)
        ranks = np.hstack([half, DRAWS - 1 - half]).astype(np.int8)  # each draw has its mirror image

        by_class = [rng.permutation(np.flatnonzero(outcome == kind))[: _BACKGROUND_ROWS // 2] for kind in (0, 1)]
        background = train.take(np.concatenate(by_class))
        background = replace(background, x=copula.likeliest(background.x, preparation.not_known(background.x)))
        return cls(copula, ranks, *_effects(preparation, score, parts, copula, background))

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

    def completions(self, preparation: Preparation, encoded: Encoded) -> tuple[np.ndarray, ...]:
        """The rows as each draw completes them (rows by draws by columns), then the last three fields of `Draws`."""
        wanted, drawn = preparation.not_known(encoded.x), encoded.x[:, None].repeat(DRAWS, axis=1)
        values, effects = self._values(preparation, encoded, wanted)
        drawn.swapaxes(1, 2)[wanted] = values
        return drawn, *np.nonzero(wanted[:, : len(self.effects)]), effects

    def _values(self, preparation: Preparation, encoded: Encoded, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Cells by draws: the value of each wanted cell, and the effect of each that is no flag for a gap."""
        (row, column), width, guesses = np.nonzero(wanted), len(self.effects), preparation.guesses(encoded.x)
        depends = wanted & (guesses is not None or np.isin(np.arange(wanted.shape[1]), self.copula.joined))
        bins = self._independent_bins[column]
        bins[depends[wanted]] = self.copula.draw(encoded.x, depends, self._noise, guesses)
        points = self.copula.margins.points
        values, is_value = points.look_up(column, bins), column < width

        cell = (wanted[:, :width].cumsum() - 1).reshape(len(wanted), width)
        flagged, value_bins = preparation.shown[column[~is_value] - width], bins[is_value]
        of_flag, gap_bins = cell[row[~is_value], flagged], points.sizes[flagged, None]
        value_bins[of_flag] = np.where(values[~is_value] == 1, gap_bins, value_bins[of_flag])
        return values, self.effects.look_up(column[is_value], value_bins)

    @cached_property
    def _noise(self) -> np.ndarray:
        return ndtri((self.ranks + 0.5) / DRAWS)

    @cached_property
    def _independent_bins(self) -> np.ndarray:
        """Columns by draws. Those of a column that the copula does not join are the same in every row."""
        nothing = np.full((1, len(self.copula.margins)), np.nan)
        return self.copula.draw(nothing, np.isnan(nothing), self._noise)

    def _draws_to_score(self, not_known: np.ndarray) -> np.ndarray:
        """Evenly spaced draws of one value err far less than random ones, so a few values need no more than a few.

        Not so for a value whose effect depends strongly on another's, as in a ratio. Its average effect is no guide.
        """
        excess = self.interaction / _TOLERANCE**2
        usual = np.ceil(not_known @ excess).clip(1, np.minimum(2 + not_known.sum(axis=1) // 2, _MOST_SCORED))
        if_strong = np.where(excess > 1, np.ceil(3 * excess), 0).clip(max=_MOST_SCORED_IF_STRONG)
        return np.maximum(usual, (not_known * if_strong).max(axis=1)).astype(int)


def _effects(
    preparation: Preparation, score: Score, parts: Score | None, copula: Copula, background: Encoded
) -> tuple[Ragged, np.ndarray, np.ndarray]:
    """`Averaging`'s last three fields. They are means over the `background` rows, which are not kept."""
    width, shown, margins = len(preparation.plain_variables), preparation.shown, copula.margins
    sizes = margins.points.sizes[:width] + 1
    effects = Ragged.of_sizes(np.zeros(sizes.sum()), sizes)
    interaction, gap_shifts, gap_shares = np.full(width, _TOLERANCE**2), np.zeros(width), np.zeros(width)
    gap_shares[shown], is_shown = margins.means[width:], np.isin(np.arange(width), shown)
    studied = np.union1d(shown, copula.joined[copula.joined < width])
    if parts:
        varied = _varied_at_once(studied, preparation, score, parts, margins.points, background)
    else:
        # Each costs whole rows, so a wide table's are limited to those whose values or gaps say most of the outcome.
        by_evidence = pd.unique(np.r_[np.r_[:width, shown][copula.joined], shown])
        first = by_evidence[np.isin(by_evidence, studied)][: max(_FEWEST_IN_TURN, _ALL_IN_TURN**2 // width)]
        varied = _varied_in_turn(np.sort(first), preparation, score, margins.points, background)
    for columns, log_odds in varied:
        settings, gap_share = np.arange(log_odds.shape[1]), gap_shares[columns, None]
        shares = margins.shares.look_up(columns, settings[:-1])
        weights = np.hstack([(1 - gap_share) * shares, gap_share])
        centred = log_odds - weights[:, None] @ log_odds
        centred[~is_shown[columns], -1] = 0  # learners never see its gaps
        effects.values[effects.starts[columns, None] + settings] = centred.mean(axis=2)
        interaction[columns] = np.vecdot(weights, centred.var(axis=2))
        gap_shifts[columns] = np.mean(log_odds[:, -1] - logit(shares[:, None] @ _risk(log_odds[:, :-1]))[:, 0], axis=1)
    return effects, interaction, np.where(is_shown, gap_shifts, 0.0)


def _varied_in_turn(
    columns: np.ndarray, preparation: Preparation, score: Score, points: Ragged, rows: Encoded
) -> Varied:
    count, sizes = len(rows.x), points.sizes
    flag_of = {column: at for at, column in enumerate(preparation.shown, len(preparation.plain_variables))}
    for batch in filter(len, np.array_split(columns, 1 + len(columns) * rows.x.size // _CELLS_A_BATCH)):
        starts = count * np.r_[0, np.cumsum(sizes[batch] + 1)]
        varied = rows.take(np.arange(starts[-1]) % count)
        for column, (start, end) in zip(batch, pairwise(starts), strict=True):
            varied.x[start : end - count, column] = points[column].repeat(count)
            if column in flag_of:
                varied.x[start:end, flag_of[column]] = np.arange(start, end) >= end - count
        log_odds = score(preparation.finish(varied))
        for column, (start, end) in zip(batch, pairwise(starts), strict=True):
            yield np.array([column]), log_odds[start:end].reshape(1, -1, count)


def _varied_at_once(
    columns: np.ndarray, preparation: Preparation, score: Score, parts: Score, points: Ragged, rows: Encoded
) -> Varied:
    """A variable's part does not depend on the others, so one made-up row tries a bin of every variable."""
    sizes = points.sizes[columns]
    settings = np.arange(sizes.max(initial=0) + 1)
    made_up = rows.take(np.zeros(len(settings), int))
    made_up.x[:, columns] = points.look_up(columns, np.minimum(settings, sizes[:, None] - 1)).T
    made_up.x[:, len(preparation.plain_variables) :] = (settings == settings[-1])[:, None]
    prepared = preparation.finish(rows)
    log_odds, own, tried = score(prepared), parts(prepared).T, parts(preparation.finish(made_up)).T
    for batch, places in points.alike(columns, len(settings) * len(rows.x)):
        yield batch, log_odds + tried[batch][:, [*range(places.shape[1]), -1], None] - own[batch, None]


def _risk(log_odds: np.ndarray) -> np.ndarray:
    return expit(log_odds.clip(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS))
