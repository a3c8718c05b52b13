"""A model in MLflow's format. Registered models name this module as their loader, so it must keep its name."""

from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from scipy.sparse import csr_array

from hoofbeat.cohort import Features
from hoofbeat.model.finished import Model
from hoofbeat.registry.versions import MODEL_FILES


class _Predictor:
    def __init__(self, model: Model) -> None:
        self.model = model

    def predict(self, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        if self.model.contract.rules is not None:
            return self.model.predict(model_input)
        # A model of dated records takes the features that `hoofbeat check --out` writes. Any number may be a code's.
        table = model_input.reset_index(drop=True)
        numbers = table.select_dtypes("number")
        features = Features(table, csr_array(numbers.fillna(0).to_numpy(float)), tuple(numbers))
        return pd.DataFrame({"risk": self.model.risk(features)}, index=model_input.index)


def _load_pyfunc(folder: str) -> _Predictor:
    return _Predictor(Model.load(Path(folder)))


def save_pyfunc(model: Model, folder: Path) -> None:
    """Nothing is pickled, and there is no input example: MLflow would store its rows."""
    import mlflow.pyfunc
    from mlflow.models import Model as Description

    with TemporaryDirectory() as scratch:
        files = Path(scratch) / Path(MODEL_FILES).name
        files.mkdir()
        model.save(files)
        mlflow.pyfunc.save_model(
            str(folder),
            loader_module=__name__,
            data_path=str(files),
            mlflow_model=Description(signature=_signature(model)),
            pip_requirements=[f"hoofbeat=={version('hoofbeat')}"],
            uv_project_path=scratch,  # or it would copy the files of whatever uv project the workspace is
        )


def _signature(model: Model) -> Any:
    """Intake reads a raw column of any type. For a `double`, MLflow would refuse integers and print the rows."""
    from mlflow.models import ModelSignature
    from mlflow.types.schema import AnyType, ColSpec, Schema

    def schema(columns: dict[str, str]) -> Schema | None:
        kinds: dict[str, Any] = {
            "number": "double",
            "category": AnyType(),
            "raw": AnyType(),
            "flag": "boolean",
            "text": "string",
        }
        return Schema([ColSpec(kinds[kind], name) for name, kind in columns.items()]) if columns else None

    contract, outputs = model.contract, {"risk": "number"}
    if contract.rules is None:
        return ModelSignature(schema({one.name: one.kind for one in contract.inputs}), schema(outputs))
    outputs |= {"above_threshold": "flag", "assumed_prevalence": "number", "note": "text"}
    return ModelSignature(schema(dict.fromkeys(contract.columns, "raw")), schema(outputs))
