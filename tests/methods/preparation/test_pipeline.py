import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.stats import rankdata
from sklearn.preprocessing import StandardScaler

from hoofbeat.cohort import Features
from hoofbeat.methods.preparation.pipeline import Preparation
from hoofbeat.methods.preparation.scaling import rounded_bounds


def fitted(table, **settings):
    return Preparation(**settings).fit(Features(pd.DataFrame(table)), np.arange(len(pd.DataFrame(table))))


@given(st.integers(-(10**7), 10**7), st.integers(1, 10**7))
def test_rounded_bounds_enclose_the_values_closely(low, span):
    bounds = np.array([low / 1000]), np.array([(low + span) / 1000])
    below, above = rounded_bounds(*bounds)
    assert below - 1e-9 <= bounds[0] < bounds[1] <= above + 1e-9
    assert above - below <= 2.001 * span / 1000


def test_z_scores_equal_scikit_learns():
    table = pd.DataFrame(np.random.default_rng(0).normal(5, 3, (30, 3))).add_prefix("x")
    prepared = fitted(table, scale="z_score").transform(Features(table))
    np.testing.assert_allclose(prepared.matrix(), StandardScaler().fit_transform(table), atol=1e-6)


@pytest.mark.parametrize("scale", ["min_max", "z_score"])
@pytest.mark.parametrize("stray", [4_401_234_567, -1e8, 1e25])
def test_one_stray_value_leaves_the_others_in_their_order(scale, stray):
    excess = np.r_[stray, np.random.default_rng(0).permutation(np.linspace(-10, 10, 999)), [np.nan] * 50]
    table = pd.DataFrame({"base_excess": excess})
    scaled = fitted(table, scale=scale).transform(Features(table)).matrix()[:1000, 0]
    np.testing.assert_array_equal(rankdata(scaled), rankdata(excess[:1000]))


def test_a_value_far_outside_training_stays_finite():
    prepared = fitted({"lab": np.arange(20) / 1e12}).transform(Features(pd.DataFrame({"lab": [-1e30, 1e30]})))
    assert -np.inf < prepared.matrix()[0, 0] < 0 < 1 < prepared.matrix()[1, 0] < np.inf


def test_constant_and_too_empty_variables_are_left_out():
    ramp = np.arange(20.0)
    table = {"kept": ramp, "flat": 1.0, "half": np.where(ramp < 9, ramp, np.nan), "none": np.nan}
    assert fitted(table).variables == ["kept", "half"]
    assert fitted(table, max_missing=0.5).variables == ["kept"]


def test_rare_and_new_levels_share_a_column_and_gaps_take_the_commonest():
    preparation = fitted({"ward": pd.Categorical(["b"] * 9 + ["a"] * 6 + list("vwxyz"))})
    prepared = preparation.transform(Features(pd.DataFrame({"ward": pd.Categorical(["a", "z", "new", None])})))
    assert preparation.encoder_.levels_ == {"ward": ["a", "b"]}
    assert prepared.matrix().tolist() == [[1, 0, 0], [0, 0, 1], [0, 0, 1], [0, 1, 0]]


def test_a_gap_is_shown_only_where_training_had_gaps():
    ramp = np.arange(21.0)
    preparation = fitted({"age": ramp, "lab": np.where(ramp < 11, ramp, np.nan)}, keep_gaps=True)
    prepared = preparation.transform(Features(pd.DataFrame({"age": [np.nan], "lab": [np.nan]})))
    np.testing.assert_array_equal(prepared.matrix(with_gaps=True), [[0.5, np.nan]])
    np.testing.assert_array_equal(prepared.matrix(), [[0.5, 0.5]])


def test_codes_stay_sparse_and_are_found_by_name():
    counts = sparse.csr_array(np.column_stack([np.arange(20) % 3, np.arange(20) == 0, np.arange(20) % 2]) * 1.0)
    preparation = Preparation().fit(Features(pd.DataFrame(index=range(20)), counts, ("a", "rare", "b")), np.arange(20))
    later = Features(pd.DataFrame(index=range(1)), sparse.csr_array([[7.0, 1.0]]), ("new", "a"))
    assert preparation.variables == ["a", "b"]
    assert preparation.transform(later).complete.toarray().tolist() == [[0.5, 0]]
