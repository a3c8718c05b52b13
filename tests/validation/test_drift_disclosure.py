import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hoofbeat.cohort import Features, Variable
from hoofbeat.privacy.policy import DisclosurePolicy
from hoofbeat.validation.drift.bins import Distribution
from hoofbeat.validation.drift.comparison import Profile, compare, profile
from hoofbeat.validation.drift.disclosed import disclosed_calibration, disclosed_shares
from hoofbeat.validation.scored import Scored

FIVE, ELEVEN = DisclosurePolicy(5), DisclosurePolicy(11)


def profile_of(values, **options):
    risk = np.linspace(0, 1, len(values))
    return profile(Features(pd.DataFrame({"x": values})), [Variable("x", "number")], risk, **options)


def row_for(reference, values, policy=FIVE):
    drift = compare(reference, Features(pd.DataFrame({"x": values})), np.linspace(0, 1, len(values)), policy=policy)
    return drift.table.set_index("variable").loc["x"]


def test_8_missing_of_30_is_27_percent_though_every_other_bin_is_smaller():
    row = row_for(profile_of(np.arange(500.0)), np.r_[np.linspace(0, 499, 22), [np.nan] * 8])
    assert row["missing_now"] == pytest.approx(8 / 30)


@pytest.mark.parametrize("policy", [FIVE, ELEVEN])
def test_the_table_is_the_same_whatever_the_small_count(policy):
    reference = profile_of(np.arange(500.0) % 2)
    rows = [row_for(reference, 1.0 * (np.arange(200) < few), policy) for few in range(1, policy.smallest_count)]
    assert len(pd.DataFrame(rows).drop_duplicates()) == 1
    assert rows[0]["drifted"]


@given(st.lists(st.integers(0, 40), min_size=5, max_size=5), st.booleans(), st.sampled_from([FIVE, ELEVEN]))
def test_every_share_that_is_shown_stands_for_enough_patients(counts, are_categories, policy):
    bins = {"levels": ("a", "b", "c")} if are_categories else {"cuts": (1, 2, 3)}
    labels, before, now = disclosed_shares(Distribution(**bins, counts=(90, 7, 60, 40, 6)), np.array(counts), policy)
    assert len(labels) == len(before) == len(now)
    assert (before[-1] == 0) == (policy is ELEVEN)
    if sum(counts) < policy.smallest_count:
        assert np.isnan(now).all()
    elif min(counts[-1], sum(counts[:-1])) < policy.smallest_count:
        assert now[-1] in (0, 1)
    else:
        assert now[-1] == pytest.approx(counts[-1] / sum(counts))
        assert now.sum() == pytest.approx(1)


def test_a_profile_stored_at_five_loads_and_shows_nothing_under_eleven():
    values = pd.Categorical(["north"] * 200 + ["south"] * 200 + ["zebra"] * 7 + [None] * 9)
    stored = Profile.model_validate_json(profile_of(values).model_dump_json(exclude={"smallest_count"}))
    labels, before, _ = disclosed_shares(stored.variables["x"], np.array([100, 100, 50, 0, 0]), ELEVEN)
    assert dict(zip(labels, before, strict=True)) == pytest.approx(
        {"north": 0.5, "south": 0.5, "other": 0, "missing": 0}
    )


def test_a_profile_made_at_eleven_stores_nothing_smaller_and_hiding_raises_no_alarm():
    values = pd.Categorical(["north"] * 90 + ["zebra"] * 10 + [None] * 10)
    reference = profile_of(values, policy=ELEVEN)
    assert reference.variables["x"] == Distribution(levels=("north",), counts=(110, 0, 0))
    assert not row_for(reference, values.repeat(20))["drifted"]


@pytest.mark.parametrize("seed", range(5))
def test_calibration_groups_have_enough_cases_and_controls_and_leave_nobody_out(seed):
    rng = np.random.default_rng(seed)
    risk = np.sort(rng.beta(1, 4, 400))
    outcome = rng.random(400) < risk
    groups, start = disclosed_calibration(Scored.of(outcome, risk), ELEVEN), 0
    for group in groups.itertuples():
        end = min(range(start + 40, 401, 40), key=lambda end: abs(risk[start:end].mean() - group.predicted))
        assert np.bincount(outcome[start:end]).min() >= 11
        assert group.observed == pytest.approx(outcome[start:end].mean(), abs=0.0051)
        start = end
    assert start == 400
    assert disclosed_calibration(Scored.of(np.arange(400) < 10, risk), ELEVEN).empty


def test_hiding_draws_no_peak_in_an_even_spread():
    reference = Distribution(cuts=tuple(range(9)), counts=(100,) * 10 + (40,))
    _, before, now = disclosed_shares(reference, np.array([15, 10, 15, 16, 15, 10, 15, 15, 15, 15, 9]), ELEVEN)
    assert np.abs(before - now).max() < 0.06


def test_a_nearly_constant_number_keeps_true_labels_when_its_bins_are_joined():
    reference = Distribution.of(pd.Series([1.0] * 40), FIVE)
    assert disclosed_shares(reference, np.array([20, 20, 0, 0]), FIVE)[0] == ["under 1", "1 or more", "missing"]
