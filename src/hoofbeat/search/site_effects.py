"""Gives each site its own level of risk, so that no method gains by telling the sites apart.

The model is log-odds = f(variables) + offset(site), and only f is wanted. Few methods take an offset. But to multiply
the weight of a site's controls by exp(offset), relative to its cases, takes that offset out of the log-odds (Prentice
and Pyke 1979). A method that is given such weights, or a sample drawn by them, therefore learns f.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from hoofbeat.methods.learners.design import Design
from hoofbeat.methods.weights import product
from hoofbeat.search.losses import case_share, log_losses, shift_to_case_share

_DEGREES_OF_FREEDOM = 4  # heavy tails, so that one referral centre is not shrunk towards many ordinary sites
_USUAL_OFFSET = 0.5  # counts as one more site when the sites' spread is estimated
_ROUNDS = 25
_PRIOR_VARIANCE = 1.5  # of the log-odds within a site, shared out among the columns
_LOOSE_PRECISION = 0.05


@dataclass(frozen=True)
class SiteEffects:
    """What one training set says of its sites."""

    outcome: np.ndarray
    sites: np.ndarray
    log_odds: np.ndarray
    """A first estimate of f for each row."""
    offsets: np.ndarray
    """What each site adds to the log-odds, by the site's number."""
    seed: int
    row_weights: np.ndarray | None = None

    @classmethod
    def estimate(
        cls, x: Any, outcome: np.ndarray, sites: np.ndarray, seed: int, weights: np.ndarray | None = None
    ) -> Self:
        """A site whose patients are sicker has more cases for a good reason, so offsets are adjusted for `x`."""
        log_odds = _within_site_log_odds(x, outcome, sites, np.ones(len(sites)) if weights is None else weights)
        log_odds += shift_to_case_share(log_odds, outcome, weights)
        return cls(outcome, sites, log_odds, shrunk_offsets(outcome, log_odds, sites, weights)[0], seed, weights)

    def weights(self) -> np.ndarray:
        """For each row, what its weight is multiplied by to cancel its site's offset."""
        return _cancelling_weights(self.outcome, self.log_odds, self.offsets[self.sites])

    def subsample(self) -> np.ndarray:
        """The positions of rows among which the offsets cancel with no further weights.

        Each site loses some of the class that it has too much of, down to the level that keeps the most information.
        """
        outcome, sites, offsets = self.outcome, self.sites, self.offsets
        counts = np.array([np.bincount(sites, outcome == kind) for kind in (0, 1)])

        def shares_kept(level: float) -> np.ndarray:
            return np.exp(np.minimum(0, [offsets - level, level - offsets]))

        def information(level: float) -> float:
            controls, cases = counts * shares_kept(level)
            return (controls * cases / (controls + cases + 1e-9)).sum()

        shares = shares_kept(max(np.linspace(offsets.min(), offsets.max(), 21), key=information))
        order, kept = np.lexsort((np.random.default_rng(self.seed).random(len(sites)), sites)), []
        for kind in (0, 1):  # a systematic sample, so each site keeps its share to within one row
            rows = order[outcome[order] == kind]
            kept.append(rows[np.diff(np.ceil(shares[kind, sites[rows]].cumsum()), prepend=0) > 0])
        return np.sort(np.concatenate(kept))

    def with_rows_like(self, rows: np.ndarray) -> Self:
        """With a synthetic row for each of these, which are of one class. ADASYN favours some sites over others."""
        kind, every = self.outcome[rows[0]], np.concatenate([np.arange(len(self.sites)), rows])
        outcome, sites = self.outcome[every], self.sites[every]
        weights = None if self.row_weights is None else self.row_weights[every]
        before = np.bincount(self.sites, product(self.outcome == kind, self.row_weights))
        after = np.bincount(sites, product(outcome == kind, weights))
        overall, sign = after.sum() / before.sum(), 1 if kind else -1
        growth = np.divide(after, before, out=np.full(len(before), overall), where=before > 0)
        log_odds, offsets = (
            self.log_odds[every] + sign * np.log(overall),
            self.offsets + sign * np.log(growth / overall),
        )
        return type(self)(outcome, sites, log_odds, offsets, self.seed, weights)

    def offsets_at(self, sites: np.ndarray) -> np.ndarray:
        """For rows at these sites, which the training set need not have."""
        return np.pad(self.offsets, (0, sites.max(initial=0) + 1))[sites]


