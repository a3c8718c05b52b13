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
from hoofbeat.search.procedure import Outcome, run_procedure, task_seconds
from hoofbeat.search.results import SearchResult
from hoofbeat.search.seeds import seed_for
from hoofbeat.search.splits import Split
from hoofbeat.search.training_sets import Rows
from hoofbeat.search.workers.checkpoints import Store
from hoofbeat.search.workers.pool import open_workers
from hoofbeat.search.workers.progress import Progress, Tally
from hoofbeat.study.recipe import Effort, Recipe, Trials

_SECONDS_WORTH_WORKERS = 6.0
_CELLS_IN_FLIGHT = 4_000_000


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
) -> SearchResult:
    """The result depends on the development rows, the splits, the recipe and the effort, and on nothing else.

    Without `jobs`, every core is used, unless the search is too short to be worth starting workers. `scheduler` is
    a Dask cluster's address. Finished tasks are kept in `store`, from where a killed run resumes. If there are
    workers, `meanwhile` is called in this thread while they start.
    """
    started = time.perf_counter()
    if effort not in Trials.model_fields:
        raise InputError(f"The effort must be quick, standard or thorough, not {effort!r}.")
    trials, development = getattr(recipe.trials, effort), cohort.positions("development")
    plans = [(development, development[:0], seed_for(recipe.seed, "final"))]
    plans += [(s.train, s.test, seed_for(recipe.seed, s.scheme, s.repeat, s.fold)) for s in splits]
    seconds = sum(sum(task_seconds(recipe, trials, Rows.of(cohort.take(plan[0]))).values()) for plan in plans)
    jobs = joblib.effective_n_jobs(jobs or (-1 if seconds > _SECONDS_WORTH_WORKERS else 1))
    tally = Tally(seconds, progress)

    def run(plan: int) -> Outcome:
        train, test, seed = plans[plan]
        rows = Rows.of(cohort.take(train))
        rows, scored = replace(rows, features=_own_labels(rows.features)), _own_labels(cohort.features.take(test))
        kept = Store(store, rows, scored, recipe.model_dump_json(), trials, seed)
        return run_procedure(rows, scored, recipe, trials, seed, workers, kept, tally)

    # The threads only wait for the workers. They are joined last, so that stopping the workers releases them.
    cells = len(development) * (cohort.features.dense.shape[1] + 1)
    with ThreadPoolExecutor(max(2, min(len(plans), 32, _CELLS_IN_FLIGHT // cells))) as threads:
        try:
            with open_workers(jobs, scheduler) as workers:
                if progress:
                    progress.expect(seconds / workers.count)
                final, *outcomes = _each(run, len(plans), threads if workers.submit else None, meanwhile)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
    if progress:
        progress.advance(1.0)
    return gather_result(cohort.take(development), recipe, splits, outcomes, final, time.perf_counter() - started)


def _each(
    run: Callable[[int], Outcome], count: int, threads: ThreadPoolExecutor | None, meanwhile: Callable[[], None]
) -> list[Outcome]:
    if threads is None:
        return [run(plan) for plan in range(count)]
    futures = [threads.submit(run, plan) for plan in range(count)]
    meanwhile()
    for future in as_completed(futures):
        future.result()
    return [future.result() for future in futures]


def _own_labels(features: Features) -> Features:
    """Without the category labels that only other rows have, such as an external site's."""
    categories = features.dense.select_dtypes("category")
    trimmed = {name: column.cat.remove_unused_categories() for name, column in categories.items()}
    return replace(features, dense=features.dense.assign(**trimmed)) if trimmed else features
