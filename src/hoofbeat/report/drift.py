"""Evidently's drift page, run on rows rebuilt from counts so that it cannot show a patient's value."""

from contextvars import ContextVar
from functools import cache
from importlib.resources import files
from math import log10
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment

from hoofbeat.cohort import SMALLEST_COUNT
from hoofbeat.privacy.disclosure import rounded_count
from hoofbeat.validation.drift.bins import Distribution, hide_small
from hoofbeat.validation.drift.comparison import FALSE_ALARMS, Comparison, Drift

MOST_CHARTS = 15
"""Evidently draws each chart in Python, so a wide table gets charts only for its clearest changes."""

# Evidently writes names and labels into a script element unescaped, and its charts read markup in them.
_LOOK_ALIKES = str.maketrans("<>&", "˂˃＆")
_p_values: ContextVar[dict[str, float]] = ContextVar("p_values")


def write_drift_page(drift: Drift, path: Path, title: str = "New data") -> None:
    charted = drift.comparisons[:MOST_CHARTS] if min(drift.patients, drift.reference_patients) >= SMALLEST_COUNT else ()
    template = (files("hoofbeat.report") / "drift_page.html").read_text(encoding="utf-8")
    page = Environment(autoescape=True).from_string(template)
    head, body = _evidently_page(charted) if charted else ("", "")
    rows = drift.table.query("drifted").to_dict("records")
    text = page.render(
        title=title, drift=drift, rows=rows, charts=len(charted), smallest=SMALLEST_COUNT, head=head, body=body
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


@cache
def _registered_test() -> Any:
    """Imports Evidently, which takes seconds, and registers our test with it."""
    from evidently.legacy.calculations.stattests.registry import StatTest, register_stattest
    from evidently.legacy.core import ColumnType

    test = StatTest("hoofbeat_homogeneity", "Homogeneity with Holm", [ColumnType.Categorical], FALSE_ALARMS)
    register_stattest(test, _homogeneity_with_holm)
    return test


def _homogeneity_with_holm(reference: pd.Series, current: pd.Series, kind: Any, threshold: float) -> tuple[float, bool]:
    """Evidently asks about one column at a time, but Holm's correction needs all of them, with their exact counts."""
    p_value = _p_values.get()[str(reference.name)]
    # Evidently lists the highest score first, which for a plain p-value would be the least change.
    return round(abs(log10(max(p_value, 1e-99))), 1), p_value < threshold


def _evidently_page(comparisons: tuple[Comparison, ...]) -> tuple[str, str]:
    """What Evidently puts in a page's head, and in its body."""
    test = _registered_test()
    from evidently.legacy.metrics import DataDriftTable
    from evidently.legacy.options import ColorOptions
    from evidently.legacy.pipeline.column_mapping import ColumnMapping
    from evidently.legacy.report import Report

    reference, current, p_values = {}, {}, {}
    for comparison in comparisons:
        name, unit = comparison.name, comparison.unit or ""
        name = (name if unit in name else f"{name} ({unit})").translate(_LOOK_ALIKES)
        while name in p_values:
            name += " "
        reference[name], current[name] = map(pd.Series, _rebuilt(comparison))  # rounding leaves their lengths unequal
        p_values[name] = comparison.p_value
    _p_values.set(p_values)

    names = list(p_values)
    table = DataDriftTable(columns=names, cat_stattest=test.name)
    report = Report(metrics=[table], options=[ColorOptions(primary_color="#0f6b7a", secondary_color="#9aa8b0")])
    mapping = ColumnMapping(target=None, prediction=None, datetime=None, categorical_features=names)
    report.run(reference_data=pd.DataFrame(reference), current_data=pd.DataFrame(current), column_mapping=mapping)
    for column in table.get_result().drift_by_columns.values():
        for side in (column.reference, column.current):  # its charts would put the bins in order of size
            side.distribution.x, side.distribution.y = side.small_distribution.x, side.small_distribution.y
    head, _, body = report.get_html().partition("</head>")
    return head[head.index("<style>") :], body[body.index("<body>") + len("<body>") : body.rindex("</body>")]


def _rebuilt(comparison: Comparison) -> tuple[pd.Categorical, pd.Categorical]:
    """Each side as a column of bin labels. Missing values are a bin too, or Evidently would drop them."""
    bins, current = _coarse_enough(comparison.reference, comparison.current)
    # Exact counts of a category and of a code within it would give their difference away.
    counts = np.vectorize(rounded_count)([bins.counts, hide_small(current)])
    used = np.flatnonzero(counts.any(axis=0))
    labels = [label.translate(_LOOK_ALIKES) for label in bins.labels()]
    # Evidently sorts labels as text, so each starts with its place.
    numbered = [f"{place:0{len(str(len(used)))}}) {labels[index]}" for place, index in enumerate(used, 1)]
    before, now = (pd.Categorical.from_codes(np.repeat(range(len(used)), side[used]), numbered) for side in counts)
    return before, now


def _coarse_enough(reference: Distribution, current: np.ndarray) -> tuple[Distribution, np.ndarray]:
    """Joins bins until none holds from one to four of the current patients, as far as joining can do that."""
    cuts, levels = list(reference.cuts), list(reference.levels or ())
    counts = np.array([reference.counts, current])
    while len(small := np.flatnonzero((counts[1, :-1] > 0) & (counts[1, :-1] < SMALLEST_COUNT))) and (cuts or levels):
        index, last = int(small[0]), counts.shape[1] - 2
        if reference.levels is None:
            index = min(index, last - 1)
            del cuts[index]
            into = index + 1
        elif index < last:
            del levels[index]
            into = last
        else:
            break
        counts[:, into] += counts[:, index]
        counts = np.delete(counts, index, axis=1)
    kept = None if reference.levels is None else tuple(levels)
    return Distribution(cuts=tuple(cuts), levels=kept, counts=tuple(counts[0].tolist())), counts[1]
