"""The published recipes, and the selectors inside the nested search."""

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from hoofbeat.methods.catalogue import LEARNERS, SELECTORS, method_class
from hoofbeat.model.fitted_format import load_fitted, save_fitted
from hoofbeat.search.nested import run_search
from hoofbeat.search.splits import plan_splits
from hoofbeat.search.tuning.choices import learner_choice
from hoofbeat.study.recipe import Recipe
from tests.search.cohorts import cohort_of, mean_auc, recipe_of, search, simulate

SHORT_SEARCHES = {
    "genetic": {"generations": 5},
    "bat": {"iterations": 5},
    "bee_swarm": {"iterations": 2},
    "rqbso": {"iterations": 2},
}
FEW_STEPS = {
    **{name: {"n_estimators": 10} for name in LEARNERS if "n_estimators" in method_class(LEARNERS[name]).space},
    "mlp": {"max_iter": 30},
    "logistic": {"C": 1},
}
ONE_SPLIT = {"holdout": {"fraction": 0.4}, "inner_folds": 2}


def run(cohort, **keys):
    recipe = Recipe.model_validate(keys)
    return run_search(cohort, plan_splits(cohort, recipe), recipe, "quick", jobs=1)


def final_model(cohort, **keys):
    return run_search(cohort, [], recipe_of(**keys), "quick", jobs=1).model


def test_every_selector_works_with_every_learner():
    random, y = np.random.default_rng(0), np.tile([1, 0], 60)
    x = np.hstack([random.random((120, 3)) < 0.15 + 0.6 * y[:, None], random.normal(size=(120, 3))])
    cohort = cohort_of(x, y, matched_set=(np.arange(120) // 2).astype(str))
    spaces = {"selectors": SHORT_SEARCHES, "learners": FEW_STEPS}
    result = run(cohort, selectors=[*SELECTORS], learners=[*LEARNERS], expert=["x0", "x1"], spaces=spaces, **ONE_SPLIT)
    pairs = [candidate for candidate in result.candidates if candidate.kind == "pair"]
    assert [(pair.name, pair.failure) for pair in pairs if pair.failure] == []
    assert len(pairs) == len(SELECTORS) * len(LEARNERS)
    assert [pair.name for pair in pairs if mean_auc(cohort, result, pair.name) < 0.7] == []


def test_swarms_and_the_consensus_score_about_a_half_on_pure_noise():
    # Chosen on all rows and then cross-validated, these selectors' subsets would score 0.63 to 0.67 here.
    cohort = cohort_of(np.random.default_rng(0).normal(size=(300, 150)), np.arange(300) % 2)
    selectors = ["rqbso", "bat", "genetic", "consensus"]
    result = search(cohort, selectors=selectors, inner_folds=2)
    for name in ["model", *(f"{selector} + logistic" for selector in selectors)]:
        assert mean_auc(cohort, result, name) == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize("method", ["smote", "adasyn", "class_weights"])
def test_a_saved_stack_of_rebalanced_learners_predicts_a_rare_outcomes_rate_and_holds_no_case(method, tmp_path):
    cohort, fresh = simulate(4000, intercept=-4.3), simulate(20_000, intercept=-4.3, seed=1)
    save_fitted(final_model(cohort, learners=["logistic", "naive_bayes", "lightgbm"], resample=method), tmp_path)
    assert fresh.outcome.mean() == pytest.approx(0.05, abs=0.005)
    assert load_fitted(tmp_path).risk(fresh.features).mean() == pytest.approx(fresh.outcome.mean(), rel=0.25)
    structure = (tmp_path / "risk_model.json").read_text().lower()
    assert not any(word in structure for word in ("smote", "adasyn", "sampler", "imblearn"))
    with np.load(tmp_path / "risk_model.npz") as arrays:
        # Sizes follow from the number of columns and of draws. No array is long enough to have an entry for each case.
        assert [array.shape for array in arrays.values() if max(array.shape) >= cohort.outcome.sum()] == []


def test_smfif_stacks_five_learners_on_one_short_panel(tmp_path):
    cohort = simulate(400, 24, intercept=-2, gaps=0.1)
    table = cohort.features.dense
    table["twin"], table["seldom"] = table["x0"] * 1.01, table["x1"].where(np.arange(400) < 40)
    table.loc[:, ["x0", "twin"]] = table[["x0", "twin"]].fillna(0)
    result = run(cohort, recipe="smfif", baselines=["x2"], spaces={"learners": FEW_STEPS}, **ONE_SPLIT)
    assert sum(candidate.kind == "pair" and not candidate.failure for candidate in result.candidates) == 7 * 7
    assert len(next(candidate for candidate in result.candidates if candidate.kind == "stack").settings) <= 5
    assert {member.selector for member in result.model.members} == {"consensus"}
    panel = set(result.model.inputs)
    assert len(panel) == 16
    assert {"x1", "x2"} <= panel
    assert len({"x0", "twin"} & panel) == 1
    assert "seldom" not in panel
    assert mean_auc(cohort, result) > 0.75
    save_fitted(result.model, tmp_path)
    np.testing.assert_array_equal(load_fitted(tmp_path).risk(cohort.features), result.model.risk(cohort.features))


def test_nec_fills_categories_and_keeps_to_a_cap_on_the_panel(tmp_path):
    cohort = simulate(240, 12, gaps=0.1)
    table = cohort.features.dense
    table["x0"] = pd.cut(table["x0"], [-np.inf, -0.5, 0.5, np.inf], labels=["low", "normal", "high"])
    table["seldom"] = np.where(np.arange(240) % 5 < 2, np.nan, cohort.outcome)
    result = run(cohort, recipe="nec", max_features=3, spaces={"selectors": SHORT_SEARCHES}, **ONE_SPLIT)
    assert [member.name for member in result.model.members] == ["rqbso + linear_svm"]
    assert set(result.model.inputs) == {"x0", "x1", "x2"}
    assert [len(c.features) <= 3 for c in result.candidates if c.kind == "pair"] == [True] * 8
    assert mean_auc(cohort, result) > 0.75
    save_fitted(result.model, tmp_path)
    np.testing.assert_array_equal(load_fitted(tmp_path).risk(cohort.features), result.model.risk(cohort.features))


def test_mps_has_an_expert_selector_only_where_there_is_a_list():
    assert len(Recipe(recipe="mps").selectors) == 7
    assert len(Recipe(recipe="mps", expert=["a"]).selectors) == 8


@pytest.mark.parametrize("name", ["mps", "ms", "smfif", "nec"])
def test_every_learner_accepts_both_ends_of_its_space(name):
    recipe, cohort = Recipe(recipe=name), simulate(60)
    for learner in recipe.learners:
        choice = learner_choice(learner, recipe)
        for end in (0, -1):
            settings = {key: (r.choice or r.integer or r.log or r.uniform)[end] for key, r in choice.sampled.items()}
            settings |= {choice.path[0]: sorted(choice.path[1])[0]} if choice.path else {}
            fitted = choice.build(settings, seed=0).fit(cohort.features.dense.to_numpy(), cohort.outcome)
            assert np.isfinite(fitted.decision_function(np.zeros((1, 6)))).all()


@pytest.mark.parametrize(
    ("given", "message"),
    [([2, 3], "say what the list is"), ({"log": [0, 1]}, "greater than 0"), ({"choice": [{"a": 8}]}, "numbers, words")],
)
def test_a_badly_written_range_gets_one_message(given, message):
    with pytest.raises(ValidationError, match=message) as refusal:
        recipe_of(spaces={"learners": {"tree": {"max_depth": given}}})
    assert refusal.value.error_count() == 1
