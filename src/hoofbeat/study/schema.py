"""A study and its parts. The study file is flat, and each of its keys belongs to one part."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Generic

from pydantic import Field, ValidationError
from typing_extensions import TypeVar

from hoofbeat.privacy.policy import DisclosurePolicy
from hoofbeat.study.extracts import ExtractsDesign
from hoofbeat.study.gate import Gate
from hoofbeat.study.privacy import Privacy
from hoofbeat.study.recipe import Recipe
from hoofbeat.study.records import RecordsDesign
from hoofbeat.study.section import Section, Several, Share

NAME = r"^\w[\w .-]*$"
Design = TypeVar("Design", bound=ExtractsDesign | RecordsDesign, default=ExtractsDesign | RecordsDesign, covariant=True)


@dataclass(frozen=True)
class Study(Generic[Design]):
    name: str
    data: Design
    search: Recipe
    gate: Gate
    privacy: Privacy
    external: tuple[str, ...]
    prevalence: float | None
    subgroups: tuple[str, ...]

    @property
    def policy(self) -> DisclosurePolicy:
        return DisclosurePolicy(self.privacy.smallest_count)

    @property
    def untrained_sites(self) -> tuple[str, ...]:
        """The external sites and the gate's."""
        return (*self.external, *self.gate.sites)


ExtractsStudy = Study[ExtractsDesign]
RecordsStudy = Study[RecordsDesign]


class _OwnKeys(Section):
    name: Annotated[str, Field(pattern=NAME, max_length=100)]
    external: Several[str] = ()
    prevalence: Share | None = None
    subgroups: Several[str] = ()
    gate: Gate = Gate()
    privacy: Privacy = Privacy()


KEYS = ExtractsDesign.model_fields | RecordsDesign.model_fields | Recipe.model_fields | _OwnKeys.model_fields


def parse_study(keys: Mapping[str, Any], folder: Path | None = None) -> Study[Any]:
    """Paths are relative to `folder`. One `ValidationError` holds the faults of all the parts."""
    design = RecordsDesign if any(keys.get(key) for key in RecordsDesign.SIGNS) else ExtractsDesign
    owners: dict[str, type[Section]] = dict.fromkeys(KEYS, design) | dict.fromkeys(Recipe.model_fields, Recipe)
    owners |= dict.fromkeys(_OwnKeys.model_fields, _OwnKeys)
    parts: list[Any] = []
    faults: list[Any] = []
    for part in (design, Recipe, _OwnKeys):
        own = {key: value for key, value in keys.items() if owners.get(key, _OwnKeys) is part}
        try:
            parts.append(part.model_validate(own, context={"folder": folder or Path.cwd()}))
        except ValidationError as error:
            faults += error.errors()
    if faults:
        # A misspelt key is the likely cause of a fault in a part as a whole, so that one waits.
        raise ValidationError.from_exception_data("Study", [fault for fault in faults if fault["loc"]] or faults)
    data, search, rest = parts
    return Study(data=data, search=search, **dict(rest))
