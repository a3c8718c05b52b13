"""A method as a recipe asks for it: its class, its fixed settings, and the ranges to tune."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from inspect import signature
from itertools import product
from math import prod
from typing import Any, NamedTuple

from pydantic import ConfigDict, TypeAdapter, ValidationError
from sklearn.base import clone

from hoofbeat.errors import InputError, suggest
from hoofbeat.methods.catalogue import SELECTORS, method_class
from hoofbeat.methods.learners.classifier import Classifier
from hoofbeat.methods.space import Range, Space
from hoofbeat.study.classifiers import with_settings
from hoofbeat.study.recipe import Recipe

_WRITTEN_VALUES = ("choice", "path", "start")


class Path(NamedTuple):
    """The values of one setting that a trial scores in turn."""

    setting: str
    values: tuple[Any, ...]


@dataclass(frozen=True)
class Choice:
    name: str
    method: Any
    fixed: dict[str, Any]
    sampled: dict[str, Range]
    path: Path | None = None
    classifier: Any = None
    """The user's own estimator, to which the settings then belong."""

    def build(self, settings: Mapping[str, Any], seed: int) -> Any:
        if self.classifier is not None:
            return Classifier(clone(self.classifier).set_params(**self.fixed | dict(settings)), seed)
        seeded = {"random_state": seed} if "random_state" in _defaults(self.method) else {}
        return self.method(**seeded | self.fixed | dict(settings))

    def start(self) -> dict[str, Any]:
        """Known-good values for the first trial, brought inside the ranges."""
        defaults = _defaults(self.method) if self.classifier is None else self.classifier.get_params()
        return {
            name: _inside(span, defaults[name] if span.start is None else span.start)
            for name, span in self.sampled.items()
        }


def learner_choice(name: str, recipe: Recipe) -> Choice:
    learner = recipe.learner(name)
    space = recipe.spaces.learners.get(name, learner.space)
    if not isinstance(learner, Classifier):
        return _built_in(name, type(learner), space)
    if "k" in space:
        raise InputError(f"In `spaces`, {name} cannot tune `k`, which is the selector's. Put it in a Pipeline first.")
    for setting, span in space.items():
        for value in span.values if isinstance(span, Range) else [span]:
            try:
                with_settings(learner.estimator, {setting: value})
            except ValueError as error:
                raise InputError(f"In `spaces`, for {name}: {error}") from None
    return replace(_choice(name, Classifier, space), classifier=learner.estimator)


def selector_choice(name: str, recipe: Recipe) -> Choice:
    method = method_class(SELECTORS[name])
    choice = _built_in(name, method, recipe.spaces.selectors.get(name, method.space))
    if choice.path or set(choice.sampled) - {"k"}:
        raise InputError(f"In `spaces`, the selector {name} can tune only `k`, with `choice` or `integer`.")
    return choice


def distinct_settings(ranges: Mapping[str, Range]) -> float:
    """How many different trials these ranges hold."""
    return prod(len(_listed(span)) or float("inf") for span in ranges.values())


def every_setting(ranges: Mapping[str, Range]) -> list[dict[str, Any]]:
    """All those trials, for ranges that hold few."""
    return [dict(zip(ranges, values, strict=True)) for values in product(*map(_listed, ranges.values()))]


def _listed(span: Range) -> Sequence[Any]:
    """A range's values, or none if it is continuous."""
    return range(span.integer[0], span.integer[1] + 1) if span.integer else tuple(dict.fromkeys(span.choice or ()))


def _built_in(name: str, method: Any, space: Space) -> Choice:
    known = _defaults(method)
    if unknown := [setting for setting in space if setting not in known]:
        raise InputError(
            f"In `spaces`, {name} has no setting {unknown[0]!r}.{suggest(unknown[0], known)} It has {', '.join(known)}."
        )
    # To a built-in method, `null` leaves a setting at its default.
    space = {setting: _whole_where_possible(span) for setting, span in space.items() if span is not None}
    for setting, span in space.items():
        _check_values(name, method, setting, span)
    return _choice(name, method, space)


def _whole_where_possible(span: Any) -> Any:
    """To a built-in method, 100.0 trees are 100 trees."""
    if isinstance(span, Range):
        return span.model_copy(update={key: _whole_where_possible(getattr(span, key)) for key in _WRITTEN_VALUES})
    if isinstance(span, tuple):
        return tuple(map(_whole_where_possible, span))
    return int(span) if isinstance(span, float) and span.is_integer() else span


def _choice(name: str, method: Any, space: Space) -> Choice:
    ranges = {setting: span for setting, span in space.items() if isinstance(span, Range)}
    paths = [(setting, span.path) for setting, span in ranges.items() if span.path]
    if len(paths) > 1:
        raise InputError(f"In `spaces`, {name} has more than one `path`. Make the others a `choice`.")
    fixed = {setting: value for setting, value in space.items() if setting not in ranges}
    sampled = {setting: span for setting, span in ranges.items() if not span.path}
    if not paths:
        return Choice(name, method, fixed, sampled)
    setting, values = paths[0]
    rises = setting == getattr(method, "overfits_with", None)
    return Choice(name, method, fixed, sampled, Path(setting, tuple(sorted(set(values))) if rises else values))


def _check_values(name: str, method: Any, setting: str, span: Any) -> None:
    for value in span.values if isinstance(span, Range) else [span]:
        try:
            _allowed(method, setting).validate_python(value)
        except ValidationError as error:
            fault = error.errors()[0]
            continuous = fault["type"] == "int_type" and isinstance(span, Range) and (span.uniform or span.log)
            raise InputError(
                f"In `spaces`, {name}'s `{setting}` {fault['msg'].removeprefix('Input ')}, not {value!r}."
                + (" Give its range as `integer`." if continuous else "")
            ) from None


@cache
def _allowed(method: Any, setting: str) -> TypeAdapter[Any]:
    annotation = signature(method).parameters[setting].annotation
    return TypeAdapter(annotation, config=ConfigDict(strict=True, allow_inf_nan=False))


@cache
def _defaults(method: Any) -> dict[str, Any]:
    return {name: parameter.default for name, parameter in signature(method).parameters.items()}


def _inside(span: Range, value: Any) -> Any:
    if span.choice:
        return value if value in span.choice else span.choice[len(span.choice) // 2]
    low, high = span.integer or span.log or span.uniform or (0, 0)
    if not isinstance(value, int | float):  # such as None or "sqrt"
        value = (low * high) ** 0.5 if span.log else (low + high) / 2
    value = min(max(value, low), high)
    return round(value) if span.integer else float(value)
