"""Figures for the population that the model will be used in, whose share of cases may not be the sample's."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit, logit

from hoofbeat.validation.estimates import Estimate, undefined, wald
from hoofbeat.validation.measures import classification
from hoofbeat.validation.measures.by_band import likelihood_ratio
from hoofbeat.validation.scored import Scored


def shift_risk(risk: Any, from_share: float, to_share: float) -> Any:
    """Risks that assume one share of cases, moved by Bayes' rule to another.

    >>> round(float(shift_risk(0.9, from_share=0.5, to_share=0.1)), 6)
    0.5
    """
    return expit(logit(risk) + logit(to_share) - logit(from_share))


def predictive_values(scored: Scored, prevalence: float) -> dict[str, Estimate]:
    """PPV and NPV where `prevalence` of people are cases, with the intervals of their likelihood ratios."""
    if scored.lacking:
        return dict.fromkeys(("ppv", "npv"), undefined(scored.lacking))
    found = classification.sensitivity(scored.in_population())
    cleared = classification.specificity(scored.in_population())
    return {
        "ppv": _posterior(prevalence, found, cleared, classification.NONE_FLAGGED),
        "npv": _posterior(1 - prevalence, cleared, found, classification.ALL_FLAGGED),
    }


def net_benefit(scored: Scored, thresholds: Sequence[float], prevalence: float | None = None) -> list[Estimate]:
    """Cases found less the weighed cost of false alarms, for each person (Vickers 2006).

    With a prevalence, the risks must already assume it.
    """
    case = scored.outcome
    if prevalence is None:
        return [scored.mean((scored.risk >= cut) * np.where(case, 1, -cut / (1 - cut))) for cut in thresholds]
    if scored.lacking:
        return [undefined(scored.lacking)] * len(thresholds)
    gains = ((scored.risk >= cut) * np.where(case, 1, -cut / (1 - cut)) for cut in thresholds)
    return [wald(*_population_mean(scored, gain, prevalence)) for gain in gains]


def observed_over_expected_at(scored: Scored, prevalence: float) -> Estimate:
    """The prevalence, which is taken as known, over the mean risk in such a population. It needs both classes."""
    expected, variance = _population_mean(scored, scored.risk, prevalence)
    return wald(np.log(prevalence / expected), variance and variance / expected**2).mapped(np.exp)


def _population_mean(scored: Scored, values: np.ndarray, prevalence: float) -> tuple[float, float | None]:
    """And its variance, with the numbers of cases and of controls fixed by design."""
    case, weight = scored.outcome, scored.in_population().weight
    within_class = weight / np.where(case, weight[case].sum(), weight[~case].sum())
    values = values * np.where(case, prevalence, 1 - prevalence)
    by_class = np.bincount(case, within_class * values)
    return by_class.sum(), scored.variance(within_class * (values - by_class[case.astype(int)]))


def _posterior(prior: float, right: Estimate, other_right: Estimate, reason: str) -> Estimate:
    """The chance that a call is right, from how often each class is called correctly."""
    wrong = Estimate(1 - (other_right.value or 0), 1 - (other_right.high or 0), 1 - (other_right.low or 0))

    def chance(ratio: float) -> float:
        return prior * ratio / (prior * ratio + 1 - prior)

    if wrong.value:
        return likelihood_ratio(right, wrong).mapped(chance)
    return Estimate(1.0, chance((right.low or 0) / (wrong.high or 1)), 1.0) if right.value else undefined(reason)
