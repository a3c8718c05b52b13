"""An equation as scales that are read with a ruler."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.special import logit

from hoofbeat.methods.written.formula import Curve, Formula, Term
from hoofbeat.report.plots.canvas import (
    FONT_SIZE,
    INK,
    MUTED,
    PALE,
    TEAL,
    WIDTH,
    figure_of,
    new_axes,
    text_height,
    text_width,
    wrapped,
)

if TYPE_CHECKING:
    from hoofbeat.report.written.naming import Naming

Ticks = list[tuple[float, str]]
"""Places on a scale, each with its text. Those that come first are the last to lose their text."""

_RISKS = (0.5, 0.1, 0.9, 0.01, 0.99, 0.001, 0.0001, 0.3, 0.7, 0.05, 0.95, 0.2, 0.8, 0.02, 0.005, 0.4, 0.6, 0.999)
_SMALL, _MARGIN, _ROOM, _SPACING = 8, 0.5, 0.07, 0.18
"""Points, and then inches."""


@dataclass(frozen=True)
class _Scale:
    title: str
    ticks: Ticks
    missing: float | None = None
    colour: str = TEAL


def nomogram(formula: Formula, naming: "Naming") -> Figure:
    floors = [min(term.span[0], term.missing) for term in formula.terms]
    reaches = [max(term.span[1], term.missing) - floor for term, floor in zip(formula.terms, floors, strict=True)]
    per_point = max(*reaches, 1e-9) / 100
    scales = [_Scale("Points", _even(100), colour=INK)]
    for term, floor in zip(formula.terms, floors, strict=True):
        title, missing = naming.label(term.variable), (term.missing - floor) / per_point
        for ticks in _runs(term, naming):
            left = [((height - floor) / per_point, text) for height, text in ticks]
            while left:  # a level must keep its name, so those that find no room go on a further line
                shown = _with_room(left)
                scales.append(_Scale(title, shown, missing if title else None))
                title, left = "", [] if isinstance(term, Curve) else [tick for tick in left if tick not in shown]
    most = max(sum(reaches) / per_point, 1)
    places = 100 * (logit(_RISKS) - formula.intercept - sum(floors)) / per_point / most
    risks = [(place, f"{100 * risk:g}%") for place, risk in zip(places, _RISKS, strict=True) if 0 <= place <= 100]
    return _drawn(
        [*scales, _Scale("Total points", _even(most), None, INK), _Scale("Risk", _with_room(risks), None, INK)]
    )


def _even(most: float) -> Ticks:
    values = MaxNLocator(10, steps=[1, 2, 5, 10]).tick_values(0, most)
    return [(100 * value / most, f"{value:g}") for value in values if value <= most]


def _runs(term: Term, naming: "Naming") -> Iterator[Ticks]:
    """Ticks in log-odds, for each stretch in which the term only rises or only falls."""
    if not isinstance(term, Curve):
        yield list(zip(term.values, naming.findings(term), strict=True))
        return
    rises = np.diff(term.of(term.corners)) > 0
    for _, run in groupby(zip(pairwise(term.corners), rises, strict=True), lambda piece: piece[1]):
        corners = [corner for ends, _ in run for corner in ends]
        low, high = corners[0], corners[-1]
        between = naming.codes(term.variable) or [*corners, *_round_values(low, high, term.log)]
        values = list(dict.fromkeys([low, high, *(value for value in between if low < value < high)]))
        yield list(zip(term.of(values), (naming.value(term.variable, value) for value in values), strict=True))


def _round_values(low: float, high: float, log: bool) -> list[float]:
    if log and high > 8 * low:
        powers = range(int(np.floor(np.log10(low))), int(np.log10(high)) + 1)
        return [float(f"{step}e{power}") for step in (1, 5, 2) for power in powers]
    locator = MaxNLocator(8, steps=[1, 2, 5, 10], integer=high - low >= 2)
    return [float(f"{value:.10g}") for value in locator.tick_values(low, high)]


def _with_room(ticks: Ticks) -> Ticks:
    """Those whose texts do not run into an earlier one's."""

    def half(text: str) -> float:
        return 50 * (_SMALL / FONT_SIZE * text_width(_tick_text(text)) + _ROOM) / (WIDTH - 2 * _MARGIN)

    kept: Ticks = []
    for place, text in ticks:
        if all(abs(place - other) > half(text) + half(its_text) for other, its_text in kept):
            kept.append((place, text))
    return kept


def _tick_text(text: str) -> str:
    return wrapped(text, 2 * _MARGIN)


def _drawn(scales: Sequence[_Scale]) -> Figure:
    """Down the page, y is in inches."""
    titles = [wrapped(scale.title, WIDTH - 0.2) for scale in scales]
    texts = [max((text_height(_tick_text(text)) for _, text in scale.ticks), default=0) for scale in scales]
    above = [text_height(title) * bool(title) for title in titles]
    bottoms = np.cumsum([_SPACING + title + text for title, text in zip(above, texts, strict=True)])
    axes = new_axes(bottoms[-1], left=_MARGIN, right=_MARGIN, bottom=0.02, top=0.08)
    axes.set(xlim=(0, 100), ylim=(bottoms[-1], 0))
    axes.set_axis_off()
    axes.vlines(range(0, 101, 10), above[0] + 0.05, bottoms[-3], color=PALE, linewidth=0.3, clip_on=False)
    edge = -100 * (_MARGIN - 0.06) / (WIDTH - 2 * _MARGIN)
    for scale, title, top, room in zip(scales, titles, [0, *bottoms], above, strict=False):
        y, places = top + room + 0.06, [place for place, _ in scale.ticks]
        axes.text(edge, top, title, va="top", fontweight="bold", fontsize=_SMALL + 0.5)
        ends = (0, 100) if scale.colour == INK else (min(places), max(places))
        axes.plot(ends, [y, y], color=scale.colour, linewidth=1, clip_on=False)
        axes.plot(places, [y] * len(places), "|", color=scale.colour, markersize=6, clip_on=False)
        for place, text in scale.ticks:
            axes.text(place, y + 0.06, _tick_text(text), fontsize=_SMALL, ha="center", va="top")
        if scale.missing is not None:
            axes.plot(scale.missing, y, "o", color=MUTED, markerfacecolor="white", markersize=4.5, clip_on=False)
    return figure_of(axes)
