"""All that a saved model needs to turn dated records into its inputs again."""

from collections.abc import Iterable
from typing import Literal, Self

from hoofbeat.cohort import Variable
from hoofbeat.study.durations import Duration
from hoofbeat.study.records import Cases, CodeLists, Index
from hoofbeat.study.section import Section
from hoofbeat.study.sources import Lookback, Summary

AGE, SEX = "age", "sex"


class Feature(Section):
    name: str
    summary: Summary | Literal["group", "person"]
    source: str | None = None
    key: str | None = None
    """The code at its level, in standard spelling, or a lab's analyte."""
    unit: str | None = None
    label: str | None = None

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


class EventRules(Section):
    sources: dict[str, Lookback]
    cases: Cases
    """Its code lists are complete: an OMOP concept's descendants are listed."""
    groups: dict[str, CodeLists] = {}
    index: Index | None = None
    min_history: Duration | None = None
    features: tuple[Feature, ...] = ()
    strata: tuple[Stratum, ...] = ()
    risk_period: Duration | None = None
    """The time within which a population risk is the risk of being diagnosed."""

    @property
    def matched(self) -> bool:
        return self.index is None

    def restricted_to(self, names: Iterable[str]) -> Self:
        """Only these features, so that no code which a model does not use, a rare one above all, is saved."""
        wanted = set(names)
        features = tuple(feature for feature in self.features if feature.name in wanted)
        groups = {name: lists for name, lists in self.groups.items() if name in wanted}
        return self.model_copy(update={"features": features, "groups": groups})
