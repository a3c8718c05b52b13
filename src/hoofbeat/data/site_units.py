"""Finds a site whose values differ from another site's as they would in another unit."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations
from typing import NamedTuple

import numpy as np

from hoofbeat.data.harmonising.columns import split_unit
from hoofbeat.data.harmonising.number_column import outside
from hoofbeat.data.harmonising.rules import VariableRule
from hoofbeat.data.labs.dictionary import Analyte, analytes, meanings
from hoofbeat.data.labs.units import Conversion, Substance, conversion
from hoofbeat.data.problems import Problem, units_line, variable_line, yaml_text

_FEWEST, _MANY = 3, 30
_QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)
_DECILES_APART = 2.56  # a normal distribution's first and last decile, in standard deviations
_POWERS_OF_TEN = (-6, -3, -2, -1, 1, 2, 3, 6)


class Guess(NamedTuple):
    """How one site's values may differ from another's."""

    convert: Conversion
    ours: str | None = None
    theirs: str | None = None
    analyte: Analyte | None = None

    @property
    def is_between_main_units(self) -> bool:
        return self.analyte is not None and self.analyte.is_main(self.ours) and self.analyte.is_main(self.theirs)


@dataclass(frozen=True)
class SiteValues:
    name: str
    values: np.ndarray
    is_development: bool
    patients: np.ndarray | None = None
    """Whose each value is, if one patient can have several."""


def between_sites(rule: VariableRule, sites: list[SiteValues]) -> Iterator[Problem]:
    def standing(site: SiteValues) -> tuple[bool, bool, int]:
        return outside(site.values, rule.limits).mean() < 0.5, site.is_development, len(site.values)

    sites = [site for site in sites if len(site.values) >= _FEWEST]
    if len(sites) < 2:
        return
    reference = max(sites, key=standing)
    guesses = unit_guesses(rule)
    theirs = np.quantile(reference.values, _QUANTILES)
    usual_spread = _spread_among(sites)
    for site in sites:
        if site is reference:
            continue
        ours = np.quantile(site.values, _QUANTILES)
        sizes = (len(site.values), len(reference.values))
        likely = (guess for guess in guesses if _is_likely(rule, guess, ours[2], theirs[2], sizes))
        if fitting := [guess for guess in likely if _fits(ours, theirs, sizes, guess, usual_spread)]:
            guess = min(fitting, key=lambda guess: _misfit(rule, guess, ours[2], theirs[2]))
            yield _problem(rule, site.name, reference.name, guess)


def one_unit_holds(rule: VariableRule, analyte: Analyte, *values: float) -> bool:
    """Whether all these values are possible in the variable's unit or, if it has none, in one of the two main ones."""
    return any(analyte.allows(unit, *values) for unit in ([rule.unit] if rule.unit else analyte.usual_units[:2]))


def _spread_among(sites: list[SiteValues]) -> float:
    """How much the logarithms vary within the sites. Among many small ones, some look tight by chance."""
    return float(
        np.sqrt(
            np.average(
                [np.log(site.values).var(ddof=1) for site in sites], weights=[len(site.values) - 1 for site in sites]
            )
        )
    )


def _is_likely(rule: VariableRule, guess: Guess, ours: float, theirs: float, sizes: tuple[int, int]) -> bool:
    """A few ill patients can match some rare pair of units by chance, so a small site needs a common pair."""
    if not (analyte := guess.analyte):
        return True
    is_open = min(sizes) >= _MANY or guess.is_between_main_units or not one_unit_holds(rule, analyte, ours, theirs)
    return is_open and analyte.allows(guess.theirs, theirs)


def _candidates(rule: VariableRule) -> list[Analyte]:
    """An ambiguous name is never converted on a guess, but a guess is reason enough to ask."""
    if rule.analyte:
        return [analytes()[rule.analyte]]
    return [] if rule.substance == Substance() else meanings(split_unit(rule.name)[0])  # that is `analyte: none`


