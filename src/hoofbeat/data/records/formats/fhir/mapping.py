"""Which elements of the resources are the people and their records."""

from collections.abc import Collection
from dataclasses import replace

from hoofbeat.data.records.formats.fhir import resource_types
from hoofbeat.data.records.formats.fhir.codings import (
    CODING,
    CONCEPT,
    REVISIONS,
    chosen_coding,
    is_listed,
    is_readable,
    system_of,
)
from hoofbeat.data.records.formats.fhir.dates import date_fields, date_shape, load_encounters
from hoofbeat.data.records.formats.fhir.export import REFERENCE, REPLACED, TEXT, Export, Shape, referenced_id
from hoofbeat.data.records.formats.fhir.medications import DRUG, load_medications, with_drugs
from hoofbeat.data.records.formats.fhir.resource_types import MEDICATION, RESOURCE_TYPES
from hoofbeat.data.records.formats.fhir.results import NO_RESULT, OBSERVATION, with_results
from hoofbeat.data.records.formats.mappings import (
    FileMapping,
    LeftOut,
    StudyMapping,
    TableMapping,
    check_source_names,
    with_defaults,
)
from hoofbeat.data.records.sql.database import Database, literal, new_name, one_row
from hoofbeat.data.records.sql.raw_table import Column
from hoofbeat.study.records import RecordsDesign
from hoofbeat.study.sources import CODE_SUMMARIES, LAB_SUMMARIES, MIXED, Fhir, Lookback

_PATIENT = dict.fromkeys(("id", "gender", "birthDate", "deceasedDateTime", "deceasedBoolean"), TEXT) | {
    "managingOrganization": REFERENCE,
    "link": [{"other": REFERENCE, "type": TEXT}],
}
_EVERY_RECORD = {
    "status": TEXT,
    "subject": REFERENCE,
    "patient": REFERENCE,
    "encounter": REFERENCE,
    "context": REFERENCE,
}
_OWN_ELEMENTS: dict[str, Shape] = {
    "Condition": {"verificationStatus": CONCEPT},
    "Observation": OBSERVATION,
    "MedicationRequest": {
        "intent": TEXT,
        "doNotPerform": "BOOLEAN",
        "reportedBoolean": "BOOLEAN",
        "reportedReference": REFERENCE,
    },
    "Encounter": {"type": [CONCEPT], "class": CODING},
}
_SUBJECT = "coalesce(resource.subject.reference, resource.patient.reference)"
_NO_PATIENTS = "Group|Device|Location|Practitioner|Organization"


def map_fhir(database: Database, fhir: Fhir, design: RecordsDesign) -> StudyMapping:
    export = Export(database, fhir.path)
    wanted = fhir.sources or {name: Lookback() for name in RESOURCE_TYPES if name in export.counts}
    check_source_names("fhir.sources", wanted, RESOURCE_TYPES)
    lookups = _Lookups(export, wanted)
    sources = {name: _source(export, name, lookback, design, lookups) for name, lookback in wanted.items()}
    accounts = [export.account(name) for name in lookups.resources if name not in wanted]
    accounts += export.unread({"Patient", *wanted, *lookups.resources}, RESOURCE_TYPES)
    people = _people(export, fhir, lookups.merged)
    return StudyMapping(people, sources, accounts=tuple(accounts), notes=tuple(export.notes()))


class _Lookups:
    """Tables of what records refer to. Each is None if the export does not have it, or no source needs it."""

    def __init__(self, export: Export, sources: Collection[str]) -> None:
        needs = {"Encounter": set(sources) - {"Encounter"}, "Medication": any(map(_names_drugs, sources))}
        self.resources = [name for name, is_needed in needs.items() if is_needed and name in export.counts]
        self.encounters = load_encounters(export) if "Encounter" in self.resources else None
        self.medications = load_medications(export) if "Medication" in self.resources else None
        self.merged = _load_merged_patients(export)


def _load_merged_patients(export: Export) -> str | None:
    """For patients who were registered twice, a table of each `old_id` and the `new_id` that replaces it."""
    table, patients = new_name("merged"), export.current("Patient", _PATIENT)
    successor = referenced_id("list_filter(resource.link, lambda link: link.type = 'replaced-by')[1].other.reference")
    export.database.execute(f"""
        CREATE TABLE {table} AS
        WITH RECURSIVE patients AS MATERIALIZED (SELECT resource.id, {successor} AS successor FROM {patients}),
        links AS (SELECT DISTINCT id, successor FROM patients WHERE successor IN (SELECT id FROM patients)),
        chains AS (
            FROM links
            UNION SELECT chains.id, links.successor FROM chains JOIN links ON chains.successor = links.id)
        SELECT id AS old_id, min(successor) AS new_id FROM chains
        WHERE successor NOT IN (SELECT id FROM links) GROUP BY id""")
    return table if one_row(export.database, f"SELECT count(*) FROM {table}")[0] else None


def _people(export: Export, fhir: Fhir, merged: str | None) -> TableMapping:
    fields = {
        "patient": Column("resource.id"),
        "sex": Column("nullif(resource.gender, 'unknown')"),
        "birth": Column("resource.birthDate", name="birthDate"),
        # "Deceased: true" with no date is an unreadable date of death, and must not pass for alive.
        "death": Column(
            "coalesce(resource.deceasedDateTime, nullif(resource.deceasedBoolean, 'false'))", name="deceasedDateTime"
        ),
    }
    if fhir.site or fhir.site_name:
        site = referenced_id(f"resource.{fhir.site}.reference") if fhir.site else literal(fhir.site_name)
        fields["site"] = Column(site)
    left_out = [LeftOut(REPLACED, "is_replaced")]
    if merged:
        is_merged = f"resource.id IN (SELECT old_id FROM {merged})"
        left_out.append(LeftOut("they were merged into another patient, who gets their records", is_merged))
    files = [FileMapping(raw, fields, left_out=tuple(left_out)) for raw in export.raw_tables("Patient", _PATIENT)]
    return TableMapping(files, unit="resource")


