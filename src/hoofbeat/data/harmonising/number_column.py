"""Harmonises one column of numbers: lab notation, codes for missing, units and limits."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from hoofbeat.data.cells import PLAIN_NUMBER, Texts, all_texts, split_numbers
from hoofbeat.data.harmonising.columns import split_unit
from hoofbeat.data.harmonising.findings import Finding, Kind
from hoofbeat.data.harmonising.rules import VariableRule
from hoofbeat.data.labs.units import Conversion, conversion, is_pure_number, is_unit
from hoofbeat.data.labs.values import (
    GRADE_WORDS,
    NEGATIVE,
    NOT_MEASURED,
    PENDING,
    LabValue,
    excludes_its_bound,
    is_blank,
    parse_value,
)
from hoofbeat.data.names import category_label

Limits = tuple[float | None, float | None]
LARGEST = 1e30
"""No measurement is larger. Statistics packages write 1.8e308 for missing, and learners work in 32 bits."""
_FEWEST_TO_QUOTE = 5  # a word in fewer cells may be about one patient
_SUBSTITUTES = {"bound": "the bound was used", "half": "half the bound was used", "missing": "left missing"}


class NumberColumn:
    """A unit in the cell comes before the one in `row_units`, and that before the column's `unit`."""

    def __init__(self, cells: pd.Series, rule: VariableRule, unit: str | None, row_units: Texts | None) -> None:
        self.rule = rule
        self.findings: list[Finding] = []
        self.values, words = split_numbers(cells)
        if any(re.fullmatch(PLAIN_NUMBER, grade) for grade in rule.scale):  # then a plain number may be a grade too
            words = all_texts(cells)
        self._units = row_units
        self._censored: np.ndarray | None = None
        self._graded: np.ndarray | None = None
        self.directions: np.ndarray | None = None
        """For each row, `<` or `>` if its result is known only to lie beyond its value."""
        if words is not None:
            self._read_words(words)
        self._drop(np.abs(self.values) > LARGEST, "unreadable", "not a number, so left missing")
        self._drop_missing_codes()
        self._is_bare = np.zeros(len(cells), dtype=bool)
        self.declared_units: list[str] = []
        self.lacks_units = False
        """Whether any value came without one."""
        self._convert(unit or rule.bare_unit)
        if rule.reads_fractions:
            self._read_fractions()
        self.before_limits = self.values
        """What the guard against undeclared units looks at."""
        self._apply_limits()
        if rule.meets_cutoffs:
            self._settle_sides()

    def _mark(self, rows: np.ndarray, kind: Kind, text: str, detail: Sequence[str] = ()) -> bool:
        if found := bool(rows.any()):
            self.findings.append(Finding(self.rule.name, kind, text, np.flatnonzero(rows), tuple(detail)))
        return found

    def _drop(self, rows: np.ndarray, kind: Kind, text: str, detail: Sequence[str] = ()) -> None:
        if self._mark(rows, kind, text, detail):
            self.values = np.where(rows, np.nan, self.values)

    def _read_words(self, words: Texts) -> None:
        labels = [category_label(text) for text in words.texts]
        parsed = [self._parse(text, label) for text, label in zip(words.texts, labels, strict=True)]
        numbers = words.spread([value.number if value else np.nan for value in parsed], np.nan)
        self.values = np.where(words.codes >= 0, numbers, self.values)
        if any(label in self.rule.scale for label in labels):
            self._graded = words.spread([label in self.rule.scale for label in labels], False)
            self._mark(self._graded, "changed", "a grade, read through its scale")
        if not all(parsed):
            self._report_unread(words, ["" if value else label for value, label in zip(parsed, labels, strict=True)])
        if any(
            negative := [label in NEGATIVE and label not in (*self.rule.scale, *self.rule.missing) for label in labels]
        ):
            self._mark(words.spread(negative, False), "changed", "a negative result, read as 0")
        if any(value and value.censored for value in parsed):
            directions = words.spread([(value and value.censored) or "" for value in parsed], "")
            self._substitute(directions)
            self.directions = np.where(words.spread(list(map(excludes_its_bound, words.texts)), False), directions, "")
        if any(value and value.unit for value in parsed):
            self._take_cell_units(words, [value.unit if value else None for value in parsed])

    def _parse(self, text: str, label: str) -> LabValue | None:
        if label in self.rule.scale:
            return LabValue(self.rule.scale[label])
        return None if label in self.rule.missing else parse_value(self.rule.synonyms.get(label, text))

    def _report_unread(self, words: Texts, labels: list[str]) -> None:
        unread = Texts(words.codes, labels).relabel(
            lambda label: label if label and (label in self.rule.missing or not is_blank(label)) else None
        )
        pending = [label in PENDING and label not in self.rule.missing for label in unread.texts]
        self._mark(unread.spread(pending, False), "pending", "pending or without a result, so not known")
        absent = [label in self.rule.missing or label in NOT_MEASURED - PENDING for label in unread.texts]
        self._mark(unread.spread(absent, False), "changed", "a code for missing, left missing")
        unread = unread.relabel(lambda label: None if label in self.rule.missing or label in NOT_MEASURED else label)
        if grades := sorted(GRADE_WORDS.intersection(unread.texts)):
            rows = unread.spread([label in grades for label in unread.texts], False)
            self._mark(
                rows, "ungraded", f"a grade with no number in its scale ({', '.join(grades)}), so left missing", grades
            )
        others = unread.relabel(lambda label: None if label in GRADE_WORDS else label)
        counts = zip(others.texts, others.counts(), strict=True)
        common = sorted(label for label, count in counts if count >= _FEWEST_TO_QUOTE and len(label) <= 20)[:8]
        listed = f" ({', '.join(common)})" if common else ""
        self._mark(others.codes >= 0, "unreadable", f"not a number{listed}, so left missing", common)

    def _substitute(self, directions: np.ndarray) -> None:
        rule = self.rule.censored
        below, above = directions == "<", directions == ">"
        self._censored = below | above
        kind: Kind = "pending" if rule == "missing" else "changed"
        self._mark(below, kind, f"below a detection limit (<): {_SUBSTITUTES[rule]}")
        self._mark(above, kind, f"above a reporting limit (>): {_SUBSTITUTES['bound' if rule == 'half' else rule]}")
        if rule == "half":
            self.values[below] /= 2
        elif rule == "missing":
            self.values[self._censored] = np.nan

    def _take_cell_units(self, words: Texts, units: list[str | None]) -> None:
        if not (self.rule.unit and conversion("L", self.rule.unit)):
            units = [None if unit == "L" else unit for unit in units]  # the flag for a low result
        own = Texts(words.codes, units).relabel(lambda unit: unit)  # type: ignore[arg-type]
        beside = self._units or Texts(np.full(len(own.codes), -1), [])
        codes = np.where(own.codes >= 0, own.codes + len(beside.texts), beside.codes)
        self._units = Texts(codes, beside.texts + own.texts).relabel(lambda unit: unit)

    def _drop_missing_codes(self) -> None:
        if codes := [value.number for label in self.rule.missing if (value := parse_value(label))]:
            rows = np.isin(self.values, codes)
            for exempt in (self._censored, self._graded):
                rows &= True if exempt is None else ~exempt
            self._drop(rows, "changed", "a code for missing, left missing")

    def _convert(self, column_unit: str | None) -> None:
        measured = ~np.isnan(self.values)
        if self._graded is not None:  # a scale is in the study's unit already
            measured &= ~self._graded
        groups: list[tuple[str | None, np.ndarray]] = [(column_unit, measured)]
        if (units := self._units) is not None:
            units = units.relabel(self._known_unit)
            groups = [(column_unit, measured & (units.codes < 0))]
            groups += [(unit, measured & (units.codes == code)) for code, unit in enumerate(units.texts)]
        for unit, rows in groups:
            if unit is None:
                self._take_bare(rows)
            elif rows.any():
                self._convert_from(unit, rows)

    def _known_unit(self, unit: str) -> str | None:
        """Empty for a text that is no unit: it could be anything, so no message may quote it."""
        if self.rule.unit is None and is_pure_number(unit):
            return None
        return unit if is_unit(unit) or is_pure_number(unit) or conversion(unit, self.rule.unit or "1") else ""

    def _take_bare(self, rows: np.ndarray) -> None:
        self.lacks_units |= bool(rows.any())
        if self.rule.bare == "refused":
            self._drop(rows, "no_unit", "without a unit, in a variable that comes in several, so left missing")
        elif self.rule.bare == "kept":
            self._is_bare |= rows
            if self.rule.unit and not is_pure_number(self.rule.unit):
                self._mark(rows, "unsure", f"no unit is declared, so the value was taken to be in {self.rule.unit}")

    def _convert_from(self, unit: str, rows: np.ndarray) -> None:
        target = self.rule.unit
        self.declared_units.append(unit)
        if target is None:
            self._is_bare |= rows
            if unit != split_unit(self.rule.name)[1]:  # a saved model may be older than the spelling in its name
                text = f"in {unit or 'an unknown unit'}, and not converted: the study gives it no unit"
                self._mark(rows, "unsure", text)
        elif (convert := conversion(unit, target, self.rule.substance)) is None:
            text = f"in {unit or 'an unknown unit'}, which does not convert to {target}, so left missing"
            self._drop(rows, "wrong_unit", text, [unit])
        elif convert != Conversion():
            self._mark(rows, "converted", f"converted from {unit} to {target}", [unit])
            self.values = np.where(rows, convert(self.values), self.values)

    def _read_fractions(self) -> None:
        percent = np.round(100 * self.values, 10)
        rows = outside(self.values, self.rule.limits) & ~outside(percent, self.rule.limits) & ~self._is_bare
        if self._mark(rows, "converted", "a fraction where a percentage was expected, so multiplied by 100"):
            self.values = np.where(rows, percent, self.values)

    def _apply_limits(self) -> None:
        rule = self.rule
        if rule.limits == (None, None) and not rule.bare_limits:
            return
        impossible = outside(self.values, rule.limits)
        if rule.bare_limits:
            nowhere = np.logical_and.reduce([outside(self.values, limits) for limits in rule.bare_limits])
            why = "in every usual unit" if rule.bare_limits[1:] else f"({describe_limits(rule.bare_limits[0], None)})"
            self._drop(nowhere & self._is_bare, "impossible", f"impossible {why}, so left missing")
            impossible &= ~self._is_bare
        self._drop(impossible, "impossible", f"impossible ({describe_limits(rule.limits, rule.unit)}), so left missing")

    def _settle_sides(self) -> None:
        """Puts each value on its true side of a cut-off that it seems to touch."""
        size = np.abs(np.nan_to_num(self.values)).clip(1e-11, 1e11)
        steps = 10.0 ** (11 - np.floor(np.log10(size)))
        self.values = np.round(self.values * steps) / steps  # twelve digits, since 100 * 0.57 falls short of 57
        for direction, towards in (("<", -np.inf), (">", np.inf)) if self.directions is not None else ():
            np.nextafter(self.values, towards, out=self.values, where=self.directions == direction)


def outside(values: np.ndarray, limits: Limits) -> np.ndarray:
    low, high = limits
    return (values < (-np.inf if low is None else low)) | (values > (np.inf if high is None else high))


def describe_limits(limits: Limits, unit: str | None) -> str:
    """
    >>> describe_limits((0.0452, 50.9), "mg/dL"), describe_limits((0, None), None)
    ('below 0.0452 or above 50.9 mg/dL', 'below 0')
    """
    sides = zip(("below", "above"), limits, strict=True)
    text = " or ".join(f"{side} {float(f'{bound:.3g}'):,.10g}" for side, bound in sides if bound is not None)
    return f"{text} {unit}" if unit else text
