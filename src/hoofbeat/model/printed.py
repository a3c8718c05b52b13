"""The formula that gives a finished model's risks, if it has one."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import logit

from hoofbeat.cohort import VERY_WIDE
from hoofbeat.methods.learners.design import Design
from hoofbeat.methods.learners.linear import LinearLearner
from hoofbeat.methods.preparation.encoding import LEAST_PATIENTS
from hoofbeat.methods.preparation.pipeline import Preparation
from hoofbeat.methods.ragged import Ragged
from hoofbeat.methods.written.formula import Curve, Formula, Levels, Term, significant
from hoofbeat.model.finished import Model
from hoofbeat.search.risk_model import RiskModel
from hoofbeat.search.written_model import WrittenModel

_DIGITS = 8  # the learners work in single precision, so more would be noise


def has_formula(model: Model) -> bool:
    fitted = model.fitted
    if isinstance(fitted, WrittenModel):
        return True
    if model.contract.profile.smallest_count > LEAST_PATIENTS:
        return False  # it would name categories and knots that rest on fewer patients than a strict policy allows
    if fitted.averaging is None and fitted.preparation.plain_variables:
        return False  # format 1, whose knots are patients' values
    if len(fitted.preparation.plain_variables) > VERY_WIDE:
        return False
    learner = fitted.members[0].estimator
    return len(fitted.members) == 1 and isinstance(learner, LinearLearner) and learner.is_additive


def printed_formula(model: Model) -> Formula | None:
    """With any correction for prevalence, and any recalibration, folded in."""
    if not has_formula(model):
        return None
    fitted = model.fitted
    formula = fitted.formula if isinstance(fitted, WrittenModel) else _of_linear_model(fitted)
    at_zero, at_one = logit(model.on_scale(np.array([0.0, 1.0])))
    return formula.rescaled(float(at_zero), float(at_one - at_zero))


def _of_linear_model(fitted: RiskModel) -> Formula:
    """For one linear learner. A term's `missing` is NaN where the model averages over, or imputes, the value."""
    member, learner = fitted.members[0], fitted.members[0].estimator
    assert isinstance(learner, LinearLearner)
    corners = Ragged.of(_corners(learner, len(member.columns)))
    # Each column's share of the log-odds at its corners, and last for a gap.
    x = corners.look_up(np.arange(len(corners)), np.arange(corners.sizes.max()) % corners.sizes[:, None]).T
    gaps = np.full(x.shape[1], np.nan if learner.takes_gaps else 0)
    scale = member.weight * member.slope
    shares = scale * learner.contributions(np.vstack([x, gaps]), fitted.typical)
    level = fitted.intercept + member.weight * member.intercept + scale * learner.log_odds(x[:1])[0] - shares[0].sum()
    by_column = {
        column: (own, shares[: len(own), at], shares[-1, at] if learner.takes_gaps else np.nan)
        for at, (column, own) in enumerate(zip(member.columns, corners, strict=True))
    }
    terms = []
    for term, constant in _terms(fitted.preparation, by_column):
        level += constant
        coefficients = (term.slope, *term.changes) if isinstance(term, Curve) else term.values
        terms += [term] * (any(coefficients) or abs(term.missing) > 0)
    return Formula(tuple(terms), significant(level, _DIGITS + 2))


def _corners(learner: LinearLearner, width: int) -> list[np.ndarray]:
    """Where each column's line bends or ends. A straight line without ends has just 0 and 1."""
    corners, design = [np.array([0.0, 1.0])] * width, learner.design_
    if isinstance(design, Design):
        for column, knots, scores in zip(design.measured_, design.knots_, design.scores_, strict=True):
            bends = np.union1d(knots, np.interp(design.hinges, scores, knots)) if design.hinges else knots
            corners[column] = np.concatenate([bends[:1] - 1, bends, bends[-1:] + 1])
    return corners


def _terms(preparation: Preparation, by_column: dict) -> Iterator[tuple[Term, float]]:
    """Each variable's term in its own unit, and the constant that the term leaves to the intercept."""
    encoder, names = preparation.encoder_, np.array(preparation.sources_, dtype=object)
    shifts = dict(zip(encoder.numbers_, preparation.shift_, strict=True))
    scales = dict(
        zip([*encoder.numbers_, *encoder.codes_], [*preparation.scale_, *preparation.code_scale_], strict=True)
    )
    columns_of = pd.Series(names).groupby(names).indices
    for name in dict.fromkeys(names[list(by_column)]):
        columns = columns_of[name]
        if name not in encoder.levels_:
            corners, shares, gap = by_column[columns[0]]
            shows_gap = name in shifts and preparation.shows_gaps_[columns[0]]
            yield _curve(name, shifts.get(name, 0) + scales[name] * corners, shares, gap if shows_gap else np.nan)
            continue
        off, on = np.array([by_column[at][1] if at in by_column else (0, 0) for at in columns]).T
        values = [0.0] * (len(columns) == 1) + [significant(step, _DIGITS) for step in on - off]
        levels, gap = encoder.levels_[name], encoder.spare_numbers_[name][1]
        missing = np.nan if np.isnan(gap) else values[int(gap)]
        yield Levels(name, tuple(levels), tuple(values[: len(levels)]), missing), off.sum()


def _curve(name: str, x: np.ndarray, shares: np.ndarray, gap: float) -> tuple[Curve, float]:
    ends = (-np.inf, np.inf)
    if len(x) > 2:
        x, shares = np.array([significant(value, _DIGITS) for value in x[1:-1].tolist()]), shares[1:-1]
        ends = x[0], x[-1]
    slopes = (np.diff(shares) / np.diff(x)).tolist() or [0.0]
    slope, *changes = (significant(after - before, _DIGITS) for before, after in pairwise([0.0, *slopes]))
    knots, constant = tuple(x[1:-1].tolist()) * any(changes), shares[0] - slope * x[0]
    missing = significant(gap - constant, _DIGITS)
    return Curve(name, *ends, False, slope, knots, tuple(changes) * any(changes), missing), constant