def _source(export: Export, name: str, lookback: Lookback, design: RecordsDesign, lookups: _Lookups) -> TableMapping:
    kind, declared = RESOURCE_TYPES[name], None if lookback.system == MIXED else lookback.system
    shape = _EVERY_RECORD | {kind.concept: CONCEPT} | date_shape(kind) | _OWN_ELEMENTS.get(name, {})
    joins, patient, encounter_end = "", referenced_id(_SUBJECT), "NULL::VARCHAR"
    if lookups.merged:
        joins += f" LEFT JOIN {lookups.merged} ON old_id = {patient}"
        patient = f"coalesce(new_id, {patient})"
    if lookups.encounters and name != "Encounter":
        reference = referenced_id("coalesce(resource.encounter.reference, resource.context.reference)")
        needed = f"CASE WHEN resource.{kind.dates[0]} IS NULL THEN {reference} END"
        joins, encounter_end = f"{joins} LEFT JOIN {lookups.encounters} ON {lookups.encounters}.id = {needed}", "ended"
    fields = {"patient": Column(patient)} | date_fields(kind, encounter_end)

    record = {"code": "chosen.code", "label": "chosen.display"}
    if name == "Observation":
        record |= {"value": "item.value", "unit": "item.unit"}
    if (name in REVISIONS or _names_drugs(name)) and (not declared or declared.startswith("icd")):
        lookback = lookback.model_copy(update={"system": MIXED})
        record["system"] = system_of("chosen", name, declared)
    left_out = [LeftOut(reason, condition) for reason, condition in _left_out(name).items()]
    if declared:
        left_out += _in_other_systems(name, declared, design.cases.of.get(name, ()))
    chosen = chosen_coding("codings", name, declared, {*design.codes_named_in(name), *(lookback.codes or ())})
    files = []
    for raw in export.raw_tables(name, shape | (DRUG if _names_drugs(name) else {})):
        relation = f"(SELECT *, {chosen} AS chosen FROM {_with_codings(raw.relation, name, shape, lookups)}){joins}"
        files.append(FileMapping(replace(raw, relation=relation), fields, (record,), tuple(left_out)))
    return TableMapping(
        files,
        lookback=with_defaults(lookback, LAB_SUMMARIES if name == "Observation" else CODE_SUMMARIES),
        unit="resource",
        repeats_rows=name == "Observation" or _names_drugs(name),
    )


def _names_drugs(name: str) -> bool:
    return RESOURCE_TYPES[name].concept == MEDICATION


def _with_codings(relation: str, name: str, shape: Shape, lookups: _Lookups) -> str:
    """The relation with a row for each record, and a list of that record's `codings`."""
    if _names_drugs(name):
        return with_drugs(relation, lookups.medications)
    if name == "Observation":
        return with_results(relation, shape)
    codings = f"resource.{RESOURCE_TYPES[name].concept}.coding"
    if name == "Encounter":
        codings = "list_append(flatten(list_transform(resource.type, lambda kind: kind.coding)), resource.class)"
    return f"(SELECT *, {codings} AS codings FROM {relation})"


def _left_out(name: str) -> dict[str, str]:
    """SQL for each reason that a resource can have for being no record."""
    statuses = "[resource.status]"
    if name == "Condition":
        statuses = "list_transform(resource.verificationStatus.coding, lambda coding: coding.code)"
    reasons = {REPLACED: "is_replaced"}
    for reason, codes in resource_types.STATUSES.items():
        reasons[reason] = f"list_has_any({statuses}, [{', '.join(map(literal, codes))}])"
    reasons["it is about a group, device or place, not a patient"] = (
        f"(NOT starts_with({_SUBJECT}, 'Patient/') AND regexp_matches({_SUBJECT}, '(^|/)({_NO_PATIENTS})/')) "
        f"OR regexp_full_match(resource.subject.type, '{_NO_PATIENTS}')"
    )
    if name == "MedicationRequest":
        reasons["it is an order not to give the drug"] = "resource.doNotPerform"
        # A drug that a patient says they take has the intent "plan" too.
        is_reported = "(resource.reportedBoolean IS true OR resource.reportedReference IS NOT NULL)"
        reasons[resource_types.PLANNED] += (
            f" OR (resource.intent IN ('proposal', 'plan', 'option') AND NOT {is_reported})"
        )
    if name == "Observation":
        reasons |= NO_RESULT
    if _names_drugs(name):
        is_unknown = "codings IS NULL AND resource.medicationReference.reference IS NOT NULL"
        reasons["its Medication is not in the export, or has no code"] = is_unknown
    return reasons


def _in_other_systems(name: str, system: str, case_codes: Collection[str]) -> list[LeftOut]:
    """Under a hospital's own address, a code that defines a case may or may not mean the same."""
    reason, is_other = f"it is coded only in another system than {system}", f"NOT {is_readable('chosen', name, system)}"
    fix = f"If that code means the same there, remove `system` from {name}, so that every system counts."
    is_doubtful = f"{is_other} AND ({system_of('chosen', name, None)}) IS NULL AND {is_listed('chosen', case_codes)}"
    return [LeftOut(f"{reason}, with a code of `cases.of`", is_doubtful, fix, expected=True), LeftOut(reason, is_other)]
