"""Sites' figures pooled by random effects, and the range to expect at a site not yet seen.

Each measure is pooled on the scale on which sites' true values are closest to normal (Snell 2018,
doi:10.1177/0962280217705678). Only what summary.json holds is used, so pooling results later gives the same figures.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import exp, log
from typing import Literal

import numpy as np
from scipy import stats
from scipy.optimize import brentq
from scipy.special import expit, logit

from hoofbeat.validation.estimates import Estimate, Z, undefined

LEFT_OUT, ALL_SITES = "Left-out sites", "All sites"
Role = Literal["left out in turn", "external", "development"]
_LARGEST_LOG = 700  # beyond it, exp overflows


@dataclass(frozen=True)
class SiteFigures:
    """What shared results say about one site that the model had not seen."""

    name: str
    role: Role
    measures: Mapping[str, Estimate]
    on_model_scale: bool = True
    """False for a left-out site of a study with a `prevalence`: its risks are not at the level that the model gives."""

    def figure(self, measure: str) -> Estimate:
        """As it enters a pool, or the reason why it does not."""
        if measure == "observed_over_expected" and not self.on_model_scale:
            return undefined("its risks are not at the study's prevalence")
        estimate = self.measures[measure]
        is_usable = estimate.value is None or SCALES[measure].effect(estimate)
        return estimate if is_usable else undefined("it has no usable interval")


@dataclass(frozen=True)
class Pooled:
    mean: Estimate
    new_site: Estimate
    """The same value, with the 95% prediction interval."""
    tau2: float | None = None
    """The variance between sites, on the measure's `Scale`."""
    sites: int = 0


@dataclass(frozen=True)
class Scale:
    name: str
    effect: Callable[[Estimate], tuple[float, float] | None]
    """An estimate's value and standard error on this scale, if it has both."""
    back: Callable[[float], float]


def _logit_effect(auc: Estimate) -> tuple[float, float] | None:
    """An AUC of 1 has no logit and no variance. Dropping the site would bias the pool, so its interval stands in."""
    value, se = auc.value or 0.0, auc.se
    if not se or not 0 < value < 1:
        low, high = auc.low or 0.0, auc.high or 0.0
        value, se = (low + high) / 2, (high - low) / (2 * Z)
    return (logit(value), se / (value * (1 - value))) if se > 0 else None


def _linear_effect(estimate: Estimate) -> tuple[float, float] | None:
    if estimate.value is None or estimate.low is None or estimate.high is None or estimate.low >= estimate.high:
        return None
    return estimate.value, (estimate.high - estimate.low) / (2 * Z)


def _log_effect(ratio: Estimate) -> tuple[float, float] | None:
    return _linear_effect(ratio.mapped(log)) if ratio.above(0) else None


SCALES = {
    "auc": Scale("logit", _logit_effect, expit),
    "calibration_slope": Scale("linear", _linear_effect, float),
    "observed_over_expected": Scale("log", _log_effect, lambda value: exp(min(value, _LARGEST_LOG))),
}
Pools = dict[str, Pooled]
"""One for each measure of `SCALES`."""


def pool_sites(sites: Sequence[SiteFigures]) -> Pools:
    """Empty if no measure is known at two sites."""
    pools = {measure: pool_estimates((site.figure(measure) for site in sites), measure) for measure in SCALES}
    return pools if any(pool.sites for pool in pools.values()) else {}


def pool_estimates(estimates: Iterable[Estimate], measure: str) -> Pooled:
    """With Paule and Mandel's variance between sites, and Knapp and Hartung's interval."""
    scale = SCALES[measure]
    # Sorted, so that not even the last digit depends on the sites' order.
    usable = sorted(filter(None, (scale.effect(each) for each in estimates if each.value is not None)))
    if len(usable) < 2:
        too_few = undefined("it is known at fewer than two sites")
        return Pooled(too_few, too_few)
    effect, se = np.array(usable).T
    freedom = len(effect) - 1

    def fit(tau2: float) -> tuple[float, float, float]:
        weight = 1 / (se**2 + tau2)
        mean = weight @ effect / weight.sum()
        return mean, weight @ (effect - mean) ** 2, weight.sum()

    tau2 = brentq(lambda t: fit(t)[1] - freedom, 0, effect.var(ddof=1) + 1) if fit(0)[1] > freedom else 0.0
    mean, _, precision = fit(tau2)
    # Knapp and Hartung's factor is 1 whenever tau2 > 0. Below that it would claim more certainty than the sites hold.
    reaches = stats.t.ppf(0.975, freedom) * np.sqrt([1 / precision, 1 / precision + tau2])
    pooled, new_site = (Estimate(mean, mean - reach, mean + reach).mapped(scale.back) for reach in reaches)
    return Pooled(pooled, new_site, float(tau2), len(effect))
