"""Leaves out those who were lost before the horizon, and weights the others to stand for them."""

from dataclasses import replace
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

from hoofbeat.censoring import Censoring
from hoofbeat.cohort import Cohort, Features, Note
from hoofbeat.errors import InputError, TooFewNewPatients
from hoofbeat.study.schema import Study

LOST = "lost to follow-up before the horizon"
_LEAST_CHANCE = 0.1
"""Of being followed to the horizon. Below it, each of the few who are would stand for more than ten."""
_FEWEST_FOLLOWED = 10
_FEWEST_FOR_OWN_ESTIMATE = 50
_MOST_LEVELS = 12
_MOST_CODES, _MOST_CODE_CELLS = 100, 4_000_000


class _Weighting(NamedTuple):
    censoring: Censoring
    followed: np.ndarray
    """The positions of the rows that can be judged: they are not lost, and their stratum can be weighted."""
    lost: int
    """How many were lost from those strata."""
    too_few: list[str]
    """A sentence for each stratum that cannot be weighted."""

    @property
    def warnings(self) -> list[Note]:
        return [Note(f"{reason} So they cannot be judged yet.", "warning") for reason in self.too_few]


def without_lost(cohort: Cohort, study: Study, are_new: bool = False) -> Cohort:
    """A site where too few are followed stops a training. Among rows that `are_new` to a model, it is left out.

    Choose the rows first: weights from all patients are wrong for the latest, who have been followed for less long.
    """
    if not cohort.rows["lost"].any():
        return cohort
    holdout = None if are_new else study.search.holdout
    found = _weigh(cohort, study, holdout.since if holdout else None)
    if found.too_few and not are_new:
        fix = "Shorten the horizon and check its unit, or leave out those who entered too late."
        raise InputError(f"{found.too_few[0]} {fix}")
    if not len(followed := found.followed):
        fix = "Only those new to the model count. Check the horizon's unit, or wait."
        raise TooFewNewPatients(f"{found.too_few[0]} {fix}")
    lost = np.delete(np.arange(len(cohort)), followed)
    kept, left = cohort.take(followed), Cohort(Features(cohort.features.dense), (), cohort.rows).take(lost)
    note = Note(f"Left out: {LOST}. The others are weighted to stand for them.", count=len(lost), repeats_account=True)
    counts = left.rows["account"].value_counts()
    return replace(
        kept,
        rows=kept.rows.assign(weight=found.censoring.weights(followed), entrant=followed),
        censoring=found.censoring,
        lost=replace(left, rows=left.rows.assign(entrant=lost)),
        flow=cohort.flow_to("Not lost to follow-up", kept.rows),
        notes=(*cohort.notes, note, *found.warnings),
        accounts=tuple(account.without(counts.get(at, 0), LOST) for at, account in enumerate(cohort.accounts)),
    )


def weigh_known(cohort: Cohort, study: Study, has_outcome: np.ndarray) -> tuple[Cohort, np.ndarray]:
    """As `without_lost` for some new rows, but all rows stay. Also returns which of them can be judged."""
    if not cohort.rows["lost"].to_numpy()[has_outcome].any():
        return cohort, has_outcome
    found = _weigh(cohort.take(has_outcome), study)
    rows, notes = np.flatnonzero(has_outcome)[found.followed], found.warnings
    weight, judged = cohort.rows["weight"].to_numpy(float, copy=True), np.zeros_like(has_outcome)
    weight[rows], judged[rows] = found.censoring.weights(found.followed), True
    if found.lost:
        notes.append(Note(f"Not judged: {LOST}. The others are weighted to stand for them.", count=found.lost))
    return replace(cohort, rows=cohort.rows.assign(weight=weight)).with_notes(*notes), judged


def _weigh(cohort: Cohort, study: Study, held_out_since: date | None = None) -> _Weighting:
    """Each site is a stratum, but for small development sites. So are comparators, and a period that is held out."""
    rows, (site, names) = cohort.rows, pd.factorize(cohort.rows["site"])
    is_pooled = (np.bincount(site) < _FEWEST_FOR_OWN_ESTIMATE) & ~names.isin(study.untrained_sites)
    group = np.where(rows["role"] == "comparator", -1, np.where(is_pooled[site], len(names), site))
    is_held_out = np.zeros(len(rows), dtype=bool)
    if held_out_since:
        is_held_out = ((rows["role"] == "development") & (rows["date"] >= pd.Timestamp(held_out_since))).to_numpy()
    strata = rows.groupby([group, is_held_out])
    time, lost, weight, stands_for = (
        rows[name].to_numpy() for name in ("follow_up", "lost", "weight", "population_weight")
    )
    censoring = Censoring(time, lost, strata.ngroup().to_numpy(), weight, _traits(cohort), stands_for.astype(float))

    can_weigh, too_few = np.ones(len(rows), dtype=bool), []
    for own in strata.indices.values():
        chance, reached = censoring.chance_of_reaching_horizon(own), (time[own] >= 1).sum()
        if chance < _LEAST_CHANCE or (reached < _FEWEST_FOLLOWED and chance < 0.5):
            can_weigh[own], sites = False, names[np.unique(site[own])]
            where = f" at {sites[0] if len(sites) == 1 else 'the smallest sites'}" * (len(names) > 1)
            where += " in the held-out period" * bool(is_held_out[own[0]])
            too_few.append(
                f"Too few patients{where} are followed to the horizon: it takes {_FEWEST_FOLLOWED}, and"
                f" {_LEAST_CHANCE:.0%} of those who have no event before it."
            )
    return _Weighting(censoring, np.flatnonzero(can_weigh & ~lost), int((can_weigh & lost).sum()), too_few)


def _traits(cohort: Cohort) -> np.ndarray:
    """What may say who is lost: the numbers, and the commonest categories and codes."""
    dense, rows = cohort.features.dense, cohort.rows
    traits = [dense.select_dtypes("number").to_numpy(np.float32)]
    is_own = (rows["role"] == "development").to_numpy()  # so that another site's labels change nothing in a model
    for _, column in dense.select_dtypes("category").items():
        common = (column[is_own] if is_own.any() else column).value_counts().head(_MOST_LEVELS)
        traits += [(column == label).to_numpy(np.float32)[:, None] for label in common.index[common > 0]]
    if (codes := cohort.features.codes) is not None and (most := min(_MOST_CODES, _MOST_CODE_CELLS // len(rows))):
        people = (codes[is_own] if is_own.any() and not is_own.all() else codes).count_nonzero(axis=0)
        traits.append(codes[:, np.argsort(-people, kind="stable")[:most]].astype(np.float32).toarray())
    return np.hstack(traits)
