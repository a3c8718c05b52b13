"""What a band of risk says about the patients in it."""

from math import exp, hypot, log

import numpy as np

from hoofbeat.validation.estimates import Estimate, undefined
from hoofbeat.validation.measures.classification import NO_CASES, NO_CONTROLS, observed_risk
from hoofbeat.validation.scored import Scored

EMPTY = "no one is in the band"
KEYS = ("share", "share_of_cases", "share_of_controls", "observed_risk", "likelihood_ratio")


def band_measures(scored: Scored, within: np.ndarray) -> dict[str, Estimate]:
    """For the rows under the mask `within`. Of the band that rules out, `share_of_cases` is the cases missed."""
    of_cases = scored.share(within, scored.outcome, NO_CASES)
    of_controls = scored.share(within, ~scored.outcome, NO_CONTROLS)
    ratio = likelihood_ratio(of_cases, of_controls)
    share = scored.share(within, np.ones(len(scored), dtype=bool), "there are no rows")
    return dict(zip(KEYS, (share, of_cases, of_controls, observed_risk(scored, within, EMPTY), ratio), strict=True))


def likelihood_ratio(of_cases: Estimate, of_controls: Estimate) -> Estimate:
    """The ratio of two shares, with an interval from theirs (Zou and Donner 2008), so that it holds for few cases."""
    if of_cases.value is None or of_controls.value is None:
        return undefined(of_cases.reason or of_controls.reason or "")
    (cases, fewest_cases, most_cases), (controls, fewest_controls, most_controls) = (
        (share.value or 0, share.low or 0, share.high or 0) for share in (of_cases, of_controls)
    )
    if not controls:
        return undefined(f"it has no control, and is over {cases / most_controls:.3g}" if cases else EMPTY)
    if not cases:
        return Estimate(0.0, 0.0, most_cases / controls)
    down = hypot(log(cases / fewest_cases), log(most_controls / controls))
    up = hypot(log(most_cases / cases), log(controls / fewest_controls))
    return Estimate(ratio := cases / controls, ratio * exp(-down), ratio * exp(up))
