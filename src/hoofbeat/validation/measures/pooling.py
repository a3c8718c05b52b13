"""Sites' AUCs pooled by random effects, and the range to expect at a site not yet seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats
from scipy.optimize import brentq
from scipy.special import expit, logit

from hoofbeat.validation.estimates import Estimate, Z, undefined


@dataclass(frozen=True)
class Pooled:
    auc: Estimate
    new_site: Estimate
    """The same value, with the 95% prediction interval."""
    tau2: float | None = None
    """The variance between sites, on the logit scale."""
    sites: int = 0


def pool_aucs(aucs: Sequence[Estimate]) -> Pooled:
    """On the logit scale, with Paule and Mandel's variance between sites and Knapp and Hartung's interval."""
    usable = [_on_logit_scale(auc) for auc in aucs if auc.value is not None]
    if len(usable) < 2:
        too_few = undefined("fewer than two sites have both cases and controls")
        return Pooled(too_few, too_few)
    effect, variance = np.array(usable).T
    freedom = len(effect) - 1

    def fit(tau2: float) -> tuple[float, float, float]:
        weight = 1 / (variance + tau2)
        mean = weight @ effect / weight.sum()
        return mean, weight @ (effect - mean) ** 2, weight.sum()

    tau2 = brentq(lambda t: fit(t)[1] - freedom, 0, effect.var(ddof=1) + 1) if fit(0)[1] > freedom else 0.0
    mean, _, precision = fit(tau2)
    # Knapp and Hartung's factor is 1 whenever tau2 > 0. Below that it would claim more certainty than the sites hold.
    reaches = stats.t.ppf(0.975, freedom) * np.sqrt([1 / precision, 1 / precision + tau2])
    pooled, new_site = (Estimate(mean, mean - reach, mean + reach).mapped(expit) for reach in reaches)
    return Pooled(pooled, new_site, float(tau2), len(effect))


def _on_logit_scale(auc: Estimate) -> tuple[float, float]:
    """An AUC of 1 has no logit and no variance. Dropping the site would bias the pool, so its interval stands in."""
    value, se = auc.value or 0.0, auc.se
    if not se or not 0 < value < 1:
        low, high = auc.low or 0.0, auc.high or 0.0
        value, se = (low + high) / 2, (high - low) / (2 * Z)
    return logit(value), (se / (value * (1 - value))) ** 2
