import numpy as np
import pytest

from tests.data.extracts.studies import cohort_of, table


def warnings_about(tmp_path, values, keys=""):
    cohort = cohort_of(tmp_path, keys, a=table(len(values), marker=list(values)))
    return [note for note in cohort.notes if note.text.startswith("Far from")]


@pytest.mark.parametrize("stray", [4401234567, -999])
def test_a_stray_value_is_pointed_out_until_the_study_says_what_is_possible(tmp_path, stray):
    values = np.random.default_rng(0).normal(size=100).round(2)
    values[10] = stray
    (note,) = warnings_about(tmp_path, values)
    assert (note.level, note.variable, note.count, note.where) == ("warning", "marker", 1, "row 12")
    assert str(stray) not in note.text
    assert not warnings_about(tmp_path, values, "variables: {marker: {min: -1e10, max: 1e10}}")


def test_a_long_tail_is_no_stray(tmp_path):
    rng = np.random.default_rng(0)
    for values in (rng.lognormal(0, 2, 200), 10 ** rng.uniform(1, 8, 200), [0] * 195 + [0.1, 0.2, 4, 90, 3000]):
        assert not warnings_about(tmp_path, rng.permutation(values))
