import shutil
from pathlib import Path

import pandas as pd
import pytest

from hoofbeat.data.extracts.cohort import read_extracts
from hoofbeat.errors import InputError
from hoofbeat.study.loading import load_study
from tests.data.extracts.studies import counted_in

CIS = "cis-ms-mexico/conversion_predictors_of_clinically_isolated_syndrome_to_multiple_sclerosis.csv"


@pytest.fixture
def read(tmp_path, public_data):
    def read(file, keys, entry=""):
        (tmp_path / "s.yaml").write_text(f"name: s\nextracts: [{{path: {public_data / file}, {entry}}}]\n{keys}")
        return read_extracts(load_study(tmp_path / "s.yaml"))[0]

    return read


def test_the_cis_leaks_come_in_one_message_whose_line_settles_them(read):
    keys = "outcome: {column: group, positive: 1}\n"
    with pytest.raises(InputError) as raised:
        read(CIS, keys)
    line = str(raised.value).split("`")[-2]
    assert line == 'ignore: [Initial_EDSS, Final_EDSS, "Unnamed: 0"]'
    from_csv = read(CIS, keys + line)
    from_workbook = read("cis-ms-mexico/Mexican.xlsx", keys + "ignore: [Patient, Initial_EDSS, Final_EDSS]")
    assert from_csv.outcome.sum() == 125
    assert (
        from_csv.features.dense.fillna(-1).to_numpy().tolist()
        == from_workbook.features.dense.fillna(-1).to_numpy().tolist()
    )


def test_hcv(read):
    keys = "outcome: {column: Category, positive: [1=Hepatitis, 2=Fibrosis, 3=Cirrhosis]}\nignore: 'Unnamed: 0'"
    assert read("hcv/hcvdat0.csv", keys).outcome.sum() == 75


@pytest.mark.parametrize(
    ("file", "ids"), [("ovarian_raw_strings.csv", "Row"), ("Supplementary_data_1.xlsx", "SUBJECT_ID")]
)
def test_ovarian(read, file, ids):
    cohort = read(f"ovarian-soochow/{file}", f"outcome: {{column: TYPE, positive: 0}}\nignore: {ids}")
    assert [variable.kind for variable in cohort.variables] == ["number"] * 49
    assert counted_in(cohort.notes, "the bound was used") == (14 if file.endswith("csv") else 0)


@pytest.mark.parametrize("name", ["cis", "covid", "heart", "infarction", "ovarian", "sepsis"])
def test_benchmark_tables_pass_with_the_values_that_pandas_reads(read, public_data, name):
    cohort = read(f"benchmark/{name}.csv.gz", "outcome: y\nfolds: fold")
    expected = pd.read_csv(public_data / "benchmark" / f"{name}.csv.gz").drop(columns=["y", "fold"])
    found = cohort.features.dense
    assert found.isna().sum().sum() - expected.isna().sum().sum() == counted_in(cohort.notes, "impossible")
    pd.testing.assert_frame_equal(found, expected.astype(float).where(found.notna()))


@pytest.mark.parametrize("keys", ["", "external: B", "external: B\nvariables: {Calcium: {unit: mg/dL}}"])
def test_mixed_calcium_is_reported_and_does_not_stop(read, keys):
    keys = f"outcome: sepsis_after_24h\npatient: patient_id\n{keys}"
    cohort = read("physionet2019-sepsis/landmark24_derived.csv.gz", keys, "site_column: hospital")
    (note,) = (note for note in cohort.notes if (note.site, note.variable, note.level) == ("B", "Calcium", "warning"))
    assert note.count == pytest.approx(1100, abs=20)


def test_the_heart_example(tmp_path, public_data):
    shutil.copy(Path(__file__).parents[3] / "examples" / "heart.yaml", tmp_path)
    (tmp_path / "data").symlink_to(public_data)
    cohort, _ = read_extracts(load_study(tmp_path / "heart.yaml"))
    cases = cohort.rows.groupby(["role", "site"])["outcome"].sum()
    assert cases["development"].to_dict() == {"cleveland": 139, "hungary": 106}
    assert cases["external"].to_dict() == {"switzerland": 115, "va": 149}
    assert cohort.features.dense["chol"].min() > 0


def test_the_counts_of_gaps_below_the_appendicitis_table_are_no_patients(read):
    later = "Management, Severity, Diagnosis_Presumptive, Ipsilateral_Rebound_Tenderness"
    cohort = read(
        "appendicitis-regensburg/app_data.xlsx",
        f"outcome: {{column: Diagnosis, positive: appendicitis}}\nignore: [{later}]",
    )
    assert (len(cohort), cohort.outcome.sum()) == (780, 463)
    assert "US_Number" not in cohort.features.names
    assert sum(note.level == "warning" for note in cohort.notes) <= 5
