"""What drives the risks, in averages only. Single patients' explanations go to the patients folder."""

import pandas as pd

from hoofbeat.errors import counted
from hoofbeat.report.blocks import Block, Plot, Section, Table, Text, by_variable, table_of
from hoofbeat.report.plots.effects import dependence
from hoofbeat.report.plots.rows import bars, heat_map
from hoofbeat.report.results import Results
from hoofbeat.report.search_account import SearchAccount

_MOST_SHOWN, _MOST_DEPENDENCES, _MOST_PAIRS = 15, 4, 10
_NO_EFFECT = 1e-9


def explanation(results: Results) -> Section | None:
    if not (search := results.search):
        return None
    explanations = search.explanations
    if not (explanations.importance > _NO_EFFECT).any():
        return Section(
            "explanation",
            "Explanation",
            [Text("The model gives everyone the same risk, so there is nothing to explain.")],
        )
    introduction = (
        f"{counted(len(explanations.shap), 'held-out row')} were explained, each by a model not trained on it. "
        "SHAP values are in log-odds. They describe the model, not the causes of the disease."
    ) + " Their means are weighted." * results.is_weighted
    blocks = [
        *_importance(results, search),
        *_by_learner(results, search),
        *_dependence(results, search),
        *_interactions(results, search),
    ]
    return Section("explanation", "Explanation", [Text(introduction), *blocks])


def _importance(results: Results, search: SearchAccount) -> list[Block]:
    shap = search.explanations.importance
    table = pd.DataFrame({"Mean |SHAP|": shap, "SHAP rank": _rank(shap)})
    top = shap[shap > _NO_EFFECT].head(_MOST_SHOWN)
    scaled, caption = {"SHAP": top / shap.max()}, "The most important variables by mean absolute SHAP value."
    if search.explanations.has_lime:
        lime = search.explanations.lime.reindex(shap.index)
        table["Mean |LIME weight|"], table["LIME rank"] = lime, _rank(lime)
        scaled["LIME"] = lime[top.index].fillna(0) / (lime.max() or 1)
        caption = f"{caption[:-1]}, with their mean absolute LIME weight."
    scaled = {method: shares.rename(index=results.short_labels) for method, shares in scaled.items()}
    return [
        Plot("importance", caption, lambda: bars(scaled, "Share of the highest", shares=True)),
        by_variable("importance", table, results.labels),
    ]


def _rank(importance: pd.Series) -> pd.Series:
    return importance.rank(ascending=False, method="min").astype("Int64")


def _by_learner(results: Results, search: SearchAccount) -> list[Block]:
    scaled = search.explanations.scaled_by_learner(search.recipe.learners)
    several = len(scaled.columns.drop("mean")) > 1
    top = scaled[scaled["mean"] > _NO_EFFECT].head(_MOST_SHOWN).rename(index=results.short_labels)
    texts = top.map(lambda value: f"{value:.2f}".replace("0.", ".").replace("1.00", "1"))
    caption = "Mean absolute SHAP value in each learner's best pair, scaled from 0 to 1 within the learner."
    return [
        *[Plot("importance_by_learner", caption, lambda: heat_map(top, texts, (0, 1)))] * (several and not top.empty),
        by_variable("importance_by_learner", scaled, results.labels),
    ]


def _dependence(results: Results, search: SearchAccount) -> list[Block]:
    importance = search.explanations.importance
    names = importance.index[importance > _NO_EFFECT][:_MOST_SHOWN].tolist()
    frames = search.explanations.dependence(search.cohort, names, results.validation.policy)
    if not frames:
        return []
    for name, frame in frames.items():
        frame["band"] = [results.word(name, band) for band in frame["band"]]
    drawn = {results.with_unit(name, short=True): frames[name] for name in list(frames)[:_MOST_DEPENDENCES]}
    table = pd.concat(frames.values(), keys=list(map(results.with_unit, frames)), names=["variable", None]).reset_index(
        level=0
    )
    caption = "How each value moves risk: the mean SHAP value within bands, and the middle half of the band's values."
    return [Plot("dependence", caption, lambda: dependence(drawn)), Table("dependence", "", table, most_rows=0)]


def _interactions(results: Results, search: SearchAccount) -> list[Block]:
    pairs, learner = search.explanations.interactions, search.explanations.interaction_learner
    if learner is None:
        return []
    rows = [
        {"Variable": results.labels[first], "With": results.labels[second], "Mean |interaction|": value}
        for (first, second), value in pairs.head(200).items()
    ]
    top = pairs.head(_MOST_PAIRS)
    top = top.set_axis([" × ".join(map(results.short_labels.__getitem__, pair)) for pair in top.index])
    title = search.recipe.learner(learner).title
    caption = f"The pairs of variables that act together most in {title}, by SHAP interaction values."
    return [
        Plot("interactions", caption, lambda: bars({"": top}, "Mean |interaction| (log-odds)")),
        Table("interactions", "", table_of(rows), most_rows=0),
    ]
