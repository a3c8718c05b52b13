"""Finds two units among one site's values of an analyte.

The values are split in two by size, by a step in their order, and by their number of decimals. A split shows a mixture
if converting one group by a known factor lays it on top of the other.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hoofbeat.cohort import Note
from hoofbeat.data.harmonising.number_column import outside
from hoofbeat.data.harmonising.rules import VariableRule
from hoofbeat.data.labs.dictionary import analytes
from hoofbeat.data.problems import Problem, variable_line, yaml_text
from hoofbeat.data.site_units import Guess, SiteValues, one_unit_holds, unit_guesses
from hoofbeat.study.variables import VariableEntry

_FEWEST, _LEAST_SHARE = 5, 0.01  # fewer values in another unit are slips
_FEWEST_OVERLAPPING = 30
_FEWEST_PATIENTS = 20
_MOST_VALUES = 5000
_QUANTILES = (0.16, 0.5, 0.84)  # a normal distribution's mean, and one standard deviation to either side
_STANDARD_ERRORS = 3


class _Split(NamedTuple):
    is_high: np.ndarray
    is_distinct: bool
    """Whether the groups are more than the two halves of one hump."""


def within_site(
    rule: VariableRule, entry: VariableEntry, site: SiteValues, outcome: np.ndarray | None, remedy: str
) -> Problem | Note | None:
    """The site's values are in the order of time or of the file. `remedy` says how to give each its unit."""
    if entry.bimodal or not (guesses := [one for one in unit_guesses(rule) if one.analyte and one.convert.factor > 1]):
        return None
    is_kept = ~outside(site.values, (entry.min, entry.max))
    values, outcome = site.values[is_kept], None if outcome is None else outcome[is_kept]
    step = len(values) // _MOST_VALUES + 1
    some, outcome = values[::step], None if outcome is None else outcome[::step]
    for split in _splits(some) if len(some) >= 2 * _FEWEST else ():
        low, high = some[~split.is_high], some[split.is_high]
        if min(len(low), len(high)) < max(_FEWEST, _LEAST_SHARE * len(some)) or min(len(set(low)), len(set(high))) < 3:
            continue
        if site.patients is not None and _is_few_patients(site.patients[is_kept][::step], split.is_high):
            split = split._replace(is_distinct=False)
        if fitting := [guess for guess in guesses if _is_mixture(rule, guess, some, split, outcome)]:
            guess = min(fitting, key=lambda guess: _preference(rule, guess, low, high))
            share = f"about {len(low) / len(some):.0%}"
            cause = f"its values form two groups, as if {share} were in {guess.ours} and the rest in {guess.theirs}."
            fix = (
                f"If so, {remedy}, or drop one group with {variable_line(rule.name, 'min: ..., max: ...')}. "
                f"If the groups are real, add {variable_line(rule.name, 'bimodal: true')}."
            )
            return Problem(cause, fix, site.name, rule.name)
    return fits_no_one_unit(rule, site.name, values)


def best_unit(rule: VariableRule, values: np.ndarray) -> str | None:
    """The analyte's usual unit in which these values are likeliest, if most are possible in any."""
    if not rule.analyte or not len(values):
        return None
    analyte = analytes()[rule.analyte]
    limits = {unit: analyte.limits_in(unit) or (0, 0) for unit in analyte.usual_units}
    fitting = [unit for unit in limits if outside(values, limits[unit]).mean() < 0.4]
    if analyte.limits[0] > 0 and (median := np.median(values)) > 0:  # healthy values lie near the limits' middle
        fitting.sort(key=lambda unit: round(abs(np.log(median**2 / np.prod(limits[unit]))), 3))
    return next(iter(fitting), None)


def _splits(values: np.ndarray) -> Iterator[_Split]:
    logs = np.log(values)
    ordered = np.sort(logs)
    is_high = logs >= ordered[_best_cut(ordered)]
    yield _Split(is_high, not is_high.all() and _has_trough(logs, is_high))

    is_late = np.arange(len(logs)) >= _best_cut(logs)
    is_high = is_late if logs[is_late].mean() > logs[~is_late].mean() else ~is_late
    # Groups that do not overlap are those of the first split, or the file is sorted by this column.
    if min(is_high.sum(), (~is_high).sum()) >= _FEWEST_OVERLAPPING and logs[is_high].min() < logs[~is_high].max():
        yield _Split(is_high, True)

    for decimals in range(4):
        is_round = np.isclose(values, values.round(decimals), rtol=1e-9, atol=0)
        if min(is_round.sum(), (~is_round).sum()) >= _FEWEST_OVERLAPPING and _precisions_overlap(values, is_round):
            yield _Split(is_round, True)


