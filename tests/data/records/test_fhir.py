"""FHIR resources, few enough to work out by hand."""

import json
import random
from collections import Counter
from pathlib import Path

import pytest

from hoofbeat.data.records.cohort import build_cohort
from hoofbeat.errors import InputError
from tests.data.records.studies import table_of, write_study

ICD10, SNOMED, LOINC = "http://hl7.org/fhir/sid/icd-10-cm", "http://snomed.info/sct", "http://loinc.org"
RXNORM, OID = "http://www.nlm.nih.gov/research/umls/rxnorm", "urn:oid:2.16.840.1.113883.6"
BY_ICD10 = {"Condition": {"system": "icd10"}}


def coded(*pairs):
    return {"coding": [{"system": system, "code": code} for system, code in pairs]}


def resource(kind, who, **elements):
    return {"resourceType": kind, "subject": {"reference": f"Patient/{who}"}} | elements


def patient(who, **elements):
    return {"resourceType": "Patient", "id": who, "gender": "male", "birthDate": "1980"} | elements


def diagnosis(who, **elements):
    return resource("Condition", who, code=coded((ICD10, "E22.0")), recordedDate="2019-06-01") | elements


def observation(who, **elements):
    return resource("Observation", who, code=coded((LOINC, "1-8")), effectiveDateTime="2018-06-01") | elements


def order(who, **elements):
    return resource("MedicationRequest", who, status="active", intent="order", authoredOn="2018-06-01") | elements


def drug(code):
    return coded((RXNORM, code))


def write(name, resources):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("".join(f"{json.dumps(one)}\n" for one in resources))


def cohort_of(*resources, people=None, sources=None, **keys):
    """Of the patients a, b and c, of whom a is a case."""
    resources = [*(people or map(patient, "abc")), diagnosis("a"), *resources]
    for kind in {one["resourceType"] for one in resources}:
        write(f"bulk/{kind}.ndjson", [one for one in resources if one["resourceType"] == kind])
    design = {"cases": {"of": {"Condition": "E22.0"}}, "index": "2019-01-01", "horizon": "1y"} | keys
    return build_cohort(write_study(fhir={"path": "bulk", "sources": sources}, **design))[0]


def column(cohort, name):
    """With -1 for a missing value."""
    return table_of(cohort)[name].fillna(-1).tolist()


def account(cohort, source):
    return next(one for one in cohort.accounts if one.source == source)


def ratio(above, below):
    return {"valueRatio": {"numerator": above, "denominator": below}}


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({"valueCodeableConcept": coded((SNOMED, "10828004"))}, {"valueCodeableConcept": {"text": "Negative"}}, [1, 0]),
        ({"valueBoolean": False}, {"valueBoolean": True}, [0, 1]),
        ({"interpretation": [coded(("", "DET"))]}, {"interpretation": [coded(("", "ND"))]}, [1, 0]),
        (ratio({"value": 1.0}, {"value": 80}), ratio({"value": 1}, {"value": 640, "comparator": ">"}), [80, 640]),
        (
            ratio({"value": 30, "code": "mg"}, {"value": 2, "code": "g"}),
            {"valueQuantity": {"value": 7, "code": "mg/g"}},
            [15, 7],
        ),
        ({"valueString": ">200"}, {"valueInteger": 4}, [200, 4]),
        ({"valueRange": {"low": {"value": 50}}}, {"valueQuantity": {"value": 3, "comparator": "<"}}, [50, 3]),
        ({"valueInteger": 4}, {"valueCodeableConcept": coded(("http://hl7.org/fhir/v3/NullFlavor", "MSK"))}, [4, -1]),
    ],
)
def test_a_result_keeps_its_value_in_every_form(first, second, expected):
    assert column(cohort_of(observation("a", **first), observation("b", **second)), "Observation:1-8:last") == [
        *expected,
        -1,
    ]


@pytest.mark.parametrize(
    ("code", "quantities", "expected"),
    [
        ("6301-6", [{"value": 1.1, "code": "1"}, {"value": 2.5, "code": "{INR}"}, {"value": 3}], [1.1, 2.5, 3]),
        (
            "4544-3",
            [{"value": 40, "code": "%"}, {"value": 0.45, "code": "1"}, {"value": 42, "unit": "%"}],
            [0.4, 0.45, 0.42],
        ),
        ("2160-0", [{"value": 1, "code": "258797006", "system": SNOMED, "unit": "mg/dL"}] * 3, [1, 1, 1]),
    ],
)
def test_one_test_in_several_spellings_of_its_unit_is_one_column(code, quantities, expected):
    results = (
        observation(who, code=coded((LOINC, code)), valueQuantity=one)
        for who, one in zip("abc", quantities, strict=True)
    )
    assert column(cohort_of(*results), f"Observation:{code}:last") == pytest.approx(expected)


