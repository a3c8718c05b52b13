"""The study file as a whole."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from hoofbeat.study.extracts import ExtractsDesign
from hoofbeat.study.gate import Gate
from hoofbeat.study.recipe import Recipe
from hoofbeat.study.records import RecordsDesign
from hoofbeat.study.section import Several, Share


class Study(ExtractsDesign, RecordsDesign, Recipe):
    name: Annotated[str, Field(pattern=r"^\w[\w .-]*$", max_length=100)]
    external: Several[str] = ()
    prevalence: Share | None = None
    subgroups: Several[str] = ()
    gate: Gate = Gate()

    @model_validator(mode="after")
    def _one_design(self) -> Self:
        if self.has_records and (self.extracts or self.outcome):
            raise ValueError("a study has either `extracts` and `outcome`, or dated records, but not both")
        if not self.has_records and not (self.extracts and self.outcome):
            raise ValueError("a study needs `extracts` and `outcome`")
        return self
