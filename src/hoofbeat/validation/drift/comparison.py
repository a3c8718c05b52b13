"""Whether new patients differ from those that a model was developed on: in values, gaps, categories or risks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from hoofbeat.cohort import Features, Variable
from hoofbeat.errors import counted
from hoofbeat.privacy.policy import DisclosurePolicy
from hoofbeat.validation.drift.bins import Distribution
from hoofbeat.validation.drift.disclosed import disclosed_shares
from hoofbeat.validation.drift.homogeneity import holm, homogeneity, ordered_homogeneity, trend, with_hidden_counts
from hoofbeat.validation.variables.columns import each_column

FALSE_ALARMS = 0.05
"""The chance that a report on an unchanged population flags anything at all."""
RISK = "predicted risk"
_P_VALUE_BOUNDS = (0.001, 0.01, FALSE_ALARMS, 1.0)
_DEFAULT_POLICY = DisclosurePolicy()


class Profile(BaseModel):
    """What the development patients looked like, as counts in bins."""

    model_config = ConfigDict(frozen=True)

    patients: int
    variables: dict[str, Distribution]
    units: dict[str, str]
    risk: Distribution
    fitted_risk: Distribution
    """The final model's risks for its own training rows, in the bins of `risk`."""
    smallest_count: int = 5
    """Counts under this were hidden. A profile that does not say so hid those under five."""


@dataclass(frozen=True)
class Comparison:
    """One variable, before and now. `current` holds exact counts, so it must not be published as it is."""

    name: str
    unit: str | None
    reference: Distribution
    current: np.ndarray
    p_measured: float
    p_missing: float
    """Both p-values have Holm's correction for all the tests of a report."""

    @property
    def p_value(self) -> float:
        return min(self.p_measured, self.p_missing)

    @property
    def drifted(self) -> bool:
        return self.p_value < FALSE_ALARMS

    @property
    def change(self) -> str:
        """What drifted, in words."""
        before, changes = np.array(self.reference.counts), []
        if self.p_measured < FALSE_ALARMS:
            changes.append(_change_of_values(self.reference, self.current[:-1]))
        if self.p_missing < FALSE_ALARMS:
            more = self.current[-1] / self.current.sum() > before[-1] / before.sum()
            absent = not self.current[:-1].any()
            changes.append("always missing" if absent else "missing more often" if more else "missing less often")
        return ", ".join(changes)

    def change_in(self, variable: Variable | None) -> str:
        """Numbers that are codes for words, as those of sex can be, are not higher or lower."""
        is_coded = variable and len(variable.words) > 1 and not variable.unit
        return re.sub(r"^[\w ]+ values", "another mix of categories", self.change) if is_coded else self.change


@dataclass(frozen=True)
class Drift:
    reference_patients: int
    patients: int
    comparisons: tuple[Comparison, ...]
    """The clearest change first."""
    policy: DisclosurePolicy

    @property
    def drifted(self) -> list[str]:
        return [comparison.name for comparison in self.comparisons if comparison.drifted]

    @property
    def verdict(self) -> str:
        """A sentence that names no variable."""
        inputs = [comparison.drifted for comparison in self.comparisons if comparison.name != RISK]
        changed = [f"{sum(inputs):,} of {counted(len(inputs), 'input')}"] * any(inputs)
        changed += ["the risks"] * (RISK in self.drifted)
        return f"Drift in {' and in '.join(changed)}." if changed else "No drift was found in the inputs or the risks."

    @property
    def table(self) -> pd.DataFrame:
        """One row for each variable, fit to share. A share that stands for too few patients is given as 0."""
        return pd.DataFrame([_table_row(comparison, self.policy) for comparison in self.comparisons])


def profile(
    features: Features,
    variables: Sequence[Variable],
    risk: np.ndarray,
    patients: Any = None,
    fitted_risk: np.ndarray | None = None,
    policy: DisclosurePolicy = _DEFAULT_POLICY,
) -> Profile:
    """`risk` is held out. `patients` says which rows belong together, if any do."""
    rows = _one_row_each(patients, len(features))
    columns = each_column(features.take(rows), [variable.name for variable in variables])
    held_out = Distribution.of(pd.Series(risk[rows]), policy)
    return Profile(
        patients=len(rows),
        variables={name: Distribution.of(values, policy) for name, values in columns},
        units={variable.name: variable.unit for variable in variables if variable.unit},
        risk=held_out,
        fitted_risk=held_out if fitted_risk is None else held_out.counting(pd.Series(fitted_risk[rows]), policy),
        smallest_count=policy.smallest_count,
    )


