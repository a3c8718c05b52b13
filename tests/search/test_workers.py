"""Where and when tasks run never changes a result."""

import os
import pickle
import signal
import stat
from dataclasses import replace

import numpy as np
import psutil
import pytest
from distributed import LocalCluster

from hoofbeat.cohort import Features
from hoofbeat.search import procedure
from hoofbeat.search.training_sets import Rows
from hoofbeat.search.workers.pool import keeping_workers, open_workers
from tests.search.cohorts import assert_same, search, simulate

COHORT = simulate(150, gaps=0.1)
KEYS = {"learners": ["logistic", "mlp", "xgboost", "lightgbm", "catboost"], "trials": {"quick": 2}, "folds": 2}


class At:
    """Does something once, when the search is this far."""

    def __init__(self, share, action):
        self.share, self.action, self.shares, self.acted = share, action, [], False

    def expect(self, seconds):
        assert seconds > 0
        assert not self.shares

    def advance(self, share_done):
        self.shares.append(share_done)
        if share_done >= self.share and not self.acted:
            self.acted = True
            self.action()


@pytest.fixture(scope="module")
def alone():
    return search(COHORT, **KEYS)


def test_two_workers_equal_one(alone):
    progress = At(2, None)
    assert_same(search(COHORT, options={"jobs": 2, "progress": progress}, **KEYS), alone, COHORT.features)
    assert progress.shares == sorted(progress.shares)
    assert progress.shares[-1] == 1


def test_kept_workers_serve_the_next_search_and_end_with_a_failure_or_the_block():
    def processes():
        with open_workers(2, None, frozenset()) as workers:
            return {pid for _, pid in workers.run(dict.fromkeys("abcd", os.getpid))}

    with keeping_workers():
        first = processes() | processes() | processes()
        assert len(first) <= 2
        assert all(map(psutil.pid_exists, first))
        with pytest.raises(KeyboardInterrupt), open_workers(2, None, frozenset()):
            raise KeyboardInterrupt
        assert not any(map(psutil.pid_exists, first))
        second = processes()
    assert not any(map(psutil.pid_exists, second))


def test_two_dask_workers_equal_local_ones_even_if_one_is_killed(alone):
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        progress = At(0.4, lambda: os.kill(cluster.workers[0].pid, signal.SIGKILL))
        result = search(COHORT, options={"scheduler": cluster.scheduler_address, "progress": progress}, **KEYS)
    assert progress.acted
    assert_same(result, alone, COHORT.features)


def test_a_rerun_reuses_finished_work_unless_a_cell_changed(tmp_path, monkeypatch):
    tunings, tune = [], procedure.tune
    monkeypatch.setattr(procedure, "tune", lambda *arguments: tunings.append(1) or tune(*arguments))

    def interrupt():
        raise KeyboardInterrupt

    def count_tunings(cohort, **options):
        tunings.clear()
        return search(cohort, options={"store": tmp_path} | options, folds=4), len(tunings)

    with pytest.raises(KeyboardInterrupt):
        count_tunings(COHORT, progress=At(0.6, interrupt))
    before = len(tunings)
    resumed, after = count_tunings(COHORT)
    assert (before, after) == (3, 2)
    assert_same(resumed, search(COHORT, folds=4), COHORT.features)
    assert all(stat.S_IMODE(path.stat().st_mode) & 0o077 == 0 for path in tmp_path.rglob("*"))

    edited = COHORT.features.dense.copy()
    edited.iloc[0, 0] = 7.0
    assert count_tunings(replace(COHORT, features=Features(edited)))[1] == 5


def test_workers_get_each_rows_site_and_weight_but_no_name_or_id():
    sites, weights = ["St Mary", "Northgate", "St Mary", "Eastfield"], [1.0, 20.0, 1.0, 7.5]
    rows = Rows.of(simulate(4, site=sites, weight=weights, patient=[f"MRN{n}" for n in range(4)], matched_set="SET9"))
    assert rows.sites.tolist() == [0, 1, 0, 2]
    assert rows.weights / rows.weights[0] == pytest.approx(weights)
    some = rows.take(np.array([3, 1]))
    assert (some.sites.tolist(), len(some.features)) == ([2, 1], 2)
    assert some.weights[0] / some.weights[1] == pytest.approx(7.5 / 20)
    assert not any(text.encode() in pickle.dumps(rows) for text in [*sites, "MRN", "SET9"])
