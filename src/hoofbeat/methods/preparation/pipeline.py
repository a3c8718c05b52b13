"""Encoding, scaling and imputation as one step, fitted on one training set."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from hoofbeat.cohort import NO_RESULT, NOT_ASKED, Features
from hoofbeat.methods.catalogue import IMPUTERS, method_class
from hoofbeat.methods.inner_range import draw_in_strays
from hoofbeat.methods.preparation.copula import Copula
from hoofbeat.methods.preparation.encoding import Encoder
from hoofbeat.methods.preparation.scaling import rounded_bounds, shift_and_scale

_MOST_DENSE_LEVELS = 200
_LEAST_GAPS, _LEAST_SHARE_OF_GAPS = 5, 0.02
_MOST_ROWS_FOR_BIAS = 2_000
_LARGEST = 1e30  # single precision would make a far larger value infinite


@dataclass(frozen=True)
class Encoded:
    """Rows before imputation.

    `x` has the scaled numbers and the level numbers, then a flag for each of those whose gaps learners may see. It is
    1 for a gap, and missing if nobody knows whether the test was done.
    """

    x: np.ndarray
    codes: sparse.csr_array | None

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.x[rows], None if self.codes is None else self.codes[rows])


@dataclass(frozen=True)
class Prepared:
    """A scaled and imputed matrix. Where learners may see the gaps, `gaps` marks them in its first columns."""

    complete: Any
    gaps: np.ndarray | None = None

    def matrix(self, columns: np.ndarray | None = None, with_gaps: bool = False) -> Any:
        x = _with_gaps(self.complete, self.gaps) if with_gaps and self.gaps is not None else self.complete
        return (x if columns is None or len(columns) == x.shape[1] else x[:, columns]).astype(np.float64)

    def take(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.complete[rows], None if self.gaps is None else self.gaps[rows])


def _with_gaps(x: Any, gaps: np.ndarray) -> Any:
    if sparse.issparse(x):
        holes = sparse.csr_array(gaps) * np.float32(np.nan)
        holes.resize(x.shape)
        return x + holes
    x = x.copy()
    x[:, : gaps.shape[1]][gaps] = np.nan
    return x


class Preparation(BaseEstimator):
    """Its columns are the numbers, then a flag for each level of each category, then the codes.

    The matrix is sparse if the table has codes or very many levels. Codes are only divided, so they stay sparse.
    """

    def __init__(
        self,
        impute: str = "median",
        scale: str = "min_max",
        max_missing: float | None = None,
        keep_gaps: bool = False,
        random_state: int = 0,
    ) -> None:
        self.impute = impute
        self.scale = scale
        self.max_missing = max_missing
        self.keep_gaps = keep_gaps
        self.random_state = random_state

    def fit(self, features: Features, patients: np.ndarray, only: Collection[str] | None = None) -> Self:
        """`patients` numbers each row's patient. `only` limits it to these variables."""
        encoder = self.encoder_ = Encoder(self.max_missing, self.keep_gaps).fit(features, patients, only)
        encoded, numbers = encoder.transform(features), len(encoder.numbers_)
        draw_in_strays(encoded[:, :numbers])  # or one slip would squeeze all other values into a point
        self.shift_, self.scale_ = shift_and_scale(encoded[:, :numbers], self.scale)
        encoded[:, :numbers] = (encoded[:, :numbers] - self.shift_) / self.scale_
        # A learner has no idea what a gap means in a column that seldom had one, so it gets the imputed value there.
        enough = max(_LEAST_GAPS, _LEAST_SHARE_OF_GAPS * len(encoded))
        marks = features.unknown
        no_result = [np.sum(marks[name] == NO_RESULT) if name in marks else 0 for name in encoder.numbers_]
        self.shows_gaps_ = self.keep_gaps & (np.isnan(encoded[:, :numbers]).sum(axis=0) - no_result >= enough)
        categories = [column >= numbers for column in range(encoded.shape[1])]
        imputer = method_class(IMPUTERS[self.impute if encoded.size else "median"])
        self.imputer_ = imputer(categories=categories, random_state=self.random_state).fit(encoded)

        codes = encoder.code_matrix(features)
        largest = abs(codes).max(axis=0).toarray() if encoder.codes_ else np.zeros(0)
        self.code_scale_ = rounded_bounds(np.zeros(len(largest)), largest)[1]
        flags = [name for name, size in zip(encoder.levels_, encoder.sizes_, strict=True) for _ in _flagged(size)]
        self.sources_: list[str] = [*encoder.numbers_, *flags, *encoder.codes_]
        self.sparse_ = bool(encoder.codes_) or len(flags) > _MOST_DENSE_LEVELS
        return self

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys(self.sources_))

    @property
    def summary(self) -> str:
        """What it does about missing values, for a paper's methods."""
        if self.keep_gaps:
            return (
                f"{self.imputer_.summary} That was learned within each training set. Learners that can use the fact "
                "that a test was not done did so, for variables with enough missing values (2%, and at least five)."
            )
        drawn = (
            "So that its absence carried no information, each missing training value was drawn at random, given the "
            "patient's other values and outcome, from a Gaussian copula fitted within each training set. No held-out "
            "patient's outcome was used."
        )
        if self.impute == "median":
            return drawn
        return f"{self.imputer_.summary} {drawn} Draws of numbers were centred on the filled values."

    @property
    def plain_variables(self) -> list[str]:
        """All but the codes: the first columns of `Encoded.x`."""
        return [*self.encoder_.numbers_, *self.encoder_.levels_]

    @property
    def shown(self) -> np.ndarray:
        """The places of the plain variables whose gaps learners may see."""
        return np.flatnonzero(np.r_[self.shows_gaps_, ~np.isnan(self._gap_levels)])

    def transform(self, features: Features) -> Prepared:
        return self.finish(self.encode(features))

    def for_learning(
        self, train: Features, outcome: np.ndarray, sites: np.ndarray | None, test: Features
    ) -> tuple[Prepared, Prepared]:
        """Without `keep_gaps`, the training rows' gaps are drawn at random: a tree would find any fixed value."""
        ours, theirs = self.encode_training(train), self.encode(test)
        if not self.keep_gaps and np.isnan(ours.x).any():
            copula = self.fit_copula(ours.x, outcome, sites)
            drawn = copula.complete(ours.x, _within_sites(outcome, sites), self.guesses(ours.x), self.random_state)
            ours = replace(ours, x=drawn)
            theirs = replace(theirs, x=copula.likeliest(theirs.x, np.isnan(theirs.x), self.guesses(theirs.x)))
        elif train.unknown:
            self._draw_awaited_levels(ours.x, train)
        return self.finish(ours), self.finish(theirs)

    def _draw_awaited_levels(self, x: np.ndarray, train: Features) -> None:
        """Filled with the commonest level, the rows with no result would lend that level their share of cases."""
        rng = np.random.default_rng(self.random_state)
        for at, name in enumerate(self.encoder_.levels_, len(self.shift_)):
            is_missing = np.isnan(x[:, at])
            if (awaited := is_missing & (train.unknown.get(name, 0) == NO_RESULT)).any():
                x[awaited, at] = rng.choice(x[~is_missing, at], awaited.sum())

    def fit_copula(
        self, x: np.ndarray, outcome: np.ndarray, sites: np.ndarray | None, weights: np.ndarray | None = None
    ) -> Copula:
        is_category = np.isin(np.arange(x.shape[1]), np.arange(len(self.shift_), len(self.plain_variables)))
        copula = Copula.fit(x, is_category, _within_sites(outcome, sites, weights), weights)
        if weights is not None:  # an imputer's guesses are for the sample, and not for the population
            return replace(copula, guess_bias=np.full(x.shape[1], np.nan))
        sample = x[:: -(-len(x) // _MOST_ROWS_FOR_BIAS)]
        return copula if (guesses := self.guesses(sample)) is None else copula.for_guesses(sample, guesses)

    def guesses(self, x: np.ndarray) -> np.ndarray | None:
        """A learned imputer's numbers, on which draws are centred. Its vote for a level is too coarse for that."""
        if self.keep_gaps or self.impute == "median" or not np.isnan(x).any():
            return None
        guesses = self.imputer_.transform(x)
        guesses[:, len(self.shift_) :] = np.nan
        return guesses

    def encode(self, features: Features) -> Encoded:
        values, numbers, shown = self.encoder_.transform(features), len(self.shift_), self.shown
        values[:, :numbers] = ((values[:, :numbers] - self.shift_) / self.scale_).clip(-_LARGEST, _LARGEST)
        is_gap = np.hstack([np.isnan(values[:, :numbers]), values[:, numbers:] == self._gap_levels])
        values[:, numbers:][is_gap[:, numbers:]] = np.nan
        flags, names = is_gap[:, shown].astype(float), self.plain_variables
        for at, column in enumerate(shown):
            if (marks := features.unknown.get(names[column])) is not None:
                flags[marks == NO_RESULT, at], flags[marks == NOT_ASKED, at] = 0, np.nan
        codes = self.encoder_.code_matrix(features) if self.encoder_.codes_ else None
        return Encoded(np.hstack([values, flags]) if len(shown) else values, codes)

    def encode_training(self, features: Features) -> Encoded:
        """The rows that it was fitted on, with their strays drawn in as they were then."""
        encoded = self.encode(features)
        draw_in_strays(encoded.x[:, : len(self.shift_)])
        return encoded

    def not_known(self, x: np.ndarray) -> np.ndarray:
        """The missing cells of `Encoded.x`, other than the values of tests that learners know were not done."""
        missing = np.isnan(x)
        missing[:, self.shown] &= x[:, len(self.plain_variables) :] != 1
        return missing

    def finish(self, encoded: Encoded) -> Prepared:
        """Imputes what is still missing. A test that may not have been done counts as a gap."""
        numbers, width = len(self.shift_), len(self.plain_variables)
        is_gap = np.zeros((len(encoded.x), width), bool)
        is_gap[:, self.shown] = encoded.x[:, width:] != 0
        values = np.where(is_gap, np.r_[np.full(numbers, np.nan), self._gap_levels], encoded.x[:, :width])
        filled = self.imputer_.transform(values) if np.isnan(values).any() else values
        others = [self._flags(filled[:, at], size) for at, size in enumerate(self.encoder_.sizes_, numbers)]
        if encoded.codes is not None:
            others.append(encoded.codes @ sparse.diags_array(1 / self.code_scale_))
        gaps = is_gap[:, :numbers]
        return Prepared(self._join(filled[:, :numbers], others), gaps if gaps.any() else None)

    @property
    def _gap_levels(self) -> np.ndarray:
        return np.array([self.encoder_.spare_numbers_[name][1] for name in self.encoder_.levels_], float)

    def _flags(self, levels: np.ndarray, size: int) -> Any:
        if not self.sparse_:
            return levels[:, None] == np.array(_flagged(size))
        entries = (np.ones(len(levels)), levels.astype(np.int32), np.arange(len(levels) + 1, dtype=np.int32))
        return sparse.csr_array(entries, shape=(len(levels), size))[:, _flagged(size).start :]

    def _join(self, numbers: np.ndarray, others: list[Any]) -> Any:
        if not self.sparse_:
            return np.hstack([numbers, *others], dtype=np.float32)
        joined = sparse.hstack([sparse.csr_array(numbers), *others], format="csr", dtype=np.float32)
        joined.indices, joined.indptr = sparse.safely_cast_index_arrays(joined, np.int32)  # liblinear needs these
        joined.sort_indices()
        return joined


def _flagged(size: int) -> range:
    """The levels that get a column. One is enough for a category of two."""
    return range(size == 2, size)


def _within_sites(outcome: np.ndarray, sites: np.ndarray | None, weights: np.ndarray | None = None) -> np.ndarray:
    """The outcome less its site's share of cases, with variance 1. A difference between sites is no link to a test."""
    sites = np.zeros(len(outcome), int) if sites is None else sites
    cases = np.bincount(sites, outcome if weights is None else weights * outcome)
    centred = outcome - cases[sites] / np.bincount(sites, weights)[sites]
    return centred / (np.sqrt(np.average((centred - np.average(centred, weights=weights)) ** 2, weights=weights)) or 1)
