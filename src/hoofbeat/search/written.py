"""The procedure for a card or an equation. It takes the place of tuning and stacking."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit

from hoofbeat.cohort import Features
from hoofbeat.methods.panels import Tests
from hoofbeat.methods.weights import by_information
from hoofbeat.methods.written.fitting import Fitter
from hoofbeat.methods.written.formula import Formula, Levels
from hoofbeat.methods.written.selection import LEAST_BAYES_FACTOR
from hoofbeat.methods.written.shapes import learns_gap
from hoofbeat.search.candidates import FittedCandidate
from hoofbeat.search.feasibility import full_enough
from hoofbeat.search.losses import case_share, log_losses, shift_to_case_share
from hoofbeat.search.risk_model import Member
from hoofbeat.search.site_effects import balancing_weights
from hoofbeat.search.stacking import blend
from hoofbeat.search.training_sets import Rows
from hoofbeat.search.written_model import WrittenModel
from hoofbeat.study.recipe import Recipe
from hoofbeat.validation.measures.thresholds import choose_threshold

_DECIMALS = 3


def fit_written(rows: Rows, test: Features, assignment: np.ndarray, recipe: Recipe) -> FittedCandidate:
    """The inner folds repeat the selection. They give the threshold, and a slope that is folded into the formula."""
    fit, outcome, weights = RepeatedFit(rows, recipe), rows.outcome, by_information(rows.outcome, rows.weights)
    inner = np.empty(len(rows))
    for held in (assignment == fold for fold in range(assignment.max() + 1)):
        formula, share_of = fit(~held), None if weights is None else weights[~held]
        if rows.features.unknown and recipe.keep_gaps:
            formula = _with_not_known(formula, rows.features.take(~held), share_of)[0]
        log_odds = formula.log_odds(rows.features)
        inner[held] = log_odds[held] + shift_to_case_share(log_odds[~held], outcome[~held], share_of)
    calibration = blend(outcome, inner[:, None], rows.sites, weights)
    inner, shrinkage = calibration.apply(inner[:, None]), round(float(calibration.weights[0]), 2)

    formula, gap_shifts = fit(np.ones(len(rows)), shrinkage), dict[str, float]()
    if recipe.keep_gaps:
        formula, gap_shifts = _with_not_known(formula, rows.features, weights)
    typical = np.array([np.average(part, weights=weights) for part in formula.parts(rows.features).T])
    intercept = round(shift_to_case_share(formula.log_odds(rows.features), outcome, weights), _DECIMALS)
    formula = replace(formula, intercept=intercept + 0.0)
    model = WrittenModel(
        None,
        (Member("forward", str(recipe.written), {"shrinkage": shrinkage}, np.arange(0), None, 0.0, 1.0),),
        formula.intercept,
        _threshold(rows, recipe, expit(inner), expit(formula.log_odds(rows.features))),
        case_share(outcome, weights),
        typical,
        formula=formula,
        learned_gaps=gap_shifts,
    )
    losses = log_losses(outcome, inner + calibration.offsets, weights)
    return FittedCandidate(model, tuple(model.inputs), expit(inner), model.risk(test), losses, trials=1)


class RepeatedFit:
    """Called with how many times each row counts, it gives a formula without an intercept."""

    def __init__(self, rows: Rows, recipe: Recipe) -> None:
        features, sites = rows.features, np.zeros(len(rows), int) if rows.sites is None else rows.sites
        if limit := recipe.max_missing.column:
            kept = (features.dense.isna().mean() <= limit) | features.dense.columns.isin(recipe.forced_variables)
            features = replace(features, dense=features.dense.loc[:, kept])
        self._order = order = np.argsort(sites, kind="stable")
        self._weight = full_enough(rows.features, recipe.max_missing.row) * _worth_as_evidence(rows)
        self._fitter = Fitter(
            features.take(order),
            rows.outcome[order],
            rows.patients[order],
            sites[order],
            recipe.written == "points",
            recipe.keep_gaps,
            recipe.forced_variables,
            partial(next_variable, recipe),
        )

    def __call__(self, times: np.ndarray, shrinkage: float = 1.0) -> Formula:
        return self._fitter.fit((self._weight * times)[self._order], shrinkage)


def _worth_as_evidence(rows: Rows) -> np.ndarray:
    """Uneven weights hold less evidence than as many equal ones, and selection must not take noise for more."""
    weights = by_information(rows.outcome, rows.fit_weights)
    return np.ones(len(rows)) if weights is None else weights


def next_variable(recipe: Recipe, log_factors: Mapping[str, float], chosen: Sequence[str]) -> str | None:
    """Forced variables first, then any that come free with a test of the panel, then the best for its cost."""
    if forced := [name for name in recipe.forced_variables if name in log_factors]:
        return forced[0]
    ordered, test_of = set(recipe.tests_of(chosen)), dict(zip(log_factors, recipe.tests_of(log_factors), strict=True))
    earned = [name for name, factor in log_factors.items() if factor > np.log(LEAST_BAYES_FACTOR)]
    if free := [name for name in earned if test_of[name] in ordered]:
        return max(free, key=log_factors.__getitem__)
    names = earned or ([] if chosen else list(log_factors))  # a model has at least one variable
    if not names or len(ordered) >= (recipe.max_features or np.inf):
        return None
    costs = np.array([recipe.costs.get(test_of[name], 1.0) for name in names])
    tests = replace(Tests.each_column(len(names)), costs=costs)
    return names[tests.worth(np.array([log_factors[name] for name in names])).argmax()]


def _threshold(rows: Rows, recipe: Recipe, held_out: np.ndarray, own: np.ndarray) -> float:
    """A card has few risks, so a threshold from other folds' cards could just miss a required sensitivity."""
    if recipe.sensitivity:
        return min(choose_threshold(rows.outcome, risk, recipe.sensitivity, rows.weights) for risk in (held_out, own))
    return choose_threshold(rows.outcome, held_out, None, balancing_weights(rows.outcome, rows.sites, rows.fit_weights))


def _with_not_known(
    formula: Formula, features: Features, weights: np.ndarray | None
) -> tuple[Formula, dict[str, float]]:
    """Where a gap has a meaning, a value that is not known scores as the others do on average.

    Also returns how far each such gap moves the log-odds.
    """
    table, not_known, gap_shifts = features.to_frame(formula.variables), {}, {}
    for term, part in zip(formula.terms, formula.parts(features).T, strict=True):
        column = table[name := term.variable]
        has_value = (column.isin(term.levels) if isinstance(term, Levels) else column.notna()).to_numpy()
        is_gap = ~has_value & (features.unknown.get(name, 0) <= 0)
        if learns_gap(is_gap.sum(), len(part)):
            average = np.average(part, weights=(has_value | is_gap) * (1.0 if weights is None else weights))
            not_known[name] = round(float(average), 0 if formula.is_card else _DECIMALS) + 0.0
            gap_shifts[name] = float(formula.scale * (term.missing - part[has_value].mean()))
    return replace(formula, not_known=not_known), gap_shifts
