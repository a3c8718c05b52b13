"""The keys that say how a challenger is judged before it becomes the champion."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from hoofbeat.study.section import Section, Several, Share


class Gate(Section):
    fraction: Share | None = None
    """The share of development patients that no version is trained on."""
    sites: Several[str] = ()
    """Sites that no version is trained on."""

    min_cases: Annotated[int, Field(ge=2)] = 20
    """How many cases, and how many controls, a judgement needs."""
    min_auc: Annotated[float, Field(ge=0, le=1)] = 0.7
    slope: tuple[float, float] = (0.8, 1.25)
    """The calibration slope's 95% interval must reach into this range."""
    observed_over_expected: tuple[float, float] = (0.8, 1.25)
    """In recalibration and monitoring, the 95% interval of observed over expected cases must reach into this."""
    margin: Annotated[float, Field(ge=0, lt=1)] = 0.02
    """The lower 95% limit of the challenger's AUC less the champion's must be above minus this."""

    @property
    def has_patients(self) -> bool:
        """Whether any are kept from training for it."""
        return bool(self.fraction or self.sites)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        for key in ("slope", "observed_over_expected"):
            lowest, highest = getattr(self, key)
            if lowest >= highest:
                raise ValueError(f"{key} is a range with its lower end first, such as [0.8, 1.25]")
        return self
