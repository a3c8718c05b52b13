"""Work done by other code is never taken for this code's: not from a checkpoint, and not from a Dask worker."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from distributed import LocalCluster, WorkerPlugin

import hoofbeat
from tests.search.cohorts import search, simulate

SEARCH = """
import json, pathlib, sys
from tests.search.cohorts import search, simulate
result = search(simulate(60), options={"store": pathlib.Path(sys.argv[1])}, learners=["xgboost"], folds=2)
print(json.dumps([any("Resumed" in note.text for note in result.notes), result.model.threshold]))
"""


def search_in_new_process(checkpoints, *first_on_path):
    """Whether it resumed, and the model's threshold."""
    command = [sys.executable, "-c", SEARCH, checkpoints]
    return json.loads(subprocess.check_output(command, env=os.environ | python_path(*first_on_path)))


def python_path(*first):
    folders = [*first, Path(hoofbeat.__file__).parents[1], Path(__file__).parents[2]]
    return {"PYTHONPATH": os.pathsep.join(map(str, folders))}


def upgraded(folder, *libraries):
    """A folder which, first on Python's path, makes these libraries report a new version."""
    for name in libraries:
        (info := folder / f"{name}-99.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 99\n")
    return folder


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory):
    search_in_new_process(folder := tmp_path_factory.mktemp("checkpoints"))
    return folder


def test_a_search_resumes_after_an_upgrade_that_cannot_change_it(checkpoints, tmp_path):
    assert search_in_new_process(checkpoints, upgraded(tmp_path, "uvicorn", "pytest"))[0]


def test_a_search_does_not_resume_after_xgboost_is_upgraded(checkpoints, tmp_path):
    assert not search_in_new_process(checkpoints, upgraded(tmp_path, "xgboost", "xgboost_cpu"))[0]


def test_a_search_does_not_resume_after_the_choice_of_threshold_changes(checkpoints, tmp_path):
    package = shutil.copytree(Path(hoofbeat.__file__).parent, tmp_path / "hoofbeat")
    (file,) = (file for file in package.rglob("*.py") if "def choose_threshold" in file.read_text(encoding="utf-8"))
    with file.open("a") as source:
        source.write("\ndef choose_threshold(*_):\n    return 0.123\n")
    assert search_in_new_process(checkpoints, tmp_path) == [False, 0.123]


@pytest.mark.parametrize("joins_late", [False, True])
def test_a_dask_worker_with_another_xgboost_is_refused(tmp_path, joins_late):
    folder = str(upgraded(tmp_path, "xgboost", "xgboost_cpu"))

    def upgrade_worker():
        sys.path.insert(0, folder)

    class ReplaceWorker:
        """Restarts the worker, upgraded, once the search has accepted the cluster."""

        def expect(self, seconds):
            client.register_plugin(Upgrade())
            client.restart_workers(list(client.nthreads()))

        def advance(self, share_done): ...

    class Upgrade(WorkerPlugin):
        def setup(self, worker):
            upgrade_worker()

    with (
        LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        cluster.get_client() as client,
    ):
        if not joins_late:
            client.run(upgrade_worker)
        options = {"scheduler": cluster.scheduler_address, "progress": ReplaceWorker() if joins_late else None}
        with pytest.raises(hoofbeat.InputError, match="version of xgboost"):
            search(simulate(60), options=options, learners=["xgboost"], folds=2)
