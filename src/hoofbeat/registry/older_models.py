"""Mends the models that Hoofbeat 0.1.0 stored on this machine. Their fitted values are not touched."""

import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from hoofbeat.errors import InputError
from hoofbeat.files import replacing
from hoofbeat.registry.database import local_path
from hoofbeat.workspace import protect

if TYPE_CHECKING:
    from mlflow import MlflowClient

_BY_NAME = re.compile(r"\bhoofbeat==\S+")
_EXPERIMENTS, _MODELS = ("artifacts/*", "0"), "*/artifacts/model/data/hoofbeat"  # 0 is a study named Default


def secure_older_models(client: "MlflowClient", mlruns: Path | None = None) -> None:
    """Protects those that hold rows, and stops them asking pip for Hoofbeat by a name that a stranger could own."""
    versions = client.search_model_versions("tags.holds_patient_rows LIKE '%'")
    holds_rows = {local_path(one.source or ""): one.tags["holds_patient_rows"] == "true" for one in versions}
    # A failed run or a deleted version leaves its files, and no tag to say whether they hold rows.
    stored = [found for place in _EXPERIMENTS for found in mlruns.glob(f"{place}/{_MODELS}")] if mlruns else []
    for folder in {*(found.parents[1] for found in stored), *holds_rows}:
        with suppress(OSError, InputError):  # a model that is not this user's to change can still be read
            if folder and folder.is_dir():
                if holds_rows.get(folder, True):
                    protect(folder)
                _require_wheel(folder)


def _require_wheel(model_folder: Path) -> None:
    if _BY_NAME.search((model_folder / "requirements.txt").read_text()):
        from hoofbeat.registry.wheel import save_wheel

        requirement = save_wheel(model_folder)
        for path in (model_folder / "conda.yaml", model_folder / "requirements.txt"):
            with replacing(path) as file:
                file.write(_BY_NAME.sub(requirement, path.read_text()).encode())
