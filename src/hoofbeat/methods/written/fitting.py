"""Fits a card or an equation to one training set, as often as cross-validation and the bootstrap ask."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from hoofbeat.cohort import Features
from hoofbeat.methods.written.equation import equation
from hoofbeat.methods.written.formula import Formula, Term, significant
from hoofbeat.methods.written.points import card
from hoofbeat.methods.written.selection import Candidates, NextVariable, Outcomes, select
from hoofbeat.methods.written.shapes import Shape, shapes_of

MOST_CODES = 100
"""Of a wide table of codes, only this many of the most promising are candidates in a fit."""


@dataclass(frozen=True)
class Fitter:
    """Cut-offs and knots are placed once, without the outcomes. Each fit weights the same rows in its own way."""

    features: Features
    outcome: np.ndarray
    patients: np.ndarray
    sites: np.ndarray
    """In ascending order."""
    is_card: bool
    keep_gaps: bool
    forced: Collection[str]
    next_variable: NextVariable

    def fit(self, weight: np.ndarray, shrinkage: float = 1.0) -> Formula:
        """Without an intercept. Rows of weight 0 have no say, and `shrinkage` multiplies the log-odds."""
        outcomes = Outcomes(self.outcome, weight, np.flatnonzero(np.diff(self.sites, prepend=-1)))
        shapes, fitted = select(self._candidates(weight), outcomes, self.next_variable)
        if self.is_card:
            found = card(shapes, outcomes, self.forced)
            found = replace(found, per_point=significant(shrinkage * found.scale))
        else:
            found = equation(shapes, fitted, shrinkage)
        return replace(found, terms=tuple(map(self._with_blank_as_absent, found.terms)))

    def _with_blank_as_absent(self, term: Term) -> Term:
        """A code is never missing: a blank says that it was not recorded."""
        if term.variable in self.features.dense:
            return term
        absent = float(term.of([0.0])[0])
        return replace(term, missing=int(absent) if self.is_card else significant(absent, 6))

    def _candidates(self, weight: np.ndarray) -> Candidates:
        if self.features.codes is None:
            return self._plain
        has_code, names = (self.features.codes != 0).T, self.features.code_names
        residual = weight * (self.outcome - np.average(self.outcome, weights=weight))
        share = has_code @ weight / weight.sum()
        promise = (has_code @ residual) ** 2 / (share * (1 - share) + 5 / weight.sum())
        promise[share > 0.5] = np.inf  # a count that most patients have says little by its mere presence
        kept = {names[at] for at in np.argsort(-promise, kind="stable")[:MOST_CODES]} | set(self.forced)
        codes = self.features.to_frame([name for name in names if name in kept])
        return Candidates([*self._plain.shapes, *self._shapes(codes)])

    @cached_property
    def _plain(self) -> Candidates:
        return Candidates(self._shapes(self.features.dense))

    @cached_property
    def _one_each(self) -> np.ndarray:
        order = np.random.default_rng(0).permutation(len(self.patients))
        return np.sort(order[np.unique(self.patients[order], return_index=True)[1]])

    def _shapes(self, table: pd.DataFrame) -> list[Shape]:
        marks, options = self.features.unknown, (self._one_each, self.is_card, self.keep_gaps)
        return [
            shape
            for name, column in table.items()
            for shape in shapes_of(str(name), column, marks.get(str(name), 0), *options)
        ]
