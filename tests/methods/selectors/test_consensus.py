import numpy as np

from hoofbeat.methods.selectors.base import Context
from hoofbeat.methods.selectors.consensus import Consensus
from tests.methods.selectors.tables import labs


def test_votes_and_shap_ranks_both_count():
    x, y, _ = labs(columns=4, signals=1)
    rankings = {"a": np.array([3, 1]), "b": np.array([1, 3, 2]), "kept nothing": np.arange(0)}
    importances = {"small scale": np.array([0.4, 0.1, 0.2, 0.3]), "large scale": np.array([40, 10, 20, 30])}
    # Votes 0, 2/3, 1/3, 2/3 and ranks 1, 1/4, 1/2, 3/4.
    assert Consensus().rank(x, y, Context(rankings=rankings, importances=importances)).tolist() == [3, 0, 1, 2]


def test_the_panel_has_sixteen_columns_and_no_two_are_nearly_the_same():
    x, y, signal = labs()
    x = np.hstack([x, np.random.default_rng(1).normal(-x[:, signal], 0.02)])
    panel = Consensus().fit(x, y).get_support(indices=True)
    assert len(panel) == 16
    assert np.abs(np.corrcoef(x[:, panel].T) - np.eye(16)).max() <= 0.9
    assert all((column in panel) != (60 + copy in panel) for copy, column in enumerate(signal))
