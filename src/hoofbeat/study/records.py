"""The keys of a study of dated records."""

import datetime
import re
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, PositiveInt, model_validator

from hoofbeat.study.durations import Duration, describe_duration
from hoofbeat.study.section import Section, Several
from hoofbeat.study.sources import Elapsed, Fhir, Omop, People, Source, SourceName
from hoofbeat.study.variables import VariableKeys


def _star_at_end(code: str) -> str:
    if not code.strip() or "*" in code.strip()[:-1]:
        raise ValueError(f"{code!r} is no code. Write a whole code, or its beginning and a star, such as H01CB*")
    return code.strip()


Codes = Annotated[Several[Annotated[str, AfterValidator(_star_at_end)]], Field(min_length=1)]
CodeLists = Annotated[dict[str, Codes], Field(min_length=1)]
"""Codes, by the source that they are looked for in."""
Accuracy = Annotated[float, Field(gt=0, le=1)]


class Cases(Section):
    of: CodeLists
    label: str | None = None
    """What the condition is called."""
    at_least: PositiveInt = 1
    sensitivity: Accuracy | None = None
    specificity: Accuracy | None = None
    """With `sensitivity`, how well this definition did against the true diagnosis when it was validated."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.at_least > len(self.of):
            raise ValueError(f"at_least counts sources, and `of` lists only {len(self.of)}")
        if (self.sensitivity is None) != (self.specificity is None):
            raise ValueError("give both the definition's sensitivity and its specificity, or neither")
        if self.sensitivity and self.specificity and self.sensitivity + self.specificity <= 1:
            raise ValueError("sensitivity and specificity must add up to more than 1, or the definition is chance")
        return self


class Match(Section):
    sex: Literal["exact"] | None = None
    birth: Duration | None = None
    history: Duration | None = None


class Controls(Section):
    per_case: Annotated[int, Field(ge=1, le=100)] = 10
    match: Match = Match()


class Index(Section):
    """Everyone's index date: one date, or a landmark after their start or their first record of some codes."""

    diagnosis: bool = False
    """In a matched design, that of each case's diagnosis. Users write it as `index: diagnosis`."""
    latest: bool = False
    """The latest first of a month whose horizon the records cover. Users write it as `index: latest`."""
    date: datetime.date | None = None
    landmark: Duration | None = None
    first: CodeLists | None = None

    @property
    def text(self) -> str:
        """For a cohort design."""
        if self.date:
            return str(self.date)
        if self.latest:
            return "the latest first of a month whose whole horizon lay within the records"
        anchor = f"first qualifying record in {' or '.join(self.first)}" if self.first else "start"
        return (f"{describe_duration(self.landmark)} after " if self.landmark else "") + f"each person's {anchor}"

    @model_validator(mode="before")
    @classmethod
    def _from_one_value(cls, value: Any) -> Any:
        if isinstance(value, dict | Index):
            return value
        if value in ("diagnosis", "latest"):
            return {value: True}
        return {"landmark" if re.search("[a-zA-Z]$", str(value)) else "date": value}

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        is_landmark = self.landmark is not None or self.first is not None
        if self.diagnosis + self.latest + (self.date is not None) + is_landmark != 1:
            raise ValueError("give either a date, `latest`, or a landmark such as 24h, with or without `first`")
        return self


class RecordsDesign(VariableKeys):
    SIGNS: ClassVar = ("people", "events", "omop", "fhir", "cases")
    """A study with any of these keys is one of dated records."""

    people: People | None = None
    events: dict[SourceName, Source] = Field(default_factory=dict)
    omop: Omop | None = None
    fhir: Fhir | None = None
    elapsed: Elapsed | None = None
    max_bad_records: Annotated[float, Field(ge=0, le=1)] = 0.05
    """The share of a source's records that may have a bad date or an unknown patient."""
    max_dropped_cases: Annotated[int, Field(ge=0)] = 0
    """How many would-be cases may be lost to faults in the data, such as a diagnosis with no date."""

    cases: Cases
    controls: Controls | None = None
    index: Index | None = None
    horizon: Duration | None = None
    min_history: Duration | None = None

    groups: dict[SourceName, CodeLists] = Field(default_factory=dict)
    windows: Several[Duration] = ()
    meta_score: Annotated[int, Field(ge=0)] = 2
    """How many learners must choose a predictor for it to enter the meta-score. With 0 there is none."""

    def codes_named_in(self, source: str) -> list[str]:
        """By the case definition, the groups and the index."""
        lists = [self.cases.of, *self.groups.values(), (self.index and self.index.first) or {}]
        return [code for codes in lists for code in codes.get(source, ())]

    @property
    def cohort_index(self) -> Index | None:
        return None if self.index and self.index.diagnosis else self.index

    @property
    def ends_at_discharge(self) -> bool:
        """Whether the time at risk ends with observation. If not, a person who leaves is lost to follow-up."""
        return self.people.end_is == "discharge" if self.people and self.people.end_is else bool(self.elapsed)

    @property
    def trained_horizon(self) -> datetime.timedelta | None:
        """None for sets that are matched on the day of diagnosis, where `horizon` only sets the level of risks."""
        return None if self.index and self.index.diagnosis else self.horizon

    @model_validator(mode="before")
    @classmethod
    def _only_records(cls, given: Any) -> Any:
        if given.keys() & {"extracts", "outcome"}:
            raise ValueError("a study has either `extracts` and `outcome`, or dated records, but not both")
        if stray := [key for key in ("patient", "date", "derive", "weights") if given.get(key)]:
            raise ValueError(f"`{stray[0]}` belongs to a study of extracts, and does nothing for dated records")
        if not given.get("cases"):
            raise ValueError('a study of dated records needs `cases`, such as `cases: {of: {discharges: ["253.0"]}}`')
        return {key: value for key, value in given.items() if key in cls.model_fields}

    @model_validator(mode="after")
    def _whole_design(self) -> Self:
        if sum(map(bool, (self.people, self.omop, self.fhir))) != 1:
            raise ValueError("a study of dated records needs exactly one of `people`, `omop` and `fhir`")
        if self.people and not self.events:
            raise ValueError("a study with `people` needs `events`, its sources of dated records")
        if self.index and self.index.diagnosis and not self.controls:
            raise ValueError("`index: diagnosis` dates the sets of a matched design, so it needs `controls`")
        if bool(self.controls) == bool(self.cohort_index):
            raise ValueError("give either `controls` (a matched design) or `index` and `horizon` (a cohort design)")
        if self.cohort_index and not self.horizon:
            raise ValueError("a cohort design needs `horizon`, the time in which an outcome counts, such as 1y")
        return self

    @model_validator(mode="after")
    def _has_what_it_uses(self) -> Self:
        if self.people and self.controls:
            for key in ("sex", "birth"):
                if getattr(self.controls.match, key) is not None and not getattr(self.people, key):
                    raise ValueError(f"controls are matched on {key}, so `people` must name its `{key}` column")
        has_calendar = self.index and (self.index.date or self.index.latest)
        if self.elapsed and (not self.people or self.people.birth or has_calendar):
            raise ValueError("`elapsed` times have no calendar: use `people` with `age`, and a landmark as `index`")
        gaps = [source.gap for source in self.events.values() if source.window]
        gaps += [
            one.gap
            for standard in (self.omop, self.fhir)
            if standard
            for one in (standard.sources or {}).values()
            if one.window
        ]
        if self.windows and not gaps:
            raise ValueError("`windows` replaces the window of each source that has one, so give one a `window`")
        if self.windows and min(self.windows) <= max(gaps):
            raise ValueError("each of `windows` must be longer than the sources' gaps")
        return self
