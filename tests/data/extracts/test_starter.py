import pytest

from hoofbeat.data.extracts.starter import draft_study
from tests.data.extracts.studies import table


@pytest.mark.parametrize(("values", "asks"), [([0, 1], False), (["no", "Yes"], False), ([0, 1, 2], True)])
def test_it_asks_which_values_mean_a_case_only_if_they_do_not_say(tmp_path, values, asks):
    table(y=values).to_csv(tmp_path / "a.csv", index=False)
    starter = draft_study([tmp_path / "a.csv"], "y", tmp_path, "test", (), ())
    assert ("positive:" in starter.text, bool(starter.to_do)) == (asks, asks)
