import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from hoofbeat.data.harmonising import harmonise
from hoofbeat.data.harmonising.rules import Rules
from hoofbeat.errors import InputError
from tests.data.extracts.studies import cohort_of, counted_in, read, refusal, table

NAN = np.nan


def values(cohort, name, rows):
    return cohort.features.dense[name][:rows].tolist()


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("bound", [12.5, 10, 0.001, 100]), ("half", [12.5, 5, 0.0005, 100]), ("missing", [12.5, NAN, NAN, NAN])],
)
def test_censored_results_follow_the_declared_rule_and_are_counted(tmp_path, rule, expected):
    rows = table(4, marker=["12.5", "<10 IU/mL", "< 0.001", ">100"])
    cohort = cohort_of(tmp_path, f"variables: {{marker: {{censored: {rule}}}}}", a=rows)
    assert_allclose(values(cohort, "marker", 4), expected)
    assert (counted_in(cohort.notes, "(<)"), counted_in(cohort.notes, "(>)")) == (2, 1)


def test_words_among_numbers_need_a_scale(tmp_path):
    rows = table(10, dipstick=["NEG", "TR", "MOD", "100", None])
    assert "scale: {mod: ..., tr: ...}" in refusal(tmp_path, a=rows)
    cohort = cohort_of(tmp_path, "variables: {dipstick: {scale: {neg: 0, Tr: 15, MOD: 50}}}", a=rows)
    assert_allclose(values(cohort, "dipstick", 5), [0, 15, 50, 100, NAN])
    cohort = cohort_of(tmp_path, "variables: {dipstick: {scale: {NEG: 0, TR: 15}}}", a=rows)
    assert counted_in(cohort.notes, "(mod)") == 2


def test_grades_and_titres(tmp_path):
    cohort = cohort_of(
        tmp_path, a=table(grade=["NEG", "tr", "2+", "+++", "-"], ana=["neg", "1:80", "1:320", "<1:40", ""])
    )
    assert_allclose(values(cohort, "grade", 5), [0, 0.5, 2, 3, np.nan])
    assert_allclose(values(cohort, "ana", 5), [0, 80, 320, 40, NAN])


def test_units_in_cells_and_a_cell_without(tmp_path):
    rows = table(4, CRP=["4 mg/dL", "40 mg/L", "40 MG/L", "40"])
    cohort = cohort_of(tmp_path, a=rows)
    assert_allclose(values(cohort, "CRP", 4), [40, 40, 40, NAN])
    assert counted_in(cohort.notes, "without a unit, in a variable") == 1
    assert values(cohort_of(tmp_path, "", {"a": "units: {crp: mg/dL}"}, a=rows), "CRP", 4) == [40, 40, 40, 400]
    assert values(cohort_of(tmp_path, "variables: {CRP: {unit: mg/L}}", a=rows), "CRP", 4) == [40] * 4


@pytest.mark.parametrize(
    ("columns", "entry"),
    [
        ({"Crea (mg/dL)": [1.2, 1]}, ""),
        ({"creatinine_mg_dl": [1.2, 1]}, ""),
        ({"SCr": [1.2, 1]}, "units: {creatinine: mg/dL}"),
        ({"KR": [1.2, 1]}, "rename: {kr: creatinine}, units: {creatinine: mg/dL}"),
        ({"crea": [1.2, 88.4], "crea_unit": ["MG/DL", "µmol/l"]}, ""),
        ({"crea": [1.2, 88.4], "unit": ["mg/dL", None]}, "units: {crea: unit}"),
    ],
)
def test_wherever_the_unit_is_declared(tmp_path, columns, entry):
    cohort = cohort_of(tmp_path, "variables: {creatinine: {unit: umol/L}}", {"a": entry}, a=table(**columns))
    assert cohort.features.names == ["age", "creatinine"]
    assert_allclose(values(cohort, "creatinine", 2), [106.08, 88.4], rtol=1e-3)


def test_without_a_unit_only_what_no_usual_unit_allows_is_impossible(tmp_path):
    rows = table(20, creatinine=[1.1, 90, 99999, -1] + [1] * 16)
    cohort = cohort_of(tmp_path, a=rows)
    assert_allclose(values(cohort, "creatinine", 4), [1.1, 90, NAN, NAN])
    assert counted_in(cohort.notes, "impossible") == 2
    assert_allclose(
        values(cohort_of(tmp_path, "variables: {creatinine: {unit: mg/dL}}", a=rows), "creatinine", 2), [1.1, NAN]
    )
    assert values(cohort_of(tmp_path, "variables: {creatinine: {min: -1, max: 1e6}}", a=rows), "creatinine", 4)[2:] == [
        99999,
        -1,
    ]


def test_the_study_adds_an_analyte(tmp_path):
    keys = "variables: {lithium: {unit: mmol/L, molar_mass: 6.94, aliases: [Li]}}"
    assert values(cohort_of(tmp_path, keys, a=table(**{"Li (mg/L)": [6.94]})), "lithium", 1) == pytest.approx([1])


def test_codes_and_ids_stay_text_and_distinct(tmp_path):
    codes = ["0117", "117", "042", "0042", "250.0", "250.00"]
    cohort = cohort_of(tmp_path, "patient: id", a=table(dx=codes, id=["007", "7"]))
    assert values(cohort, "dx", 6) == codes
    assert set(cohort.rows["patient"]) == {"007", "7"}


