"""What drives the risks, in averages only. Single patients' explanations go to the patients folder."""

import numpy as np
import pandas as pd

from hoofbeat.cohort import SMALLEST_COUNT
from hoofbeat.errors import counted
from hoofbeat.privacy.disclosure import bands
from hoofbeat.report.analysis import Analysis
from hoofbeat.report.blocks import Block, Plot, Section, Table, Text, by_variable, table_of
from hoofbeat.report.plots.effects import dependence
from hoofbeat.report.plots.rows import bars, heat_map
from hoofbeat.report.wording import learner_in_prose
from hoofbeat.validation.variables.columns import each_column

_MOST_SHOWN, _MOST_DEPENDENCES, _MOST_PAIRS, _BANDS = 15, 4, 10, 5
_NO_EFFECT = 1e-9


def explanation(analysis: Analysis) -> Section:
    explanations = analysis.explanations
    if not (explanations.importance > _NO_EFFECT).any():
        return Section(
            "explanation",
            "Explanation",
            [Text("The model gives everyone the same risk, so there is nothing to explain.")],
        )
    introduction = (
        f"{counted(len(explanations.shap), 'held-out row')} were explained, each by a model not trained on it. "
        "SHAP values are in log-odds. They describe the model, not the causes of the disease."
    )
    blocks = [*_importance(analysis), *_by_learner(analysis), *_dependence(analysis), *_interactions(analysis)]
    return Section("explanation", "Explanation", [Text(introduction), *blocks])


def _importance(analysis: Analysis) -> list[Block]:
    shap = analysis.explanations.importance
    lime = analysis.explanations.lime.reindex(shap.index)
    table = pd.DataFrame(
        {"Mean |SHAP|": shap, "SHAP rank": _rank(shap), "Mean |LIME weight|": lime, "LIME rank": _rank(lime)}
    )
    top = table[table["Mean |SHAP|"] > _NO_EFFECT].head(_MOST_SHOWN).fillna(0).rename(index=analysis.short_labels)
    scaled = {"SHAP": top["Mean |SHAP|"] / shap.max(), "LIME": top["Mean |LIME weight|"] / (lime.max() or 1)}
    caption = "The most important variables by mean absolute SHAP value, with their mean absolute LIME weight."
    return [
        Plot("importance", caption, lambda: bars(scaled, "Share of the highest", shares=True)),
        by_variable("importance", table, analysis.labels),
    ]


def _rank(importance: pd.Series) -> pd.Series:
    return importance.rank(ascending=False, method="min").astype("Int64")


def _by_learner(analysis: Analysis) -> list[Block]:
    raw = analysis.explanations.by_learner
    raw = raw[[name for name in analysis.study.search.learners if name in raw]]
    scaled = ((raw - raw.min()) / (raw.max() - raw.min())).fillna(raw.gt(0).astype(float))
    scaled = scaled.assign(mean=scaled.mean(axis=1)).sort_values("mean", ascending=False, kind="stable")
    top = scaled[scaled["mean"] > _NO_EFFECT].head(_MOST_SHOWN).rename(index=analysis.short_labels)
    texts = top.map(lambda value: f"{value:.2f}".replace("0.", ".").replace("1.00", "1"))
    caption = "Mean absolute SHAP value in each learner's best pair, scaled from 0 to 1 within the learner."
    return [
        *[Plot("importance_by_learner", caption, lambda: heat_map(top, texts, (0, 1)))]
        * (raw.shape[1] > 1 and not top.empty),
        by_variable("importance_by_learner", scaled, analysis.labels),
    ]


def _dependence(analysis: Analysis) -> list[Block]:
    shap = analysis.explanations.shap
    rows, importance = shap.index.to_numpy(), analysis.explanations.importance
    names = importance.index[importance > _NO_EFFECT][:_MOST_SHOWN]
    columns = each_column(analysis.cohort.features.take(rows), names)
    frames = {name: _banded(values, shap[name].to_numpy(), analysis.patients[rows]) for name, values in columns}
    frames = {name: frame for name, frame in frames.items() if len(frame) > 1}
    if not frames:
        return []
    drawn = {analysis.with_unit(name, short=True): frames[name] for name in list(frames)[:_MOST_DEPENDENCES]}
    table = pd.concat(
        frames.values(), keys=list(map(analysis.with_unit, frames)), names=["variable", None]
    ).reset_index(level=0)
    caption = "How each value moves risk: the mean SHAP value within bands, and the middle half of the band's values."
    return [Plot("dependence", caption, lambda: dependence(drawn)), Table("dependence", "", table, most_rows=0)]


def _banded(values: pd.Series, shap: np.ndarray, patients: np.ndarray) -> pd.DataFrame:
    levels, rows = bands(values, patients, _BANDS), []
    for code, band in [*enumerate(levels.categories), (-1, "missing")]:
        within = levels.codes == code
        if len(np.unique(patients[within])) >= SMALLEST_COUNT:
            rows.append((band, shap[within].mean(), *np.quantile(shap[within], [0.25, 0.75])))
    return pd.DataFrame(rows, columns=["band", "mean", "lower", "upper"]).round(3)


def _interactions(analysis: Analysis) -> list[Block]:
    pairs, learner = analysis.explanations.interactions, analysis.explanations.interaction_learner
    if learner is None:
        return []
    rows = [
        {"Variable": analysis.labels[first], "With": analysis.labels[second], "Mean |interaction|": value}
        for (first, second), value in pairs.head(200).items()
    ]
    top = pairs.head(_MOST_PAIRS)
    top = top.set_axis([" × ".join(pair) for pair in top.index])
    caption = (
        f"The pairs of variables that act together most in {learner_in_prose(learner)}, by SHAP interaction values."
    )
    return [
        Plot("interactions", caption, lambda: bars({"": top}, "Mean |interaction| (log-odds)")),
        Table("interactions", "", table_of(rows), most_rows=0),
    ]
