"""An equation as scales that are read with a ruler."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.special import logit

from hoofbeat.methods.written.formula import Curve, Formula, Term
from hoofbeat.report.plots.canvas import INK, MUTED, TEAL, WIDTH, figure_of, row_axes, text_width, wrapped

if TYPE_CHECKING:
    from hoofbeat.report.written.naming import Naming

Ticks = list[tuple[float, str]]
"""Places on a scale, each with its text. Those that come first are the last to lose their text."""

_RISKS = (0.5, 0.1, 0.9, 0.01, 0.99, 0.001, 0.0001, 0.3, 0.7, 0.05, 0.95, 0.2, 0.8, 0.02, 0.005, 0.4, 0.6, 0.999)
_LINE, _SMALL, _ROOM = 0.46, 7.5, 0.05


def nomogram(formula: Formula, naming: "Naming") -> Figure:
    floors = [min(term.span[0], term.missing) for term in formula.terms]
    reaches = [max(term.span[1], term.missing) - floor for term, floor in zip(formula.terms, floors, strict=True)]
    per_point = max(*reaches, 1e-9) / 100
    rows: list[tuple[str, Ticks, float | None]] = [("Points", _even(100, 100), None)]
    for term, floor in zip(formula.terms, floors, strict=True):
        for at, (words, ticks) in enumerate(_scales(term, naming)):
            placed = [((height - floor) / per_point, text) for height, text in ticks]
            rows.append(
                (naming.label(term.variable) + words, placed, None if at else (term.missing - floor) / per_point)
            )
    most = max(sum(reaches) / per_point, 1)
    totals = (logit(_RISKS) - formula.intercept - sum(floors)) / per_point
    risks = [(100 * total / most, f"{100 * risk:g}%") for total, risk in zip(totals, _RISKS, strict=True)]
    rows += [("Total points", _even(most, 100), None), ("Risk", [one for one in risks if 0 <= one[0] <= 100], None)]

    axes = row_axes([label for label, _, _ in rows], _LINE, bottom=0.1, right=0.3)
    axes.set(xlim=(-8, 100), xticks=[])
    axes.spines["bottom"].set_visible(False)
    for row, (_, ticks, missing) in enumerate(rows):
        is_variable = 0 < row < len(rows) - 2
        ends = [place for place, _ in ticks] if is_variable else [0, 100]
        colour = TEAL if is_variable else INK
        axes.plot([min(ends), max(ends)], [row, row], color=colour, linewidth=1, clip_on=False)
        _draw_ticks(axes, row, ticks, colour)
        if missing is not None:
            axes.plot(missing, row, "o", color=MUTED, markerfacecolor="white", markersize=4.5, clip_on=False, zorder=3)
    return figure_of(axes)


def _even(most: float, length: float) -> Ticks:
    values = MaxNLocator(10, steps=[1, 2, 5, 10]).tick_values(0, most)
    return [(length * value / most, f"{value:g}") for value in values if value <= most]


def _scales(term: Term, naming: "Naming") -> Iterator[tuple[str, Ticks]]:
    """Each scale's addition to the variable's label, and its ticks in log-odds."""

    def ticks(values: Sequence) -> Ticks:
        return list(zip(term.of(values), (naming.value(term.variable, value) for value in values), strict=True))

    if not isinstance(term, Curve):
        every = sorted(zip(term.values, naming.findings(term), strict=True))
        # A level must never lose its name, so beyond two of them each gets a line.
        yield from [("", every)] if len(every) < 3 else ((f": {name}", [(height, "")]) for height, name in every)
        return
    codes = [code for code in naming.codes(term.variable) if term.lowest <= code <= term.highest]
    rises = np.diff(term.of(term.corners)) > 0
    runs = [list(run) for _, run in groupby(zip(pairwise(term.corners), rises, strict=True), lambda piece: piece[1])]
    for run in runs:
        low, high = run[0][0][0], run[-1][0][1]
        between = codes or _round_values(low, high, term.log)
        values = dict.fromkeys([low, high, *(value for value in between if low < value < high)])
        words = f", {naming.value(term.variable, low)} to {naming.value(term.variable, high)}" * (len(runs) > 1)
        yield words, ticks(list(values))


def _round_values(low: float, high: float, log: bool) -> list[float]:
    if log and high > 8 * low:
        powers = range(int(np.floor(np.log10(low))), int(np.log10(high)) + 1)
        return [float(f"{step}e{power}") for step in (1, 5, 2) for power in powers]
    locator = MaxNLocator(8, steps=[1, 2, 5, 10], integer=high - low >= 2)
    return [float(f"{value:.10g}") for value in locator.tick_values(low, high)]


def _draw_ticks(axes: Axes, row: int, ticks: Ticks, colour: str) -> None:
    """A text goes above the line, or else below it. A tick whose text fits on neither side is left out."""
    points_an_inch = np.ptp(axes.get_xlim()) / (axes.get_position().width * WIDTH)
    taken: dict[int, list[tuple[float, float]]] = {1: [], -1: []}
    for number, (place, text) in enumerate(ticks):
        text = wrapped(text, 1.2)
        half = (0.8 * text_width(text) + _ROOM) * points_an_inch / 2
        free = [side for side, spans in taken.items() if all(abs(place - at) > half + other for at, other in spans)]
        if not free or (free[0] < 0 and number > 1):
            continue
        side = free[0]
        taken[side].append((place, half))
        axes.plot(place, row, marker=2 if side > 0 else 3, markersize=4 if text else 8, color=colour, clip_on=False)
        style = {"fontsize": _SMALL, "ha": "center", "va": "bottom" if side > 0 else "top", "annotation_clip": False}
        axes.annotate(text, (place, row), (0, 5 * side), textcoords="offset points", **style)  # type: ignore[arg-type]
