"""What a study file says about single variables: their meaning, how to derive them, and which rows they admit."""

from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, model_validator

from hoofbeat.study.section import Section, Several

BoundHandling = Literal["bound", "half", "missing"]
"""What a result such as <5 becomes."""


def _filled_in(unit: str) -> str:
    if not unit.strip(". "):
        raise ValueError("put the unit in, such as mg/dL")
    return unit


Unit = Annotated[str, AfterValidator(_filled_in)]
_Bound = Annotated[float | date, Field(union_mode="left_to_right")]


class VariableEntry(Section):
    """One entry of the study's data dictionary, which adds to the built-in one and overrides it."""

    type: Literal["number", "category", "code"] | None = None
    label: str | None = None
    words: dict[str, str] = Field(default_factory=dict)
    """What each code means."""
    aliases: Several[str] = ()
    analyte: str | None = None
    """The built-in analyte that the column holds, or `none` if its name only looks like one."""
    unit: Unit | None = None
    molar_mass: PositiveFloat | None = None
    valence: PositiveInt | None = None
    min: float | None = None
    max: float | None = None
    missing: Several[str] = ()
    scale: dict[str, float] = Field(default_factory=dict)
    censored: BoundHandling = "bound"
    keep: bool = False
    """The column is a real predictor, however much it looks like an ID or a copy of the outcome."""
    sites_differ: bool = False
    """A difference between sites that looks like a change of unit is real."""
    bimodal: bool = False
    """Two groups of values at one site that look like two units are real."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max")
        if self.type in ("category", "code") and self.describes_number:
            raise ValueError(f"a {self.type} has no unit, limits or scale")
        return self

    @property
    def describes_number(self) -> bool:
        return bool(self.unit or self.scale or self.molar_mass) or self.min is not None or self.max is not None


class Derivation(Section):
    """A column made from others: arithmetic on two numbers, or part of a text."""

    change: tuple[str, str] | None = None
    """(second - first) / first"""
    difference: tuple[str, str] | None = None
    """second - first"""
    ratio: tuple[str, str] | None = None
    """first / second"""
    part: str | None = None
    split: Annotated[str, Field(min_length=1)] | None = None
    piece: PositiveInt = 1
    characters: tuple[PositiveInt, PositiveInt] | None = None
    """The first and last character to keep, counted from 1."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if sum(way is not None for way in (self.change, self.difference, self.ratio, self.part)) != 1:
            raise ValueError("give one of change, difference, ratio or part")
        if (self.part is None) != (self.split is None and self.characters is None):
            raise ValueError("part goes with `characters: [1, 3]`, or with `split: _` and `piece: 2`")
        if self.characters and self.characters[0] > self.characters[1]:
            raise ValueError("the first character comes after the last")
        return self

    @property
    def sources(self) -> tuple[str, ...]:
        return self.change or self.difference or self.ratio or (self.part or "",)


class Criterion(Section):
    """What a row's value must be to meet a line of `include` or `exclude`. Both bounds are inclusive."""

    min: _Bound | None = None
    max: _Bound | None = None
    values: Several[str] = ()

    @model_validator(mode="before")
    @classmethod
    def _from_values(cls, given: Any) -> Any:
        return given if isinstance(given, dict | Criterion) else {"values": given}

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.values) == (self.min is not None or self.max is not None):
            raise ValueError("give either a list of values, or min, max or both")
        return self

    def __str__(self) -> str:
        if self.values:
            return " or ".join(self.values)
        low, high = (f"{bound:g}" if isinstance(bound, float) else bound for bound in (self.min, self.max))
        if low and high:
            return f"{low} to {high}"
        return f"at least {low}" if low else f"at most {high}"


class VariableKeys(Section):
    """The keys that extracts and dated records share."""

    ignore: Several[str] = ()
    predictors: Several[str] = ()
    """If given, only these variables are predictors."""
    variables: dict[str, VariableEntry] = Field(default_factory=dict)
    include: dict[str, Criterion] = Field(default_factory=dict)
    exclude: dict[str, Criterion] = Field(default_factory=dict)
    max_unusable: Annotated[float, Field(ge=0, le=1)] = 0.2
    """The share of a site's values in one column that may be impossible or unreadable before the run stops."""

    def entry(self, name: str) -> VariableEntry:
        """What `variables` says of a variable, which may be nothing."""
        return self.variables.get(name) or VariableEntry()
