import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from hoofbeat.privacy.policy import RARER, DisclosurePolicy

POLICY = DisclosurePolicy()
SMALLEST = st.sampled_from([5, 10, 11, 20])
COUNTS = st.integers(0, 8) | st.integers(0, 300)


@given(st.lists(COUNTS, min_size=2, max_size=5), SMALLEST)
def test_a_small_part_is_neither_shown_nor_left_as_the_only_unknown(counts, smallest):
    shown = DisclosurePolicy(smallest).masked_parts(counts)
    assert all(
        cell == count >= smallest for cell, count in zip(shown, counts, strict=True) if not isinstance(cell, str)
    )
    assert sum(isinstance(cell, str) for cell in shown) != 1
    bounds = [(int(cell[1:]), count) for cell, count in zip(shown, counts, strict=True) if str(cell)[0] == "≥"]
    assert all(smallest <= bound <= count for bound, count in bounds)


@given(st.integers(30, 500))
def test_every_small_count_looks_the_same(total):
    assert len({tuple(POLICY.masked_parts([total - small, small])) for small in range(5)}) == 1
    assert len({POLICY.rounded_share(small, total) for small in range(8)}) == 1
    assert len({POLICY.rounded_share(total - small, total) for small in range(8)}) == 1


@given(st.lists(COUNTS, min_size=1, max_size=6), SMALLEST)
def test_no_two_counts_of_a_flow_differ_by_a_few(removed, smallest):
    left = np.cumsum(removed)[::-1].tolist()
    shown = [cell.replace(",", "") for cell in DisclosurePolicy(smallest).masked_flow(left)]
    exact = [int(cell) for cell in shown if cell.isdigit()]
    assert all(count >= smallest for count in exact)
    assert not any(0 < first - second < smallest for first in exact for second in exact)
    for cell, count in zip(shown, left, strict=True):
        limits = [0, smallest - 1] if cell == f"<{smallest}" else [int(limit) for limit in cell.split("–")]
        assert limits[0] <= count <= limits[-1]


@given(st.lists(st.integers(100, 999), max_size=30, unique=True))
def test_no_quartile_is_among_the_four_most_extreme_values(values):
    for quartile in POLICY.quartiles(np.array([*values, np.nan], dtype=float)):
        assert np.isnan(quartile) or sorted(values)[4] <= quartile <= sorted(values)[-5]


def test_a_label_needs_five_patients_and_not_five_rows():
    values = pd.Series(["common"] * 5 + ["one patient's"] * 9 + [None], dtype="category")
    levels = POLICY.common_levels(values, patients=np.array([0, 1, 2, 3, 4, *[5] * 10]))
    assert levels.categories.tolist() == ["common", RARER]
    assert levels.codes.tolist() == [0] * 5 + [1] * 9 + [-1]


def test_bands_are_open_at_both_ends():
    ages = pd.Series([*np.linspace(20.3, 80.7, 90), 117.123, np.nan])
    banded = POLICY.bands(ages, np.arange(92), most=3)
    assert banded.categories.tolist() == ["≤41", ">41 to 61", ">61"]
    assert pd.isna(banded[-1])
    assert POLICY.bands(ages.head(9), np.arange(9), most=3).categories.tolist() == ["any value"]
