"""Weighted measures, held to R, scikit-learn, statsmodels and a simulated population."""

import json
from dataclasses import astuple

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn import metrics

from hoofbeat.validation.measures.calibration import calibration_curve, calibration_groups
from hoofbeat.validation.measures.catalogue import measure
from hoofbeat.validation.measures.classification import observed_risk
from hoofbeat.validation.measures.discrimination import auc_difference, mean_roc_curve, precision_curve
from hoofbeat.validation.measures.lowess import smoothed
from hoofbeat.validation.measures.population import net_benefit
from hoofbeat.validation.scored import Scored
from tests.validation.conftest import ORACLES

FROM_R = json.loads((ORACLES / "follow_up.json").read_text())


@pytest.fixture(scope="module")
def table(oracle_table):
    return oracle_table("follow_up")


def test_survey_weights_as_in_r(table):
    found = measure(Scored.of(table["y"], table["risk"], weight=table["weight"]))
    assert {key: found[key].value for key in FROM_R["weighted"]} == pytest.approx(FROM_R["weighted"], abs=1e-7)


def test_censoring_weights_as_in_risk_regression(table):
    table, expected = table.sort_values("time"), FROM_R["at_horizon"]
    leaves = (table["status"] == 0) & (table["time"] <= expected["horizon"])
    stays = np.cumprod(1 - leaves / np.arange(len(table), 0, -1))[~leaves]
    kept = table[~leaves]
    scored = Scored.of((kept["status"] == 1) & (kept["time"] <= expected["horizon"]), kept["risk"], weight=1 / stays)
    found = measure(scored) | {"observed_risk": observed_risk(scored)}
    for key in ("auc", "brier", "observed_risk"):
        assert found[key].value == pytest.approx(expected[key], abs=1e-6)
    assert found["auc"].se == pytest.approx(expected["auc_se"], rel=0.01)  # R allows for estimating the weights


def test_each_measure_is_that_of_scikit_learn_or_statsmodels(table):
    y, risk, weight = (table[name].to_numpy() for name in ("y", "risk", "weight"))
    flagged, weighted = risk >= 0.3, {"sample_weight": weight}
    fit = sm.GLM(y, sm.add_constant(logit(risk)), sm.families.Binomial(), var_weights=weight).fit(cov_type="HC0")
    expected = {
        "average_precision": metrics.average_precision_score(y, risk, **weighted),
        "brier": metrics.brier_score_loss(y, risk, **weighted),
        "log_loss": metrics.log_loss(y, risk, **weighted),
        "sensitivity": metrics.recall_score(y, flagged, **weighted),
        "specificity": metrics.recall_score(y, flagged, pos_label=0, **weighted),
        "ppv": metrics.precision_score(y, flagged, **weighted),
        "npv": metrics.precision_score(y, flagged, pos_label=0, **weighted),
        "f1": metrics.f1_score(y, flagged, **weighted),
        "mcc": metrics.matthews_corrcoef(y, flagged, **weighted),
        "calibration_slope": fit.params[1],
    }
    found = measure(Scored.of(y, risk, weight=weight, threshold=0.3))
    assert {key: found[key].value for key in expected} == pytest.approx(expected)
    assert found["calibration_slope"].se == pytest.approx(fit.bse[1], rel=0.02)


def test_whole_weights_count_as_copies_of_rows_within_sites(table):
    copies = table.loc[table.index.repeat(weight := table["weight"].round().clip(1).astype(int))]
    weighted = Scored.of(table["y"], table["risk"], site=table["site"], weight=weight, threshold=0.3)
    copied = Scored.of(copies["y"], copies["risk"], site=copies["site"], threshold=0.3)
    expected = measure(copied)
    for key, found in measure(weighted).items():
        assert found.value == pytest.approx(expected[key].value, abs=0.01 if key in ("ici", "e90", "emax") else 1e-7)
    for curve in (mean_roc_curve, precision_curve):
        assert curve(weighted) == pytest.approx(curve(copied), abs=0.006)


@pytest.mark.parametrize("scale", [1e-9, 3e7])
def test_the_scale_of_the_weights_changes_nothing(table, scale):
    def figures(weight):
        scored = Scored.of(table["y"], table["risk"], site=table["site"], weight=weight, fold=table.index % 3)
        estimates = [*measure(scored).values(), *net_benefit(scored, [0.2])]
        curves = (calibration_curve(scored, 5), calibration_groups(scored), precision_curve(scored))
        return np.concatenate([np.array([astuple(e)[:4] for e in estimates], float), *curves], axis=None)

    np.testing.assert_allclose(figures(scale * table["weight"]), figures(table["weight"]), rtol=1e-6)
    np.testing.assert_array_equal(figures(np.full(len(table), scale)), figures(None))


@pytest.mark.parametrize("rows", [12, 150, 900])
def test_without_weights_the_curve_is_statsmodels_lowess(table, rows):
    y, risk = table["y"].to_numpy(float)[:rows], table["risk"].to_numpy()[:rows]
    expected = sm.nonparametric.lowess(y, risk, it=0, delta=0.01 * np.ptp(risk), return_sorted=False)
    assert smoothed(Scored.of(y, risk)) == pytest.approx(expected, abs=1e-6)


def test_a_perfect_ranking_has_an_auc_of_exactly_one(table):
    found = measure(Scored.of(table["risk"] > 0.3, table["risk"], weight=table["weight"]))["auc"]
    assert found.value == found.high == 1 > found.low > 0.98


def coverage(design, samples=300, rows=400):
    """How often each interval holds the figure of a large simulated population."""
    rng, size = np.random.default_rng(1), 100_000
    marker, site = rng.normal(size=size), rng.integers(3, size=size)
    y = rng.random(size) < expit(1.3 * marker + 0.3 * site - (4.5 if design == "sampled controls" else 1.5))
    risk = expit(marker + 0.4 * rng.normal(size=size) + logit(y.mean()))
    other = expit(marker + rng.normal(size=size))
    chance = np.where(y, 25, 1) if design == "sampled controls" else np.exp(0.7 * rng.normal(size=size) + 0.6 * y)

    def figures(at, weight):
        keys = {"weight": weight, "site": site[at], "threshold": y.mean()}
        scored = Scored.of(y[at], risk[at], **keys)
        lead = auc_difference(scored, Scored.of(y[at], other[at], **keys))
        benefit = net_benefit(scored, [y.mean()])[0]
        return measure(scored) | {"lead": lead, "benefit": benefit, "observed_risk": observed_risk(scored)}

    truth = {key: each.value for key, each in figures(np.arange(size), None).items() if each.low is not None}
    found = [figures(at, 1 / chance[at]) for at in rng.choice(size, (samples, rows), p=chance / chance.sum())]
    return {key: np.mean([each[key].low <= value <= each[key].high for each in found]) for key, value in truth.items()}


@pytest.mark.parametrize("design", ["survey", "sampled controls"])
def test_intervals_cover_the_populations_figures(design):
    assert {key: share for key, share in coverage(design).items() if share < 0.88} == {}
