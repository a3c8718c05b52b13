"""From chosen variables to a card: a few bands for each, and the smallest whole points that lose next to nothing."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations

import numpy as np

from hoofbeat.methods.written.formula import Bands, Formula, Levels, Term
from hoofbeat.methods.written.selection import Outcomes, Regression
from hoofbeat.methods.written.shapes import Shape, at_places

MOST_BANDS, MOST_POINTS = 4, 8
_STEP = 0.2  # the prior standard deviation of a step at one cut-off, beyond the smooth trend
_PRICE_OF_A_BAND, _PRICE_OF_A_TURN = 1.0, 3.0  # in deviance
_SHARE_FOR_A_BAND, _SHARE_FOR_SMALLER_POINTS = 0.004, 0.01  # of the variance of the log-odds


@dataclass(frozen=True)
class _Effect:
    """One variable's log-odds: first for a missing value, then for each band or level."""

    term: Term
    log_odds: np.ndarray
    place: np.ndarray


def card(shapes: Sequence[Shape], outcomes: Outcomes, forced: Collection[str] = ()) -> Formula:
    """Without its intercept. A variable that earns no point is dropped, unless it is forced."""
    if not shapes:
        return Formula((), per_point=0.0)
    tables = [_with_steps(shape) for shape in shapes]
    fitted = Regression.fit(
        [at_places(table, shape.place) for table, shape in zip(tables, shapes, strict=True)], outcomes
    )
    blocks = fitted.split([len(table) for table in tables])
    effects = [_Effect(s.term, own @ table, s.place) for s, table, own in zip(shapes, tables, blocks, strict=True)]
    information = fitted.information
    wanted = _centred(np.sum([at_places(effect.log_odds, effect.place) for effect in effects], axis=0), information)
    price = max(_PRICE_OF_A_BAND, _SHARE_FOR_A_BAND * information @ wanted**2)
    effects = [_in_few_bands(effect, information, price) for effect in effects]
    points, per_point = _whole_points(effects, wanted, information, forced)
    terms = [_term(effect.term, own) for effect, own in zip(effects, points, strict=True)]
    kept = [term for term, own in zip(terms, points, strict=True) if own.any() or term.variable in forced]
    return Formula(tuple(kept or terms[:1]), per_point=per_point)


def _with_steps(shape: Shape) -> np.ndarray:
    """The shape's columns by band, and a small step at each cut-off, so that a true threshold can show."""
    count = shape.weights.shape[1]
    steps = _STEP * np.triu(np.ones((count, count)))[1:] if isinstance(shape.term, Bands) else np.zeros((0, count))
    weights = np.vstack([shape.weights, steps])
    table = np.zeros((len(weights) + 1, count + 1))
    table[:-1, 1:] = weights - (weights @ shape.means)[:, None]
    table[-1, 0] = shape.columns[-1].max()
    return table


def _in_few_bands(effect: _Effect, information: np.ndarray, price: float) -> _Effect:
    """Merges neighbouring bands. Levels whose effects are close keep their names, and share their points."""
    weight = np.bincount(effect.place + 1, information, len(effect.log_odds) + 1)[2:] + 1e-9
    missing, log_odds, term = effect.log_odds[0], effect.log_odds[1:], effect.term
    if len(weight) < 3:
        return effect
    if not isinstance(term, Bands):
        order = np.argsort(log_odds, kind="stable")
        edges, means = _merged(log_odds[order], weight[order], price)
        return replace(effect, log_odds=np.append(missing, means.repeat(np.diff(edges))[order.argsort()]))
    edges, means = _merged(log_odds, weight, price)
    term = replace(term, cuts=tuple(term.cuts[edge - 1] for edge in edges[1:-1]))
    band = np.append(0, edges.searchsorted(np.arange(len(weight)), "right"))
    return _Effect(term, np.append(missing, means), np.where(effect.place > 0, band[effect.place], effect.place))


def _merged(log_odds: np.ndarray, weight: np.ndarray, price: float) -> tuple[np.ndarray, np.ndarray]:
    """The edges and means of the few runs that lose least. They may turn once, at a price, and never zigzag."""
    weights, sums = np.append(0, weight.cumsum()), np.append(0, (weight * log_odds).cumsum())
    options = []
    for edges in _partitions(len(weight)):
        sizes = np.diff(weights[edges])
        means = np.diff(sums[edges]) / sizes
        turns = np.count_nonzero(np.diff(np.diff(means) > 0), axis=1)
        gain = (sizes * means**2).sum(axis=1) - price * (sizes.shape[1] + _PRICE_OF_A_TURN * turns)
        gain[turns > 1] = -np.inf
        options.append((gain.max(), edges[gain.argmax()], means[gain.argmax()]))
    return max(options, key=lambda option: option[0])[1:]


@cache
def _partitions(bands: int) -> list[np.ndarray]:
    """For two bands, three and so on: the edges of every way to merge these into that many."""
    counts = range(1, min(bands, MOST_BANDS))
    return [np.array([(0, *cuts, bands) for cuts in combinations(range(1, bands), count)]) for count in counts]


def _whole_points(
    effects: Sequence[_Effect], wanted: np.ndarray, information: np.ndarray, forced: Collection[str]
) -> tuple[list[np.ndarray], float]:
    """Each effect's points, and the log-odds of one point. Units are tried from coarse to fine."""
    # The last height is for a value that is not known.
    heights = [np.append(effect.log_odds, 0) - effect.log_odds[1:].min() for effect in effects]
    units = max(*map(np.ptp, heights), 1e-9) / np.arange(1, MOST_POINTS + 0.1, 0.5)
    points = [np.round(height / units[:, None]) for height in heights]
    totals = np.sum([own.take(effect.place, axis=1) for own, effect in zip(points, effects, strict=True)], axis=0)
    totals = _centred(totals, information)
    products = totals @ (information * wanted)
    slopes = products / (totals**2 @ information + 1e-12)
    explained = slopes * products
    good = explained >= (1 - _SHARE_FOR_SMALLER_POINTS) * explained.max()
    with_points = sum(own.any(axis=1) for own, one in zip(points, effects, strict=True) if one.term.variable in forced)
    best = np.argmax(good * (1 + with_points))
    return [own[best, :-1].astype(int) for own in points], float(slopes[best])


def _centred(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return values - (values @ weights / weights.sum())[..., None]


def _term(term: Term, points: np.ndarray) -> Term:
    missing, *values = points.tolist()
    if isinstance(term, Levels):
        return replace(term, values=tuple(values), missing=missing)
    assert isinstance(term, Bands)
    steps = np.flatnonzero(np.diff(values))
    return Bands(
        term.variable, tuple(term.cuts[at] for at in steps), (values[0], *(values[at + 1] for at in steps)), missing
    )
