"""A simulated test that cases get far more often than controls, where every conditional risk is known exactly."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from hoofbeat.cohort import NO_RESULT, NOT_ASKED, Cohort, Features, describe_rows
from hoofbeat.search.existing_scores import marker_name
from hoofbeat.search.nested import run_search
from hoofbeat.search.results import MODEL, TESTS_DONE
from hoofbeat.search.splits import plan_splits
from hoofbeat.study.recipe import Recipe

PREVALENCE, TESTED_CASES, TESTED_CONTROLS, AGE_EFFECT = 0.28, 0.85, 0.2, 0.6


def simulate(rows, seed, effect=0.8):
    """The table, the outcome, and the true log-odds given age alone."""
    rng = np.random.default_rng(seed)
    ill = rng.random(rows) < PREVALENCE
    age = rng.normal(size=rows) + AGE_EFFECT * ill
    ferritin = np.round(100 * np.exp(0.35 * age + 0.5 * (rng.normal(size=rows) + effect * ill)))
    tested = rng.random(rows) < np.where(ill, TESTED_CASES, TESTED_CONTROLS)
    table = pd.DataFrame({"age": age, "ferritin": np.where(tested, ferritin, np.nan), "noise": rng.normal(size=rows)})
    return table, ill, logit(PREVALENCE) + AGE_EFFECT * age - AGE_EFFECT**2 / 2


def search(table, outcome, folds=False, site="all", **keys):
    cohort = Cohort(Features(table), (), describe_rows(outcome, site=site))
    recipe = Recipe.model_validate({"learners": ["logistic", "lightgbm"], "folds": 3} | keys)
    return run_search(cohort, plan_splits(cohort, recipe) if folds else [], recipe, "quick", jobs=1)


@cache
def model_with(**keys):
    return search(*simulate(3000, seed=0)[:2], **keys).model


def without(table, name, why):
    blank = table[name].where(np.zeros(len(table), dtype=bool))
    return Features(table.assign(**{name: blank}), unknown={name: np.full(len(table), why, np.int8)})


@pytest.mark.parametrize(
    ("why", "likelihood_ratio"),
    [(0, (1 - TESTED_CASES) / (1 - TESTED_CONTROLS)), (NO_RESULT, TESTED_CASES / TESTED_CONTROLS), (NOT_ASKED, 1)],
    ids=["not done", "pending", "no column"],
)
def test_each_kind_of_missing_value_gets_its_true_risk(why, likelihood_ratio):
    new, _, log_odds = simulate(1000, seed=1)
    risk = model_with().risk(without(new, "ferritin", why))
    assert np.abs(risk - expit(log_odds + np.log(likelihood_ratio))).mean() < 0.05


@pytest.mark.parametrize(
    "keys",
    [{"impute": name, "keep_gaps": False} for name in ("median", "forest", "knn")] + [{"resample": "smote"}],
    ids=str,
)
def test_without_keep_gaps_a_gap_says_nothing(keys):
    model, (new, _, log_odds) = model_with(**keys), simulate(1000, seed=1)
    risk = model.risk(without(new, "ferritin", 0))
    assert risk.mean() == pytest.approx(expit(log_odds).mean(), abs=0.045)
    assert (risk == model.risk(without(new, "ferritin", NOT_ASKED))).all()


def aucs_of_a_useless_result(seed, keep_gaps):
    table, ill, _ = simulate(1500, seed)
    table = table.assign(ferritin=table["noise"].round(1).where(table["ferritin"].notna()))
    result = search(table[["ferritin"]], ill, folds=True, keep_gaps=keep_gaps, baselines=["ferritin"])
    return {name: roc_auc_score(ill[own["row"]], own["risk"]) for name, own in result.predictions.groupby("candidate")}


@pytest.mark.parametrize("keep_gaps", [True, False])
def test_a_useless_result_predicts_only_through_its_gaps(keep_gaps):
    # Untested patients share one risk, and where it falls among the others moves one draw's AUC by about 0.03.
    auc = pd.DataFrame(aucs_of_a_useless_result(seed, keep_gaps) for seed in range(2, 3 if keep_gaps else 7)).mean()
    of_gaps = (1 + TESTED_CASES - TESTED_CONTROLS) / 2
    assert auc[TESTS_DONE] == pytest.approx(of_gaps, abs=0.03)
    assert auc[MODEL] == pytest.approx(of_gaps if keep_gaps else 0.5, abs=0.04)
    assert auc[marker_name("ferritin")] == pytest.approx(auc[MODEL], abs=0.02 if keep_gaps else 0.04)


def test_a_complete_table_has_no_baseline_of_tests_done():
    table, ill, _ = simulate(200, seed=3)
    assert TESTS_DONE not in search(table[["age"]], ill, learners=["logistic"]).baselines


def test_drawn_values_do_not_turn_a_difference_between_sites_into_an_effect():
    rng = np.random.default_rng(4)
    is_referral = rng.random(2000) < 0.5
    ill = rng.random(2000) < np.where(is_referral, 0.6, 0.1)
    marker = pd.Series(rng.normal(size=2000) + 2 * is_referral).where(rng.random(2000) < 0.4)
    model = search(marker.to_frame("marker"), ill, site=is_referral.astype(str), keep_gaps=False).model
    low, high = model.risk(Features(pd.DataFrame({"marker": [0.0, 2.0]})))
    assert high - low < 0.08


@pytest.mark.parametrize("name", ["second", "group"])
def test_the_average_follows_what_the_known_inputs_say_and_the_models_interactions(name):
    """The right answer is the model's own mean risk over draws from the simulation."""
    rng = np.random.default_rng(5)

    def given(first, switch):
        second = 0.8 * first + 0.6 * rng.normal(size=len(first))
        group = np.array(["b", "c", "a"])[np.digitize(first + rng.normal(size=len(first)), [-0.5, 0.8])]
        return pd.DataFrame({"first": first, "switch": switch, "second": second, "group": pd.Categorical(group)})

    table = given(rng.normal(size=4000), rng.integers(0, 2, 4000).astype(float))
    effect = table["second"] * (0.5 + 1.5 * table["switch"]) + table["group"].map({"b": 0, "c": 1, "a": 2}).astype(
        float
    )
    model, new = search(table, rng.random(4000) < expit(effect - 2), learners=["lightgbm"]).model, table.head(60)
    many = new.loc[new.index.repeat(300)].reset_index(drop=True)
    many[name] = given(many["first"].to_numpy(), many["switch"])[name]
    expected = model.risk(Features(many)).reshape(60, -1).mean(axis=1)
    assert np.abs(model.risk(without(new, name, NOT_ASKED)) - expected).mean() < 0.02


