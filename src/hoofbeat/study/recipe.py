"""The settings of the search. A recipe gives them all, and a study file overrides any of them."""

from collections.abc import Iterable, Mapping
from datetime import date
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    GetPydanticSchema,
    NonNegativeFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from hoofbeat.errors import suggest
from hoofbeat.methods.catalogue import LEARNERS, SELECTORS, method_class
from hoofbeat.methods.space import Space
from hoofbeat.study.baselines import Baseline
from hoofbeat.study.classifiers import NamedClassifier, entry_keys
from hoofbeat.study.named_recipes import over_named_recipe
from hoofbeat.study.section import Section, Several, Share
from hoofbeat.study.thresholds import Thresholds

if TYPE_CHECKING:
    from hoofbeat.methods.learners.base import Learner

Effort = Literal["quick", "standard", "thorough"]
_WRITTEN = ("points", "equation")
_KEYS_OF_TUNING = (
    "selectors",
    "learners",
    "spaces",
    "trials",
    "averaged_trials",
    "objective",
    "stack",
    "choose_from",
    "expert",
)
_KEYS_OF_PREPARATION = ("impute", "scale", "resample")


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


def _known(name: Any, known: Iterable[str]) -> Any:
    if isinstance(name, str) and name not in known:
        raise ValueError(f"{name!r} is unknown.{suggest(name, known)} The choices are {', '.join(known)}")
    return name


def _learner_name(entry: Any) -> Any:
    return _known(entry, LEARNERS) if isinstance(entry, str) else str(entry_keys(entry)["name"])


_SelectorName = Annotated[str, BeforeValidator(lambda name: _known(str(name), SELECTORS))]
_LearnerName = Annotated[str, BeforeValidator(_learner_name)]
_OwnOrNone = Annotated[NamedClassifier | None, BeforeValidator(lambda entry: None if isinstance(entry, str) else entry)]
_NameOrNone = Annotated[str | None, BeforeValidator(lambda entry: None if isinstance(entry, Mapping) else entry)]
_ScoreOrNone = Annotated[Baseline | None, BeforeValidator(lambda entry: entry if isinstance(entry, Mapping) else None)]


