"""The share of cases as a smooth function of risk.

This is Cleveland's lowess as R's rms draws it, with a span of 2/3 and no robustness steps. statsmodels' own takes no
weights and gives no standard errors.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hoofbeat.validation.estimates import wald, wilson
from hoofbeat.validation.scored import Scored

_SPAN, _STEP = 2 / 3, 0.01


def smoothed(scored: Scored) -> np.ndarray:
    """The curve at each row's risk."""
    points = [(at, shares @ scored.outcome[rows]) for at, rows, shares in _local_lines(scored)]
    return np.interp(scored.risk, *np.transpose(points))


def smoothed_with_band(scored: Scored, grid: np.ndarray) -> pd.DataFrame:
    """The curve at these risks (`observed`), with a pointwise 95% band (`low`, `high`)."""
    residual, points = scored.outcome - smoothed(scored), []
    for at, rows, shares in _local_lines(scored):
        value = float(np.clip(shares @ scored.outcome[rows], 0, 1))
        influence = np.bincount(rows, shares * residual[rows], len(scored))
        normal = wald(value, scored.variance(influence), 0, 1)
        # Where hardly anyone is a case, or hardly anyone is not, the residuals are too small to go by.
        size = 1 / (shares @ shares * scored.repeats * scored.inflation)
        score = wilson(value, max(size, value * (1 - value) / normal.se**2) if normal.se else size)
        points.append((at, value, min(normal.low or 0, score.low or 0), max(normal.high or 0, score.high or 0)))
    risks, *columns = np.array(points, dtype=float).T
    curves = (np.interp(grid, risks, column) for column in columns)
    return pd.DataFrame(dict(zip(("observed", "low", "high"), curves, strict=True)))


def _local_lines(scored: Scored) -> Iterator[tuple[float, np.ndarray, np.ndarray]]:
    """Each risk at which a line is fitted, the rows that it is fitted to, and each one's share in its value there."""
    order = np.argsort(scored.risk, kind="stable")
    risk, weight = scored.risk[order], scored.weight[order]
    size = min(len(risk), max(2, int(_SPAN * len(risk) + 1e-10)))
    middles, step = (risk[: len(risk) - size] + risk[size:]) / 2, _STEP * np.ptp(risk)
    row = 0
    while row < len(risk):
        at = risk[row]
        ties = slice(risk.searchsorted(at), risk.searchsorted(at, "right"))
        if ties.stop - ties.start > len(risk) / 3:  # they fill half the window, and speak for themselves
            yield at, order[ties], weight[ties] / weight[ties].sum()
        else:
            window = slice(start := middles.searchsorted(at), start + size)
            yield at, order[window], _shares_in_line(risk[window] - at, weight[window])
        row = max(ties.stop, risk.searchsorted(at + step, "right") - 1)


def _shares_in_line(offset: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """For the value at offset 0 of a least-squares line, with a tricube kernel."""
    offset = offset / max(-offset[0], offset[-1])
    kernel = 1 - np.abs(offset) * offset * offset
    kernel *= kernel * kernel * weight
    kernel /= kernel.sum()
    centre = kernel @ offset
    spread = kernel @ np.square(offset - centre)
    return kernel * (1 - centre / spread * (offset - centre)) if spread > 1e-12 else kernel
