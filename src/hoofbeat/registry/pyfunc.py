"""A model in MLflow's format. Registered models name this module as their loader, so it must keep its name."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from hoofbeat.cohort import VERY_WIDE, Note
from hoofbeat.errors import InputError
from hoofbeat.model.finished import Model
from hoofbeat.registry.database import local_path
from hoofbeat.registry.versions import MODEL_FILES
from hoofbeat.registry.wheel import save_wheel
from hoofbeat.workspace import private_scratch, protect, relative

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import RunInfo


class _Predictor:
    def __init__(self, model: Model) -> None:
        self.model = model

    def predict(self, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """No error quotes a value, since whoever calls a model through MLflow is likely to log its errors."""
        params = params or {}
        absent = [name for name in self.model.contract.columns if name not in model_input]
        if absent and not params.get("allow_absent"):
            raise InputError(
                f"The table has no column for {', '.join(absent)}. Add it, blank where the test was not done. If the"
                " values are not known, pass params={'allow_absent': True}."
            )
        if nested := [name for name, cells in model_input.items() if not cells.map(pd.api.types.is_scalar).all()]:
            raise InputError(f"The column {nested[0]} has several values in a cell. Pass a DataFrame, a row a patient.")
        try:
            return self.model.predict(model_input, differ=params.get("differ", ()))
        except InputError:
            raise
        except Exception as error:  # noqa: BLE001 (a library's text may quote a cell)
            raise InputError(
                f"The table could not be scored ({type(error).__name__}). Each cell must be a number, text or blank."
            ) from None


def _load_pyfunc(folder: str) -> _Predictor:
    os.environ["MLFLOW_DISABLE_SCHEMA_DETAILS"] = "true"  # or MLflow's own refusal of a table would print its rows
    return _Predictor(Model.load(Path(folder)))


def log_model(client: "MlflowClient", run: "RunInfo", model: Model) -> str:
    """Stores the model among the run's files, and returns the address to register."""
    source = f"{run.artifact_uri}/model"
    if model.holds_rows and (folder := local_path(source)):
        protect(folder)
    with private_scratch() as scratch:
        client.log_artifacts(run.run_id, str(_save(model, scratch)), "model")
    return source


def held_rows_notes(model: Model, source: str) -> list[Note]:
    """What to tell the user of a model that `log_model` has stored."""
    if not model.holds_rows:
        return []
    if folder := local_path(source):
        where = f"It is in {relative(folder)}, which only you can open and git ignores."
    else:
        where = "Whoever can read the MLflow store can read them."
    return [Note(f"This model holds patients' rows, so treat it as patient data. {where}", "warning")]


def _save(model: Model, scratch: Path) -> Path:
    """Nothing is pickled, and there is no input example: MLflow would store its rows."""
    import mlflow.pyfunc
    from mlflow.models import Model as Description

    files, folder = scratch / Path(MODEL_FILES).name, scratch / "model"
    model.save(files)
    requirement = save_wheel(scratch)
    mlflow.pyfunc.save_model(
        str(folder),
        loader_module=__name__,
        data_path=str(files),
        mlflow_model=Description(signature=_signature(model)),
        pip_requirements=[requirement],
        uv_project_path=str(scratch),  # or it would copy the files of whatever uv project the workspace is
    )
    (scratch / requirement).parent.rename((folder / requirement).parent)
    return folder


def _signature(model: Model) -> Any:
    """MLflow is told to let any input through, so that `predict` can refuse it by the column's name."""
    from mlflow.models import ModelSignature
    from mlflow.types.schema import AnyType, ColSpec, ParamSchema, ParamSpec, Schema

    inputs: list[Any] = [ColSpec(AnyType(), name, required=False) for name in model.contract.columns]
    outputs = {"risk": "double"}
    if model.takes_tables:
        outputs |= {"above_threshold": "boolean", "assumed_prevalence": "double", "note": "string"}
    if model.contract.bands:
        outputs["band"] = "string"
    return ModelSignature(
        Schema(inputs) if 0 < len(inputs) <= VERY_WIDE else None,
        Schema([ColSpec(kind, name) for name, kind in outputs.items()]),
        ParamSchema([ParamSpec("differ", "string", [], shape=(-1,)), ParamSpec("allow_absent", "boolean", False)]),
    )
