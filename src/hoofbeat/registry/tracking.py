"""Logs a training to MLflow: a parent run, a child run for each candidate, and a version of the model."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hoofbeat.errors import InputError
from hoofbeat.methods.catalogue import IMPUTERS, method_class
from hoofbeat.registry import store
from hoofbeat.registry.failures import StoreFailed, store_failures
from hoofbeat.registry.keys import safe_key
from hoofbeat.registry.versions import aliases, all_versions, listing
from hoofbeat.study.schema import Study
from hoofbeat.workspace import PATIENTS

if TYPE_CHECKING:
    from mlflow import MlflowClient

    from hoofbeat.model.finished import Model
    from hoofbeat.search.results import Candidate

SEND_ROWS = "HOOFBEAT_SEND_PATIENT_ROWS"
"""The environment variable that lets a model which holds patients' rows go to a remote store."""
ATTEMPT = "attempt"
"""The tag by which the run of a killed training is found."""
RECALIBRATES, DIGEST = "recalibrates", "digest"
"""The tags of a recalibrated version: its original's name and number, and its own digest."""
_FIGURES, _LISTED_FIGURES = "figures", ("rows", "auc", "brier", "calibration_slope")
"""A version's tag repeats these figures of its run, since to fetch hundreds of runs takes seconds."""


def check_destination(study: Study) -> None:
    """Refuses to train a model that could not be registered."""
    if not _may_store_rows():
        _refuse_held_rows(study)
    store.check_store(study.name)


def check_model_destination(study: Study, model: "Model") -> None:
    """The same, for a model that is already fitted."""
    if model.holds_rows and not _may_store_rows():
        raise InputError(
            "This model holds patients' rows, and MLFLOW_TRACKING_URI names a remote store. Unset it, or set"
            f" {SEND_ROWS}=1 if that store may hold patient data."
        )
    store.check_store(study.name)


def _may_store_rows() -> bool:
    return not store.is_remote() or os.environ.get(SEND_ROWS, "").lower() in ("1", "true", "yes")


def _refuse_held_rows(study: Study) -> None:
    search = study.search
    methods: dict[str, object] = {f"the learner {name}": search.learner(name) for name in search.learners}
    methods[f"`impute: {search.impute}`"] = method_class(IMPUTERS[search.impute])
    if holding := [label for label, method in methods.items() if getattr(method, "holds_rows", False)]:
        raise InputError(
            f"With {' and '.join(holding)}, the model would hold patients' rows, and MLFLOW_TRACKING_URI names a remote"
            f" store. Choose other methods, or set {SEND_ROWS}=1 if that store may hold patient data."
        )


