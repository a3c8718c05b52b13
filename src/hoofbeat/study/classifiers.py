"""A user's own classifier among a study's `learners`: named by its class, or passed as an object."""

import inspect
from collections.abc import Mapping
from importlib import import_module
from typing import Annotated, Any

from pydantic import Field, field_serializer, model_validator

from hoofbeat.errors import suggest
from hoofbeat.methods.catalogue import LEARNERS
from hoofbeat.methods.space import from_text
from hoofbeat.methods.trust import LIBRARIES, TRUST_VARIABLE, full_name, trusted_by_user
from hoofbeat.study.section import Section

_EXAMPLE = "{name: my_forest, class: sklearn.ensemble.RandomForestClassifier, settings: {min_samples_leaf: 5}}"


class NamedClassifier(Section):
    name: Annotated[str, Field(pattern=r"^\w[\w .-]*$", max_length=60)]
    estimator: Any
    """Unfitted, with the study's settings."""

    @model_validator(mode="before")
    @classmethod
    def _from_entry(cls, entry: Any) -> Any:
        keys = entry_keys(entry)
        if keys["name"] in LEARNERS:
            raise ValueError(f"{keys['name']!r} is the name of a built-in learner. Give this classifier another")
        return {"name": keys.pop("name"), "estimator": _build(keys)}

    @field_serializer("estimator")
    def _serialise(self, estimator: Any) -> Any:
        return _identity(estimator)


def entry_keys(entry: Any) -> dict[str, Any]:
    """An entry as keys. From Python it may also be an estimator, or a name and an estimator as in a `Pipeline`."""
    if isinstance(entry, tuple) and len(entry) == 2:
        return {"name": entry[0], "estimator": entry[1]}
    keys = dict(entry) if isinstance(entry, Mapping) else {"class" if isinstance(entry, type) else "estimator": entry}
    kind = keys.get("class", type(keys.get("estimator")))
    return {"name": getattr(kind, "__name__", str(kind).rpartition(".")[2]), **keys}


def with_settings(estimator: Any, settings: Mapping[str, Any]) -> Any:
    """A copy with these settings. Raises `ValueError` for one that it lacks, or a value that it cannot take."""
    from sklearn.base import clone

    from hoofbeat.methods.learners.classifier import estimators_in

    known = estimator.get_params()
    if unknown := [setting for setting in settings if setting not in known]:
        hint = suggest(str(unknown[0]), known) or f" It has {', '.join(known)}."
        raise ValueError(f"{type(estimator).__name__} has no setting {unknown[0]!r}.{hint}")
    estimator = clone(estimator).set_params(**settings)
    for part in estimators_in(estimator):
        if hasattr(part, "_parameter_constraints"):  # scikit-learn has no public check but `fit`
            part._validate_params()
    return estimator


def _build(keys: Mapping[str, Any]) -> Any:
    from sklearn.base import is_classifier

    settings = keys.get("settings", {})
    if set(keys) - {"settings"} not in ({"class"}, {"estimator"}) or not isinstance(settings, Mapping):
        raise ValueError(f"write a classifier like {_EXAMPLE}, and its ranges under `spaces`")
    settings = {name: _typed(value) for name, value in settings.items()}
    estimator = _instance(_classifier_class(keys["class"]), settings) if "class" in keys else keys["estimator"]
    if isinstance(estimator, type) or not hasattr(estimator, "__sklearn_tags__") or not is_classifier(estimator):
        raise ValueError(f"a {type(estimator).__name__} is no scikit-learn classifier. Write one like {_EXAMPLE}")
    estimator = with_settings(estimator, settings)
    if not (hasattr(estimator, "decision_function") or hasattr(estimator, "predict_proba")):
        raise ValueError(f"{type(estimator).__name__} has no predict_proba or decision_function, so it gives no risks")
    return estimator


def _typed(value: Any) -> Any:
    """A setting as the study file wrote it. It may be another classifier, as an ensemble's `estimator` is."""
    if isinstance(value, Mapping):
        return _build(value) if "class" in value else {from_text(key): _typed(item) for key, item in value.items()}
    return [_typed(item) for item in value] if isinstance(value, list) else from_text(value)


def _classifier_class(given: Any) -> type:
    from sklearn.base import ClassifierMixin

    found = given if isinstance(given, type) else _imported(str(given))
    if not (isinstance(found, type) and issubclass(found, ClassifierMixin)):
        raise ValueError(f"{given} is no scikit-learn classifier class, such as sklearn.svm.SVC")
    return found


def _imported(path: str) -> Any:
    """Importing a module runs it, so a study file alone can name only the public parts of a few libraries."""
    module, _, name = path.rpartition(".")
    if not module:
        raise ValueError(f"give the class {path!r} with its module, as in sklearn.svm.SVC")
    if (module.partition(".")[0] not in LIBRARIES or "._" in path) and path not in trusted_by_user():
        raise ValueError(
            f"{path} is no public class of {', '.join(LIBRARIES)}, and importing it would run its code. If you trust "
            f"that code, set {TRUST_VARIABLE}={path}"
        )
    try:
        found = import_module(module)
    except ImportError as error:
        raise ValueError(f"the module {module} cannot be imported ({error}). Check its spelling") from None
    if not hasattr(found, name):
        raise ValueError(f"{module} has no class {name!r}.{suggest(name, dir(found))}")
    return getattr(found, name)


def _instance(kind: type, settings: Mapping[str, Any]) -> Any:
    parameters = inspect.signature(kind).parameters.values()
    needed = [p.name for p in parameters if p.default is p.empty and p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
    if missing := [name for name in needed if name not in settings]:
        raise ValueError(f"{kind.__name__} needs `{missing[0]}` among its settings")
    return kind(**{name: settings[name] for name in needed})


def _identity(value: Any) -> Any:
    """Plain data that changes with an estimator's settings, so that no stale work is resumed."""
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple):
        return [_identity(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): _identity(item) for key, item in value.items()}
    if inspect.isclass(value) or inspect.isfunction(value):
        return full_name(value)
    if hasattr(value, "get_params"):
        return {"class": _identity(type(value)), "settings": _identity(value.get_params(deep=False))}
    import joblib

    return joblib.hash(value)