def compare(
    reference: Profile,
    features: Features,
    risk: np.ndarray,
    patients: Any = None,
    policy: DisclosurePolicy = _DEFAULT_POLICY,
) -> Drift:
    """Tests the risks, and the values and gaps of each variable that both the profile and `features` have."""
    rows, present = _one_row_each(patients, len(features)), set(features.names)
    counted, p_values = [], []
    for name, values in each_column(features.take(rows), [name for name in reference.variables if name in present]):
        before = reference.variables[name]
        counted.append((name, before, now := before.tally(values)))
        p_values.append(_test_variable(before, now, reference.smallest_count))
    counted.append((RISK, reference.risk, now := reference.risk.tally(pd.Series(risk[rows]))))
    p_values.append((_test_risk(reference, now), 1.0))

    corrected = holm(np.ravel(p_values)).reshape(-1, 2).tolist()
    comparisons = [
        Comparison(name, reference.units.get(name), before, now, *pair)
        for (name, before, now), pair in zip(counted, corrected, strict=True)
    ]
    clearest_first = np.argsort(np.min(p_values, axis=1), kind="stable")
    stricter = DisclosurePolicy(max(policy.smallest_count, reference.smallest_count))
    return Drift(reference.patients, len(rows), tuple(comparisons[index] for index in clearest_first), stricter)


def _one_row_each(patients: Any, size: int) -> np.ndarray:
    """A random row of each patient. The tests need independent rows, and a count must be one of people."""
    if patients is None:
        return np.arange(size)
    order = np.random.default_rng(0).permutation(size)
    shuffled = pd.Series(pd.factorize(pd.Series(patients))[0][order])
    return np.sort(order[~shuffled.duplicated() | (shuffled < 0)])


def _test_variable(reference: Distribution, current: np.ndarray, smallest_count: int) -> tuple[float, float]:
    before = with_hidden_counts(np.array(reference.counts), current, smallest_count)
    gaps = homogeneity(_split(before, -1), _split(current, -1))
    if not any(reference.counts[:-1]):
        return 1.0, gaps
    test = ordered_homogeneity if reference.levels is None else homogeneity
    return test(with_hidden_counts(np.array(reference.counts[:-1]), current[:-1], smallest_count), current[:-1]), gaps


def _test_risk(reference: Profile, current: np.ndarray) -> float:
    """Tests the share of patients above the usual risk.

    Held-out risks come from other fits than the final one, and its own training rows' risks are overconfident. New
    patients' risks follow neither exactly, so only a share outside both counts as a change.
    """
    held_out = np.array(reference.risk.counts)
    cut = int(np.abs(np.cumsum(held_out) - held_out.sum() / 2).argmin()) + 1
    now = _split(current, cut)
    both = [
        _split(with_hidden_counts(np.array(risks.counts), current, reference.smallest_count), cut)
        for risks in (reference.risk, reference.fitted_risk)
    ]
    if trend(both[0], now) * trend(both[1], now) <= 0:
        return 1.0
    return max(homogeneity(before, now) for before in both)


def _split(counts: np.ndarray, at: int) -> np.ndarray:
    return np.array([counts[:at].sum(), counts[at:].sum()])


def _change_of_values(reference: Distribution, current: np.ndarray) -> str:
    before = np.array(reference.counts[:-1])
    if reference.levels is not None:
        gain = current / current.sum() - before / before.sum()
        return "new or rare categories" if gain.argmax() == len(gain) - 1 else "another mix of categories"
    shift = trend(before, current)
    return "another spread of values" if abs(shift) < 2 else "higher values" if shift > 0 else "lower values"


def _table_row(comparison: Comparison, policy: DisclosurePolicy) -> dict[str, Any]:
    _, before, now = disclosed_shares(comparison.reference, comparison.current, policy)
    p_value = comparison.p_value
    if policy.is_a_few(np.append(comparison.current, comparison.reference.counts)).any():
        # The small count could be worked out from an exact p-value.
        p_value = min(bound for bound in _P_VALUE_BOUNDS if bound >= p_value)
    return {
        "variable": comparison.name,
        "drifted": comparison.drifted,
        "change": comparison.change,
        "p_value": p_value,
        "distance": round(np.abs(before - now).sum() / 2, 2),
        "missing_before": before[-1],
        "missing_now": now[-1],
    }
