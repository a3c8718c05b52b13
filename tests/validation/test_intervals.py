"""Coverage by simulation, with a learner cheap enough for hundreds of cohorts. The benchmark uses the search."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, ndtr

from hoofbeat.validation.estimates import Z
from hoofbeat.validation.measures.discrimination import auc
from hoofbeat.validation.measures.overlap import measured_inflation
from hoofbeat.validation.scored import Scored

FOLDS = 5


def ridge(x, outcome):
    centred = x - x.mean(axis=0)
    return np.linalg.solve(centred.T @ centred + 10 * np.eye(x.shape[1]), centred.T @ outcome)


def out_of_fold(x, outcome, rng):
    fold, risk = np.empty(len(x), dtype=int), np.empty(len(x))
    fold[np.lexsort([rng.random(len(x)), outcome])] = np.arange(len(x)) % FOLDS
    for held in (fold == k for k in range(FOLDS)):
        risk[held] = expit(x[held] @ ridge(x[~held], outcome[~held]))
    return risk, fold


def cohorts(count, rows, cases, variables, gap):
    """Each cohort's held-out rows, and the true AUC of the model that is fitted to all of it."""
    rng, outcome = np.random.default_rng(rows), np.arange(rows) < cases
    for _ in range(count):
        x = rng.normal(size=(rows, variables))
        x[outcome, 0] += gap
        risk, fold = out_of_fold(x, outcome, rng)
        scored, weights = Scored.of(outcome, risk, fold=fold), ridge(x, outcome)
        inflation = measured_inflation(scored, out_of_fold(x, outcome, rng)[0], FOLDS, FOLDS)
        yield replace(scored, inflation=inflation), ndtr(gap * weights[0] / np.linalg.norm(weights) / np.sqrt(2))


@pytest.mark.parametrize(
    "design",
    [(80, 32, 20, 0), (80, 32, 20, 0.8), (70, 28, 6, 2.8), (150, 8, 8, 1.4)],
    ids=["noise", "weak", "strong", "rare"],
)
def test_the_cross_validated_interval_covers_the_final_models_auc(design):
    estimates = [(auc(scored), truth) for scored, truth in cohorts(200, *design)]
    assert np.mean([estimate.low <= truth <= estimate.high for estimate, truth in estimates]) >= 0.92


def test_without_the_correction_it_does_not():
    estimates = [(auc(replace(scored, inflation=1.0)), truth) for scored, truth in cohorts(200, 200, 80, 20, 0)]
    assert np.mean([abs(estimate.value - truth) <= Z * estimate.se for estimate, truth in estimates]) < 0.92


def test_a_large_cohort_is_hardly_corrected():
    assert all(scored.inflation < 1.05 for scored, _ in cohorts(3, 5000, 1500, 10, 1.2))


def test_a_sites_interval_covers_when_patients_have_many_rows():
    rng, patient = np.random.default_rng(0), np.repeat(np.arange(80), 6)
    outcome, truth, clustered, naive = patient < 35, ndtr(1 / np.sqrt(2 * 1.09)), [], []
    for _ in range(600):
        risk = expit(outcome + rng.normal(size=80)[patient] + 0.3 * rng.normal(size=len(patient)))
        for covered, cluster in ((clustered, patient), (naive, None)):
            estimate = auc(Scored.of(outcome, risk, cluster=cluster))
            covered.append(estimate.low <= truth <= estimate.high)
    assert np.mean(clustered) > 0.91 > 0.75 > np.mean(naive)
