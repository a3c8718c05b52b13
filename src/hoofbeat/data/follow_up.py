"""Leaves out those who were lost before the horizon, and weights the others to stand for them."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from hoofbeat.censoring import Censoring
from hoofbeat.cohort import Cohort, Note
from hoofbeat.errors import InputError
from hoofbeat.study.schema import Study

LOST = "lost to follow-up before the horizon"
_LEAST_CHANCE = 0.1
"""Of being followed to the horizon. Below it, each of the few who are would stand for more than ten."""
_FEWEST_FOLLOWED = 10
_FEWEST_FOR_OWN_ESTIMATE = 50
_MOST_LEVELS = 12


def without_lost(cohort: Cohort, study: Study, accounts: Sequence[int] | np.ndarray) -> Cohort:
    """`accounts` says which of the cohort's accounts each of the lost rows is in."""
    lost = cohort.rows["lost"].to_numpy()
    if not lost.any():
        return cohort
    censoring = _censoring(cohort, study, holdout.since if (holdout := study.search.holdout) else None)
    if reason := _too_few_followed(cohort, censoring):
        raise InputError(f"{reason} Shorten the horizon and check its unit, or leave out those who entered too late.")
    followed = np.flatnonzero(~lost)
    kept, counts = cohort.take(followed), np.bincount(accounts, minlength=len(cohort.accounts))
    note = Note(
        f"Left out: {LOST}. The others are weighted to stand for them.", count=int(lost.sum()), repeats_account=True
    )
    return replace(
        kept,
        rows=kept.rows.assign(weight=censoring.weights(followed), entrant=followed),
        censoring=censoring,
        flow=cohort.flow_to("Not lost to follow-up", kept.rows),
        notes=(*cohort.notes, note),
        accounts=tuple(account.without(n, LOST) for account, n in zip(cohort.accounts, counts, strict=True)),
    )


def weigh_known(cohort: Cohort, study: Study, has_outcome: np.ndarray) -> tuple[Cohort, np.ndarray]:
    """For new rows, of which the lost still count for drift. Returns which rows can be judged."""
    rows, lost = np.flatnonzero(has_outcome), cohort.rows["lost"].to_numpy()
    if not lost[rows].any():
        return cohort, has_outcome
    entrants = cohort.take(rows)
    censoring, followed = _censoring(entrants, study), np.flatnonzero(~lost[rows])
    if reason := _too_few_followed(entrants, censoring):
        note = Note(f"{reason} So performance cannot be measured yet.", "warning")
        return cohort.with_notes(note), np.zeros_like(has_outcome)
    weight = cohort.rows["weight"].to_numpy(float, copy=True)
    weight[rows[followed]] = censoring.weights(followed)
    note = Note(f"Not judged: {LOST}. The others are weighted to stand for them.", count=int(lost[rows].sum()))
    return replace(cohort, rows=cohort.rows.assign(weight=weight)).with_notes(note), has_outcome & ~lost


def _censoring(cohort: Cohort, study: Study, held_out_since: date | None = None) -> Censoring:
    """Each site has its own estimate, but for small development sites. So has a later period that is held out."""
    rows, (site, names) = cohort.rows, pd.factorize(cohort.rows["site"])
    is_pooled = (np.bincount(site) < _FEWEST_FOR_OWN_ESTIMATE) & ~names.isin(study.untrained_sites)
    stratum = 3 * np.where(is_pooled[site], len(names), site)
    if held_out_since:
        stratum += ((rows["role"] == "development") & (rows["date"] >= pd.Timestamp(held_out_since))).to_numpy()
    stratum[(rows["role"] == "comparator").to_numpy()] = 2
    dense = cohort.features.dense
    traits = [dense.select_dtypes("number").to_numpy(np.float32)]
    for _, column in dense.select_dtypes("category").items():
        # Only development's labels, so that another site's change nothing.
        common = column[(rows["role"] == "development").to_numpy()].value_counts().head(_MOST_LEVELS)
        traits += [(column == label).to_numpy(np.float32)[:, None] for label in common.index[common > 0]]
    time, lost, weight = (rows[name].to_numpy() for name in ("follow_up", "lost", "weight"))
    return Censoring(time, lost, stratum, weight, np.hstack(traits), rows["population_weight"].to_numpy(float))


def _too_few_followed(cohort: Cohort, censoring: Censoring) -> str | None:
    for stratum, rows in cohort.rows.groupby(censoring.stratum).indices.items():
        chance, reached = censoring.chance_of_reaching_horizon(rows), (censoring.time[rows] >= 1).sum()
        if chance < _LEAST_CHANCE or (reached < _FEWEST_FOLLOWED and chance < 0.5):
            sites = cohort.rows["site"].iloc[rows].unique()
            where = f" at {sites[0]}" if len(sites) == 1 else " at the smallest sites"
            where = where * (cohort.rows["site"].nunique() > 1) + " in the held-out period" * int(stratum % 3 == 1)
            return (
                f"Too few patients{where} are followed to the horizon: it takes {_FEWEST_FOLLOWED}, and"
                f" {_LEAST_CHANCE:.0%} of those who have no event before it."
            )
    return None
