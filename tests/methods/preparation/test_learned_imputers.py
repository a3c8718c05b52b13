"""The forest and nearest-neighbour imputers."""

import numpy as np
import pytest
from sklearn.impute import KNNImputer

from hoofbeat.methods.preparation.forest_imputer import ForestImputer
from hoofbeat.methods.preparation.neighbour_imputer import MOST_DONORS, NeighbourImputer

BOTH = pytest.mark.parametrize("imputer", [ForestImputer, NeighbourImputer])
CATEGORIES = [False] * 4 + [True] * 2

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def table(rows, seed=0):
    """Four related numbers on different scales, then categories of three unordered levels and of two."""
    random = np.random.default_rng(seed)
    cause = random.normal(size=rows)
    numbers = (cause[:, None] + random.normal(0, 0.3, (rows, 4))) * [1, 100, -0.01, 5]
    return np.column_stack([numbers, np.array([2, 0, 1])[np.digitize(cause, [-0.5, 0.5])], cause > 0.5])


def with_gaps(x, share=0.2, seed=0):
    return np.where(np.random.default_rng(seed).random(x.shape) < share, np.nan, x)


@BOTH
def test_fills_fresh_rows_far_better_than_a_typical_value(imputer):
    truth = table(400, seed=1)
    given = with_gaps(truth)
    filled, gaps = imputer(CATEGORIES).fit(with_gaps(table(600))).transform(given), np.isnan(given)
    np.testing.assert_array_equal(filled[~gaps], truth[~gaps])
    for column in range(4):
        assert np.std((filled - truth)[gaps[:, column], column]) < 0.55 * truth[:, column].std()
    for column in (4, 5):
        assert set(filled[:, column]) == set(truth[:, column])
        assert (filled == truth)[gaps[:, column], column].mean() > 0.75


@BOTH
def test_fills_a_test_that_the_next_hospital_never_orders(imputer):
    truth = table(200, seed=1)
    given = np.where(np.arange(6) == 1, np.nan, truth)
    assert np.corrcoef(imputer(CATEGORIES).fit(table(400)).transform(given)[:, 1], truth[:, 1])[0, 1] > 0.85


@BOTH
def test_a_row_is_filled_alike_alone_and_in_a_batch(imputer):
    x = with_gaps(np.random.default_rng(0).integers(0, 3, (300, 6)).astype(float))  # full of ties
    fitted = imputer(CATEGORIES).fit(x)
    np.testing.assert_array_equal(
        np.vstack([fitted.transform(row[None]) for row in x[-40:]]), fitted.transform(x)[-40:]
    )


@BOTH
@pytest.mark.parametrize("rows", [1, 3, 60])
@pytest.mark.parametrize("columns", [[0], [4], [0, 1, 2, 3, 4, 5]])
def test_copes_with_tiny_flat_and_empty_tables(imputer, rows, columns):
    x = table(rows)
    x[:, 1], x[1:, 2], x[:, 5] = 7, np.nan, 0
    fitted = imputer([CATEGORIES[column] for column in columns]).fit(x[:, columns])
    strange = np.array([[np.nan] * 6, [1e30, np.nan, np.nan, -1e30, np.nan, np.nan]])
    assert np.isfinite(fitted.transform(np.vstack([x, strange])[:, columns])).all()
    assert fitted.transform(x[:0, columns]).shape == (0, len(columns))


@pytest.mark.parametrize("rows_with_last", [400, 20])  # 20 is so few that a row's nearest rows seldom have it
def test_neighbours_match_scikit_learn_where_donors_have_what_the_row_has(rows_with_last):
    x, fresh = table(400)[:, :4], with_gaps(table(300, seed=1)[:, :4])
    x[rows_with_last:, 3], fresh[:, 3] = np.nan, np.nan
    fresh = fresh[(~np.isnan(fresh)).sum(axis=1) >= 2]
    centre, spread = np.nanmean(x, axis=0), np.nanstd(x, axis=0)
    expected = KNNImputer(weights="distance").fit((x - centre) / spread).transform((fresh - centre) / spread)
    np.testing.assert_allclose((NeighbourImputer().fit(x).transform(fresh) - centre) / spread, expected, atol=1e-4)


def test_a_donor_does_not_look_near_for_lacking_values():
    x = np.array([[1, 0.1, 10], [1, 2.0, 30], [0, 3.0, 40], [0, np.nan, 99], [0, 0.0, 10], [1, 4.0, 50]])
    assert NeighbourImputer(neighbours=1).fit(x).transform(np.array([[0, 0.1, np.nan]]))[0, 2] == pytest.approx(10)


def test_neighbours_vote_for_a_category():
    x = np.array([[0.0, 1], [1, 0], [2, 2], [3, 2], [4, 0], [50, 1], [60, 1]])
    filled = NeighbourImputer([False, True]).fit(x).transform(np.array([[0.1, np.nan], [2.1, np.nan]]))
    assert filled[:, 1].tolist() == [0, 2]


def test_a_large_table_keeps_a_sample_that_can_fill_its_rarest_column():
    x = table(20_000)
    x[10:, 0] = np.nan
    donors = NeighbourImputer(CATEGORIES).fit(x).donors_
    assert len(donors) <= MOST_DONORS + 10
    assert (~np.isnan(donors[:, 0])).sum() == 10


def test_the_forest_finds_a_curved_relation_among_many_columns():
    x = np.random.default_rng(0).normal(size=(1000, 40))
    x[:, 0] = np.abs(x[:, 33])
    filled = ForestImputer().fit(x[:800]).transform(np.where(np.arange(40) == 0, np.nan, x[800:]))
    assert np.corrcoef(filled[:, 0], x[800:, 0])[0, 1] > 0.9


def test_the_forest_keeps_no_extreme_value():
    x = table(200)
    x[0, 1] = 987654.0
    assert "98765" not in str(ForestImputer(CATEGORIES).fit(x).forests_)
