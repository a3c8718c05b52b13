"""Weights that make up for those who were lost before the horizon (Robins and Rotnitzky 1992; Blanche 2013).

Each row with a known outcome counts as one over its chance of having been followed for as long as it was. That chance
is the Kaplan-Meier estimate, or a Cox model's if some traits clearly say who is lost.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

_FALSE_ALARMS = 0.01
"""How often a trait may enter the Cox model when none says who is lost."""
_MOST_TRAITS = 5
_LOST_FOR_A_TRAIT = 20
_MOST_CELLS_TO_SCREEN = 5_000_000
_LEAST_CHANCE = 0.02
"""So that no row stands for more than 50."""


@dataclass(frozen=True)
class Censoring:
    """Everyone who entered the study, lost or not."""

    time: np.ndarray
    """Until the outcome was settled or they were lost, as a share of the horizon."""
    lost: np.ndarray
    stratum: np.ndarray
    """Shared by rows that are lost in the same way, such as those of one site."""
    weight: np.ndarray
    traits: np.ndarray
    """Rows by numbers that were known at the start, with NaN for a gap."""
    stands_for: np.ndarray | float = 1.0
    """In a matched sample, how many people each row stands for. Its cases are never lost, and would hide the losses."""

    def weights(self, followed: np.ndarray) -> np.ndarray:
        """For the rows at these positions, estimated from them and the lost alone: no other row's outcome counts."""
        weights, people = self.weight[followed].astype(float), self.weight * self.stands_for
        for stratum, own in pd.Series(followed).groupby(self.stratum[followed]).indices.items():
            members = self.stratum == stratum
            if not len(lost := np.flatnonzero(members & self.lost)):
                continue
            rows = np.concatenate([followed[own], lost])
            share = len(own) / (members.sum() - len(lost))  # a part of the followed gets the same part of the lost
            losses = _Losses(self.time[rows], self.lost[rows], people[rows] * np.where(self.lost[rows], share, 1))
            chance = losses.chance_of_staying(losses.relative_hazard(self.traits[rows]))
            weights[own] /= np.maximum(chance[: len(own)], _LEAST_CHANCE)
        return weights

    def chance_of_reaching_horizon(self, rows: np.ndarray) -> float:
        """For someone like these rows who has no event before it."""
        losses = _Losses(self.time[rows], self.lost[rows], (self.weight * self.stands_for)[rows])
        return float(np.prod(1 - losses.leaving / losses.at_risk(losses.weight)))


class _Losses:
    """An event comes before a loss at the same time."""

    def __init__(self, time: np.ndarray, lost: np.ndarray, weight: np.ndarray) -> None:
        self.lost, self.weight = lost, weight
        times = np.unique(time[lost])
        self.passed = np.searchsorted(times, time) + lost
        """At how many of those times the row could have been lost."""
        self.leaving = np.bincount(self.passed[lost] - 1, weight[lost], len(times))

    def at_risk(self, values: np.ndarray) -> np.ndarray:
        """Their sum over the rows that could be lost, at each time."""
        return np.bincount(self.passed, values, len(self.leaving) + 1)[::-1].cumsum()[::-1][1:]

    def chance_of_staying(self, hazard: np.ndarray) -> np.ndarray:
        present = self.at_risk(self.weight)
        steps = -np.log(np.maximum(1 - self.leaving / present, 1e-12)) * present / self.at_risk(self.weight * hazard)
        return np.exp(-hazard * self._until_own_time(steps))

    def relative_hazard(self, traits: np.ndarray) -> np.ndarray:
        """Traits enter one by one, by a robust score test with Bonferroni's correction."""
        hazard, chosen = np.ones(len(self.lost)), []
        sample = slice(None, None, 1 + traits.size // _MOST_CELLS_TO_SCREEN)
        for _ in range(min(_MOST_TRAITS, traits.shape[1], int(self.lost.sum()) // _LOST_FOR_A_TRAIT)):
            expected = self._expected(hazard)[sample]
            terms = _standardised(traits[sample], expected) * ((self.weight * self.lost)[sample] - expected)[:, None]
            evidence = np.abs(terms.sum(axis=0)) / np.sqrt(np.square(terms).sum(axis=0) + 1e-12)
            if evidence.max() < -ndtri(_FALSE_ALARMS / 2 / traits.shape[1]):
                break
            chosen.append(int(evidence.argmax()))
            hazard = self._fit_cox(_standardised(traits[:, chosen], self.weight))
        return hazard

    def _fit_cox(self, x: np.ndarray) -> np.ndarray:
        """Newton's steps for the coefficients, in turn with Breslow's baseline."""
        beta, ridge = np.zeros(x.shape[1]), self.weight.mean()
        for _ in range(50):
            expected = self._expected(np.exp(x @ beta))
            centred = x - np.average(x, axis=0, weights=expected)
            information = (centred.T * expected) @ centred + ridge * np.eye(len(beta))
            step = np.linalg.solve(information, x.T @ (self.weight * self.lost - expected) - ridge * beta)
            beta += step.clip(-0.5, 0.5)
            if np.abs(step).max() < 1e-4:
                break
        return np.exp(x @ beta)

    def _expected(self, hazard: np.ndarray) -> np.ndarray:
        """Each row's expected weight of losses."""
        exposure = self.weight * hazard
        return exposure * self._until_own_time(self.leaving / self.at_risk(exposure))

    def _until_own_time(self, steps: np.ndarray) -> np.ndarray:
        return np.append(0, steps.cumsum())[self.passed]


def _standardised(traits: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Z-scores with outliers drawn in and gaps at the mean, centred under these weights."""
    frame = pd.DataFrame(traits, dtype=float)
    scores = ((frame - frame.mean()) / frame.std()).clip(-3, 3).fillna(0).to_numpy()
    return scores - weight @ scores / max(weight.sum(), 1e-300)
