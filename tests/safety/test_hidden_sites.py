"""A site of three patients is hidden, and nothing that is shared lets a reader work it out."""

import re
from contextlib import chdir

import pandas as pd
import pytest
from mlflow import MlflowClient

from tests.flows.studies import hospital, run_here, summary_in, write_study

SIZES = {"north": 121, "south": 93, "lone": 3, "east": 84, "tiny": 3}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hidden")
    sites = {site: hospital(site, size, seed) for seed, (site, size) in enumerate(SIZES.items())}
    study = write_study(folder, sites, external=["east", "tiny"], leave_one_site_out=True)
    with chdir(folder):
        run_here("train", study, "--jobs", 1)
    return folder


@pytest.fixture(scope="module")
def results(workspace):
    return workspace / "results" / "trial"


def test_no_total_includes_a_hidden_external_site(results):
    page = (results / "report.html").read_text(encoding="utf-8")
    totals = re.findall(r"validated externally on (\d+) patients \((\d+) cases\)", page)
    assert set(totals) == {("84", str(summary_in(results)["external"]["east"]["cases"]))}


def test_the_summary_and_mlflow_lack_a_hidden_external_sites_size(workspace, results):
    assert summary_in(results)["external"]["tiny"]["rows"] is None
    client = MlflowClient(f"sqlite:///{workspace}/mlruns/mlflow.db")
    runs = client.search_runs([client.get_experiment_by_name("trial").experiment_id])
    logged = [key for run in runs for key in run.data.metrics]
    assert [key for key in logged if "east" in key]
    assert not [key for key in logged if "tiny" in key and "used_for_promotion" not in key]


def test_a_hidden_external_site_has_no_drift_result(results):
    assert pd.read_csv(results / "tables" / "drift.csv")["Site"].tolist() == ["east"]
    assert [page.stem for page in (results / "drift").glob("*.html")] == ["east"]


def test_the_left_out_sites_do_not_add_up_to_all_but_a_hidden_development_site(results):
    sites = summary_in(results)["leave_one_site_out"]["sites"]
    assert {name: site["rows"] for name, site in sites.items()} == {"north": 121, "south": None}
    assert [sites["south"][key] for key in ("cases", "confusion", "sensitivity", "accuracy")] == [None] * 4
    assert 0.7 < sites["south"]["auc"] == round(sites["south"]["auc"], 2)
    assert "south" not in pd.read_csv(results / "tables" / "flow.csv")