def test_components_are_results_and_a_time_keeps_its_own_clock():
    pressure = {"code": coded(("local", "bp"), (LOINC, "8480-6")), "valueQuantity": {"value": 120, "code": "mm[Hg]"}}
    cohort = cohort_of(
        observation("a", effectiveDateTime="2018-12-31T23:00:00-05:00", component=[pressure]),
        observation("b", effectiveDateTime="2019-01-01T00:30:00+02:00", **pressure),
    )
    assert column(cohort, "Observation:8480-6:last") == [120, -1, -1]
    accounts = [(one.read, one.unit, one.used) for one in cohort.accounts if one.source == "Observation"]
    assert accounts == [(2, "resource", 2), (3, "record", 1)]  # the panel itself has no result


@pytest.mark.parametrize(
    ("times", "is_known"),
    [
        ({"effectiveDateTime": "2020-01-01T09:00:00Z", "issued": "2020-01-04T09:00:00Z"}, False),
        ({"effectiveDateTime": "2020-01-01T09:00:00Z", "issued": "2020-01-01T11:00:00.250Z"}, True),
        ({"effectiveDateTime": "2020-01-02T07:00:00+10:00", "issued": "2020-01-01T23:00:00Z"}, False),
        ({"effectiveDateTime": "2020-01-02T06:00:00-05:00", "issued": "2020-01-02T12:00:00Z"}, True),
        ({"effectivePeriod": {"start": "2020-01-01T09:00:00Z", "end": "2020-01-02T09:00:00Z"}}, False),
    ],
)
def test_a_result_counts_only_once_it_was_issued(times, is_known):
    stays = [
        resource("Encounter", who, period={"start": "2020-01-01T08:00:00Z"}, **{"class": {"code": "IMP"}})
        for who in "bc"
    ]
    cohort = cohort_of(
        *stays,
        diagnosis("b", recordedDate="2020-01-05"),
        observation("b", valueInteger=1),
        observation("c", valueInteger=2, effectiveDateTime=None) | times,
        index={"first": {"Encounter": "IMP"}, "landmark": "24h"},
    )
    assert column(cohort, "Observation:1-8:last") == [1, 2 if is_known else -1]


def test_the_last_result_is_the_last_drawn_whenever_each_was_issued():
    cohort = cohort_of(
        observation("a", valueInteger=1, effectiveDateTime="2018-06-01", issued="2018-09-01T10:00:00Z"),
        observation("a", valueInteger=2, effectiveDateTime="2018-07-01", issued="2018-07-01T10:00:00Z"),
    )
    assert column(cohort, "Observation:1-8:last") == [2, -1, -1]


@pytest.mark.parametrize(("died", "people"), [("2021-03", 3), ("2021", 3), ("2018-03", 2)])
def test_a_death_may_be_a_month_or_a_year(died, people):
    everyone = [patient("a", deceasedBoolean=False), patient("b", deceasedDateTime=died), patient("c")]
    assert len(cohort_of(people=everyone)) == people


def test_a_record_of_a_month_or_a_year_is_a_feature_only_once_that_has_passed():
    cough = {"code": coded((ICD10, "R05"))}
    cohort = cohort_of(
        diagnosis("a", recordedDate="2019-02", **cough),
        diagnosis("b", recordedDate="2019", **cough),
        diagnosis("c", recordedDate="2018", **cough),
        diagnosis("c", recordedDate="2019-07"),
        index="2019-03-01",
    )
    assert (column(cohort, "Condition:R05"), cohort.outcome.tolist()) == ([1, 0, 1], [1, 0, 1])


def test_only_a_diagnosis_that_stands_makes_a_case():
    states = ["differential", "provisional", "unconfirmed", "refuted", "entered-in-error"]
    doubted = [diagnosis("b", verificationStatus=coded((SNOMED, "1"), ("", state))) for state in states]
    cohort = cohort_of(*doubted, diagnosis("c", verificationStatus=coded(("", "confirmed"))))
    assert cohort.outcome.tolist() == [1, 0, 1]
    assert account(cohort, "Condition").left_out["the diagnosis is provisional, differential or unconfirmed"] == 3


