import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint

from hoofbeat.validation.estimates import Estimate
from hoofbeat.validation.measures.calibration import brier, calibration_groups, recalibrated, smoothed_errors
from hoofbeat.validation.measures.catalogue import LABELS, as_json, measure
from hoofbeat.validation.measures.discrimination import (
    GRID,
    auc,
    auc_difference,
    average_precision,
    mean_roc_curve,
    precision_curve,
)
from hoofbeat.validation.measures.pooling import pool_estimates
from hoofbeat.validation.measures.population import net_benefit, predictive_values, shift_risk
from hoofbeat.validation.scored import Scored

RISKS = st.sampled_from([0.0, 1e-9, 0.1, 0.3, 0.5, 0.7, 1.0]) | st.floats(0.001, 0.999)


@given(st.lists(st.tuples(st.booleans(), RISKS, st.integers(0, 8)), min_size=1, max_size=25))
def test_any_few_rows_give_scikit_learns_figure_or_a_reason(rows):
    outcome, risk, cluster = map(np.array, zip(*rows, strict=True))
    measures, flagged = measure(Scored.of(outcome, risk, cluster=cluster)), risk >= 0.5
    references = {
        "auc": lambda: metrics.roc_auc_score(outcome, risk),
        "average_precision": lambda: metrics.average_precision_score(outcome, risk),
        "brier": lambda: metrics.brier_score_loss(outcome, risk, pos_label=True),
        "log_loss": lambda: metrics.log_loss(outcome, risk, labels=[False, True]),
        "sensitivity": lambda: metrics.recall_score(outcome, flagged),
        "specificity": lambda: metrics.recall_score(~outcome, ~flagged),
        "ppv": lambda: metrics.precision_score(outcome, flagged),
        "npv": lambda: metrics.precision_score(~outcome, ~flagged),
        "accuracy": lambda: metrics.accuracy_score(outcome, flagged),
        "f1": lambda: metrics.f1_score(outcome, flagged),
        "mcc": lambda: metrics.matthews_corrcoef(outcome, flagged),
    }
    assert list(measures) == list(LABELS)
    assert (measures["auc"].value is None) == (len(set(outcome)) == 1)
    for key, estimate in measures.items():
        assert (estimate.value is None) == bool(estimate.reason)
        assert np.isfinite([x for x in (estimate.value, estimate.low, estimate.high) if x is not None]).all(), key
        if estimate.value is not None and key in references:
            assert estimate.value == pytest.approx(references[key](), abs=1e-9), key
        if estimate.low is not None:
            assert estimate.low - 1e-12 <= estimate.value <= estimate.high + 1e-12, key


def test_an_undefined_measure_is_null_with_its_reason():
    entries = as_json(measure(Scored.of([0, 0, 0], [0.1, 0.2, 0.7])))
    assert (entries["auc"], entries["auc_reason"]) == (None, "there are no cases")
    assert entries["specificity"] == pytest.approx(2 / 3)
    assert "specificity_reason" not in entries


def test_a_share_has_wilsons_interval(oracle_scores):
    scored = oracle_scores["a"]
    found = measure(scored)["sensitivity"]
    expected = proportion_confint((scored.flagged & scored.outcome).sum(), scored.outcome.sum(), method="wilson")
    assert (found.low, found.high) == pytest.approx(expected)


@pytest.mark.parametrize("copies_are", ["rows of one patient", "repeats"])
def test_copies_of_the_rows_narrow_no_interval(oracle_scores, copies_are):
    once = oracle_scores["a"]
    repeat = np.repeat(range(3), len(once)) if copies_are == "repeats" else None
    thrice = measure(Scored.of(*np.tile([once.outcome, once.risk], 3), cluster=np.tile(once.cluster, 3), repeat=repeat))
    for key, estimate in measure(once).items():
        if estimate.low is not None:
            assert thrice[key].high - thrice[key].low == pytest.approx(estimate.high - estimate.low, rel=0.12), key


def test_a_clustered_slope_has_statsmodels_sandwich_error(oracle_scores):
    outcome, risk, cluster = oracle_scores["a"].outcome, oracle_scores["a"].risk, np.arange(600) // 4
    model = sm.GLM(outcome.astype(float), sm.add_constant(logit(risk)), sm.families.Binomial())
    expected = model.fit(cov_type="cluster", cov_kwds={"groups": cluster}).bse[1]
    assert measure(Scored.of(outcome, risk, cluster=cluster))["calibration_slope"].se == pytest.approx(
        expected, rel=2e-3
    )


def test_the_auc_of_folds_is_their_mean(oracle_scores):
    scored, fold = oracle_scores["b"], np.arange(600) % 7
    expected = np.mean([metrics.roc_auc_score(scored.outcome[fold == k], scored.risk[fold == k]) for k in range(7)])
    by_fold = Scored.of(scored.outcome, scored.risk, fold=fold)
    assert auc(by_fold).value == pytest.approx(expected)
    assert auc(by_fold.pooled()) == auc(scored)
    assert np.trapezoid(mean_roc_curve(by_fold), GRID) == pytest.approx(expected, abs=0.003)


