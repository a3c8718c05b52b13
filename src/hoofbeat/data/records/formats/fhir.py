"""A FHIR R4 bulk export (NDJSON) as people and records."""

import re
from pathlib import Path

from hoofbeat.data.records.formats.mappings import (
    FileMapping,
    LeftOut,
    StudyMapping,
    TableMapping,
    check_source_names,
    with_defaults,
)
from hoofbeat.data.records.sql.database import literal, new_name
from hoofbeat.data.records.sql.files import exact
from hoofbeat.data.records.sql.raw_table import Column, RawTable
from hoofbeat.errors import InputError
from hoofbeat.study.sources import CODE_SUMMARIES, LAB_SUMMARIES, Fhir, Lookback

RESOURCES = {
    # A diagnosis dates from when it was recorded: its onset is often filled in later, with hindsight.
    "Condition": ("code", "recordedDate", "onsetDateTime", "onsetPeriod.start"),
    "Observation": ("code", "effectiveDateTime", "effectiveInstant", "effectivePeriod.start", "issued"),
    "Procedure": ("code", "performedDateTime", "performedPeriod.start"),
    "MedicationRequest": ("medicationCodeableConcept", "authoredOn"),
    "MedicationDispense": ("medicationCodeableConcept", "whenHandedOver", "whenPrepared"),
    "Immunization": ("vaccineCode", "occurrenceDateTime"),
    "Encounter": ("type[0]", "period.start"),
}
"""Where each resource has its code, and its date in order of preference."""
_SYSTEMS = {"icd9cm": "icd-9", "icd9proc": "icd-9", "icd10": "icd-10"}
_WITHDRAWN = "('entered-in-error', 'cancelled', 'not-done', 'refuted', 'declined')"


def map_fhir(fhir: Fhir) -> StudyMapping:
    wanted = fhir.sources or {name: Lookback() for name in RESOURCES if fhir_files(fhir.path, name)}
    check_source_names("fhir.sources", wanted, RESOURCES)
    people = []
    for raw in _raw_tables(fhir.path, "Patient"):
        places = {"patient": "id", "sex": "gender", "birth": "birthDate"}
        fields = {key: Column(_at(place)) for key, place in places.items()}
        # "Deceased: true" with no date is an unreadable date of death, and must not pass for alive.
        fields["death"] = Column(f"nullif({_at('deceasedDateTime', 'deceasedBoolean')}, 'false')")
        people.append(FileMapping(raw, fields | ({"site": _referenced_id(fhir.site)} if fhir.site else {})))
    return StudyMapping(
        TableMapping(people), {name: _source(fhir.path, name, lookback) for name, lookback in wanted.items()}
    )


def fhir_files(folder: Path, resource: str) -> list[Path]:
    """Servers name the files Patient.ndjson, 1.Patient.ndjson, Patient-2.ndjson and the like."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}. `fhir` names the folder that holds the NDJSON files.")
    name = re.compile(rf"([^.].*)?(?<![a-z]){resource}(?![a-z]).*\.(ndjson|jsonl)(\.gz)?", re.IGNORECASE)
    return sorted(path for path in folder.iterdir() if name.fullmatch(path.name))


def _raw_tables(folder: Path, resource: str) -> list[RawTable]:
    if not (files := fhir_files(folder, resource)):
        raise InputError(f"{folder} has no file of {resource} resources, such as {resource}.ndjson.")
    lines = "(SELECT json, row_number() OVER () AS line FROM read_ndjson_objects({}))"
    kept = f"(FROM {lines} WHERE {_at('resourceType')} = {literal(resource)})"
    return [RawTable(path, kept.format(exact(path)), "line", {}) for path in files]


def _at(*places: str, within: str = "json") -> str:
    """SQL for the text at the first of these places that has any."""
    texts = (f"json_extract_string({within}, '$.{place}')" for place in places)
    return f"coalesce({', '.join(texts)})"


def _referenced_id(*places: str) -> Column:
    """The ID in Patient/12, in a full address or in urn:uuid:12."""
    reference = _at(*(f"{place}.reference" for place in places))
    return Column(f"regexp_extract({reference}, '([^/:]+)(/_history/.*)?$', 1)")


def _source(folder: Path, resource: str, lookback: Lookback) -> TableMapping:
    concept, *dates = RESOURCES[resource]
    status = f"coalesce({_at('verificationStatus.coding[0].code', 'status')}, '')"
    files = []
    for raw in _raw_tables(folder, resource):
        relation, item, record = raw.relation, "json", {}
        if resource == "Observation":  # a blood pressure has its two results in components
            items = "list_prepend(json, json_extract(json, '$.component[*]'))"
            relation, item = f"(SELECT *, unnest({items}) AS item FROM {relation})", "item"
            result = _at("valueQuantity.value", "valueInteger", "valueString", within=item)
            record["value"] = f"coalesce({_at('valueQuantity.comparator', within=item)}, '') || {result}"
            record["unit"] = _at("valueQuantity.code", "valueQuantity.unit", within=item)
        codings = f"json_extract({item}, '$.{concept}.coding[*]')"
        if resource.startswith("Medication") and fhir_files(folder, "Medication"):
            drugs, drug = _medications(folder)
            relation += f" LEFT JOIN {drugs} ON {drug}.id = {_referenced_id('medicationReference').sql}"
            codings = f"list_concat({codings}, coalesce({drug}.codings, []))"
        coding = _coding(codings, lookback.system, "loinc" if resource == "Observation" else None)
        record |= {"code": _at("code", within=coding), "label": _at("display", within=coding)}
        fields = {"patient": _referenced_id("subject", "patient"), "date": Column(_at(*dates))}
        withdrawn = LeftOut("it was withdrawn or refuted", f"{status} IN {_WITHDRAWN}")
        files.append(FileMapping(RawTable(raw.path, relation, "line", {}), fields, (record,), (withdrawn,)))
    return TableMapping(
        files, lookback=with_defaults(lookback, LAB_SUMMARIES if resource == "Observation" else CODE_SUMMARIES)
    )


def _coding(codings: str, system: str | None, preferred: str | None) -> str:
    """The coding in the source's system. With none declared, the preferred one if it is there, or else the first."""
    if not (name := system or preferred):
        return f"{codings}[1]"
    fits = f"contains(lower({_at('system', within='coding')}), {literal(_SYSTEMS.get(name, name))})"
    chosen = f"list_filter({codings}, lambda coding: {fits})[1]"
    return chosen if system else f"coalesce({chosen}, {codings}[1])"


def _medications(folder: Path) -> tuple[str, str]:
    """A relation of each Medication's codings, and its name."""
    name = new_name("medications")
    lines = " UNION ALL ".join(f"FROM {raw.relation}" for raw in _raw_tables(folder, "Medication"))
    codings = "min(json_extract(json, '$.code.coding[*]'))"
    return f"(SELECT {_at('id')} AS id, {codings} AS codings FROM ({lines}) GROUP BY id) AS {name}", name
