"""What holds for every selector in the catalogue."""

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import hypergeom
from sklearn.utils.estimator_checks import check_estimator

from hoofbeat.methods.catalogue import SELECTORS, method_class
from hoofbeat.methods.selectors.base import Context
from tests.methods.selectors.tables import flags, labs

SHORT_SEARCH = {"generations": 4, "iterations": 2, "population": 6, "bats": 6, "bees": 4}
LEARNING = [name for name in SELECTORS if name not in ("all", "expert")]

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def make(name):
    return method_class(SELECTORS[name])()


def brief(name):
    selector = make(name)
    return selector.set_params(**{key: SHORT_SEARCH[key] for key in selector.get_params().keys() & SHORT_SEARCH})


def named(width):
    names = [f"v{column}" for column in range(width)]
    return Context(sources=names, expert=names[::2])


@pytest.mark.filterwarnings("ignore:No features were selected")
@pytest.mark.parametrize("name", SELECTORS)
def test_passes_the_estimator_checks(name):
    check_estimator(brief(name), on_skip=None)


@pytest.mark.parametrize("name", SELECTORS)
def test_a_ranking_is_repeatable_and_the_same_for_a_sparse_matrix(name):
    x, y, _ = labs(rows=120, columns=12, signals=3)
    x[x < 0.3] = 0
    x[:, 4] = x[:, 4] > 0
    before = x.copy()
    ranking = brief(name).rank(x, y, named(12))
    assert ranking.dtype.kind == "i"
    assert 0 < len(ranking) == len(set(ranking) & set(range(12)))
    assert ranking.tolist() == brief(name).rank(x, y, named(12)).tolist()
    assert ranking[:3].tolist() == brief(name).rank(sparse.csr_array(x), y, named(12))[:3].tolist()
    np.testing.assert_array_equal(x, before)


@pytest.mark.parametrize("name", LEARNING)
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_copes_with_the_smallest_and_flattest_tables(name, kind):
    x = np.random.default_rng(0).normal(size=(8, 5))
    x[:, 1], x[:, 3], x[:, 4] = 0.1, 0, x[:, 0]
    one_case = np.arange(8) == 2
    for table, y, groups, varying in [
        (x, one_case, None, {0, 2, 4}),
        (x, one_case, np.zeros(8, int), {0, 2, 4}),
        (x, np.arange(8) < 4, np.arange(8) // 4, {0, 2, 4}),
        (x[1:3], one_case[1:3], None, {0, 2, 4}),
        (x[:, :1], one_case, None, {0}),
        (x[:, [1, 3]], one_case, None, set()),
    ]:
        assert set(brief(name).rank(kind(table), y.astype(int), Context(groups=groups))) <= varying


@pytest.mark.parametrize("name", LEARNING)
@pytest.mark.parametrize("table", [labs, flags])
def test_finds_far_more_signal_columns_than_chance(name, table):
    x, y, signal = table()
    selector = make(name)
    kept = selector.rank(x, y, Context())[: 2 * len(signal)][: selector.k]
    found = np.isin(kept, signal).sum()
    assert found >= 4 * len(kept) * len(signal) / x.shape[1]
    assert hypergeom.sf(found - 1, x.shape[1], len(signal), len(kept)) < 1e-3


@pytest.mark.parametrize("name", LEARNING)
def test_does_not_depend_on_how_columns_were_scaled(name):
    x, y, _ = labs(rows=150, columns=15, signals=3)
    z_scores = (x - x.mean(axis=0)) / x.std(axis=0)
    assert brief(name).rank(x, y, Context())[:3].tolist() == brief(name).rank(z_scores, y, Context())[:3].tolist()


@pytest.mark.parametrize("name", ["lasso", "genetic", "bee_swarm"])
def test_a_patients_repeated_rows_do_not_pass_for_signal(name):
    random = np.random.default_rng(0)
    patient = np.repeat(np.arange(60), 5)
    x, y = random.normal(size=(60, 40))[patient], (patient % 2)
    whole, split = (make(name).rank(x, y, Context(groups=groups)) for groups in (patient, None))
    assert len(whole) < 0.8 * len(split)
