"""Turns the outcomes of all splits into tables of predictions and candidates."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort, Note
from hoofbeat.errors import counted
from hoofbeat.search.candidates import Entry
from hoofbeat.search.feasibility import full_enough
from hoofbeat.search.procedure import Outcome, pairs
from hoofbeat.search.results import MODEL, STACK, Candidate, Kind, SearchResult, SplitResult
from hoofbeat.search.splits import Split
from hoofbeat.study.recipe import Recipe

_MOST_NAMES_IN_A_NOTE = 12
_KINDS: dict[str, Kind] = {MODEL: "model", STACK: "stack"}


def gather_result(
    development: Cohort,
    recipe: Recipe,
    splits: Sequence[Split],
    outcomes: Sequence[Outcome],
    final: Outcome,
    seconds: float,
) -> SearchResult:
    every, grid = [final, *outcomes], pairs(recipe)
    failures = {name: reason for outcome in every for name, reason in outcome.failures.items()}
    complete = [name for name in final.entries if all(name in outcome.entries for outcome in every)]
    candidates = [_candidate(name, final.entries[name], name in grid) for name in complete]
    for name, reason in failures.items():
        candidates.append(Candidate(name, "pair", grid[name][0].name, grid[name][1].name, {}, 0, (), reason))
    paired = [name for name in complete if name in grid]
    return SearchResult(
        model=final.entries[MODEL].model,
        baselines={c.name: final.entries[c.name].model for c in candidates if c.kind == "baseline"},
        candidates=tuple(candidates),
        predictions=_predictions(splits, outcomes, complete),
        splits=tuple(_split_result(*both, complete, paired) for both in zip(splits, outcomes, strict=True)),
        development_risk=final.entries[MODEL].inner_risk,
        notes=(*_data_notes(development, recipe, final, paired), *_run_notes(every, failures)),
        seconds=seconds,
    )


def _candidate(name: str, entry: Entry, is_pair: bool) -> Candidate:
    first, stacked = entry.model.members[0], name == STACK or len(entry.model.members) > 1
    learner = STACK if stacked else first.learner
    kind = _KINDS.get(name, "pair" if is_pair else "baseline")
    return Candidate(name, kind, first.selector, learner, entry.settings, entry.trials, entry.features)


def _predictions(splits: Sequence[Split], outcomes: Sequence[Outcome], names: Sequence[str]) -> pd.DataFrame:
    tables = [
        pd.DataFrame(
            {
                "scheme": split.scheme,
                "repeat": split.repeat,
                "fold": split.fold,
                "row": np.tile(split.test, len(names)),
                "candidate": pd.Series(names).repeat(len(split.test)).array,
                "risk": np.concatenate([outcome.entries[name].outer_risk for name in names]),
            }
        )
        for split, outcome in zip(splits, outcomes, strict=True)
    ]
    empty = pd.DataFrame(columns=["scheme", "repeat", "fold", "row", "candidate", "risk"])
    return pd.concat(tables, ignore_index=True) if tables else empty


def _split_result(split: Split, outcome: Outcome, names: Sequence[str], paired: Sequence[str]) -> SplitResult:
    entries, best_of_learner = outcome.entries, dict[str, str]()
    for name in sorted(paired, key=lambda name: entries[name].losses.mean()):
        best_of_learner.setdefault(entries[name].model.members[0].learner, name)
    return SplitResult(
        split,
        entries[MODEL].model,
        candidates={name: entries[name].model for name in best_of_learner.values()},
        features={name: entries[name].features for name in names},
        thresholds={name: entries[name].model.threshold for name in names},
    )


def _data_notes(development: Cohort, recipe: Recipe, final: Outcome, paired: Sequence[str]) -> Iterator[Note]:
    if too_empty := int((~full_enough(development.features, recipe.max_missing.row)).sum()):
        limit = f"{recipe.max_missing.row:.0%}"
        yield Note(f"Rows with over {limit} missing were not trained on, but are still scored", count=too_empty)
    usable = set(final.entries[paired[0]].model.inputs) if paired else set(development.features.names)
    if unused := [name for name in development.features.dense if name not in usable]:
        limit = f"over {recipe.max_missing.column:.0%} missing" if recipe.max_missing.column else "all but empty"
        named = ", ".join(map(str, unused[:_MOST_NAMES_IN_A_NOTE])) + "..." * (len(unused) > _MOST_NAMES_IN_A_NOTE)
        yield Note(f"Left out of the final fit as constant or {limit}: {counted(len(unused), 'variable')} ({named})")
    if rare := sum(name not in usable for name in development.features.code_names):
        yield Note(f"Left out of the final fit as too rare: {counted(rare, 'code')}")


def _run_notes(outcomes: Sequence[Outcome], failures: dict[str, str]) -> Iterator[Note]:
    for text, count in Counter(note for outcome in outcomes for note in outcome.notes).items():
        yield Note(f"{text.rstrip('.')} (in {count} of {len(outcomes)} training sets)", "warning")
    for name, reason in failures.items():
        yield Note(f"{name} failed and is not ranked: {reason}", "warning")
    if resumed := sum(outcome.resumed for outcome in outcomes):
        yield Note(f"Resumed: {resumed} of {len(outcomes)} training sets were already finished")
