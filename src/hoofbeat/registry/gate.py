"""The promotion gate's checks. Each passes only on evidence: what cannot be measured fails."""

from dataclasses import dataclass
from math import ceil

from hoofbeat.errors import counted
from hoofbeat.privacy.policy import DisclosurePolicy
from hoofbeat.study.gate import Gate
from hoofbeat.validation.estimates import Estimate
from hoofbeat.validation.measures.calibration import calibration_slope
from hoofbeat.validation.measures.discrimination import auc, auc_difference
from hoofbeat.validation.scored import Scored


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    found: str
    needed: str


def judge(
    gate: Gate, challenger: Scored, champion: Scored | None, masking: DisclosurePolicy | None = None
) -> list[Check]:
    """Both are scored on the same patients, whom neither was trained on. With `masking`, no count is given exactly."""
    if challenger.lacking:  # then the other class's count says more than that none has a pair
        sides = (challenger.outcome, ~challenger.outcome)
        cases, controls = (round(challenger.clusters_among(side)) for side in sides)
    else:
        cases, controls = challenger.paired_counts
    found = f"{counted(cases, 'case')}, {counted(controls, 'control')}"
    if masking:
        found = f"{masking.between(cases)} cases, {masking.between(controls)} controls"
    found += " at sites that have both" * (not challenger.lacking and not challenger.paired.all())
    enough = Check("Patients", min(cases, controls) >= gate.min_cases, found, f"at least {gate.min_cases} of each")
    if not enough.passed:
        return [enough]
    checks = [enough, *minimums(gate, auc(challenger), calibration_slope(challenger))]
    if champion is not None:
        checks.append(_no_worse(gate, auc_difference(challenger, champion), cases + controls))
    return checks


def minimums(gate: Gate, area: Estimate, slope: Estimate) -> list[Check]:
    lowest, highest = gate.slope
    calibrated = slope.low is not None and not (slope.below(lowest) or slope.above(highest))
    return [
        Check("AUC", area.value is not None and area.value >= gate.min_auc, _text(area), f"at least {gate.min_auc:g}"),
        Check("Calibration slope", calibrated, _text(slope), f"an interval that reaches {lowest:g} to {highest:g}"),
    ]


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
