"""What a run says about single patients. It goes to the patients folder, and nowhere else."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from hoofbeat.data.writing import write_csv
from hoofbeat.files import replacing
from hoofbeat.report.plots.canvas import SERIES, rendered, styled
from hoofbeat.report.plots.effects import decision_paths
from hoofbeat.report.results import Results
from hoofbeat.report.search_account import SearchAccount
from hoofbeat.validation.analysis import Validation
from hoofbeat.validation.variables.explanations import Work, shap_values

_MOST_COLUMNS = 200


def write_single_patients(results: Results, search: SearchAccount, folder: Path) -> None:
    validation = results.validation
    write_csv(_risks(validation, search), folder / "risks.csv", private=True)
    explanations = search.explanations
    explained = [(explanations.shap, explanations.base)]
    for name, outcome in (("false_negatives", True), ("false_positives", False)):
        if work := _worst_errors(search, outcome):
            shap, base = shap_values(validation.cohort, work)
            explained.append((shap, base))
            _draw(results, search, shap, base, folder / name)
    write_csv(_explanations(results, explained), folder / "explanations.csv", private=True)


def _who(validation: Validation, rows: np.ndarray) -> pd.DataFrame:
    """With whatever tells one patient's rows apart."""
    known = validation.cohort.rows.iloc[rows].reset_index(drop=True)
    who = known[["patient", "site"]]
    if "line" in known:
        who = who.assign(record=known["line"] + 1)
    if validation.cohort.rows["date"].notna().any():
        who = who.assign(date=known["date"])
    return who.assign(outcome=known["outcome"])


def _risks(validation: Validation, search: SearchAccount) -> pd.DataFrame:
    held_out, weight = search.held_out, validation.cohort.rows["weight"].to_numpy()
    folds = np.array([fold.name for fold in held_out.splits])[held_out.split_of_row]
    tables = [
        _who(validation, sample.rows).assign(
            setting=sample.name,
            repeat=sample.scored.repeat + 1,
            fold=folds if sample is validation.main else "",
            risk=sample.scored.risk,
            flagged=sample.scored.flagged.astype(int),
            assumed_prevalence=sample.assumed_share,
            **({} if sample.band is None else {"band": sample.band}),
            **({"weight": weight[sample.rows]} if np.ptp(weight) else {}),
        )
        for sample in validation.samples
    ]
    return pd.concat(tables)


def _worst_errors(search: SearchAccount, outcome: bool) -> Work:
    """The rows of this outcome that were called wrongly by the widest margin, with the models that held them out."""
    scored, held_out = search.held_out.model_scored, search.held_out
    wrong = np.flatnonzero((scored.outcome == outcome) & (scored.flagged != outcome) & (scored.repeat == 0))
    worst = wrong[np.argsort(-np.abs(scored.risk[wrong] - outcome), kind="stable")[: len(SERIES)]]
    splits = held_out.split_of_row[worst]
    return [(held_out.splits[at].model, held_out.rows[worst[splits == at]]) for at in np.unique(splits)]


def _draw(results: Results, search: SearchAccount, shap: pd.DataFrame, base: pd.Series, stem: Path) -> None:
    patients = [f"patient {name}" for name in results.validation.cohort.rows["patient"].iloc[shap.index]]
    named = shap.set_axis(patients).rename(columns=results.short_labels)
    with styled():
        figure = decision_paths(named, base.set_axis(patients), search.result.model.threshold)
    for suffix, content in rendered(figure).items():
        with replacing(stem.with_suffix(f".{suffix}"), private=True) as file:
            file.write(content)


def _explanations(results: Results, explained: list[tuple[pd.DataFrame, pd.Series]]) -> pd.DataFrame:
    """Each row's base value and SHAP values add up to the log-odds of its held-out risk."""
    shap, base = (pd.concat(parts) for parts in zip(*explained, strict=True))
    first = ~shap.index.duplicated()
    shap, base = shap[first].fillna(0.0), base[first].to_numpy()
    names = results.by_importance(shap.columns)
    table = _who(results.validation, shap.index.to_numpy()).assign(
        risk=expit(base + shap.sum(axis=1).to_numpy()), base=base
    )
    values = shap[names[:_MOST_COLUMNS]].add_prefix("shap ").reset_index(drop=True)
    if len(names) > _MOST_COLUMNS:
        table["shap of all the rest"] = shap[names[_MOST_COLUMNS:]].sum(axis=1).to_numpy()
    return pd.concat([table, values], axis=1)
