"""What may be said about the patients in each band of risk.

An edge is a mask of the rows below a threshold. A band is exact if the counts at both of its edges may be known.
Otherwise its figures are worked out from rounded counts at those edges, and so tell no more than these do.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hoofbeat.privacy.policy import DisclosurePolicy
from hoofbeat.validation.estimates import Estimate, undefined, wilson
from hoofbeat.validation.measures.by_band import KEYS, band_measures, likelihood_ratio
from hoofbeat.validation.measures.catalogue import Measures
from hoofbeat.validation.scored import Scored
from hoofbeat.validation.weights import efficiency


@dataclass(frozen=True)
class Band:
    rows: int | None
    cases: int | None
    """Unweighted, in one repeat. None where hidden, and the measures then come from rounded counts."""
    measures: Measures


class DisclosedBands:
    def __init__(self, scored: Scored, policy: DisclosurePolicy) -> None:
        self.scored, self.policy, self._everyone = scored, policy, np.ones(len(scored), dtype=bool)
        self._known, self._groups = [~self._everyone, self._everyone], [self._everyone]
        if policy.is_strict:  # the rule then covers cases and controls, which the confusion matrix counts too
            self._known.append(~scored.flagged)
            self._groups += [scored.outcome, ~scored.outcome]

    def of(self, band: np.ndarray, names: Sequence[str]) -> dict[str, Band]:
        """`band` has each row's band, and `names` goes from the lowest to the highest."""
        edges = [np.isin(band, names[:count]) for count in range(len(names) + 1)]
        for edge in edges:
            self._known += [edge] * self._may_be_known(edge)
        return {name: self._between(*ends) for name, ends in zip(names, pairwise(edges), strict=True)}

    def _may_be_known(self, edge: np.ndarray) -> bool:
        """Whether it leaves no small count between itself and an edge that is known."""
        between = (part for other in self._known for part in (edge & ~other, other & ~edge))
        counts = (self.scored.clusters_among(part & group) for part in between for group in self._groups)
        return self._is_known(edge) or not any(map(self.policy.is_a_few, counts))

    def _is_known(self, edge: np.ndarray) -> bool:
        return any(np.array_equal(edge, other) for other in self._known)

    def _between(self, lower: np.ndarray, upper: np.ndarray) -> Band:
        scored, within = self.scored, upper & ~lower
        if not within.any() or (self._is_known(lower) and self._is_known(upper)):
            rows, cases = (round(mask.sum() / scored.repeats) for mask in (within, within & scored.outcome))
            return Band(rows, cases, band_measures(scored, within))
        of_cases, of_controls = (
            self._share_below(upper, side) - self._share_below(lower, side) if side.any() else 0.0
            for side in (scored.outcome, ~scored.outcome)
        )
        cases = scored.average(scored.outcome)
        share = self._shown(cases * of_cases + (1 - cases) * of_controls, within, self._everyone, "patients")
        if self.policy.is_small(scored.clusters_among(within)):
            return Band(None, None, dict.fromkeys(KEYS, share))
        shares = (
            self._shown(of_cases, within, scored.outcome, "cases"),
            self._shown(of_controls, within, ~scored.outcome, "controls"),
        )
        ratio = likelihood_ratio(*shares)
        risk = ratio.mapped(lambda times: times * cases / (times * cases + 1 - cases))
        return Band(None, None, dict(zip(KEYS, (share, *shares, risk, ratio), strict=True)))

    def _share_below(self, edge: np.ndarray, among: np.ndarray) -> float:
        """With its distance from the nearest known edge rounded. All small distances are taken as the same."""
        scored, policy = self.scored, self.policy
        nearest = min(self._known, key=lambda other: ((edge != other) & among).sum())
        own, known = (float(np.average(each[among], weights=scored.weight[among])) for each in (edge, nearest))
        if self._is_known(edge):
            return own
        if policy.is_small(count := scored.clusters_among((edge != nearest) & among)):
            return known + np.sign(edge.sum() - nearest.sum()) * policy.smallest_count / 2 / scored.clusters_among(
                among
            )
        return known + (own - known) * policy.rounded_count(count) / count

    def _shown(self, share: float, within: np.ndarray, among: np.ndarray, who: str) -> Estimate:
        scored = self.scored
        if self.policy.is_small(scored.clusters_among(among & within)):
            return undefined(f"under {self.policy.smallest_count} {who}")
        if self.policy.is_small((1 - share) * scored.clusters_among(among)):  # rounding alone would set the figure
            return undefined(f"nearly all {who}")
        size = scored.clusters_among(among) * efficiency(scored.weight[among]) / scored.inflation
        return wilson(round(float(np.clip(share, 0, 1)), 6), size)
