"""Right values are the worked examples in Riley and others (2020, 2021), or come from simulated studies."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit, ndtri
from typer.testing import CliRunner

import hoofbeat
from hoofbeat.cli.main import app
from hoofbeat.validation.measures.validation_size import r2_of_auc, validation_sizes


def simulate(rng, rows, prevalence, auc):
    outcome, shift = rng.random(rows) < prevalence, np.sqrt(2) * ndtri(auc)
    return outcome, logit(prevalence) + shift * (rng.normal(size=rows) + shift * outcome) - shift**2 / 2


def test_the_papers_examples():
    assert validation_sizes(0.1, 0.7)["auc"] == pytest.approx(1154, abs=2)
    assert validation_sizes(0.5, 0.8)["observed_over_expected"] == pytest.approx(385, rel=0.005)
    assert validation_sizes(0.1, 0.8)["observed_over_expected"] == pytest.approx(3461, rel=0.005)


def test_a_study_of_that_size_has_the_promised_precision():
    rng, sizes = np.random.default_rng(0), validation_sizes(0.2, 0.75, threshold=0.3)
    errors = []
    for _ in range(10):
        outcome, log_odds = simulate(rng, sizes["calibration_slope"], 0.2, 0.75)
        errors.append(sm.Logit(outcome, sm.add_constant(log_odds)).fit(disp=0).bse[1])
    assert 2 * 1.96 * np.mean(errors) == pytest.approx(0.2, rel=0.03)
    benefits = []
    for _ in range(2000):
        outcome, log_odds = simulate(rng, sizes["net_benefit"], 0.2, 0.75)
        benefits.append(np.where(outcome, 1, -0.3 / 0.7)[expit(log_odds) >= 0.3].sum() / outcome.sum())
    assert 2 * 1.96 * np.std(benefits) == pytest.approx(0.2, rel=0.06)


def test_a_models_own_risks_can_stand_in_for_the_assumed_ones():
    _, log_odds = simulate(np.random.default_rng(0), 200_000, 0.2, 0.75)
    assert validation_sizes(0.2, 0.75, expit(log_odds)) == pytest.approx(validation_sizes(0.2, 0.75), rel=0.02)


def test_r2_follows_from_the_auc():
    outcome, log_odds = simulate(np.random.default_rng(0), 200_000, 0.3, 0.8)
    fitted = sm.Logit(outcome, sm.add_constant(log_odds)).fit(disp=0)
    assert r2_of_auc(0.3, 0.8) == pytest.approx(1 - np.exp(-fitted.llr / len(outcome)), abs=0.004)


def test_the_command_gives_both_sizes():
    done = CliRunner().invoke(app, "size --prevalence 0.174 --parameters 24 --r2 0.288 --auc 0.89")
    assert "To develop a model: at least 662 patients, 116 of them cases." in done.output
    assert "To validate a model" in done.output


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"prevalence": 10, "auc": 0.8}, "For 10%, write 0.1"),
        ({"prevalence": float("nan"), "auc": 0.8}, "`prevalence` must lie"),
        ({"prevalence": 0.1}, "Give the number of `parameters`"),
        ({"prevalence": 0.1, "auc": 0.5}, "between 0.5 and 1"),
        ({"prevalence": 0.01, "parameters": 5, "r2": 0.3}, "between 0 and 0.106"),
        ({"prevalence": 0.1, "parameters": 5, "threshold": 0.2}, "needs the expected `auc`"),
    ],
)
def test_what_cannot_be_sized_is_refused(keys, words):
    with pytest.raises(hoofbeat.InputError, match=words):
        hoofbeat.size(**keys)
