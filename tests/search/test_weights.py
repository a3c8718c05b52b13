"""Rows that were sampled at known rates give the population's risks. All data here is simulated."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from hoofbeat import NestedSearch
from hoofbeat.cohort import Features
from hoofbeat.errors import InputError
from hoofbeat.search.nested import run_search
from hoofbeat.study.recipe import Recipe
from tests.search.cohorts import assert_same, cohort_of, recipe_of, search, simulate


def population(rows=12_000, seed=1):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 4))
    risk = expit(-4 + x[:, :3] @ [1.2, -0.8, 0.5])
    return x, risk, rng.random(rows) < risk


def sampled(rate_of_controls, weighted=True, seed=2, **described):
    """Every case, and some controls."""
    x, _, outcome = population()
    rate = np.where(outcome, 1, rate_of_controls(x))
    kept = np.random.default_rng(seed).random(len(x)) < rate
    described = {key: of(x)[kept] for key, of in described.items()}
    return cohort_of(x[kept], outcome[kept], weight=1 / rate[kept] if weighted else 1.0, **described)


def by_a_predictor(x):
    return np.where(x[:, 0] > 0, 0.2, 0.03)


def final(cohort, **keys):
    return run_search(cohort, [], Recipe.model_validate({"inner_folds": 3} | keys), "quick", jobs=1).model


def assert_the_populations_risks(model, within=0.3):
    x, risk, outcome = population()
    features, high = cohort_of(x, outcome).features, x[:, 0] > 0
    found = model.risk(features)
    assert found.mean() == pytest.approx(risk.mean(), rel=0.12)
    for part in (high, ~high):
        assert found[part].mean() == pytest.approx(risk[part].mean(), rel=within)
    without_x0 = model.risk(Features(features.dense[:4000].assign(x0=np.nan)))
    assert without_x0.mean() == pytest.approx(risk.mean(), rel=0.2)


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"recipe": "mps", "selectors": ["chi2", "lasso"], "learners": ["naive_bayes", "logistic"]},
        {"recipe": "ms", "learners": ["random_forest", "svm", "logistic"]},
        {"recipe": "nec", "selectors": ["rqbso"]},
        {"recipe": "smfif", "selectors": ["consensus"], "learners": ["knn", "lightgbm", "logistic"]},
        {"learners": [LinearDiscriminantAnalysis()]},  # its `fit` takes no weights
        {"learners": ["logistic"], "resample": "class_weights"},
    ],
    ids=["default", "mps", "ms", "nec", "smfif", "own classifier", "class weights"],
)
def test_controls_sampled_by_a_predictor_give_the_populations_risks(keys):
    assert_the_populations_risks(final(sampled(by_a_predictor), **keys))


@pytest.mark.parametrize("seed", range(5))
def test_a_margin_becomes_a_risk_at_the_right_level(seed):
    """Margins are standardised on some of the rows, and chance in their choice once moved all risks by a tenth."""
    cohort = sampled(by_a_predictor, weighted=False, seed=seed)
    model = final(cohort, learners=["linear_svm"], objective="auc")
    assert model.risk(cohort.features).mean() == pytest.approx(cohort.outcome.mean(), rel=0.015)


def test_without_its_weights_that_sample_misleads_even_at_the_right_share_of_cases():
    x, risk, outcome = population()
    model, low = final(sampled(by_a_predictor, weighted=False), learners=["logistic"]), x[:, 0] < 0
    found = model.risk(cohort_of(x, outcome).features)
    assert found[low].mean() / found[~low].mean() > 2 * risk[low].mean() / risk[~low].mean()


def test_controls_sampled_at_one_rate_cost_the_learners_nothing():
    weighted, plain = (final(sampled(lambda x: 0.08, each), learners=["lightgbm"]) for each in (True, False))
    assert weighted.members[0].estimator.model_ == plain.members[0].estimator.model_
    assert weighted.case_share == pytest.approx(population()[2].mean(), rel=0.08)
    assert_the_populations_risks(final(sampled(lambda x: 0.08), learners=["logistic"]), within=0.2)


def test_sites_that_sample_at_their_own_rates_are_not_taken_for_referral_centres():
    cohort = sampled(by_a_predictor, site=lambda x: np.where(x[:, 0] > 0, "ward", "clinic"))
    assert_the_populations_risks(final(cohort, learners=["logistic"]), within=0.2)


@pytest.mark.parametrize("selector", ["all", "chi2", "lasso", "ridge", "logistic", "mutual_info", "mrmr"])
def test_a_selector_passes_over_what_only_the_sampling_made_to_matter(selector):
    keys = {"learners": ["logistic"], "selectors": [selector], "max_features": 3}
    weighted, plain = (sampled(lambda x: np.where(x[:, 3] > 0, 0.9, 0.02), each) for each in (True, False))
    assert "x3" in final(plain, **keys).inputs
    assert final(weighted, **keys).inputs == ["x0", "x1", "x2"]


def test_the_scale_of_the_weights_changes_nothing():
    weight = np.random.default_rng(0).uniform(1, 9, 200)
    keys = {"learners": ["logistic", "lightgbm"], "thresholds": {"rule_out": {"sensitivity": 0.9}}}
    keys |= {"leave_one_site_out": False}
    one, other = (search(simulate(gaps=0.1, weight=weight * by, site=np.arange(200) % 2), **keys) for by in (1, 3e7))
    assert_same(one, other, simulate(gaps=0.1).features)
    assert one.model.bands == other.model.bands
    assert_same(search(simulate(weight=0.37)), search(simulate()), simulate().features)


def test_a_required_sensitivity_is_the_populations():
    x, _, outcome = population(30_000)
    rate = np.where(outcome, np.where(x[:, 0] > 1, 1, 0.4), 0.05)  # the obvious cases are over-sampled
    kept = np.random.default_rng(0).random(len(x)) < rate
    keys = {"sensitivity": 0.7, "thresholds": {"rule_out": {"sensitivity": 0.8}}}
    cohort = cohort_of(x[kept], outcome[kept], weight=1 / rate[kept])
    model = run_search(cohort, [], recipe_of(**keys), "quick", jobs=1).model
    risk = model.risk(cohort_of(x, outcome).features)[outcome]
    assert [np.mean(risk >= cut) for cut in (model.threshold, model.bands.rule_out)] == pytest.approx(
        [0.7, 0.8], abs=0.035
    )


def test_the_estimator_takes_weights():
    cohort, search = sampled(lambda x: 0.08), NestedSearch(learners=["logistic"], effort="quick", folds=2)
    x, risk, _ = population()
    search.fit(cohort.features.dense.to_numpy(), cohort.outcome, weights=cohort.rows["weight"])
    assert search.predict_proba(x)[:, 1].mean() == pytest.approx(risk.mean(), rel=0.12)
    with pytest.raises(InputError, match="above 0"):
        search.fit(cohort.features.dense, cohort.outcome, weights=cohort.rows["weight"] - 1)
