"""What a run says about single patients. It goes to the patients folder, and nowhere else."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from hoofbeat.data.writing import replacing, write_csv
from hoofbeat.report.analysis import Analysis
from hoofbeat.report.plots.canvas import SERIES, rendered, styled
from hoofbeat.report.plots.effects import decision_paths
from hoofbeat.report.results.explaining import shap_values
from hoofbeat.search.risk_model import RiskModel

_MOST_COLUMNS = 200


def write_single_patients(analysis: Analysis, folder: Path) -> None:
    write_csv(_risks(analysis), folder / "risks.csv", private=True)
    explanations = analysis.explanations
    explained = [(explanations.shap, explanations.base)]
    for name, outcome in (("false_negatives", True), ("false_positives", False)):
        if work := _worst_errors(analysis, outcome):
            shap, base = shap_values(analysis.cohort, work)
            explained.append((shap, base))
            _draw(analysis, shap, base, folder / name)
    write_csv(_explanations(analysis, explained), folder / "explanations.csv", private=True)


def _who(analysis: Analysis, rows: np.ndarray) -> pd.DataFrame:
    """With whatever tells one patient's rows apart."""
    known = analysis.cohort.rows.iloc[rows].reset_index(drop=True)
    who = known[["patient", "site"]]
    if "line" in known:
        who = who.assign(record=known["line"] + 1)
    if analysis.cohort.rows["date"].notna().any():
        who = who.assign(date=known["date"])
    return who.assign(outcome=known["outcome"])


def _risks(analysis: Analysis) -> pd.DataFrame:
    tables = [
        _who(analysis, setting.rows).assign(
            setting=setting.name,
            repeat=setting.scored.repeat + 1,
            fold=np.array([r.split.fold for r in analysis.held_out.splits])[setting.scored.fold]
            if setting is analysis.internal
            else "",
            risk=setting.scored.risk,
            flagged=setting.scored.flagged.astype(int),
            assumed_prevalence=setting.assumed_share,
        )
        for setting in analysis.settings
    ]
    return pd.concat(tables)


def _worst_errors(analysis: Analysis, outcome: bool) -> list[tuple[RiskModel, np.ndarray]]:
    """The rows of this outcome that were called wrongly by the widest margin, with the models that held them out."""
    scored, held_out = analysis.internal.scored, analysis.held_out
    wrong = np.flatnonzero((scored.outcome == outcome) & (scored.flagged != outcome) & (scored.repeat == 0))
    worst = wrong[np.argsort(-np.abs(scored.risk[wrong] - outcome), kind="stable")[: len(SERIES)]]
    splits = held_out.split_of_row[worst]
    return [(held_out.splits[at].model, held_out.rows[worst[splits == at]]) for at in np.unique(splits)]


def _draw(analysis: Analysis, shap: pd.DataFrame, base: pd.Series, stem: Path) -> None:
    patients = [f"patient {name}" for name in analysis.cohort.rows["patient"].iloc[shap.index]]
    named = shap.set_axis(patients).rename(columns=analysis.short_labels)
    with styled():
        figure = decision_paths(named, base.set_axis(patients), analysis.search.model.threshold)
    for suffix, content in rendered(figure).items():
        with replacing(stem.with_suffix(f".{suffix}"), private=True) as file:
            file.write(content)


def _explanations(analysis: Analysis, explained: list[tuple[pd.DataFrame, pd.Series]]) -> pd.DataFrame:
    """Each row's base value and SHAP values add up to the log-odds of its held-out risk."""
    shap, base = (pd.concat(parts) for parts in zip(*explained, strict=True))
    once = ~shap.index.duplicated()
    shap, base = shap[once].fillna(0.0), base[once].to_numpy()
    names = analysis.by_importance(shap.columns)
    table = _who(analysis, shap.index.to_numpy()).assign(risk=expit(base + shap.sum(axis=1).to_numpy()), base=base)
    values = shap[names[:_MOST_COLUMNS]].add_prefix("shap ").reset_index(drop=True)
    if len(names) > _MOST_COLUMNS:
        table["shap of all the rest"] = shap[names[_MOST_COLUMNS:]].sum(axis=1).to_numpy()
    return pd.concat([table, values], axis=1)
