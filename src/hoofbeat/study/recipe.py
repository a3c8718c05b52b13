"""The settings of the search. A recipe gives them all, and a study file overrides any of them."""

from collections.abc import Mapping
from datetime import date
from importlib.resources import files
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import Field, PositiveInt, field_validator, model_validator

from hoofbeat.errors import suggest
from hoofbeat.methods.catalogue import LEARNERS, SELECTORS
from hoofbeat.methods.space import Space
from hoofbeat.study.section import Section, Several, Share

Effort = Literal["quick", "standard", "thorough"]
_RECIPES = files("hoofbeat.study") / "recipes"


class Trials(Section):
    """How many settings each selector x learner pair tries, at each effort."""

    quick: PositiveInt = 3
    standard: PositiveInt = 25
    thorough: PositiveInt = 100


class MissingLimits(Section):
    """Training rows, then columns, with a larger share missing are left out of the fit."""

    row: Share | None = None
    column: Share | None = None


class Resampling(Section):
    method: Literal["none", "smote", "adasyn", "class_weights"] = "none"
    neighbours: PositiveInt = 5
    ratio: Annotated[float, Field(gt=0, le=1)] = 1.0
    """The smaller class's size afterwards, as a share of the larger's."""
    learners: Several[str] | None = None
    """The learners that it applies to, if not all."""

    @property
    def adds_rows(self) -> bool:
        return self.method in ("smote", "adasyn")

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"method": value} if isinstance(value, str) else value


class Holdout(Section):
    """One held-out split in place of the outer folds: a random fraction, or the rows from a date on."""

    fraction: Share | None = None
    since: date | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.fraction is None) == (self.since is None):
            raise ValueError("give either fraction or since")
        return self


class Spaces(Section):
    """Search spaces that replace the methods' own."""

    learners: dict[str, Space] = Field(default_factory=dict)
    selectors: dict[str, Space] = Field(default_factory=dict)


class Recipe(Section):
    recipe: str = "default"
    selectors: Annotated[Several[str], Field(min_length=1)] = ("all",)
    learners: Annotated[Several[str], Field(min_length=1)] = ("logistic",)
    spaces: Spaces = Spaces()
    trials: Trials = Trials()
    objective: Literal["log_loss", "auc"] = "log_loss"
    stack: Annotated[int, Field(ge=0)] = 10
    """How many of the best learners to stack. Below 2 there is no stack."""
    choose_from: Several[str] = ()
    """The selectors that the model may use. The others are only compared. Without it, the model may use any."""
    expert: Several[str] = ()
    max_features: PositiveInt | None = None
    baselines: Several[str] = ()

    max_missing: MissingLimits = MissingLimits()
    impute: Literal["median", "forest", "knn"] = "median"
    keep_gaps: bool = False
    """Whether learners that can tell a missing value from an imputed one may do so."""
    scale: Literal["min_max", "z_score"] = "min_max"
    resample: Resampling = Resampling()

    folds: Annotated[int | str, Field(union_mode="left_to_right")] = 5
    repeats: Annotated[int, Field(ge=1, le=100)] = 1
    holdout: Holdout | None = None
    inner_folds: Annotated[int, Field(ge=2)] | None = None
    leave_one_site_out: bool | None = None
    """By default, done for two to ten development sites."""
    sensitivity: Share | None = None
    """The sensitivity that the threshold must reach. Without it, the threshold maximises Youden's index."""
    seed: Annotated[int, Field(ge=0)] = 0

    def inner_fold_count(self, smaller_class: int) -> int:
        """For a training set with this many cases, or controls if fewer. Large ones choose as well from three folds."""
        return min(smaller_class, self.inner_folds or (3 if smaller_class >= 500 else 5))

    @model_validator(mode="before")
    @classmethod
    def _over_named_recipe(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        named = _read_recipe(str(given.get("recipe", "default")))
        if "folds" in given or "repeats" in given:
            named.pop("holdout", None)
        if "selectors" in given:
            named.pop("choose_from", None)
        if not given.get("expert") and "selectors" in named:
            named["selectors"] = [name for name in named["selectors"] if name != "expert"]
        return _overlay(named, given)

    @field_validator("selectors", "learners")
    @classmethod
    def _known_methods(cls, names: tuple[str, ...], info: Any) -> tuple[str, ...]:
        known = SELECTORS if info.field_name == "selectors" else LEARNERS
        for name in names:
            if name not in known:
                raise ValueError(f"{name!r} is unknown.{suggest(name, known)} The choices are {', '.join(known)}")
        return tuple(dict.fromkeys(names))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if isinstance(self.folds, int) and self.folds < 2:
            raise ValueError("folds must be at least 2")
        if "expert" in self.selectors and not self.expert:
            raise ValueError("the expert selector needs a list of variables, such as `expert: [age, creatinine]`")
        if unlisted := [name for name in self.choose_from if name not in self.selectors]:
            raise ValueError(f"choose_from names {unlisted[0]!r}, which is not among the selectors")
        if self.repeats > 1 and (isinstance(self.folds, str) or (self.holdout and self.holdout.since)):
            raise ValueError("repeats need random splits, and this study fixes its splits by a column or a date")
        named = [(self.spaces.learners, LEARNERS), (self.resample.learners or (), LEARNERS)]
        for names, known in [*named, (self.spaces.selectors, SELECTORS)]:
            if unknown := [name for name in names if name not in known]:
                raise ValueError(f"{unknown[0]!r} is no known method.{suggest(unknown[0], known)}")
        return self


def recipe_names() -> list[str]:
    return sorted(file.name.removesuffix(".yaml") for file in _RECIPES.iterdir() if file.name.endswith(".yaml"))


def _read_recipe(name: str) -> dict[str, Any]:
    if name not in (known := recipe_names()):
        raise ValueError(f"there is no recipe {name!r}.{suggest(name, known)} The choices are {', '.join(known)}")
    return yaml.load((_RECIPES / f"{name}.yaml").read_text(encoding="utf-8"), yaml.BaseLoader)


def _overlay(named: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The study's keys over the recipe's. Changing one effort's trials or one method's space keeps the others."""
    merged = {**named, **given}
    for key in ("trials", "max_missing"):
        if isinstance(given.get(key), Mapping):
            merged[key] = {**named.get(key, {}), **given[key]}
    if isinstance(given.get("spaces"), Mapping):
        merged["spaces"] = {**named.get("spaces", {}), **given["spaces"]}
        for kind, spaces in named.get("spaces", {}).items():
            if isinstance(merged["spaces"][kind], Mapping):
                merged["spaces"][kind] = {**spaces, **merged["spaces"][kind]}
    return merged
