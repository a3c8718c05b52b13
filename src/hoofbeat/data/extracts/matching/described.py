"""A variable as far as it takes to recognise it at another hospital: its names, unit, codes and spread of values."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from hoofbeat.data.cells import filled_texts
from hoofbeat.data.extracts.guards.missing_codes import codes_among
from hoofbeat.data.extracts.people import are_personal_names
from hoofbeat.data.harmonising.columns import Column, split_unit
from hoofbeat.data.harmonising.outcomes import says_no, says_yes
from hoofbeat.data.harmonising.rules import VariableRule
from hoofbeat.data.labs.dictionary import Analyte, analyte_within, analytes, meanings
from hoofbeat.data.labs.values import parse_value
from hoofbeat.data.names import category_label, words_of
from hoofbeat.data.variables import NamedVariable
from hoofbeat.privacy.policy import DisclosurePolicy
from hoofbeat.validation.drift.bins import MOST_LEVELS, Distribution

_MOST_ROWS, _MOST_CODES = 5_000, 10
_POLICY = DisclosurePolicy()


@dataclass(eq=False)
class Described:
    rule: VariableRule
    """Its name, label, aliases, unit and kind."""
    shares: Mapping[str, float] = field(default_factory=dict)
    """Of each category or code, if it has few. It lists no word that only a few patients have."""
    known: frozenset[str] = frozenset()
    """All its categories or codes, the rare ones too."""
    spread: Distribution | None = None
    """For a number."""
    numbers: np.ndarray = field(default_factory=lambda: np.empty(0), repr=False)
    """A column's own. They are patient data."""
    missing_codes: tuple[str, ...] = ()
    column: Column | None = None

    @classmethod
    def of_column(cls, column: Column) -> Self:
        texts = filled_texts(column.cells.iloc[:: len(column.cells) // _MOST_ROWS + 1]).relabel(category_label)
        counts = dict(zip(texts.texts, texts.counts().tolist(), strict=True))
        parsed = [value.number if (value := parse_value(text)) else np.nan for text in texts.texts]
        numbers = texts.spread(parsed, np.nan).astype(float)
        numbers, filled = numbers[np.isfinite(numbers)], sum(counts.values())
        has_digits = sum(count for text, count in counts.items() if any(map(str.isdigit, text)))
        is_number = min(len(numbers), has_digits) > 0.8 * filled
        codes = codes_among(numbers) if is_number else []
        numbers = numbers[~np.isin(numbers, codes)] if is_number else np.empty(0)
        is_coded = not is_number or (len(np.unique(numbers)) <= MOST_LEVELS and np.isin(numbers, range(-1, 100)).all())
        is_coded = is_coded and len(counts) <= MOST_LEVELS + 2 and not are_personal_names(column.name, list(counts))
        rule = VariableRule(
            name=column.name,
            kind="number" if is_number else "category",
            label=column.label,
            unit=column.unit,
            aliases=tuple(NamedVariable(column.name).spellings()),
        )
        shown = [text for text, count in counts.items() if _is_stock_answer(text) or not _POLICY.is_small(count)]
        common = {text: counts[text] / filled for text in shown if is_coded}
        spread = Distribution.of(pd.Series(numbers), _POLICY) if is_number else None
        known = frozenset(counts if is_coded else ())
        return cls(rule, common, known, spread, numbers, tuple(f"{code:g}" for code in codes), column)

    @classmethod
    def of_input(
        cls, rule: VariableRule, seen: Distribution | None, known: tuple[str, ...], span: tuple[float, float] | None
    ) -> Self:
        """From what a model keeps: its development values in bins, its `known` values, and the `span` of a number."""
        if seen is None or not (total := sum(seen.counts[:-1])):
            return cls(rule, known=frozenset(known or rule.words))
        if seen.levels is not None:
            shares = {level: count / total for level, count in zip(seen.levels, seen.counts, strict=False)}
            return cls(rule, shares, frozenset([*known, *shares]))
        codes, cuts = [float(code) for code in known], seen.cuts
        if not codes and cuts and span and span[1] - span[0] <= _MOST_CODES and not rule.unit:
            # Small whole numbers get a bin each, cut at the number itself.
            codes = [cuts[0] - 1, *cuts] if cuts[0] % 1 == 0 and (np.diff(cuts) == 1).all() else []
        shares = {f"{code:g}": seen.counts[np.searchsorted(cuts, code, side="right")] / total for code in codes}
        within = range(int(np.ceil(span[0])), int(span[1]) + 1) if codes and span and not known else ()
        return cls(rule, shares, frozenset([*shares, *rule.words, *map(str, within)]), seen)

    @property
    def name(self) -> str:
        return self.rule.name

    @cached_property
    def stem(self) -> str:
        return split_unit(self.name)[0]

    @cached_property
    def names(self) -> list[str]:
        """Without units."""
        return [self.stem, *([split_unit(self.rule.label)[0]] if self.rule.label else [])]

    @property
    def is_quantity(self) -> bool:
        """A number with too many values to be a code."""
        return self.rule.kind == "number" and not 0 < len(self.known) <= _MOST_CODES

    @cached_property
    def analyte(self) -> Analyte | None:
        if self.column is None and self.rule.aliases:  # a model's study has settled it
            return analytes().get(self.rule.analyte or "")
        found = (analyte_within(name, filter(None, [self.rule.unit])) for name in self.names)
        return next(filter(None, found), None)

    @cached_property
    def possible_analytes(self) -> set[str]:
        if self.analyte:
            return {self.analyte.name}
        found = {one.name for name in self.names for one in meanings(name)}
        words = words_of(self.stem)
        for at, word in enumerate(words):  # an ambiguous name with a qualifier, such as K_last
            spelt_out = (" ".join([*words[:at], one.name, *words[at + 1 :]]) for one in meanings(word))
            found.update(one.name for one in map(analyte_within, spelt_out) if one)
        return found

    def stands_in_for(self, other: "Described") -> bool:
        return bool(self.analyte and other.analyte and self.analyte.stands_in_for(other.analyte))


def _is_stock_answer(text: str) -> bool:
    """It says nothing about who a patient is, however few have it."""
    return (len(text) == 1 and text.isdecimal()) or says_yes(text) or says_no(text)
