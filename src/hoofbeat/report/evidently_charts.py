"""Evidently's part of a drift page: custom metrics that chart tables of shares, and the script that draws them."""

from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any

import evidently
import pandas as pd
from evidently import DataDefinition, Dataset, Report
from evidently.core.metric_types import BaseWidgetInfo, SingleValue, SingleValueCalculation, SingleValueMetric

_NOW, _BEFORE = "#1f96a8", "#9aa8b0"
_LAYOUT = {"margin": {"t": 30, "r": 10, "b": 40, "l": 50}, "legend": {"orientation": "h", "y": 1, "yanchor": "bottom"}}


class Chart(SingleValueMetric):
    """Charts one of a report's additional tables: a calibration table, or one variable's shares."""

    table: str
    title: str
    reference: str


class ChartCalculation(SingleValueCalculation[Chart]):
    def display_name(self) -> str:
        return self.metric.title

    def calculate(self, context: Any, current_data: Dataset, reference_data: Dataset | None) -> SingleValue:
        table = context.additional_data[self.metric.table].as_dataframe()
        figure = _calibration(table) if "observed" in table else _bars(table, self.metric.reference)
        result = self.result(len(table))
        result.widget = [BaseWidgetInfo(type="big_graph", title=self.metric.title, size=1, params=figure)]
        return result


def widgets(charts: list[tuple[str, pd.DataFrame]], reference: str) -> list[dict[str, Any]]:
    """Runs an Evidently report on these titled tables, and returns what its script needs to draw it."""
    # An empty definition keeps Evidently from guessing each column's type.
    definition = DataDefinition(numerical_columns=[], categorical_columns=[], text_columns=[], datetime_columns=[])
    tables = {str(place): Dataset.from_pandas(table, definition) for place, (_, table) in enumerate(charts)}
    report = Report([Chart(table=str(at), title=title, reference=reference) for at, (title, _) in enumerate(charts)])
    return report.run(tables["0"], additional_data=dict(tables)).dump_dict()["widgets"]


def save_script(folder: Path) -> Path:
    """Evidently can only embed its 3.5 MB script in each page, so this takes the file from its package.

    That, and the page's call of `drawDashboard`, are outside Evidently's public interface.
    """
    script = folder / f"evidently-{evidently.__version__}.js"
    source = (files(evidently) / "nbextension" / "static" / "index.js").read_bytes()
    if not script.exists() or script.stat().st_size != len(source):
        script.write_bytes(source)
    return script


def _bars(table: pd.DataFrame, reference: str) -> dict[str, Any]:
    bins = [escape(label, quote=False) for label in table["bin"]]  # Plotly reads markup in labels
    bars = [
        {"type": "bar", "orientation": "h", "name": name, "marker": {"color": colour}, "hoverinfo": "text+name"}
        | {"x": table[side].tolist(), "y": list(range(len(bins))), "hovertext": table[f"{side}_text"].tolist()}
        for side, name, colour in (("before", reference, _BEFORE), ("now", "New", _NOW))
    ]
    labels = {"tickvals": list(range(len(bins))), "ticktext": bins, "autorange": "reversed", "automargin": True}
    return {"data": bars, "layout": _LAYOUT | {"xaxis": {"tickformat": ".0%"}, "yaxis": labels | {"zeroline": False}}}


def _calibration(table: pd.DataFrame) -> dict[str, Any]:
    reach = min(1.0, 1.05 * float(table.max(axis=None)))
    above, below = table["high"] - table["observed"], table["observed"] - table["low"]
    ideal = {"x": [0, reach], "y": [0, reach], "mode": "lines", "line": {"color": _BEFORE, "dash": "dot"}}
    groups = {"x": table["predicted"].tolist(), "y": table["observed"].tolist(), "line": {"color": _NOW}}
    groups["error_y"] = {"array": above.tolist(), "arrayminus": below.tolist()}
    axis = {"range": [0, reach], "tickformat": ".1~%", "automargin": True}
    titles = {"xaxis": "Predicted risk", "yaxis": "Observed share of cases"}
    return {
        "data": [ideal | {"name": "Ideal"}, groups | {"name": "Groups by risk, with 95% intervals"}],
        "layout": _LAYOUT | {name: axis | {"title": {"text": title}} for name, title in titles.items()},
    }
