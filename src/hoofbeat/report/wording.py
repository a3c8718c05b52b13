"""Numbers and lists as the report writes them."""

from collections.abc import Iterable, Mapping
from math import floor, log10
from numbers import Integral, Real
from typing import Any

import pandas as pd

from hoofbeat.errors import counted
from hoofbeat.report.blocks import Percent, PValue
from hoofbeat.validation.bands import RiskBands
from hoofbeat.validation.estimates import Estimate


def number(value: float | Estimate, digits: int = 2) -> str:
    """
    >>> number(-0.256), number(-0.001)
    ('−0.26', '0.00')
    """
    return f"{_value_of(value):z,.{digits}f}".replace("-", "−")


def percent(share: float | Estimate) -> str:
    """
    >>> percent(0.412), percent(0.0214), percent(0.000069), percent(0.998)
    ('41%', '2.1%', '0.0069%', '99.8%')
    """
    share = _value_of(share)
    if 0.995 <= share < 1:
        return f"{min(share, 0.999):.1%}"
    return f"{share:.0%}" if share >= 0.0995 else f"{float(f'{100 * share:.2g}'):.10f}".rstrip("0").rstrip(".") + "%"


def precise_percent(share: float | Estimate, decimals: int = 0) -> str:
    """With two digits of the share and two of the rest, on which the PPV of a rare disease turns.

    >>> precise_percent(0.85), precise_percent(0.99863), precise_percent(0.000691), precise_percent(0.4123, 1)
    ('85%', '99.86%', '0.069%', '41.2%')
    """
    share = _value_of(share)
    return f"{share:.{digits_for(min(100 * share, 100 - 100 * share), digits=decimals)}%}"


def _value_of(figure: float | Estimate) -> float:
    return (figure.value or 0) if isinstance(figure, Estimate) else figure


def digits_for(*values: float | None, digits: int = 3) -> int:
    """More decimals where the usual ones would not show two digits of any value, as of a rare outcome's Brier score.

    >>> digits_for(0.12, 0.004), digits_for(0.00042, None), digits_for(0.0)
    (3, 5, 3)
    """
    largest = max((abs(value) for value in values if value is not None), default=0)
    return max(digits, 1 - floor(log10(largest))) if largest > 1e-8 else digits


def with_unit(label: str, unit: str | None) -> str:
    """
    >>> with_unit("CRP", "mg/L"), with_unit("CRP [mg/L]", "mg/L")
    ('CRP (mg/L)', 'CRP [mg/L]')
    """
    return f"{label} ({unit})" if unit and f"({unit})" not in label and f"[{unit}]" not in label else label


def variables_text(used: int, inputs: int) -> str:
    """
    >>> variables_text(5, 5), variables_text(3, 204)
    ('5 variables', '3 of its 204 input variables')
    """
    return counted(inputs, "variable") if used == inputs else f"{used:,} of its {counted(inputs, 'input variable')}"


def limits(estimate: Estimate, digits: int = 2) -> str:
    if estimate.low is None or estimate.high is None:
        return ""
    return f"{_estimated(estimate.low, digits)}{' to ' if estimate.low < 0 else '–'}{_estimated(estimate.high, digits)}"


def _estimated(value: float, digits: int) -> str:
    """Few sites, or risks that hardly vary, can give an estimate or a limit of any size.

    >>> _estimated(1234.5, 1), _estimated(-1.39e20, 2)
    ('1,234.5', '−1.4e+20')
    """
    return number(value, digits) if abs(value) < 1e6 else f"{value:.1e}".replace("-", "−")


def stated(estimate: Estimate, digits: int = 2) -> str:
    """
    >>> stated(Estimate(0.9, 0.871, 0.924))
    '0.90 (0.87–0.92)'
    """
    if estimate.value is None:
        return f"undefined ({estimate.reason})"
    interval = limits(estimate, digits)
    return _estimated(estimate.value, digits) + (f" ({interval})" if interval else "")


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}" if value < 0.1 else f"{value:.2f}"


def listed(items: Iterable[str], most: int = 12, joint: str = "and") -> str:
    """
    >>> listed("abc"), listed("abcd", most=2)
    ('a, b and c', 'a, b and 2 more')
    """
    names = list(items)
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return f" {joint} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def settings_text(settings: Mapping[str, Any]) -> str:
    """
    >>> settings_text({"C": 0.012345, "inputs": "ranks"})
    'C = 0.0123, inputs = ranks'
    """
    return ", ".join(f"{key} = {format(v, '.3g') if isinstance(v, float) else v}" for key, v in settings.items())


def cell(value: Any, digits: int = 3) -> tuple[str, str]:
    """A table cell's text, and what follows it in smaller type."""
    if isinstance(value, Estimate):
        if value.value is None:
            return "undefined", value.reason or ""
        digits = digits_for(value.value, value.low, value.high, digits=digits) if digits > 2 else digits
        return _estimated(value.value, digits), limits(value, digits)
    if pd.isna(value):
        return "", ""
    if isinstance(value, PValue | Percent):
        return (p_value if isinstance(value, PValue) else percent)(value), ""
    if isinstance(value, Real):
        return number(float(value), 0 if isinstance(value, Integral) else digits), ""
    return str(value), ""


def threshold_text(risk: float) -> str:
    """
    >>> threshold_text(0.1), threshold_text(0.073449), threshold_text(0.99962)
    ('10%', '7.34%', '99.962%')
    """
    digits = max(2 - floor(log10(100 * risk)), 1 - floor(log10(100 - 100 * risk))) if 0 < risk < 1 else 1
    return f"{100 * risk:.{digits}f}".rstrip("0").rstrip(".") + "%"


def bands_text(bands: RiskBands, *, is_trained_here: bool) -> str:
    """The thresholds, and where they came from."""
    sentences = []
    for cut, rule, aim, kind in (
        (bands.rule_out, "A risk below {} rules out", bands.sensitivity, "sensitivity"),
        (bands.rule_in, "A risk of {} or more rules in", bands.specificity, "specificity"),
    ):
        if cut is not None:
            why = f"was chosen for a {kind} of at least {threshold_text(aim)}" if aim else "was set beforehand"
            sentences.append(f"{rule.format(threshold_text(cut))}; that threshold {why}.")
    if bands.sensitivity or bands.specificity:
        sentences.append(
            "Thresholds were chosen in training rows, and held-out rows were judged by those of their own split."
            if is_trained_here
            else "The thresholds came with the model, and owe nothing to these rows."
        )
    return " ".join(sentences)


def threshold_rule(sensitivity: float | None) -> str:
    return f"reached a sensitivity of {percent(sensitivity)}" if sensitivity else "maximised Youden's index"
