"""How variables move risk: on average within bands of values, and for single patients."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.special import logit

from hoofbeat.report.plots import canvas
from hoofbeat.report.plots.canvas import MUTED, TEAL, axis_titles, figure_of, row_axes

_SHOWN_STEPS = 12


def dependence(by_variable: Mapping[str, pd.DataFrame]) -> Figure:
    """Each frame has a row for each band, with the columns band, mean, lower and upper."""
    labels: list[str] = []
    headings, places = [], []
    for name, frame in by_variable.items():
        headings.append(len(labels))
        places.append(len(labels) + 1 + np.arange(len(frame)))
        labels += [name, *frame["band"]]
    axes = row_axes(labels, 0.18, bold=headings, top=0.05)
    at, bands = np.concatenate(places), pd.concat(by_variable.values())
    axes.axvline(0, color=MUTED, linewidth=0.8)
    axes.hlines(at, bands["lower"], bands["upper"], color=canvas.PALE, linewidth=4)
    axes.plot(bands["mean"], at, "o", color=TEAL, markersize=4.5)
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.grid(axis="x")
    axis_titles(axes, "SHAP value (log-odds): right raises risk")
    return figure_of(axes)


def decision_paths(shap: pd.DataFrame, base: pd.Series, threshold: float) -> Figure:
    """Each patient's log-odds as the variables are added, from the bottom up. The index names the patients."""
    order = shap.abs().mean().sort_values(ascending=False).index[:_SHOWN_STEPS]
    rest = base + shap.drop(columns=order).sum(axis=1)
    paths = np.column_stack([rest, rest.to_numpy()[:, None] + shap[order[::-1]].cumsum(axis=1).to_numpy()])
    axes = row_axes([*order, "base value and the rest"], top=canvas.key_height(shap.index))
    axes.axvline(logit(threshold), color=MUTED, linewidth=0.8, linestyle=":")
    key = list(zip(shap.index, canvas.SERIES, strict=False))
    for path, (_, colour) in zip(paths, key, strict=True):
        axes.plot(path[::-1], range(len(path)), color=colour, linewidth=1.3)
    canvas.draw_key(axes, key)
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axis_titles(axes, "Log-odds; dotted: the threshold")
    return figure_of(axes)
