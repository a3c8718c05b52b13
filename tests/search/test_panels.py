"""Short panels: forced variables, costs, and variables that are ordered together. All data here is simulated."""

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from scipy import sparse
from scipy.special import expit

from hoofbeat.errors import InputError
from hoofbeat.methods.panels import Tests, forward_order
from hoofbeat.search.nested import run_search
from hoofbeat.search.splits import plan_splits
from tests.search.cohorts import cohort_of, recipe_of


@pytest.fixture(scope="module")
def cohort():
    """`scan` is the best test, and `marker` nearly repeats it. Each of the three counts tells less than `crp`."""
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(1500, 6)), columns=["scan", "crp", "white", "red", "platelets", "age"])
    x["marker"] = 0.85 * x["scan"] + 0.5 * rng.normal(size=1500)
    return cohort_of(x, rng.random(1500) < expit(x.iloc[:, :5] @ [1.5, 0.8, 0.6, 0.6, 0.6]))


def panel(cohort, **keys):
    return set(run_search(cohort, [], recipe_of(**keys), "quick", jobs=1, only_model=True).model.inputs)


def test_a_test_that_repeats_a_chosen_one_is_passed_over(cohort):
    assert panel(cohort, max_features=2) == {"scan", "crp"}


def test_variables_that_are_ordered_together_count_once_and_are_judged_together(cohort):
    together = {"blood_count": ["white", "red", "platelets"]}
    assert panel(cohort, max_features=2, ordered_together=together) == {"scan", "white", "red", "platelets"}
    costs = {"blood_count": 10}
    assert panel(cohort, max_features=2, ordered_together=together, costs=costs) == {"scan", "crp"}
    assert panel(cohort, max_features=1, ordered_together=together, forced="blood_count") == set(
        together["blood_count"]
    )


@pytest.mark.parametrize("selector", ["all", "chi2", "lasso", "mrmr", "genetic", "consensus"])
def test_every_selector_keeps_a_forced_variable_and_heeds_costs(cohort, selector):
    assert panel(cohort, selectors=selector, max_features=2, forced="age") == {"age", "scan"}
    assert "scan" not in panel(cohort, selectors=selector, max_features=1, costs={"scan": 50})


def test_a_forced_variable_joins_a_selection_with_no_cap(cohort):
    assert panel(cohort, selectors="expert", expert="crp", forced="age") == {"age", "crp"}


def test_a_cheap_stand_in_is_taken_but_free_noise_is_not(cohort):
    assert panel(cohort, max_features=2, costs={"scan": 50, "age": 0}) == {"marker", "crp"}


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_a_value_that_matters_when_high_or_low_is_found(kind):
    rng = np.random.default_rng(0)
    x = np.c_[rng.normal(size=(600, 4)), np.ones(600)]
    y = (rng.random(600) < expit(2 * np.abs(x[:, 2]) + 0.5 * x[:, 0] - 2)).astype(int)
    order = forward_order(kind(x), y, None, Tests.each_column(5, most=2))
    assert order[:2].tolist() == [2, 0]
    assert sorted(order) == list(range(5))


def test_among_many_columns_one_that_matters_only_when_high_or_low_is_found():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(500, 400))
    x[:250, 7] = -x[250:, 7]
    y = (np.abs(x[:, 7]) > 1).astype(int)
    assert forward_order(x, y, None, Tests.each_column(400, most=1))[0] == 7


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"forced": ["age", "crp"], "panel_sizes": [1, 3]}, "panel_sizes cannot be below 2"),
        ({"forced": ["age", "crp"], "max_features": 1}, "max_features cannot be below 2"),
        ({"ordered_together": {"a": ["red", "white"], "b": ["red"]}}, "'red' twice"),
        ({"ordered_together": {"a": ["red", "white"]}, "costs": {"red": 2}}, "Give 'a' the cost"),
        ({"ordered_together": {"crp": ["red", "white"]}}, "a predictor's name"),
        ({"costs": {"crpp": 2}}, "`costs` names 'crpp'.*crp"),
        ({"forced": "sex"}, "`forced` names 'sex'"),
    ],
)
def test_a_panel_that_cannot_be_is_refused(cohort, keys, message):
    with pytest.raises((InputError, ValidationError), match=message):
        plan_splits(cohort, recipe_of(**keys))
