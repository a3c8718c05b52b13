"""A concept can be coded several times over. Which coding counts, and which system it is in."""

import re
from collections.abc import Collection

from hoofbeat.data.records.formats.fhir.export import TEXT
from hoofbeat.data.records.sql.database import literal
from hoofbeat.study.sources import EITHER_ICD

CODING = {"system": TEXT, "code": TEXT, "display": TEXT}
CONCEPT = {"coding": [CODING], "text": TEXT}

_HL7_OID = r"2\.16\.840\.1\.113883\.6\."
_ICD9 = rf"icd.?9|{_HL7_OID}(2|42|103|104)$"
_ICD10 = rf"(icd|cim|cie).?10|{_HL7_OID}(3|3\.\d+|4|90)$"
_ADDRESSES = {
    "icd9cm": _ICD9,
    "icd9proc": _ICD9,
    "icd10": _ICD10,
    "icd10pcs": _ICD10,
    EITHER_ICD: f"{_ICD9}|{_ICD10}",
    "local": "",
    "snomed": rf"snomed|{_HL7_OID}96$",
    "loinc": rf"loinc|{_HL7_OID}1$",
    "rxnorm": rf"rxnorm|{_HL7_OID}88$",
    "atc": rf"(^|[^a-z]|who)atc|{_HL7_OID}73$",
    "omop": "omop|ohdsi",
}
"""How each system is named: by an address, a publisher's own among them, or by its OID."""
REVISIONS = {"Condition": ("icd9cm", "icd10"), "Procedure": ("icd9proc", "icd10pcs")}
"""ICD-9's diagnoses and procedures share an address, so the type of resource tells them apart."""


def chosen_coding(codings: str, resource: str, system: str | None, listed: Collection[str]) -> str:
    """SQL for the coding that counts. The order of codings has no meaning, so one that the study lists comes first."""
    preferred = system or ("loinc" if resource == "Observation" else None)
    fitting = [_is_in("coding", preferred)] if preferred else []
    fitting += [is_readable("coding", resource, system)] if system else []
    conditions = fitting
    if listed:
        named = is_listed("coding", listed)
        conditions = [f"{named} AND {fitting[-1]}", *fitting, named] if system else [named, *fitting]
    choices = [
        f"list_filter({codings}, lambda coding: coding.code IS NOT NULL AND {one})[1]" for one in [*conditions, "true"]
    ]
    return f"CASE WHEN len({codings}) > 1 THEN coalesce({', '.join(choices)}) ELSE {codings}[1] END"


def is_readable(coding: str, resource: str, system: str) -> str:
    """SQL for whether a coding is in the source's system, in ICD's other revision, or in none that it names."""
    systems = [system, *REVISIONS.get(resource, ())] if system.startswith("icd") else [system]
    return f"({coding}.system IS NULL OR {_is_in(coding, *systems)})"


def system_of(coding: str, resource: str, declared: str | None) -> str:
    """SQL for the name of a coding's system. One that is not known is the declared one, or else null."""
    systems = [*REVISIONS.get(resource, ()), "snomed", "rxnorm", "atc"]
    cases = " ".join(f"WHEN {_is_in(coding, system)} THEN {literal(system)}" for system in systems)
    return f"CASE {cases} ELSE {literal(declared)} END"


def _is_in(coding: str, *systems: str) -> str:
    pattern = "|".join(dict.fromkeys(_ADDRESSES[system] for system in systems))
    return f"regexp_matches({coding}.system, {literal(pattern)}, 'i')"


def is_listed(coding: str, entries: Collection[str]) -> str:
    """Whatever its dots and letter case. This only picks a coding, and the list itself is applied later."""
    bare = sorted({entry.upper().replace(".", "") for entry in entries if entry != "*"})
    pattern = "|".join(re.escape(entry).replace(r"\*", ".*") for entry in bare)
    return f"regexp_full_match(upper(replace({coding}.code, '.', '')), {literal(pattern)})"
