import numpy as np
import pytest
from imblearn.over_sampling import ADASYN, SMOTE
from scipy import sparse

from hoofbeat.methods.preparation.resampling import interpolate, resample

METHODS = pytest.mark.parametrize("method", ["smote", "adasyn"])


def table(controls, cases, distance=0.5):
    y = np.repeat([0, 1], [controls, cases])
    return np.random.default_rng(0).normal(size=(len(y), 3)) + distance * y[:, None], y


@pytest.mark.parametrize(("method", "sampler"), [("smote", SMOTE), ("adasyn", ADASYN)])
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_interpolates_as_imbalanced_learn_does(method, sampler, kind):
    x, y = table(200, 20)
    more_x, note = interpolate(kind(x), y, method, neighbours=5, ratio=0.5, seed=3)
    expected_x, _ = sampler(sampling_strategy=0.5, random_state=3).fit_resample(x, y)
    assert type(more_x) is type(kind(x))
    np.testing.assert_allclose(sparse.csr_array(more_x).toarray(), expected_x)
    assert note is None


@METHODS
def test_too_few_cases_reduce_k_and_say_so(method):
    new, note = resample(*table(50, 4), method, neighbours=5, ratio=1, seed=0)
    assert len(new) == pytest.approx(46, abs=3)
    assert "k = 3 in place of 5" in note


@METHODS
def test_controls_are_added_where_they_are_the_fewer(method):
    x, y = table(20, 60)
    new, _ = resample(x, y, method, neighbours=5, ratio=1, seed=0)
    assert len(new) == pytest.approx(40, abs=5)
    assert np.isin(new, x[y == 0]).all()


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_new_rows_keep_their_order_and_take_the_real_cases_values(kind):
    x, y = table(900, 100)
    x = np.column_stack([x[:, 0].round(1) + 5, x[:, 1] > 1.5, np.maximum(x[:, 2], 0).round()])
    between = sparse.csr_array(interpolate(kind(x), y, "smote", 5, 1, 0)[0]).toarray()[len(y) :]
    new = sparse.csr_array(resample(kind(x), y, "smote", 5, 1, 0)[0]).toarray()
    for made, interpolated, real in zip(new.T, between.T, x[y == 1].T, strict=True):
        assert np.isin(made, real).all()
        assert (np.diff(made[np.argsort(interpolated)]) >= 0).all()
        assert (made.mean(), made.std()) == pytest.approx((real.mean(), real.std()), abs=0.05)


@pytest.mark.parametrize(
    ("method", "sizes", "ratio", "cause"),
    [
        ("adasyn", (50, 48), 1, "nearly as balanced"),
        ("adasyn", (80, 20, 100), 1, "do not overlap"),
        ("adasyn", (50, 48), 0.5, "already as balanced"),
        ("smote", (50, 50), 1, "already as balanced"),
        ("smote", (50, 1), 1, "two rows of each class"),
        ("smote", (50, 0), 1, "two rows of each class"),
    ],
)
def test_rows_that_cannot_be_resampled_go_on_unchanged_with_a_note(method, sizes, ratio, cause):
    x, y = table(*sizes)
    new, note = resample(x, y, method, neighbours=5, ratio=ratio, seed=0)
    assert new.shape == (0, 3)
    assert cause in note
