"""The smallest sample for validating a model of a binary outcome (Riley and others, Statistics in Medicine 2021)."""

from math import asinh, ceil, sqrt

import numpy as np
from scipy.special import entr, expit, logit, ndtri

from hoofbeat.validation.scored import Scored

WIDTHS = {"observed_over_expected": 0.2, "calibration_slope": 0.2, "auc": 0.1, "net_benefit": 0.2}
"""Of the 95% intervals, as Riley advises. Net benefit is standardised: divided by the prevalence."""
_Z = 1.96


def validation_sizes(
    prevalence: float,
    auc: float,
    risk: np.ndarray | None = None,
    threshold: float | None = None,
    weight: np.ndarray | None = None,
) -> dict[str, int]:
    """The patients that each measure needs for an interval of its `WIDTHS`. The largest is the minimum size.

    The model is taken to be well calibrated. `risk` has its risks in some patients, and `weight` their weights.
    Without them, the risks are those of `binormal_risks`.

    >>> validation_sizes(prevalence=0.5, auc=0.8)["auc"]
    302
    """
    if risk is None:
        risk, weight = binormal_risks(prevalence, auc)
    else:
        risk, weight = risk.clip(1e-9, 1 - 1e-9), np.ones(len(risk)) if weight is None else weight
    weight, variance = weight / weight.sum(), {name: (width / 2 / _Z) ** 2 for name, width in WIDTHS.items()}
    information, log_odds = weight * risk * (1 - risk), logit(risk)
    of_slope = information @ (log_odds - np.average(log_odds, weights=information)) ** 2
    # Newcombe's variance of the AUC, set equal to the one that is wanted, is a quadratic in the size.
    growth = (1 - auc) / (2 - auc) + auc / (1 + auc)
    a = variance["auc"] * prevalence * (1 - prevalence) / (auc * (1 - auc))
    sizes = {
        "observed_over_expected": (1 - prevalence)
        / prevalence
        / (asinh(WIDTHS["observed_over_expected"] / 2) / _Z) ** 2,
        "calibration_slope": 1 / (variance["calibration_slope"] * max(of_slope, 1e-9)),
        "auc": (growth / 2 + sqrt(growth**2 / 4 + 4 * a * (1 - growth))) / (2 * a),
    }
    if threshold is not None:
        found, alarms = (np.average(risk >= threshold, weights=weight * side) for side in (risk, 1 - risk))
        cost = (1 - prevalence) / prevalence * threshold / (1 - threshold)
        of_controls = alarms * (1 - alarms) / (1 - prevalence) + alarms**2 / (prevalence * (1 - prevalence) ** 2)
        sizes["net_benefit"] = (found * (1 - found) / prevalence + cost**2 * of_controls) / variance["net_benefit"]
    return {name: ceil(size) for name, size in sizes.items()}


def sizes_for(scored: Scored, auc: float | None, threshold: float) -> dict[str, int]:
    """For patients like these. Empty without an AUC, as where all are cases or all are controls."""
    if auc is None:
        return {}
    auc = min(max(auc, 0.5), 0.95)  # an AUC of 1 in a few patients would promise that a few are enough
    return validation_sizes(scored.average(scored.outcome), auc, scored.risk, min(threshold, 0.999), scored.weight)


def binormal_risks(prevalence: float, auc: float) -> tuple[np.ndarray, np.ndarray]:
    """A calibrated model's risks, and how common each is, if its log-odds are normal in cases and in controls."""
    spread, scores = sqrt(2) * ndtri(auc), np.linspace(-7, 7, 4001)
    log_odds = logit(prevalence) + spread * scores + np.array([[1], [-1]]) * spread**2 / 2
    weight = np.outer([prevalence, 1 - prevalence], np.exp(-(scores**2) / 2))
    return expit(log_odds.ravel()).clip(1e-15, 1 - 1e-15), weight.ravel() / weight.sum()


def r2_of_auc(prevalence: float, auc: float) -> float:
    """The Cox-Snell R² of such a model (Riley, Van Calster and Collins 2021)."""
    risk, weight = binormal_risks(prevalence, auc)
    gain = entr(prevalence) + entr(1 - prevalence) - weight @ (entr(risk) + entr(1 - risk))
    return float(1 - np.exp(-2 * gain))
