"""What all parts of the study file share."""

from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo

T = TypeVar("T")


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


def _beside_study_file(path: Path, info: ValidationInfo) -> Path:
    return (info.context or {}).get("folder", Path.cwd()) / path.expanduser()


def no_address(value: Any) -> Any:
    """Later messages would quote it, password and all."""
    if isinstance(value, str) and "://" in value:
        raise ValueError(
            "may not be an address. For a database, put that in an environment variable, and name the variable under "
            "`database`"
        )
    return value


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


StudyPath = Annotated[Path, BeforeValidator(no_address), AfterValidator(_beside_study_file)]
Share = Annotated[float, Field(gt=0, lt=1)]
Several = Annotated[tuple[T, ...], BeforeValidator(_listed)]
"""A list, for which one bare value will also do."""
