"""Refuses new rows whose column seems to be in another unit or coding than the development data's.

Sicker patients move a column too. But they move it towards higher risks, they stay within the range of the development
cases, and they seldom move it by just the factor between two units.
"""

from collections.abc import Collection
from dataclasses import replace
from math import ceil, floor
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import ndtri

from hoofbeat.cohort import AWAITED, Features
from hoofbeat.data.harmonising.rules import VariableRule
from hoofbeat.data.labs.units import Conversion
from hoofbeat.data.names import category_label
from hoofbeat.data.problems import Problem, listed, refuse, variable_line
from hoofbeat.data.records.rules import SEX, EventRules, lab_name
from hoofbeat.data.site_units import Guess, unit_guesses
from hoofbeat.validation.drift.bins import Distribution

if TYPE_CHECKING:
    from hoofbeat.model.finished import Model

_FEWEST_VALUES = 3
_FEWEST_TO_COMPARE = 10  # fewer values count only if all of them lie outside the development range
_FEWEST_FOR_SHAPE = 30
_MANY_ZEROS = 0.25  # a lowest bin is so full only if its values are tied
_MOST_ROWS = 2_000
_STANDARD_ERRORS = 4
_LEAST_FACTOR = 1.5
_EXACT_FIT = np.log(1.3)
_FEW_LEVELS = 10  # with more, as with wards or postcodes, new ones are ordinary
_UNKNOWN_SHARE = 0.2
_NO_UNIT = "The model's study gave it no unit, so convert them to the development data's."


def refuse_misread_inputs(
    model: "Model", features: Features, stated_units: Collection[str], differ: Collection[str], where: str
) -> None:
    """`stated_units` are the inputs whose unit came with the rows, and `differ` those said to differ for real."""
    rules, known, problems = model.require_extracts(), model.contract.known_values, []
    features = _sampled(features)
    for rule in rules.predictors:
        seen = model.contract.profile.variables.get(rule.name)
        made_from = rules.derived[rule.name].sources if rule.name in rules.derived else (rule.name,)
        if seen is None or rule.name in differ or all(name in stated_units or name in differ for name in made_from):
            continue
        if codes := known.get(rule.name) or _whole_numbers(model, features, rule.name, seen):
            left_out = rules.exclude[rule.name].values if rule.name in rules.exclude else ()
            cause = rule.name not in rules.include and _other_coding(features.dense[rule.name], codes, seen, left_out)
            fix = "Translate them with `recode` in the site's extract."
        else:
            cause = _other_unit(model, features, rule.name, rule, seen)
            fix = f'Put their unit in the header, as in "{rule.name} ({rule.unit})", or in the site\'s `units`.'
            fix = fix if rule.unit else _NO_UNIT
        if cause:
            real = f"add {variable_line(rule.name, 'sites_differ: true')} (from Python, `differ=[{rule.name!r}]`)"
            problems.append(Problem(f"{where}, {rule.name}: {cause}", f"{fix} If the difference is real, {real}."))
    refuse(problems)


def refuse_misread_records(model: "Model", features: Features, differ: Collection[str], where: str) -> None:
    """For a model of dated records. As in a training, a test is judged even if its results state their unit."""
    rules, profile, problems = model.contract.rules, model.contract.profile.variables, {}
    assert isinstance(rules, EventRules)
    features = _sampled(features)
    for feature in rules.features or ():
        if (seen := profile.get(feature.name)) is None or feature.name not in features.dense:
            continue
        rule = rules.labs.get(lab_name(feature.source, feature.key))
        if feature.name == SEX and (sexes := model.contract.levels.get(SEX)):
            if cause := _other_coding(features.dense[SEX], sexes, seen, ()):
                problems[SEX] = Problem(f"{where}, sex: {cause}", "Write it in the model's codes, in `people`.")
        elif rule and not (feature.part or feature.summary == "change" or rule.scale or rule.name in differ):
            cause = None if feature.stem in problems else _other_unit(model, features, feature.name, rule, seen)
            if cause:
                fix = "Give their unit in the source's `units` or `unit` column." if rule.unit else _NO_UNIT
                real = f"If the difference is real, add {variable_line(rule.name, 'sites_differ: true')}."
                problems[feature.stem] = Problem(f"{where}, {feature.stem}: {cause}", f"{fix} {real}")
    refuse(list(problems.values()))


def _sampled(features: Features) -> Features:
    if len(features) <= _MOST_ROWS:
        return features
    return features.take(np.random.default_rng(0).choice(len(features), _MOST_ROWS, replace=False))


def _whole_numbers(model: "Model", features: Features, name: str, seen: Distribution) -> tuple[str, ...]:
    """The values of a number that is a small count or a code, both then and now. It has no unit to get wrong."""
    if name not in model.contract.ranges or not seen.cuts:
        return ()
    low, high = model.contract.ranges[name]
    is_small_count = high - low < _FEW_LEVELS and not any(cut % 1 for cut in seen.cuts)
    is_small_count = is_small_count and (features.dense[name].dropna() % 1 == 0).all()
    return tuple(map(str, range(ceil(low), floor(high) + 1))) if is_small_count else ()


