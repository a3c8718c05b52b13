"""An Observation's result, in whichever of its forms, as one text and a unit."""

from collections.abc import Iterable

from hoofbeat.data.records.formats.fhir.codings import CONCEPT
from hoofbeat.data.records.formats.fhir.export import TEXT

_QUANTITY = dict.fromkeys(("value", "comparator", "system", "code", "unit"), TEXT)
_RESULT = {
    "code": CONCEPT,
    "valueQuantity": _QUANTITY,
    "valueInteger": TEXT,
    "valueBoolean": TEXT,
    "valueString": TEXT,
    "valueCodeableConcept": CONCEPT,
    "valueRatio": {"numerator": _QUANTITY, "denominator": _QUANTITY},
    "valueRange": {"low": _QUANTITY, "high": _QUANTITY},
    "interpretation": [CONCEPT],
}
"""What an Observation and each of its components have."""
_UNREAD_FORMS = ("valueDateTime", "valueTime", "valuePeriod", "valueSampledData")
OBSERVATION = _RESULT | {"component": [_RESULT]} | dict.fromkeys(("dataAbsentReason", *_UNREAD_FORMS), TEXT)
NO_RESULT = {
    "its result is a time or a waveform": "item.value IS NULL AND is_unread",
    "its result is stated to be absent": "item.value IS NULL AND is_absent",
}
"""SQL for reasons to leave out a row of `with_results`."""

_UCUM_OID = "urn:oid:2.16.840.1.113883.6.8"
_INTERPRETATIONS = (
    "WHEN 'POS' THEN 'positive' WHEN 'DET' THEN 'detected' WHEN 'RR' THEN 'reactive' "
    "WHEN 'NEG' THEN 'negative' WHEN 'ND' THEN 'not detected' WHEN 'NR' THEN 'non-reactive'"
)
"""Some labs give a qualitative result only as its interpretation."""


def with_results(relation: str, others: Iterable[str]) -> str:
    """The relation with a row for the resource and for each component, such as the two of a blood pressure.

    `item` has the value and unit. Copying a wide resource to each row is slow, so only its `others` elements stay.
    """

    def item(of: str) -> str:
        return f"{{codings: {of}.code.coding, value: {_text(of)}, unit: {_result_unit(of)}}}"

    kept = ", ".join(f"{element}: resource.{element}" for element in others if element not in OBSERVATION)
    narrow = f"""
        SELECT line, is_replaced, {{{kept}}} AS kept,
            coalesce({", ".join(f"resource.{form}" for form in _UNREAD_FORMS)}) IS NOT NULL AS is_unread,
            resource.dataAbsentReason IS NOT NULL OR {_is_null_flavour("resource.valueCodeableConcept")} AS is_absent,
            list_prepend({item("resource")}, list_transform(resource.component, lambda part: {item("part")})) AS items
        FROM {relation}"""
    rows = f"SELECT * EXCLUDE (kept, items), kept AS resource, unnest(items) AS item FROM ({narrow})"
    return f"(SELECT *, item.codings AS codings FROM ({rows}))"


def _text(item: str) -> str:
    quantity, low, high = f"{item}.valueQuantity", f"{item}.valueRange.low", f"{item}.valueRange.high"
    above, below = f"{item}.valueRatio.numerator", f"{item}.valueRatio.denominator"
    quotient = f"(TRY_CAST({above}.value AS DOUBLE) / nullif(TRY_CAST({below}.value AS DOUBLE), 0))::VARCHAR"
    titre = f"{_whole(above)} || ':' || {_whole(below)}"
    forms = [
        f"coalesce({quantity}.comparator, '') || {quantity}.value",
        f"{item}.valueInteger",
        f"{item}.valueBoolean",
        f"nullif(trim({item}.valueString), '')",
        _answer(f"{item}.valueCodeableConcept"),
        f"{_ratio_sign(above, below)} || CASE WHEN {_ratio_unit(item)} IS NULL THEN {titre} ELSE {quotient} END",
        f"{_whole(low)} || '-' || {_whole(high)}",
        f"'>=' || {low}.value",
        f"'<=' || {high}.value",
        f"CASE {item}.interpretation[1].coding[1].code {_INTERPRETATIONS} END",
    ]
    return f"coalesce({', '.join(forms)})"


def _result_unit(item: str) -> str:
    quantities = (f"{item}.{place}" for place in ("valueQuantity", "valueRange.low", "valueRange.high"))
    return f"coalesce({', '.join(map(_unit, quantities))}, {_ratio_unit(item)})"


def _is_null_flavour(concept: str) -> str:
    """SQL for whether a concept only says why there is none, such as "unknown" or "masked"."""
    pattern = r"NullFlavor|data-absent-reason|113883\.5\.1008$"
    return f"coalesce(regexp_matches({concept}.coding[1].system, '{pattern}'), false)"


def _answer(concept: str) -> str:
    """Such as "[10828004] Positive". SNOMED's and LOINC's codes are known by themselves, so they come first."""
    known = f"list_filter({concept}.coding, lambda coding: regexp_matches(coding.system, 'snomed|loinc'))[1]"
    coding = f"coalesce({known}, {concept}.coding[1])"
    coded = f"'[' || ({coding}).code || ']' || coalesce(' ' || coalesce(({coding}).display, {concept}.text), '')"
    given = f"coalesce({coded}, {concept}.text, {concept}.coding[1].display)"
    return f"CASE WHEN NOT {_is_null_flavour(concept)} THEN {given} END"


def _whole(quantity: str) -> str:
    return rf"regexp_replace({quantity}.value, '\.0+$', '')"


def _unit(quantity: str) -> str:
    """A code that is not UCUM's, such as SNOMED's number for a unit, says less than the unit as it is written."""
    system = f"{quantity}.system"
    is_ucum = f"{system} IS NULL OR contains({system}, 'unitsofmeasure') OR {system} = '{_UCUM_OID}'"
    return f"coalesce(CASE WHEN {is_ucum} THEN {quantity}.code END, {quantity}.unit, {quantity}.code)"


def _ratio_unit(item: str) -> str:
    """Null for a ratio of pure numbers, which is a titre."""
    above, below = (_unit(f"{item}.valueRatio.{part}") for part in ("numerator", "denominator"))
    return f"CASE WHEN NOT regexp_full_match({above}, '1|\\{{.*\\}}|(?i)tit(er|re)') THEN {above} || '/' || {below} END"


def _ratio_sign(above: str, below: str) -> str:
    """Labs write a titre of "over 1:640" with the sign on either number."""
    return f"coalesce({above}.comparator, {below}.comparator, '')"