def unit_guesses(rule: VariableRule) -> list[Guess]:
    """The changes of unit that this variable is likely to meet."""
    guesses: list[Guess] = []
    for analyte in _candidates(rule):
        units = dict.fromkeys([*filter(None, [rule.unit]), *analyte.usual_units])
        for ours, theirs in permutations(units, 2):
            convert = conversion(ours, theirs, rule.substance or analyte)
            if convert and convert != Conversion():
                guesses.append(Guess(convert, ours, theirs, analyte))
    return guesses + ([] if rule.analyte else [Guess(Conversion(10.0**power)) for power in _POWERS_OF_TEN])


def _fits(ours: np.ndarray, theirs: np.ndarray, sizes: tuple[int, int], guess: Guess, usual_spread: float) -> bool:
    """Sicker patients widen or skew a distribution. Another unit moves all of it by the same known factor."""
    is_distinctive = guess.analyte is not None and not guess.analyte.varies
    if (converted := guess.convert(ours))[0] <= 0:
        return False
    gap = abs(np.log(ours[2] / theirs[2]))
    left = np.abs(np.log(converted / theirs))
    spreads = np.log([ours[-1] / ours[0], theirs[-1] / theirs[0]]) / _DECILES_APART
    spread = max(*spreads, usual_spread if min(sizes) < _MANY else 0)
    # Of the difference between the medians' logarithms.
    error = 1.25 * spread * np.sqrt(1 / sizes[0] + 1 / sizes[1])
    # Without an analyte to go by, a few values need a much wider gap: there are many more ways to match by chance.
    if gap <= (5 if is_distinctive or min(sizes) >= _MANY else 12) * error or (
        not spreads.all() and not is_distinctive
    ):
        return False
    are_apart = gap > _DECILES_APART * spreads.mean()
    if gap < np.log(3) and min(sizes) >= _MANY and spreads.max() > 1.5 * spreads.min():
        return False  # illness alone can halve a value, but it does not leave the spread as it was
    if are_apart and is_distinctive and left[2] < min(np.log(3), gap / 4):
        return True
    if min(sizes) < _MANY and not are_apart:
        return False
    same_shape = left.max() < min(np.log(1.25) + 3 * error, np.log(2), gap / 4)
    is_far = gap > np.log(5) or gap > max(np.log(2.3), 1.5 * spreads.mean())
    return bool(same_shape and (are_apart or (is_distinctive and is_far)))


def _misfit(rule: VariableRule, guess: Guess, ours: float, theirs: float) -> tuple[bool, bool, float]:
    limits = guess.analyte.limits_in(guess.theirs or "") if guess.analyte else None
    is_unlikely = not limits or bool(outside(np.array([theirs]), limits)[0])
    return guess.theirs != (rule.unit or guess.theirs), is_unlikely, abs(np.log(guess.convert(ours) / theirs))


def _problem(rule: VariableRule, site: str, reference: str, guess: Guess) -> Problem:
    convert, ours, theirs, analyte = guess
    factor = float(f"{max(convert.factor, 1 / convert.factor):.3g}")
    how = f"about {factor:,g} times {'smaller' if convert.factor > 1 else 'larger'}"
    cause = f"its values are {'on another scale' if convert.offset else how} than at site {reference}, "
    cause += f"as if they were in {ours} and those in {theirs}." if ours else "as if in another unit."
    fix = f"If so, add {units_line(rule.name, ours or '...')} to the extract of {site}"
    if rule.bare != "assumed" or theirs != rule.unit:
        meaning = f"analyte: {yaml_text(analyte.name)}, " if analyte and not rule.analyte else ""
        fix += ", and " + variable_line(rule.name, f"{meaning}unit: {yaml_text(theirs or '...')}")
    real = variable_line(rule.name, "sites_differ: true")
    return Problem(cause, f"{fix}. If the difference is real, add {real}.", site, rule.name)
