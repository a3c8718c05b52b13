"""The example on four real hospitals, from the command line."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import yaml
from scipy.special import logit
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score

import hoofbeat
from tests.conftest import ROOT
from tests.flows.studies import run_here, summary_in


@pytest.fixture(scope="module")
def heart(workspace, public_data):
    """The study file's keys, once it has been trained."""
    study = yaml.safe_load((ROOT / "examples" / "heart.yaml").read_text())
    shutil.copy(ROOT / "examples" / "heart.yaml", workspace)
    for extract in study["extracts"]:
        place = workspace / extract["path"]
        place.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(public_data / "uci-heart" / place.name, place)
    assert "version 1 is the challenger" in run_here("train", "heart.yaml", "--effort", "quick", "--jobs", 1)
    return study


def predicted(heart, site, study="heart.yaml"):
    (path,) = (extract["path"] for extract in heart["extracts"] if extract["site"] == site)
    run_here("predict", study, path, "--site", site, "--model", "challenger", "--out", "risks.csv")
    return pd.read_csv(path, header=None)[13] > 0, pd.read_csv("risks.csv")["risk"]


def test_the_cross_validated_auc(heart, workspace):
    summary = summary_in(workspace / "results" / "heart")
    assert (summary["rows"], summary["cases"]) == (597, 245)
    assert summary["cv"]["auc"] > 0.87


@pytest.mark.parametrize("site", ["switzerland", "va"])
def test_a_sites_figures_are_those_of_the_risks_that_predict_writes(heart, workspace, site):
    figures, (outcome, risk) = summary_in(workspace / "results" / "heart")["external"][site], predicted(heart, site)
    slope = sm.Logit(outcome, sm.add_constant(logit(risk))).fit(disp=0).params.iloc[1]
    assert figures["rows"] == len(risk)
    assert figures["auc"] == pytest.approx(roc_auc_score(outcome, risk), abs=1e-9)
    assert figures["brier"] == pytest.approx(brier_score_loss(outcome, risk), abs=1e-9)
    assert figures["log_loss"] == pytest.approx(log_loss(outcome, risk), abs=1e-9)
    assert figures["calibration_slope"] == pytest.approx(slope, abs=1e-6)


def test_the_vas_older_patients_are_drift(heart, workspace):
    assert "age" in summary_in(workspace / "results" / "heart")["external"]["va"]["drifted"]


def test_editing_the_dictionary_after_training_changes_no_risk(heart, workspace):
    edited = heart | {"variables": {"cholesterol": {"unit": "mmol/L"}, "age": {"missing": [60]}}}
    units = {name: keys["unit"] for name, keys in heart["variables"].items() if "unit" in keys}
    edited["extracts"] = [extract | {"units": units | extract.get("units", {})} for extract in heart["extracts"]]
    (workspace / "edited.yaml").write_text(yaml.safe_dump(edited))
    assert predicted(heart, "va", "edited.yaml")[1].equals(predicted(heart, "va")[1])


def test_one_random_half_of_cleveland_is_no_drift_from_the_other(heart, workspace):
    (cleveland,) = (extract for extract in heart["extracts"] if extract["site"] == "cleveland")
    lines = np.random.default_rng(0).permutation((workspace / cleveland["path"]).read_text().splitlines())
    for site, half in zip("ab", np.array_split(lines, 2), strict=True):
        (workspace / f"{site}.data").write_text("\n".join(half))
    halves = {"name": "halves", "extracts": [cleveland | {"path": f"{site}.data", "site": site} for site in "ab"]}
    (workspace / "halves.yaml").write_text(yaml.safe_dump(heart | halves | {"external": "b", "learners": "logistic"}))
    run_here("train", "halves.yaml", "--effort", "quick")
    assert summary_in(workspace / "results" / "halves")["external"]["b"]["drifted"] == []


def test_three_workspaces_give_the_figures_of_one_training(heart, workspace, tmp_path, monkeypatch):
    together = summary_in(workspace / "results" / "heart")
    extracts = {one["site"]: one | {"path": str(workspace / one["path"])} for one in heart["extracts"]}
    home = heart | {"extracts": [extracts["cleveland"], extracts["hungary"]], "external": None}
    hoofbeat.train(home, effort="quick", jobs=1, workspace=tmp_path / "centre")
    hoofbeat.export(home, tmp_path / "model", "challenger", workspace=tmp_path / "centre")

    for site in ("switzerland", "va"):
        (tmp_path / site).mkdir()
        monkeypatch.chdir(tmp_path / site)
        header = ",".join([*extracts[site]["header"][:-1], "disease"])
        Path("rows.csv").write_text(f"{header}\n{Path(extracts[site]['path']).read_text()}")
        run_here("init", "rows.csv", "--model", "../model", "--site", site, "--outcome", "disease")
        Path("study.yaml").write_text(Path("study.yaml").read_text().replace("CONFIRM ", ""))
        run_here("validate", "study.yaml", "--model", "../model", "--out", f"../from-{site}")
        apart, expected = summary_in(tmp_path / f"from-{site}"), together["external"][site]
        assert apart["model"]["digest"] == together["model"]["digest"]
        assert expected["baselines"]
        for key in expected.keys() - {"used_for_promotion"}:
            assert apart["external"][site][key] == expected[key], key
        assert {entry.name for entry in Path().iterdir()} == {"rows.csv", "study.yaml"}

    monkeypatch.chdir(tmp_path)
    run_here("pool", "centre/results/heart", "from-switzerland", "from-va", "--out", "pooled")
    assert summary_in(tmp_path / "pooled")["all_sites"] == together["all_sites"]
