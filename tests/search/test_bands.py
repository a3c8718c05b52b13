"""Thresholds for ruling out and in. All data here is simulated."""

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.special import expit

from hoofbeat.errors import InputError
from hoofbeat.search.splits import plan_splits
from hoofbeat.validation.bands import RiskBands
from tests.search.cohorts import recipe_of, search, simulate

BOTH = {"rule_out": {"sensitivity": 0.95}, "rule_in": {"specificity": 0.9}}


def test_with_few_cases_the_aims_still_hold_on_average_in_new_patients():
    rng, found, cleared = np.random.default_rng(0), [], []
    outcome, new = np.arange(80) % 2, rng.normal(size=20_000)
    for _ in range(400):
        risk = expit(rng.normal(size=80) + outcome)
        bands = RiskBands(sensitivity=0.9, specificity=0.9).chosen(outcome, risk, risk, None)
        found.append(np.mean(expit(new + 1) >= bands.rule_out))
        cleared.append(np.mean(expit(new) < bands.rule_in))
    assert 0.895 < np.mean(found) < 0.92
    assert 0.895 < np.mean(cleared) < 0.92


def test_a_threshold_from_other_folds_never_takes_in_a_whole_total_too_many():
    outcome = np.r_[np.ones(100, int), np.zeros(100, int)]
    total = np.r_[np.repeat([0, 1, 2], [2, 18, 80]), np.repeat([0, 1, 2], [60, 37, 3])]
    own = np.array([0.03, 0.3, 0.9])[total] + np.random.default_rng(0).normal(0, 1e-16, 200)
    held_out = np.array([0.3, 0.4, 0.9])[total]
    bands = RiskBands(sensitivity=0.95, specificity=0.95).chosen(outcome, held_out, own, None)
    assert bands.of(own).tolist() == np.array(["rule_out", "intermediate", "rule_in"])[total].tolist()


def test_thresholds_that_cross_become_one_that_meets_both_aims():
    outcome = np.arange(2000) % 2
    risk = expit(np.random.default_rng(0).normal(size=2000) + 5 * outcome - 2.5)
    bands = RiskBands(sensitivity=0.9, specificity=0.9).chosen(outcome, risk, risk, None)
    assert bands.rule_out == bands.rule_in
    assert (
        np.mean(bands.of(risk[outcome == 1]) == "rule_in") > 0.9 < np.mean(bands.of(risk[outcome == 0]) == "rule_out")
    )
    assert RiskBands(None, 0.2, sensitivity=0.9).chosen(outcome, risk, risk, None) == RiskBands(0.2, 0.2, 0.9)


def test_one_threshold_makes_two_bands():
    assert RiskBands(rule_out=0.1).of([0.09, 0.1, np.nan]).tolist() == ["rule_out", "not_ruled_out", ""]
    assert RiskBands(rule_in=0.5).of([0.49, 0.5]).tolist() == ["not_ruled_in", "rule_in"]


def test_recalibrating_keeps_a_stated_risk_and_moves_a_chosen_one():
    assert RiskBands(0.1, 0.6, None, 0.95).recalibrated(lambda risk: risk / 2) == RiskBands(0.1, 0.3, None, 0.95)


def test_each_split_has_its_own_bands_and_they_hold_in_its_test_rows():
    cohort = simulate(1500)
    result = search(cohort, thresholds=BOTH)
    assert len({each.model.bands for each in result.splits}) == 3
    band = np.empty(1500, dtype=object)
    for each in result.splits:
        band[each.split.test] = each.model.bands.of(each.model.risk(cohort.features.take(each.split.test)))
    assert np.mean(band[cohort.outcome == 1] != "rule_out") == pytest.approx(0.95, abs=0.02)
    assert np.mean(band[cohort.outcome == 0] != "rule_in") == pytest.approx(0.9, abs=0.02)


def test_a_stated_risk_assumes_the_prevalence():
    model = search(simulate(), options={"prevalence": 0.02}, thresholds={"risk": 0.1}).model
    odds = (0.1 / 0.9) / (0.02 / 0.98) * model.case_share / (1 - model.case_share)
    assert model.bands.rule_out == model.bands.rule_in == pytest.approx(odds / (1 + odds))


@pytest.mark.parametrize(
    ("thresholds", "message"),
    [
        ({}, "give rule_out, rule_in or both"),
        ({"rule_out": {"risk": 0.5}, "rule_in": {"risk": 0.1}}, "Swap them"),
        ({"rule_out": {"risk": 0.1, "sensitivity": 0.9}}, "either sensitivity or risk"),
        ({"rule_in": {"specificity": 95}}, "less than 1"),
    ],
)
def test_thresholds_that_cannot_be_met_are_refused(thresholds, message):
    with pytest.raises(ValidationError, match=message):
        recipe_of(thresholds=thresholds)


def test_a_matched_design_takes_no_stated_risk():
    with pytest.raises(InputError, match="matched design"):
        plan_splits(simulate(population_weight=7.0), recipe_of(thresholds={"risk": 0.1}))
