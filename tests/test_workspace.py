from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest

from hoofbeat import InputError, workspace
from hoofbeat.workspace import use_workspace


def test_every_place_follows_the_named_workspace_until_the_block_ends(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with use_workspace("other"), use_workspace(None):
        places = [workspace.expectations_file("s"), workspace.patients_folder("s")]
        places += [workspace.mlruns_folder(), workspace.prefect_folder()]
        assert Path.cwd() == tmp_path
        assert workspace.relative(places[1]) == "results/s/patients"
    assert all(place.is_relative_to(tmp_path / "other") for place in places)
    assert workspace.mlruns_folder() == tmp_path / "mlruns"


def test_two_threads_keep_their_own_workspaces(tmp_path):
    both_inside = Barrier(2)

    def results_in(name):
        with use_workspace(tmp_path / name):
            both_inside.wait(10)
            return workspace.results_folder("s")

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(results_in, "ab")) == [tmp_path / "a/results/s", tmp_path / "b/results/s"]


def test_a_file_is_no_workspace(tmp_path):
    (tmp_path / "study.yaml").touch()
    with pytest.raises(InputError, match="must be a folder"), use_workspace(tmp_path / "study.yaml"):
        pass
