import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.outliers_influence import variance_inflation_factor

from hoofbeat.validation.variables.collinearity import variance_inflation


@pytest.fixture
def panel():
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.normal(size=(200, 4)) @ rng.normal(size=(4, 4)) + 5, columns=list("abcd"))


def test_numbers_and_a_two_level_category_have_statsmodels_factors(panel):
    panel["d"] = (panel["d"] > 5).astype(float)
    expected = [variance_inflation_factor(panel.assign(constant=1.0).to_numpy(), at) for at in range(4)]
    factors = variance_inflation(panel.assign(d=panel["d"].astype(str).astype("category")))
    assert [factor.value for factor in factors.values()] == pytest.approx(expected, rel=1e-5)


def test_an_exact_sum_spoils_only_its_own_parts(panel):
    factors = variance_inflation(panel.assign(total=panel["a"] + panel["b"], same=1.0))
    assert [name for name, factor in factors.items() if factor.value is None] == ["a", "b", "total", "same"]
    assert factors["c"].value == pytest.approx(variance_inflation(panel)["c"].value, rel=1e-3)
    assert variance_inflation(panel.head(4))["a"].reason == "the panel has more parameters than rows"
