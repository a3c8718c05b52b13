"""ROC, precision-recall, calibration and decision curves, with one line for each setting."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from hoofbeat.report.plots.canvas import MUTED, PALE, SERIES, axis_titles, draw_key, figure_of, key_height, new_axes
from hoofbeat.validation.measures.discrimination import GRID

_HEIGHT = 3.1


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


def calibration(curves: Mapping[str, pd.DataFrame], groups: Mapping[str, pd.DataFrame]) -> Figure:
    reach = max(np.r_[0.01, *(frame.to_numpy().ravel() for frame in [*curves.values(), *groups.values()])])
    key = list(zip(curves, SERIES, strict=False))
    axes = _unit_axes(key, "Predicted risk", "Observed share of cases", min(1.0, 1.05 * reach))
    _diagonal(axes)
    for order, (name, colour) in enumerate(key):
        points = groups[name]
        axes.plot(curves[name]["predicted"], curves[name]["observed"], color=colour, zorder=9 - order)
        axes.vlines(points["predicted"], points["low"], points["high"], color=colour, linewidth=0.8, alpha=0.5)
        axes.plot(points["predicted"], points["observed"], "o", color=colour, markersize=3.5, clip_on=False)
    return figure_of(axes)


def decision(curves: Mapping[str, pd.DataFrame]) -> Figure:
    """Each frame has the columns threshold, model, low, high and everyone."""
    key = [*zip(curves, SERIES, strict=False)]
    axes = new_axes(_HEIGHT, top=key_height(dict(key)), left=0.72)
    draw_key(axes, key)
    highest = max(frame[["high", "everyone"]].max().max() for frame in curves.values())
    for order, (name, colour) in enumerate(key):
        frame = curves[name]
        axes.fill_between(frame["threshold"], frame["low"], frame["high"], color=colour, alpha=0.1, linewidth=0)
        axes.plot(frame["threshold"], frame["model"], color=colour, zorder=9 - order)
        axes.plot(frame["threshold"], frame["everyone"], color=colour, linewidth=0.9, linestyle="--")
    axes.axhline(0, color=MUTED, linewidth=0.8)
    axes.set(xlim=(0, frame["threshold"].max()), ylim=(-0.1 * highest, 1.05 * highest))
    axes.xaxis.set(major_locator=MaxNLocator(5), major_formatter=PercentFormatter(1))
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.grid()
    axis_titles(axes, "Risk at which one would act", "Net benefit", 0.55)
    return figure_of(axes)


def _unit_axes(key: Sequence[tuple[str, str]], x: str, y: str, reach: float = 1.0) -> Axes:
    axes = new_axes(_HEIGHT, top=key_height(dict(key)), left=0.72)
    ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(0, reach)
    axes.set(xticks=ticks, yticks=ticks, xlim=(0, reach), ylim=(0, reach))
    axes.grid()
    axis_titles(axes, x, y)
    draw_key(axes, key)
    return axes


def _diagonal(axes: Axes) -> None:
    axes.plot([0, 1], [0, 1], color=MUTED, linewidth=0.8, linestyle=":")
