"""How well risks rank cases above controls: the AUC, DeLong's test, and the curves.

The AUC counts the pairs of a case and a control who are from one site and were scored by one model. Hospitals differ in
their share of cases, so a pair from two sites would reward a model for telling the hospitals apart. A pair
counts by the product of its rows' weights.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.metrics import roc_curve

from hoofbeat.validation.estimates import Estimate, Z, undefined, wald
from hoofbeat.validation.scored import Scored
from hoofbeat.validation.weights import efficiency

GRID = np.linspace(0, 1, 201)
"""Curves are read off at fixed points, so that their size does not grow with the rows and no corner is a patient."""

_FEW = 30
"""With fewer cases or controls than this, DeLong's variance is too unsteady to be trusted alone."""


def auc(scored: Scored) -> Estimate:
    """The AUC with DeLong's interval (Obuchowski's, with clusters). Over several folds it is the mean of theirs."""
    value, influence = _auc_and_influence(scored)
    if value is None:
        where = " from one site" * bool(scored.within_sites and scored.has_sites)
        return undefined(scored.lacking_pairs or f"no fold has both cases and controls{where}")
    cases, controls = _effective_counts(scored)
    estimate = wald(value, scored.variance(influence), 0, 1)
    if estimate.se and 0 < value < 1 and (np.ptp(_cells(scored)) or scored.is_weighted):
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


def fold_aucs(scored: Scored) -> pd.Series:
    """The AUC of each fold that has a pair, by the fold's number."""
    won, pairs = pair_counts(scored.outcome, scored.risk, _cells(scored), scored.weight)
    won, pairs = np.bincount(scored.fold, won), np.bincount(scored.fold, pairs)
    return pd.Series(won[pairs > 0] / pairs[pairs > 0], np.flatnonzero(pairs))


