"""The `train` flow."""

import time
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from hoofbeat.flows.server import Server
from hoofbeat.flows.tasks import run_flow
from hoofbeat.flows.watcher import Watcher
from hoofbeat.garbage import rare_collections

if TYPE_CHECKING:
    from hoofbeat.flows.stages import Trained
    from hoofbeat.study.recipe import Effort

_NEEDED_LATER = ("prefect.flows", "hoofbeat.search.nested", "mlflow.pyfunc", "hoofbeat.report.writing")
_NEEDED_FOR_SITES = ("evidently.legacy.report", "evidently.legacy.metrics")


@rare_collections()
def train(
    study: str | Path,
    effort: "Effort" = "standard",
    out: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    watcher: Watcher | None = None,
) -> "Trained":
    """Does what `hoofbeat train` does, with the working directory as the workspace.

    It checks the study's data, runs the nested search, registers the model as the challenger, and writes the report to
    `out`, by default results/NAME. `jobs` limits the local workers, and `scheduler` is the address of a Dask cluster to
    use in their place. Input that is refused raises `hoofbeat.InputError`, before any training.
    """
    started = time.perf_counter()
    watcher = watcher or Watcher()
    watcher.begin("Reading and checking the data")
    from hoofbeat.flows.options import Options
    from hoofbeat.study.loading import load_study

    options, design = Options(effort, out, jobs, scheduler), load_study(Path(study))
    # The server takes seconds to start, on a core of its own. Meanwhile the data is read, so that a refusal need not
    # wait for it, and what is needed later is loaded.
    with Server() as server:
        from hoofbeat.flows.inputs import read_inputs

        inputs = read_inputs(design)
        watcher.notes(inputs.cohort.notes)
        watcher.begin("Starting Prefect and MLflow")
        from hoofbeat.flows.stages import run_stages
        from hoofbeat.registry import store

        store.open_client()
        for module in _NEEDED_LATER + _NEEDED_FOR_SITES * bool(design.external):
            if server.is_starting:
                import_module(module)
        with server.connected():
            return run_flow("train", design.name, lambda: run_stages(inputs, options, watcher, started))
