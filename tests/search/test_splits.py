import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hoofbeat.errors import InputError
from hoofbeat.methods.folds import assign_folds, class_clusters
from hoofbeat.search.splits import plan_splits
from tests.search.cohorts import cohort_of, recipe_of, simulate


def plan(outcome, rows=None, **keys):
    x = np.random.default_rng(0).normal(size=(len(outcome), 2))
    return plan_splits(cohort_of(x, outcome, **(rows or {})), recipe_of(**keys))


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 15)), min_size=8), st.integers(2, 6), st.integers(0, 99))
def test_folds_keep_clusters_whole_and_hold_both_classes_whenever_possible(rows, count, seed):
    outcome, clusters = np.array(rows).T
    folds = assign_folds(outcome, clusters, count, seed)
    assert (pd.Series(folds).groupby(clusters).nunique() == 1).all()
    if min(class_clusters(outcome, clusters)) >= count:
        assert all(set(outcome[folds == fold]) == {0, 1} for fold in range(count))


@pytest.mark.parametrize("seed", range(20))
def test_ten_positive_patients_go_two_to_a_fold(seed):
    patients = np.repeat(np.arange(100), np.random.default_rng(seed).integers(1, 6, 100))
    folds = assign_folds((patients < 10).astype(int), patients, 5, seed)
    assert [len(set(patients[(folds == fold) & (patients < 10)])) for fold in range(5)] == [2] * 5


def test_five_patients_fill_five_folds():
    assert sorted(assign_folds(np.tile([0, 1], 5), np.repeat(np.arange(5), 2), 5, 0)[::2]) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(("cases", "message"), [(2, "cases in 2 patients.*at least 3"), (4, "set `folds: 4`")])
def test_too_few_case_patients_says_how_many_folds_the_data_allow(cases, message):
    patients = np.repeat(np.arange(20), 3)
    with pytest.raises(InputError, match=message):
        plan(patients < cases, {"patient": patients}, folds=5)


@pytest.mark.parametrize("keys", [{"holdout": {"fraction": 0.3}}, {"folds": 2}])
def test_a_lone_control_is_not_blamed_on_the_split(keys):
    with pytest.raises(InputError, match=r"Too few controls: .* in 1 patient\. A nested search needs at least 3"):
        plan(np.arange(60) > 0, **keys)


def test_one_class_is_refused():
    with pytest.raises(InputError, match="all 30 are controls"):
        plan(np.zeros(30))


def test_repeats_each_test_every_development_row_once_and_no_other():
    role = np.where(np.arange(60) < 40, "development", "external")
    splits = plan(np.arange(60) % 2, {"role": role}, repeats=2)
    tested = [np.concatenate([split.test for split in splits if split.repeat == repeat]) for repeat in (0, 1)]
    assert sorted(tested[0]) == sorted(tested[1]) == list(range(40))
    assert list(tested[0]) != list(tested[1])
    assert all(sorted([*split.train, *split.test]) == list(range(40)) for split in splits)


def test_a_held_out_fraction_is_stratified_and_keeps_matched_sets_whole():
    sets = np.repeat(np.arange(100), 4)
    (split,) = plan(np.arange(400) % 4 == 0, {"matched_set": sets}, holdout={"fraction": 0.3})
    assert len(split.test) == 120
    assert not set(sets[split.train]) & set(sets[split.test])


def test_later_dates_are_held_out_and_their_patients_are_not_trained_on():
    rows = {"date": pd.date_range("2020-01-01", periods=60), "patient": np.r_[np.arange(59), 0]}
    (split,) = plan(np.arange(60) % 2, rows, holdout={"since": "2020-02-10"})
    assert (list(split.train), list(split.test)) == (list(range(1, 40)), list(range(40, 60)))


def test_each_development_site_is_left_out_once():
    cohort = simulate(site=np.repeat(["north", "south"], 100))
    left_out = {split.fold: split for split in plan_splits(cohort, recipe_of()) if split.scheme == "site"}
    assert list(left_out["north"].test) == list(left_out["south"].train) == list(range(100))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"fold": ["a", "b"] * 19 + [None] * 2}, "blank on 2"),
        ({"fold": ["a", "b"] * 20, "patient": np.repeat(np.arange(20), 2)}, "20 patients in more than one fold"),
        ({"fold": ["a"] * 20 + ["b"] * 20}, "Fold a has 0 cases"),
    ],
)
def test_given_folds_are_inspected(rows, message):
    with pytest.raises(InputError, match=message):
        plan(np.arange(40) >= 20, rows, folds="fold")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"baselines": ["x9"]}, "no variable"),
        ({"learners": ["conditional_logistic"]}, "needs matched sets"),
        ({"spaces": {"learners": {"logistic": {"c": 1}}}}, "Did you mean 'C'"),
        ({"spaces": {"learners": {"logistic": {"C": {"path": [1, -1]}}}}}, "`C` should be greater than 0, not -1"),
        ({"spaces": {"learners": {"logistic": {"C": {"log": [1, "inf"]}}}}}, "`C` should be a finite number"),
        (
            {"spaces": {"learners": {"logistic": {"inputs": "rank"}}}},
            "should be 'given', 'standard', 'bounded' or 'ranks'",
        ),
        ({"spaces": {"selectors": {"all": {"k": {"uniform": [2, 8]}}}}}, "Give its range as `integer`"),
        ({"learners": "xgboost", "spaces": {"learners": {"xgboost": {"subsample": 80}}}}, "less than or equal to 1"),
        ({"learners": "tree", "spaces": {"learners": {"tree": {"max_depth": {"integer": [0, 5]}}}}}, "not 0"),
    ],
)
def test_a_recipe_that_cannot_run_is_refused_before_training(keys, message):
    with pytest.raises(InputError, match=message):
        plan_splits(simulate(), recipe_of(**keys))
