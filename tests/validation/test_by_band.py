import numpy as np
import pytest
from statsmodels.stats.proportion import confint_proportions_2indep

from hoofbeat.validation.measures.by_band import band_measures
from hoofbeat.validation.measures.lowess import smoothed_with_band
from hoofbeat.validation.scored import Scored


def ratio(cases_within, controls_within):
    """Of 80 cases and 200 controls."""
    outcome = np.arange(280) < 80
    within = np.r_[np.arange(80) < cases_within, np.arange(200) < controls_within]
    return band_measures(Scored.of(outcome, np.full(280, 0.5)), within)["likelihood_ratio"]


@pytest.mark.parametrize("counts", [(4, 110), (30, 60), (50, 6)])
def test_a_likelihood_ratios_interval_is_close_to_the_score_interval(counts):
    found = ratio(*counts)
    expected = confint_proportions_2indep(counts[0], 80, counts[1], 200, method="score", compare="ratio")
    assert found.value == pytest.approx(counts[0] / 80 / (counts[1] / 200))
    assert (found.low, found.high) == pytest.approx(expected, rel=0.03)


def test_a_band_without_cases_or_without_controls_still_has_a_limit():
    assert (ratio(0, 100).value, ratio(0, 100).high) == (0, pytest.approx(0.0458 / 0.5, rel=0.01))
    assert ratio(40, 0).reason == "it has no control, and is over 26.5"


def test_the_calibration_band_covers_right_risks():
    rng, grid, covered = np.random.default_rng(0), np.array([0.03, 0.2, 0.5, 0.8]), []
    for _ in range(100):
        risk = rng.beta(1, 2, 300)
        band = smoothed_with_band(Scored.of(rng.random(300) < risk, risk, weight=rng.uniform(1, 5, 300)), grid)
        covered.append((band["low"] <= grid) & (grid <= band["high"]))
    assert 0.92 < np.mean(covered) < 0.995
