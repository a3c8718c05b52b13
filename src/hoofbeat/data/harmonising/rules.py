"""All that harmonising needs. A saved model carries it, so later edits to the study or dictionary change nothing."""

from collections.abc import Collection, Iterable, Mapping
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from hoofbeat.cohort import Variable
from hoofbeat.data.harmonising.outcomes import NO, YES
from hoofbeat.data.labs.units import Substance
from hoofbeat.study.extracts import Outcome
from hoofbeat.study.variables import BoundHandling, Criterion, Derivation


class VariableRule(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    kind: Literal["number", "category"] = "number"
    label: str | None = None
    words: dict[str, str] = Field(default_factory=dict)
    """What each code means."""
    aliases: tuple[str, ...] = ()
    """The keys of the other names that its column may have."""
    predictor: bool = True
    """False if it is only read to derive another variable, to choose rows or to name subgroups."""
    missing: tuple[str, ...] = ()
    is_code: bool = False
    """Whether a category keeps every digit as written."""

    analyte: str | None = None
    substance: Substance | None = None
    unit: str | None = None
    other_units: tuple[str, ...] = ()
    """The analyte's other usual units, all of which convert to `unit`."""
    bare: Literal["assumed", "kept", "refused"] = "kept"
    """A number without a unit is in `unit` because the study says so, is kept unharmonised, or is unusable."""
    bare_unit: str | None = Field(None, exclude=True)
    """The unit of such a number by the study of another hospital. It is never saved."""
    limits: tuple[float | None, float | None] = (None, None)
    """What is possible, in `unit`."""
    bare_limits: tuple[tuple[float | None, float | None], ...] = ()
    """What is possible in each usual unit, for a number whose unit is unknown."""
    reads_fractions: bool = False
    """Whether a percentage that is possible only as a fraction, such as an FiO2 of 0.4, is read as one."""
    scale: dict[str, float] = Field(default_factory=dict)
    censored: BoundHandling = "bound"
    meets_cutoffs: bool = False
    """Whether it is held against a cut-off. A result of `<4` must then fall under 4, and not on it."""
    synonyms: dict[str, str] = Field(default_factory=dict)
    """Other labels for the values that development had, such as `1` and `true` for `yes`."""
    answers: tuple[str, ...] = ()
    """In a long table, the common results that are words. Each gives features of its own."""
    is_pressure: bool = False
    """In a long table, whether a result such as 120/80 is a systolic and a diastolic pressure."""

    @property
    def variable(self) -> Variable:
        return Variable(self.name, self.kind, self.unit, self.label, tuple(self.words.items()))

    @property
    def possible(self) -> tuple[float | None, float | None]:
        """The limits in `unit`. Where there is none, those of all the usual units together."""
        lows, highs = zip(*(self.bare_limits if self.bare_limits and not self.unit else [self.limits]), strict=True)
        return None if None in lows else min(lows), None if None in highs else max(highs)


class Rules(BaseModel):
    """It holds no patient's value and no category, but for those that the study file itself spells out."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    variables: tuple[VariableRule, ...]
    """In the order of the features, derived ones included."""
    derived: dict[str, Derivation] = Field(default_factory=dict)
    include: dict[str, Criterion] = Field(default_factory=dict)
    exclude: dict[str, Criterion] = Field(default_factory=dict)
    outcome: Outcome | None = None
    patient: str | None = None
    date: str | None = None
    ignored: tuple[str, ...] = ()
    """The names of columns that are no predictors, so that none is taken for one with a similar name."""
    unread: tuple[str, ...] = Field((), exclude=True)
    """The inputs that the study of another hospital ignores, and that so count as not known. It is never saved."""

    @property
    def predictors(self) -> list[VariableRule]:
        return [rule for rule in self.variables if rule.predictor]

    @property
    def inputs(self) -> list[VariableRule]:
        """The columns that the predictors are read from: the sources of a derived one stand in its place."""
        needed = self._with_sources(rule.name for rule in self.predictors)
        # A part of a column that is no variable, such as the patient's ID, stands for itself.
        variables = {rule.name for rule in self.variables}
        made = {name for name, how in self.derived.items() if variables.issuperset(how.sources)}
        return [rule for rule in self.variables if rule.name in needed and rule.name not in made]

    def restricted_to(self, names: Iterable[str]) -> Self:
        """The rules for just these predictors."""
        predictors = set(names)
        needed = self._with_sources([*predictors, *self.include, *self.exclude, self.patient or ""])
        kept = [rule for rule in self.variables if rule.name in needed]
        return self.model_copy(
            update={
                "variables": tuple(rule.model_copy(update={"predictor": rule.name in predictors}) for rule in kept),
                "derived": {name: how for name, how in self.derived.items() if name in needed},
                "ignored": (*self.ignored, *(rule.name for rule in self.variables if rule.name not in needed)),
            }
        )

    def with_yes_and_no(self, values: Mapping[str, Collection[str]]) -> Self:
        """A variable whose development `values` were just a yes and a no then takes any words for them."""
        variables = []
        for rule in self.variables:
            seen = set(values.get(rule.name, ()))
            if len(seen) == 2 and seen & YES and seen & NO and not (rule.is_code or rule.scale or rule.unit):
                synonyms = {word: min(seen & words) for words in (YES, NO) for word in sorted(words - seen)}
                rule = rule.model_copy(update={"synonyms": synonyms | rule.synonyms})
            variables.append(rule)
        return self.model_copy(update={"variables": tuple(variables)})

    def _with_sources(self, names: Iterable[str]) -> set[str]:
        needed = set(names)
        for name, how in reversed(self.derived.items()):
            if name in needed:
                needed.update(how.sources)
        return needed
