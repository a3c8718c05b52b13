"""Encoding, scaling and imputation as one step, fitted on one training set."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from hoofbeat.cohort import Features
from hoofbeat.methods.catalogue import IMPUTERS, method_class
from hoofbeat.methods.preparation.encoding import Encoder
from hoofbeat.methods.preparation.scaling import rounded_bounds, shift_and_scale

_MOST_DENSE_LEVELS = 200
_LEAST_GAPS, _LEAST_SHARE_OF_GAPS = 5, 0.02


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
        self.shift_, self.scale_ = shift_and_scale(encoded[:, :numbers], self.scale)
        encoded[:, :numbers] = (encoded[:, :numbers] - self.shift_) / self.scale_
        # A learner has no idea what a gap means in a column that seldom had one, so it gets the imputed value there.
        enough = max(_LEAST_GAPS, _LEAST_SHARE_OF_GAPS * len(encoded))
        self.shows_gaps_ = self.keep_gaps & (np.isnan(encoded[:, :numbers]).sum(axis=0) >= enough)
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

    def transform(self, features: Features) -> Prepared:
        encoded, numbers = self.encoder_.transform(features), len(self.shift_)
        encoded[:, :numbers] = (encoded[:, :numbers] - self.shift_) / self.scale_
        gaps = np.isnan(encoded)
        filled = self.imputer_.transform(encoded) if gaps.any() else encoded
        others = [self._flags(filled[:, at], size) for at, size in enumerate(self.encoder_.sizes_, numbers)]
        if self.encoder_.codes_:
            others.append(self.encoder_.code_matrix(features) @ sparse.diags_array(1 / self.code_scale_))
        shown = gaps[:, :numbers] & self.shows_gaps_
        return Prepared(self._join(filled[:, :numbers], others), shown if shown.any() else None)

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
