"""How well risks rank cases above controls: the AUC, DeLong's test, and the curves."""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.metrics import roc_curve

from hoofbeat.validation.estimates import Estimate, Z, undefined, wald
from hoofbeat.validation.scored import Scored

GRID = np.linspace(0, 1, 201)
"""Curves are read off at fixed points, so that their size does not grow with the rows and no corner is a patient."""

_FEW = 30
"""With fewer cases or controls than this, DeLong's variance is too unsteady to be trusted alone."""


def auc(scored: Scored) -> Estimate:
    """The AUC with DeLong's interval (Obuchowski's, with clusters). Over several folds it is the mean of theirs."""
    value, influence = _auc_and_influence(scored)
    if value is None:
        return undefined(scored.lacking or "no fold has both cases and controls")
    cases, controls = scored.clusters_among(scored.outcome), scored.clusters_among(~scored.outcome)
    estimate = wald(value, scored.variance(influence), 0, 1)
    if estimate.se and 0 < value < 1 and np.ptp(scored.fold):
        on_log_odds = wald(logit(value), (estimate.se / (value * (1 - value))) ** 2)
        estimate = replace(on_log_odds.mapped(expit), value=value, se=estimate.se)
    if estimate.se and min(cases, controls) >= _FEW:
        return estimate
    low, high = _newcombe(value, cases, controls)
    return replace(estimate, low=min(low, estimate.low or 0.0), high=max(high, estimate.high or 0.0))


def auc_difference(first: Scored, second: Scored) -> Estimate:
    """The first AUC less the second, on the same rows, by DeLong's paired method. `.p_value` is his test."""
    (one, influence), (other, other_influence) = _auc_and_influence(first), _auc_and_influence(second)
    if one is None or other is None:
        return auc(first)
    if min(first.clusters_among(first.outcome), first.clusters_among(~first.outcome)) < 2:
        return Estimate(one - other)
    return wald(one - other, first.variance(influence - other_influence), -1, 1)


def fold_aucs(scored: Scored) -> np.ndarray:
    """The AUC of each fold that has both cases and controls."""
    return np.array([placements(scored.outcome[rows], scored.risk[rows]).mean() for rows in _usable_folds(scored)])


def placements(outcome: np.ndarray, risk: np.ndarray) -> np.ndarray:
    """For each row, the share of the other class that it is ranked correctly against. Their mean is the AUC."""
    level, cases, controls = _counts_by_risk(outcome, risk)
    controls_below = (np.cumsum(controls) - controls / 2) / controls.sum()
    cases_above = 1 - (np.cumsum(cases) - cases / 2) / cases.sum()
    return np.where(outcome, controls_below[level], cases_above[level])


def average_precision(scored: Scored) -> Estimate:
    """The area under the precision-recall curve, as scikit-learn sums it, with a delta-method interval."""
    if scored.lacking:
        return undefined(scored.lacking)
    level, cases, controls = _counts_by_risk(scored.outcome, -scored.risk)
    flagged = np.cumsum(cases + controls)
    precision = np.cumsum(cases) / flagged
    value = float(cases @ precision / cases.sum())
    # A row also moves the precision at every case that has a risk no higher than its own.
    as_case, as_control = (np.cumsum((cases * (is_case - precision) / flagged)[::-1])[::-1] for is_case in (1, 0))
    influence = np.where(scored.outcome, (precision - value + as_case)[level], as_control[level]) / cases.sum()
    return scored.bounded(min(value, 1.0), influence, scored.outcome)


def roc_curves(scored: Scored) -> np.ndarray:
    """Folds x GRID: each fold's sensitivity at each false positive rate."""
    curves = (roc_curve(scored.outcome[rows], scored.risk[rows])[:2] for rows in _usable_folds(scored))
    return np.array([np.interp(GRID, false_rate, true_rate) for false_rate, true_rate in curves])


def precision_curve(scored: Scored) -> np.ndarray:
    """The precision at the highest threshold that reaches each recall in GRID."""
    _, cases, controls = _counts_by_risk(scored.outcome, -scored.risk)
    found = np.cumsum(cases)
    reached = np.searchsorted(found, np.maximum(GRID * found[-1] - 1e-9, 0.5))
    return (found / np.cumsum(cases + controls))[reached]


def _counts_by_risk(outcome: np.ndarray, risk: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    level = np.unique(risk, return_inverse=True)[1]
    cases = np.bincount(level, outcome)
    return level, cases, np.bincount(level) - cases


def _usable_folds(scored: Scored) -> list[np.ndarray]:
    order = np.argsort(scored.fold, kind="stable")
    folds = np.split(order, np.flatnonzero(np.diff(scored.fold[order])) + 1)
    return [rows for rows in folds if 0 < scored.outcome[rows].sum() < len(rows)]


def _auc_and_influence(scored: Scored) -> tuple[float | None, np.ndarray]:
    folds = _usable_folds(scored)
    placed, stake = np.zeros(len(scored)), np.zeros(len(scored))
    for rows in folds:
        outcome = scored.outcome[rows]
        placed[rows] = placements(outcome, scored.risk[rows])
        stake[rows] = 1 / np.where(outcome, outcome.sum(), (~outcome).sum()) / len(folds)
    if not folds:
        return None, stake
    value = float(np.mean([placed[rows].mean() for rows in folds]))
    # Centred on the mean of folds: around its own AUC, a fold with one case would show no variance at all.
    influence = stake * (placed - value)
    for side in (scored.outcome, ~scored.outcome):
        units = scored.clusters_among(side)
        influence[side] *= np.sqrt(units / max(units - 1, 1))
    return value, influence


def _newcombe(value: float, cases: float, controls: float) -> tuple[float, float]:
    """The score interval of Newcombe (2006, method 5), which needs only the two counts and holds at an AUC of 1."""
    others = max((cases + controls) / 2 - 1, 0)

    def excess(true: float) -> float:
        variance = true * (1 - true) * (1 + others * ((1 - true) / (2 - true) + true / (1 + true))) / (cases * controls)
        return abs(true - value) - Z * np.sqrt(variance)

    inside = float(np.clip(value, 1e-9, 1 - 1e-9))
    return (brentq(excess, 0, inside) if value > 0 else 0.0), (brentq(excess, inside, 1) if value < 1 else 1.0)
