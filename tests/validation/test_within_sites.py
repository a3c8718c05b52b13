"""The AUC and the calibration slope compare a patient only with others of the same site."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit, ndtr
from sklearn.metrics import roc_auc_score

from hoofbeat.validation.measures.calibration import calibration_slope
from hoofbeat.validation.measures.discrimination import GRID, auc, auc_difference, fold_aucs, mean_roc_curve, roc_curves
from hoofbeat.validation.scored import Scored
from tests.validation.conftest import ORACLES


@pytest.fixture(scope="module")
def follow_up(oracle_table):
    return oracle_table("follow_up")


def test_against_r(follow_up):
    expected = json.loads((ORACLES / "follow_up.json").read_text())["within_sites"]
    scored = Scored.of(follow_up["y"], follow_up["risk"], site=follow_up["site"])
    assert auc(scored).value == pytest.approx(expected["auc"], abs=1e-6)
    assert auc(scored).se == pytest.approx(expected["auc_se"], rel=0.01)
    assert auc(scored.across_sites()).value == pytest.approx(expected["auc_across_sites"], abs=1e-6)
    assert calibration_slope(scored).value == pytest.approx(expected["calibration_slope"], abs=1e-6)
    assert np.trapezoid(roc_curves(scored)[0], GRID) == pytest.approx(expected["auc"], abs=0.003)


@pytest.mark.parametrize("clustered", [False, True])
def test_the_slopes_standard_error_is_that_of_a_regression_with_a_term_for_each_site(follow_up, clustered):
    cluster = np.arange(len(follow_up)) // 3 if clustered else None
    design = pd.get_dummies(follow_up["site"], dtype=float).assign(score=logit(follow_up["risk"]))
    sandwich = {"cov_type": "cluster", "cov_kwds": {"groups": cluster}} if clustered else {}
    fit = sm.Logit(follow_up["y"], design).fit(disp=False, **sandwich)
    scored = Scored.of(follow_up["y"], follow_up["risk"], site=follow_up["site"], cluster=cluster)
    assert calibration_slope(scored).se == pytest.approx(fit.bse["score"], rel=0.005)


@pytest.mark.parametrize("seed", range(10))
def test_it_is_the_mean_over_folds_of_a_count_of_pairs(seed):
    rng = np.random.default_rng(seed)
    outcome, risk, site, fold = (rng.integers(0, most, 40) for most in (2, 6, 5, 4))
    by_fold = {}
    for case, control in product(np.flatnonzero(outcome), np.flatnonzero(1 - outcome)):
        if site[case] == site[control] and fold[case] == fold[control]:
            by_fold.setdefault(fold[case], []).append((np.sign(risk[case] - risk[control]) + 1) / 2)
    expected = {number: np.mean(pairs) for number, pairs in by_fold.items()}
    scored = Scored.of(outcome, risk / 6, site=site, fold=fold)
    assert fold_aucs(scored).to_dict() == pytest.approx(expected)
    assert auc(scored).value == pytest.approx(np.mean(list(expected.values())))


def test_telling_the_sites_apart_earns_nothing():
    rng, site = np.random.default_rng(0), np.arange(2000) % 2
    outcome, noise = rng.random(2000) < np.where(site, 0.7, 0.1), rng.normal(size=2000)
    knows_site, knows_nothing = (Scored.of(outcome, expit(noise + shift * site), site=site) for shift in (3, 0))
    assert auc(knows_site.across_sites()).value == pytest.approx(roc_auc_score(outcome, knows_site.risk))
    assert auc(knows_site.across_sites()).low > 0.75
    assert auc(knows_site).low < 0.5 < auc(knows_site).high
    assert auc_difference(knows_site, knows_nothing).value == 0
    assert calibration_slope(knows_site).low < 0 < calibration_slope(knows_site).high


def test_what_sites_leave_undefined_says_why():
    outcome, site = np.arange(40) % 2, np.arange(40) // 20
    apart = Scored.of(outcome, np.linspace(0.1, 0.9, 40), site=outcome)
    assert auc(apart).reason == calibration_slope(apart).reason == "no site has both cases and controls"
    assert "same risk" in calibration_slope(Scored.of(outcome, 0.2 + 0.5 * site, site=site)).reason
    separated = Scored.of(outcome, 0.1 + 0.5 * site + 0.1 * outcome, site=site)
    assert auc(separated).value == 1
    assert "do not overlap" in calibration_slope(separated).reason


@pytest.mark.parametrize(
    "sizes",
    [[(60, 30), (10, 100)], [(100, 5), (5, 200)], [(2, 30), (8, 24), (20, 12), (0, 40)] * 5],
    ids=["two sites", "hardly any overlap", "twenty sites"],
)
def test_the_interval_covers(sizes):
    rng, truth = np.random.default_rng(0), ndtr(1.5 / np.sqrt(2))
    outcome = np.concatenate([np.repeat([1, 0], size) for size in sizes])
    site = np.repeat(np.arange(len(sizes)), np.sum(sizes, axis=1))
    risks = expit(rng.normal(size=(400, len(site))) + 1.5 * outcome + site % 4)
    estimates = [auc(Scored.of(outcome, risk, site=site)) for risk in risks]
    assert np.mean([estimate.low <= truth <= estimate.high for estimate in estimates]) >= 0.93


def test_the_curve_over_small_sites_and_folds_is_right_at_high_specificity():
    rng = np.random.default_rng(0)
    outcome, site, fold = rng.random(4000) < 0.4, rng.integers(0, 8, 4000), rng.integers(0, 20, 4000)
    curve = mean_roc_curve(Scored.of(outcome, expit(rng.normal(outcome) + site), site=site, fold=fold))
    assert np.interp(0.01, GRID, curve) == pytest.approx(ndtr(1 - 2.326), abs=0.04)  # two unit normals, 1 apart
