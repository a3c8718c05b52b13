"""The one interface to a study's data, so that nothing above asks whether it has extracts or dated records."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic

import numpy as np

from hoofbeat.cohort import Cohort, Features, Note
from hoofbeat.errors import InputError
from hoofbeat.study.records import RecordsDesign
from hoofbeat.study.schema import Design, Study

if TYPE_CHECKING:
    from hoofbeat.data.harmonising import Harmonised
    from hoofbeat.data.harmonising.rules import Rules
    from hoofbeat.data.records.rules import EventRules
    from hoofbeat.data.records.screening import AsOf, Screened

    AnyRules = Rules | EventRules

ALL_SITES = "all"


@dataclass(frozen=True)
class OutcomeDefinition:
    """What makes a case, and so what a risk is the risk of."""

    text: str
    key: str
    """The definition in full, with no label. It is equal for two that differ only in spelling or order."""


@dataclass(frozen=True)
class Batch:
    """New rows, read by a model's rules."""

    cohort: Cohort
    has_outcome: np.ndarray
    """Where it is false, the cohort's outcome means nothing."""
    site: str
    has_ids: bool = True


@dataclass(frozen=True)
class ModelCohort:
    """A study's rows as a finished model reads them, those lost to follow-up included."""

    cohort: Cohort
    """With the model's features. The study's subgroups and baselines are among its extras."""
    own_features: Features
    """The same rows as a training would read them, by which its patients are recognised."""
    stated_units: Collection[str] = ()
    """The inputs whose unit the data itself states."""


class Source(ABC, Generic[Design]):
    """The rules say how raw data becomes features. Training drafts them, and a model keeps its own."""

    kind: ClassVar[str]
    takes_tables: ClassVar[bool] = False
    """Whether a new file can be scored, row by row."""
    row_columns: ClassVar[dict[str, str]] = {}
    """Which further columns of `Cohort.rows` say who a row is, by their headings in a written table."""
    values_identify_rows: ClassVar[bool] = False
    """Whether a patient has the same features in every export, and so can be recognised by them."""

    def __init__(self, study: Study[Design]) -> None:
        self.study = study

    @property
    def has_ids(self) -> bool:
        return True

    @property
    def has_calendar(self) -> bool:
        """Whether people can be screened on a date."""
        return False

    @property
    def has_elapsed_times(self) -> bool:
        """Whether times are on each person's own clock."""
        return False

    @property
    def windows(self) -> tuple[timedelta, ...]:
        """The look-back windows that a training compares."""
        return ()

    @abstractmethod
    def files(self) -> list[Path]: ...

    @abstractmethod
    def outcome(self) -> OutcomeDefinition: ...

    @abstractmethod
    def cohort(self, suite_path: Path, quick: bool = False) -> "tuple[Cohort, AnyRules]":
        """The checked rows to train on, and the rules that made their features.

        `quick` makes the same checks, but loads Great Expectations only for users' own rules or to confirm a stop.
        """

    def finish_rules(self, rules: Any, development: Cohort, held_out_risk: np.ndarray) -> "AnyRules":
        """The rules as a model should keep them, once its held-out risks are known."""
        return rules

    @abstractmethod
    def cohort_for(self, rules: "AnyRules", suite_path: Path) -> ModelCohort:
        """The rows on which to judge a model with these rules. No check is about training, and no suite is drafted."""

    def positions_in(self, read_again: Cohort, cohort: Cohort, rows: np.ndarray) -> np.ndarray:
        """Where these rows of the study's cohort are in one from `cohort_for`, which may have more."""
        return rows

    @abstractmethod
    def features_for(self, rules: "AnyRules", cohort: Cohort, rows: np.ndarray) -> Features:
        """These rows of the cohort's `entrants`, read again by a model's rules, whose units and inputs may differ."""

    @abstractmethod
    def local_rules(self, rules: "AnyRules") -> "AnyRules":
        """Another hospital's rules, with what this study says of how its own data is written."""

    @abstractmethod
    def differences_from(self, rules: "AnyRules", outcome: OutcomeDefinition | None) -> Iterator[str]:
        """A warning for each way in which the study asks another question than the model with these did."""

    def read_file(self, rules: "AnyRules", path: Path, site: str | None) -> "tuple[Batch, Harmonised]":
        """A new table, with one row for each patient or visit."""
        raise self._refusal("it cannot take a table. Use `predict --as-of DATE`, or `monitor --since DATE`")

    def read_since(self, rules: "AnyRules", since: date | None, site: str | None) -> Batch:
        """Today's cohort, drawn as the model's own was, from an index date on. `elapsed` times have none."""
        raise self._refusal("--since does not apply. Give the file to compare")

    def population(self, rules: "AnyRules", as_of: "AsOf", notes: list[Note]) -> "AbstractContextManager[Screened]":
        """Everyone who could be screened at a time. Their records are open inside the block."""
        raise self._refusal("--as-of does not apply. Give the file to score")

    def _own(self, rules: "AnyRules", expected: type) -> Any:
        if not isinstance(rules, expected):
            raise self._refusal("it cannot use this model, which was trained on another kind of data")
        return rules

    def _refusal(self, reason: str) -> InputError:
        return InputError(f"{self.study.name!r} uses {self.kind}, so {reason}.")


def source_of(study: Study[Any]) -> Source:
    if isinstance(study.data, RecordsDesign):
        from hoofbeat.data.records.source import RecordsSource

        return RecordsSource(study)
    from hoofbeat.data.extracts.source import ExtractsSource

    return ExtractsSource(study)
