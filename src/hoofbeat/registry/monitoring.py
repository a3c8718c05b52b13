"""Logs monitoring to MLflow: a run for each report, under a run whose metrics trace one site's reports in turn."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hoofbeat.registry import store
from hoofbeat.registry.keys import safe_key
from hoofbeat.registry.tracking import as_metrics
from hoofbeat.registry.versions import listing

if TYPE_CHECKING:
    from mlflow import MlflowClient


def log_report(name: str, version: int, site: str, figures: Mapping[str, Any], folder: Path) -> None:
    from mlflow.entities import Metric

    client = store.open_client()
    experiment = store.experiment_id(client, f"{name} (monitoring)")  # no study can have this name
    tags = {"model_version": str(version), "site": site}
    with store.workspace_lock():
        series = _series(client, experiment, f"v{version} {safe_key(site)}", tags)
        step, now = int(series.data.metrics.get("report", 0)) + 1, int(time.time() * 1000)
        metrics = [Metric(key, value, now, step) for key, value in as_metrics({**figures, "report": step}).items()]
        client.log_batch(series.info.run_id, metrics)
    client.set_terminated(series.info.run_id)

    child = tags | {"mlflow.parentRunId": series.info.run_id}
    report = client.create_run(experiment, tags=child, run_name=f"{site} report {step}").info.run_id
    client.log_batch(report, metrics)
    client.log_artifacts(report, str(folder))
    client.set_terminated(report)
    listing(name)


def _series(client: "MlflowClient", experiment: str, key: str, tags: dict[str, str]) -> Any:
    found = client.search_runs([experiment], f"tags.series = '{key}'", max_results=1)
    name = f"{tags['site']}, version {tags['model_version']}"
    return found[0] if found else client.create_run(experiment, tags=tags | {"series": key}, run_name=name)
