"""The outer splits of a study, and the refusal of data that cannot fill them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort, whole_clusters
from hoofbeat.errors import InputError, counted
from hoofbeat.methods.folds import assign_folds, class_clusters, hold_out
from hoofbeat.search.existing_scores import read_scores
from hoofbeat.search.feasibility import check_feasible, check_sites_overlap, too_few_shared
from hoofbeat.search.seeds import seed_for
from hoofbeat.study.recipe import Holdout, Recipe

MOST_FOLDS = 100
LEAST_TO_TUNE = 2
"""A training set needs this many cases, and controls, to be split again."""
_MOST_SITES_BY_DEFAULT = 10
_LEAST_TO_LEAVE_A_SITE_OUT = 10


@dataclass(frozen=True)
class Split:
    """`train` and `test` are positions in the cohort. For the scheme `site`, `fold` names the site left out."""

    scheme: Literal["cv", "holdout", "site"]
    repeat: int
    fold: str
    train: np.ndarray
    test: np.ndarray


def plan_splits(cohort: Cohort, recipe: Recipe) -> list[Split]:
    """Splits of the development rows. Raises `InputError` for all that can be refused before training."""
    # A region has millions of rows: positions are short, sites are numbers, and the codes are not copied.
    positions = cohort.positions("development").astype(np.int32)
    development = replace(cohort, features=replace(cohort.features, codes=None))
    development = development.take(positions) if len(positions) < len(cohort) else development
    outcome, clusters = development.outcome, development.clusters()
    if len(np.unique(outcome)) < 2:
        found = (
            f"all {len(outcome):,} are {'cases' if outcome.any() else 'controls'}" if len(outcome) else "none is left"
        )
        raise InputError(
            f"The development rows need both cases and controls, and {found}. "
            "Check `outcome.positive`, and which sites are listed under `external`."
        )
    check_feasible(development, recipe)
    read_scores(cohort, recipe)  # what it refuses must not wait until after the search
    _check_enough(development, clusters)
    sites = None
    if recipe.site_effects == "adjust":
        named = pd.Categorical(development.rows["site"])
        check_sites_overlap(outcome, named)
        sites = named.codes

    splits = []
    for scheme, repeat, fold, held in _held_rows(development, clusters, sites, recipe):
        # A patient with rows on both sides of a date or at two sites is tested, and not trained on.
        trained = ~whole_clusters(clusters, held)
        usable = min(class_clusters(outcome[trained], clusters[trained]))
        if scheme != "site":
            _check_split(f"Fold {fold}" if scheme == "cv" else "The hold-out", outcome[held], usable)
        elif usable < (LEAST_TO_TUNE if recipe.leave_one_site_out else _LEAST_TO_LEAVE_A_SITE_OUT):
            continue
        unadjustable = scheme == "site" and sites is not None and too_few_shared(outcome[trained], sites[trained])
        if recipe.leave_one_site_out or not unadjustable:
            splits.append(Split(scheme, repeat, fold, positions[trained], positions[held]))
    return splits


def most_folds(outcome: np.ndarray, clusters: np.ndarray) -> int:
    """The most folds that each hold both classes and leave enough to tune on; 0 if there are none."""
    fewest = min(class_clusters(outcome, clusters))
    return fewest if fewest > LEAST_TO_TUNE else 0


def _held_rows(
    rows: Cohort, clusters: np.ndarray, strata: np.ndarray | None, recipe: Recipe
) -> Iterator[tuple[Literal["cv", "holdout", "site"], int, str, np.ndarray]]:
    for repeat in range(recipe.repeats):
        seed = seed_for(recipe.seed, "outer", repeat)
        if recipe.holdout:
            yield "holdout", repeat, "1", _holdout_rows(rows, clusters, strata, recipe.holdout, seed)
            continue
        if isinstance(recipe.folds, str):
            folds = pd.Series(_given_folds(rows, clusters, recipe.folds))
        else:
            _check_fold_count(rows, clusters, recipe.folds)
            folds = pd.Series(assign_folds(rows.outcome, clusters, recipe.folds, seed, strata) + 1, dtype=np.int8)
        for fold in sorted(folds.unique(), key=lambda label: (len(str(label)), str(label))):
            yield "cv", repeat, str(fold), (folds == fold).to_numpy()

    sites, names = pd.factorize(rows.rows["site"])
    if recipe.leave_one_site_out and not 2 <= len(names) <= MOST_FOLDS:
        raise InputError(f"`leave_one_site_out` needs 2 to {MOST_FOLDS} development sites, and there are {len(names)}.")
    if recipe.leave_one_site_out or (recipe.leave_one_site_out is None and 2 <= len(names) <= _MOST_SITES_BY_DEFAULT):
        for number, name in enumerate(names):
            yield "site", 0, str(name), sites == number


def _holdout_rows(
    rows: Cohort, clusters: np.ndarray, strata: np.ndarray | None, holdout: Holdout, seed: int
) -> np.ndarray:
    if holdout.fraction is not None:
        return hold_out(rows.outcome, clusters, holdout.fraction, seed, strata)
    dates = rows.rows["date"]
    if undated := int(dates.isna().sum()):
        raise InputError(
            f"`holdout.since` needs a date on every development row, and it is missing on {counted(undated, 'row')}. "
            "Name the column with `date: COLUMN`, and fill or exclude the rows without one."
        )
    return (dates >= pd.Timestamp(str(holdout.since))).to_numpy()


def _given_folds(rows: Cohort, clusters: np.ndarray, column: str) -> np.ndarray:
    folds = rows.rows["fold"]
    where, fix = f"The column {column!r}, named by `folds`,", "Correct it, or give a number, as in `folds: 5`."
    if blank := int(folds.isna().sum()):
        raise InputError(f"{where} is blank on {counted(blank, 'development row')}. {fix}")
    if not 2 <= folds.nunique() <= MOST_FOLDS:
        raise InputError(f"{where} needs 2 to {MOST_FOLDS} distinct values, and has {folds.nunique():,}. {fix}")
    if divided := int((folds.groupby(clusters).nunique() > 1).sum()):
        raise InputError(f"{where} puts {counted(divided, _unit(rows))} in more than one fold. {fix}")
    return folds.astype(str).to_numpy()


def _check_enough(rows: Cohort, clusters: np.ndarray) -> None:
    """No choice of `folds` or `holdout` helps here."""
    if not most_folds(rows.outcome, clusters):
        kind, found = _rarer_class(rows, clusters)
        raise InputError(f"Too few {kind}: {found}. A nested search needs at least {LEAST_TO_TUNE + 1}.")


def _check_fold_count(rows: Cohort, clusters: np.ndarray, wanted: int) -> None:
    if wanted > MOST_FOLDS:
        raise InputError(f"`folds` can be at most {MOST_FOLDS}. For a steadier estimate, use `repeats`.")
    allowed = most_folds(rows.outcome, clusters)
    if wanted > allowed or allowed - -(-allowed // wanted) < LEAST_TO_TUNE:
        kind, found = _rarer_class(rows, clusters)
        raise InputError(
            f"Too few {kind} for {wanted} folds: {found}. The data allow {allowed} folds: set `folds: {allowed}`."
        )


def _rarer_class(rows: Cohort, clusters: np.ndarray) -> tuple[str, str]:
    """Its name, and a clause that says how rare it is."""
    cases, controls = class_clusters(rows.outcome, clusters)
    kind = "cases" if cases <= controls else "controls"
    return kind, f"the development rows have {kind} in {counted(min(cases, controls), _unit(rows))}"


def _check_split(name: str, held: np.ndarray, usable: int) -> None:
    cases = int(held.sum())
    if not 0 < cases < len(held):
        raise InputError(
            f"{name} has {counted(cases, 'case')} and {counted(len(held) - cases, 'control')}, and needs both. "
            "Change `folds` or `holdout`."
        )
    if usable < LEAST_TO_TUNE:
        raise InputError(
            f"{name} leaves under {LEAST_TO_TUNE} cases or controls to train on. Change `folds` or `holdout`."
        )


def _unit(rows: Cohort) -> str:
    return "matched set" if rows.rows["matched_set"].notna().any() else "patient"
