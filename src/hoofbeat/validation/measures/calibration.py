"""Whether risks can be taken at their word: intercept, slope, the smoothed curve, and proper scores."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import LinAlgWarning
from scipy.special import expit, logit, stdtrit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.tools.sm_exceptions import ModelWarning

from hoofbeat.methods.weights import effective_count
from hoofbeat.privacy.policy import DisclosurePolicy, rounded_value
from hoofbeat.validation.estimates import Estimate, Z, undefined, wald
from hoofbeat.validation.measures.classification import observed_risk
from hoofbeat.validation.measures.lowess import smoothed, smoothed_with_band
from hoofbeat.validation.scored import Scored
from hoofbeat.validation.shrunk_line import deal_clusters

_LEAST_FREEDOM = 5
_EPSILON = np.finfo(float).eps
_ROWS_IN_GROUP = 20
_NO_FIT = "the calibration model did not converge"


def log_odds(risk: np.ndarray) -> np.ndarray:
    return logit(np.clip(risk, _EPSILON, 1 - _EPSILON))


def brier(scored: Scored) -> Estimate:
    return scored.mean(np.square(scored.risk - scored.outcome), 0, 1)


def log_loss(scored: Scored) -> Estimate:
    given_to_truth = np.where(scored.outcome, scored.risk, 1 - scored.risk)
    return scored.mean(-np.log(np.clip(given_to_truth, _EPSILON, 1 - _EPSILON)), 0)


def observed_over_expected(scored: Scored) -> Estimate:
    if not scored.outcome.any() or not scored.risk.any():
        return undefined(scored.lacking or "every risk is zero")
    observed, expected = scored.weight @ scored.outcome, scored.weight @ scored.risk
    influence = scored.weight * (scored.outcome / observed - scored.risk / expected)
    variance = scored.variance(influence)
    if scored.is_weighted and variance:  # a few heavy rows can carry the variance, which is then itself uncertain
        freedom = max(_LEAST_FREEDOM, effective_count(influence**2) / scored.repeats)
        variance *= (stdtrit(freedom, 0.975) / Z) ** 2
    return wald(np.log(observed / expected), variance).mapped(np.exp)


def calibration_intercept(scored: Scored) -> Estimate:
    """Calibration in the large, with the slope held at 1. Below 0, risks are too high."""
    if scored.lacking:
        return undefined(scored.lacking)
    return _logistic_fit(scored, np.ones((len(scored), 1)), log_odds(scored.risk))[0]


def calibration_slope(scored: Scored) -> Estimate:
    """Below 1, risks are too extreme; above 1, too timid. Each site has an intercept of its own."""
    if scored.lacking_pairs:
        return undefined(scored.lacking_pairs)
    paired = scored.take(scored.paired)
    return _slope_within_sites(paired) if np.ptp(paired.stratum) else _calibration_line(paired)[1]


def smoothed_errors(scored: Scored) -> dict[str, Estimate]:
    """The mean (ICI), 90th percentile and largest gap between risks and their lowess curve (Austin 2019)."""
    if scored.lacking:
        return dict.fromkeys(("ici", "e90", "emax"), undefined(scored.lacking))
    gap = smoothed(scored) - scored.risk
    ici = scored.average(np.abs(gap))
    # The ICI is close to the mean residual, signed by the side of the diagonal that the curve is on.
    signed = np.sign(gap) * (scored.outcome - scored.risk)
    return {
        "ici": wald(
            ici, scored.variance((signed - scored.average(signed)) * scored.weight / scored.weight.sum()), 0, 1
        ),
        "e90": Estimate(float(scored.quantile(np.abs(gap), 0.9))),
        "emax": Estimate(float(np.abs(gap).max())),
    }


def calibration_curve(scored: Scored, smallest_count: int) -> pd.DataFrame:
    """The lowess curve and its band at round risks, without the thin ends, where it would follow single patients."""
    tail = min(0.5, max(0.005, smallest_count * scored.repeats / len(scored)))
    low, high = (rounded_value(end, 2) for end in np.quantile(scored.risk, [tail, 1 - tail]))
    grid = np.linspace(low, high, 60)
    return pd.DataFrame({"predicted": grid}).join(smoothed_with_band(scored, grid))


def calibration_groups(scored: Scored) -> pd.DataFrame:
    """Mean risk and observed share of cases in up to ten equal groups by risk."""
    count = int(np.clip(len(scored) / scored.repeats // _ROWS_IN_GROUP, 1, 10))
    group = np.searchsorted(scored.quantile(scored.risk, np.arange(1, count) / count), scored.risk)
    rows = []
    for among in (group == index for index in np.unique(group)):
        if scored.clusters_among(among) >= _ROWS_IN_GROUP / 2:
            share = observed_risk(scored, among)
            rows.append((scored.take(among).average(scored.risk[among]), share.value, share.low, share.high))
    return pd.DataFrame(rows, columns=["predicted", "observed", "low", "high"], dtype=float)


def risk_histogram(scored: Scored, edges: np.ndarray, policy: DisclosurePolicy) -> np.ndarray:
    """The share of patients between each two edges. It is rounded, and 0 where they are too few to show."""
    band, shares = np.digitize(scored.risk.clip(max=1 - _EPSILON), edges) - 1, np.zeros(len(edges) - 1)
    for at in range(len(shares)):
        if not policy.is_small(scored.clusters_among(within := band == at)):
            count = within.sum() / scored.repeats
            shares[at] = scored.average(within) * policy.rounded_count(count) / count
    return shares


def recalibrated(scored: Scored, *, slope: bool, parts: int = 5) -> Scored | None:
    """The risks after a new intercept, and slope if asked, fitted each time on the other clusters; None if too few."""
    part, moved = deal_clusters(scored.cluster, scored.outcome, parts), log_odds(scored.risk)
    for index in np.unique(part):
        others = scored.take(part != index)
        level, steepness = _calibration_line(others) if slope else (calibration_intercept(others), Estimate(1.0))
        if level.value is None or steepness.value is None:
            return None
        moved[part == index] = level.value + steepness.value * moved[part == index]
    return replace(scored, risk=expit(moved))


def _calibration_line(scored: Scored) -> list[Estimate]:
    if reason := scored.lacking or _why_no_slope(scored.across_sites()):
        return [undefined(reason)] * 2
    design = np.column_stack([np.ones(len(scored)), log_odds(scored.risk)])
    return _logistic_fit(scored, design, np.zeros(len(scored)))


def _why_no_slope(scored: Scored) -> str | None:
    score = pd.Series(log_odds(scored.risk))
    cases, controls = (score.where(side).groupby(scored.stratum) for side in (scored.outcome, ~scored.outcome))
    above, below = cases.min() - controls.max(), controls.min() - cases.max()
    if max(above.abs().max(), below.abs().max()) < 1e-9:
        return "every row has the same risk"
    return "the risks of cases and controls do not overlap" if (above >= 0).all() or (below >= 0).all() else None


def _slope_within_sites(scored: Scored) -> Estimate:
    """The design is sparse, since there may be hundreds of sites."""
    if reason := _why_no_slope(scored):
        return undefined(reason)
    site, counts = pd.factorize(scored.site)[0], scored.weight / scored.weight.mean()

    def less_site_mean(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return values - (np.bincount(site, weight * values) / np.bincount(site, weight))[site]

    score = less_site_mean(log_odds(scored.risk), np.ones(len(scored)))
    intercepts = sparse.csr_array((np.ones(len(site)), (np.arange(len(site)), site)))
    design = sparse.hstack([score[:, None] / score.std(), intercepts], format="csr")
    regression = LogisticRegression(C=np.inf, fit_intercept=False, solver="newton-cholesky", tol=1e-10)
    with warnings.catch_warnings():
        warnings.simplefilter("error", ConvergenceWarning)
        warnings.simplefilter("error", LinAlgWarning)
        try:
            fitted = regression.fit(design, scored.outcome, counts).predict_proba(design)[:, 1]
        except (ConvergenceWarning, LinAlgWarning):
            return undefined(_NO_FIT)
    weight = counts * np.maximum(fitted * (1 - fitted), _EPSILON)
    own = less_site_mean(score, weight)
    variance = 1 / (weight @ own**2)
    leverage = weight * (own**2 * variance + 1 / np.bincount(site, weight)[site])
    influence = own * _residual(scored, fitted, leverage) * variance
    return _coefficient(scored, regression.coef_[0, 0] / score.std(), variance, influence)


def _logistic_fit(scored: Scored, design: np.ndarray, offset: np.ndarray) -> list[Estimate]:
    counts = scored.weight / scored.weight.mean()
    with warnings.catch_warnings(), np.errstate(over="ignore"):
        warnings.simplefilter("ignore", ModelWarning)
        model = GLM(scored.outcome.astype(float), design, Binomial(), offset, var_weights=counts, hasconst=True)
        fit = model.fit(atol=1e-9, rtol=1e-8)  # R's rule for stopping, so that standard errors match its digits
        fitted = fit.mu
    if not fit.converged:
        return [undefined(_NO_FIT)] * design.shape[1]
    covariance = fit.cov_params()
    leverage = counts * fitted * (1 - fitted) * (design @ covariance * design).sum(axis=1)
    influence = (design * _residual(scored, fitted, leverage)[:, None]) @ covariance
    return [_coefficient(scored, *each) for each in zip(fit.params, np.diag(covariance), influence.T, strict=True)]


def _residual(scored: Scored, fitted: np.ndarray, leverage: np.ndarray) -> np.ndarray:
    """A heavy row pulls the fit towards itself, so weighted rows get the residual of a fit without them (HC3)."""
    residual = (scored.outcome - fitted) * scored.weight / scored.weight.mean()
    return residual / np.maximum(1 - leverage, 0.1) if scored.is_weighted else residual


def _coefficient(scored: Scored, value: float, variance: float, influence: np.ndarray) -> Estimate:
    """With the model's own standard error, or a sandwich error where rows are weighted or come in clusters."""
    if not (scored.has_clusters or scored.is_weighted):
        return wald(value, variance * scored.repeats * scored.inflation)
    units = scored.clusters_among(np.ones(len(scored), dtype=bool))
    return wald(value, scored.variance(influence) * units / (units - 1) if units > 1 else None)
