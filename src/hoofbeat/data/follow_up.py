"""Leaves out those who were lost before the horizon, and weights the others to stand for them."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from hoofbeat.censoring import Censoring
from hoofbeat.cohort import Account, Cohort, Features, Note
from hoofbeat.errors import InputError, TooFewNewPatients
from hoofbeat.study.schema import Study

LOST = "lost to follow-up before the horizon"
_LEAST_CHANCE = 0.1
"""Of being followed to the horizon. Below it, each of the few who are would stand for more than ten."""
_FEWEST_FOLLOWED = 10
_FEWEST_FOR_OWN_ESTIMATE = 50
_MOST_LEVELS = 12
_MOST_CODES, _MOST_CODE_CELLS = 100, 4_000_000


def without_lost(cohort: Cohort, study: Study, are_new: bool = False) -> Cohort:
    """A site where too few are followed stops a training. Among rows that `are_new` to a model, it is left out.

    Choose the rows first: weights from all patients are wrong for the latest, who have been followed for less long.
    """
    if not (lost := cohort.rows["lost"].to_numpy()).any():
        return cohort
    holdout = None if are_new else study.search.holdout
    censoring = _censoring(cohort, study, holdout.since if holdout else None)
    too_early, reasons = _too_few_followed(cohort, censoring)
    if reasons and not are_new:
        fix = "Shorten the horizon and check its unit, or leave out those who entered too late."
        raise InputError(f"{reasons[0]} {fix}")
    if too_early.all():
        raise TooFewNewPatients(f"{reasons[0]} Only those new to the model count. Check the horizon's unit, or wait.")
    followed = np.flatnonzero(~(lost := lost | too_early))
    kept, left = cohort.take(followed), Cohort(Features(cohort.features.dense), (), cohort.rows).take(lost)
    note = Note(
        f"Left out: {LOST}. The others are weighted to stand for them.", count=int(lost.sum()), repeats_account=True
    )
    return replace(
        kept,
        rows=kept.rows.assign(weight=censoring.weights(followed), entrant=followed),
        censoring=censoring,
        lost=replace(left, rows=left.rows.assign(entrant=np.flatnonzero(lost))),
        flow=cohort.flow_to("Not lost to follow-up", kept.rows),
        notes=(*cohort.notes, note, *_not_judged(reasons)),
        accounts=_accounts_without(cohort, lost),
    )


def weigh_known(cohort: Cohort, study: Study, has_outcome: np.ndarray) -> tuple[Cohort, np.ndarray]:
    """As `without_lost` for some new rows, but all rows stay. Also returns which of them can be judged."""
    rows, lost = np.flatnonzero(has_outcome), cohort.rows["lost"].to_numpy()
    if not lost[rows].any():
        return cohort, has_outcome
    entrants = cohort.take(rows)
    censoring = _censoring(entrants, study)
    too_early, reasons = _too_few_followed(entrants, censoring)
    followed, notes = np.flatnonzero(~lost[rows] & ~too_early), _not_judged(reasons)
    weight, judged = cohort.rows["weight"].to_numpy(float, copy=True), np.zeros_like(has_outcome)
    weight[rows[followed]], judged[rows[followed]] = censoring.weights(followed), True
    if count := int((lost[rows] & ~too_early).sum()):
        notes.append(Note(f"Not judged: {LOST}. The others are weighted to stand for them.", count=count))
    return replace(cohort, rows=cohort.rows.assign(weight=weight)).with_notes(*notes), judged


def _not_judged(reasons: list[str]) -> list[Note]:
    return [Note(f"{reason} So they cannot be judged yet.", "warning") for reason in reasons]


def _accounts_without(cohort: Cohort, lost: np.ndarray) -> tuple[Account, ...]:
    if "extract" in cohort.rows:
        counts = np.bincount(cohort.rows["extract"][lost], minlength=len(cohort.accounts))
    else:  # dated records account for the rows of `people` and then, if one has several, for the people
        counts = np.zeros(len(cohort.accounts), dtype=int)
        counts[max(at for at, account in enumerate(cohort.accounts[:2]) if account.source == "people")] = lost.sum()
    return tuple(account.without(n, LOST) for account, n in zip(cohort.accounts, counts, strict=True))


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
    is_own = (rows["role"] == "development").to_numpy()  # so that another site's labels change nothing in a model
    for _, column in dense.select_dtypes("category").items():
        common = (column[is_own] if is_own.any() else column).value_counts().head(_MOST_LEVELS)
        traits += [(column == label).to_numpy(np.float32)[:, None] for label in common.index[common > 0]]
    if (codes := cohort.features.codes) is not None and (most := min(_MOST_CODES, _MOST_CODE_CELLS // len(rows))):
        people = (codes[is_own] if is_own.any() and not is_own.all() else codes).count_nonzero(axis=0)
        traits.append(codes[:, np.argsort(-people, kind="stable")[:most]].astype(np.float32).toarray())
    time, lost, weight = (rows[name].to_numpy() for name in ("follow_up", "lost", "weight"))
    return Censoring(time, lost, stratum, weight, np.hstack(traits), rows["population_weight"].to_numpy(float))


def _too_few_followed(cohort: Cohort, censoring: Censoring) -> tuple[np.ndarray, list[str]]:
    """The rows of the strata that cannot be weighted, and a sentence for each."""
    too_early, reasons = np.zeros(len(cohort), dtype=bool), []
    for stratum, rows in cohort.rows.groupby(censoring.stratum).indices.items():
        chance, reached = censoring.chance_of_reaching_horizon(rows), (censoring.time[rows] >= 1).sum()
        if chance < _LEAST_CHANCE or (reached < _FEWEST_FOLLOWED and chance < 0.5):
            sites = cohort.rows["site"].iloc[rows].unique()
            where = f" at {sites[0]}" if len(sites) == 1 else " at the smallest sites"
            where = where * (cohort.rows["site"].nunique() > 1) + " in the held-out period" * int(stratum % 3 == 1)
            too_early[rows] = True
            reasons.append(
                f"Too few patients{where} are followed to the horizon: it takes {_FEWEST_FOLLOWED}, and"
                f" {_LEAST_CHANCE:.0%} of those who have no event before it."
            )
    return too_early, reasons
