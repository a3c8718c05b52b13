"""Chooses the variables that a training set can teach, and turns categories into level numbers."""

from collections.abc import Collection
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator

from hoofbeat.cohort import AWAITED_LABELS, NO_RESULT, SAID_NOT_DONE, Features

LEAST_PATIENTS = 5
"""The fewest from whom a variable, a level or a code is learned. A study's `privacy` does not change it."""


class Encoder(BaseEstimator):
    """Leaves out variables that are constant or too empty, and levels and codes that too few patients have.

    A category's known levels are numbered in alphabetical order. Rare and new levels share the next number, and
    with `keep_gaps` missing values take the one after, each only if enough patients need it. Otherwise they count
    as missing.
    """

    def __init__(self, max_missing: float | None = None, keep_gaps: bool = False) -> None:
        self.max_missing = max_missing
        self.keep_gaps = keep_gaps

    def fit(self, features: Features, patients: np.ndarray, only: Collection[str] | None = None) -> Self:
        table = features.dense if only is None else features.dense[[name for name in features.dense if name in only]]
        if self.max_missing is not None:
            table = table.loc[:, table.isna().mean() <= self.max_missing]
        numbers = table.select_dtypes(exclude="category")
        self.numbers_ = numbers.columns[self._informative(numbers.to_numpy(float), patients)].tolist()

        self.levels_: dict[str, list[str]] = {}
        self.spare_numbers_: dict[str, list[float]] = {}
        self.sizes_: list[int] = []
        for name, column in table.select_dtypes("category").items():
            self._learn_category(str(name), column, patients)

        self.codes_: list[str] = []
        if features.codes is not None:
            common = _patients_with(features.codes, patients) >= LEAST_PATIENTS
            names = (name for name, keep in zip(features.code_names, common, strict=True) if keep)
            self.codes_ = [name for name in names if only is None or name in only]
        return self

    def transform(self, features: Features) -> np.ndarray:
        """The numbers, then the categories' level numbers."""
        encoded = np.empty((len(features), len(self.numbers_) + len(self.levels_)))
        encoded[:, : len(self.numbers_)] = features.columns(self.numbers_).to_numpy(float)
        for at, (name, levels) in enumerate(self.levels_.items(), len(self.numbers_)):
            column = pd.Categorical(features.dense[name])
            number = {level: index for index, level in enumerate(levels)}
            other, gap = self.spare_numbers_[name]
            encoded[:, at] = np.array([*(number.get(label, other) for label in column.categories), gap])[column.codes]
            if name in features.unknown:  # "pending" and "not done" are no rare levels
                marks = features.unknown[name] * (~(encoded[:, at] < len(levels)))
                encoded[marks == NO_RESULT, at], encoded[marks == SAID_NOT_DONE, at] = np.nan, gap
        return encoded

    def code_matrix(self, features: Features) -> sparse.csr_array:
        """The known codes' columns. A code that these rows lack altogether is absent from each of them."""
        position = {name: index for index, name in enumerate(features.code_names)}
        present = [(position[name], at) for at, name in enumerate(self.codes_) if name in position]
        if features.codes is None or not present:
            return sparse.csr_array((len(features), len(self.codes_)))
        ends = np.array(present, dtype=np.int32).T
        picker = sparse.csr_array((np.ones(len(present)), ends), shape=(len(position), len(self.codes_)))
        return features.codes @ picker

    def _informative(self, values: np.ndarray, patients: np.ndarray) -> np.ndarray:
        present = ~np.isnan(values)
        varies = np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0)
        if self.keep_gaps:
            varies |= (~present).sum(axis=0) >= LEAST_PATIENTS
        # A complete column is always kept, so that a table of a few rows can still be fitted.
        enough = present.all(axis=0)
        enough[~enough] = _patients_with(present[:, ~enough], patients) >= LEAST_PATIENTS
        return varies & enough

    def _learn_category(self, name: str, column: pd.Series, patients: np.ndarray) -> None:
        codes, labels = column.cat.codes.to_numpy().astype(int), column.cat.categories
        kinds = len(labels) + 1  # the first stands for a gap
        counts = np.bincount(pd.unique(patients.astype(np.int64) * kinds + codes + 1) % kinds, minlength=kinds)
        is_result = ~labels.isin(AWAITED_LABELS)
        common = is_result & (counts[1:] >= LEAST_PATIENTS)
        has_other = len(pd.unique(patients[np.append(is_result & ~common, False)[codes]])) >= LEAST_PATIENTS
        has_gap = self.keep_gaps and counts[0] >= LEAST_PATIENTS
        known = int(common.sum())
        if (size := known + has_other + has_gap) > 1:
            gap = size - 1.0 if has_gap else np.nan
            self.levels_[name] = sorted(labels[common].tolist())
            self.spare_numbers_[name] = [float(known) if has_other else np.nan, gap]
            self.sizes_.append(int(size))


def _patients_with(values: np.ndarray | sparse.csr_array, patients: np.ndarray) -> np.ndarray:
    """For each column, how many patients have an entry in it."""
    rows_of_patient = sparse.csr_array((np.ones(len(patients), np.float32), (patients, np.arange(len(patients)))))
    return np.asarray(((rows_of_patient @ (values != 0).astype(np.float32)) > 0).sum(axis=0)).ravel()
