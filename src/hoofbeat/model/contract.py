"""What a saved model promises about its inputs and its risks. Later edits to the study cannot change it."""

import json
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from hoofbeat.cohort import Variable
from hoofbeat.data.harmonising.rules import Rules
from hoofbeat.data.records.rules import EventRules
from hoofbeat.data.source import OutcomeDefinition
from hoofbeat.data.variables import substance_of
from hoofbeat.errors import InputError
from hoofbeat.model.recalibration import Recalibration
from hoofbeat.study.variables import Criterion
from hoofbeat.validation.bands import RiskBands
from hoofbeat.validation.drift.comparison import Profile
from hoofbeat.validation.measures.population import shift_risk

FORMAT = 2


class Contract(BaseModel):
    """Its fields are the keys of contract.json. To rename one, raise `FORMAT` and migrate in `load`."""

    model_config = ConfigDict(frozen=True)

    format: int = FORMAT
    study: str
    outcome: OutcomeDefinition | None = None
    """Format 1 did not record it."""
    inputs: tuple[Variable, ...]
    levels: dict[str, tuple[str, ...]]
    """The categories that the model knows."""
    ranges: dict[str, tuple[float, float]]
    """Where the development values lay, rounded outwards."""
    flags: tuple[str, ...]
    """The numbers that were always 0 or 1."""
    counts: tuple[str, ...] = ()
    """The numbers that were always whole and took few values, as a count of vessels or a grade does."""
    rules: Rules | EventRules
    case_share: float
    """Of the development rows."""
    patients: int | None = None
    """How many it was developed on. Format 1 did not record it."""
    prevalence: float | None
    threshold: float
    """On the scale of `assumed_prevalence`, as the profile's risks are."""
    bands: RiskBands | None = None
    """On the same scale, if the study has `thresholds`."""
    profile: Profile
    recalibration: Recalibration | None = None
    """It applies after the correction from `case_share` to `prevalence`, and those two stay the original's."""
    fitted_digest: str | None = None
    """An export records it, so that the model keeps its digest in a release that saves it in another format."""

    @property
    def assumed_prevalence(self) -> float:
        return self.recalibration.assumed_prevalence if self.recalibration else self.prevalence or self.case_share

    @property
    def known_values(self) -> dict[str, tuple[str, ...]]:
        """Of the inputs that take one of a few values."""
        return self.levels | dict.fromkeys(self.flags, ("0", "1"))

    @property
    def predicts_population(self) -> bool:
        """Whether `Model.predict` adds a matched design's offsets. Format 1 did not ask for the age and sex."""
        return isinstance(self.rules, EventRules) and self.rules.matched and self.rules.reading > 1

    @property
    def columns(self) -> dict[str, str]:
        """The columns that `Model.predict` takes, each a number or a category."""
        if not isinstance(self.rules, Rules):
            inputs: dict[str, str] = {variable.name: variable.kind for variable in self.inputs}
            return inputs | self.rules.stratified_by if self.predicts_population else inputs
        cut_from = {how.part: "category" for how in self.rules.derived.values() if how.part}
        return cut_from | {rule.name: rule.kind for rule in self.rules.inputs}

    def for_other_files(self) -> Self:
        """Without the lines of `include` and `exclude` that may list patients, and with other words for yes and no."""
        if not isinstance(self.rules, Rules):
            return self
        criteria = {
            key: {name: line for name, line in lines.items() if self._names_no_patient(name, line)}
            for key, lines in (("include", self.rules.include), ("exclude", self.rules.exclude))
        }
        rules = self.rules.model_copy(update=criteria).with_yes_and_no(self.known_values)
        return self.model_copy(update={"rules": rules.restricted_to(variable.name for variable in self.inputs)})

    def _names_no_patient(self, name: str, line: Criterion) -> bool:
        """Only a predictor is known to be no ID, and a list of its values is safe only if patients share them."""
        if (seen := self.profile.variables.get(name)) is None:
            return not line.values and not any(isinstance(bound, float) for bound in (line.min, line.max))
        return not line.values or (len(seen.cuts) <= 2 if seen.levels is None else bool(seen.levels))

    def save(self, path: Path) -> None:
        path.write_text(self.model_dump_json(indent=1), encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = json.loads(path.read_bytes())
        if (found := stored["format"]) > FORMAT:
            raise InputError(
                f"This model has format {found}, and this Hoofbeat reads formats up to {FORMAT}. Upgrade Hoofbeat."
            )
        if found == 1:
            stored |= {"format": 2, "rules": stored["rules"] or stored["event_rules"]}
            rules = stored["rules"]
            for rule in rules["labs"].values() if "labs" in rules else rules["variables"]:
                # Format 1 converted any ratio into any other, which is right unless the dictionary knows better.
                if rule["unit"] and not rule["substance"]:
                    rule["substance"] = substance_of(rule["name"], rule["unit"])
            stored["counts"] = [name for name in stored["ranges"] if _seems_a_count(stored, name)]
            return cls.model_validate(stored).for_other_files()
        return cls.model_validate(stored)


def _seems_a_count(stored: dict, name: str) -> bool:
    """Format 1 did not record it. The deciles of a measurement with so short a range would not all be whole."""
    (low, high), cuts = stored["ranges"][name], stored["profile"]["variables"].get(name, {}).get("cuts", ())
    return high - low <= 5 and len(cuts) > 1 and all(cut % 1 == 0 for cut in cuts)


def at_prevalence(risk: Any, case_share: float, prevalence: float | None) -> Any:
    return risk if prevalence is None else shift_risk(risk, case_share, prevalence)
