import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from hoofbeat.cohort import Features, Variable
from hoofbeat.validation.drift.comparison import RISK, Profile, compare, profile


def simulated(rng, size):
    dense = pd.DataFrame(
        {
            "age": rng.normal(55, 12, size).round(),
            "sodium": rng.normal(140, 3, size),
            "crp": np.where(rng.random(size) < 0.3, np.nan, rng.lognormal(1, 1, size)),
            "flag": (rng.random(size) < 0.01).astype(float),
            "constant": np.ones(size),
            "ward": pd.Categorical(rng.choice(list("abcd"), size, p=[0.6, 0.3, 0.09, 0.01])),
        }
    )
    return dense, rng.beta(2, 5, size)


def profile_of(dense, risk, **options):
    return profile(Features(dense), [Variable(name, "number") for name in dense], risk, **options)


@pytest.fixture(scope="module")
def reference():
    return profile_of(*simulated(np.random.default_rng(0), 600))


@pytest.mark.parametrize("size", [50, 1000])
def test_unchanged_batches_rarely_raise_an_alarm(size):
    rng, alarms = np.random.default_rng(size), 0
    for _ in range(100):
        before = profile_of(*simulated(rng, 300))
        dense, risk = simulated(rng, size)
        alarms += bool(compare(before, Features(dense), risk).drifted)
    assert alarms <= 5


def test_repeated_patients_count_once():
    rng, alarms, alarms_by_row = np.random.default_rng(1), 0, 0
    patients = np.repeat(np.arange(100), 8)
    for _ in range(20):
        (old, old_risk), (new, new_risk) = simulated(rng, 100), simulated(rng, 100)
        before = profile_of(old.iloc[patients].reset_index(drop=True), old_risk[patients], patients=patients)
        batch = Features(new).take(patients), new_risk[patients]
        alarms += bool(compare(before, *batch, patients.astype(str)).drifted)
        alarms_by_row += bool(compare(before, *batch).drifted)
    assert before.patients == 100
    assert alarms <= 1
    assert alarms_by_row >= 5  # what taking each row for a patient would cost


def test_rows_without_an_id_are_patients_of_their_own(reference):
    dense, risk = simulated(np.random.default_rng(2), 5)
    assert compare(reference, Features(dense), risk, pd.Series(["7", None, "7", None, "8"])).patients == 4


@pytest.mark.parametrize("seed", range(10))
def test_half_a_standard_deviation_in_500_rows_is_caught(reference, seed):
    dense, risk = simulated(np.random.default_rng([3, seed]), 500)
    drift = compare(reference, Features(dense.assign(sodium=dense["sodium"] - 1.5)), risk)
    assert drift.table.iloc[0][["variable", "drifted", "change"]].tolist() == ["sodium", True, "lower values"]


@pytest.mark.parametrize(
    ("name", "alter", "change"),
    [
        ("sodium", lambda values: values * np.nan, "always missing"),
        ("sodium", lambda values: values.mask(values.index % 5 < 3), "missing more often"),
        ("crp", lambda values: values.fillna(values.dropna().iloc[::-1].reset_index(drop=True)), "missing less often"),
        ("sodium", lambda values: 140 + 2 * (values - 140), "another spread of values"),
        ("constant", lambda values: values.mask(values.index % 4 == 0, 0), "lower values"),
        ("flag", lambda values: values.mask(values.index % 4 == 0, 1), "higher values"),
        ("ward", lambda values: values.astype(str).mask(values.index % 4 == 0, "z"), "new or rare categories"),
        ("ward", lambda values: values.mask(values.index % 2 == 0, "c"), "another mix of categories"),
    ],
)
def test_each_kind_of_change_is_named(reference, name, alter, change):
    dense, risk = simulated(np.random.default_rng(4), 300)
    drift = compare(reference, Features(dense.assign(**{name: alter(dense[name])})), risk)
    assert drift.drifted == [name]
    assert drift.comparisons[0].change == change


def test_risks_drift_only_outside_both_the_held_out_and_the_fitted_ones():
    rng = np.random.default_rng(5)
    dense, risk = simulated(rng, 2000)
    before = profile_of(dense, risk, fitted_risk=risk * 0.6)
    assert compare(before, Features(dense), risk * 0.8).drifted == []
    assert compare(before, Features(dense), risk * 1.3).drifted == [RISK]


def test_sparse_codes_give_the_same_result_as_dense_ones():
    rng = np.random.default_rng(6)
    old, new = (pd.DataFrame(rng.poisson([0.1, rate], (400, 2)), columns=["A", "B"], dtype=float) for rate in (0.1, 1))
    as_codes = [Features(frame[[]], sparse.csr_array(frame.to_numpy()), ("A", "B")) for frame in (old, new)]
    risk = rng.random(400)
    before = profile(as_codes[0], [Variable("A", "number"), Variable("B", "number")], risk)
    assert before == profile_of(old, risk)
    assert compare(before, as_codes[1], risk).drifted == ["B"]


def test_the_profile_holds_no_extreme_value_rare_category_or_small_count():
    dense, risk = simulated(np.random.default_rng(7), 200)
    dense["ward"] = dense["ward"].cat.add_categories("zebra")
    dense.loc[:3, "ward"] = "zebra"
    dense.loc[0, ["sodium", "flag", "constant"]] = 987.654
    dense.loc[:2, "age"] = np.nan
    stored = profile_of(dense, risk).model_dump_json()
    assert "zebra" not in stored
    assert "987" not in stored
    for distribution in json.loads(stored)["variables"].values():
        assert sum(distribution["counts"]) == 200  # so no hidden count can be had by subtraction
        assert not any(0 < count < 5 for count in distribution["counts"])
    assert Profile.model_validate_json(stored) == profile_of(dense, risk)


@pytest.mark.parametrize("size", [0, 1, 4])
def test_too_few_rows_on_either_side_are_no_drift(reference, size):
    dense, risk = simulated(np.random.default_rng(8), size)
    assert compare(reference, Features(dense), risk).drifted == []
    many, many_risks = simulated(np.random.default_rng(9), 100)
    assert compare(profile_of(dense, risk), Features(many), many_risks).drifted == []


def test_comparing_does_not_load_evidently():
    script = (
        "import sys, hoofbeat.validation.drift.comparison as d, hoofbeat.cohort as c, pandas as pd, numpy as np;"
        "f, r = c.Features(pd.DataFrame({'x': np.arange(20.)})), np.linspace(0, 1, 20);"
        "d.compare(d.profile(f, [c.Variable('x', 'number')], r), f, r).table;"
        "sys.exit('evidently' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
