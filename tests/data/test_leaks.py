import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import roc_auc_score

from hoofbeat.cohort import Cohort, Features, Note, describe_rows
from hoofbeat.data.leaks import find_leaks, separation
from hoofbeat.data.problems import Problem
from tests.data.extracts.studies import cohort_of, refusal, table

RNG = np.random.default_rng(0)
SORTED = table(400).sort_values("y", ignore_index=True)
Y = SORTED["y"].to_numpy()
LEAKS = {
    "copy": Y,
    "days_treated": Y * RNG.uniform(1, 30, 400),
    "clinic": np.where(Y, RNG.choice(["rheumatology", "oncology"], 400), "general"),
    "group": np.where(Y, 2, RNG.choice([1, 3], 400)),
    "stage": np.where(Y, RNG.integers(1, 4, 400), np.nan),
    "counter": np.arange(400),
}


@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_stops_until_it_is_ignored_or_kept(tmp_path, name):
    rows = SORTED.assign(**{name: LEAKS[name]})
    message = refusal(tmp_path, a=rows)
    assert f"Site a, column {name!r}" in message
    assert f"`ignore: [{name}]`" in message
    assert cohort_of(tmp_path, f"ignore: [{name}]", a=rows).features.names == ["age"]
    assert cohort_of(tmp_path, f"variables: {{{name}: {{keep: true}}}}", a=rows).features.names == ["age", name]


def test_strong_markers_and_informative_gaps_are_only_reported(tmp_path):
    rng = np.random.default_rng(1)
    marker = rng.normal(2.85 * Y)
    rows = SORTED.assign(
        marker=marker, ordered=np.where((Y == 0) & (np.arange(400) % 2 == 0), np.nan, rng.normal(size=400))
    )
    assert roc_auc_score(Y, marker) == pytest.approx(0.98, abs=0.007)
    assert {note.variable for note in cohort_of(tmp_path, a=rows).notes if "AUC" in note.text} == {"marker", "ordered"}


def test_a_leak_at_one_site_is_found_but_an_external_one_is_not_looked_at(tmp_path):
    sites = {"a": table(400, 1, flag=RNG.integers(0, 2, 400)), "b": SORTED.assign(flag=Y)}
    assert "Site b, column 'flag'" in refusal(tmp_path, **sites)
    assert len(cohort_of(tmp_path, "external: b", **sites)) == 800


def test_chance_does_not_stop_a_small_wide_study(tmp_path):
    noise = {f"x{index}": RNG.normal(size=10) for index in range(300)}
    assert len(cohort_of(tmp_path, a=table(10, **noise)).features.names) == 301


@given(st.lists(st.integers(0, 5), min_size=8, max_size=8))
def test_separation_is_the_auc(values):
    outcome = np.array([0, 1, 1, 0, 0, 0, 1, 0])
    auc = roc_auc_score(outcome, values)
    assert separation(np.array(values), outcome, 0) == pytest.approx(max(auc, 1 - auc))


def test_a_strong_marker_passes_though_it_is_perfect_at_one_small_site(tmp_path):
    rng = np.random.default_rng(0)
    y = np.arange(400) % 2
    large = table(400, y=y, marker=rng.normal(2.8 * y))
    small = table(40, seed=1, y=y[:40], marker=rng.normal(2.8 * y[:40], 0.3))
    assert "marker" in cohort_of(tmp_path, large=large, small=small).features.names


def test_matching_on_a_category_is_no_leak(tmp_path):
    rows = table(102, y=[1, 0], practice=[f"gp {row // 2}" for row in range(102)])
    assert not [note for note in cohort_of(tmp_path, a=rows).notes if "AUC" in note.text]


@pytest.mark.parametrize("seed", range(3))
def test_sparse_codes_are_judged_as_the_same_columns_would_be_if_dense(seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(400) < 120
    shares = rng.choice([0, 0.02, 0.3, 0.9, 0.95, 0.99, 1], (2, 150))
    counts = (rng.random((400, 150)) < shares[y.astype(int)]) * rng.integers(1, 4, (400, 150)).astype(float)
    names, rows = tuple(f"dx{code}" for code in range(150)), describe_rows(y, site=rng.choice(["a", "b"], 400))
    as_dense = Features(pd.DataFrame(counts, columns=names))
    as_codes = Features(pd.DataFrame(index=range(400)), sparse.csr_array(counts), names)
    found = list(find_leaks(Cohort(as_codes, (), rows), {}))
    assert {type(one) for one in found} == {Problem, Note}
    assert found == list(find_leaks(Cohort(as_dense, (), rows), {}))
