"""The one procedure that runs on each outer training set, and once more on all development rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from hoofbeat.cohort import Features
from hoofbeat.methods.catalogue import IMPUTERS, method_class
from hoofbeat.search.baselines import fit_baselines
from hoofbeat.search.candidates import Entry, Judge
from hoofbeat.search.failures import Failure, SearchFailed, attempt
from hoofbeat.search.results import MODEL, STACK
from hoofbeat.search.risk_model import pair_name
from hoofbeat.search.training_sets import Rows, prepare, prepare_inner
from hoofbeat.search.tuning.choices import Choice, learner_choice, selector_choice
from hoofbeat.search.tuning.pair import Folds, Tuned
from hoofbeat.search.tuning.trials import tune
from hoofbeat.search.workers.checkpoints import Store
from hoofbeat.search.workers.pool import Task, Workers
from hoofbeat.search.workers.progress import Tally, fit_seconds, tuning_seconds
from hoofbeat.study.recipe import Recipe

_DONE, _BASELINES = "done", "baselines"
_USUAL_PANEL = 40


@dataclass(frozen=True)
class Outcome:
    """Every candidate that was fitted on one training set, by name."""

    entries: dict[str, Entry]
    failures: dict[str, str]
    notes: tuple[str, ...]
    resumed: bool = False


@dataclass(frozen=True)
class _Runner:
    """Runs named tasks, longest first, unless the store has their results."""

    workers: Workers
    store: Store
    tally: Tally
    seconds: dict[str, float]

    def finish(self, tasks: Mapping[str, Task]) -> dict[str, Any]:
        results = {name: self.store.get(name) for name in tasks}
        left = sorted((name for name in tasks if results[name] is None), key=lambda name: -self.seconds[name])
        self.tally.add(sum(self.seconds[name] for name in tasks if name not in left))
        for name, result in self.workers.run({name: tasks[name] for name in left}):
            results[name] = result
            if not isinstance(result, Failure):
                self.store.put(name, result)
            self.tally.add(self.seconds[name])
        return results


def run_procedure(
    rows: Rows, test: Features, recipe: Recipe, trials: int, seed: int, workers: Workers, store: Store, tally: Tally
) -> Outcome:
    """It is given the test rows' features, to score them, and never their outcomes."""
    runner = _Runner(workers, store, tally, task_seconds(recipe, trials, rows))
    if outcome := store.get(_DONE):
        tally.add(sum(runner.seconds.values()))
        return replace(outcome, resumed=True)

    assignment = rows.inner_folds(recipe, seed)
    count = assignment.max() + 1
    inner = {f"fold {k}": partial(prepare_inner, rows, assignment == k, recipe, seed + k + 1) for k in range(count)}
    *parts, whole = runner.finish(inner | {"whole": partial(prepare, rows, test, recipe, seed)}).values()

    folds = Folds(parts, whole, assignment, rows.outcome)
    tuning: dict[str, Task] = {
        name: partial(attempt, partial(tune, folds, selector, learner, recipe, trials))
        for name, (selector, learner) in pairs(recipe).items()
    }
    results = runner.finish(tuning | {_BASELINES: partial(fit_baselines, rows, test, assignment, recipe, seed)})
    baselines = results.pop(_BASELINES)

    judge = Judge(rows, test, recipe, whole.preparation, whole.typical)
    outcome = runner.finish({_DONE: partial(_conclude, judge, results, baselines)})[_DONE]
    store.keep_only(_DONE)
    return outcome


def pairs(recipe: Recipe) -> dict[str, tuple[Choice, Choice]]:
    return {
        pair_name(selector, learner): (selector_choice(selector, recipe), learner_choice(learner, recipe))
        for selector in recipe.selectors
        for learner in recipe.learners
    }


def task_seconds(recipe: Recipe, trials: int, rows: Rows) -> dict[str, float]:
    """The expected CPU seconds of each task, on this training set."""
    cells = rows.features.dense.size + (0 if rows.features.codes is None else 3 * rows.features.codes.nnz)
    folds = rows.inner_fold_count(recipe)
    methods = [method_class(IMPUTERS[recipe.impute]), *(selector_choice(s, recipe).method for s in recipe.selectors)]
    preparing = fit_seconds(0.5 + sum(method.cost for method in methods), cells)
    return {
        **dict.fromkeys(["whole", *(f"fold {k}" for k in range(folds))], preparing),
        **{
            name: tuning_seconds(selector, learner, trials, folds, cells * _share_kept(selector, recipe, rows))
            for name, (selector, learner) in pairs(recipe).items()
        },
        _BASELINES: fit_seconds(1.5 * folds, cells),
        _DONE: fit_seconds(0.5, cells),
    }


def _share_kept(selector: Choice, recipe: Recipe, rows: Rows) -> float:
    """Roughly how much of the table a selector passes on to its learners."""
    width = max(1, len(rows.features.names))
    usual = width if selector.name == "all" else _USUAL_PANEL
    return min(width, selector.build(selector.start(), 0).k or usual, recipe.max_features or width) / width


def _conclude(judge: Judge, results: Mapping[str, Tuned | Failure], baselines: dict[str, Entry]) -> Outcome:
    tuned = {name: result for name, result in results.items() if isinstance(result, Tuned)}
    failures = {name: result.reason for name, result in results.items() if isinstance(result, Failure)}
    if not tuned:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in list(failures.items())[:3])
        raise SearchFailed(f"Every selector x learner pair failed. {reasons}")
    entries = {name: judge.combine([pair]) for name, pair in tuned.items()}
    model, stack = judge.choose(tuned, entries)
    notes = tuple(dict.fromkeys(note for pair in tuned.values() for note in pair.notes))
    return Outcome({MODEL: model, **({STACK: stack} if stack else {}), **entries, **baselines}, failures, notes)
