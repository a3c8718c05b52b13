"""What happens at the threshold: the confusion matrix and the measures that come from it."""

from dataclasses import replace

import numpy as np

from hoofbeat.validation.estimates import Estimate, undefined, wald
from hoofbeat.validation.scored import Scored

NO_CASES, NO_CONTROLS = "there are no cases", "there are no controls"
NONE_FLAGGED, ALL_FLAGGED = "no row reaches the threshold", "every row reaches the threshold"


def confusion(scored: Scored) -> dict[str, float]:
    """The four counts, unweighted, as a mean over repeats."""
    case, flagged = scored.outcome, scored.flagged
    cells = {"tp": case & flagged, "fn": case & ~flagged, "fp": ~case & flagged, "tn": ~case & ~flagged}
    return {name: int(rows.sum()) / scored.repeats for name, rows in cells.items()}


def sensitivity(scored: Scored) -> Estimate:
    return scored.share(scored.flagged, scored.outcome, NO_CASES)


def specificity(scored: Scored) -> Estimate:
    return scored.share(~scored.flagged, ~scored.outcome, NO_CONTROLS)


def observed_risk(scored: Scored, among: np.ndarray | None = None, reason: str = "there are no rows") -> Estimate:
    """The share of cases in all rows, or in those under a mask. `reason` is for when there are none."""
    among = np.ones(len(scored), dtype=bool) if among is None else among
    return scored.share(scored.outcome, among, reason, of_class=True)


def threshold_measures(scored: Scored) -> dict[str, Estimate]:
    case, flagged = scored.outcome, scored.flagged
    jaccard = scored.share(case & flagged, case | flagged, f"{NO_CASES} and {NONE_FLAGGED}")
    return {
        "sensitivity": sensitivity(scored),
        "specificity": specificity(scored),
        "ppv": observed_risk(scored, flagged, NONE_FLAGGED),
        "npv": scored.share(~case, ~flagged, ALL_FLAGGED, of_class=True),
        "accuracy": scored.share(case == flagged, np.ones(len(scored), dtype=bool), "there are no rows"),
        "f1": jaccard.mapped(lambda share: 2 * share / (1 + share)),
        "mcc": _matthews(scored),
    }


def _matthews(scored: Scored) -> Estimate:
    """The correlation of outcome and flag, with a delta-method interval on Fisher's scale."""
    if scored.lacking or scored.flagged.all() or not scored.flagged.any():
        return undefined(scored.lacking or (ALL_FLAGGED if scored.flagged.any() else NONE_FLAGGED))
    centred = (column - scored.average(column) for column in (scored.outcome, scored.flagged))
    case, flagged = (column / np.sqrt(scored.average(column**2)) for column in centred)
    value, share = scored.average(case * flagged), scored.weight / scored.weight.sum()
    if abs(value) > 1 - 1e-12:
        return Estimate(float(np.sign(value)))
    influence = (case * flagged - value * (case**2 + flagged**2) / 2) * share / (1 - value**2)
    return replace(wald(np.arctanh(value), scored.variance(influence)).mapped(np.tanh), value=value)
