"""OMOP tables and FHIR resources, small enough to work out by hand."""

import json

import pytest

from hoofbeat.data.records.cohort import build_cohort
from hoofbeat.data.records.sql import files as files_module
from hoofbeat.errors import InputError
from tests.data.records.studies import table_of, write_study

OMOP = {
    "cdm/PERSON.csv": """PERSON_ID,GENDER_CONCEPT_ID,YEAR_OF_BIRTH,MONTH_OF_BIRTH,DAY_OF_BIRTH
        1,8532,1970,1,1
        2,8507,1980,,
        3,8507,1950,2,3""",
    "cdm/device_exposure.csv": "person_id,device_concept_id,device_exposure_start_date",
    "cdm/death.csv": "person_id,death_date \n 3,2018-01-01",
    "cdm/observation_period.csv": "person_id,observation_period_start_date,observation_period_end_date \n"
    + "\n".join(f"{person},2000-01-01,2022-01-01" for person in (1, 2, 3, 4, 5)),
    "cdm/concept.csv": """concept_id,concept_name,concept_code
        30,Creatinine in serum,2160-0
        8840,mg per dL,mg/dL
        20,Cough,49727002""",
    "cdm/concept_ancestor.csv": "ancestor_concept_id,descendant_concept_id \n 10.0,10 \n 10.0,11",
    "cdm/condition_occurrence.csv": """person_id,condition_concept_id,condition_start_date
        1,11,2019-06-01
        1,20,2018-06-01
        2,0,2018-06-01""",
    "cdm/measurement.csv": """
        person_id,measurement_concept_id,measurement_date,operator_concept_id,value_as_number,unit_concept_id
        2,30,2018-06-01,4171756,0.5,8840""",
}
DESIGN = {"index": "2019-01-01", "horizon": "1y"}


def test_omop_tables_with_descendants_deaths_and_periods():
    keys = {"cases": {"of": {"condition_occurrence": 10}}, "variables": {"creatinine": {"censored": "half"}}} | DESIGN
    cohort, rules = build_cohort(write_study(OMOP, omop="cdm", **keys))
    table = table_of(cohort)
    assert cohort.outcome.tolist() == [1, 0]
    assert table[["age", "sex", "condition_occurrence:20"]].to_numpy().tolist() == [
        [49, "female", 1],
        [38.5, "male", 0],
    ]
    assert table.loc["2", "measurement:30:last"] == 0.25
    assert rules.cases.of == {"condition_occurrence": ("10", "11")}
    assert [note.count for note in cohort.notes if "belong to nobody" in note.text] == [2]
    with pytest.raises(InputError, match="no cases"):
        build_cohort(write_study(omop={"path": "cdm", "descendants": False}, **keys))


def test_descendants_are_never_silently_missed():
    tables = {name: text for name, text in OMOP.items() if "ancestor" not in name}
    with pytest.raises(InputError, match="no concept_ancestor table"):
        build_cohort(write_study(tables, omop="cdm", cases={"of": {"condition_occurrence": 11}}, **DESIGN))


def lines(kind, *resources):
    return "\n".join(json.dumps({"resourceType": kind} | resource) for resource in resources)


def coded(*pairs):
    return {"coding": [{"system": f"http://example.org/{system}", "code": code} for system, code in pairs]}


def test_fhir_resources_with_several_codings_components_and_withdrawals():
    first, second = {"subject": {"reference": "Patient/a"}}, {"subject": {"reference": "urn:uuid:b"}}
    diabetes = {"code": coded(("snomed", "44054006"), ("icd-10-cm", "E11.9")), "recordedDate": "2019-03-01"}
    pressure = {"code": coded(("loinc", "8480-6")), "valueQuantity": {"value": 120, "code": "mm[Hg]"}}
    files = {
        "bulk/1.Patient.ndjson": lines(
            "Patient",
            {"id": "a", "gender": "female", "birthDate": "1970-01-01"},
            {"id": "b", "gender": "male", "birthDate": "1980", "deceasedBoolean": False},
            {"id": "c", "gender": "male", "birthDate": "1980", "deceasedDateTime": "2010-01-01T10:00:00Z"},
        ),
        "bulk/Condition.ndjson": lines(
            "Condition", first | diabetes, second | diabetes | {"verificationStatus": coded(("status", "refuted"))}
        ),
        "bulk/Observation.000.ndjson": lines(
            "Observation",
            first
            | {
                "code": coded(("loinc", "55284-4")),
                "effectiveDateTime": "2018-12-31T23:00:00-05:00",
                "component": [pressure],
            },
            second | pressure | {"effectiveDateTime": "2019-01-01T00:30:00+02:00"},
        ),
        "bulk/Medication.ndjson": lines("Medication", {"id": "m", "code": coded(("rxnorm", "860975"))}),
        "bulk/MedicationRequest.ndjson": lines(
            "MedicationRequest",
            second | {"medicationReference": {"reference": "Medication/m"}, "authoredOn": "2018-05-01"},
        ),
    }
    sources = {
        "Condition": {"system": "icd10"},
        "Observation": {"features": "last"},
        "MedicationRequest": {"features": "count"},
    }
    keys = {"fhir": {"path": "bulk", "sources": sources}, "cases": {"of": {"Condition": "E11*"}}} | DESIGN
    cohort, _ = build_cohort(write_study(files, **keys))
    assert cohort.outcome.tolist() == [1, 0]
    assert table_of(cohort).drop(columns="sex").fillna(-1).to_dict("list") == {
        "age": [49, 38.5],
        "Observation:8480-6:last": [120, -1],
        "MedicationRequest:860975:count": [0, 1],
    }
    with pytest.raises(InputError, match=r"Cannot read .*Condition.ndjson, line") as error:
        build_cohort(write_study({"bulk/Condition.ndjson": files["bulk/Condition.ndjson"] + '\n{"SECRET": '}, **keys))
    assert "SECRET" not in str(error.value)


def test_a_large_vocabulary_download_with_tabs_and_bare_quotation_marks(monkeypatch):
    monkeypatch.setattr(files_module, "LARGEST_READ_WHOLE", 0)
    tables = OMOP | {
        "cdm/concept.csv": 'concept_id\tconcept_name\tconcept_code \n 20\t"Barking" cough\t1 \n 21\t"open\t2'
    }
    cohort, _ = build_cohort(write_study(tables, omop="cdm", cases={"of": {"condition_occurrence": 10}}, **DESIGN))
    assert '"Barking" cough' in {variable.label for variable in cohort.variables}
