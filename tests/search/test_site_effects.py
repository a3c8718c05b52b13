"""With several sites, the search learns the disease and not the site."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

from hoofbeat.cohort import Features
from hoofbeat.errors import InputError
from hoofbeat.search.losses import auc_losses, column_aucs
from hoofbeat.search.nested import run_search
from hoofbeat.search.site_effects import SiteEffects, shrunk_offsets
from hoofbeat.search.splits import plan_splits
from hoofbeat.search.stacking import blend
from tests.search.cohorts import assert_same, cohort_of, recipe_of, search

REFERRAL = [(300, 0.7), (600, 0.1)]


def hospitals(sites=REFERRAL, seed=0, **rows):
    """x0 is raised in cases, x1 at the first site, and x2 nowhere. Each site is its rows and its share of cases."""
    site = np.repeat(np.arange(len(sites)), [size for size, _ in sites])
    outcome = np.concatenate([np.arange(size) < round(size * share) for size, share in sites])
    x = np.random.default_rng(seed).normal(size=(len(site), 3))
    x[:, 0] += outcome
    x[:, 1] += 2 * (site == 0)
    return cohort_of(x, outcome, site=site.astype(str), **rows)


def final(cohort, **keys):
    return run_search(cohort, [], recipe_of(**keys), "quick", jobs=1)


def effects(model):
    """The mean change in log-odds as x0 rises by one, and as x1 does."""
    rows = pd.DataFrame(np.random.default_rng(1).normal([0, 0.5, 0], size=(400, 3))).add_prefix("x")
    before = model.log_odds(Features(rows))
    return [(model.log_odds(Features(rows.assign(**{x: rows[x] + 1}))) - before).mean() for x in ("x0", "x1")]


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"learners": ["logistic_boost", "xgboost", "catboost"]},
        {"learners": ["random_forest"]},
        {"learners": [("own", KNeighborsClassifier(30))]},
        {"learners": ["svm"], "resample": "class_weights"},
        {"resample": "smote"},
        {"learners": ["lightgbm", "knn"], "resample": "adasyn", "objective": "auc"},
    ],
    ids=str,
)
def test_a_marker_of_the_referral_centre_has_no_effect(keys):
    cohort = hospitals()
    model = final(cohort, **keys).model
    disease, site = effects(model)
    assert disease > 0.35
    assert abs(site) < 0.2
    assert model.risk(cohort.features).mean() == pytest.approx(0.3, abs=0.025)
    assert effects(final(cohort, site_effects="ignore", **keys).model)[1] > 0.4


@pytest.mark.parametrize(
    "sites",
    [[(600, 1.0), (1500, 0.2)], [(300, 0.5), (2000, 0.0)], [(200, 0.8), *[(8, 0.125)] * 185]],
    ids=["cases alone", "controls alone", "tiny sites"],
)
def test_sites_with_one_class_or_few_rows(sites):
    cohort = hospitals(sites)
    result = final(cohort)
    assert effects(result.model) == pytest.approx([1, 0], abs=0.25)
    assert effects(result.baselines["plain logistic regression"]) == pytest.approx([1, 0], abs=0.25)
    assert result.development_risk.mean() == pytest.approx(cohort.outcome.mean())


@pytest.mark.parametrize("size", [3, 8])
def test_matched_sets_that_span_sites(size):
    cohort = hospitals([(900, 0.7), (1800, 0.1)], matched_set=np.random.default_rng(0).permutation(2700) // size)
    disease, site = effects(final(cohort, learners=["conditional_logistic"]).model)
    assert disease > 0.75
    assert abs(site) < 0.15


def test_selectors_pass_over_a_marker_of_the_site():
    def panels(**keys):
        result = final(hospitals([(300, 0.9), (600, 0.1)]), selectors=["chi2", "lasso", "mrmr"], max_features=1, **keys)
        return {candidate.features for candidate in result.candidates if candidate.kind == "pair"}

    assert panels() == {("x0",)}
    assert panels(site_effects="ignore") == {("x1",)}


def test_sicker_patients_are_not_taken_for_a_site_effect():
    rng, site = np.random.default_rng(0), np.arange(6000) % 2
    x = rng.normal(size=(6000, 1)) + 1.5 * site[:, None]
    outcome = (rng.random(6000) < expit(x[:, 0] - 1)).astype(int)
    assert logit(outcome[site == 1].mean()) - logit(outcome[site == 0].mean()) > 1.1
    assert abs(np.ptp(SiteEffects.estimate(x, outcome, site, 0).offsets)) < 0.2


def test_weights_and_the_subsample_agree_with_an_intercept_for_each_site():
    cohort = hospitals([(2000, 0.8), (6000, 0.05), (2000, 0.2)])
    x, y, site = cohort.features.dense.to_numpy(), cohort.outcome.astype(int), cohort.rows["site"].to_numpy(int)
    expected = LogisticRegression(C=np.inf).fit(np.c_[x, site == 0, site == 1], y).coef_[0, :3]
    found = SiteEffects.estimate(x, y, site, 0)
    kept = found.subsample()
    assert LogisticRegression(C=np.inf).fit(x, y, found.weights()).coef_[0] == pytest.approx(expected, abs=0.02)
    assert LogisticRegression(C=np.inf).fit(x[kept], y[kept]).coef_[0] == pytest.approx(expected, abs=0.1)
    score = x @ [1, 1, 0]
    slope = LogisticRegression(C=np.inf).fit(np.c_[score, site == 0, site == 1], y).coef_[0, 0]
    assert blend(y, score[:, None], site, pull_to_one=0).weights[0] == pytest.approx(slope, abs=0.01)


def test_small_sites_are_shrunk_but_not_a_referral_centre_among_them():
    site = np.r_[np.zeros(100, int), 1 + np.arange(1800) // 10]
    outcome = (np.random.default_rng(0).random(1900) < np.where(site == 0, 0.8, 0.1)).astype(int)
    offsets = shrunk_offsets(outcome, np.zeros(1900), site)[0]
    assert offsets[0] == pytest.approx(logit(outcome[:100].mean()), abs=0.15)
    assert offsets[1:].mean() == pytest.approx(logit(0.1), abs=0.1)
    assert offsets[1:].std() < 0.3  # unshrunk, chance alone would spread them by over 1


@pytest.mark.parametrize("seed", range(3))
def test_weighted_aucs_are_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    x, outcome, weights = rng.integers(-2, 3, (80, 4)).astype(float), rng.integers(0, 2, 80), rng.exponential(size=80)
    expected = [roc_auc_score(outcome, column, sample_weight=weights) for column in x.T]
    assert column_aucs(outcome, x, weights) == pytest.approx(expected)
    assert [1 - auc_losses(outcome, column, weights).mean() for column in x.T] == pytest.approx(expected)


def test_ignoring_sites_is_having_one():
    cohort = hospitals([(80, 0.6), (80, 0.2)])
    one_site = replace(cohort, rows=cohort.rows.assign(site="all"))
    assert_same(search(cohort, site_effects="ignore", leave_one_site_out=False), search(one_site), cohort.features)


def test_a_folds_own_outcomes_and_sites_do_not_move_its_risks():
    cohort = hospitals([(90, 0.7), (150, 0.2)], fold=(np.arange(240) % 3).astype(str))
    held, rows = cohort.rows["fold"] == "0", cohort.rows
    changed = rows.assign(outcome=rows["outcome"].mask(held, 1 - rows["outcome"]), site=rows["site"].mask(held, "new"))
    keys = {"folds": "fold", "selectors": ["all", "chi2"], "learners": ["logistic", "knn"], "leave_one_site_out": False}
    before, after = (
        search(c, **keys).predictions.query("fold == '0'") for c in (cohort, replace(cohort, rows=changed))
    )
    pd.testing.assert_frame_equal(before, after, check_exact=True)


@pytest.mark.parametrize("keys", [{"folds": 5}, {"holdout": {"fraction": 0.2}, "repeats": 5}])
def test_every_split_has_pairs_from_every_site(keys):
    cohort = hospitals([(50, 0.9), (100, 0.05), (40, 0.125)])
    for split in plan_splits(cohort, recipe_of(leave_one_site_out=False, **keys)):
        assert cohort.rows.iloc[split.test].groupby("site")["outcome"].nunique().tolist() == [2, 2, 2]


@pytest.mark.parametrize(
    ("sites", "message"),
    [
        ([(20, 1.0), (25, 0.0)], r"No case shares a site with controls.*no controls at '0'.*the same `site:`"),
        ([(50, 1.0), (90, 0.1)], "Only 9 cases share a site with controls"),
        ([(50, 0.98), (90, 0.0)], "Only 1 control shares a site with cases.*no cases at '1'"),
    ],
)
def test_sites_that_part_cases_from_controls_are_refused(sites, message):
    with pytest.raises(InputError, match=message):
        plan_splits(hospitals(sites), recipe_of())
    assert plan_splits(hospitals(sites), recipe_of(site_effects="ignore"))


@pytest.mark.parametrize("sites", [[(50, 1.0), (100, 0.1)], [(40, 0.1), (40, 0.1)]], ids=["ten shared", "all shared"])
def test_enough_shared_cases_pass(sites):
    assert plan_splits(hospitals(sites), recipe_of())


def test_the_only_site_with_both_classes_is_left_out_only_on_request():
    cohort = hospitals([(60, 1.0), (60, 0.0), (60, 0.5)])
    assert [split.fold for split in plan_splits(cohort, recipe_of()) if split.scheme == "site"] == ["0", "1"]
    keys = {"selectors": ["all", "lasso", "relieff"], "learners": ["logistic", "knn"], "leave_one_site_out": True}
    held = search(cohort, holdout={"fraction": 0.3}, inner_folds=2, **keys).predictions.query(
        "fold == '2' and candidate == 'model'"
    )
    assert held["risk"].between(0.15, 0.85).sum() == 60