def pair_counts(
    outcome: np.ndarray, risk: np.ndarray, group: np.ndarray, weight: np.ndarray | float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """For each row, how many of the other class in its group it is ranked correctly against, and how many there are.

    >>> pair_counts(np.array([1, 0, 0, 0]) == 1, np.array([0.5, 0.1, 0.5, 0.9]), np.array([0, 0, 0, 1]))
    (array([1.5, 1. , 0.5, 0. ]), array([2., 1., 1., 0.]))
    """
    rank = group * len(risk) + np.unique(risk, return_inverse=True)[1]
    level, cases, controls = _counts_by_risk(outcome, rank, weight)
    group_cases, group_controls = np.bincount(group, weight * outcome), np.bincount(group, weight * ~outcome)
    controls_below = (np.cumsum(controls) - controls / 2)[level] - (np.cumsum(group_controls) - group_controls)[group]
    cases_above = np.cumsum(group_cases)[group] - (np.cumsum(cases) - cases / 2)[level]
    return weight * np.where(outcome, controls_below, cases_above), _pairs_of_row(outcome, group, weight)


def average_precision(scored: Scored) -> Estimate:
    """The area under the precision-recall curve, as scikit-learn sums it, with a delta-method interval."""
    if scored.lacking:
        return undefined(scored.lacking)
    estimate = _average_precision(scored, 0.0)
    # Where one control stands for many, a sample often has none among its highest risks, and its precision there
    # looks perfect. The lower limit allows for half of such a control above everyone.
    unseen = (scored.weight[~scored.outcome].mean() - scored.weight[scored.outcome].mean()) / 2
    if not scored.is_weighted or unseen <= 0:
        return estimate
    return replace(
        estimate, low=min(estimate.low or 0.0, _average_precision(scored, unseen * scored.repeats).low or 0.0)
    )


def _average_precision(scored: Scored, unseen: float) -> Estimate:
    level, cases, controls = _counts_by_risk(scored.outcome, -scored.risk, scored.weight)
    flagged = np.cumsum(cases + controls) + unseen
    precision = np.cumsum(cases) / flagged
    value = float(cases @ precision / cases.sum())
    # A row also moves the precision at every case that has a risk no higher than its own.
    as_case, as_control = (np.cumsum((cases * (is_case - precision) / flagged)[::-1])[::-1] for is_case in (1, 0))
    influence = np.where(scored.outcome, (precision - value + as_case)[level], as_control[level]) / cases.sum()
    return scored.bounded(min(value, 1.0), scored.weight * influence, scored.outcome)


def roc_curves(scored: Scored) -> np.ndarray:
    """Folds x GRID: each fold's sensitivity at each false positive rate. Sites are averaged by their pairs."""
    by_fold = defaultdict(list)
    for rows in pd.Series(scored.fold).groupby(_cells(scored)).indices.values():
        outcome, weight = scored.outcome[rows], scored.weight[rows]
        if pairs := weight[outcome].sum() * weight[~outcome].sum():
            corners = roc_curve(outcome, scored.risk[rows], sample_weight=weight)[:2]
            by_fold[scored.fold[rows[0]]].append((np.interp(GRID, *corners), pairs))
    sites = (zip(*curves, strict=True) for curves in by_fold.values())
    return np.array([np.average(curves, axis=0, weights=pairs) for curves, pairs in sites])


def mean_roc_curve(scored: Scored) -> np.ndarray:
    """The mean of the folds' curves, whose area is the AUC. There must be a pair.

    With several sites, each site's folds are pooled first. One site in one fold has so few controls that its curve
    would lie too high at the left end.
    """
    if scored.stratum.max(initial=0):
        scored = replace(scored, fold=scored.repeat)
    return roc_curves(scored).mean(axis=0)


def roc_thresholds(scored: Scored, smallest_count: int) -> np.ndarray:
    """For each false positive rate in GRID, the lowest threshold that keeps to it in all rows together.

    Each is the roundest number between two neighbouring risks, and so no patient's own. It is NaN where only a few
    patients lie beyond it, and where the curve runs through a tie that no threshold can split.
    """
    risks, level = np.unique(scored.risk, return_inverse=True)
    _, cases, controls = _counts_by_risk(scored.outcome, scored.risk, scored.weight)
    highest_cleared = np.searchsorted(controls.cumsum() / controls.sum(), 1 - GRID - 1e-12)
    cleared = np.bincount(level).cumsum()[highest_cleared] / scored.repeats
    is_shown = np.minimum(cleared, len(scored) / scored.repeats - cleared) >= smallest_count
    is_shown &= (np.diff(highest_cleared, prepend=-1) != 0) | (cases[highest_cleared] == 0)
    is_shown[-1] = False
    return np.array(
        [
            _roundest_between(*risks[at : at + 2]) if shown else np.nan
            for at, shown in zip(highest_cleared, is_shown, strict=True)
        ]
    )


def _roundest_between(low: float, high: float) -> float:
    rounded = (round(float(low + high) / 2, digits) for digits in range(1, 16))
    return next((value for value in rounded if low < value < high), np.nan)


def precision_curve(scored: Scored) -> np.ndarray:
    """The precision at the highest threshold that reaches each recall in GRID."""
    _, cases, controls = _counts_by_risk(scored.outcome, -scored.risk, scored.weight)
    found = np.cumsum(cases)
    reached = np.searchsorted(found / found[-1], np.maximum(GRID - 1e-12, 1e-300))
    return (found / np.cumsum(cases + controls))[reached]


def _counts_by_risk(
    outcome: np.ndarray, risk: np.ndarray, weight: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    level = np.unique(risk, return_inverse=True)[1]
    return level, np.bincount(level, weight * outcome), np.bincount(level, weight * ~outcome)


def _pairs_of_row(outcome: np.ndarray, group: np.ndarray, weight: np.ndarray | float = 1.0) -> np.ndarray:
    cases, controls = (np.bincount(group, weight * side)[group] for side in (outcome, ~outcome))
    return weight * np.where(outcome, controls, cases)


def _cells(scored: Scored) -> np.ndarray:
    """Shared by the rows that may be paired: those of one stratum in one fold."""
    return scored.fold * (scored.stratum.max(initial=0) + 1) + scored.stratum


def _auc_and_influence(scored: Scored) -> tuple[float | None, np.ndarray]:
    won, pairs = pair_counts(scored.outcome, scored.risk, _cells(scored), scored.weight)
    in_fold = np.bincount(scored.fold, pairs) / 2  # a pair has two rows
    if not (usable := in_fold > 0).any():
        return None, pairs
    value = float(np.mean(np.bincount(scored.fold, won)[usable] / 2 / in_fold[usable]))
    if min(value, 1 - value) < 1e-12:  # sums of weights are not exact
        return float(round(value)), np.zeros(len(scored))
    # Centred on the mean of folds: around its own AUC, a fold with one case would show no variance at all.
    influence = (won - value * pairs) / np.where(usable, in_fold, 1)[scored.fold] / usable.sum()
    for side in (scored.outcome, ~scored.outcome):
        units = scored.clusters_among(side & scored.paired)
        influence[side] *= np.sqrt(units / max(units - 1, 1))
    return value, influence


def _effective_counts(scored: Scored) -> list[float]:
    """Cases and controls, less what it costs that some count in far more pairs than others (Kish's effective size)."""
    own, any_site = (_pairs_of_row(scored.outcome, group, scored.weight) for group in (_cells(scored), scored.fold))
    counts = []
    for side in (scored.outcome, ~scored.outcome):
        rows = side & (any_site > 0)
        counts.append(scored.clusters_among(side) * efficiency(scored.weight[rows] * own[rows] / any_site[rows]))
    return counts


def _newcombe(value: float, cases: float, controls: float) -> tuple[float, float]:
    """The score interval of Newcombe (2006, method 5), which needs only the two counts and holds at an AUC of 1."""
    others = max((cases + controls) / 2 - 1, 0)

    def excess(true: float) -> float:
        variance = true * (1 - true) * (1 + others * ((1 - true) / (2 - true) + true / (1 + true))) / (cases * controls)
        return abs(true - value) - Z * np.sqrt(variance)

    inside = float(np.clip(value, 1e-9, 1 - 1e-9))
    return (brentq(excess, 0, inside) if value > 0 else 0.0), (brentq(excess, inside, 1) if value < 1 else 1.0)
