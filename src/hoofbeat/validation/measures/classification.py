"""What happens at the threshold: the confusion matrix and the measures that come from it."""

from dataclasses import replace

import numpy as np

from hoofbeat.validation.estimates import Estimate, undefined, wald
from hoofbeat.validation.scored import Scored

NO_CASES, NO_CONTROLS = "there are no cases", "there are no controls"
NONE_FLAGGED, ALL_FLAGGED = "no row reaches the threshold", "every row reaches the threshold"


def confusion(scored: Scored) -> dict[str, float]:
    """The four counts, as a mean over repeats."""
    case, flagged = scored.outcome, scored.flagged
    cells = {"tp": case & flagged, "fn": case & ~flagged, "fp": ~case & flagged, "tn": ~case & ~flagged}
    return {name: int(rows.sum()) / scored.repeats for name, rows in cells.items()}


def sensitivity(scored: Scored, *, weighted: bool = False) -> Estimate:
    return scored.share(scored.flagged, scored.outcome, NO_CASES, weighted=weighted)


def specificity(scored: Scored, *, weighted: bool = False) -> Estimate:
    return scored.share(~scored.flagged, ~scored.outcome, NO_CONTROLS, weighted=weighted)


def threshold_measures(scored: Scored) -> dict[str, Estimate]:
    case, flagged = scored.outcome, scored.flagged
    jaccard = scored.share(case & flagged, case | flagged, f"{NO_CASES} and {NONE_FLAGGED}")
    return {
        "sensitivity": sensitivity(scored),
        "specificity": specificity(scored),
        "ppv": scored.share(case, flagged, NONE_FLAGGED),
        "npv": scored.share(~case, ~flagged, ALL_FLAGGED),
        "accuracy": scored.share(case == flagged, np.ones(len(scored), dtype=bool), "there are no rows"),
        "f1": jaccard.mapped(lambda share: 2 * share / (1 + share)),
        "mcc": _matthews(scored),
    }


def _matthews(scored: Scored) -> Estimate:
    """The correlation of outcome and flag, with a delta-method interval on Fisher's scale."""
    if scored.lacking or scored.flagged.all() or not scored.flagged.any():
        return undefined(scored.lacking or (ALL_FLAGGED if scored.flagged.any() else NONE_FLAGGED))
    case, flagged = ((column - column.mean()) / column.std() for column in (scored.outcome, scored.flagged))
    value = float(np.mean(case * flagged))
    if abs(value) > 1 - 1e-12:
        return Estimate(float(np.sign(value)))
    influence = (case * flagged - value * (case**2 + flagged**2) / 2) / len(scored) / (1 - value**2)
    return replace(wald(np.arctanh(value), scored.variance(influence)).mapped(np.tanh), value=value)
