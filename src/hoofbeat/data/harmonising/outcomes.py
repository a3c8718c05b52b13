"""Tells cases from controls. A blank outcome is neither."""

from collections.abc import Iterable

import numpy as np

from hoofbeat.data.cells import Texts
from hoofbeat.data.labs.values import NOT_MEASURED, is_blank
from hoofbeat.data.names import category_label
from hoofbeat.study.extracts import Outcome

YES, NO = frozenset({"1", "true", "yes", "y"}), frozenset({"0", "false", "no", "n"})
_CASE, _CONTROL = YES | {"case", "positive", "pos"}, NO | {"control", "negative", "neg"}
_UNKNOWN = NOT_MEASURED - {"none"}  # "none" is a diagnosis that controls often have


def labels_of(values: Iterable[str] | None) -> set[str]:
    return {category_label(value) for value in values or ()}


def named_labels(outcome: Outcome) -> set[str]:
    return labels_of([*(outcome.positive or ()), *(outcome.negative or ()), *outcome.comparators, *outcome.competing])


def outcome_labels(cells: Texts, outcome: Outcome) -> Texts:
    named = named_labels(outcome)
    labels = cells.relabel(category_label)
    return labels.relabel(lambda label: label if label in named or not (is_blank(label) or label in _UNKNOWN) else None)


def classify(label: str, outcome: Outcome) -> float:
    """1 for a case, 0 for a control, else NaN. Without `positive`, only words such as 1 and 0, or yes and no, count."""
    if label in labels_of(outcome.comparators):
        return np.nan
    if _same_answer(label, labels_of(outcome.negative)) or label in labels_of(outcome.competing):
        return 0.0
    if _same_answer(label, labels_of(outcome.positive)) if outcome.positive else label in _CASE:
        return 1.0
    if outcome.negative is None and (outcome.positive or label in _CONTROL):
        return 0.0
    return np.nan


def case_labels(outcome: Outcome) -> set[str]:
    """What marks a case, with all the words for yes as one."""
    return {"1" if label in _CASE else label for label in labels_of(outcome.positive or ["1"])}


def says_yes(label: str) -> bool:
    return label in _CASE


def says_no(label: str) -> bool:
    return label in _CONTROL


def _same_answer(label: str, listed: set[str]) -> bool:
    """Spreadsheets and Parquet files turn a column of 1 and 0 into TRUE and FALSE, and back."""
    return label in listed or any(label in pair and listed & pair for pair in ({"1", "true"}, {"0", "false"}))
