"""The forms that each variable could take in a formula, as columns of a regression.

Every column is centred among the patients who have a value, and is 0 for the rest, so a missing value counts as an
average one. It is multiplied by its coefficient's prior standard deviation, so that one ridge penalty suits them all.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from hoofbeat.cohort import AWAITED_LABELS
from hoofbeat.methods.preparation.encoding import LEAST_PATIENTS
from hoofbeat.methods.written.formula import Bands, Curve, Levels, Term
from hoofbeat.methods.written.round_numbers import cut_offs, limits

_TREND, _BEND, _KNOT, _LEVEL, _GAP = 0.8, 0.4, 0.6, 0.8, 0.8
"""Prior standard deviations, in log-odds. The first three are for one standard deviation of the variable."""
_CUT_SHARES = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_KNOT_SHARES = (0.3, 0.7)
_MOST_LEVELS = 12
_LEAST_SHARE_OF_GAPS = 0.02
_LEAST_SPREAD = 0.3  # as a share of the range. Dividing a rare flag by its own spread would free it from the penalty
_FEWEST_VALUES_TO_BEND, _LEAST_RATIO_FOR_LOG = 8, 3
GAP, NOT_KNOWN = 0, -1


@dataclass(frozen=True)
class Shape:
    term: Term
    """With its cut-offs, levels or knots, but no coefficients yet."""
    columns: np.ndarray
    """Columns by rows. The last flags a gap, or is all 0 if nothing is to be learned from one."""
    weights: np.ndarray
    """Turns the other columns' coefficients into the term's: a value for each band or level, or slope and changes."""
    means: np.ndarray
    """The mean of what each of the term's coefficients multiplies, among the patients who have a value."""
    place: np.ndarray
    """Each row's band or level, counted from 1, or for a curve just 1. Without one, `GAP` or `NOT_KNOWN`."""


def shapes_of(
    name: str, column: pd.Series, marks: np.ndarray | int, one_each: np.ndarray, card: bool, keep_gaps: bool
) -> list[Shape]:
    """`marks` are those of `Features.unknown`.

    `one_each` picks a row for each patient. Those alone place the cut-offs, knots and limits.
    """
    if_missing = np.where(np.asarray(marks) > 0, NOT_KNOWN, GAP).astype(np.int8)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return _levels(name, column, if_missing, one_each, keep_gaps)
    values = column.to_numpy(float)
    place = np.where(np.isnan(values), if_missing, np.int8(1))
    ordered = np.sort(values[one_each])
    ordered = ordered[: ordered.searchsorted(np.nan)]
    return (_bands if card else _curves)(name, values, place, ordered, keep_gaps)


def _levels(name: str, column: pd.Series, if_missing: np.ndarray, one_each: np.ndarray, keep_gaps: bool) -> list[Shape]:
    codes, labels = column.cat.codes.to_numpy().astype(int), column.cat.categories
    counts = np.bincount(codes[one_each] + 1, minlength=len(labels) + 1)[1:] * ~labels.isin(AWAITED_LABELS)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
    kept = sorted(commonest[counts[commonest] >= LEAST_PATIENTS], key=lambda code: labels[code])
    if not kept:
        return []
    place = np.zeros(len(labels) + 1, np.int8)
    place[kept] = 1 + np.arange(len(kept))
    term = Levels(name, tuple(labels[kept]), (), 0)
    return _stepped(term, np.where(place[codes], place[codes], if_missing), _LEVEL * np.eye(len(kept)), keep_gaps)


def _bands(name: str, values: np.ndarray, place: np.ndarray, ordered: np.ndarray, keep_gaps: bool) -> list[Shape]:
    """A band's normal score gives the trend, and that score's size lets both ends differ from the middle."""
    if len(ordered) < LEAST_PATIENTS:
        return []
    cuts = cut_offs(ordered, _CUT_SHARES)
    edges = np.array([0, *ordered.searchsorted(cuts), len(ordered)]) / len(ordered)
    score = ndtri((edges[1:] + edges[:-1]) / 2)
    for cut in cuts:
        place += values >= cut
    weights = np.array([_TREND * score, _BEND * abs(score) * (len(cuts) > 1)])
    return _stepped(Bands(name, tuple(cuts), (), 0), place, weights, keep_gaps)


