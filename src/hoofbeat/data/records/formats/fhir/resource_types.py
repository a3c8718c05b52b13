"""The types of resource that are sources: where each has its code and date, and when it records nothing that happened.

Elements and statuses are those of FHIR R4 (hl7.org/fhir/R4).
"""

from dataclasses import dataclass

IN_ERROR, NOT_DONE, PLANNED = (
    "it was entered in error",
    "it was cancelled or not done",
    "it is only planned or proposed",
)
REFUTED, UNCONFIRMED = "the diagnosis was refuted", "the diagnosis is provisional, differential or unconfirmed"

STATUSES = {
    IN_ERROR: ("entered-in-error",),
    NOT_DONE: ("cancelled", "not-done", "declined", "not-taken"),
    PLANNED: ("draft", "planned", "preparation", "intended", "registered"),
    REFUTED: ("refuted",),
    UNCONFIRMED: ("unconfirmed", "provisional", "differential"),
}
"""The codes of `status` or `verificationStatus` that leave a resource out, by reason."""


@dataclass(frozen=True)
class ResourceType:
    concept: str
    """The element that holds its code."""
    dates: tuple[str, ...]
    """In order of preference. With none of them, it is dated by the end of its encounter."""
    available: tuple[str, ...] = ()
    """Times before which no one could have seen it."""


MEDICATION = "medicationCodeableConcept"
_EFFECTIVE = ("effectiveDateTime", "effectivePeriod.start")
RESOURCE_TYPES = {
    # A diagnosis dates from when it was recorded: its onset is often filled in later, with hindsight.
    "Condition": ResourceType("code", ("recordedDate", "onsetDateTime", "onsetPeriod.start")),
    "Observation": ResourceType(
        "code", (*_EFFECTIVE, "effectiveInstant", "effectivePeriod.end", "issued"), ("issued", "effectivePeriod.end")
    ),
    "Procedure": ResourceType("code", ("performedDateTime", "performedPeriod.start", "performedPeriod.end")),
    "MedicationRequest": ResourceType(MEDICATION, ("authoredOn",)),
    "MedicationDispense": ResourceType(MEDICATION, ("whenHandedOver", "whenPrepared")),
    "MedicationAdministration": ResourceType(MEDICATION, _EFFECTIVE),
    "MedicationStatement": ResourceType(MEDICATION, (*_EFFECTIVE, "dateAsserted"), ("dateAsserted",)),
    "Immunization": ResourceType("vaccineCode", ("occurrenceDateTime", "recorded")),
    "Encounter": ResourceType("type", ("period.start", "period.end")),
}
