"""Finds codes for missing that nobody declared, such as -99, 999, or 9 in a flag. They would pass for measurements."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from hoofbeat.data.cells import plain_numbers
from hoofbeat.data.extracts.assembling import CohortPart
from hoofbeat.data.harmonising.number_column import LARGEST
from hoofbeat.data.harmonising.rules import Rules, VariableRule
from hoofbeat.data.harmonising.sourcing import recoded
from hoofbeat.data.problems import Problem, variable_line, yaml_text
from hoofbeat.study.schema import ExtractsStudy

_HIGH_CODE = re.compile(r"([789])\1*(\.\1+)?|9+[678]")  # surveys also count down from 99: 98, 97
_OFTEN = 5


def check(study: ExtractsStudy, rules: Rules, parts: list[CohortPart]) -> Iterator[Problem]:
    for rule in rules.variables:
        entry = study.data.entry(rule.name)
        by_site: dict[str, Counter[float]] = defaultdict(Counter)
        for part in parts:
            values = _written_numbers(part, rule)
            codes = [code for code in codes_among(values[part.kept]) if (entry.min if code < 0 else entry.max) is None]
            for site, rows in part.by_site(np.flatnonzero(np.isin(values, codes))) if codes else ():
                by_site[site].update(values[rows].tolist())
        if found := sum(by_site.values(), Counter[float]()):
            yield _problem(rule, found, next(iter(by_site)) if len(by_site) == 1 else None)


def looks_like_code(number: float) -> bool:
    return number < 0 or bool(_HIGH_CODE.fullmatch(f"{number:.15g}"))


def codes_among(values: np.ndarray) -> list[float]:
    """The repeated values at either end that look like codes and lie far from all others.

    >>> codes_among(np.array([0, 1, 1, 0, 9, 9])), codes_among(np.array([3, 5, 6, 8, 9, 9]))
    ([9.0], [])
    """
    distinct, counts = np.unique(values[np.abs(values) <= LARGEST], return_counts=True)
    high = _far_end(distinct, counts, sign=1)
    low = _far_end(-distinct[: len(distinct) - high][::-1], counts[: len(counts) - high][::-1], sign=-1)
    if low and not high:  # the low code had stretched the range by which the high ones were judged
        high = _far_end(distinct[low:], counts[low:], sign=1)
    return [*map(float, distinct[:low]), *map(float, distinct[len(distinct) - high :])]


def _far_end(values: np.ndarray, counts: np.ndarray, sign: int) -> int:
    """How many of the last of these rising values are codes. `sign` is -1 if they were negated to make them rise."""
    for size in range(min(4, len(values) - 1), 0, -1):
        end, rest = values[-size:], values[:-size]
        if not ((end > 0).all() and all(map(looks_like_code, sign * end))) or (count := counts[-size:].sum()) < 2:
            continue
        if sign < 0 and size > 1 and not all(abs(code) == 1 or looks_like_code(abs(code)) for code in end):
            continue
        gap, span = end[0] - rest[-1], np.ptp(rest)
        if len(rest) == 1:  # two values are most likely a flag's own, as -1 and 1 are
            is_code = end[0] >= 99
        elif gap > span and gap >= 4:
            is_code = True
        elif count < _OFTEN:
            is_code = False
        else:
            # So many rows at one value are no tail if the same number of the next rows lie much closer together.
            tail = rest[-1] - rest[::-1][min(np.searchsorted(counts[:-size][::-1].cumsum(), count), len(rest) - 1)]
            is_apart = gap > span / 4 and gap > 2 * tail and gap >= max(3 * np.median(np.diff(rest)), 3)
            is_spike = count >= 3 * counts[-size - 1] and end[0] >= 999 and looks_like_code(end[0])
            is_only_negative = (
                sign < 0 and rest[-1] <= 0 and len(rest) >= 10 and (gap >= 3 or count > counts[-size - 1])
            )
            is_code = is_apart or is_spike or (is_only_negative and not (end % 1).any())
        if is_code:
            return size
    return 0


def _written_numbers(part: CohortPart, rule: VariableRule) -> np.ndarray:
    """As the file has them: unconverted, and without bounds such as >999 or the codes that the study declares."""
    nothing = np.full(len(part.kept), np.nan)
    if not (number := part.table.numbers.get(rule.name)) or rule.scale:
        return nothing
    values = number.before_limits[part.kept]
    ends = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    if not (ends[0] < 0 or looks_like_code(ends[1]) or any(one.kind == "converted" for one in number.findings)):
        return nothing
    written = plain_numbers(recoded(part.table.sources[rule.name], part.file.extract, rule))
    return np.where(np.isnan(number.before_limits), np.nan, written)


def _problem(rule: VariableRule, found: Counter[float], site: str | None) -> Problem:
    codes = [f"{code:.15g}" for code in sorted(found)]
    setting = f"missing: [{', '.join([*map(yaml_text, rule.missing), *codes])}]"
    bounds = [f"min: {codes[0]}"] * (min(found) < 0) + [f"max: {codes[-1]}"] * (max(found) > 0)
    cause = f"{found.total():,} rows have {' or '.join(codes)}, which stands apart like a code for missing."
    fix = f"If so, add {variable_line(rule.name, setting)}. If the values are real, give it `{', '.join(bounds)}`."
    return Problem(cause, fix, site, rule.name, setting=setting)
