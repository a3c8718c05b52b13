"""A result that touches a cut-off falls on the side that it says."""

import pytest

from tests.data.extracts.studies import cohort_of, table

RESULTS = ["<60", "below 60", "<=60", "≤60", "60", "≥60", "60+", ">60", "> 60", "45"]


@pytest.mark.parametrize(("line", "left_out"), [("min: 60", {0, 1, 9}), ("max: 60", {7, 8})])
def test_include_reads_a_bound_as_it_is_written(tmp_path, line, left_out):
    cohort = cohort_of(tmp_path, f"include: {{marker: {{{line}}}}}", a=table(200, marker=RESULTS * 20))
    assert set(cohort.rows["line"] % 10) == set(range(10)) - left_out


def test_a_result_under_a_baselines_cutoff_is_not_at_it(tmp_path):
    cohort = cohort_of(tmp_path, "baselines: [{column: marker, cutoff: 60}]", a=table(200, marker=RESULTS * 20))
    assert (cohort.extras["marker"][:10] >= 60).tolist() == [False, False, *[True] * 7, False]


def test_a_converted_value_at_a_cutoff_stays_at_it(tmp_path):
    keys = "variables: {marker: {unit: cm}}\ninclude: {marker: {min: 57}}"
    cohort = cohort_of(tmp_path, keys, {"a": "units: {marker: m}"}, a=table(90, marker=[0.56, 0.57, 0.58] * 30))
    assert set(cohort.features.dense["marker"]) == {57, 58}


def test_without_a_cutoff_a_bound_is_the_bound(tmp_path):
    assert set(cohort_of(tmp_path, "", a=table(200, marker=RESULTS * 20)).features.dense["marker"]) == {45, 60}
