"""The engine's shortcuts against the same estimators in a plain scikit-learn pipeline."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import pytest
from imblearn.over_sampling import SMOTE
from scipy import sparse
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from hoofbeat.methods.learners.adaboost import AdaBoost
from hoofbeat.methods.learners.linear import Logistic
from hoofbeat.methods.learners.tree import Tree
from hoofbeat.methods.space import Range
from hoofbeat.model.fitted_format import load_fitted, save_fitted
from hoofbeat.search.losses import auc_losses, column_aucs, log_losses
from hoofbeat.search.training_sets import Rows, prepare, prepare_inner
from hoofbeat.search.tuning.choices import Choice, learner_choice, selector_choice
from hoofbeat.search.tuning.pair import PreparedFolds
from hoofbeat.search.tuning.sampler import minimise
from hoofbeat.search.tuning.trials import tune
from hoofbeat.study.named_recipes import recipe_names
from hoofbeat.study.recipe import Recipe
from tests.search.cohorts import cohort_of, recipe_of, search, simulate


def folds_of(cohort, recipe):
    rows = Rows.of(cohort)
    assignment = rows.inner_folds(recipe, seed=0)
    inner = [prepare_inner(rows, assignment == fold, recipe, 0) for fold in range(recipe.inner_folds)]
    return PreparedFolds(inner, prepare(rows, cohort.features, recipe, 0), assignment, rows.outcome, rows.sites)


def test_prepared_folds_a_path_and_sliced_rankings_equal_a_grid_search():
    # Whole numbers from 0 to 10, so that rounding the bounds outwards leaves them as MinMaxScaler finds them.
    drawn = simulate(300, 8, gaps=0.1)
    x, y = (drawn.features.dense.to_numpy() * 3 + 5).round().clip(0, 10), drawn.outcome
    strengths, sizes = (0.1, 1.0, 10.0, 100.0), (1, 3, 6)
    spaces = {"learners": {"logistic": {"C": {"path": strengths}}}, "selectors": {"chi2": {"k": {"choice": sizes}}}}
    recipe = recipe_of(selectors=["chi2"], spaces=spaces)
    folds = folds_of(cohort_of(x, y), recipe)
    for fold, held in zip(folds.inner, range(3), strict=True):
        plain = make_pipeline(SimpleImputer(strategy="median"), MinMaxScaler()).fit(x[folds.assignment != held])
        np.testing.assert_allclose(fold.test.matrix(), plain.transform(x[folds.assignment == held]), atol=1e-6)
        fold.rankings["chi2"] = np.argsort(-chi2(fold.train.matrix(), fold.outcome)[0])
    folds.whole.rankings["chi2"] = np.argsort(-chi2(folds.whole.train.matrix(), y)[0])

    tuned = tune(folds, selector_choice("chi2", recipe), learner_choice("logistic", recipe), recipe, 50)

    steps = SimpleImputer(strategy="median"), MinMaxScaler(), SelectKBest(chi2), LogisticRegression(tol=1e-9)
    grid, split = {"selectkbest__k": sizes, "logisticregression__C": strengths}, PredefinedSplit(folds.assignment)
    best = GridSearchCV(make_pipeline(*steps), grid, cv=split, scoring="neg_log_loss").fit(x, y).best_estimator_
    assert tuned.member.settings == {"k": best[2].k, "C": best[3].C}
    np.testing.assert_allclose(tuned.outer, best.decision_function(x), atol=1e-3)
    np.testing.assert_allclose(
        tuned.inner, cross_val_predict(best, x, y, cv=split, method="decision_function"), atol=1e-3
    )


class Counting(Logistic):
    fitted: ClassVar[list] = []

    def learn(self, sample):
        self.fitted.append(self.C)
        super().learn(sample)


def count_fits(span, trials, prune, rows=400):
    Counting.fitted.clear()
    recipe = recipe_of(inner_folds=5)
    learner = Choice("logistic", Counting, {}, {"C": span})
    tuned = tune(folds_of(simulate(rows), recipe), selector_choice("all", recipe), learner, recipe, trials, prune)
    return tuned, list(Counting.fitted)


def test_the_same_settings_are_never_fitted_twice():
    _, fitted = count_fits(Range(choice=(0.01, 1.0, 100.0)), trials=30, prune=False)
    assert sorted(fitted[:-1]) == [0.01] * 5 + [1.0] * 5 + [100.0] * 5


def test_a_space_no_larger_than_the_trials_is_tried_whole():
    tuned, fitted = count_fits(Range(choice=(0.01, 0.1, 1.0, 10.0)), trials=4, prune=False)
    assert (tuned.trials, set(fitted)) == (4, {0.01, 0.1, 1.0, 10.0})


def test_dropping_hopeless_trials_saves_fits_and_loses_nothing():
    (pruned, few), (full, many) = (count_fits(Range(log=(1e-4, 100)), 20, prune) for prune in (True, False))
    outcome = simulate(400).outcome
    assert pruned.trials == full.trials == 20
    assert len(few) < 0.7 * len(many)
    assert log_losses(outcome, pruned.inner).mean() == pytest.approx(log_losses(outcome, full.inner).mean(), abs=1e-3)


def test_a_quick_learner_finishes_every_trial_in_a_small_cohort():
    _, fitted = count_fits(Range(log=(1e-4, 100)), trials=20, prune=True, rows=100)
    assert len(fitted) == 20 * 5 + 1


class CountingRounds(AdaBoost):
    rounds = 0

    def _stumps(self, sample):
        for stump in super()._stumps(sample):
            CountingRounds.rounds += 1
            yield stump


def count_rounds(learner, trials, prune):
    CountingRounds.rounds, recipe = 0, recipe_of(inner_folds=5)
    folds = folds_of(simulate(400), recipe)
    tuned = tune(folds, selector_choice("all", recipe), learner, recipe, trials, prune)
    return roc_auc_score(folds.outcome, tuned.inner), CountingRounds.rounds


def test_a_trial_that_starts_badly_stops_before_its_first_fold_is_done():
    learner = Choice("adaboost", CountingRounds, {"n_estimators": 40}, {"learning_rate": Range(log=(0.001, 1))})
    (pruned, few), (full, many) = (count_rounds(learner, 40, prune) for prune in (True, False))
    assert many == 40 * 5 * 40 + 40
    assert few < 0.35 * many
    assert pruned > full - 0.01


def test_a_path_ends_where_it_overfits_and_finds_the_same_best():
    class Watched(Logistic):
        def _solve(self, sample, strengths):
            for strength, solution in zip(strengths, super()._solve(sample, strengths), strict=True):
                solved.append(strength)
                yield solution

    recipe = recipe_of(
        spaces={"learners": {"logistic": {"inputs": "standard", "C": {"path": [100, 0.01, 10, 0.1, 1]}}}}
    )
    folds, results = folds_of(simulate(300, 80), recipe), {}
    for prune in (True, False):
        solved, learner = [], replace(learner_choice("logistic", recipe), method=Watched)
        results[prune] = tune(folds, selector_choice("all", recipe), learner, recipe, 1, prune), set(solved)
    assert results[False][1] - results[True][1] >= {100}
    assert results[True][0].member.settings == results[False][0].member.settings
    np.testing.assert_allclose(results[True][0].inner, results[False][0].inner)


@pytest.mark.parametrize(("learner", "seed"), [("logistic", 16), ("linear_svm", 1), ("linear_svm", 8)])
def test_a_path_goes_on_while_its_penalty_still_hides_the_signal(learner, seed):
    # The signal is the difference of two like tests. With these seeds, the path's first step is bad in one fold.
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=(80, 1))
    x = shared + 0.3 * rng.normal(size=(80, 4))
    outcome = (6 * (x[:, 0] - x[:, 1]) + shared[:, 0] + rng.logistic(size=80) > 0).astype(int)
    recipe = recipe_of(inner_folds=5)
    folds = folds_of(cohort_of(x, outcome), recipe)
    tuned = tune(folds, selector_choice("all", recipe), learner_choice(learner, recipe), recipe, 1)
    split = PredefinedSplit(folds.assignment)
    plain = cross_val_predict(LogisticRegression(C=10), x, outcome, cv=split, method="decision_function")
    assert roc_auc_score(outcome, tuned.inner) > roc_auc_score(outcome, plain) - 0.08


@pytest.mark.parametrize("learner", ["logistic", "hinge_logistic"])
def test_each_point_of_a_path_meets_the_gaps_as_it_would_alone(learner):
    def tuned(inputs):
        recipe = recipe_of(spaces={"learners": {learner: {"inputs": inputs}}})
        folds = folds_of(simulate(gaps=0.2), recipe)
        return tune(folds, selector_choice("all", recipe), learner_choice(learner, recipe), recipe, 1)

    for path in (["ranks"], ["ranks", "standard"]):
        on_path = tuned({"path": path})
        np.testing.assert_allclose(on_path.inner, tuned(on_path.member.settings["inputs"]).inner)


def test_a_choice_is_logged_and_refitted_as_its_value():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 2, (400, 12)).astype(float)
    outcome = (x[:, :3].sum(axis=1) >= 2) ^ (rng.random(400) < 0.15)
    recipe = recipe_of()
    learner = Choice("tree", Tree, {"min_samples_leaf": 1}, {"max_depth": Range(choice=(9, 3, 7))})
    member = tune(folds_of(cohort_of(x, outcome), recipe), selector_choice("all", recipe), learner, recipe, 20).member
    assert member.settings["max_depth"] == member.estimator.max_depth == 3
    assert type(member.settings["max_depth"]) is int


def test_the_sampler_homes_in_on_the_best_region():
    tried, losses = [], []

    def loss(settings):
        tried.append(settings)
        losses.append((np.log10(settings["rate"]) + 3) ** 2 + (settings["depth"] - 7) ** 2 / 4)
        return losses[-1]

    ranges = {"rate": Range(log=(1e-4, 1)), "depth": Range(integer=(1, 9)), "kind": Range(choice=("a", "b"))}
    minimise(loss, ranges, first := {"rate": 0.5, "depth": 2, "kind": "b"}, trials=60, seed=0)
    assert (len(tried), tried[0]) == (60, first)
    assert {settings["depth"] for settings in tried} <= set(range(1, 10))
    assert np.median(losses[30:]) < np.median(losses[:15]) / 2


def test_a_failed_trials_error_is_raised_and_not_logged(caplog):
    def loss(settings):
        raise ValueError("cannot fit a creatinine of 412.7")

    with pytest.raises(ValueError, match="creatinine"):
        minimise(loss, {"rate": Range(log=(1e-4, 1))}, {"rate": 0.5}, trials=3, seed=0)
    assert "412.7" not in caplog.text


@pytest.mark.parametrize("seed", range(5))
def test_losses_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    outcome, scores = (np.arange(50) < 12).astype(int), rng.normal(size=(3, 50)).round(1)
    aucs = [roc_auc_score(outcome, row) for row in scores]
    np.testing.assert_allclose([1 - auc_losses(outcome, row).mean() for row in scores], aucs)
    np.testing.assert_allclose(column_aucs(outcome, scores.T), aucs)
    mostly_zero = scores.T * (rng.random((50, 3)) < [0, 0.2, 0.6])
    expected = [roc_auc_score(outcome, column) for column in mostly_zero.T]
    np.testing.assert_allclose(column_aucs(outcome, sparse.csr_array(mostly_zero)), expected)
    assert log_losses(outcome, scores[0]).mean() == pytest.approx(log_loss(outcome, 1 / (1 + np.exp(-scores[0]))))


@pytest.mark.parametrize("impute", ["median", "forest"])
def test_flags_get_imbalanced_learns_values_unless_an_imputer_could_give_a_patient_one(impute):
    rng = np.random.default_rng(0)
    x, outcome = np.column_stack([rng.random((80, 5)) < 0.3, rng.random(80)]), np.arange(80) < 25
    recipe, cohort = recipe_of(resample="smote", impute=impute), cohort_of(x, outcome)
    fold = prepare(Rows.of(cohort), cohort.features, recipe, seed=0)
    real, new = fold.train.matrix(), fold.resampled(np.arange(6), recipe.resample)[0]
    assert np.isin(new[:, 5], real[outcome, 5]).all()
    if impute == "median":
        np.testing.assert_allclose(new[:, :5], SMOTE(random_state=0).fit_resample(real, outcome)[0][80:, :5], atol=1e-6)
    else:
        assert np.isin(new[:, :5], [0, 1]).all()


def test_averaged_trials_are_the_mean_of_the_best_few_less_any_that_is_clearly_worse():
    cohort, strengths = simulate(300), (1e-6, 0.5, 1.0, 2.0)
    spaces = {"learners": {"logistic": {"inputs": "standard", "C": {"choice": strengths}}}}
    x, y = cohort.features.dense, cohort.outcome
    for most in (2, 4):
        recipe = recipe_of(spaces=spaces, averaged_trials=most)
        folds = folds_of(cohort, recipe)
        tuned = tune(folds, selector_choice("all", recipe), learner_choice("logistic", recipe), recipe, 4, prune=False)

        plain = {C: make_pipeline(StandardScaler(), LogisticRegression(C=C, tol=1e-9)) for C in strengths}
        split = PredefinedSplit(folds.assignment)
        inner = {C: cross_val_predict(plain[C], x, y, cv=split, method="decision_function") for C in strengths}
        kept = sorted(strengths[1:], key=lambda C: log_losses(y, inner[C]).mean())[:most]
        assert [member.settings["C"] for member in tuned.members] == kept
        np.testing.assert_allclose(tuned.inner, np.mean([inner[C] for C in kept], axis=0), atol=1e-3)
        outer = np.mean([plain[C].fit(x, y).decision_function(x) for C in kept], axis=0)
        np.testing.assert_allclose(tuned.outer, outer, atol=1e-3)


def test_a_stack_of_averaged_trials_is_saved_explained_and_listed_by_pair(tmp_path):
    cohort, spaces = simulate(), {"learners": {"lightgbm": {"n_estimators": 30, "reg_lambda": {"uniform": [1, 2]}}}}
    keys = {"learners": ["logistic", "lightgbm"], "spaces": spaces, "holdout": {"fraction": 0.3}}
    result = search(cohort, "standard", averaged_trials=3, **keys)
    listed, split = {candidate.name: candidate for candidate in result.candidates}, result.splits[0]
    trees = split.candidates["all + lightgbm"]
    assert len({member.estimator.random_state for member in trees.members}) == len(trees.members) > 1
    assert (listed["all + lightgbm"].learner, listed["all + lightgbm"].settings["n_estimators"]) == ("lightgbm", 30)
    assert list(listed["stack"].settings) == ["all + logistic", "all + lightgbm"]

    save_fitted(trees, tmp_path)
    loaded, held = load_fitted(tmp_path), cohort.features.take(split.split.test)
    risk = result.predictions.query("candidate == 'all + lightgbm'")["risk"]
    np.testing.assert_allclose(loaded.risk(held), risk)
    values, base = loaded.explain(held)
    np.testing.assert_allclose(base + values.sum(axis=1), loaded.log_odds(held), atol=1e-6)


@pytest.mark.parametrize(
    "own", [{"learners": ["svm"]}, {"selectors": ["chi2"]}, {"stack": 0}, {"spaces": {"learners": {"xgboost": {}}}}]
)
def test_only_the_default_portfolio_averages_trials_in_place_of_tuning(own):
    assert (Recipe().trials.standard, Recipe().averaged_trials) == (1, 4)
    assert (Recipe(**own).trials.standard, Recipe(**own).averaged_trials) == (3, 1)
    assert {Recipe(recipe=name).averaged_trials for name in recipe_names() if name != "default"} == {1}
