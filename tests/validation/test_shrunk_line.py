import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from hoofbeat.validation.shrunk_line import LEAST_SLOPE, LocalRows, cross_fitted, fit_line


def simulated(count, intercept=0.0, slope=1.0, seed=0):
    rng = np.random.default_rng(seed)
    log_odds = rng.normal(-1, 1.5, count)
    return LocalRows.of((rng.random(count) < expit(intercept + slope * log_odds)).astype(int), log_odds)


def free_fit(rows, weight=None):
    fit = LogisticRegression(C=np.inf, tol=1e-9).fit(rows.log_odds[:, None], rows.outcome, weight)
    return fit.intercept_[0], fit.coef_[0, 0]


def test_with_many_patients_it_is_the_weighted_logistic_fit():
    rows = simulated(40_000, -1.2, 0.6)
    weight = np.where(rows.outcome, 1.0, 3.0)
    weighted = LocalRows(rows.outcome, rows.log_odds, rows.offset, weight, rows.patient)
    assert fit_line(rows) == pytest.approx(free_fit(rows), abs=0.005)
    assert fit_line(weighted) == pytest.approx(free_fit(rows, weight), abs=0.005)


@pytest.mark.parametrize(("intercept", "most_harm"), [(0, 0.005), (-1, -0.03), (2.5, -0.3)])
def test_with_50_patients_it_beats_the_free_fit_or_nearly_and_does_no_harm(intercept, most_harm):
    new = simulated(5_000, intercept, seed=99)

    def loss(line):
        return log_loss(new.outcome, expit(line[0] + line[1] * new.log_odds))

    samples = [simulated(50, intercept, seed=seed) for seed in range(25)]
    shrunk, free = (np.mean([loss(fit(rows)) for rows in samples]) for fit in (fit_line, free_fit))
    assert shrunk < min(loss((0, 1)) + most_harm, free + 0.005)


def test_repeated_rows_and_the_scale_of_weights_add_no_evidence():
    rows = simulated(60, -1)
    repeated = rows.take(np.repeat(np.arange(60), 5))
    heavy = LocalRows(rows.outcome, rows.log_odds, rows.offset, 1e4 * rows.weight, rows.patient)
    assert fit_line(repeated) == pytest.approx(fit_line(rows), abs=1e-5)
    assert fit_line(heavy) == pytest.approx(fit_line(rows), abs=1e-5)


def test_the_slope_stays_positive_for_a_model_that_is_wrong_way_round():
    assert fit_line(simulated(3_000, slope=-1))[1] == pytest.approx(LEAST_SLOPE)


def test_a_sample_of_cases_and_controls_gives_the_populations_line():
    rows = simulated(200_000, -2, 0.8)
    sample = rows.take((rows.outcome == 1) | (np.arange(200_000) % 10 == 0))
    offset = np.full(len(sample.outcome), logit(sample.outcome.mean()) - logit(rows.outcome.mean()))
    sample = LocalRows(sample.outcome, sample.log_odds, offset, sample.weight, sample.patient)
    assert fit_line(sample) == pytest.approx((-2, 0.8), abs=0.03)


def test_a_cross_fitted_risk_does_not_depend_on_the_outcomes_of_its_own_cluster():
    rows, cluster = simulated(90, -1), np.arange(90) // 3
    rows.outcome[:3] = 1, 0, 0
    before = cross_fitted(rows, cluster)
    rows.outcome[:3] = 1
    after = cross_fitted(rows, cluster)
    assert after[:3] == pytest.approx(before[:3], abs=1e-9)
    assert np.abs(after - before).max() > 0.005