def test_a_drug_that_was_not_given_is_no_exposure():
    metformin = {"medicationCodeableConcept": drug("6809")}
    withheld = [
        {"doNotPerform": True},
        {"status": "draft"},
        {"intent": "proposal"},
        {"intent": "plan"},
        {"status": "cancelled"},
    ]
    given = {"effectiveDateTime": "2018-06-01"} | metformin
    cohort = cohort_of(
        order("a", status="stopped", doNotPerform=False, **metformin),
        *(order("b", **metformin, **why) for why in withheld),
        order("c", intent="plan", reportedBoolean=True, **metformin),
        *(
            resource("MedicationAdministration", who, status=state, **given)
            for who, state in [("a", "completed"), ("b", "not-done")]
        ),
        *(
            resource("MedicationStatement", who, status=state, **given)
            for who, state in [("a", "active"), ("b", "not-taken")]
        ),
    )
    assert column(cohort, "MedicationRequest:6809") == [1, 0, 1]
    assert column(cohort, "MedicationAdministration:6809") == column(cohort, "MedicationStatement:6809") == [1, 0, 0]


def test_a_drug_is_found_in_a_medication_that_is_contained_referred_to_or_mixed():
    def medication(name, **elements):
        return {"resourceType": "Medication", "id": name} | elements

    def mixture(first):
        parts = [{"itemReference": {"reference": first}}, {"itemCodeableConcept": drug("2")}]
        return medication("mix", ingredient=[*parts, {"itemCodeableConcept": drug("3"), "isActive": False}])

    plain = medication("plain", code=drug("1"))
    cohort = cohort_of(
        plain,
        mixture("Medication/plain"),
        order("a", medicationReference={"reference": "#plain"}, contained=[medication("plain", code=drug("2"))]),
        order("b", medicationReference={"reference": "Medication/plain"}),
        order("b", medicationReference={"reference": "Medication/mix"}),
        order("c", medicationReference={"reference": "#mix"}, contained=[plain, mixture("#plain")]),
        order("c", medicationReference={"reference": "Medication/absent"}),
    )
    assert table_of(cohort).filter(like=":count").to_dict("list") == {
        "MedicationRequest:1:count": [0, 2, 1],
        "MedicationRequest:2:count": [1, 1, 1],
    }
    assert (account(cohort, "MedicationRequest").read, account(cohort, "MedicationRequest").used) == (5, 4)


def test_an_encounter_is_coded_by_its_type_or_else_its_class():
    stay = {"class": {"code": "IMP"}, "period": {"start": "2018-01-01"}}
    cohort = cohort_of(
        resource("Encounter", "a", **stay),
        resource("Encounter", "b", type=[{"text": "Stay"}, coded((SNOMED, "32485007"))], **stay),
        resource("Encounter", "c", status="planned", **stay),
    )
    assert (column(cohort, "Encounter:IMP"), column(cohort, "Encounter:32485007")) == ([1, 0, 0], [0, 1, 0])


@pytest.mark.parametrize("system", [f"{OID}.90", f"{OID}.3", "http://example.org/CodeSystem/diagnosis-icd10", None])
def test_a_system_is_known_under_any_of_its_names(system):
    both = coded((SNOMED, "74107003"), (system, "E220"))
    assert cohort_of(diagnosis("b", code=both), sources=BY_ICD10).outcome.tolist() == [1, 1, 0]


def test_loinc_is_preferred_under_its_oid_too():
    cohort = cohort_of(observation("a", code=coded(("local", "7"), (f"{OID}.1", "1-8")), valueInteger=5))
    assert column(cohort, "Observation:1-8:last") == [5, -1, -1]


@pytest.mark.parametrize("sources", [None, BY_ICD10])
def test_the_order_of_codings_loses_no_case(sources):
    later = coded((SNOMED, "74107003"), (ICD10, "D35.2"), (ICD10, "E22.0"))
    assert cohort_of(diagnosis("b", code=later), sources=sources).outcome.tolist() == [1, 1, 0]


def test_a_case_under_a_system_that_is_not_known_stops_the_run():
    with pytest.raises(InputError, match="remove `system`"):
        cohort_of(diagnosis("b", code=coded(("urn:oid:1.2.3", "E22.0"))), sources=BY_ICD10, max_bad_records=1)


