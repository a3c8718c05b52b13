"""The registry and monitoring against a real MLflow server, which serves the models' files too."""

import pandas as pd
import pytest

import hoofbeat
from hoofbeat.registry import store
from hoofbeat.registry.versions import aliases, all_versions
from tests.flows.studies import files_in, hospital, run_here, write_study
from tests.flows.test_recalibrating import south


def test_versions_are_registered_promoted_monitored_and_rolled_back(workspace, mlflow_server, tmp_path):
    sites = {"north": hospital("PATIENT-N", 300, 1)}
    study = write_study(workspace, sites)
    trained = hoofbeat.train(study, jobs=1)
    run_here("promote", study)
    write_study(workspace, sites | {"south": south(300, 2, "PATIENT-S")})
    recalibrated = hoofbeat.recalibrate(study)
    assert "Version 2 is now the champion" in run_here("promote", study)
    assert all(version.source.startswith("mlflow-artifacts:") for version in all_versions("trial"))

    batch = south(300, 3, "PATIENT-L")
    for shift, status in ((0, 0), (1, 3)):
        batch.assign(weak=batch["weak"] + shift).to_csv("latest.csv", index=False)
        run_here("monitor", study, "latest.csv", status=status)
    client = store.open_client()
    runs = client.search_runs([client.get_experiment_by_name("trial (monitoring)").experiment_id])
    (series,) = (run.info.run_id for run in runs if "series" in run.data.tags)
    assert [point.value > 0 for point in client.get_metric_history(series, "drifted")] == [False, True]
    mean_risk = client.get_metric_history(series, "mean_risk")[0].value
    assert mean_risk == pytest.approx(recalibrated.model.predict(batch)["risk"].mean())
    assert {"drift.html", "summary.json"} <= {file.path for file in client.list_artifacts(runs[0].info.run_id)}

    run_here("rollback", study)
    assert aliases("trial") == {"champion": 1, "challenger": 2}
    assert "version 2 rolled back" in run_here("models", study)
    run_here("predict", study, "south.csv", "--out", "risks.csv")
    expected = trained.model.predict(pd.read_csv("south.csv"))["risk"]
    assert pd.read_csv("risks.csv")["risk"].tolist() == pytest.approx(expected.tolist())

    assert not (workspace / "mlruns" / "mlflow.db").exists()
    on_server = files_in(tmp_path)
    assert any(file.name == "contract.json" for file in on_server)
    assert not any(b"PATIENT-" in content for content in on_server.values())
