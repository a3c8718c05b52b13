"""The `train` flow."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

from hoofbeat.flows.server import Server
from hoofbeat.flows.tasks import run_flow
from hoofbeat.flows.watcher import Watcher
from hoofbeat.gc_tuning import rare_collections

if TYPE_CHECKING:
    from hoofbeat.flows.stages import Trained
    from hoofbeat.study.recipe import Effort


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
    # The server takes seconds to start, on a core of its own. The data is read meanwhile, and a refusal does not wait.
    with Server() as server:
        from hoofbeat.flows.inputs import read_inputs

        inputs = read_inputs(design)
        watcher.notes(inputs.cohort.notes)
        watcher.begin("Starting Prefect")
        from hoofbeat.flows.stages import run_stages

        with server.connected():
            return run_flow("train", design.name, lambda: run_stages(inputs, options, watcher, started))
