"""A fitted model as JSON and plain arrays, with a skops file for each classifier of the user's own.

Opening one runs no code from its files. A change to what `fitted_layout` lists needs a new `FORMAT`, and a migration.
"""

import json
from dataclasses import dataclass, field
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED

import numpy as np
from scipy import sparse

from hoofbeat.errors import InputError
from hoofbeat.methods.learners.base import Learner
from hoofbeat.methods.ragged import Ragged
from hoofbeat.methods.trust import FITTED_PARTS, TRUST_VARIABLE, Trust, full_name, trusted_by_user
from hoofbeat.model.fitted_layout import ATTRIBUTES, CLASSES

FORMAT = 2
_STRUCTURE, _ARRAYS, _CLASSIFIER = "risk_model.json", "risk_model.npz", "classifier_{}.skops"
_LONGEST_INLINE = 64
_KINDS = {f"hoofbeat.{path}": kind for kind, path in CLASSES.items()}


def save_fitted(model: Any, folder: Path) -> None:
    parts = _Parts()
    structure = {"format": FORMAT, "model": parts.encode(model), "classifiers": len(parts.classifiers)}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _STRUCTURE).write_text(json.dumps(structure), encoding="utf-8")
    np.savez_compressed(folder / _ARRAYS, *parts.arrays)
    for number, classifier in enumerate(parts.classifiers):
        (folder / _CLASSIFIER.format(number)).write_bytes(dump_classifier(classifier))


def load_fitted(folder: Path, trust: Trust = ()) -> Any:
    """`trust` and HOOFBEAT_TRUST name the types beyond scikit-learn's own that the model may hold."""
    structure = json.loads((folder / _STRUCTURE).read_bytes())
    if (found := structure["format"]) > FORMAT:
        raise InputError(f"This model is in format {found}, from a later Hoofbeat. Upgrade to open it.")
    if found == 1:
        structure = {"model": _from_format_1(structure["model"]), "classifiers": 0}
    with np.load(folder / _ARRAYS, allow_pickle=False) as stored:
        arrays = [stored[f"arr_{number}"] for number in range(len(stored))]
    files = [(folder / _CLASSIFIER.format(number)).read_bytes() for number in range(structure["classifiers"])]
    return _Parts(arrays, _load_classifiers(files, trust) if files else []).decode(structure["model"])


def digest_of_fitted(model: Any) -> str:
    """A user's own classifier is left out, as skops writes it differently each time. Its calibration stands for it."""
    parts = _Parts()
    digest = sha256(json.dumps(parts.encode(model)).encode())
    for array in parts.arrays:
        digest.update(array.tobytes())
    return digest.hexdigest()


def dump_classifier(classifier: Any) -> bytes:
    import skops.io

    return skops.io.dumps(classifier, compression=ZIP_DEFLATED)


def types_needing_trust(dumped: bytes) -> list[str]:
    """Reads the names alone, and imports none of them."""
    import skops.io

    return [name for name in skops.io.get_untrusted_types(data=dumped) if name not in FITTED_PARTS]


def _load_classifiers(files: list[bytes], trust: Trust) -> list[Any]:
    import skops.io

    needed = sorted({name for dumped in files for name in types_needing_trust(dumped)})
    if untrusted := [name for name in needed if name not in trusted_by_user(trust)]:
        raise InputError(
            f"Opening this model would run the code of {', '.join(untrusted)}. If you trust that code and whoever "
            f"made the model, set {TRUST_VARIABLE}={','.join(needed)} or, from Python, pass these names as `trust`."
        )
    try:
        return [skops.io.loads(dumped, trusted=[*FITTED_PARTS, *needed]) for dumped in files]
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"This model needs code that cannot be imported here ({error}). Install it, or put it on PYTHONPATH."
        ) from None


@dataclass
class _Parts:
    """What lies beside the JSON, which refers to it by number."""

    arrays: list[np.ndarray] = field(default_factory=list)
    classifiers: list[Any] = field(default_factory=list)

    def encode(self, value: Any) -> Any:
        """JSON for a value. Whatever JSON lacks becomes an object whose key says what it is."""
        match value:
            case np.generic():
                return value.item()
            case None | bool() | int() | float() | str():
                return value
            case list():
                return [self.encode(item) for item in value]
            case tuple():
                return {"tuple": self.encode(list(value))}
            case dict():
                return {"dict": [[self.encode(key), self.encode(item)] for key, item in value.items()]}
            case bytes():
                return {"bytes": self.encode(np.frombuffer(value, np.uint8))}
            case np.ndarray() if value.size <= _LONGEST_INLINE:
                return {"values": [value.ravel().tolist(), value.dtype.str, value.shape]}
            case np.ndarray():
                self.arrays.append(value)
                return {"array": len(self.arrays) - 1}
            case sparse.csr_array() | sparse.csr_matrix():
                return {"sparse": self.encode([(value.data, value.indices, value.indptr), value.shape])}
        return self._encode_object(value)

    def _encode_object(self, value: Any) -> Any:
        kind = _KINDS[full_name(type(value))]
        fields = {key: getattr(value, attribute) for key, attribute in ATTRIBUTES[kind].items()}
        if kind == "classifier":
            self.classifiers.append(fields["fitted"])
            fields["fitted"] = len(self.classifiers) - 1
        elif isinstance(value, Learner):
            fields |= value.get_params(deep=False)
        return {"kind": kind, "fields": {key: self.encode(item) for key, item in fields.items()}}

    def decode(self, value: Any) -> Any:
        match value:
            case list():
                return [self.decode(item) for item in value]
            case {"tuple": items}:
                return tuple(self.decode(items))
            case {"dict": items}:
                return dict(self.decode(items))
            case {"bytes": stored}:
                return self.decode(stored).tobytes()
            case {"values": [items, dtype, shape]}:
                return np.array(items, dtype).reshape(shape)
            case {"array": number}:
                return self.arrays[number]
            case {"sparse": parts}:
                return sparse.csr_array(*self.decode(parts))
            case {"by_column": arrays}:
                return Ragged.of(self.decode(arrays))
            case {"kind": kind, "fields": fields}:
                return self._decode_object(kind, {key: self.decode(item) for key, item in fields.items()})
        return value

    def _decode_object(self, kind: str, fields: dict[str, Any]) -> Any:
        module, _, name = CLASSES[kind].rpartition(".")
        cls = getattr(import_module(f"hoofbeat.{module}"), name)
        if kind == "classifier":
            fields["fitted"] = fields["estimator"] = self.classifiers[fields["fitted"]]
        attributes = {attribute: fields.pop(key) for key, attribute in ATTRIBUTES[kind].items()}
        restored = cls(**fields) if issubclass(cls, Learner) else object.__new__(cls)
        vars(restored).update(attributes)
        return restored


def _from_format_1(value: Any) -> Any:
    """Format 1 held each object's attributes under the names that they had in release 0.1.0."""
    match value:
        case list():
            return [_from_format_1(item) for item in value]
        case {"object": [kind, attributes]}:
            renamed = {"scale_": "fitted_scale", "gamma_": "fitted_gamma"}
            fields = {renamed.get(name, name.rstrip("_")): _from_format_1(item) for name, item in attributes.items()}
            fields |= {"averaging": None} if kind == "risk_model" else {}
            fields |= {key: {"by_column": fields[key]} for key in ("knots", "scores") if key in fields}
            plain = kind == "design" and fields["shape"] == "given"
            return {"kind": "plain_design" if plain else kind, "fields": fields}
        case {"tuple": items}:
            return {"tuple": _from_format_1(items)}
    return value
