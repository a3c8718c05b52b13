"""Figures with one named row for each thing: forest plots, bars, ranges and heat maps."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter
from matplotlib.transforms import offset_copy

from hoofbeat.report.plots import canvas
from hoofbeat.report.plots.canvas import INK, MUTED, TEAL, axis_titles, figure_of, row_axes
from hoofbeat.report.wording import stated
from hoofbeat.validation.estimates import Estimate

_MORE = LinearSegmentedColormap.from_list("more", ["#f3f8f9", "#7fb7c0", "#0b5561"])
_SIGNED = LinearSegmentedColormap.from_list("signed", ["#b5631a", "#f7f8f8", "#0b5561"])
_WIDEST_ESTIMATE = 1.6  # inches


@dataclass(frozen=True)
class ForestRow:
    """Without an estimate, it is a heading."""

    label: str
    estimate: Estimate | None = None
    colour: str = TEAL
    marker: str = "o"


@dataclass(frozen=True)
class ForestAxis:
    title: str
    ticks: np.ndarray
    """The first and the last are its ends."""
    reference: float
    scale: str = "linear"


def auc_axis(estimates: Sequence[Estimate]) -> ForestAxis:
    lowest = min([0.7, *(max(e.low or 0, min(0.4, e.value - 0.1)) for e in estimates if e.value is not None)])
    tenths = np.arange(10, -1, -1 if lowest >= 0.6 else -2)
    return ForestAxis("AUC", tenths[: np.argmax(tenths / 10 <= lowest) + 1][::-1] / 10, 0.5)


def slope_axis(estimates: Sequence[Estimate]) -> ForestAxis:
    values = [estimate.value for estimate in estimates if estimate.value is not None]
    ticks = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(min([0, *values]), max([2, *values]))
    return ForestAxis("Calibration slope", np.asarray(ticks), 1)


def ratio_axis(estimates: Sequence[Estimate]) -> ForestAxis:
    furthest = max([1, *(max(e.value, 1 / e.value) for e in estimates if e.value)])
    step = next((step for step in (2, 5) if 1.2 * furthest < step**2), 10)
    return ForestAxis("Observed ÷ expected", float(step) ** np.arange(-2, 3), 1, "log")


def forest(
    rows: Sequence[ForestRow], line: float = canvas.LINE, axis: Callable[[Sequence[Estimate]], ForestAxis] = auc_axis
) -> Figure:
    """The axis stops where no estimate is left to show, and an arrow marks an interval that goes on."""
    headings = [at for at, row in enumerate(rows) if row.estimate is None]
    known = [(at, row, row.estimate) for at, row in enumerate(rows) if row.estimate]
    right = max([1.25, *(1.05 * canvas.text_width(_in_brief(estimate)) + 0.15 for _, _, estimate in known)])
    axes = row_axes([row.label for row in rows], line, bold=headings, right=right, top=0.05)
    along = axis([estimate for _, _, estimate in known])
    first, last = along.ticks[[0, -1]]
    beside = offset_copy(axes.get_yaxis_transform(), figure_of(axes), x=0.12)
    for at, row, estimate in known:
        axes.text(1, at, _in_brief(estimate), va="center_baseline", transform=beside)
        if estimate.value is None:
            reason = (estimate.reason or "").removeprefix("there are ")
            room = axes.get_position().width * canvas.WIDTH
            size = canvas.FONT_SIZE * (1 if canvas.text_width(reason) <= room else 0.7)  # two lines then fit in a row
            reason = canvas.wrapped(reason, room * canvas.FONT_SIZE / size)
            axes.text(last, at, reason, ha="right", va="center", color=MUTED, fontsize=size)
        elif estimate.low is not None and estimate.high is not None:
            points = np.clip([estimate.low, estimate.value, estimate.high], first, last)
            axes.plot(
                points, [at] * 3, f"-{row.marker}", color=row.colour, markersize=5.5, markevery=[1], clip_on=False
            )
            for end, arrow, goes_on in ((first, "<", estimate.low < first), (last, ">", estimate.high > last)):
                if goes_on:
                    axes.plot(end, at, arrow, color=row.colour, markersize=5, clip_on=False)
    axes.set_xscale(along.scale)
    axes.set(xticks=along.ticks, xlim=(first, last))
    if along.scale == "log":
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_locator(NullLocator())
    axes.grid(axis="x")
    axes.axvline(along.reference, color=MUTED, linewidth=0.8, linestyle=":")
    axis_titles(axes, f"{along.title} (95% interval)")
    return figure_of(axes)


def _in_brief(estimate: Estimate) -> str:
    """Without limits that would leave the plot no room."""
    text = "undefined" if estimate.value is None else stated(estimate)
    return text if canvas.text_width(text) <= _WIDEST_ESTIMATE else f"{stated(Estimate(estimate.value))} (very wide)"


def bars(series: Mapping[str, pd.Series], title: str, *, shares: bool = False) -> Figure:
    """One bar a row for each series. All series have the same index."""
    first = next(iter(series.values()))
    keyed = len(series) > 1
    axes = row_axes(list(first.index), top=canvas.key_height(series) if keyed else 0.05, right=0.25)
    thickness = 0.72 / len(series)
    for order, (values, colour) in enumerate(zip(series.values(), (TEAL, "#a3b1b9"), strict=False)):
        tops = np.arange(len(values)) - 0.36 + order * thickness
        boxes = [
            [(0, top), (value, top), (value, top + thickness), (0, top + thickness)]
            for top, value in zip(tops, values, strict=True)
        ]
        axes.add_collection(PolyCollection(boxes, facecolors=colour, linewidths=0), autolim=False)
    if keyed:
        canvas.draw_key(axes, list(zip(series, (TEAL, MUTED), strict=False)))
    axes.set_xlim(0, 1 if shares else 1.03 * first.max() or 1)
    _value_axis(axes, title)
    if shares:
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure_of(axes)


def ranges(labels: Sequence[str], by_group: Mapping[str, tuple[str, np.ndarray]], title: str) -> Figure:
    """Each group has a colour, and for each label a low end, a middle and a high end."""
    line = max(canvas.LINE, 0.075 * len(by_group) + 0.12)
    axes = row_axes(labels, line, top=canvas.key_height(by_group))
    for order, (colour, values) in enumerate(by_group.values()):
        at = np.arange(len(labels)) + (order - (len(by_group) - 1) / 2) * 0.075 / line
        axes.hlines(at, values[:, 0], values[:, 2], color=colour, linewidth=1.6)
        axes.plot(values[:, 1], at, "o", color=colour, markersize=3.5)
    canvas.draw_key(axes, [(name, colour) for name, (colour, _) in by_group.items()])
    _value_axis(axes, title)
    return figure_of(axes)


def heat_map(
    values: pd.DataFrame, texts: pd.DataFrame | None = None, span: tuple[float, float] | None = None
) -> Figure:
    """`texts` are written in the cells where there is room. A span from below zero gets two colours."""
    label_room = canvas.label_room(map(str, values.index))
    cell = min(0.9, (canvas.WIDTH - label_room - 0.06) / len(values.columns))
    columns, upright = _column_heads(list(map(str, values.columns)), cell)
    top = max(map(canvas.text_height if upright else canvas.text_width, columns)) * 1.08 + 0.12
    right = canvas.WIDTH - label_room - cell * len(columns)
    axes = row_axes(list(map(str, values.index)), top=top, bottom=0.06, right=right)
    numbers = values.to_numpy(float)
    known = numbers[~np.isnan(numbers)]
    low, high = span or (min(known.min(), known.max() - 0.1), known.max())  # or noise would look like contrast
    edges = (np.arange(size + 1) - 0.5 for size in numbers.shape[::-1])
    colours = _SIGNED if low == -high else _MORE
    axes.pcolormesh(*edges, numbers, cmap=colours, vmin=low, vmax=high, edgecolors="white", linewidth=1)
    axes.set_axis_off()
    for at, name in enumerate(columns):
        axes.text(at, -0.75, name, ha="center", va="bottom", rotation=0 if upright else 90, color=INK)
    if texts is not None:
        size = min(canvas.FONT_SIZE - 0.5, cell * 72 / (0.58 * max(len(text) for text in texts.to_numpy().flat) + 0.4))
        depth = np.abs(numbers / high) if low == -high else (numbers - low) / (high - low)
        for (row, column), text in np.ndenumerate(texts.to_numpy() if size >= 6 else []):
            if text:
                colour = "white" if depth[row, column] > 0.66 else INK
                axes.text(column, row, text, ha="center", va="center_baseline", fontsize=size, color=colour)
    return figure_of(axes)


def _column_heads(names: Sequence[str], cell: float) -> tuple[list[str], bool]:
    """Upright if every word fits its column. Otherwise on their sides, in no more lines than the column can hold."""
    if all(canvas.text_width(word) < cell - 0.06 for name in names for word in name.split()):
        return [canvas.wrapped(name, cell - 0.06) for name in names], True
    length = 1.2
    while any("\n" in (text := canvas.wrapped(name, length)) and canvas.text_height(text) > cell for name in names):
        length *= 1.2
    return [canvas.wrapped(name, length) for name in names], False


def _value_axis(axes: Axes, title: str) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    axes.grid(axis="x")
    axis_titles(axes, title)
