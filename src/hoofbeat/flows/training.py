"""A whole training, as `hoofbeat.train` and the command `hoofbeat train` run it."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hoofbeat.flows.options import Options
from hoofbeat.flows.orchestration.server import Server
from hoofbeat.flows.recovery import python_call
from hoofbeat.flows.watcher import Watcher
from hoofbeat.gc_tuning import rare_collections
from hoofbeat.study.loading import load_study
from hoofbeat.study.recipe import Effort

if TYPE_CHECKING:
    from hoofbeat.flows.stages import Trained


def train(
    study: str | Path | Mapping[str, Any],
    effort: Effort = "standard",
    out: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    workspace: str | Path | None = None,
) -> "Trained":
    """Checks a study's data, searches for a model, registers it as the challenger, and writes its report.

    Parameters
    ----------
    study : str, path or dict
        A study file, or a dict of its keys. In a dict, an extract can be a pandas DataFrame and a learner can be a
        scikit-learn classifier.
    effort : {"quick", "standard", "thorough"}, default="standard"
        How many trials each learner gets.
    out : str or path, default=None
        The folder for the report. By default, ``results/NAME`` in the workspace.
    jobs : int, default=None
        How many local workers search. By default, one for each core. Results do not depend on it.
    scheduler : str, default=None
        The address of a Dask cluster to search on, in place of local workers. It receives the patients' rows.
    workspace : str or path, default=None
        The folder that holds ``mlruns/``, ``expectations/`` and ``results/``. By default, the working directory.
        Other relative paths, such as `study` and `out`, still start from the working directory.

    Returns
    -------
    Trained
        With the attributes ``summary``, ``tables``, ``figures``, ``model``, ``version`` and ``report``.

    Raises
    ------
    InputError
        If the study or its data is refused. Earlier results and models are then as they were.

    Examples
    --------
    ::

        import hoofbeat
        from sklearn.datasets import load_breast_cancer
        from sklearn.ensemble import ExtraTreesClassifier

        table = load_breast_cancer(as_frame=True).frame
        study = {
            "name": "breast",
            "extracts": [table],
            "outcome": {"column": "target", "positive": [0]},
            "learners": ["logistic", ExtraTreesClassifier(min_samples_leaf=5)],
        }
        trained = hoofbeat.train(study, effort="quick", workspace="breast-study")
        trained.summary["cv"]["auc"]
        trained.model.predict(table.head())
    """
    with python_call(workspace), rare_collections():
        return run_training(study, Options(effort, out, jobs, scheduler), Watcher())


def run_training(study_or_file: str | Path | Mapping[str, Any], options: Options, watcher: Watcher) -> "Trained":
    started = time.perf_counter()
    watcher.begin("Reading and checking the data")
    study = load_study(study_or_file)
    options.results_folder(study)  # refuses a wrong `out` before any work
    with Server() as server:  # it starts in the background, so the slow imports come after it
        from hoofbeat.flows.inputs import read_inputs

        inputs = read_inputs(study)
        watcher.notes(inputs.cohort.notes)
        from hoofbeat.flows.orchestration.train_flow import train_flow
        from hoofbeat.flows.stages import run_stages

        with train_flow(server, study.name, watcher) as run_task:
            return run_stages(inputs, options, watcher, started, run_task)
