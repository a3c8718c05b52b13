import numpy as np
import pytest

from hoofbeat.validation.matched.adjusted import conditional_logistic
from tests.methods.learners.test_conditional import EXPECTED, SETS, X, Y


def test_coefficients_and_standard_errors_are_rs():
    coefficients, errors = conditional_logistic(X, Y, SETS)
    assert coefficients == pytest.approx(EXPECTED["clogit_coefficients"], abs=1e-6)
    assert errors == pytest.approx(EXPECTED["clogit_se"], abs=1e-6)


def test_a_column_that_cannot_be_estimated_gets_no_value_and_spoils_no_other():
    coefficients, errors = conditional_logistic(np.column_stack([X, X[:, 4], SETS]), Y, SETS)
    assert errors[:4] == pytest.approx(EXPECTED["clogit_se"][:4], abs=1e-6)
    assert np.isnan([coefficients[4:], errors[4:]]).all()

    coefficients, _ = conditional_logistic(np.column_stack([X, Y * (SETS <= 6)]), Y, SETS)
    assert coefficients[:5] == pytest.approx(
        conditional_logistic(X[SETS > 6], Y[SETS > 6], SETS[SETS > 6])[0], abs=1e-4
    )
    assert np.isnan(coefficients[5])
