"""A fitted model as JSON and plain arrays. Opening one runs no code from the file, and needs no library's old version.

Classes are stored by the names below and in the catalogue, so they can move. A change to what one of them holds
needs a new `FORMAT`, and a migration in `load`.
"""

import json
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from hoofbeat.errors import InputError
from hoofbeat.methods.catalogue import IMPUTERS, LEARNERS

FORMAT = 1
_STRUCTURE, _ARRAYS = "risk_model.json", "risk_model.npz"
_LONGEST_INLINE = 64
_CLASSES = {
    "risk_model": "hoofbeat.search.risk_model.RiskModel",
    "member": "hoofbeat.search.risk_model.Member",
    "preparation": "hoofbeat.methods.preparation.pipeline.Preparation",
    "encoder": "hoofbeat.methods.preparation.encoding.Encoder",
    "design": "hoofbeat.methods.learners.design.Design",
    **{f"learner:{name}": f"hoofbeat.methods.{entry}" for name, entry in LEARNERS.items()},
    **{f"imputer:{name}": f"hoofbeat.methods.{entry}" for name, entry in IMPUTERS.items()},
}
_NAMES = {path: name for name, path in _CLASSES.items()}


def save(model: Any, folder: Path) -> None:
    arrays: list[np.ndarray] = []
    structure = {"format": FORMAT, "model": _encode(model, arrays)}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _STRUCTURE).write_text(json.dumps(structure), encoding="utf-8")
    np.savez_compressed(folder / _ARRAYS, *arrays)


def load(folder: Path) -> Any:
    structure = json.loads((folder / _STRUCTURE).read_bytes())
    if structure["format"] > FORMAT:
        raise InputError(f"This model is in format {structure['format']}, from a later Hoofbeat. Upgrade to open it.")
    with np.load(folder / _ARRAYS, allow_pickle=False) as arrays:
        return _decode(structure["model"], arrays)


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    """JSON for a value. Whatever JSON lacks becomes an object with one key, which says what it is."""
    match value:
        case np.generic():
            return value.item()
        case None | bool() | int() | float() | str():
            return value
        case list():
            return [_encode(item, arrays) for item in value]
        case tuple():
            return {"tuple": _encode(list(value), arrays)}
        case dict():
            return {"dict": [[_encode(key, arrays), _encode(item, arrays)] for key, item in value.items()]}
        case bytes():
            return {"bytes": _encode(np.frombuffer(value, np.uint8), arrays)}
        case np.ndarray() if value.size <= _LONGEST_INLINE:
            return {"values": [value.ravel().tolist(), value.dtype.str, value.shape]}
        case np.ndarray():
            arrays.append(value)
            return {"array": len(arrays) - 1}
        case sparse.csr_array() | sparse.csr_matrix():
            return {"sparse": _encode([(value.data, value.indices, value.indptr), value.shape], arrays)}
    name = _NAMES[f"{type(value).__module__}.{type(value).__name__}"]
    return {"object": [name, {attribute: _encode(item, arrays) for attribute, item in vars(value).items()}]}


def _decode(value: Any, arrays: Any) -> Any:
    match value:
        case list():
            return [_decode(item, arrays) for item in value]
        case {"tuple": items}:
            return tuple(_decode(items, arrays))
        case {"dict": items}:
            return dict(_decode(items, arrays))
        case {"bytes": stored}:
            return _decode(stored, arrays).tobytes()
        case {"values": [items, dtype, shape]}:
            return np.array(items, dtype).reshape(shape)
        case {"array": number}:
            return arrays[f"arr_{number}"]
        case {"sparse": parts}:
            return sparse.csr_array(*_decode(parts, arrays))
        case {"object": [name, attributes]}:
            module, _, class_name = _CLASSES[name].rpartition(".")
            restored = object.__new__(getattr(import_module(module), class_name))
            vars(restored).update({attribute: _decode(item, arrays) for attribute, item in attributes.items()})
            return restored
    return value
