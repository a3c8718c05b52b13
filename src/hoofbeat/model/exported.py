"""An exported model's folder: the model's files, and a manifest that tells whether they are still as exported."""

import json
from hashlib import sha256
from importlib.metadata import version as installed_version
from pathlib import Path
from typing import Any

from hoofbeat.data.problems import listed
from hoofbeat.errors import InputError
from hoofbeat.methods.trust import Trust
from hoofbeat.model.finished import BASELINES, Model

FORMAT = 1
MANIFEST, MODEL, CARD = "manifest.json", "model", "model-card.html"


def is_export(folder: Path) -> bool:
    """True of a damaged one too."""
    return (folder / MANIFEST).exists() or (folder / CARD).exists() or Model.is_saved_in(folder / MODEL)


def write_manifest(folder: Path, model: Model, version: int) -> None:
    """Call it last: it lists every file in the folder, but for hidden ones, which a copy may lose."""
    files = sorted(file for file in folder.rglob("[!.]*") if file.is_file())
    manifest = {
        "format": FORMAT,
        "hoofbeat": installed_version("hoofbeat"),
        "model": {"name": model.contract.study, "version": version, "digest": model.digest},
        "files": {file.relative_to(folder).as_posix(): _checksum(file) for file in files},
    }
    (folder / MANIFEST).write_bytes(_signed(manifest))


def load_export(folder: Path, trust: Trust = ()) -> tuple[Model, int]:
    """The model, and the number of its version in the workspace that exported it."""
    manifest = read_manifest(folder)
    lists_baselines = any(name.startswith(f"{MODEL}/{BASELINES}/") for name in manifest["files"])
    return Model.load(folder / MODEL, trust, lists_baselines), manifest["model"]["version"]


def read_manifest(folder: Path) -> dict[str, Any]:
    """Refuses a folder in which any listed file is changed or missing. Other files are ignored."""
    if not is_export(folder):
        raise InputError(f"{folder} is no exported model. Name the folder that `hoofbeat export` wrote.")
    try:
        manifest = json.loads(stored := (folder / MANIFEST).read_bytes())
        is_newer = manifest["format"] > FORMAT
    except FileNotFoundError:
        raise _damaged(folder, f"{MANIFEST} is missing") from None
    except (ValueError, LookupError, TypeError):
        raise _damaged(folder, f"{MANIFEST} has changed") from None
    if is_newer:
        raise InputError(f"{folder} was exported by a newer Hoofbeat than this one. Upgrade Hoofbeat to open it.")
    manifest.pop("checksum", None)
    if stored != _signed(manifest):
        raise _damaged(folder, f"{MANIFEST} has changed")
    if missing := [name for name in manifest["files"] if not (folder / name).is_file()]:
        raise _damaged(folder, f"{listed(missing)} {'is' if len(missing) == 1 else 'are'} missing")
    if changed := [name for name, checksum in manifest["files"].items() if _checksum(folder / name) != checksum]:
        raise _damaged(folder, f"{listed(changed)} {'has' if len(changed) == 1 else 'have'} changed")
    return manifest


def _signed(manifest: dict[str, Any]) -> bytes:
    """With a checksum of its own. That shows an accident, and is no proof of who wrote it."""
    checksum = sha256(json.dumps(manifest).encode()).hexdigest()
    return json.dumps(manifest | {"checksum": checksum}, indent=2).encode() + b"\n"


def _checksum(file: Path) -> str:
    return sha256(file.read_bytes()).hexdigest()


def _damaged(folder: Path, how: str) -> InputError:
    return InputError(
        f"The exported model in {folder} is damaged: {how}. Copy the whole folder again, or ask for a new export."
    )
