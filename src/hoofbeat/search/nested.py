"""The nested search: the procedure on every split and on all development rows, gathered into one result."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from pathlib import Path

import joblib

from hoofbeat.cohort import Cohort, Features
from hoofbeat.errors import InputError
from hoofbeat.search.gathering import gather_result
from hoofbeat.search.procedure import TaskRunner, TrainingResult, pairs, run_procedure, task_seconds
from hoofbeat.search.results import MODEL, SearchResult
from hoofbeat.search.seeds import seed_for
from hoofbeat.search.splits import Split
from hoofbeat.search.training_sets import Rows
from hoofbeat.search.workers.checkpoints import Checkpoints
from hoofbeat.search.workers.fingerprint import code_fingerprint, modules_of
from hoofbeat.search.workers.pool import open_workers
from hoofbeat.search.workers.progress import Progress, ProgressMeter
from hoofbeat.study.recipe import Effort, Recipe, Trials
from hoofbeat.study.thresholds import Thresholds
from hoofbeat.validation.bands import RiskBands
from hoofbeat.validation.measures.population import shift_risk

_SECONDS_WORTH_WORKERS = 6.0
_MOST_CELLS_IN_MEMORY = 4_000_000


def run_search(
    cohort: Cohort,
    splits: Sequence[Split],
    recipe: Recipe,
    effort: Effort = "standard",
    jobs: int | None = None,
    scheduler: str | None = None,
    store: Path | None = None,
    progress: Progress | None = None,
    meanwhile: Callable[[], None] = lambda: None,
    *,
    prevalence: float | None = None,
    only_model: bool = False,
) -> SearchResult:
    """Cross-validates the recipe on these splits, and fits the final model on all development rows.

    The result depends only on the development rows, the splits, the recipe and the effort. Without `jobs`, every core
    is used, unless the search is too short to be worth starting workers. `scheduler` is a Dask cluster's address.
    `store` is the folder for checkpoints. If there are workers, `meanwhile` is called in this thread while they start.
    A risk that `thresholds` states assumes `prevalence`. `only_model` skips whatever cannot become the model.
    """
    started = time.perf_counter()
    if effort not in Trials.model_fields:
        raise InputError(f"The effort must be quick, standard or thorough, not {effort!r}.")
    trials, positions = getattr(recipe.trials, effort), cohort.positions("development")
    development = cohort.take(positions)
    by_site = recipe.site_effects == "adjust"
    all_rows, modules = Rows.of(development, by_site), modules_of((recipe, pairs(recipe)))
    fits = [(positions, positions[:0], seed_for(recipe.seed, "final"))]
    fits += [(s.train, s.test, seed_for(recipe.seed, s.scheme, s.repeat, s.fold)) for s in splits]
    seconds = [task_seconds(recipe, trials, all_rows, len(train) / len(positions), only_model) for train, _, _ in fits]
    meter = ProgressMeter(sum(sum(tasks.values()) for tasks in seconds), progress)
    jobs = joblib.effective_n_jobs(jobs or (-1 if meter.total > _SECONDS_WORTH_WORKERS else 1))

    def run(number: int) -> TrainingResult:
        train, test, seed = fits[number]
        rows = Rows.of(cohort.take(train), by_site) if number else all_rows
        rows, scored = replace(rows, features=_own_labels(rows.features)), _own_labels(cohort.features.take(test))
        checkpoints = Checkpoints(store, code, rows, scored, recipe.model_dump_json(), trials, seed, only_model)
        runner = TaskRunner(seconds[number], workers, checkpoints, meter.add)
        result = run_procedure(rows, scored, recipe, trials, seed, runner, only_model)
        return _with_bands(result, rows, recipe.thresholds, prevalence) if recipe.thresholds else result

    # Each thread holds one training set and waits for the workers. Stopping the workers first releases the threads.
    cells = len(positions) * (cohort.features.dense.shape[1] + 1)
    threads = ThreadPoolExecutor(max(2, min(len(fits), 32, _MOST_CELLS_IN_MEMORY // cells)))
    try:
        with open_workers(jobs, scheduler, modules) as workers:
            code = store and code_fingerprint(modules)  # while the workers load their libraries
            if progress:
                progress.expect(meter.total / workers.count)
            if workers.submit:
                futures = [threads.submit(run, number) for number in range(len(fits))]
                meanwhile()
                for future in as_completed(futures):  # raises the first error at once
                    future.result()
                final, *by_split = (future.result() for future in futures)
            else:
                final, *by_split = map(run, range(len(fits)))
    finally:
        threads.shutdown(cancel_futures=True)
    if progress:
        progress.advance(1.0)
    return gather_result(development, recipe, splits, by_split, final, time.perf_counter() - started)


def _with_bands(result: TrainingResult, rows: Rows, asked: Thresholds, prevalence: float | None) -> TrainingResult:
    chosen, out, into = result.candidates[MODEL], asked.rule_out, asked.rule_in
    bands = RiskBands(rule_out=out.risk, sensitivity=out.sensitivity) if out else RiskBands()
    if into:
        bands = replace(bands, rule_in=into.risk, specificity=into.specificity)
    if prevalence:
        bands = bands.moved(lambda risk: shift_risk(risk, prevalence, chosen.model.case_share), digits=17)
    bands = bands.chosen(rows.outcome, chosen.inner_risk, chosen.model.risk(rows.features), rows.weights)
    chosen = replace(chosen, model=replace(chosen.model, bands=bands))
    return replace(result, candidates=result.candidates | {MODEL: chosen})


def _own_labels(features: Features) -> Features:
    """Drops the category labels that none of these rows has, such as those seen only at an external site."""
    categories = features.dense.select_dtypes("category")
    trimmed = {name: column.cat.remove_unused_categories() for name, column in categories.items()}
    return replace(features, dense=features.dense.assign(**trimmed)) if trimmed else features
