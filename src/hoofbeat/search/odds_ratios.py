"""A card's or an equation's odds ratios, with intervals from a bootstrap that repeats the selection."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from hoofbeat.methods.written.formula import Bands, Curve, Formula, Term
from hoofbeat.methods.written.round_numbers import cut_offs
from hoofbeat.privacy.policy import FEW_VALUES
from hoofbeat.search.seeds import seed_for
from hoofbeat.search.training_sets import Rows
from hoofbeat.search.written import RepeatedFit
from hoofbeat.search.written_model import WrittenModel
from hoofbeat.study.recipe import Recipe
from hoofbeat.validation.estimates import Estimate

RESAMPLES = 200


@dataclass(frozen=True)
class OddsRatio:
    term: Term
    value: Any
    against: Any
    """A curve's two values, or the places of two bands or levels. NaN is a missing value."""
    estimate: Estimate
    chosen: float
    """The share of resamples that chose the variable. In the others its odds ratio is 1."""


def odds_ratios(model: WrittenModel, rows: Rows, recipe: Recipe) -> list[OddsRatio]:
    """Whole patients, or matched sets, are resampled. The candidate cut-offs and knots, and the shrinkage, stay."""
    fit, clusters = RepeatedFit(rows, recipe), rows.clusters.max() + 1

    def resampled(number: int) -> Formula:
        drawn = np.random.default_rng(seed_for(recipe.seed, "bootstrap", number)).integers(clusters, size=clusters)
        return fit(np.bincount(drawn, minlength=clusters)[rows.clusters], model.members[0].settings["shrinkage"])

    formulas = Parallel(require="sharedmem")(delayed(resampled)(number) for number in range(RESAMPLES))
    table, ratios = rows.features.to_frame(model.inputs), []
    for term in model.formula.terms:
        name = term.variable
        chosen = float(np.mean([name in formula.variables for formula in formulas]))
        values, reference = _compared(term, table[name], rows.patients)
        values |= {np.nan: np.nan} if name in model.gap_shifts else {}
        against = values.pop(reference)
        own, *others = (_ratios(one, name, [against, *values.values()]) for one in (model.formula, *formulas))
        lows, highs = np.quantile(others, [0.025, 0.975], axis=0)
        for value, estimate in zip(values, zip(own.tolist(), lows.tolist(), highs.tolist(), strict=True), strict=True):
            ratios.append(OddsRatio(term, value, reference, Estimate(*estimate), chosen))
    return ratios


def _compared(term: Term, column: pd.Series, patients: np.ndarray) -> tuple[dict[Any, Any], Any]:
    """What is compared, each with a value that stands for it, and which of them is the reference."""
    if isinstance(term, Curve):
        ordered = np.sort(column.groupby(patients).first().dropna())
        points = cut_offs(ordered, (0.1, 0.5, 0.9) if term.knots else (0.25, 0.75))
        points = points if len(points) > 1 and column.nunique() > FEW_VALUES else [term.lowest, term.highest]
        return dict(zip(points, points, strict=True)), points[len(points) > 2]
    values = list(_medians(term, column.dropna().to_numpy())) if isinstance(term, Bands) else term.levels
    return dict(enumerate(values)), int(np.abs(term.values).argmin())


def _medians(term: Bands, values: np.ndarray) -> Iterator[float]:
    """A resample may cut elsewhere, so a band is represented by its middle patient."""
    bands = np.searchsorted(term.cuts, values, "right")
    return (np.quantile(values[bands == band], 0.5, method="lower") for band in range(len(term.values)))


def _ratios(formula: Formula, name: str, values: list[Any]) -> np.ndarray:
    """Of each later value against the first."""
    heights = next((term.of(values) for term in formula.terms if term.variable == name), np.zeros(len(values)))
    return np.exp(formula.scale * (heights[1:] - heights[0]))
