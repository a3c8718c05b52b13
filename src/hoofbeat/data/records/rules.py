"""All that a saved model needs to turn dated records into its inputs again."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field

from hoofbeat.cohort import Cohort, Variable
from hoofbeat.data.harmonising.local_rules import local_rule
from hoofbeat.data.harmonising.rules import VariableRule
from hoofbeat.study.durations import Duration
from hoofbeat.study.records import Cases, CodeLists, Controls, Index
from hoofbeat.study.section import Section
from hoofbeat.study.sources import Lookback, Summary
from hoofbeat.study.variables import Criterion, VariableEntry
from hoofbeat.validation.scored import Scored

AGE, SEX = "age", "sex"
OVER_89 = 90
HISTORY, STRATUM = "years of history", "matching stratum"
"""What a matched cohort has among its `extras`."""
STRATUM_OFFSET, SAMPLING_OFFSET = "stratum's offset", "sampling offset"
"""Among the `extras` of a cohort that is read for a finished model. A matched model's offset turns its log-odds into
the population's, and a matched sample's turns the population's into its own."""
FEWEST_FOR_A_RATE = 5
"""A stratum's rate is not taken from fewer people. It shapes risks, so it does not follow the disclosure policy."""


class Feature(Section):
    name: str
    summary: Summary | Literal["group", "person"]
    source: str | None = None
    key: str | None = None
    """The code at its level, in standard spelling, or a lab's analyte."""
    part: str | None = None
    """One of a lab's answers, or one of the two pressures."""
    unit: str | None = None
    label: str | None = None

    @property
    def stem(self) -> str:
        """The name that it shares with the other features of its code or test."""
        return self.name.removesuffix(f":{self.summary}")

    @property
    def variable(self) -> Variable:
        is_sex = self.summary == "person" and self.name == SEX
        return Variable(self.name, "category" if is_sex else "number", self.unit, self.label)


class Stratum(Section):
    """People of one sex from an age up to the next stratum's. None stands for every sex, or every age."""

    sex: str | None
    from_age: float | None
    offset: float
    """Added to a log-odds in the matched sample, it gives the log-odds in the population."""


def stratum_of(strata: Sequence[Stratum], sex: pd.Categorical, age: np.ndarray) -> np.ndarray:
    """The position of each person's stratum, or -1."""
    positions, age = np.full(len(age), -1), np.round(age, 2)  # as the feature is
    for at, stratum in enumerate(strata):  # youngest first, so that each overwrites the last from its own age on
        of_sex = True if stratum.sex is None else np.asarray(sex == stratum.sex)
        of_age = True if stratum.from_age is None else age >= stratum.from_age
        positions[np.broadcast_to(of_sex & of_age, age.shape)] = at
    return positions


