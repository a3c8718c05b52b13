import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from hoofbeat.privacy.policy import DisclosurePolicy
from hoofbeat.validation.drift.bins import Distribution

values = st.one_of(st.floats(-1e12, 1e12), st.sampled_from([0.0, 0.0, 1.0, np.nan]))


@given(st.lists(values, max_size=200))
def test_counts_are_never_small_and_no_cut_is_a_lone_extreme(numbers):
    series = pd.Series(numbers, dtype=float)
    distribution = Distribution.of(series, DisclosurePolicy())
    assert not any(0 < count < 5 for count in distribution.counts)
    assert len(distribution.labels()) == len(distribution.counts)
    for extreme in {series.min(), series.max()} & set(distribution.cuts[:1]):
        assert (series == extreme).sum() >= 5


@given(st.lists(values, max_size=200))
def test_a_tally_is_what_pandas_counts(numbers):
    series = pd.Series(numbers, dtype=float)
    binned = pd.cut(series, [-np.inf, -3, 0, 1, np.inf], right=False)
    expected = [*binned.value_counts(sort=False), series.isna().sum()]
    assert Distribution(cuts=(-3, 0, 1)).tally(series).tolist() == expected


def test_the_rarer_value_of_a_flag_gets_its_own_bin_whichever_it_is():
    for rare in (0.0, 1.0):
        distribution = Distribution.of(pd.Series([rare] * 6 + [1 - rare] * 994), DisclosurePolicy())
        assert sorted(distribution.counts) == [0, 6, 994]