class Run:
    """The parent run of one training or recalibration. `tracked` makes it."""

    def __init__(self, client: "MlflowClient", name: str, tags: Mapping[str, str]) -> None:
        self.client, self.name, self.tags = client, name, dict(tags)
        self.info = client.create_run(store.experiment_id(client, name), tags=self.tags, run_name=name).info
        self._children: dict[str, str] = {}
        self._version: str | None = None

    def log_candidates(self, candidates: "tuple[Candidate, ...]", figures: list[dict[str, Any]]) -> None:
        figures_of = {row["name"]: row for row in figures}
        for candidate in candidates:
            if candidate.kind == "model":  # the parent holds the model's figures
                continue
            tags = {"mlflow.parentRunId": self.info.run_id, "kind": candidate.kind}
            tags |= {"failure": candidate.failure} if candidate.failure else {}
            child = self.client.create_run(self.info.experiment_id, tags=tags, run_name=candidate.name).info.run_id
            self._children[child] = candidate.name
            params = {"selector": candidate.selector, "learner": candidate.learner, "trials": candidate.trials}
            params |= {"feature_count": len(candidate.features)} | _flat(candidate.settings, "setting.")
            measures = {key: value for key, value in figures_of.get(candidate.name, {}).items() if key not in params}
            self._log(child, params, {} if candidate.failure else measures)
            self.client.set_terminated(child, "FAILED" if candidate.failure else "FINISHED")
        listed = {one.name: {"settings": one.settings, "features": one.features} for one in candidates}
        self.client.log_text(self.info.run_id, json.dumps(listed, indent=1, default=_as_text), "candidates.json")

    def register(self, model: "Model") -> int:
        """Makes a version that no alias names yet."""
        from mlflow.exceptions import MlflowException

        from hoofbeat.registry.pyfunc import log_model

        source = log_model(self.client, self.info, model)
        try:
            self.client.create_registered_model(self.name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
        tags = self.tags | {"holds_patient_rows": str(model.holds_rows).lower()}
        made = self.client.create_model_version(self.name, source, self.info.run_id, tags)
        self.client.update_run(self.info.run_id, name=f"{self.name} v{made.version}")
        for child, name in self._children.items():
            self.client.update_run(child, name=f"v{made.version} {name}")
        self._version = str(made.version)
        return int(made.version)

    def log_settings(self, study: Study, effort: str) -> None:
        """The recipe alone: other keys of a study file can name patients, as `exclude` can."""
        recipe = study.search.model_dump(mode="json", exclude={"spaces"}, fallback=_as_text)
        self._log(self.info.run_id, {"effort": effort, "prevalence": study.prevalence} | _flat(recipe), {})

    def log_files(self, folder: Path) -> None:
        """All that is in the folder, but for the patients folder."""
        for entry in folder.iterdir():
            if entry.name != PATIENTS:
                self.client.log_artifact(self.info.run_id, str(entry))

    def log_summary(self, summary: Mapping[str, Any]) -> None:
        """The cross-validated figures have the same keys as the children's, so that MLflow can sort them together."""
        sizes = {"rows": summary["rows"], "cases": summary["cases"], "inputs": len(summary["features"])}
        self._log_own({}, summary["cv"] | sizes | {key: summary[key] for key in ("external", "seconds")})

    def log_recalibration(self, summary: Mapping[str, Any]) -> None:
        """The cross-fitted figures have the keys of a training's cross-validated ones."""
        line = {key: summary["recalibration"][key] for key in ("intercept", "slope", "sites", "original")}
        self._log_own(_flat(line), summary["after"] | {key: summary[key] for key in ("rows", "before")})

    def _log_own(self, params: Mapping[str, Any], figures: Mapping[str, Any]) -> None:
        self._log(self.info.run_id, params, figures)
        if self._version:
            listed = {key: value for key, value in as_metrics(figures).items() if key in _LISTED_FIGURES}
            self.client.set_model_version_tag(self.name, self._version, _FIGURES, json.dumps(listed))

    def _log(self, run_id: str, params: Mapping[str, Any], figures: Mapping[str, Any]) -> None:
        from mlflow.entities import Metric, Param

        now = int(time.time() * 1000)
        metrics = [Metric(key, value, now, 0) for key, value in as_metrics(figures).items()]
        self.client.log_batch(run_id, metrics, [Param(key, _short(value)) for key, value in params.items()])


@contextmanager
def tracked(name: str, tags: Mapping[str, str]) -> Iterator[Run]:
    """A run that ends as finished, or as failed if the block raises."""
    run = Run(store.open_client(), name, tags)
    try:
        yield run
    except BaseException:
        with suppress(StoreFailed), store_failures():  # the store may be what failed
            run.client.set_terminated(run.info.run_id, "FAILED")
        raise
    run.client.set_terminated(run.info.run_id)


def figures_by_run(versions: list[Any]) -> dict[str, dict[str, float]]:
    """The main figures of these model versions. Those that Hoofbeat 0.1.0 made have them in their runs alone."""
    from mlflow.entities import ViewType

    found = {one.run_id: json.loads(one.tags[_FIGURES]) for one in versions if _FIGURES in one.tags}
    if older := [f"'{one.run_id}'" for one in versions if one.run_id not in found]:
        client = store.open_client()
        everywhere = [one.experiment_id for one in client.search_experiments(ViewType.ALL)]
        runs = client.search_runs(everywhere, f"attributes.run_id IN ({', '.join(older)})", ViewType.ALL, len(older))
        found |= {run.info.run_id: run.data.metrics for run in runs}
    return found


def make_challenger(name: str, version: int) -> None:
    if any(int(found.version) == version for found in all_versions(name)):  # a user may have deleted it since
        store.open_client().set_registered_model_alias(name, "challenger", str(version))
        listing(name)  # saves the registry's new state, so that `predict` need not load MLflow


def discard_attempt(name: str, attempt: str) -> None:
    """Deletes the version of a training that did not finish, and ends its runs. `attempt` is the value of its tag."""
    client = store.open_client()
    if (experiment := client.get_experiment_by_name(name)) is None:
        return
    for parent in client.search_runs([experiment.experiment_id], f"tags.{ATTEMPT} = '{attempt}'"):
        run_id = parent.info.run_id
        for found in all_versions(name):
            if found.run_id == run_id and int(found.version) not in aliases(name).values():
                client.delete_model_version(name, str(found.version))
        unfinished = f"tags.mlflow.parentRunId = '{run_id}' and attributes.status = 'RUNNING'"
        for run in [*client.search_runs([experiment.experiment_id], unfinished), parent]:
            if run.info.status != "FAILED":
                client.set_terminated(run.info.run_id, "KILLED")
        client.update_run(run_id, name=name)


def _flat(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        name = prefix + safe_key(str(key))
        flat |= _flat(value, f"{name}.") if isinstance(value, Mapping) else {name: value}
    return flat


def as_metrics(figures: Mapping[str, Any]) -> dict[str, float]:
    """
    >>> as_metrics({"auc": 0.8, "auc_ci": [0.7, 0.9], "brier": None, "external": {"va": {"drifted": ["age"]}}})
    {'auc': 0.8, 'auc_low': 0.7, 'auc_high': 0.9, 'external.va.drifted': 1}
    """
    numbers: dict[str, float] = {}
    for key, value in _flat(figures).items():
        if isinstance(value, int | float):
            numbers[key] = value
        elif isinstance(value, list | tuple) and key.endswith("_ci"):
            numbers[f"{key[:-3]}_low"], numbers[f"{key[:-3]}_high"] = value
        elif isinstance(value, list | tuple) and key.endswith("drifted"):
            numbers[key] = len(value)
    return numbers


def _short(value: Any) -> str:
    """MLflow would cut a long list in the middle of a name. The report and candidates.json have them whole."""
    if not isinstance(value, list | tuple):
        return _as_text(value)[:500]
    return text if len(text := ", ".join(map(_as_text, value))) <= 500 else f"{len(value)} names"


def _as_text(value: Any) -> str:
    """An object is logged by its class alone, since an estimator or a table can hold patients' rows.

    >>> _as_text(0.5), _as_text([None, "gini"]), _as_text(bytearray(b"a patient"))
    ('0.5', '[None, gini]', 'bytearray')
    """
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {_as_text(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_as_text, value))}]"
    return str(value) if value is None or np.isscalar(value) else type(value).__name__
