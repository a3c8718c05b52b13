"""`hoofbeat.load_model`."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hoofbeat.flows.recovery import recover
from hoofbeat.methods.trust import Trust, trusting
from hoofbeat.model.finished import Model
from hoofbeat.registry import versions
from hoofbeat.registry.failures import store_failures
from hoofbeat.registry.lookup import model_for
from hoofbeat.study.loading import load_study
from hoofbeat.study.schema import NAME
from hoofbeat.workspace import use_workspace


def load_model(
    study: str | Path | Mapping[str, Any],
    model: versions.Which = "champion",
    workspace: str | Path | None = None,
    trust: Trust = (),
) -> Model:
    """Opens a registered model, or one that `Model.save` wrote.

    Parameters
    ----------
    study : path, dict or str
        A study file, a dict of its keys, a study's name, or the folder of a saved model.
    model : "champion", "challenger" or int
        Which registered version.
    workspace : path, optional
        The folder that holds `mlruns/`. By default, the working directory.
    trust : list of classes or their full names, optional
        Your own classes that the model may hold. No other code is run on its behalf.

    Returns
    -------
    Model
        Its `predict` takes a DataFrame of raw values.

    Examples
    --------
    >>> model = hoofbeat.load_model("study.yaml")  # doctest: +SKIP
    >>> model.predict(new_patients)["risk"]  # doctest: +SKIP
    """
    if not isinstance(study, Mapping) and Model.is_saved_in(Path(study)):
        return Model.load(Path(study), trust)
    with use_workspace(workspace), store_failures(), trusting(trust):
        recover()
        if isinstance(study, str) and re.fullmatch(NAME, study) and not study.endswith((".yaml", ".yml")):
            return versions.load_model(study, model)[0]
        return model_for(load_study(study), model)[0]
