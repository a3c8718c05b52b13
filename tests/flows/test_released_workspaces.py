"""Workspaces that earlier releases made elsewhere must work as they are. If one does not, fix the code."""

import re
import tarfile
from pathlib import Path

import pandas as pd
import pytest

import hoofbeat
from hoofbeat.registry.decisions import decisions_on
from hoofbeat.registry.versions import aliases, all_versions
from tests.flows.studies import hospital, run_here, write_study

ARCHIVES = sorted((Path(__file__).parent / "released").glob("*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name)
def released(request, workspace, tmp_path, monkeypatch):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def without_dates(text):
    """They are shown in the local time zone."""
    return re.sub(r"\d{4}-\d\d-\d\d( \d\d:\d\d)?", "", text)


def test_it_keeps_its_risks_champion_and_history(released):
    for model, number in (("champion", 1), ("challenger", 2)):
        run_here("predict", "study.yaml", "new.csv", "--model", model, "--out", "now.csv")
        assert pd.read_csv("now.csv")["risk"].to_list() == pytest.approx(list(pd.read_csv(f"risks-{number}.csv").risk))
    assert without_dates(run_here("models", "study.yaml")) == without_dates(Path("models.txt").read_text())


def test_it_is_monitored_retrained_and_gated_on_the_same_patients(released):
    assert "leaves them out" in run_here("monitor", "study.yaml", "north.csv")
    write_study(released, {"north": hospital("N", 500, 1)}, gate={"fraction": 0.3, "margin": 0.1})
    assert hoofbeat.train("study.yaml", jobs=1).version == 3
    run_here("promote", "study.yaml")
    first, _, third = (decisions_on(version)[0] for version in all_versions("trial"))
    assert (third.action, third.champion_before, third.basis) == ("promoted", 1, "the gate's patients")
    assert third.checks[0]["found"] == first.checks[0]["found"]  # its cases and controls
    run_here("rollback", "study.yaml")
    assert aliases("trial") == {"champion": 1, "challenger": 3}
