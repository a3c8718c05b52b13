"""The one procedure that runs on each outer training set, and once more on all development rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from hoofbeat.cohort import Features
from hoofbeat.methods.catalogue import IMPUTERS, method_class
from hoofbeat.search.baselines import fit_baselines
from hoofbeat.search.candidates import FittedCandidate, ModelBuilder
from hoofbeat.search.failures import Failure, SearchFailed, attempt
from hoofbeat.search.results import MODEL, STACK
from hoofbeat.search.risk_model import pair_name
from hoofbeat.search.training_sets import Rows, prepare, prepare_inner
from hoofbeat.search.tuning.choices import Choice, learner_choice, selector_choice
from hoofbeat.search.tuning.pair import PreparedFolds, TunedPair
from hoofbeat.search.tuning.trials import tune
from hoofbeat.search.workers.checkpoints import Checkpoints
from hoofbeat.search.workers.pool import Task, Workers
from hoofbeat.search.workers.progress import fit_seconds, tuning_seconds
from hoofbeat.search.written import fit_written
from hoofbeat.study.recipe import Recipe

_CHOOSE, _BASELINES = "choose", "baselines"
_USUAL_PANEL = 40


@dataclass(frozen=True)
class TrainingResult:
    """Every candidate that was fitted on one training set, by name."""

    candidates: dict[str, FittedCandidate]
    failures: dict[str, str]
    notes: tuple[str, ...]
    resumed: bool = False


@dataclass(frozen=True)
class TaskRunner:
    """Runs named tasks, longest first, and skips those that have a checkpoint."""

    seconds: Mapping[str, float] = field(default_factory=dict)
    """How long each task is expected to take."""
    workers: Workers = field(default_factory=lambda: Workers(1))
    checkpoints: Checkpoints = field(default_factory=lambda: Checkpoints(None))
    count_as_done: Callable[[float], None] = lambda seconds: None

    def run(self, tasks: Mapping[str, Task]) -> dict[str, Any]:
        results = {name: self.checkpoints.get(name) for name in tasks}
        seconds = {name: self.seconds.get(name, 0.0) for name in tasks}
        left = sorted((name for name in tasks if results[name] is None), key=lambda name: -seconds[name])
        self.count_as_done(sum(seconds[name] for name in tasks if name not in left))
        for name, result in self.workers.run({name: tasks[name] for name in left}):
            results[name] = result
            if not isinstance(result, Failure):
                self.checkpoints.put(name, result)
            self.count_as_done(seconds[name])
        return results


def run_procedure(
    rows: Rows, test: Features, recipe: Recipe, trials: int, seed: int, runner: TaskRunner, only_model: bool = False
) -> TrainingResult:
    """Fits every candidate on `rows` and scores `test`. It is never given the test rows' outcomes.

    `only_model` leaves out the baselines, and the pairs that are only compared.
    """
    if result := runner.checkpoints.get(_CHOOSE):
        runner.count_as_done(sum(runner.seconds.values()))
        return replace(result, resumed=True)

    assignment = rows.inner_folds(recipe, seed)
    if recipe.written:
        tasks: dict[str, Task] = {MODEL: partial(fit_written, rows, test, assignment, recipe)}
        tasks |= {} if only_model else {_BASELINES: partial(fit_baselines, rows, test, assignment, recipe, seed)}
        fitted = runner.run(tasks)
        return TrainingResult({MODEL: fitted[MODEL]} | fitted.get(_BASELINES, {}), {}, ())

    numbers = range(assignment.max() + 1)
    preparing = {f"fold {k}": partial(prepare_inner, rows, assignment == k, recipe, seed + k + 1) for k in numbers}
    *inner, whole = runner.run(preparing | {"whole": partial(prepare, rows, test, recipe, seed)}).values()

    folds = PreparedFolds(inner, whole, assignment, rows.outcome, rows.sites, rows.fit_weights)
    tuning: dict[str, Task] = {
        name: partial(attempt, partial(tune, folds, selector, learner, recipe, trials))
        for name, (selector, learner) in pairs(recipe, only_model).items()
    }
    if not only_model:
        tuning[_BASELINES] = partial(fit_baselines, rows, test, assignment, recipe, seed, [*inner, whole])
    tuned = runner.run(tuning)
    baselines = tuned.pop(_BASELINES, {})

    builder = ModelBuilder(rows, test, recipe, whole.preparation, whole.typical)
    result = runner.run({_CHOOSE: partial(_choose_model, builder, tuned, baselines)})[_CHOOSE]
    runner.checkpoints.keep_only(_CHOOSE)
    return result


def pairs(recipe: Recipe, only_model: bool = False) -> dict[str, tuple[Choice, Choice]]:
    return {
        pair_name(selector, learner): (selector_choice(selector, recipe), learner_choice(learner, recipe))
        for selector in recipe.selectors * (not recipe.written)
        if not only_model or selector in (recipe.choose_from or recipe.selectors)
        for learner in recipe.learners
    }


def task_seconds(
    recipe: Recipe, trials: int, rows: Rows, share: float = 1.0, only_model: bool = False
) -> dict[str, float]:
    """The expected CPU seconds of each task, for a training set that holds this share of the rows."""
    cells = share * (rows.features.dense.size + (0 if rows.features.codes is None else 3 * rows.features.codes.nnz))
    folds = recipe.inner_fold_count(round(share * rows.smaller_class))
    baselines = {_BASELINES: 0.0 if only_model else fit_seconds(1.5 * folds, cells)}
    if recipe.written:
        return {MODEL: fit_seconds(0.5 * folds, cells)} | baselines
    methods = [method_class(IMPUTERS[recipe.impute]), *(selector_choice(s, recipe).method for s in recipe.selectors)]
    preparing = fit_seconds(0.5 + sum(method.cost for method in methods), cells)
    return {
        **dict.fromkeys(["whole", *(f"fold {k}" for k in range(folds))], preparing),
        **{
            name: tuning_seconds(
                selector, learner, trials, recipe.averaged_trials, folds, cells * _share_kept(selector, recipe, rows)
            )
            for name, (selector, learner) in pairs(recipe, only_model).items()
        },
        **baselines,
        _CHOOSE: fit_seconds(0.5, cells),
    }


def _share_kept(selector: Choice, recipe: Recipe, rows: Rows) -> float:
    """Roughly how much of the table a selector passes on to its learners."""
    width = max(1, len(rows.features.names))
    usual = width if selector.name == "all" else _USUAL_PANEL
    return min(width, selector.build(selector.start(), 0).k or usual, recipe.max_features or width) / width


def _choose_model(
    builder: ModelBuilder, results: Mapping[str, TunedPair | Failure], baselines: dict[str, FittedCandidate]
) -> TrainingResult:
    tuned = {name: result for name, result in results.items() if isinstance(result, TunedPair)}
    failures = {name: result.reason for name, result in results.items() if isinstance(result, Failure)}
    if not tuned:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in list(failures.items())[:3])
        raise SearchFailed(f"Every selector x learner pair failed. {reasons}")
    calibrated = {name: builder.combine([pair]) for name, pair in tuned.items()}
    model, stack = builder.choose(tuned, calibrated)
    notes = tuple(dict.fromkeys(note for pair in tuned.values() for note in pair.notes))
    candidates = {MODEL: model} | ({STACK: stack} if stack else {}) | calibrated | baselines
    return TrainingResult(candidates, failures, notes)
