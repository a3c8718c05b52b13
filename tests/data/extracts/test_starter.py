import pytest

from hoofbeat.data.extracts.cohort import read_extracts
from hoofbeat.data.extracts.starter import draft_study
from hoofbeat.study.loading import load_study
from tests.data.extracts.studies import table


@pytest.mark.parametrize(("values", "asks"), [([0, 1], False), (["no", "Yes"], False), ([0, 1, 2], True)])
def test_it_asks_which_values_mean_a_case_only_if_they_do_not_say(tmp_path, values, asks):
    table(y=values).to_csv(tmp_path / "a.csv", index=False)
    starter = draft_study([tmp_path / "a.csv"], "y", tmp_path, "test", (), ())
    assert ("positive:" in starter.text, bool(starter.to_do)) == (asks, asks)


def test_the_draft_leaves_out_follow_up_stays_and_design_and_declares_codes(tmp_path):
    names = ["fu_days", "Time to death", "LOS", "hospital_length_of_stay", "WTMEC2YR", "sampling_weight"]
    kept = ["weight", "prothrombin_time", "previous_los", "symptom_days"]
    table(**dict.fromkeys(names + kept, (11, 12, 14)), pain=[1, 2, 3, 999]).to_csv(tmp_path / "a.csv", index=False)
    starter = draft_study([tmp_path / "a.csv"], "y", tmp_path, "test", [], [])
    (tmp_path / "study.yaml").write_text(starter.text)
    cohort, _ = read_extracts(load_study(tmp_path / "study.yaml"))
    assert cohort.features.names == ["age", *kept, "pain"]
    assert (len(starter.pointed_out), cohort.features.dense["pain"].max()) == (6, 3)
