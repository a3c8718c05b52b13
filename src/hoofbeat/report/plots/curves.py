"""ROC, precision-recall, calibration and decision curves, with one line for each setting."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from hoofbeat.report.plots.canvas import (
    MUTED,
    PALE,
    SERIES,
    add_axes,
    axis_titles,
    draw_key,
    figure_of,
    key_height,
    new_axes,
)
from hoofbeat.validation.measures.discrimination import GRID
from hoofbeat.validation.samples import Sample

_HEIGHT, _HISTOGRAM_HEIGHT, _GAP = 3.1, 0.55, 0.14


def roc(curves: Mapping[str, np.ndarray], folds: Sequence[np.ndarray] = (), colours: Sequence[str] = SERIES) -> Figure:
    key = [*zip(curves, colours, strict=False), *[("single folds", "#7fb1ba")] * (len(folds) > 1)]
    axes = _unit_axes(key, "1 − specificity", "Sensitivity")
    _diagonal(axes)
    if len(folds) > 1:
        axes.add_collection(LineCollection([np.c_[GRID, fold] for fold in folds], colors=PALE, linewidths=0.7))
    for order, (curve, colour) in enumerate(zip(curves.values(), colours, strict=False)):
        axes.plot(np.r_[0, GRID], np.r_[0, curve], color=colour, zorder=9 - order, clip_on=False)
    return figure_of(axes)


def precision_recall(curves: Mapping[str, np.ndarray], shares: Sequence[float]) -> Figure:
    axes = _unit_axes(list(zip(curves, SERIES, strict=False)), "Recall (sensitivity)", "Precision (PPV)")
    for order, (curve, share, colour) in enumerate(zip(curves.values(), shares, SERIES, strict=False)):
        axes.plot(GRID, curve, color=colour, zorder=9 - order, clip_on=False)
        axes.plot([0, 1], [share, share], color=colour, linewidth=0.8, linestyle=":")
    return figure_of(axes)


def histogram_edges(samples: Iterable[Sample]) -> np.ndarray:
    """Round risks that span the samples' calibration curves."""
    highest = max(0.001, *(sample.calibration[0]["predicted"].max() for sample in samples))
    edges = np.asarray(MaxNLocator(25, steps=[1, 2, 2.5, 5, 10]).tick_values(0, highest))
    return edges.round(10)


def calibration(samples: Mapping[str, Sample], colours: Sequence[str] = SERIES) -> Figure:
    """Each sample's curve with its band, and its groups by risk. Below them is how its risks are spread."""
    edges, key = histogram_edges(samples.values()), list(zip(samples, colours, strict=False))
    frames = [(curve[["predicted", "observed"]], groups) for curve, groups in (s.calibration for s in samples.values())]
    reach = min(1.0, 1.05 * max(np.r_[edges[-1], *(frame.to_numpy().ravel() for pair in frames for frame in pair)]))
    axes = _unit_axes(key, "", "Observed share of cases", reach, bottom=0.5 + _HISTOGRAM_HEIGHT + _GAP)
    axes.tick_params(labelbottom=False)
    _diagonal(axes)
    left, _, width, _ = np.array(axes.get_position().bounds) * figure_of(axes).get_figwidth()
    below = add_axes(figure_of(axes), left, 0.5, width, _HISTOGRAM_HEIGHT)
    for order, (name, colour) in enumerate(key):
        (curve, points), shares = samples[name].calibration, samples[name].histogram(edges)
        axes.fill_between(curve["predicted"], curve["low"], curve["high"], color=colour, alpha=0.13, linewidth=0)
        axes.plot(curve["predicted"], curve["observed"], color=colour, zorder=9 - order)
        axes.vlines(points["predicted"], points["low"], points["high"], color=colour, linewidth=0.8, alpha=0.5)
        axes.plot(points["predicted"], points["observed"], "o", color=colour, markersize=3.5, clip_on=False)
        step = 0.9 * np.diff(edges) / len(key)
        below.bar(edges[:-1] + step * order + 0.05 * np.diff(edges), shares, step, align="edge", color=colour)
    below.set(xticks=axes.get_xticks(), xlim=(0, reach), ylim=(0, max(below.get_ylim()[1], 0.06)))
    below.yaxis.set(major_locator=MaxNLocator(2, steps=[1, 2, 5, 10]), major_formatter=PercentFormatter(1, 0))
    axis_titles(below, "Predicted risk", "Patients")
    return figure_of(axes)


def decision(curves: Mapping[str, pd.DataFrame]) -> Figure:
    """Each frame has the columns threshold, model, low, high and everyone."""
    key = [*zip(curves, SERIES, strict=False)]
    highest = max(frame[["high", "everyone"]].max().max() for frame in curves.values())
    axes = _benefit_axes(key, next(iter(curves.values()))["threshold"].max(), highest)
    for order, (name, colour) in enumerate(key):
        frame = curves[name]
        axes.fill_between(frame["threshold"], frame["low"], frame["high"], color=colour, alpha=0.1, linewidth=0)
        axes.plot(frame["threshold"], frame["model"], color=colour, zorder=9 - order)
        axes.plot(frame["threshold"], frame["everyone"], color=colour, linewidth=0.9, linestyle="--")
    return figure_of(axes)


def decision_beside(lines: Mapping[str, tuple[pd.Series, str]], everyone: pd.Series) -> Figure:
    """Each line is net benefit by threshold, with its colour."""
    key = [*((name, colour) for name, (_, colour) in lines.items()), ("flagging everyone (dashed)", MUTED)]
    axes = _benefit_axes(key, everyone.index.max(), max(everyone.max(), *(line.max() for line, _ in lines.values())))
    for order, (line, colour) in enumerate(lines.values()):
        axes.plot(line, color=colour, zorder=9 - order, linewidth=1.3 if order else None)
    axes.plot(everyone, color=MUTED, linewidth=0.9, linestyle="--")
    return figure_of(axes)


def _benefit_axes(key: Sequence[tuple[str, str]], last: float, highest: float) -> Axes:
    axes = new_axes(_HEIGHT, top=key_height(dict(key)), left=0.72)
    draw_key(axes, key)
    axes.axhline(0, color=MUTED, linewidth=0.8)
    highest = highest if highest > 0 else 0.01
    axes.set(xlim=(0, last), ylim=(-0.1 * highest, 1.05 * highest))
    axes.xaxis.set(major_locator=MaxNLocator(5), major_formatter=PercentFormatter(1))
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.grid()
    axis_titles(axes, "Risk at which one would act", "Net benefit", 0.55)
    return axes


def _unit_axes(key: Sequence[tuple[str, str]], x: str, y: str, reach: float = 1.0, bottom: float = 0.5) -> Axes:
    axes = new_axes(_HEIGHT, top=key_height(dict(key)), left=0.72, bottom=bottom)
    ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(0, reach)
    axes.set(xticks=ticks, yticks=ticks, xlim=(0, reach), ylim=(0, reach))
    axes.grid()
    axis_titles(axes, x, y)
    draw_key(axes, key)
    return axes


def _diagonal(axes: Axes) -> None:
    axes.plot([0, 1], [0, 1], color=MUTED, linewidth=0.8, linestyle=":")
