"""Reads the files in recipes/, and lays a study's own keys over them."""

from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import yaml

from hoofbeat.errors import suggest

_RECIPES = files("hoofbeat.study") / "recipes"
_KEYS_OF_THE_PORTFOLIO = ("selectors", "learners", "spaces", "stack")


def over_named_recipe(given: Mapping[str, Any]) -> dict[str, Any]:
    named = _read_recipe(str(given.get("recipe", "default")))
    if_unchanged = named.pop("if_portfolio_unchanged", {})
    if all(given.get(key) is None for key in _KEYS_OF_THE_PORTFOLIO):
        named |= if_unchanged
    if "folds" in given or "repeats" in given:
        named.pop("holdout", None)
    if "selectors" in given:
        named.pop("choose_from", None)
    if not given.get("expert") and "selectors" in named:
        named["selectors"] = [name for name in named["selectors"] if name != "expert"]
    return _overlay(named, given)


def recipe_names() -> list[str]:
    return sorted(file.name.removesuffix(".yaml") for file in _RECIPES.iterdir() if file.name.endswith(".yaml"))


def _read_recipe(name: str) -> dict[str, Any]:
    if name not in (known := recipe_names()):
        raise ValueError(f"there is no recipe {name!r}.{suggest(name, known)} The choices are {', '.join(known)}")
    return yaml.load((_RECIPES / f"{name}.yaml").read_text(encoding="utf-8"), yaml.BaseLoader)


def _without_nulls(spaces: Any, levels: int) -> Any:
    """A whole space that is `null` is unset. Only for a setting can it be a value."""
    if not levels or not isinstance(spaces, Mapping):
        return spaces
    return {key: _without_nulls(item, levels - 1) for key, item in spaces.items() if item not in (None, "null", "~")}


def _overlay(named: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The study's keys over the recipe's. Changing one effort's trials or one method's space keeps the others."""
    merged = {**named, **given}
    for key in ("trials", "max_missing"):
        if isinstance(given.get(key), Mapping):
            merged[key] = {**named.get(key, {}), **given[key]}
    if isinstance(given.get("spaces"), Mapping):
        merged["spaces"] = {**named.get("spaces", {}), **_without_nulls(given["spaces"], levels=2)}
        for kind, spaces in named.get("spaces", {}).items():
            if isinstance(merged["spaces"][kind], Mapping):
                merged["spaces"][kind] = {**spaces, **merged["spaces"][kind]}
    return merged