def shrunk_offsets(
    outcome: np.ndarray, log_odds: np.ndarray, sites: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """What each site adds to these log-odds, and the precision of the prior that shrank it towards the other sites.

    The prior is a t distribution, whose centre and spread are estimated from the sites (empirical Bayes).
    """
    offsets = np.full(sites.max() + 1, shift_to_case_share(log_odds, outcome, weights))
    precision = np.ones(len(offsets))
    variance = 1.0
    for _ in range(_ROUNDS):
        risk = expit(log_odds + offsets[sites])
        information = np.bincount(sites, product(risk * (1 - risk), weights)) + 1e-9
        unshrunk = offsets + np.bincount(sites, product(outcome - risk, weights)) / information
        trust = information / (information + precision)
        centre = np.average(unshrunk, weights=trust * precision)
        offsets += np.clip(centre + trust * (unshrunk - centre) - offsets, -1, 1)  # a full Newton step can overshoot
        squares = (offsets - np.average(offsets, weights=precision)) ** 2
        typicality = (_DEGREES_OF_FREEDOM + 1) / (_DEGREES_OF_FREEDOM + (squares + (1 - trust) / precision) / variance)
        variance = (typicality @ squares + _USUAL_OFFSET**2) / (trust.sum() + 1)
        precision = typicality / variance
    return offsets, precision


def balancing_weights(
    outcome: np.ndarray, sites: np.ndarray | None, weights: np.ndarray | None = None
) -> np.ndarray | None:
    """Weights under which all sites have about the same share of cases, so that an AUC cannot reward the site."""
    if sites is None:
        return weights
    level = np.full(len(outcome), logit(case_share(outcome, weights)))
    return product(
        weights, _cancelling_weights(outcome, level, shrunk_offsets(outcome, level, sites, weights)[0][sites])
    )


def _cancelling_weights(outcome: np.ndarray, log_odds: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The chance of each row's other outcome with its offset, over that chance without.

    Of all weights that cancel the offsets, these lose no information: at `log_odds`, the weighted log loss has the
    same gradient and expected curvature as the loss with the offsets. A site with one class gets next to no weight.
    """
    return np.exp(log_losses(1 - outcome, log_odds) - log_losses(1 - outcome, log_odds + offsets))


def _within_site_log_odds(x: Any, outcome: np.ndarray, sites: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """From a ridge regression whose sites have all but free intercepts, so that no variable stands in for a site."""
    design = Design("ranks").fit(x).transform(x)
    width, sizes = design.shape[1], np.bincount(sites, weights)
    shares = (np.bincount(sites, weights * outcome) + case_share(outcome, weights)) / (sizes + 1)
    information = sizes * shares * (1 - shares)
    penalty = np.r_[np.full(width, width / _PRIOR_VARIANCE), np.full(len(sizes), _LOOSE_PRECISION)]
    scale = np.sqrt(penalty + np.r_[np.full(width, information.sum()), information])  # L-BFGS needs like curvatures
    start = logit(shares)[sites]

    def penalised(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        parameters = scaled / scale
        log_odds = start + design @ parameters[:width] + parameters[width:][sites]
        residual = weights * (expit(log_odds) - outcome)
        slopes = np.r_[design.T @ residual, np.bincount(sites, residual)] + penalty * parameters
        return log_losses(outcome, log_odds, weights).sum() + penalty @ parameters**2 / 2, slopes / scale

    fitted = minimize(penalised, np.zeros(len(scale)), jac=True, method="L-BFGS-B", options={"gtol": 0.01}).x
    return design @ (fitted / scale)[:width]