class Course(Section):
    """How a cohort's cases, and its other people, ceased to be at risk as the horizon went by."""

    passed: tuple[float, ...]
    """Shares of the horizon, from 0 to 1."""
    cases: tuple[float, ...]
    others: tuple[float, ...]
    """The share of each who were still at risk by then."""

    @classmethod
    def of(cls, cohort: Cohort) -> Self:
        """The cases' curve joins rounded quantiles, several cases apart, so that it holds no one's own time."""
        passed, weights, is_case = cohort.rows["follow_up"].to_numpy(), cohort.training_weights(), cohort.outcome == 1
        count = int(is_case.sum())
        levels = np.linspace(0, 1, np.clip(count // FEWEST_FOR_A_RATE, 1, 20) + 1)[1:]
        knots = np.quantile(passed[is_case], levels, weights=weights[is_case], method="inverted_cdf")
        knots = np.append(knots[:-1].round(2), np.ceil(knots[-1] * 20) / 20).clip(0.001, 0.999)
        grid = np.union1d(knots, np.linspace(0, 1, 11)).round(3)
        # A new case comes later than all of these with a chance of one in count + 1.
        cases = np.interp(grid, [0, *np.sort(knots), 1], [1, *(1 - levels * count / (count + 1)), 0])
        others = [np.average(passed[~is_case] >= share, weights=weights[~is_case]) for share in grid]
        left = {"cases": cases.round(4).tolist(), "others": np.round(others, 2).clip(0.01).tolist()}
        return cls.model_validate({"passed": grid.tolist(), **left})

    def shift(self, passed: np.ndarray) -> np.ndarray:
        """By Bayes' rule, what it adds to the log-odds of a diagnosis that someone is still at risk."""
        cases, others = (np.interp(passed, self.passed, left) for left in (self.cases, self.others))
        return np.log(np.maximum(cases, 1e-6) / others)


class Eligibility(Section):
    """What a person must meet on the index date, whether case or control, besides being alive and observed."""

    min_history: Duration | None = None
    include: dict[Literal["age", "sex"], Criterion] = Field(default_factory=dict)
    exclude: dict[Literal["age", "sex"], Criterion] = Field(default_factory=dict)


class EventRules(Section):
    reading: Literal[1, 2] = 1
    """How cells were read in training, so that a model keeps its risks. In 1 a cell is one code, a filler such as
    the X of G35X is part of it, lost zeros stay lost, and a masked age is missing."""
    sources: dict[str, Lookback]
    cases: Cases
    """Its code lists are complete: an OMOP concept's descendants are listed."""
    groups: dict[str, CodeLists] = Field(default_factory=dict)
    index: Index | None = None
    controls: Controls | None = None
    """How a matched design's were drawn. Format 1 did not record it."""
    horizon: Duration | None = None
    """What the model was trained to look ahead. None if it was matched on the day of diagnosis, or is of format 1."""
    course: Course | None = None
    eligibility: Eligibility = Eligibility()
    features: tuple[Feature, ...] | None = None
    """None until the development rows have shown which there are."""
    revisions: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """For a source that can hold both ICD revisions, those that its development rows had."""
    continued_in: dict[str, str] = Field(default_factory=dict)
    """For a source in ICD-9-CM, the one in ICD-10 that replaced it. Its records count towards that one's features."""
    labs: dict[str, VariableRule] = Field(default_factory=dict)
    """How each lab's results are harmonised, by its `lab_name`."""
    strata: tuple[Stratum, ...] = ()
    risk_period: Duration | None = None
    """The time within which a population risk is the risk of being diagnosed."""

    @property
    def matched(self) -> bool:
        return self.index is None

    @property
    def has_windows(self) -> bool:
        """Whether each person has an index date of their own, and is at risk only for the horizon after it."""
        return self.index is not None and bool(self.index.first or self.index.landmark is not None)

    @property
    def promises_yield(self) -> bool:
        """Whether its risks were learned as screening uses them, so that their sum is the cases to expect."""
        return self.horizon is not None or not (self.matched or self.has_windows)

    @property
    def stratified_by(self) -> dict[str, str]:
        """What `offsets` needs to know, each a number or a category."""
        by_age = {AGE: "number"} if any(stratum.from_age is not None for stratum in self.strata) else {}
        return by_age | ({SEX: "category"} if any(stratum.sex for stratum in self.strata) else {})

    def offsets(self, sex: pd.Categorical, age: np.ndarray) -> np.ndarray | None:
        """None in a cohort design, and NaN for someone in no stratum."""
        offsets = np.array([*(stratum.offset for stratum in self.strata), np.nan])
        return offsets[stratum_of(self.strata, sex, age)] if self.matched else None

    @property
    def masked_age(self) -> float:
        """What an age that was hidden for being over 89 counts as."""
        return np.nan if self.reading == 1 else OVER_89

    def recalibrated(self, development: Cohort, held_out_risk: np.ndarray) -> Self:
        """The offsets, each with the model's own calibration intercept in its stratum added.

        An offset assumes that the model is right on average in every stratum of the sample. One that leans on a
        code common in the old, and has not learned to allow for age, is not.
        """
        from hoofbeat.validation.measures.calibration import calibration_intercept  # it loads statsmodels

        strata, weights = [], development.training_weights()
        for at, stratum in enumerate(self.strata):
            rows = (development.extras[STRATUM].to_numpy() == at) & ~np.isnan(held_out_risk)
            scored = Scored.of(development.outcome[rows], held_out_risk[rows], weight=weights[rows])
            shift = calibration_intercept(scored).value if scored.outcome.sum() >= FEWEST_FOR_A_RATE else None
            strata.append(stratum.model_copy(update={"offset": round(stratum.offset + (shift or 0), 3)}))
        return self.model_copy(update={"strata": tuple(strata)})

    def read_locally(self, entries: Mapping[str, VariableEntry]) -> Self:
        """At another hospital, whose `variables` say how its own records write each test."""
        return self.model_copy(update={"labs": {name: local_rule(rule, entries) for name, rule in self.labs.items()}})

    def restricted_to(self, names: Iterable[str]) -> Self:
        """Only these features, so that no code which a model does not use, a rare one above all, is saved."""
        wanted = set(names)
        features = tuple(feature for feature in self.features or () if feature.name in wanted)
        groups = {name: lists for name, lists in self.groups.items() if name in wanted}
        used = {lab_name(feature.source, feature.key) for feature in features}
        labs = {name: rule for name, rule in self.labs.items() if name in used}
        return self.model_copy(update={"features": features, "groups": groups, "labs": labs})


def lab_name(source: str | None, key: str | None) -> str:
    return f"{source}:{key}"
