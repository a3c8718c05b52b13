import numpy as np
import pytest

from tests.data.extracts.studies import cohort_of, refusal, table

RECODED = {"b": "recode: {y: {1: 0, 2: 1}}"}


@pytest.mark.parametrize("lists", ["positive: [1]", "positive: [2]", "positive: [1], negative: [0]"])
def test_an_outcome_of_0_and_1_beside_1_and_2(tmp_path, lists):
    sites = {"a": table(), "b": table(seed=1, y=[1, 1, 2])}
    assert "its cases may be controls" in refusal(tmp_path, outcome=f"{{column: y, {lists}}}", **sites)
    assert cohort_of(tmp_path, "", RECODED, **sites).outcome.sum() == 50


def test_the_same_within_one_file_and_settled_by_listing_every_code(tmp_path):
    rows = table(80, centre=["n"] * 40 + ["s"] * 40, y=[0, 1] * 20 + [1, 2] * 20)
    entries = {"a": "site_column: centre"}
    assert "one away" in refusal(tmp_path, "", entries, "{column: y, positive: 1}", a=rows)
    assert cohort_of(tmp_path, "", entries, "{column: y, positive: 1, negative: [0, 2]}", a=rows).outcome.sum() == 40


@pytest.mark.parametrize(
    ("name", "codes", "keys"),
    [
        ("sex", [0, 1], ""),
        ("grade", [0, 1, 2, 3], "external: b"),
        ("pain", [1, 2, 3], "variables: {pain: {type: category}}"),
    ],
)
def test_a_predictor_counted_from_another_number(tmp_path, name, codes, keys):
    sites = {"a": table(**{name: codes}), "b": table(seed=1, **{name: np.add(codes, 1)})}
    entry = refusal(tmp_path, keys, **sites).split("`")[1]
    assert set(cohort_of(tmp_path, keys, {"b": entry}, **sites).features.dense[name].astype(int)) == set(codes)


def test_small_or_sicker_sites_are_no_other_coding(tmp_path):
    usual = table(100, grade=[0, 1, 1, 1, 2, 2, 2, 1, 1, 2])
    assert len(cohort_of(tmp_path, a=usual, b=table(6, seed=1, grade=[1, 2, 3]))) == 106
    assert len(cohort_of(tmp_path, a=usual, b=table(seed=1, grade=[1, 2]))) == 160
