"""The page for an external site or a monitored batch: its performance, its calibration and its drift."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from os.path import relpath
from pathlib import Path

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort, Variable
from hoofbeat.report.page import TEMPLATES
from hoofbeat.report.wording import stated, with_unit
from hoofbeat.validation.drift.comparison import Comparison, Drift
from hoofbeat.validation.drift.disclosed import disclosed_calibration, disclosed_shares
from hoofbeat.validation.measures.catalogue import LABELS, Measures
from hoofbeat.validation.scored import Scored

MOST_CHARTS = 15


def write_drift_page(
    drift: Drift,
    path: Path,
    title: str,
    cohort: Cohort | None = None,
    *,
    scored: Scored | None = None,
    measures: Measures | None = None,
    is_rescaled: bool = False,
    is_recalibrated: bool = False,
    failed: Sequence[str] = (),
    cautions: Sequence[str] = (),
    script_folder: Path | None = None,
) -> None:
    """`cohort` is the compared rows, `scored` those with an outcome, and `failed` a sentence for each failed check.

    `is_rescaled` says that the risks in `scored` were moved from the study's prevalence to these rows' share of cases.
    `is_recalibrated` says that the reference is the patients who recalibrated the model.
    Pages share one copy of Evidently's script, which is in `script_folder` or else beside them.
    """
    from hoofbeat.report import evidently_charts  # importing Evidently takes seconds

    variables = {variable.name: _with_flag_words(variable, cohort) for variable in cohort.variables} if cohort else {}
    is_matched = cohort is not None and cohort.rows["matched_set"].notna().any()
    is_compared = not drift.policy.is_small(min(drift.patients, drift.reference_patients))
    comparisons = drift.comparisons if is_compared else ()
    shown = [
        (each, _title(each, variables.get(each.name)), _shares(each, drift, variables.get(each.name)))
        for place, each in enumerate(comparisons)
        if each.drifted or place < MOST_CHARTS
    ]
    # Where all are in one bin, on both sides, there is nothing to draw.
    bars = [
        (name, shares) for _, name, shares in shown[:MOST_CHARTS] if (shares["before"] + shares["now"] > 0).sum() > 1
    ]
    groups = disclosed_calibration(scored, drift.policy) if scored is not None else pd.DataFrame()
    charts = [("Calibration", groups), *bars] if len(groups) else bars
    keys = ["auc", "calibration_slope"] if is_rescaled else ["auc", "calibration_slope", "observed_over_expected"]

    reference = "Recalibration" if is_recalibrated else "Development"
    path.parent.mkdir(parents=True, exist_ok=True)
    script = evidently_charts.save_script(script_folder or path.parent)
    text = TEMPLATES.get_template("drift.html").render(
        title=title,
        drift=drift,
        reference=reference,
        people="matched sets" if is_matched else "patients",
        is_compared=is_compared,
        failed=failed,
        cautions=cautions,
        is_rescaled=is_rescaled,
        has_outcomes=bool(scored),
        is_weighted=bool(scored and scored.is_weighted),
        measures={LABELS[key]: stated(measures[key]) for key in keys} if measures and len(groups) else {},
        drifted=[
            (name, each, each.change_in(variables.get(each.name)), shares.iloc[-1])
            for each, name, shares in shown
            if each.drifted
        ],
        groups=groups,
        bars=bars,
        widgets=evidently_charts.widgets(charts, reference) if charts else [],
        script=Path(relpath(script, path.parent)).as_posix(),
    )
    path.write_text(text, encoding="utf-8")


def _with_flag_words(variable: Variable, cohort: Cohort) -> Variable:
    """The bins of a flag are 0 and 1, and not "under 1" and "1 or more"."""
    if variable.words or variable.unit or variable.name not in cohort.features.dense:
        return variable
    is_flag = set(cohort.features.dense[variable.name].dropna()) == {0, 1}
    return replace(variable, words=(("0", "0"), ("1", "1"))) if is_flag else variable


def _title(comparison: Comparison, variable: Variable | None) -> str:
    return with_unit(variable.label_and_name if variable else comparison.name, comparison.unit)


def _shares(comparison: Comparison, drift: Drift, variable: Variable | None) -> pd.DataFrame:
    """A row for each bin, with each side's share as a number and in words."""
    words = dict(variable.words) if variable else None
    bins, before, now = disclosed_shares(comparison.reference, comparison.current, drift.policy, words)
    table = pd.DataFrame({"bin": bins, "before": before.round(2), "now": now.round(2)})
    table["before_text"] = _in_words(before, drift.policy.smallest_count / drift.reference_patients)
    table["now_text"] = _in_words(now, drift.policy.smallest_count / drift.patients)
    return table


def _in_words(shares: np.ndarray, smallest_share: float) -> list[str]:
    """None and all are given as bounds, since each empty bin may hide a few patients."""
    hiding = 1 if shares[-1] > 0.5 else max(1, int((shares == 0).sum()))  # missing values absorb only one count
    few, others = (min(100, ceil(100 * smallest_share * bins)) for bins in (1, hiding))
    bounds = {"0%": f"under {few}%", "100%": f"over {100 - others}%"}
    return [bounds.get(text, text) for text in map("{:.0%}".format, shares)]
