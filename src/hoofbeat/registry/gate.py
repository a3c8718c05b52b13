"""The promotion gate's checks. Each passes only on evidence: what cannot be measured fails."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil

from hoofbeat.errors import counted
from hoofbeat.privacy.policy import DisclosurePolicy
from hoofbeat.study.gate import Gate
from hoofbeat.validation.calibration_change import Change
from hoofbeat.validation.estimates import Estimate
from hoofbeat.validation.measures.calibration import calibration_slope
from hoofbeat.validation.measures.discrimination import auc, auc_difference
from hoofbeat.validation.scored import Scored

CALIBRATION = ("auc", "calibration_slope", "observed_over_expected")
"""The measures that `judge_calibration` reads."""


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    found: str
    needed: str


@dataclass(frozen=True)
class Evidence:
    basis: str
    """On whom the versions were judged, to follow the words "judged on"."""
    checks: list[Check]
    external_sites: tuple[str, ...] = ()


class CannotJudge(Exception):
    def __init__(self, basis: str, failed: Check) -> None:
        self.evidence = Evidence(basis, [failed])


def judge(
    gate: Gate, challenger: Scored, champion: Scored | None, masking: DisclosurePolicy | None = None
) -> list[Check]:
    """Both are scored on the same patients, whom neither was trained on."""
    if not (enough := count_patients(gate, challenger, masking)).passed:
        return [enough]
    checks = [enough, *minimums(gate, auc(challenger), calibration_slope(challenger))]
    if champion is not None:
        checks.append(_no_worse(gate, auc_difference(challenger, champion), sum(challenger.paired_counts)))
    return checks


def judge_calibration(gate: Gate, measures: Mapping[str, Estimate], change: Change, is_first: bool) -> list[Check]:
    """For another scale of the champion's risks, or for a first champion against its original.

    A first champion's AUC has passed no gate here yet. And it need not beat its original, which may already be right.
    """
    area, slope = minimums(gate, measures["auc"], measures["calibration_slope"])
    ratio = _reaches("Observed ÷ expected cases", measures["observed_over_expected"], gate.observed_over_expected)
    rival, limit = ("original", gate.margin) if is_first else ("champion", 0)
    is_lower = change.log_loss.value is not None and change.log_loss.value < limit
    loss = Check(f"Log loss less the {rival}'s", is_lower, _text(change.log_loss), f"below {limit:g}")
    return [*[area] * is_first, slope, ratio, loss]


def count_patients(gate: Gate, scored: Scored, masking: DisclosurePolicy | None) -> Check:
    """With `masking`, no count is given exactly."""
    if scored.lacking:  # then the other class's count says more than that none has a pair
        cases, controls = (round(scored.clusters_among(side)) for side in (scored.outcome, ~scored.outcome))
    else:
        cases, controls = scored.paired_counts
    found = f"{counted(cases, 'case')}, {counted(controls, 'control')}"
    if masking:
        found = f"{masking.between(cases)} cases, {masking.between(controls)} controls"
    found += " at sites that have both" * (not scored.lacking and not scored.paired.all())
    return enough_patients(gate, cases, controls, found)


def enough_patients(gate: Gate, cases: int, controls: int, found: str) -> Check:
    return Check("Patients", min(cases, controls) >= gate.min_cases, found, f"at least {gate.min_cases} of each")


def minimums(gate: Gate, area: Estimate, slope: Estimate) -> list[Check]:
    return [
        Check("AUC", area.value is not None and area.value >= gate.min_auc, _text(area), f"at least {gate.min_auc:g}"),
        _reaches("Calibration slope", slope, gate.slope),
    ]


def _reaches(name: str, estimate: Estimate, bounds: tuple[float, float]) -> Check:
    lowest, highest = bounds
    passed = estimate.low is not None and not (estimate.below(lowest) or estimate.above(highest))
    return Check(name, passed, _text(estimate), f"an interval that reaches {lowest:g} to {highest:g}")


def _no_worse(gate: Gate, difference: Estimate, patients: int) -> Check:
    passed, needed = difference.above(-gate.margin), f"a lower limit above {-gate.margin:g}"
    if not passed and difference.value is not None and difference.low is not None and difference.value > -gate.margin:
        # The interval narrows with the square root of the number of patients.
        enough = patients * ((difference.value - difference.low) / (difference.value + gate.margin)) ** 2
        needed += f": at this difference, about {ceil(enough / 10) * 10:,} patients"
    return Check("AUC less the champion's", passed, _text(difference), needed)


def _text(estimate: Estimate) -> str:
    if estimate.value is None:
        return f"undefined: {estimate.reason}"
    return f"{estimate.value:.3f}" + ("" if estimate.low is None else f" ({estimate.low:.3f} to {estimate.high:.3f})")
