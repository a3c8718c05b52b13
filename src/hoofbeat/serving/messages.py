"""What the API takes and returns. FastAPI makes the OpenAPI schema from these."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator
from pydantic_core import PydanticCustomError

MOST_PATIENTS = 10_000
_LONGEST_TEXT = 200


def _one_complaint(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    """Pydantic would complain once for each type that a value might have had."""
    try:
        return validate(value)
    except ValidationError:
        raise PydanticCustomError(
            "value", f"must be a finite number, a text of up to {_LONGEST_TEXT} characters, true, false or null"
        ) from None


Text = Annotated[str, Field(max_length=_LONGEST_TEXT)]
Value = Annotated[bool | int | float | Text | None, WrapValidator(_one_complaint)]


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Patient(_Request):
    values: dict[str, Value] = Field(
        description='By input name. A lab result may be text, such as "<0.5". Null or left out: it was not done.'
    )
    units: dict[str, Text] = Field(default_factory=dict, description="Needed where a unit is not the input's own.")
    unknown: list[Text] = Field(
        default_factory=list, description="Inputs that are not known. The risk is averaged over what they could be."
    )


class Batch(_Request):
    patients: list[Patient] = Field(min_length=1, max_length=MOST_PATIENTS)
    explain: bool = False


class Input(BaseModel):
    name: str
    kind: Literal["number", "category"]
    label: str
    units: list[str] = Field(description="The usual ones. The first is assumed.")
    choices: list[str] = Field(description="The categories that the model knows, or 0 and 1.")
    ranges: list[tuple[float, float]] = Field(description="Of the development data, in each of the units.")
    conversions: list[tuple[float, float]] = Field(description="For each unit, the factor and offset to the first.")
    limits: tuple[float | None, float | None] = Field(description="What is possible, in the first unit.")
    words: dict[str, str] = Field(description="What its codes mean.")
    grades: list[str] = Field(description="The words that it takes in place of a number.")
    aliases: list[str] = Field(description="Other names for it, without their case and punctuation.")
    is_count: bool = Field(description="Whether it counts or grades something, in whole numbers.")
    takes_titres: bool
    has_gaps: bool = Field(description="Whether the model has learned what it means that this test was not done.")


class BandLimits(BaseModel):
    rule_out: float | None = Field(description="A lower risk rules out.")
    rule_in: float | None = Field(description="A risk at least this high rules in.")
    words: dict[str, str] = Field(description="What to call each band.")


class About(BaseModel):
    study: str
    version: int
    fingerprint: str = Field(description="It changes whenever another model or version is served.")
    outcome: str | None = Field(description="What a risk is the risk of, if the model recorded it.")
    condition: str | None = Field(description="The study's label for the outcome.")
    threshold: float
    bands: BandLimits | None
    assumed_prevalence: float
    assumption: str


class Description(About):
    alias: str | None
    patients: list[str] = Field(description="What the study required of its patients.")
    inputs: list[Input]


class Contribution(BaseModel):
    name: str
    label: str
    log_odds: float
    points: int | None = Field(None, description="On the card, if the model is one.")
    missing: bool
    averaged: bool = Field(description="Whether the risk is an average over what this value could be.")


class Explanation(BaseModel):
    """SHAP values, largest first. They add up to the log-odds of the risk less that of `base_risk`."""

    base_risk: float
    points: int | None = Field(None, description="A card's total.")
    contributions: list[Contribution]


class Uncertainty(BaseModel):
    """What the risk could be, once the inputs that are not known are known."""

    low: float
    high: float
    settled: bool = Field(description="Whether `above_threshold` holds from `low` to `high`. If not, do not act on it.")
    most_telling: list[str] = Field(description="Up to three of those inputs, the one that moves the risk most first.")


class Risk(BaseModel):
    risk: float
    above_threshold: bool
    band: str | None = Field(None, description="Null if the model has no bands, or if unknown inputs could change it.")
    uncertainty: Uncertainty | None = Field(
        None, description="Null if every input is known. A batch has it with explanations, or if the model has bands."
    )
    note: str = Field(description="Why to doubt this risk, if there is a reason.")
    explanation: Explanation | None = None


class OneRisk(Risk):
    model: About


class Risks(BaseModel):
    model: About
    risks: list[Risk]


class Problem(BaseModel):
    field: str
    message: str


class Problems(BaseModel):
    """Why a request was refused. No value is repeated back."""

    problems: list[Problem]


class Health(BaseModel):
    version: int
    fingerprint: str
    registry_reachable: bool = Field(description="If not, this version is served until it is.")