def test_categories_have_one_spelling(tmp_path):
    north = table(sex=["Male", " male", "FEMALE", "n/a"], stage=["1.0", "2.0", "9"])
    south = table(seed=1, SEX=["1", "2"], Stage=[1, 2])
    keys = "variables: {stage: {type: category, missing: [9]}}"
    dense = cohort_of(tmp_path, keys, {"b": "recode: {sex: {1: male, 2: female}}"}, a=north, b=south).features.dense
    assert dense["sex"].value_counts().to_dict() == {"male": 60, "female": 45}
    assert dense["stage"].value_counts().to_dict() == {"1": 50, "2": 50}


def test_derived_columns(tmp_path):
    keys = """
ignore: [wbc_birth, dx]
derive:
  change: {change: [WBC birth, wbc_onset]}
  rise: {difference: [wbc_birth, wbc_onset]}
  share: {ratio: [wbc_onset, age]}
  chapter: {part: dx, characters: [1, 3]}
"""
    rows = table(wbc_birth=[10, 0, None], wbc_onset=[15, 3, 4], dx=["E11.9", "I10", None])
    cohort, rules = read(tmp_path, keys, a=rows)
    assert cohort.features.names == ["age", "wbc_onset", "chapter", "change", "rise", "share"]
    assert_allclose(values(cohort, "change", 3), [0.5, NAN, NAN])
    assert_allclose(values(cohort, "rise", 3), [5, 3, NAN])
    assert_allclose(cohort.features.dense["share"], rows["wbc_onset"] / rows["age"])
    assert values(cohort, "chapter", 2) == ["E11", "I10"]
    few = rules.restricted_to(["change", "chapter"])
    assert [rule.name for rule in few.inputs] == ["wbc_birth", "wbc_onset", "dx"]
    assert harmonise(rows[:1], few).features.dense.to_dict("records") == [{"chapter": "E11", "change": 0.5}]


@pytest.fixture
def trained(tmp_path):
    rows = table(
        120,
        **{"Crea (mg/dL)": ["1.2", "<0.3", "106 umol/L", "?", "0.9", "1.1", "950", "1", "0.8", "1"]},
        smoker=["TRUE", "FALSE", ""],
        stage=["1", "2.0", "Three"],
        grade=["neg", "2+"],
    )
    rows.loc[0, "stage"] = "Zebra"
    keys = "variables: {creatinine: {unit: umol/L}}\ninclude: {age: {min: 1}}"
    cohort, rules = read(tmp_path, keys, a=rows)
    return rows, cohort, Rules.model_validate_json(rules.model_dump_json())


def test_one_row_a_batch_and_training_agree(trained):
    rows, cohort, rules = trained
    batch = harmonise(rows, rules)
    pd.testing.assert_frame_equal(batch.features.dense, cohort.features.dense)
    for row in range(30):
        alone = harmonise(rows[row : row + 1], rules)
        assert alone.features.dense.astype(object).equals(batch.features.take([row]).dense.astype(object))
        assert alone.row_notes[0] == batch.row_notes[row]
    assert [row for row in range(10) if batch.row_notes[row]] == [6]
    assert "zebra" not in rules.model_dump_json().lower()


@pytest.mark.parametrize("repeats", [1, 50])
@pytest.mark.parametrize("dtype", ["Int64", "float64", "category", object, "string", "int64[pyarrow]"])
def test_typed_frames(trained, dtype, repeats):
    typed = pd.DataFrame({"age": [45, None], "creatinine": [80, 90], "stage": [2, None]}, dtype="Int64").astype(dtype)
    typed["smoker"] = pd.array([True, None], dtype="boolean")
    found = harmonise(pd.concat([typed] * repeats), trained[2])
    assert found.features.dense.iloc[0].tolist()[:4] == [45, 80, 1, "2"]
    assert found.features.dense.iloc[1].isna().tolist() == [True, False, True, True, True]
    assert found.absent == ("grade",)
    assert not found.row_notes[0]


def test_doubts_name_the_variable_and_never_the_value(trained):
    found = harmonise(pd.DataFrame({"age": [0.123], "crea": ["secret"], "y": [None]}), trained[2])
    assert "creatinine: not a number" in found.row_notes[0]
    assert "age at least 1" in found.row_notes[0]
    assert "secret" not in str([found.row_notes, found.notes])
    assert found.outcome.isna().all()


def test_no_rows(trained):
    assert harmonise(trained[0][:0], trained[2]).features.dense.shape == (0, 5)


def test_a_column_is_never_taken_for_its_namesake(tmp_path):
    _, rules = read(tmp_path, a=table(glucose=[5.5, 6.1], Glu=[99, 110]))
    assert harmonise(pd.DataFrame({"Glu": [99]}), rules.restricted_to(["glucose"])).absent == ("glucose",)


def test_two_columns_for_one_variable_are_refused(trained):
    with pytest.raises(InputError, match="two columns"):
        harmonise(pd.DataFrame({"crea": [1], "SCr": [2]}), trained[2])


def test_a_packages_code_for_missing_is_no_number(tmp_path):
    cohort = cohort_of(tmp_path, a=table(20, x=[1.797e308, np.inf, *[0, 1.5] * 9]))
    assert_allclose(values(cohort, "x", 3), [NAN, NAN, 0])


def test_a_part_of_the_id_is_absent_without_the_id(tmp_path):
    keys = "patient: id\nderive: {clinic: {part: id, split: _}}"
    _, rules = read(tmp_path, keys, a=table(id=[f"{'abc'[n % 3]}_{n}" for n in range(60)]))
    assert harmonise(pd.DataFrame({"age": [50]}), rules).absent == ("clinic",)
    assert harmonise(pd.DataFrame({"age": [50], "id": ["b_7"]}), rules).features.dense["clinic"][0] == "b"
