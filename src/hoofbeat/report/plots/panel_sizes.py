"""The AUC against the number of tests."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hoofbeat.report.plots.canvas import MUTED, SERIES, TEAL, axis_titles, draw_key, figure_of, key_height, new_axes
from hoofbeat.validation.estimates import Estimate

_MOST_TICKS = 14


def auc_by_size(aucs: Mapping[int, Estimate], named: int, best: int) -> Figure:
    """The sizes are evenly spaced, or a model of hundreds of tests would squeeze the short panels together."""
    key = [("held-out AUC", TEAL), ("smallest panel as good as the best", SERIES[1])]
    axes = new_axes(2.5, top=key_height(dict(key)), left=0.72)
    draw_key(axes, key)
    sizes, places = list(aucs), np.arange(len(aucs))
    value, low, high = np.array([(each.value, each.low, each.high) for each in aucs.values()], dtype=float).T
    colours = [SERIES[1] if size == named else TEAL for size in sizes]
    axes.axhline(value[sizes.index(best)], color=MUTED, linewidth=0.8, linestyle=":")
    axes.plot(places, value, color=TEAL, linewidth=1.2)
    axes.vlines(places, low, high, colors=colours, linewidth=1, zorder=3)
    axes.scatter(places, value, s=30, c=colours, zorder=4, clip_on=False)
    step = -(-len(sizes) // _MOST_TICKS)
    axes.set_xticks(places[::step], [f"{size:,}" for size in sizes[::step]])
    axes.set(xlim=(-0.5, len(sizes) - 0.5), ylim=(None, min(1.0, axes.get_ylim()[1])))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.grid(axis="y")
    axis_titles(axes, "Most tests allowed", "AUC", 0.55)
    return figure_of(axes)
