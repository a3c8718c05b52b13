"""Search spaces, in the form that both the methods and a recipe's `spaces` write them."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

_WORDS = {"true": True, "false": False, "none": None, "null": None, "~": None}


def from_text(given: Any) -> Any:
    """A setting as a study file wrote it. 1 and 1.0 stay apart: to scikit-learn, one is a count and one a share.

    >>> [from_text(text) for text in ("1", "1.0", "1e-3", "true", "None", "sqrt")]
    [1, 1.0, 0.001, True, None, 'sqrt']
    """
    if not isinstance(given, str):
        return given
    for number in (int, float):
        with suppress(ValueError):
            return number(given)
    return _WORDS.get(given.lower(), given)


def _value(given: Any) -> Any:
    if isinstance(given, list | tuple):
        return tuple(map(_value, given))
    value = from_text(given.item() if hasattr(given, "item") else given)  # NumPy's numbers have `item`
    if not isinstance(value, int | float | str | None):
        raise ValueError("should hold numbers, words or lists of them, such as [16, 32]")
    return value


Value = Annotated[Any, BeforeValidator(_value)]

# Methods annotate their settings with these, and a study's `spaces` are checked against them before any training.
Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(gt=0, le=1)]
Chance = Annotated[float, Field(ge=0, le=1)]
Leaves = Annotated[int, Field(ge=2, le=131_072)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]


class Range(BaseModel):
    """The values that one setting may take. Exactly one kind is given."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    uniform: tuple[float, float] | None = None
    log: tuple[Positive, float] | None = None
    integer: tuple[int, int] | None = None
    choice: tuple[Value, ...] | None = None
    path: tuple[Value, ...] | None = None
    """Values that every trial scores in turn, from one fit where the learner can. They are not sampled."""
    start: Value = None
    """The first trial's value. Without it, the first trial takes the method's default."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        bounds = [kind for kind in (self.uniform, self.log, self.integer) if kind]
        if len(bounds) + bool(self.choice) + bool(self.path) != 1:
            raise ValueError("give exactly one of uniform, log, integer, choice and path")
        if bounds and bounds[0][0] >= bounds[0][1]:
            raise ValueError("give the lower bound first")
        return self

    @property
    def values(self) -> tuple[Value, ...]:
        """Every value that is written in it: its bounds or its list, and its start."""
        listed = self.uniform or self.log or self.integer or self.choice or self.path or ()
        return listed if self.start is None else (*listed, self.start)


def _range_or_value(given: Any) -> Any:
    """Tells the two apart first, so that a mistake gets one message and not one for each type."""
    if isinstance(given, list | tuple):
        raise ValueError("say what the list is, as in {choice: [2, 4, 8]} or {integer: [2, 8]}")
    return Range.model_validate(given) if isinstance(given, Mapping | Range) else _value(given)


Space = dict[str, Annotated[Any, BeforeValidator(_range_or_value)]]
"""Each setting's range, or its one fixed value."""
