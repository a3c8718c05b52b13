import numpy as np
import pytest
from imblearn.over_sampling import ADASYN, SMOTE
from scipy import sparse

from hoofbeat.methods.preparation.resampling import resample

METHODS = pytest.mark.parametrize("method", ["smote", "adasyn"])


def table(controls, cases, distance=0.5):
    y = np.repeat([0, 1], [controls, cases])
    return np.random.default_rng(0).normal(size=(len(y), 3)) + distance * y[:, None], y


@pytest.mark.parametrize(("method", "sampler"), [("smote", SMOTE), ("adasyn", ADASYN)])
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_adds_the_rows_that_imbalanced_learn_adds(method, sampler, kind):
    x, y = table(200, 20)
    more_x, more_y, note = resample(kind(x), y, method, neighbours=5, ratio=0.5, seed=3)
    expected_x, expected_y = sampler(sampling_strategy=0.5, random_state=3).fit_resample(x, y)
    assert type(more_x) is type(kind(x))
    np.testing.assert_allclose(sparse.csr_array(more_x).toarray(), expected_x)
    np.testing.assert_array_equal(more_y, expected_y)
    assert note is None


@METHODS
def test_too_few_cases_reduce_k_and_say_so(method):
    _, more_y, note = resample(*table(50, 4), method, neighbours=5, ratio=1, seed=0)
    assert more_y.sum() == pytest.approx(50, abs=3)
    assert "k = 3 in place of 5" in note


@METHODS
def test_controls_are_added_where_they_are_the_fewer(method):
    _, more_y, _ = resample(*table(20, 60), method, neighbours=5, ratio=1, seed=0)
    assert np.bincount(more_y) == pytest.approx([60, 60], abs=5)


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
    same_x, same_y, note = resample(x, y, method, neighbours=5, ratio=ratio, seed=0)
    assert same_x is x
    assert same_y is y
    assert cause in note
