import numpy as np
import pandas as pd
import pytest

from hoofbeat.validation.matched.balance import balance_table


def test_sets_of_unequal_size_are_no_imbalance():
    outcome, sets = np.array([1, 0, 0, 0, 1, 0]), np.array([1, 1, 1, 1, 2, 2])
    covariates = pd.DataFrame({"age": [30, 30, 30, 30, 80, 80], "history": [2, 1, 1, 1, 4, 3]})
    table = balance_table(covariates, outcome, sets).set_index("covariate")
    assert table.loc["age"].tolist() == pytest.approx([55, 55, 0])
    assert table.loc["history"].tolist() == pytest.approx([3, 2, 1])
