import pytest

from hoofbeat.model.reasons import reasons_for_rows
from tests.model.hospital import CREATININE_FACTOR, fit, simulate, workspace, write_study


def test_a_converted_value_is_rounded_and_has_its_unit_once(tmp_path):
    table = simulate(300, seed=0)
    table["creatinine"] /= CREATININE_FACTOR
    table.loc[0, "creatinine"] = 2.1
    with workspace(tmp_path):
        variables = {"creatinine (umol/L)": {"unit": "umol/L"}}
        model, cohort = fit(
            write_study(table.rename(columns={"creatinine": "creatinine (mg/dL)"}), variables=variables)
        )
    assert reasons_for_rows(model, cohort.features)[0].startswith("creatinine 185.6 umol/L")


@pytest.mark.parametrize("value", [18563, 16849312])
def test_a_large_value_keeps_all_its_whole_digits(tmp_path, value):
    table = simulate(300, seed=0)
    table["marker"] = table.pop("creatinine") * 100
    table.loc[0, "marker"] = value
    with workspace(tmp_path):
        model, cohort = fit(write_study(table, variables={"marker": {"unit": "U/L"}}))
    assert f"marker {value} U/L" in reasons_for_rows(model, cohort.features)[0]
