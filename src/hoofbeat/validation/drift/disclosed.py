"""What a drift page may show: shares of bins and of groups that are large enough for the disclosure policy."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from hoofbeat.privacy.policy import DisclosurePolicy, rounded_value
from hoofbeat.validation.drift.bins import Distribution, hide_small
from hoofbeat.validation.measures.classification import observed_risk
from hoofbeat.validation.scored import Scored

_MOST_HIDDEN, _MOST_HIDDEN_IN_RANGES = 0.15, 0.03
"""Bins are joined until the small ones can hold at most this share. Joining loses little among many ranges."""


def disclosed_shares(
    reference: Distribution, current: np.ndarray, policy: DisclosurePolicy, words: Mapping[str, str] | None = None
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The bins' labels, and each side's shares. The last bin is the missing values, and 0 stands for a small count."""
    cuts, levels = list(reference.cuts), list(reference.levels or ())
    counts = np.array([reference.counts, current])
    while (cuts or levels) and (index := _bin_to_join(counts, bool(levels), policy)) is not None:
        if reference.sole_value is not None:  # its upper cut alone would make no sense
            index = len(cuts) - 1
        # A range joins the next one, and a category joins "other".
        into = len(levels) if levels else index + 1
        del (levels or cuts)[index]
        counts[:, into] += counts[:, index]
        counts = np.delete(counts, index, axis=1)
    bins = Distribution(cuts=tuple(cuts), levels=None if reference.levels is None else tuple(levels))
    return bins.labels(words), _shares(counts[0], policy), _shares(counts[1], policy)


def _bin_to_join(counts: np.ndarray, are_categories: bool, policy: DisclosurePolicy) -> int | None:
    """It treats an empty bin as any other small one, so the choice gives no small count away."""
    is_small = policy.is_small(counts[:, :-1])
    if are_categories and is_small[0, :-1].any():  # in a profile made under a laxer policy; its name must not show
        return int(is_small[0].argmax())
    most_hidden = _MOST_HIDDEN
    if not are_categories and is_small.shape[1] > 3:  # rounding would distort a range that is only just large enough
        is_small, most_hidden = policy.is_small(counts[:, :-1] / 2), _MOST_HIDDEN_IN_RANGES
    for side, small in zip(counts, is_small, strict=True):
        measured = hide_small(side, policy)[:-1].sum()
        if measured and small.sum() * (policy.smallest_count - 1) > most_hidden * measured:
            if are_categories and not small[:-1].any():
                return int(counts[0, :-2].argmin())
            return min(int(small.argmax()), len(small) - 2)
    return None


def _shares(counts: np.ndarray, policy: DisclosurePolicy) -> np.ndarray:
    shown = hide_small(counts, policy)
    if not shown.any():
        return np.full(len(shown), np.nan)
    missing = shown[-1] / shown.sum()
    # Hidden patients are spread over the other bins, since in the largest they would look like a change.
    kept = np.where(shown[:-1] > 0, counts[:-1], 0)
    spread = kept * shown[:-1].sum() / max(kept.sum(), 1)
    # Exact counts of a category and of a code within it would give their difference away.
    rounded = np.array([policy.rounded_count(count) for count in spread])
    return np.append(rounded / max(rounded.sum(), 1) * (1 - missing), missing)


def disclosed_calibration(scored: Scored, policy: DisclosurePolicy) -> pd.DataFrame:
    """Mean risk and share of cases in tenths of risk, joined until no group has too few cases or controls."""

    def is_enough(rows: np.ndarray) -> bool:
        return not policy.is_small(
            min(scored.clusters_among(rows & kind) for kind in (scored.outcome, ~scored.outcome))
        )

    groups, left = [], np.ones(len(scored), dtype=bool)
    for decile in scored.quantile(scored.risk, np.arange(1, 11) / 10) if len(scored) else ():
        group = left & (scored.risk <= decile)
        if is_enough(group) and (is_enough(left & ~group) or not (left & ~group).any()):
            share = observed_risk(scored, group)
            groups.append([scored.take(group).average(scored.risk[group]), share.value, share.low, share.high])
            left &= ~group
    # An exact share would give away the size of its group.
    return pd.DataFrame(groups, columns=["predicted", "observed", "low", "high"]).map(rounded_value, digits=2)