def test_a_perfect_auc_in_few_rows_is_not_certain():
    perfect = auc(Scored.of([0] * 6 + [1] * 6, np.linspace(0.1, 0.9, 12)))
    assert (perfect.value, perfect.high) == (1, 1)
    assert 0.6 < perfect.low < 0.8
    pooled = pool_estimates(
        [perfect, Estimate(0.8, se=0.03), Estimate(0.85, se=0.03), Estimate(None, reason="no cases")], "auc"
    )
    assert pooled.sites == 3
    assert pooled.new_site.low <= pooled.mean.low < 0.83 < pooled.mean.high


def test_a_model_does_not_differ_from_itself(oracle_scores):
    difference = auc_difference(oracle_scores["a"], oracle_scores["a"])
    assert (difference.value, difference.p_value) == (0, 1)


def test_average_precision_has_the_jackknifes_error(oracle_scores):
    scored = oracle_scores["b"].take(np.arange(250))
    without = [average_precision(scored.take(np.arange(250) != row)).value for row in range(250)]
    assert average_precision(scored).se == pytest.approx(np.sqrt(249 * np.var(without)), rel=0.08)
    assert precision_curve(scored).mean() == pytest.approx(average_precision(scored).value, abs=0.01)


def test_tied_risks_are_smoothed_to_their_own_share_of_cases():
    outcome, risk = np.r_[[1] * 8, [0] * 72, [1] * 12, [0] * 8], np.r_[[0.1] * 80, [0.6] * 20]
    assert smoothed_errors(Scored.of(outcome, risk))["emax"].value == pytest.approx(0, abs=1e-6)
    assert smoothed_errors(Scored.of(outcome, np.full(100, 0.3)))["ici"].value == pytest.approx(0.1)
    assert calibration_groups(Scored.of(outcome, risk))["observed"].tolist() == pytest.approx([0.1, 0.6])


def test_a_prevalence_gives_the_figures_of_a_population_with_that_share(oracle_scores):
    sample = oracle_scores["a"]
    copies = np.where(sample.outcome, 1, 9)
    share = sample.outcome.sum() / copies.sum()
    population = sample.take(np.repeat(np.arange(600), copies))
    corrected = predictive_values(sample, share)
    assert corrected["ppv"].value == pytest.approx(metrics.precision_score(population.outcome, population.flagged))
    assert corrected["npv"].value == pytest.approx(metrics.precision_score(~population.outcome, ~population.flagged))
    assert corrected["ppv"].low < corrected["ppv"].value < corrected["ppv"].high
    for ours, plain in zip(net_benefit(sample, [0.05, 0.3], share), net_benefit(population, [0.05, 0.3]), strict=True):
        assert ours.value == pytest.approx(plain.value)


@pytest.mark.parametrize(("controls", "false_alarms"), [(178, 0.067), (178, 0.01), (100, 0.02)])
def test_the_ppv_at_a_prevalence_is_covered_even_with_few_false_alarms(controls, false_alarms):
    rng, outcome = np.random.default_rng(0), np.arange(100 + controls) < 100
    true = 0.1 * 0.8 / (0.1 * 0.8 + 0.9 * false_alarms)
    flags = (rng.random(len(outcome)) < np.where(outcome, 0.8, false_alarms) for _ in range(400))
    found = [predictive_values(Scored.of(outcome, 0.1 + 0.8 * flagged), 0.1)["ppv"] for flagged in flags]
    assert 0.92 < np.mean([ppv.low <= true <= ppv.high for ppv in found]) < 0.995


def test_no_false_alarm_in_a_few_controls_does_not_make_the_ppv_certain():
    ppv = predictive_values(Scored.of([0] * 20 + [1] * 20, [0.1] * 22 + [0.9] * 18), prevalence=0.01)["ppv"]
    assert ppv.value == 1
    assert ppv.low < 0.1


def test_recalibration_mends_wrong_risks_and_gains_nothing_from_right_ones():
    rng = np.random.default_rng(0)
    true = expit(rng.normal(-1, 1.5, 3000))
    outcome = rng.random(3000) < true
    right, shifted = Scored.of(outcome, true), Scored.of(outcome, shift_risk(true, 0.3, 0.7))
    assert brier(recalibrated(shifted, slope=False)).value == pytest.approx(brier(right).value, abs=0.001)
    assert brier(recalibrated(right, slope=True)).value > brier(right).value - 0.0003
    assert recalibrated(Scored.of([1, 0, 0, 0, 0, 0], np.linspace(0.1, 0.6, 6)), slope=False) is None
