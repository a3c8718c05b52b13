"""What all parts of the study file share."""

from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo

T = TypeVar("T")


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


def _beside_study_file(path: Path, info: ValidationInfo) -> Path:
    return (info.context or {}).get("folder", Path.cwd()) / path.expanduser()


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


StudyPath = Annotated[Path, AfterValidator(_beside_study_file)]
Share = Annotated[float, Field(gt=0, lt=1)]
Several = Annotated[tuple[T, ...], BeforeValidator(_listed)]
"""A list, for which one bare value will also do."""
