"""What a card and an equation learn, from data whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from scipy import sparse
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from hoofbeat.cohort import Cohort, Features, describe_rows
from hoofbeat.methods.written.round_numbers import cut_offs
from hoofbeat.search.nested import run_search
from hoofbeat.search.odds_ratios import odds_ratios
from hoofbeat.search.splits import plan_splits
from hoofbeat.search.training_sets import Rows
from hoofbeat.study.recipe import Recipe

BOTH = pytest.mark.parametrize("recipe", ["points", "equation"])


def draw(effects, rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, len(effects))), columns=list(effects))
    return table, rng.random(rows) < expit(table.to_numpy() @ list(effects.values()))


def cohort_of(table, outcome, **rows):
    return Cohort(table if isinstance(table, Features) else Features(table), (), describe_rows(outcome, **rows))


def fitted(cohort, recipe, **keys):
    return run_search(cohort, [], Recipe.model_validate({"recipe": recipe, **keys}), jobs=1, only_model=True).model


@BOTH
@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, {"a", "b", "c"}),
        ({"max_features": 2}, {"a", "b"}),
        ({"max_features": 2, "forced": ["noise"]}, {"a", "noise"}),
        ({"max_features": 1, "costs": {"a": 50}}, {"b"}),
        ({"max_features": 1, "ordered_together": {"both": ["a", "c", "noise"]}}, {"a", "c"}),
    ],
)
def test_the_panels_keys_are_obeyed(recipe, keys, expected):
    cohort = cohort_of(*draw({"a": 1.6, "b": 1.1, "c": 0.5, "noise": 0}))
    assert set(fitted(cohort, recipe, **keys).inputs) == expected


def test_a_logarithm_or_a_spline_is_used_only_where_it_is_true():
    table, _ = draw({"straight": 0, "skewed": 0, "bent": 0}, rows=4000)
    log_odds = table["straight"] + table["skewed"] + abs(table["bent"]) - 1
    outcome = np.random.default_rng(1).random(4000) < expit(log_odds)
    table["skewed"] = np.exp(table["skewed"])
    terms = {term.variable: term for term in fitted(cohort_of(table, outcome), "equation").formula.terms}
    assert {name: (term.log, bool(term.knots)) for name, term in terms.items()} == {
        "straight": (False, False),
        "skewed": (True, False),
        "bent": (False, True),
    }
    assert (terms["straight"].slope, terms["skewed"].slope) == pytest.approx((1, 1), abs=0.12)


@pytest.mark.parametrize("seed", range(8))
def test_a_card_of_straight_effects_has_few_bands_that_only_rise(seed):
    cohort = cohort_of(*draw({"a": 1.5, "b": 0.8, "c": 0.5}, rows=300, seed=seed))
    for term in fitted(cohort, "points").formula.terms:
        assert 2 <= len(term.values) <= 4
        assert term.values[0] == 0
        assert (np.diff(term.values) > 0).all()


@pytest.mark.parametrize("seed", range(30))
def test_a_cut_off_has_five_patients_on_each_side(seed):
    rng = np.random.default_rng(seed)
    values = rng.lognormal(0, 2, rng.integers(10, 200)).round(rng.integers(0, 6)) * 10.0 ** rng.integers(-6, 6)
    values = np.sort(np.where(rng.random(len(values)) < rng.random(), 0, values) + rng.choice([0, 2000, -3]))
    for cut in cut_offs(values, [0.05, 0.3, 0.5, 0.95]):
        assert min((values < cut).sum(), (values >= cut).sum()) >= 5


@BOTH
def test_a_variable_that_only_tells_the_sites_apart_is_left_out(recipe):
    table, _ = draw({"real": 0, "habit": 0})
    rng, site = np.random.default_rng(1), np.arange(1500) % 2
    outcome = rng.random(1500) < expit(table["real"] + 3 * site - 1.5)
    cohort = cohort_of(table.assign(habit=table["habit"] + 2 * site), outcome, site=site.astype(str))
    assert fitted(cohort, recipe).inputs == ["real"]
    assert "habit" in fitted(cohort, recipe, site_effects="ignore").inputs


@BOTH
def test_weights_decide_the_panel_and_the_level(recipe):
    (table, first), rng = draw({"a": 1.5, "b": 0}, rows=2000), np.random.default_rng(1)
    counts = np.arange(2000) < 500
    outcome = np.where(counts, rng.random(2000) < expit(1.5 * table["b"] - 2), first)
    weight = np.where(counts, 100.0, 1.0)
    assert fitted(cohort_of(table, outcome), recipe, max_features=1).inputs == ["a"]
    model = fitted(cohort_of(table, outcome, weight=weight), recipe, max_features=1)
    assert model.inputs == ["b"]
    mean_risk = np.average(model.risk(Features(table)), weights=weight)
    assert mean_risk == pytest.approx(np.average(outcome, weights=weight), abs=1e-3)


@BOTH
def test_one_code_among_hundreds_is_found(recipe):
    rng = np.random.default_rng(0)
    codes = rng.random((1000, 400)) < 0.08
    features = Features(pd.DataFrame(index=range(1000)), sparse.csr_array(codes * 1.0), tuple(map(str, range(400))))
    model = fitted(cohort_of(features, rng.random(1000) < expit(3 * codes[:, 321] - 2)), recipe, max_features=1)
    assert model.inputs == ["321"]
    without = Features(pd.DataFrame(index=range(2)), sparse.csr_array((2, 1)), ("other",))
    assert model.risk(without) == pytest.approx(model.risk(features).min())


@BOTH
def test_noise_shows_no_skill_and_each_fold_is_scored_by_its_own_formula(recipe):
    cohort = cohort_of(*draw(dict.fromkeys(map(str, range(60)), 0), rows=400))
    recipe = Recipe.model_validate({"recipe": recipe})
    result = run_search(cohort, plan_splits(cohort, recipe), recipe, jobs=1, only_model=True)
    held = result.predictions.set_index("row")["risk"].sort_index()
    assert roc_auc_score(cohort.outcome, held) < 0.58
    for each in result.splits:
        printed = expit(each.model.formula.log_odds(cohort.features.take(each.split.test)))
        assert held[each.split.test].tolist() == printed.tolist()


@BOTH
def test_with_no_variable_that_five_patients_differ_in_the_risk_is_the_share_of_cases(recipe):
    table = pd.DataFrame({"rare": np.arange(60) < 3}, dtype=float)
    assert fitted(cohort_of(table, np.arange(60) % 4 == 0), recipe).risk(Features(table)) == pytest.approx(
        0.25, abs=1e-3
    )


def test_the_bootstrap_repeats_the_selection():
    table, outcome = draw({"sure": 1.0, "twin": 0.7}, rows=600)
    table["other twin"] = table["twin"] + np.random.default_rng(1).normal(0, 0.05, 600)
    cohort, recipe = cohort_of(table, outcome), Recipe.model_validate({"recipe": "equation", "max_features": 2})
    sure, twin = odds_ratios(fitted(cohort, "equation", max_features=2), Rows.of(cohort), recipe)
    assert sure.chosen == 1
    assert 1 < sure.estimate.low < np.exp(sure.value - sure.against) < sure.estimate.high
    assert 0.05 < twin.chosen < 0.95
    assert twin.estimate.low == 1


def test_a_key_that_a_card_cannot_obey_is_refused():
    with pytest.raises(ValidationError, match="`learners` does not apply to `recipe: points`"):
        Recipe.model_validate({"recipe": "points", "learners": ["xgboost"]})