@pytest.mark.parametrize("keys", [{}, {"impute": "knn", "keep_gaps": False}], ids=str)
def test_a_row_has_one_risk_whatever_its_batch_and_its_reasons_add_up(keys):
    model, table, rng = model_with(**keys), simulate(40, seed=6)[0], np.random.default_rng(6)
    unknown = {name: rng.choice(np.int8([0, 0, NO_RESULT, NOT_ASKED]), 40) for name in table}
    features = Features(table.where(pd.DataFrame(unknown) == 0), unknown=unknown)
    log_odds = model.log_odds(features)
    assert [model.log_odds(features.take(np.array([row])))[0] for row in range(40)] == pytest.approx(log_odds)
    effects, base = model.explain(features)
    assert base + effects.sum(axis=1).to_numpy() == pytest.approx(log_odds, abs=1e-4)


@pytest.mark.parametrize("unknown", [["a"], ["a", "b"]])
def test_the_risk_is_the_mean_of_all_draws_where_a_ratio_matters(unknown):
    rng = np.random.default_rng(0)
    z = rng.normal(size=(1500, 4))
    z[:, 1] = 0.9 * z[:, 0] + 0.44 * z[:, 1]
    table = pd.DataFrame(np.exp(z), columns=list("abcd"))
    ill = rng.random(len(z)) < expit(5 * np.abs(z[:, 0] - z[:, 1]) - 2.5 + 0.5 * z[:, 2])
    model = search(table, ill, learners=["additive", "lightgbm_pairs"]).model
    new = Features(table[:100].assign(**dict.fromkeys(unknown, np.nan)))
    encoded = model.preparation.encode(new)
    drawn = model.averaging.completions(model.preparation, encoded)[0].swapaxes(0, 1)
    in_full = np.mean([expit(model.log_odds_as_given(replace(encoded, x=x))) for x in drawn], axis=0)
    assert np.abs(model.risk(new) - in_full).mean() < 0.025


def test_a_model_without_averaging_takes_every_missing_value_for_a_gap():
    older, new = replace(model_with(), averaging=None), simulate(20, seed=7)[0]
    assert (older.risk(without(new, "ferritin", NO_RESULT)) == model_with().risk(without(new, "ferritin", 0))).all()
