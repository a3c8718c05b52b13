import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import ndtri

from hoofbeat.validation.measures.sample_size import r2_from_auc, riley_sizes


def test_rileys_worked_example():
    assert riley_sizes(24, prevalence=0.174, r2=0.288) == {"shrinkage": 623, "optimism": 662, "overall_risk": 221}


@pytest.mark.parametrize(("auc", "prevalence"), [(0.81, 0.3), (0.65, 0.05), (0.95, 0.5)])
def test_r2_is_that_of_a_logistic_regression_on_normal_scores(auc, prevalence):
    sizes = round(20_000 * prevalence), round(20_000 * (1 - prevalence))
    outcome = np.repeat([1, 0], sizes)
    score = (
        np.concatenate([ndtri((np.arange(size) + 0.5) / size) for size in sizes]) + np.sqrt(2) * ndtri(auc) * outcome
    )
    fit = sm.Logit(outcome, sm.add_constant(score)).fit(disp=False)
    assert r2_from_auc(auc, prevalence) == pytest.approx(1 - np.exp(-fit.llr / 20_000), rel=0.01)
