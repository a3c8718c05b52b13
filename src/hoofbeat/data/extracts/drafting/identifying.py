"""Tries each column of the development rows for names and person keys, which must not become predictors."""

from collections.abc import Callable
from functools import cached_property
from itertools import takewhile

import numpy as np
import pandas as pd

from hoofbeat.data.cells import cells_at, filled_texts
from hoofbeat.data.extracts import people
from hoofbeat.data.extracts.drafting.aligning import ColumnGroup
from hoofbeat.data.extracts.drafting.kinds import Kind, is_matched_set
from hoofbeat.data.extracts.drafting.survey import Survey
from hoofbeat.data.extracts.files import ExtractFile
from hoofbeat.data.harmonising.columns import Column
from hoofbeat.data.harmonising.outcomes import classify
from hoofbeat.data.names import category_label, is_age, is_sex
from hoofbeat.errors import InputError
from hoofbeat.study.schema import ExtractsStudy

_MOST_ROWS = 50_000  # of each extract. Its first rows, since a sample would part one patient's visits
_MOST_DISTINCT = 0.75  # as a share of the rows, in a column that links them


class PersonFinder:
    def __init__(self, study: ExtractsStudy, files: list[ExtractFile]) -> None:
        self._study = study
        self._rows = {file: np.flatnonzero(file.shapes_rules)[:_MOST_ROWS] for file in files}

    def kind_of(self, group: ColumnGroup, survey: Survey, kind: Kind) -> Kind | None:
        """`kind` is what the column would otherwise be."""
        if group.entry.keep or kind in ("empty", "date", "units", "grades") or is_matched_set(group.name):
            return None
        if kind == "number" and (group.entry.type or group.entry.describes_number or not _could_be_serial(survey)):
            return None
        if kind != "number" and people.are_personal_names(group.name, survey.words):
            return "name"
        values = self._values(group.columns.get)
        if not values.dropna().duplicated().any():
            return None
        if self._study.data.patient:
            patients = pd.concat([file.patients.iloc[rows] for file, rows in self._rows.items()], ignore_index=True)
            is_key = people.follows_patients(group.name, values, patients)
        else:
            # Each site may number its own patients from 1.
            readings = [values, values + " at " + self._sites] if self._sites.nunique() > 1 else [values]
            is_key = values.nunique() >= people.MANY and any(
                people.is_person_key(group.name, reading, self._traits) for reading in readings
            )
        return "person" if is_key else None

    def links_rows(self, group: ColumnGroup, survey: Survey) -> bool:
        """Whether a number or a date, such as a height or a birth, shows that people have several rows.

        A score can follow from age and sex, so rows with one value must agree in the outcome and in one of those.
        """
        file, column = next(iter(group.columns.items()))
        if len(survey.runs) == 1 and len(survey.distinct_numbers) > _MOST_DISTINCT * len(self._rows[file]) + 1:
            return False
        start = sum(len(self._rows[other]) for other in takewhile(lambda other: other is not file, self._rows))
        codes = cells_at(column.cells, self._rows[file]).array.factorize()[0]
        known = np.flatnonzero(codes >= 0)
        if not 2 * people.MANY <= codes.max() < _MOST_DISTINCT * len(known):
            return False
        values = pd.Series(codes[known], start + known)
        *others, outcome = (trait.iloc[start + known] for trait in self._traits)
        return people.agree(outcome, values) and any(people.agree(trait, values) for trait in others)

    def check_sites(self) -> None:
        for file in self._rows:
            if (name := file.extract.site_column) and people.is_person_key(name, self._sites, self._traits, True):
                raise InputError(people.not_a_site(name))

    def _values(self, column_of: Callable[[ExtractFile], Column | None]) -> pd.Series:
        pieces = [
            filled_texts(column.cells.iloc[rows]).relabel(category_label).to_series()
            if (column := column_of(file))
            else pd.Series(None, rows, dtype="str")
            for file, rows in self._rows.items()
        ]
        return pd.concat(pieces, ignore_index=True)

    def _first(self, test: Callable[[str], bool]) -> pd.Series:
        return self._values(lambda file: next((column for column in file.columns.all if test(column.name)), None))

    @cached_property
    def _sites(self) -> pd.Series:
        return pd.concat([file.sites.to_series().iloc[rows] for file, rows in self._rows.items()], ignore_index=True)

    @cached_property
    def _traits(self) -> list[pd.Series]:
        """Age, sex and the outcome, as numbers. They are not harmonised yet."""
        outcome = self._study.data.outcome
        labels = self._values(lambda file: file.columns.find(outcome.column))
        classes = labels.map({label: classify(label, outcome) for label in labels.dropna().unique()}).astype(float)
        ages = self._first(is_age).str.extract(r"(\d+)", expand=False).astype(float)
        return [
            ages,
            _is_commonest(self._first(is_sex)),
            classes if classes.std() > 0 else _is_commonest(labels),
        ]


def _is_commonest(labels: pd.Series) -> pd.Series:
    return labels.isin(labels.mode()[:1]).astype(float).where(labels.notna())


def _could_be_serial(survey: Survey) -> bool:
    """Whole numbers with next to no gaps, as when patients are numbered in turn."""
    numbers = survey.distinct_numbers
    is_dense = len(numbers) >= 2 * people.MANY and len(numbers) > 0.8 * np.ptp(numbers)
    return is_dense and not survey.units and not (numbers % 1).any()
