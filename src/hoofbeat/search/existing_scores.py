"""Reads the baselines that are not the search's to fit: existing scores, published risks and published equations."""

import numpy as np
import pandas as pd
from scipy.special import expit

from hoofbeat.cohort import Cohort
from hoofbeat.errors import InputError, suggest
from hoofbeat.study.baselines import Baseline
from hoofbeat.study.recipe import Recipe
from hoofbeat.validation.existing_scores import ExistingScore
from hoofbeat.validation.measures.discrimination import auc
from hoofbeat.validation.scored import Scored

_LEAST_TO_JUDGE = 20
_CLEARLY_REVERSED = 0.47  # an AUC whose 99% interval lies below this is no useless score's


def marker_name(variable: str) -> str:
    """The candidate for a variable that the study lists under `baselines`."""
    return f"{variable} alone"


def read_scores(cohort: Cohort, recipe: Recipe, frozen: bool = False) -> list[ExistingScore]:
    """A variable that `baselines` merely names is read here unless it is a predictor, which the search fits.

    A `frozen` model has no search, so then every such variable is read here, if it is a number.
    """
    scores = []
    for name in dict.fromkeys(recipe.baselines):
        is_read = pd.api.types.is_numeric_dtype(_column(cohort, name)) if frozen else name not in cohort.features.names
        if is_read:
            scores.append(ExistingScore(marker_name(name), _numbers(cohort, name), has_direction=False))
    return scores + [_read(cohort, entry) for entry in recipe.scores if entry]


def _refuse_reversed(cohort: Cohort, entry: Baseline, values: np.ndarray) -> None:
    """Any model would beat a score that was read the wrong way round. Development rows decide, if there are any."""
    rows = cohort.positions("development") if len(cohort.positions("development")) else cohort.positions("external")
    rows = rows[~np.isnan(values[rows])]
    if np.bincount(cohort.outcome[rows], minlength=2).min() < _LEAST_TO_JUDGE:
        return
    found = auc(Scored.in_cohort(cohort, rows, values[rows]))
    if found.stricter().below(_CLEARLY_REVERSED):
        raise InputError(
            f"The baseline {entry.title!r} points away from the outcome: its AUC is {found.value:.2f}. "
            f"{_how_to_reverse(entry)}, or check `outcome.positive`."
        )


def _how_to_reverse(entry: Baseline) -> str:
    if not entry.column:
        return "Change the signs of its intercept and coefficients"
    if entry.holds == "score":
        return f"Write `worse: {'lower' if entry.worse == 'higher' else 'higher'}`"
    return f"Write `as: {'survival' if entry.holds == 'risk' else 'risk'}`"


def _read(cohort: Cohort, entry: Baseline) -> ExistingScore:
    written = _numbers(cohort, entry.column) if entry.column else _equation(cohort, entry)
    sign = -1 if entry.worse == "lower" or entry.holds == "survival" else 1
    positive = None if entry.cutoff is None else sign * written >= sign * entry.cutoff
    values = sign * written
    if entry.holds != "score":
        values = values / _whole(entry, written, cohort.rows["site"].to_numpy()) + (entry.holds == "survival")
    _refuse_reversed(cohort, entry, values)
    return ExistingScore(entry.title, values, entry.holds != "score" or not entry.column, entry.cutoff, positive)


def _whole(entry: Baseline, written: np.ndarray, sites: np.ndarray) -> int:
    """What certainty is written as: 1 or 100."""
    known = pd.Series(written, sites).dropna()
    above, start = known > 1, f"The baseline {entry.title!r} is given `as: {entry.holds}`, but"
    whole = 100 if (above.any() if entry.percent is None else entry.percent) else 1
    if not known.between(0, whole).all():
        raise InputError(
            f"{start} has values outside 0 to {whole}. If they stand for no value, list them under the variable's "
            "`missing`. If the column is a score, take `as` out."
        )
    by_site = above.groupby(level=0).agg(["any", "size"]).query("size >= @_LEAST_TO_JUDGE")
    if entry.percent is None and whole == 100 and (above.mean() < 0.5 or not by_site["any"].all()):
        raise InputError(
            f"{start} only some of its values are above 1, so it may mix percentages with fractions. "
            "If all are percentages, add `percent: true`. If not, correct the data."
        )
    if entry.cutoff is not None and not 0 < entry.cutoff < whole:
        raise InputError(f"{start} its `cutoff` is outside 0 to {whole}. Write it as the column is written.")
    if (
        entry.cutoff is not None
        and entry.percent is None
        and whole == 100
        and entry.cutoff < min(1, known.quantile(0.05))
    ):
        raise InputError(
            f"{start} holds percentages, and its `cutoff` looks like a fraction. Write it as a percentage or, if it is "
            "one, add `percent: true`."
        )
    return whole


def _equation(cohort: Cohort, entry: Baseline) -> np.ndarray:
    """A row that lacks any of its variables has no risk."""
    log_odds = np.full(len(cohort), entry.intercept)
    for name, coefficient in entry.coefficients.items():
        if isinstance(coefficient, dict):
            log_odds += _of_levels(_column(cohort, name), coefficient, entry.title)
        else:
            fix = f"Give each level a coefficient, as in `{name}: {{LEVEL: {coefficient:g}}}`."
            log_odds += coefficient * _numbers(cohort, name, fix)
    return expit(log_odds)


def _of_levels(column: pd.Series, coefficients: dict[str, float], title: str) -> np.ndarray:
    def spelt(level: object) -> str:
        return f"{level:g}" if isinstance(level, float) else " ".join(str(level).casefold().split())

    levels = column.astype(object).map(spelt, na_action="ignore")
    by_level, seen = {spelt(level): value for level, value in coefficients.items()}, set(levels.dropna())
    # A small site may lack a level. But where the data has two that the equation does not, one may be misspelt.
    if (absent := [level for level in by_level if level not in seen]) and len(seen - set(by_level)) > 1:
        raise InputError(
            f"The baseline {title!r} names the level {absent[0]!r} of {column.name!r}, which no row has."
            f"{suggest(absent[0], sorted(seen)) or ' Write it as `hoofbeat check --out` does, or take it out.'}"
        )
    return levels.map(lambda level: by_level.get(level, 0.0), na_action="ignore").to_numpy(float, na_value=np.nan)


def _numbers(cohort: Cohort, name: str, fix: str = "") -> np.ndarray:
    if not pd.api.types.is_numeric_dtype(column := _column(cohort, name)):
        fix = fix or "Under `variables`, give it `type: number`, and a `scale` for any words."
        raise InputError(f"`baselines` needs numbers in {name!r}, which is a category. {fix}")
    return column.to_numpy(float, na_value=np.nan)


def _column(cohort: Cohort, name: str) -> pd.Series:
    if name in cohort.extras:
        return cohort.extras[name]
    if name not in (names := cohort.features.names):
        raise InputError(f"`baselines` names {name!r}, which is no variable.{suggest(name, [*names, *cohort.extras])}")
    return cohort.features.to_frame([name])[name]
