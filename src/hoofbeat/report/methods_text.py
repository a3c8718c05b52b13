"""The methods, in sentences written from what ran."""

from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

import numpy as np

from hoofbeat.errors import counted
from hoofbeat.methods.catalogue import LEARNERS, method_class
from hoofbeat.report.analysis import Analysis
from hoofbeat.report.records_text import records_design
from hoofbeat.report.results.sizing import needed_size
from hoofbeat.report.wording import learner_in_prose, listed, percent, threshold_rule
from hoofbeat.search.candidates import STANDARD_ERRORS_TO_BEAT_THE_STACK
from hoofbeat.search.tuning.choices import learner_choice
from hoofbeat.study.recipe import Recipe
from hoofbeat.study.records import RecordsDesign
from hoofbeat.validation.measures.overlap import full_inflation

MEASURES = (
    "We measured discrimination by the area under the ROC curve (AUC) and average precision; calibration by its "
    "intercept, slope and a lowess curve with its mean error (ICI); overall fit by the Brier score and log loss; and "
    "usefulness by decision curves. AUCs were compared by DeLong's paired method."
)
_EXPLANATIONS = "A sample of held-out rows was explained by SHAP and LIME."
_LIBRARIES = {
    "sklearn": "scikit-learn",
    "xgboost": "XGBoost",
    "lightgbm": "LightGBM",
    "catboost": "CatBoost",
    "statsmodels": "statsmodels",
    "scipy": "SciPy",
}
_IMPUTERS = {"median": "the median", "forest": "random forests", "knn": "distance-weighted nearest neighbours"}


def paragraphs(analysis: Analysis) -> list[str]:
    groups = [
        [participants(analysis), outcome(analysis), _size(analysis)],
        [missing_values(analysis), scaling(analysis), imbalance(analysis), search(analysis)],
        [_final_model(analysis), output(analysis)],
        [validation(analysis), sites(analysis), _baselines(analysis)],
        [MEASURES, _intervals(analysis), _EXPLANATIONS, software(analysis)],
    ]
    return [" ".join(filter(None, sentences)) for sentences in groups]


def participants(analysis: Analysis) -> str:
    def described(rows: np.ndarray) -> str:
        return f"{analysis.described(rows)} from {counted(analysis.cohort.rows['site'].iloc[rows].nunique(), 'site')}"

    external = analysis.cohort.positions("external")
    tested = f", and validated externally on {described(external)}" if len(external) else ""
    return f"The model was developed on {described(analysis.development)}{tested}."


def outcome(analysis: Analysis) -> str:
    study = analysis.study
    if isinstance(study.data, RecordsDesign):
        return records_design(study)
    if not study.data.outcome:
        return ""
    text = f"The outcome was read from the column {study.data.outcome.column}"
    for who, values in (("cases", study.data.outcome.positive), ("controls", study.data.outcome.negative)):
        text += f"; {who} had {_quoted(values)}" if values else ""
    if comparators := study.data.outcome.comparators:
        text += f". Patients with {_quoted(comparators)} were not trained on, and were only compared with the cases"
    return f"{text}."


def _quoted(values: Sequence[str]) -> str:
    return listed((f"“{value}”" for value in values), joint="or")


def missing_values(analysis: Analysis) -> str:
    study, limits = analysis.study, analysis.study.search.max_missing
    if not analysis.cohort.features.dense.iloc[analysis.development].isna().any(axis=None):
        return "No development value was missing."
    dropped = [
        f"{what} with over {percent(limit)} missing"
        for what, limit in (("rows", limits.row), ("variables", limits.column))
        if limit
    ]
    text = f"Missing values were imputed by {_IMPUTERS[study.search.impute]}, fitted within each training set"
    keeps_gaps = analysis.search.model.preparation.keep_gaps
    text += ", and learners that can use the fact that a value is missing did so." if keeps_gaps else "."
    return text + (f" Training left out {listed(dropped)}; every held-out row was scored." if dropped else "")


