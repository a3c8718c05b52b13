import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.special import expit, logit
from sklearn.metrics import brier_score_loss, roc_auc_score

from hoofbeat.flows import monitoring
from hoofbeat.registry.store import open_client
from tests.model.hospital import CREATININE_FACTOR, STUDY, make_champion, run, simulate, workspace


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    with workspace(tmp_path_factory.mktemp("workspace")):
        yield make_champion()


@pytest.fixture
def monitor(model, capsys):
    def monitor(table):
        table.to_csv("new.csv", index=False)
        status, printed = run(capsys, "monitor", "study.yaml", "new.csv")
        latest = max(Path("results/kidney/monitoring").glob("*/*/summary.json"), default=None)
        return status, printed, latest and json.loads(latest.read_text())

    return monitor


def test_an_unchanged_batch_passes_and_its_performance_is_scikit_learns(model, monitor):
    new = simulate(400, seed=1)
    new.loc[:99, "diagnosis"] = None
    status, printed, summary = monitor(new)
    ill, risk = new["diagnosis"][100:] == "ill", model.predict(new)["risk"][100:]
    assert (status, summary["drifted"]) == (0, [])
    assert (summary["auc"], summary["brier"]) == pytest.approx((roc_auc_score(ill, risk), brier_score_loss(ill, risk)))
    assert model.assumption in printed


def test_a_batch_whose_auc_fell_fails_though_nothing_drifted(monitor):
    new = simulate(400, seed=1)
    status, printed, summary = monitor(new.assign(diagnosis=new["diagnosis"].to_numpy()[::-1]))
    assert (status, summary["drifted"]) == (3, [])
    assert printed.index("The AUC is clearly below") < printed.index("No drift was found in the inputs")
    page = max(Path("results/kidney/monitoring").glob("*/*/drift.html")).read_text(encoding="utf-8")
    assert page.split("</h1>")[1].lstrip().startswith('<p class="failed">')


def test_a_file_of_several_sites_is_judged_within_them(model):
    new = simulate(600, seed=8)
    ill, risk = new["diagnosis"] == "ill", model.predict(new)["risk"]
    new["hospital"] = np.where(risk > risk.median(), "referral", "general")
    new.to_csv("new.csv", index=False)
    extracts = [{"path": "north.csv", "site_column": "hospital"}]
    Path("sites.yaml").write_text(yaml.safe_dump(STUDY | {"extracts": extracts}))
    found = monitoring.monitor(Path("sites.yaml"), Path("new.csv")).summary["auc"]
    sites = new.groupby("hospital").indices.values()
    aucs, pairs = [roc_auc_score(ill[at], risk[at]) for at in sites], [ill[at].sum() * (~ill[at]).sum() for at in sites]
    assert found == pytest.approx(np.average(aucs, weights=pairs))
    assert found < roc_auc_score(ill, risk) - 0.05


def test_a_weighted_batch_gives_the_populations_figures(model):
    new = simulate(600, seed=9)
    ill, risk = new["diagnosis"] == "ill", model.predict(new)["risk"]
    new["stands_for"] = weight = np.where(ill, 1, 8) * np.where(risk > risk.median(), 1, 3)
    new.to_csv("new.csv", index=False)
    Path("weighted.yaml").write_text(yaml.safe_dump(STUDY | {"weights": "stands_for"}))
    found = monitoring.monitor(Path("weighted.yaml"), Path("new.csv")).summary
    assert found["auc"] == pytest.approx(roc_auc_score(ill, risk, sample_weight=weight))
    assert found["mean_risk"] == pytest.approx(np.average(risk, weights=weight))


def test_a_shift_of_half_a_standard_deviation_in_500_rows_is_caught(model, monitor):
    new = simulate(500, seed=2).drop(columns="diagnosis")
    status, printed, summary = monitor(new.assign(age=new["age"] + 5))
    assert (status, summary["drifted"][0], summary["auc"]) == (3, "age", None)
    assert "age: higher values" in printed
    assert f"Drift in 1 of {len(model.contract.inputs)} inputs" in printed


@pytest.mark.parametrize("lose", [lambda new: new.assign(albumin=None), lambda new: new.drop(columns="albumin")])
def test_a_lab_that_goes_missing_is_caught(monitor, lose):
    status, printed, _ = monitor(lose(simulate(50, seed=3)))
    assert status == 3
    assert "albumin: always missing" in printed


