"""Existing scores, published risks and published equations, as a study lists them under `baselines`."""

from typing import Literal, Self

from pydantic import Field, model_validator

from hoofbeat.study.section import Section


class Baseline(Section):
    """A column, or a logistic equation. Neither is shown to the model."""

    column: str | None = None
    name: str | None = None
    holds: Literal["score", "risk", "survival"] = Field("score", alias="as")
    percent: bool | None = None
    """Whether a risk is written from 0 to 100. By default its values decide."""
    worse: Literal["higher", "lower"] = "higher"
    """Which end of a score points to the outcome."""
    cutoff: float | None = None
    """As the column is written, or a risk for an equation. It is positive itself, as is all that is worse."""
    intercept: float | None = None
    coefficients: dict[str, float | dict[str, float]] = Field(default_factory=dict)
    """For a category, one for each level but the reference."""

    @property
    def title(self) -> str:
        return self.name or self.column or ""

    @property
    def variables(self) -> tuple[str, ...]:
        return (self.column,) if self.column else tuple(self.coefficients)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        given = self.model_fields_set
        if self.column and given & {"intercept", "coefficients"}:
            raise ValueError("give either a `column`, or an equation's `intercept` and `coefficients`")
        if not self.column:
            if not (self.name and self.coefficients) or self.intercept is None:
                raise ValueError("give a `column`, or an equation's `name`, `intercept` and `coefficients`")
            if given & {"holds", "percent", "worse"}:
                raise ValueError(
                    "an equation gives the log-odds of the outcome, and takes no `as`, `percent` or `worse`"
                )
            if self.cutoff is not None and not 0 < self.cutoff < 1:
                raise ValueError("an equation's `cutoff` is a risk between 0 and 1")
        if self.holds == "score" and "percent" in given:
            raise ValueError("`percent` goes with `as: risk` or `as: survival`")
        if self.holds != "score" and "worse" in given:
            raise ValueError("`worse` is for a score. For a chance of not having the outcome, write `as: survival`")
        return self