def test_a_diagnosis_with_no_date_is_from_the_end_of_its_encounter():
    def during(who, code, start, end, **elements):
        stay = resource("Encounter", who, id=who, period={"start": start, "end": end})
        link = {"encounter": {"reference": f"Encounter/{who}"}, "recordedDate": None}
        return stay, diagnosis(who, code=coded((ICD10, code)), **link, **elements)

    cohort = cohort_of(
        *during("a", "R05", "2018-12-01", "2018-12-05"),
        *during("b", "E22.0", "2018-12-30", "2019-01-05"),
        *during("c", "R05", "2019-02-01", "2019-02-05", onsetDateTime="2015-01-01"),
        sources=BY_ICD10,
    )
    assert (column(cohort, "Condition:R05"), cohort.outcome.tolist()) == ([1, 0, 0], [1, 1, 0])


@pytest.mark.parametrize(
    ("subject", "is_patient"),
    [
        ({"reference": "Group/b"}, False),
        ({"reference": "https://example.org/fhir/Device/b/_history/2"}, False),
        ({"reference": "urn:uuid:b", "type": "Location"}, False),
        ({"reference": "urn:uuid:b"}, True),
        ({"reference": "https://example.org/fhir/Patient/b/_history/2"}, True),
    ],
)
def test_only_a_reference_to_a_patient_is_a_patient(subject, is_patient):
    assert cohort_of(diagnosis("b", subject=subject)).outcome.tolist() == [1, is_patient, 0]


def test_a_merged_patient_is_one_person():
    def replaced(who, by):
        return patient(who, link=[{"type": "replaced-by", "other": {"reference": f"Patient/{by}"}}])

    cohort = cohort_of(diagnosis("x"), people=[*map(patient, "abc"), replaced("x", "y"), replaced("y", "c")])
    assert (cohort.rows["patient"].tolist(), cohort.outcome.tolist()) == (["a", "b", "c"], [1, 0, 1])


def test_overlapping_exports_count_a_resource_once_in_its_latest_version():
    cough = diagnosis("c", id="2", code=coded((ICD10, "R05")), recordedDate="2018-01-01")
    first = diagnosis("b", id="1", meta={"lastUpdated": "2019-06-01T10:00:00+02:00"})
    corrected = first | {"meta": {"lastUpdated": "2019-06-01T09:00:00Z"}, "verificationStatus": coded(("", "refuted"))}
    write("bulk/later/part-0.ndjson", [corrected, cough])
    cohort = cohort_of(first, cough, cough | {"subject": {"reference": "Patient/a"}})
    assert (cohort.outcome.tolist(), column(cohort, "Condition:R05:count")) == ([1, 0, 0], [1, 0, 1])


def test_files_that_are_not_ndjson_get_a_warning_that_names_no_one():
    write("bulk/Ada_Smith.xml", ["<Bundle/>"])
    (warning,) = [note.text for note in cohort_of().notes if "NDJSON" in note.text and note.level == "warning"]
    assert "1 .xml file" in warning
    assert "Ada" not in warning


def test_a_damaged_file_is_named_and_not_quoted():
    write("bulk/more.ndjson", [])
    Path("bulk/more.ndjson").write_text(f'{json.dumps(diagnosis("b"))}\n{{"SECRET": ')
    with pytest.raises(InputError, match=r"Cannot read .*more.ndjson, line") as error:
        cohort_of()
    assert "SECRET" not in str(error.value)


@pytest.mark.parametrize("seed", range(3))
def test_every_resource_is_accounted_for_whichever_file_holds_it(seed):
    draw = random.Random(seed)
    makers = [
        lambda who: observation(
            who, valueInteger=1, component=[{"code": coded((LOINC, "2-6")), "valueInteger": 2}] * draw.randrange(3)
        ),
        lambda who: order(who, medicationCodeableConcept=drug("1")),
        lambda who: diagnosis(who, code=coded((ICD10, "R05")), recordedDate="2018-01"),
        lambda who: resource("CarePlan", who),
    ]
    faults = [{}, {}, {"status": "entered-in-error"}, {"subject": {"reference": "Group/a"}}, {"code": None}]
    resources = [draw.choice(makers)(draw.choice("abc")) | draw.choice(faults) for _ in range(60)]
    for part, name in enumerate(["MimicObservationED.ndjson", "1.Patient.jsonl", "export.json"]):
        write(f"bulk/{name}", resources[part::3])
    cohort = cohort_of()
    written = Counter(one["resourceType"] for one in resources) + Counter(Patient=3, Condition=1)
    assert {one.source.replace("people", "Patient"): one.read for one in reversed(cohort.accounts)} == written
    in_error = [one for one in resources if one["resourceType"] == "Observation" and "status" in one]
    assert account(cohort, "Observation").left_out.get("it was entered in error", 0) == len(in_error)
