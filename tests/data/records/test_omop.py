"""OMOP tables, small enough to work out by hand."""

import pytest

from hoofbeat.data.records.cohort import build_cohort
from hoofbeat.data.records.sql import files as files_module
from hoofbeat.errors import InputError
from tests.data.records.studies import table_of, write_study

CDM = {
    "PERSON.csv": """PERSON_ID,GENDER_CONCEPT_ID,YEAR_OF_BIRTH,MONTH_OF_BIRTH,DAY_OF_BIRTH,GENDER_SOURCE_VALUE
        1,8532,1970,1,1,
        2,0,1980,,,M
        3,8507,1950,2,3,""",
    "concept.csv": """concept_id,concept_name,concept_code
        30,Creatinine in serum,2160-0
        8840,mg per dL,mg/dL
        8749,umol per L,umol/L
        8749,umol per L,umol/L
        9191,Positive,10828004
        9189,Negative,260385009
        20,Cough,49727002""",
    "concept_ancestor.csv": "ancestor_concept_id,descendant_concept_id \n 10.0,10 \n 10.0,11",
    "condition_occurrence.csv": """person_id,condition_concept_id,condition_start_date
        1,11,2019-06-01
        1,20,2018-06-01
        2,0,2018-06-01""",
}
DRUGS = {
    "concept.csv": """concept_id,concept_name,concept_code,concept_class_id
        100,metformin,6809,Ingredient
        200,sitagliptin,593411,Ingredient
        101,metformin 500 MG,1,Clinical Drug
        900,Drugs used in diabetes,A10,ATC 2nd""",
    "drug_exposure.csv": """person_id,drug_concept_id,drug_exposure_start_date
        1,101,2018-01-01
        1,100,2018-02-01
        2,301,2018-01-01
        3,777,2018-01-01""",
}
HIERARCHY = "ancestor_concept_id,descendant_concept_id \n 10,11 \n 100,101 \n 100,301 \n 200,301 \n 900,101"


def study(tables=None, omop="cdm", case=10, **keys):
    files = {f"cdm/{name}": text for name, text in (CDM | (tables or {})).items() if text is not None}
    return write_study(
        files, omop=omop, cases={"of": {"condition_occurrence": case}}, index="2019-01-01", horizon="1y", **keys
    )


def cohort_of(*args, **keys):
    return build_cohort(study(*args, **keys))[0]


def test_one_hospital_can_be_named():
    assert set(cohort_of(omop={"path": "cdm", "site_name": "St Mary's"}).rows["site"]) == {"St Mary's"}


def results(table, columns, *values):
    """One result of concept 30 for each person."""
    rows = [f"{person},30,2018-06-01,{value}" for person, value in enumerate(values, 1)]
    return {f"{table}.csv": "\n".join([f"person_id,{table}_concept_id,{table}_date,{columns}", *rows])}


def warnings_of(cohort):
    return [note.text for note in cohort.notes if note.level == "warning"]


def test_people_with_deaths_and_periods_and_cases_by_descendants():
    periods = "\n".join(f"{person},2000-01-01,2022-01-01" for person in (1, 2, 3, 4, 5))
    tables = {
        "device_exposure.csv": "person_id,device_concept_id,device_exposure_start_date",
        "death.csv": "person_id,death_date,death_datetime \n 3,,2018-01-01 10:00:00",
        "observation_period.csv": f"person_id,observation_period_start_date,observation_period_end_date \n {periods}",
    }
    cohort, rules = build_cohort(study(tables))
    assert cohort.outcome.tolist() == [1, 0]
    assert table_of(cohort).filter(["age", "sex", "condition_occurrence:20"]).to_numpy().tolist() == [
        [49, "female", 1],
        [38.5, "male", 0],
    ]
    assert rules.cases.of == {"condition_occurrence": ("10", "11")}
    assert [(one.read, one.used) for one in cohort.accounts if one.source == "observation_period"] == [(5, 3)]
    with pytest.raises(InputError, match="no cases"):
        cohort_of(omop={"path": "cdm", "descendants": False})


def test_a_death_with_no_date_does_not_pass_for_alive():
    with pytest.raises(InputError, match="date"):
        cohort_of({"death.csv": "person_id,death_date,cause_concept_id \n 3,,0"})


def test_descendants_are_never_silently_missed():
    with pytest.raises(InputError, match="no concept_ancestor table"):
        cohort_of({"concept_ancestor.csv": None}, case=11)


@pytest.mark.parametrize("content", ["ancestor_concept_id,descendant_concept_id", ""])
def test_an_empty_concept_ancestor_is_called_empty(content):
    cohort = cohort_of({"concept_ancestor.csv": content}, case=11)
    assert cohort.outcome.tolist() == [1, 0, 0]
    assert [text for text in warnings_of(cohort) if "concept_ancestor table is empty" in text]


