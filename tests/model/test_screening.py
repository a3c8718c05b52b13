import pandas as pd
import pytest

from tests.data.records.studies import simulated_claims
from tests.model.hospital import fit, register, run, workspace


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    with workspace(tmp_path_factory.mktemp("workspace")):
        study, people = simulated_claims(12_000, rate=0.03, effect=4, women=4, learners=["logistic"], horizon="1y")
        register(study, *fit(study))
        yield people.set_index("id")


def test_screening_ranks_the_undiagnosed_and_expects_about_as_many_cases_as_there_are(people, capsys):
    status, printed = run(capsys, "predict", "study.yaml", "--as-of", "2016-01-01", "--out", "ranking.csv")
    ranking = pd.read_csv("ranking.csv", dtype={"patient": str})
    assert status == 0
    assert sorted(ranking["patient"]) == sorted(people.index)
    assert ranking["risk"].is_monotonic_decreasing
    truth, first = people.loc[ranking["patient"]], ranking.iloc[999]
    assert first["expected_cases"] == pytest.approx(truth["risk"][:1000].sum() / 2, rel=0.25)  # in one year of two
    assert first["number_needed_to_screen"] == pytest.approx(1000 / ranking["risk"][:1000].sum(), abs=0.05)
    for sex in "FM":  # matching hid that women have four times the odds
        of_sex = (truth["sex"] == sex).to_numpy()
        assert ranking["risk"][of_sex].mean() == pytest.approx(truth["risk"][of_sex].mean() / 2, rel=0.3)
    assert "of these people are cases" in printed
    assert "Screening the first 1,000" in printed


def test_people_with_the_diagnosis_are_not_screened(people, capsys):
    run(capsys, "predict", "study.yaml", "--as-of", "2018-06-01", "--out", "ranking.csv")
    assert set(pd.read_csv("ranking.csv", dtype=str)["patient"]) == set(people.index[~people["case"]])


def test_recent_records_are_monitored_as_a_cohort(people, capsys):
    status, printed = run(capsys, "monitor", "study.yaml", "--since", "2016-06-01")
    assert status == 0
    assert "no new patient has an outcome" in printed  # the model was trained on them all


@pytest.mark.parametrize("arguments", [["predict", "people.parquet", "--out", "x.csv"], ["serve", "--port", "0"]])
def test_a_table_or_a_form_is_refused(people, capsys, arguments):
    status, printed = run(capsys, arguments[0], "study.yaml", *arguments[1:])
    assert status == 2
    assert "--as-of" in printed