def _stepped(term: Term, place: np.ndarray, weights: np.ndarray, keep_gaps: bool) -> list[Shape]:
    counts = np.bincount(place + 1, minlength=weights.shape[1] + 2)[1:]
    table = np.zeros((len(weights) + 1, len(counts)), np.float32)
    shares = counts[1:] / counts[1:].sum()
    table[:-1, 1:] = weights - (weights @ shares)[:, None]
    table[-1, 0] = _gap_spread(counts[0], len(place), keep_gaps)
    return [Shape(term, at_places(table, place), weights, shares, place)] if table.any() else []


def at_places(table: np.ndarray, place: np.ndarray) -> np.ndarray:
    """Each row's entry, from a table with one for a gap and for each band or level. It is 0 where `NOT_KNOWN`."""
    return np.concatenate([table, np.zeros_like(table[..., :1])], axis=-1).take(place, axis=-1)


def _curves(name: str, values: np.ndarray, place: np.ndarray, ordered: np.ndarray, keep_gaps: bool) -> list[Shape]:
    """A line, a line in the logarithm, and a linear spline on whichever of those scales is less skewed."""
    if not (ends := limits(ordered)):
        return []
    lines = [Curve(name, *ends, False, 0, (), (), 0)]
    if np.count_nonzero(np.diff(ordered)) + 1 < _FEWEST_VALUES_TO_BEND:
        return [_curve(lines[0], values, place, keep_gaps)]
    if ends[0] >= 0 and (positive := limits(ordered, log=True)) and positive[1] > _LEAST_RATIO_FOR_LOG * positive[0]:
        lines.append(Curve(name, *positive, True, 0, (), (), 0))

    def skew(line: Curve) -> float:
        x = line.on_own_scale(ordered.clip(line.lowest, line.highest))
        return abs(x.mean() - x[len(x) // 2]) / x.std()

    even = min(lines, key=skew)
    if knots := tuple(knot for knot in cut_offs(ordered, _KNOT_SHARES) if even.lowest < knot < even.highest):
        lines.append(Curve(name, even.lowest, even.highest, even.log, 0, knots, (), 0))
    return [_curve(line, values, place, keep_gaps) for line in lines]


def _curve(term: Curve, values: np.ndarray, place: np.ndarray, keep_gaps: bool) -> Shape:
    present, gaps = place > 0, place == GAP
    x = term.on_own_scale(values[present].clip(term.lowest, term.highest))
    spread = x.std() if np.isin(x, (x.min(), x.max())).mean() < 1 else max(x.std(), _LEAST_SPREAD * np.ptp(x))
    printed = np.array([x, *(np.maximum(0, x - term.on_own_scale(knot)) for knot in term.knots)])
    weights = np.diag([_TREND, *[_KNOT] * len(term.knots)]) / spread
    if len(term.knots) > 1:  # the trend is then the middle's slope, and each end may leave it
        weights[1, :2] = _KNOT / spread, -_KNOT / spread
    columns = np.zeros((len(weights) + 1, len(values)), np.float32)
    columns[:-1, present] = weights @ (printed - printed.mean(axis=1, keepdims=True))
    columns[-1, gaps] = _gap_spread(int(gaps.sum()), len(values), keep_gaps)
    return Shape(term, columns, weights, printed.mean(axis=1), place)


def learns_gap(gaps: int, rows: int) -> bool:
    """Whether enough values are missing to learn what that means."""
    return bool(gaps >= max(LEAST_PATIENTS, _LEAST_SHARE_OF_GAPS * rows))


def _gap_spread(gaps: int, rows: int, keep_gaps: bool) -> float:
    return _GAP * (keep_gaps and learns_gap(gaps, rows))
