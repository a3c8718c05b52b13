"""What a model keeps of its recalibration: a line from its original log-odds to new ones, and where that came from."""

from typing import Any

from pydantic import BaseModel, ConfigDict, PositiveFloat
from scipy.special import expit, logit

from hoofbeat.data.problems import listed
from hoofbeat.validation.bands import RiskBands
from hoofbeat.validation.drift.comparison import Profile


class Line(BaseModel):
    """The slope is positive, so patients keep their order.

    >>> line = Line(intercept=-1, slope=0.5)
    >>> round(float(line.apply(0.5)), 3), round(float(line.undo(line.apply(0.2))), 3)
    (0.269, 0.2)
    """

    model_config = ConfigDict(frozen=True)

    intercept: float
    slope: PositiveFloat

    def apply(self, risk: Any) -> Any:
        return expit(self.intercept + self.slope * logit(risk))

    def undo(self, risk: Any) -> Any:
        return expit((logit(risk) - self.intercept) / self.slope)


class Original(BaseModel):
    """The model as it was trained, before any recalibration."""

    model_config = ConfigDict(frozen=True)

    study: str
    version: int
    """In the workspace that trained it."""
    digest: str
    threshold: float
    bands: RiskBands | None
    is_imported: bool
    """Whether it came as an exported folder. Its rules then know nothing of this hospital's files."""


class Recalibration(Line):
    original: Original
    sites: tuple[str, ...]
    patients: int
    assumed_prevalence: float
    is_stated_prevalence: bool
    """Whether that is the study's `prevalence`. Otherwise it is the mean of the new risks among these patients."""
    population_shift: float = 0.0
    """In a matched design, what is added to every stratum's offset."""
    profile: Profile
    """Of these patients. Monitoring compares new ones with them."""

    @property
    def where(self) -> str:
        return f"{self.patients:,} patients at {listed(self.sites, 3)}"
