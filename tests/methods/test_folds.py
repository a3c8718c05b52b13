import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hoofbeat.methods.folds import deal_folds


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 4)), min_size=2, max_size=40))
def test_patients_stay_whole_and_cases_are_spread_evenly(patients):
    is_case, visits = np.array(patients).T
    patient = np.repeat(np.arange(len(patients)) * 3, visits)
    y = np.repeat(is_case, visits)
    folds = deal_folds(y, patient)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(y)))
    for train, test in folds:
        assert len(test)
        assert len(train) + len(test) == len(y)
        assert not set(patient[train]) & set(patient[test])
    assert np.ptp([len(set(patient[test][y[test] == 1])) for _, test in folds]) <= 1
