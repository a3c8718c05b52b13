"""What a saved model promises about its inputs and its risks. Later edits to the study cannot change it."""

import json
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict

from hoofbeat.cohort import Variable
from hoofbeat.data.harmonising.rules import Rules
from hoofbeat.data.records.rules import EventRules
from hoofbeat.errors import InputError
from hoofbeat.validation.drift.comparison import Profile

FORMAT = 1


class Contract(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: int = FORMAT
    study: str
    inputs: tuple[Variable, ...]
    levels: dict[str, tuple[str, ...]]
    """The categories that the model knows."""
    ranges: dict[str, tuple[float, float]]
    """Where the development values lay, rounded outwards."""
    flags: tuple[str, ...]
    """The numbers that were always 0 or 1."""
    rules: Rules | None = None
    event_rules: EventRules | None = None
    case_share: float
    """Of the development rows."""
    prevalence: float | None
    threshold: float
    """On the scale of `assumed_prevalence`, as the profile's risks are."""
    profile: Profile

    @property
    def assumed_prevalence(self) -> float:
        return self.prevalence or self.case_share

    @property
    def columns(self) -> dict[str, str]:
        """A raw table's columns, each a number or a category. A derived input's sources stand in its place."""
        if self.rules is None:
            return {}
        cut_from = {how.part: "category" for how in self.rules.derived.values() if how.part}
        return cut_from | {rule.name: rule.kind for rule in self.rules.inputs}

    def save(self, path: Path) -> None:
        path.write_text(self.model_dump_json(indent=1), encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = path.read_bytes()
        if (found := json.loads(stored)["format"]) > FORMAT:
            raise InputError(
                f"This model has format {found}, and this Hoofbeat reads formats up to {FORMAT}. Upgrade Hoofbeat."
            )
        return cls.model_validate_json(stored)
