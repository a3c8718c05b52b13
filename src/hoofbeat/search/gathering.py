"""Joins the results of all splits into tables of predictions and candidates."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort, Note
from hoofbeat.errors import counted
from hoofbeat.search.candidates import FittedCandidate
from hoofbeat.search.feasibility import full_enough
from hoofbeat.search.procedure import TrainingResult, pairs
from hoofbeat.search.results import MODEL, STACK, Candidate, Kind, SearchResult, SplitResult
from hoofbeat.search.splits import Split
from hoofbeat.study.recipe import Recipe

_MOST_NAMES_IN_A_NOTE = 12
_KINDS: dict[str, Kind] = {MODEL: "model", STACK: "stack"}


def gather_result(
    development: Cohort,
    recipe: Recipe,
    splits: Sequence[Split],
    results: Sequence[TrainingResult],
    final: TrainingResult,
    seconds: float,
) -> SearchResult:
    all_results, grid = [final, *results], pairs(recipe)
    failures = {name: reason for result in all_results for name, reason in result.failures.items()}
    complete = [name for name in final.candidates if all(name in result.candidates for result in all_results)]
    candidates = [_candidate(name, final.candidates[name], name in grid) for name in complete]
    for name, reason in failures.items():
        candidates.append(Candidate(name, "pair", grid[name][0].name, grid[name][1].name, {}, 0, (), reason))
    pair_names = [name for name in complete if name in grid]
    return SearchResult(
        model=final.candidates[MODEL].model,
        baselines={c.name: final.candidates[c.name].model for c in candidates if c.kind == "baseline"},
        candidates=tuple(candidates),
        predictions=_predictions(splits, results, complete),
        splits=tuple(_split_result(*both, complete, pair_names) for both in zip(splits, results, strict=True)),
        development_risk=final.candidates[MODEL].inner_risk,
        notes=(*_data_notes(development, recipe, final, pair_names), *_run_notes(all_results, failures)),
        seconds=seconds,
    )


def _candidate(name: str, fitted: FittedCandidate, is_pair: bool) -> Candidate:
    first, *others = fitted.model.members
    learner = STACK if name == STACK or any(member.name != first.name for member in others) else first.learner
    kind = _KINDS.get(name, "pair" if is_pair else "baseline")
    return Candidate(name, kind, first.selector, learner, fitted.settings, fitted.trials, fitted.features)


def _predictions(splits: Sequence[Split], results: Sequence[TrainingResult], names: Sequence[str]) -> pd.DataFrame:
    tables = [
        pd.DataFrame(
            {
                "scheme": split.scheme,
                "repeat": split.repeat,
                "fold": split.fold,
                "row": np.tile(split.test, len(names)),
                "candidate": pd.Series(names).repeat(len(split.test)).array,
                "risk": np.concatenate([result.candidates[name].outer_risk for name in names]),
            }
        )
        for split, result in zip(splits, results, strict=True)
    ]
    empty = pd.DataFrame(columns=["scheme", "repeat", "fold", "row", "candidate", "risk"])
    return pd.concat(tables, ignore_index=True) if tables else empty


def _split_result(split: Split, result: TrainingResult, names: Sequence[str], pair_names: Sequence[str]) -> SplitResult:
    fitted, best_of_learner = result.candidates, dict[str, str]()
    for name in sorted(pair_names, key=lambda name: fitted[name].losses.mean()):
        best_of_learner.setdefault(fitted[name].model.members[0].learner, name)
    return SplitResult(
        split,
        fitted[MODEL].model,
        candidates={name: fitted[name].model for name in best_of_learner.values()},
        features={name: fitted[name].features for name in names},
        thresholds={name: fitted[name].model.threshold for name in names},
        inner_risk=fitted[MODEL].inner_risk,
    )


def _data_notes(
    development: Cohort, recipe: Recipe, final: TrainingResult, pair_names: Sequence[str]
) -> Iterator[Note]:
    if too_empty := int((~full_enough(development.features, recipe.max_missing.row)).sum()):
        limit = f"{recipe.max_missing.row:.0%}"
        yield Note(f"Rows with over {limit} missing were not trained on, but are still scored", count=too_empty)
    usable = set(final.candidates[pair_names[0]].model.inputs) if pair_names else set(development.features.names)
    if unused := [name for name in development.features.dense if name not in usable]:
        limit = f"over {recipe.max_missing.column:.0%} missing" if recipe.max_missing.column else "all but empty"
        named = ", ".join(map(str, unused[:_MOST_NAMES_IN_A_NOTE])) + "..." * (len(unused) > _MOST_NAMES_IN_A_NOTE)
        yield Note(f"Left out of the final fit as constant or {limit}: {counted(len(unused), 'variable')} ({named})")
    if rare := sum(name not in usable for name in development.features.code_names):
        yield Note(f"Left out of the final fit as too rare: {counted(rare, 'code')}")


def _run_notes(results: Sequence[TrainingResult], failures: dict[str, str]) -> Iterator[Note]:
    for text, count in Counter(note for result in results for note in result.notes).items():
        yield Note(f"{text.rstrip('.')} (in {count} of {len(results)} training sets)", "warning")
    for name, reason in failures.items():
        yield Note(f"{name} failed and is not ranked: {reason}", "warning")
    if resumed := sum(result.resumed for result in results):
        yield Note(f"Resumed: {resumed} of {len(results)} training sets were already finished")
