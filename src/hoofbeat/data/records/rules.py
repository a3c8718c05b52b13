"""All that a saved model needs to turn dated records into its inputs again."""

from collections.abc import Iterable
from typing import Literal, Self

import numpy as np
from pydantic import Field

from hoofbeat.cohort import Cohort, Variable
from hoofbeat.data.harmonising.rules import VariableRule
from hoofbeat.study.durations import Duration
from hoofbeat.study.records import Cases, CodeLists, Index
from hoofbeat.study.section import Section
from hoofbeat.study.sources import Lookback, Summary
from hoofbeat.study.variables import Criterion
from hoofbeat.validation.scored import Scored

AGE, SEX = "age", "sex"
OVER_89 = 90
HISTORY, STRATUM = "years of history", "matching stratum"
"""What a matched cohort has among its `extras`."""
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
    def masked_age(self) -> float:
        """What an age that was hidden for being over 89 counts as."""
        return np.nan if self.reading == 1 else OVER_89

    def recalibrated(self, development: Cohort, held_out_risk: np.ndarray) -> Self:
        """The offsets, each with the model's own calibration intercept in its stratum added.

        An offset assumes that the model is right on average in every stratum of the sample. One that leans on a
        code common in the old, and has not learned to allow for age, is not.
        """
        from hoofbeat.validation.measures.calibration import calibration_intercept  # it loads statsmodels

        strata = []
        for at, stratum in enumerate(self.strata):
            rows = (development.extras[STRATUM].to_numpy() == at) & ~np.isnan(held_out_risk)
            scored = Scored.of(development.outcome[rows], held_out_risk[rows])
            shift = calibration_intercept(scored).value if scored.outcome.sum() >= FEWEST_FOR_A_RATE else None
            strata.append(stratum.model_copy(update={"offset": round(stratum.offset + (shift or 0), 3)}))
        return self.model_copy(update={"strata": tuple(strata)})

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