def _other_coding(
    values: pd.Series, known: tuple[str, ...], seen: Distribution, left_out: tuple[str, ...]
) -> str | None:
    """Values that the study `left_out`, and "pending", are unknown to the model, but no sign of another coding."""
    counts = {category_label(str(value)): n for value, n in values.value_counts().items() if n}
    counts = {label: n for label, n in counts.items() if label not in {*map(category_label, left_out), *AWAITED}}
    labels = set(map(category_label, known))
    unknown, given = sum(n for value, n in counts.items() if value not in labels), sum(counts.values())
    had_rare_labels = seen.levels is not None and seen.counts[-2] > _UNKNOWN_SHARE / 4 * sum(seen.counts[:-1])
    if unknown < _FEWEST_VALUES or not 0 < len(known) <= _FEW_LEVELS or had_rare_labels:
        return None
    is_renamed = unknown > _UNKNOWN_SHARE * given and not counts.keys() >= labels
    # Codes that start from 0 in place of 1 may leave few values unknown, but then a common one has vanished.
    expected = given * np.array(seen.counts[:-1]) / max(1, sum(seen.counts[:-1]))
    has_vanished = (expected[seen.tally(values)[:-1] == 0] >= max(_FEWEST_TO_COMPARE, _UNKNOWN_SHARE * given)).any()
    if is_renamed or unknown > given / 2 or (has_vanished and unknown > _UNKNOWN_SHARE / 4 * given):
        return f"{unknown / given:.0%} of the values are none that the model knows ({listed(known)})."
    return None


def _other_unit(model: "Model", features: Features, name: str, rule: VariableRule, seen: Distribution) -> str | None:
    """Compares the new values' quantiles with the bins' edges, which are all that a model keeps of the old ones."""
    values = features.dense[name].to_numpy()
    values = values[~np.isnan(values)]
    (low, high), theirs, counts = model.contract.ranges[name], np.array(seen.cuts), np.array(seen.counts[:-1])
    if low == 0 and len(theirs) and counts[0] > _MANY_ZEROS * counts.sum():  # they are the same in every unit
        values, theirs, counts = values[values > 0], theirs[1:], counts[1:]
    if len(values) < _FEWEST_VALUES or len(theirs) < 3 or theirs[0] <= 0:
        return None
    shares = counts.cumsum()[:-1] / counts.sum()
    ours = np.quantile(values, shares, method="inverted_cdf")
    if (positive := ours > 0).mean() < 0.5:
        return None

    def log_ratio(quantiles: np.ndarray) -> float:
        return float(np.median(np.log(np.maximum(quantiles, 1e-300) / theirs)[positive]))

    shift = log_ratio(ours)
    gap, outside = abs(shift), np.mean((values < low) | (values > high))
    if gap < np.log(_LEAST_FACTOR):
        return None
    spread = np.polyfit(ndtri(shares), np.log(theirs), 1)[0]  # the standard deviation of the logarithm
    error = 1.25 * spread * np.sqrt(1 / len(values) + 1 / counts.sum())
    if gap < max(spread, _STANDARD_ERRORS * error):
        return None
    if len(values) < _FEWEST_TO_COMPARE and outside < 1:
        return None
    factor = f"{float(f'{np.exp(gap):.2g}'):,g}"
    cause = f"the values are about {factor} times {'larger' if shift > 0 else 'smaller'} than in the development data"
    guesses = [guess for guess in unit_guesses(rule) if guess.theirs == (rule.unit or guess.theirs)]
    guesses.append(Guess(Conversion(10.0 ** -round(shift / np.log(10)))))
    best = min(guesses, key=lambda guess: round(abs(log_ratio(guess.convert(ours))), 3))
    left = abs(log_ratio(best.convert(ours)))
    # A clinic's sickest patients can be ten times the rest by chance, but then they are few or less spread out.
    widths = [np.ptp(np.log(quantiles[positive])) for quantiles in (ours, theirs)]
    has_same_shape = len(values) >= _FEWEST_FOR_SHAPE and max(widths) < _LEAST_FACTOR * min(widths)
    is_clear = outside > 0.1 or (left < _EXACT_FIT and (outside > 0 or has_same_shape))
    if left < gap / 2 and (is_clear or _seem_healthier(model, features, name, best)):
        return f"{cause}, as if they were in {best.ours or 'another unit'}."
    return f"{cause}, as if they were in another unit." if outside > 0.5 and gap > 6 * spread else None


def _seem_healthier(model: "Model", features: Features, name: str, guess: Guess) -> bool:
    converted = replace(features, dense=features.dense.assign(**{name: guess.convert(features.dense[name].to_numpy())}))
    return bool(model.risk(features).mean() < model.risk(converted).mean())