def _is_few_patients(patients: np.ndarray, is_high: np.ndarray) -> bool:
    """The repeated results of a few ill patients make a hump of their own."""
    groups = (patients[is_high], patients[~is_high])
    return any(len(np.unique(group)) < min(_FEWEST_PATIENTS, len(group) / 2) for group in groups)


def _best_cut(series: np.ndarray) -> int:
    """The place at which the means before and after explain the most variance (Otsu 1979)."""
    before = np.arange(1, len(series))
    sums = np.cumsum(series - series.mean())[:-1]
    return int(np.argmax(sums**2 / (before * before[::-1]))) + 1


def _has_trough(logs: np.ndarray, is_high: np.ndarray) -> bool:
    low, high = np.median(logs[~is_high]), np.median(logs[is_high])
    at_low, between, at_high = (np.sum(abs(logs - at) < (high - low) / 6) for at in (low, (low + high) / 2, high))
    peak = min(at_low, at_high)
    return bool(between < 0.8 * peak and peak - between > 2.5 * np.sqrt(peak + between))


def _precisions_overlap(values: np.ndarray, is_round: np.ndarray) -> bool:
    """A laboratory may give small values more decimals. But then only one in ten of those is round, by chance."""
    low, high = np.quantile(values[~is_round], (0.6, 0.95))
    among = is_round[(values >= low) & (values <= high)]
    return bool(among.mean() > 0.1 + _STANDARD_ERRORS * np.sqrt(0.1 * 0.9 / len(among)))


def _is_mixture(
    rule: VariableRule, guess: Guess, values: np.ndarray, split: _Split, outcome: np.ndarray | None
) -> bool:
    assert guess.analyte
    analyte, groups = guess.analyte, (values[~split.is_high], values[split.is_high])
    low, high = (np.quantile(group, _QUANTILES) for group in groups)
    if (converted := guess.convert(low))[0] <= 0 or not analyte.allows(guess.theirs, high[1]):
        return False
    spreads = np.log([converted[2] / converted[0], high[2] / high[0]]) / 2
    chance = np.sqrt(1 / len(groups[0]) + 1 / len(groups[1]))
    gap, left, error = np.log(high[1] / low[1]), abs(np.log(converted[1] / high[1])), 1.25 * spreads.max() * chance
    if not one_unit_holds(rule, analyte, low[1], high[1]):
        return bool(left < min(np.log(1.5) + _STANDARD_ERRORS * error, gap / 4))

    # One unit could hold both groups, so they may be the well and the ill. Only a close match says otherwise.
    if analyte.varies or not split.is_distinct or not guess.is_between_main_units:
        return False
    has_no_floor = analyte.limits[0] <= 0  # a marker that is near zero in health, and that illness multiplies
    if (has_no_floor or gap < np.log(8)) and outcome is not None and _goes_with(split.is_high, outcome):
        return False
    is_as_wide = spreads.max() < spreads.min() * (1.25 + 2 * chance)
    return bool(is_as_wide and left < min(0.1 + 2.5 * error, gap / 5) and gap > 5 * error)


def _goes_with(is_high: np.ndarray, outcome: np.ndarray) -> bool:
    if not outcome.std():
        return False
    return bool(abs(np.corrcoef(is_high, outcome)[0, 1]) > max(0.4, _STANDARD_ERRORS / np.sqrt(len(outcome))))


def _preference(rule: VariableRule, guess: Guess, low: np.ndarray, high: np.ndarray) -> tuple[bool, float]:
    is_foreign = rule.unit is not None and rule.unit not in (guess.ours, guess.theirs)
    return is_foreign, round(abs(np.log(guess.convert(np.median(low)) / np.median(high))), 3)


def fits_no_one_unit(rule: VariableRule, site: str | None, values: np.ndarray) -> Note | None:
    """With a declared unit such values are impossible, and counted as that. Without one they stay, so say so."""
    if rule.unit or len(rule.bare_limits) < 2 or not (unit := best_unit(rule, values)):
        return None
    analyte = analytes()[rule.analyte or ""]
    if analyte.varies or one_unit_holds(rule, analyte, *np.quantile(values, (_LEAST_SHARE, 1 - _LEAST_SHARE))):
        return None
    unfit = values[outside(values, analyte.limits_in(unit) or (0, 0))]
    count = int(np.logical_or.reduce([~outside(unfit, limits) for limits in rule.bare_limits]).sum())
    if count < max(_FEWEST, _LEAST_SHARE * len(values)):
        return None
    share, line = count / len(values), variable_line(rule.name, f"unit: {yaml_text(unit)}")
    text = (
        f"Units or tests seem to be mixed: most values fit {unit}, but {share:.0%} are possible only in another unit. "
        f"They were kept. {line} would make them missing."
    )
    return Note(text, "warning", site, rule.name, count)
