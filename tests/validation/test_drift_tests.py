import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from hoofbeat.validation.drift.homogeneity import holm, homogeneity, trend, with_hidden_counts


def test_two_bins_agree_with_scipy():
    table = np.array([[40, 260], [25, 75]])
    expected = stats.chi2_contingency(table, correction=True, lambda_="log-likelihood").pvalue
    assert homogeneity(*table) == pytest.approx(expected)


def test_large_counts_agree_with_scipy():
    table = np.array([[4000, 2600, 3400], [3900, 2750, 3350]])
    assert homogeneity(*table) == pytest.approx(stats.chi2_contingency(table, lambda_=0).pvalue, rel=0.002)


def test_the_trend_is_mann_and_whitneys():
    before, now = np.array([30, 25, 20, 25]), np.array([8, 12, 14, 26])
    rows = [np.repeat(range(4), counts) for counts in (now, before)]
    expected = stats.mannwhitneyu(*rows, alternative="greater", use_continuity=False).pvalue
    assert stats.norm.sf(trend(before, now)) == pytest.approx(expected)


def test_a_hidden_count_is_restored_only_as_far_as_it_could_have_gone():
    assert with_hidden_counts(np.array([100, 0]), np.array([970, 30]), 5).tolist() == [97, 3]
    assert with_hidden_counts(np.array([100, 0]), np.array([500, 500]), 5).tolist() == [96, 4]
    assert with_hidden_counts(np.array([90, 10]), np.array([500, 500]), 5).tolist() == [90, 10]


def test_holm_agrees_with_statsmodels():
    p_values = np.random.default_rng(0).random(40) ** 4
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])