def test_a_preliminary_diagnosis_makes_no_case():
    conditions = """person_id,condition_concept_id,condition_start_date,condition_status_concept_id
        1,11,2019-06-01,32893
        2,11,2019-06-01,32899
        3,11,2019-06-01,0"""
    assert cohort_of({"condition_occurrence.csv": conditions}).outcome.tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("table", "columns", "values", "expected"),
    [
        ("measurement", "value_as_number,value_as_concept_id", [",9191", ",9189", ",9189"], [1, 0, 0]),
        ("observation", "value_as_concept_id", ["4188540", "4188539", "4188540"], [0, 1, 0]),
        ("observation", "value_as_number,value_as_concept_id", ["23,", "21,0", "11,"], [23, 21, 11]),
        ("observation", "value_as_string", ["yes", "no", "no"], [1, 0, 0]),
        ("measurement", "value_as_concept_id,value_source_value", ["0,NEG", "0,POS", "0,NEG"], [0, 1, 0]),
        ("measurement", "value_as_number,value_source_value", [",-2.7", "1.5,1.5", ",>3"], [-2.7, 1.5, 3]),
    ],
)
def test_a_result_keeps_its_value_in_whichever_column_it_is(table, columns, values, expected):
    names = {"concept.csv": CDM["concept.csv"].replace("Creatinine in serum,2160-0", "A test,x")}
    assert table_of(cohort_of(results(table, columns, *values) | names))[f"{table}:30:last"].tolist() == expected


def test_a_result_is_censored_by_its_operator_or_by_its_sign_as_written():
    columns = "operator_concept_id,value_as_number,unit_concept_id,value_source_value"
    tables = results("measurement", columns, "4171756,0.5,8840,", "0,0.5,8840,<0.5", "4172703,0.5,8840,0.5")
    cohort = cohort_of(tables, variables={"creatinine": {"censored": "half"}})
    assert table_of(cohort)["measurement:30:last"].tolist() == [0.25, 0.25, 0.5]


@pytest.mark.parametrize("largest", [0, files_module.LARGEST_READ_WHOLE])
@pytest.mark.parametrize("names", [('"Low dose', 'Needle 1/2"'), ('"Barking" cough', '"open'), ('5" by 2', "a, b")])
def test_a_vocabulary_download_is_read_whole_at_any_size(monkeypatch, largest, names):
    monkeypatch.setattr(files_module, "LARGEST_READ_WHOLE", largest)
    concepts = f"""concept_id\tconcept_name\tconcept_code
        20\t{names[0]}\t1
        30\tCreatinine\t2160-0
        8840\tmg per dL\tmg/dL
        8749\tumol per L\tumol/L
        21\t{names[1]}\t2"""
    tables = results("measurement", "value_as_number,unit_concept_id", "1,8840", "176.8,8749", "3,8840")
    cohort = cohort_of(tables | {"concept.csv": concepts})
    assert table_of(cohort)["measurement:30:last"].tolist() == pytest.approx([88.4, 176.8, 265.2], rel=0.001)
    assert names[0] in {variable.label for variable in cohort.variables}


def test_units_that_the_vocabulary_lacks_are_not_mixed():
    tables = results("measurement", "value_as_number,unit_concept_id", "1,8840", "176.8,8749", "3,8840")
    cohort = cohort_of(tables | {"concept.csv": None}, max_unusable=0.5)
    assert table_of(cohort)["measurement:30:last"].fillna(-1).tolist() == [1, -1, 3]


def test_a_concept_that_the_vocabulary_repeats_does_not_repeat_records():
    cohort = cohort_of(results("observation", "value_as_number,unit_concept_id", "88,8749"))
    assert table_of(cohort)["observation:30:count"].tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    "links",
    [
        {"concept_ancestor.csv": HIERARCHY},
        {"drug_strength.csv": "drug_concept_id,ingredient_concept_id \n 101,100 \n 301,100 \n 301,200"},
    ],
)
def test_drugs_count_towards_their_ingredients(links):
    cohort = cohort_of(DRUGS | links)
    assert table_of(cohort).filter(regex="drug.*count").to_dict("list") == {
        "drug_exposure:100:count": [2, 1, 0],
        "drug_exposure:200:count": [0, 1, 0],
        "drug_exposure:777:count": [0, 0, 1],
    }
    assert {one.name: one.label for one in cohort.variables}["drug_exposure:200"] == "sitagliptin"


def test_a_model_of_products_keeps_them_where_there_are_ingredients():
    before, rules = build_cohort(study(DRUGS))
    after, _ = build_cohort(study(DRUGS | {"concept_ancestor.csv": HIERARCHY}), rules=rules)
    assert table_of(after)["drug_exposure:100"].tolist() == [1, 0, 0]
    assert table_of(after).equals(table_of(before))


def test_a_model_of_ingredients_is_refused_where_they_cannot_be_found():
    _, rules = build_cohort(study(DRUGS | {"concept_ancestor.csv": HIERARCHY}))
    with pytest.raises(InputError, match="ingredient"):
        build_cohort(study(DRUGS), rules=rules)


def test_numbered_files_are_one_table_and_no_other_file_is_passed_over():
    header = "person_id,drug_concept_id,drug_exposure_start_date \n"
    cohort = cohort_of(
        {
            "drug_exposure_000.csv": f"{header} 1,5,2018-01-01",
            "drug_exposure_001.csv": f"{header} 2,5,2018-01-01",
            "condition_occurrence_more.csv": CDM["condition_occurrence.csv"],
            "specimen.csv": "person_id,specimen_id \n 1,1 \n 2,2",
        }
    )
    assert table_of(cohort)["drug_exposure:5"].tolist() == [1, 1, 0]
    unused = {one.source: one.read for one in cohort.accounts if "this table is not read" in one.left_out}
    assert unused == {"condition_occurrence_more": 3, "specimen": 2}
    assert [text for text in warnings_of(cohort) if text.startswith("condition_occurrence_more.csv is not read")]
