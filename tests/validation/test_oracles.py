"""Every figure that R computed."""

import numpy as np
import pytest

from hoofbeat.validation.estimates import Estimate
from hoofbeat.validation.measures.catalogue import measure
from hoofbeat.validation.measures.discrimination import auc_difference
from hoofbeat.validation.measures.pooling import pool_estimates
from hoofbeat.validation.measures.population import net_benefit
from hoofbeat.validation.measures.ranking import rank_learners
from hoofbeat.validation.measures.thresholds import choose_threshold
from hoofbeat.validation.scored import Scored


@pytest.mark.parametrize("name", "ab")
def test_scores(name, oracle_scores, from_r):
    scored, expected = oracle_scores[name], from_r["scores"][name]
    measures = measure(scored)
    for key in ("auc", "brier", "observed_over_expected", "calibration_intercept", "calibration_slope"):
        assert measures[key].value == pytest.approx(expected[key], abs=1e-6)
    assert [measures["auc"].low, measures["auc"].high] == pytest.approx(expected["auc_delong_ci"], abs=1e-6)
    for key in ("calibration_intercept", "calibration_slope"):
        assert measures[key].se == pytest.approx(expected[f"{key}_se"], abs=1e-6)
    for key in ("ici", "e90", "emax"):
        assert measures[key].value == pytest.approx(expected[f"lowess_{key}"], abs=1e-3)
    benefits = net_benefit(scored, [float(cut) for cut in expected["net_benefit"]])
    assert [benefit.value for benefit in benefits] == pytest.approx(list(expected["net_benefit"].values()), abs=1e-6)


@pytest.mark.parametrize("name", "ab")
def test_measures_at_youdens_point(name, oracle_scores, from_r):
    outcome, risk = oracle_scores[name].outcome, oracle_scores[name].risk
    measures = measure(Scored.of(outcome, risk, threshold=choose_threshold(outcome.astype(int), risk)))
    for key, value in from_r["scores"][name]["at_youden"].items():
        assert measures[key].value == pytest.approx(value, abs=1e-6)


def test_paired_delong(oracle_scores, from_r):
    difference = auc_difference(oracle_scores["a"], oracle_scores["b"])
    assert difference.p_value == pytest.approx(from_r["scores"]["paired_delong_p"], abs=1e-8)


def test_folds(oracle_table, from_r):
    ranking, expected = rank_learners(oracle_table("folds")), from_r["folds"]
    assert ranking.shapiro_p.tolist() == pytest.approx(expected["shapiro_p"], abs=1e-5)
    assert ranking.friedman_p == pytest.approx(expected["friedman_p"], abs=1e-8)
    np.testing.assert_allclose(ranking.nemenyi_p, expected["nemenyi_p"], atol=1e-5)


def test_sites(oracle_table, from_r):
    pooled = pool_estimates([Estimate(site.auc, se=site.se) for site in oracle_table("sites").itertuples()], "auc")
    expected = from_r["sites"]
    assert [pooled.tau2, pooled.mean.value] == pytest.approx([expected["tau2"], expected["auc"]], abs=1e-4)
    assert [pooled.mean.low, pooled.mean.high] == pytest.approx(expected["ci"], abs=1e-4)
    assert [pooled.new_site.low, pooled.new_site.high] == pytest.approx(expected["prediction_interval"], abs=1e-4)