class Recipe(Section):  # type: ignore[no-redef]  # two fields are read from `learners`, and two from `baselines`
    recipe: str = "default"
    selectors: Annotated[Several[_SelectorName], Field(min_length=1)] = ("all",)
    learners: Annotated[Several[_LearnerName], Field(min_length=1)] = ("logistic",)
    classifiers: Several[_OwnOrNone] = Field((), validation_alias="learners", exclude_if=lambda own: not own)
    """The user's own classifiers, read from the same list as the names in `learners`."""
    spaces: Spaces = Spaces()
    trials: Trials = Trials()
    averaged_trials: PositiveInt = 1
    """Each pair is the mean of up to this many of its best trials."""
    objective: Literal["log_loss", "auc"] = "log_loss"
    stack: Annotated[int, Field(ge=0)] = 10
    """How many of the best learners to stack. Below 2 there is no stack."""
    choose_from: Several[str] = ()
    """The selectors that the model may use. The others are only compared. Without it, the model may use any."""
    expert: Several[str] = ()
    max_features: PositiveInt | None = None
    """The most tests in the model. Variables that are ordered together are one test."""
    panel_sizes: Several[PositiveInt] = ()
    forced: Several[str] = ()
    ordered_together: dict[str, Annotated[Several[str], Field(min_length=1)]] = Field(default_factory=dict)
    costs: dict[str, NonNegativeFloat] = Field(default_factory=dict)
    baselines: Annotated[tuple[str, ...], GetPydanticSchema(lambda _, build: build(Several[_NameOrNone]))] = ()
    """The entries that are plain names."""
    scores: Several[_ScoreOrNone] = Field((), validation_alias="baselines", exclude_if=lambda scores: not scores)
    """The other entries of the same list."""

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
    site_effects: Literal["adjust", "ignore"] = "adjust"
    """Whether each development site may have its own level of risk, or all are taken as one."""
    sensitivity: Share | None = None
    """The sensitivity that the threshold must reach. Without it, the threshold maximises Youden's index."""
    thresholds: Thresholds | None = None
    compare_with_default: bool = Field(True, exclude_if=bool)
    """Whether a card or an equation is set against the default recipe's stack."""
    seed: Annotated[int, Field(ge=0)] = 0

    @property
    def written(self) -> str | None:
        """`points` or `equation`, for the recipes whose model can be written down."""
        return self.recipe if self.recipe in _WRITTEN else None

    @property
    def fold_column(self) -> str | None:
        """The column that gives each row its outer fold, if `folds` names one."""
        return self.folds if isinstance(self.folds, str) else None

    @property
    def baseline_variables(self) -> tuple[str, ...]:
        """All that the baselines read."""
        names = (name for score in self.scores if score for name in score.variables)
        return tuple(dict.fromkeys([*self.baselines, *names]))

    @property
    def cut_columns(self) -> list[str]:
        """The baselines' columns that have a cut-off."""
        return [score.column for score in self.scores if score and score.column and score.cutoff is not None]

    @property
    def score_columns(self) -> set[str]:
        """These are predictors only if the study's `predictors` lists them."""
        return {score.column for score in self.scores if score and score.column}

    @property
    def forced_variables(self) -> tuple[str, ...]:
        return tuple(name for entry in self.forced for name in self.ordered_together.get(entry, [entry]))

    @property
    def panel_variables(self) -> dict[str, tuple[str, ...]]:
        """The variables that each of the panel's keys names."""
        return {
            "ordered_together": tuple(name for names in self.ordered_together.values() for name in names),
            "forced": tuple(name for name in self.forced if name not in self.ordered_together),
            "costs": tuple(name for name in self.costs if name not in self.ordered_together),
        }

    def tests_of(self, variables: Iterable[str]) -> list[str]:
        """Each variable's test: its group under `ordered_together`, or else itself."""
        group_of = {name: group for group, names in self.ordered_together.items() for name in names}
        return [group_of.get(name, name) for name in variables]

    def learner(self, name: str) -> "Learner":
        """Unfitted. It tells its `title`, `summary`, `libraries`, `holds_rows`, `gives_risks` and `needs_sets`."""
        from hoofbeat.methods.learners.classifier import Classifier

        own = {entry.name: entry.estimator for entry in self.classifiers if entry}
        return Classifier(own[name]) if name in own else method_class(LEARNERS[name])()

    def inner_fold_count(self, smaller_class: int) -> int:
        """For a training set with this many cases, or controls if fewer. Large ones choose as well from three folds."""
        return min(smaller_class, self.inner_folds or (3 if smaller_class >= 500 else 5))

    @model_validator(mode="before")
    @classmethod
    def _over_named_recipe(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        if "classifiers" in given:
            raise ValueError("`classifiers` is no known key. List a classifier under `learners`")
        if "scores" in given:
            raise ValueError("`scores` is no known key. List an existing score under `baselines`")
        return over_named_recipe(given)

    @field_validator("selectors", "learners")
    @classmethod
    def _once_each(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(names))

    @field_validator("classifiers")
    @classmethod
    def _named_apart(cls, entries: tuple[NamedClassifier | None, ...]) -> tuple[NamedClassifier, ...]:
        names = [entry.name for entry in entries if entry]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two classifiers are called {twice[0]!r}. Give each a name of its own")
        return tuple(filter(None, entries))

    @field_validator("baselines", "scores")
    @classmethod
    def _of_its_form(cls, entries: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(filter(None, entries))

    @model_validator(mode="after")
    def _baselines_named_apart(self) -> Self:
        titles = [*dict.fromkeys(self.baselines), *(score.title for score in self.scores if score)]
        if twice := [title for title in titles if titles.count(title) > 1]:
            raise ValueError(f"two baselines are called {twice[0]!r}. Give one a `name` of its own")
        return self

    @model_validator(mode="after")
    def _panel_is_possible(self) -> Self:
        grouped = self.panel_variables["ordered_together"]
        if twice := [name for name in grouped if grouped.count(name) > 1]:
            raise ValueError(f"ordered_together names {twice[0]!r} twice. A variable belongs to one test")
        for name, test in zip(self.costs, self.tests_of(self.costs), strict=True):
            if name != test:
                raise ValueError(f"costs names {name!r}, which is ordered as part of {test!r}. Give {test!r} the cost")
        forced = len(set(self.tests_of(self.forced_variables)))
        for key, size in (("max_features", self.max_features), ("panel_sizes", min(self.panel_sizes, default=None))):
            if size and size < forced:
                raise ValueError(f"{forced} tests are forced, and they count, so {key} cannot be below {forced}")
        return self

    @model_validator(mode="after")
    def _fits_a_written_model(self) -> Self:
        for key in (*_KEYS_OF_TUNING, *_KEYS_OF_PREPARATION) if self.written else ():
            if getattr(self, key) != Recipe.model_fields[key].get_default(call_default_factory=True):
                raise ValueError(
                    f"`{key}` does not apply to `recipe: {self.recipe}`, which chooses and fits its variables in its"
                    " own way. Remove it. `predictors`, `forced` and `max_features` steer the choice"
                )
        return self

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if isinstance(self.folds, int) and self.folds < 2:
            raise ValueError("folds must be at least 2")
        if "expert" in self.selectors and not self.expert:
            raise ValueError("the expert selector needs a list of variables, such as `expert: [age, creatinine]`")
        if unlisted := [name for name in self.choose_from if name not in self.selectors]:
            raise ValueError(f"choose_from names {unlisted[0]!r}, which is not among the selectors")
        if self.repeats > 1 and (self.fold_column or (self.holdout and self.holdout.since)):
            raise ValueError("repeats need random splits, and this study fixes its splits by a column or a date")
        learners = [*LEARNERS, *self.learners]
        named = [(self.spaces.learners, learners), (self.resample.learners or (), learners)]
        for names, known in [*named, (self.spaces.selectors, list(SELECTORS))]:
            if unknown := [name for name in names if name not in known]:
                raise ValueError(f"{unknown[0]!r} is no known method.{suggest(unknown[0], known)}")
        return self