def scaling(analysis: Analysis) -> str:
    scaled = {"min_max": "min-max scaled", "z_score": "standardised"}[analysis.study.search.scale]
    text = f"Numbers were {scaled} and categories one-hot encoded, both within each training set."
    rescaled = any(c.settings.get("inputs", "given") != "given" for c in analysis.search.candidates if c.kind == "pair")
    return text + " Some learners then took z-scores or ranks of them." * rescaled


def imbalance(analysis: Analysis) -> str:
    resample = analysis.study.search.resample
    if resample.method == "none":
        return "Classes were neither resampled nor weighted."
    how = {"class_weights": "weighted"}.get(
        resample.method
    ) or f"resampled by {resample.method.upper()} ({resample.neighbours} neighbours, ratio {resample.ratio:g})"
    learners = f" for {listed(resample.learners)}" if resample.learners else ""
    return f"Training rows were {how}{learners} where they allowed it, and risks were then recalibrated on real rows."


def search(analysis: Analysis) -> str:
    study = analysis.study
    pairs = [candidate for candidate in analysis.search.candidates if candidate.kind == "pair"]
    trials, failed = max(pair.trials for pair in pairs), sum(bool(pair.failure) for pair in pairs)
    text = f"We fitted {listed(map(learner_in_prose, study.search.learners), 20)}"
    if study.search.selectors != ("all",):
        text += f", after each of these variable selectors: {listed(study.search.selectors, 20)}"
    if study.search.max_features:
        text += f", keeping at most {counted(study.search.max_features, 'variable')}"
    tried = f"up to {trials} settings (known-good ones, then random ones"
    tried += ", then those of a tree-structured Parzen estimator)" if trials > 2 else ")"
    text += f". {'Each' if len(pairs) > 1 else 'It'} tried {tried if trials > 1 else 'one setting'}, scored in "
    text += f"{study.search.inner_fold_count(analysis.held_out.smaller_class)}-fold inner cross-validation "
    text += f"{_objective(study.search)}."
    if any(learner_choice(name, study.search).path for name in study.search.learners):
        text += " Where a learner has a path of penalties or of ensemble sizes, each setting took its best point."
    if trials > 1:
        text += " A setting that fell behind could be dropped before its last fold."
    if study.search.choose_from:
        text += (
            f" The model could use only {listed(study.search.choose_from)}; the other selectors were for comparison."
        )
    if failed:
        text += f" Of these pairs, {failed} failed and could not be chosen."
    if any(candidate.kind == "stack" for candidate in analysis.search.candidates):
        text += (
            " The best were stacked by a penalised logistic regression on their inner out-of-fold predictions, and the "
            "stack was kept unless the best single learner beat it by "
            f"{STANDARD_ERRORS_TO_BEAT_THE_STACK:g} standard errors."
        )
    return f"{text} Calibration was fitted on the inner out-of-fold predictions."


def _objective(recipe: Recipe) -> str:
    """Scores that are not yet risks, as after resampling, cannot be judged by log loss."""
    resampled = (recipe.resample.learners or recipe.learners) if recipe.resample.method != "none" else ()
    by_auc = []
    for name in recipe.learners:
        learner = method_class(LEARNERS[name])
        if not learner.gives_risks or (name in resampled and not learner.needs_sets):
            by_auc.append(learner_in_prose(name))
    if recipe.objective == "auc" or len(by_auc) == len(recipe.learners):
        return "by AUC"
    return "by log loss" + f" (by AUC for {listed(by_auc, 20)})" * bool(by_auc)


def _baselines(analysis: Analysis) -> str:
    inputs = ["on all variables", "on the best single variable of each training set"]
    inputs += [f"on {name} alone" for name in analysis.study.search.baselines]
    return f"The baselines were untuned ridge logistic regressions (C = 1): {listed(inputs)}."