def test_an_unannounced_change_of_unit_is_drift_and_no_refusal(monitor):
    new = simulate(100, seed=4)
    status, _, summary = monitor(new.assign(creatinine=new["creatinine"] / CREATININE_FACTOR))
    assert status == 3
    assert "creatinine" in summary["drifted"]


def test_patients_whom_the_model_learned_from_do_not_count_towards_performance(model, monitor):
    new = simulate(200, seed=5)
    _, printed, summary = monitor(pd.concat([pd.read_csv("north.csv"), new]))
    assert summary["auc"] == pytest.approx(roc_auc_score(new["diagnosis"] == "ill", model.predict(new)["risk"]))
    assert "leaves them out. (500 rows)" in printed


def test_a_handful_of_patients_is_refused(monitor):
    status, printed, _ = monitor(simulate(30, seed=6).assign(id=["a", "b", "c"] * 10))
    assert status == 2
    assert "at least 10 patients" in printed


def test_mlflow_shows_a_trend_and_no_patient(monitor):
    new = simulate(100, seed=7)
    new.loc[0, ["creatinine", "ward"]] = 987.654, "zebra-ward"
    risks = [monitor(new.assign(age=new["age"] + years))[2]["mean_risk"] for years in (0, 15)]
    client = open_client()
    experiment = client.get_experiment_by_name("kidney (monitoring)").experiment_id
    (series,) = client.search_runs([experiment], "tags.series LIKE '%'")
    history = sorted(client.get_metric_history(series.info.run_id, "mean_risk"), key=lambda metric: metric.step)
    assert [metric.value for metric in history[-2:]] == pytest.approx(risks)
    assert series.data.metrics["distance.age"] > 0.3
    for file in (file for folder in ("mlruns", "results") for file in Path(folder).rglob("*") if file.is_file()):
        content = file.read_bytes()
        assert [marked for marked in (b"P7-", b"987.654", b"zebra-ward") if marked in content] == [], file


def with_odds_times(model, factor, rows=1000):
    """The usual inputs, and outcomes drawn from the model's own risks at another level."""
    new = simulate(rows, seed=1)
    risk = expit(logit(model.predict(new)["risk"]) + np.log(factor))
    return new.assign(diagnosis=np.where(np.random.default_rng(0).random(rows) < risk, "ill", "well"))


@pytest.mark.parametrize(("factor", "side"), [(0.3, "high"), (4, "low"), (0.001, "high")])
def test_a_level_of_risk_that_is_clearly_off_fails_and_points_to_recalibrate(model, monitor, factor, side):
    status, _, summary = monitor(with_odds_times(model, factor))
    (sentence,) = summary["failed"]
    assert (status, summary["drifted"]) == (3, [])
    assert sentence.startswith(f"The risks are too {side}")
    assert "hoofbeat recalibrate" in sentence


@pytest.mark.parametrize(("factor", "rows"), [(0.85, 1000), (0.001, 25)])
def test_a_level_that_is_slightly_or_unclearly_off_passes(model, monitor, factor, rows):
    assert monitor(with_odds_times(model, factor, rows))[2]["failed"] == []


@pytest.mark.parametrize("keys", [{"prevalence": 0.3}, {}], ids=["case-control", "controls still blank"])
def test_a_share_of_cases_that_may_come_from_sampling_only_warns(model, keys):
    new = with_odds_times(model, 1)
    is_left_out = (new["diagnosis"] == "well") & (new.index % 4 > 0)
    new = new[~is_left_out] if keys else new.assign(diagnosis=new["diagnosis"].mask(is_left_out))
    new.to_csv("new.csv", index=False)
    Path("sampled.yaml").write_text(yaml.safe_dump(STUDY | keys))
    found = monitoring.monitor(Path("sampled.yaml"), Path("new.csv"))
    assert found.failed == []
    assert [note.level for note in found.notes if "The risks are too low" in note.text] == ["warning"]
    (caution,) = found.summary["cautions"]
    assert caution.startswith("The risks are too low")
    assert '<p class="caution">The risks are too low' in found.page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("known", "reason"), [(0, "no new patient has an outcome"), (6, "need 5 cases and 5 controls")]
)
def test_the_page_says_why_it_shows_no_performance(model, known, reason):
    new = simulate(100, seed=1)
    new.assign(diagnosis=new["diagnosis"][:known]).to_csv("new.csv", index=False)
    assert reason in monitoring.monitor(Path("study.yaml"), Path("new.csv")).page.read_text(encoding="utf-8")
