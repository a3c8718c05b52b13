from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from hoofbeat.cohort import Features
from hoofbeat.privacy.nested_codes import telltale_codes
from hoofbeat.privacy.policy import DisclosurePolicy

PEOPLE = 400
IS_CASE = np.arange(PEOPLE) < 100


def telltales(holders):
    table = np.column_stack([np.isin(np.arange(PEOPLE), list(people)) for people in holders.values()])
    features = Features(pd.DataFrame(index=range(PEOPLE)), sparse.csr_array(table * 2.0), tuple(holders))
    return telltale_codes(features, IS_CASE, DisclosurePolicy())


@pytest.mark.parametrize(
    ("holders", "hidden"),
    [
        ({"dx:250": range(20), "dx:250.0": range(18), "dx:250.0:count": range(18)}, {"dx:250.0", "dx:250.0:count"}),
        ({"dx:250": range(20), "dx:250.0": range(10), "dx:250.1": range(10, 18)}, {"dx:250.1"}),
        ({"dx:250": range(20), "dx:250.0": range(12), "dx:250.1": range(10, 20)}, {"dx:250.1"}),  # two have both
        ({"dx:250": range(80, 200), "dx:250.0": range(83, 150)}, {"dx:250.0"}),  # among cases alone
        ({"diabetes": range(30), "dx:250": range(15), "rx:A10": range(15, 27)}, {"rx:A10"}),
        ({"dx:250": range(40), "dx:250.0": range(20), "dx:250.1": range(20, 38), "rx:N02": range(9)}, {"dx:250.1"}),
        ({"dx:250": range(20), "dx:250.0": range(20)}, set()),
        ({"dx:250": range(20), "dx:250.0": range(15), "dx:401": range(2, 21)}, set()),
        ({"dx:250": range(3)}, set()),
    ],
)
def test_a_code_is_hidden_if_subtracting_it_leaves_a_few(holders, hidden):
    assert telltales(holders) == hidden


@pytest.mark.parametrize("seed", range(20))
def test_nothing_that_is_left_can_be_subtracted_to_a_few(seed):
    random = np.random.default_rng(seed)
    leaves = {
        "rx:" + "".join(path): set(random.choice(PEOPLE, int(random.lognormal(2.3, 1.2)) % 200).tolist())
        for path in product("ABC", "12", "xyz")
    }
    holders = {
        leaf[:length]: set().union(*(people for name, people in leaves.items() if name.startswith(leaf[:length])))
        for leaf in leaves
        for length in (4, 5, 6)
    }
    hidden = telltales(holders)
    assert 0 < len(hidden) < len(holders) / 2
    for side in (set(range(100)), set(range(100, PEOPLE))):
        shown = {name: count for name in holders.keys() - hidden if (count := len(holders[name] & side)) >= 5}
        for wider, count in shown.items():
            inner = [name for name in shown if name != wider and name.startswith(wider)]
            parts = [name for name in inner if name[:-1] not in inner]
            for taken in [*(shown[name] for name in inner), sum(shown[name] for name in parts)]:
                assert not 0 < abs(count - taken) < 5