def _size(analysis: Analysis) -> str:
    size = analysis.once(needed_size)
    return f"Riley's minimum sample size for {counted(size.parameters, 'parameter')} was {size.minimum:,}."


def _final_model(analysis: Analysis) -> str:
    model = analysis.search.model
    kind = "a stack of " * (len(model.members) > 1) + listed(
        learner_in_prose(member.learner) for member in model.members
    )
    selector = model.members[0].selector
    kind += f", after the selector {selector}" * (selector != "all")
    return f"On all development rows, this gave {kind}, with {counted(len(model.inputs), 'variable')}."


def output(analysis: Analysis) -> str:
    source = (
        "corrected to a prevalence of"
        if analysis.study.prevalence
        else "which assumes the development data's share of cases,"
    )
    return (
        f"The model gives a risk, {source} {percent(analysis.assumed_share)}. Its threshold of "
        f"{percent(analysis.threshold)} {threshold_rule(analysis.study.search.sensitivity)} "
        "in inner out-of-fold predictions."
    )


def validation(analysis: Analysis) -> str:
    study, held_out = analysis.study, analysis.held_out
    if study.search.holdout:
        design = (
            f"a random hold-out of {percent(study.search.holdout.fraction)}"
            if study.search.holdout.fraction
            else f"a hold-out of the rows from {study.search.holdout.since} on"
        )
    elif isinstance(study.search.folds, str):
        design = f"nested cross-validation on the {held_out.folds} folds given in the column {study.search.folds}"
    else:
        design = f"stratified nested {held_out.folds}-fold cross-validation"
    clustered = len(np.unique(analysis.clusters[analysis.development])) < len(analysis.development)
    repeats = f", repeated {study.search.repeats} times" * (study.search.repeats > 1)
    whole = " Each patient and matched set stayed on one side of every split." * clustered
    return f"Performance was estimated by {design}{repeats}, with every step above redone in each training set.{whole}"


def left_out(analysis: Analysis) -> str:
    """A site is passed over if it is tiny, or if too little would be left to train on."""
    total, done = analysis.cohort.rows["site"].iloc[analysis.development].nunique(), len(analysis.left_out)
    if done == total:
        return "Each development site was left out in turn, and the whole search was run again on the others."
    return f"With {done} of the {total} development sites left out in turn, the whole search was run on the others."


def sites(analysis: Analysis) -> str:
    sentences = [left_out(analysis)] if analysis.left_out else []
    sentences += ["External sites were scored once, with the finished model."] * bool(analysis.external)
    if analysis.pools:
        sentences.append(
            "Sites' AUCs were pooled on the logit scale by random effects (Paule-Mandel, with t intervals)."
        )
    return " ".join(sentences)


def _intervals(analysis: Analysis) -> str:
    scored = analysis.internal.scored
    clustered = any(setting.scored.has_clusters for setting in analysis.settings)
    text = "Confidence intervals are at 95%" + ", with variances clustered by patient and matched set" * clustered + "."
    if analysis.held_out.folds > 1:
        text += (
            " The cross-validated AUC is the mean over folds. Since folds share training rows, variances from "
            f"influence functions were multiplied by {scored.inflation:.2f}, and those of differences between models "
            f"by Nadeau and Bengio's factor, {full_inflation(analysis.held_out.folds):.2f}."
        )
    return text + " Repeats were not counted as independent." * (scored.repeats > 1)


def software(analysis: Analysis) -> str:
    modules = {LEARNERS[name].split(".")[1] for name in analysis.study.search.learners}
    modules |= {"lightgbm"} if "logistic_boost" in modules else set()
    used = [name for name in _LIBRARIES if name in modules or name not in LEARNERS]
    libraries = listed(f"{_LIBRARIES[name]} {import_module(name).__version__}" for name in used)
    return f"The analysis used Hoofbeat {version('hoofbeat')}, with {libraries}."
