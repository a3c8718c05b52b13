"""The methods, in sentences written from what ran."""

from importlib.metadata import version

import numpy as np

from hoofbeat.cohort import SMALLEST_COUNT
from hoofbeat.errors import counted
from hoofbeat.evaluation.disclosure import masked
from hoofbeat.evaluation.overlap import full_inflation
from hoofbeat.report.analysis import Analysis
from hoofbeat.report.records_text import records_design
from hoofbeat.report.sections.performance import threshold_rule
from hoofbeat.report.sections.transport import pools
from hoofbeat.report.wording import learner_in_prose, listed, percent

MEASURES = (
    "We measured discrimination by the area under the ROC curve (AUC) and average precision; calibration by its "
    "intercept, slope and a lowess curve with its mean error (ICI); overall fit by the Brier score and log loss; and "
    "usefulness by decision curves. AUCs were compared by DeLong's paired method."
)
_EXPLANATIONS = "A sample of held-out rows was explained by SHAP and LIME."
_IMPUTERS = {"median": "the median", "forest": "random forests", "knn": "distance-weighted nearest neighbours"}


def paragraphs(analysis: Analysis) -> list[str]:
    groups = [
        [participants(analysis), outcome(analysis), missing_values(analysis), scaling(analysis), imbalance(analysis)],
        [search(analysis), _final_model(analysis), output(analysis)],
        [validation(analysis), sites(analysis), MEASURES, _intervals(analysis), _EXPLANATIONS, software()],
    ]
    return [" ".join(filter(None, sentences)) for sentences in groups]


def participants(analysis: Analysis) -> str:
    def described(rows: np.ndarray) -> str:
        patients, places = analysis.count_patients(rows), analysis.cohort.rows["site"].iloc[rows].nunique()
        size = (
            f"{masked(patients)} patients"
            if patients == len(rows)
            else f"{masked(len(rows))} rows of {masked(patients)} patients"
        )
        cases = f" ({counted(int(analysis.cohort.outcome[rows].sum()), 'case')})" * (patients >= SMALLEST_COUNT)
        return f"{size}{cases} from {counted(places, 'site')}"

    external = analysis.cohort.positions("external")
    tested = f", and validated externally on {described(external)}" if len(external) else ""
    return f"The model was developed on {described(analysis.development)}{tested}."


def outcome(analysis: Analysis) -> str:
    study = analysis.study
    if study.has_records:
        return records_design(study)
    if study.outcome and study.outcome.positive:
        return f"A case had “{'” or “'.join(study.outcome.positive)}” in the column {study.outcome.column}."
    return f"The outcome was read from the column {study.outcome.column}." if study.outcome else ""


def missing_values(analysis: Analysis) -> str:
    study, limits = analysis.study, analysis.study.max_missing
    if not analysis.cohort.features.dense.iloc[analysis.development].isna().any(axis=None):
        return "No development value was missing."
    dropped = [
        f"{what} with over {percent(limit)} missing"
        for what, limit in (("rows", limits.row), ("variables", limits.column))
        if limit
    ]
    text = f"Missing values were imputed by {_IMPUTERS[study.impute]}, fitted within each training set"
    text += ", and learners that can use the fact that a value is missing did so." if study.keep_gaps else "."
    return text + (f" Training left out {listed(dropped)}; every held-out row was scored." if dropped else "")


def scaling(analysis: Analysis) -> str:
    scaled = {"min_max": "min-max scaled", "z_score": "standardised"}[analysis.study.scale]
    text = f"Numbers were {scaled} and categories one-hot encoded, both within each training set."
    rescaled = any(c.settings.get("inputs", "given") != "given" for c in analysis.search.candidates if c.kind == "pair")
    return text + " Some learners then took z-scores or ranks of them." * rescaled


def imbalance(analysis: Analysis) -> str:
    resample = analysis.study.resample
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
    text = f"We fitted {listed(map(learner_in_prose, study.learners), 20)}"
    if study.selectors != ("all",):
        text += f", after each of these variable selectors: {listed(study.selectors, 20)}"
    if study.max_features:
        text += f", keeping at most {counted(study.max_features, 'variable')}"
    tried = f"up to {trials} settings (known-good ones first, then those of a tree-structured Parzen estimator)"
    objective = {"log_loss": "log loss", "auc": "AUC"}[study.objective]
    text += (
        f". {'Each' if len(pairs) > 1 else 'It'} tried {tried if trials > 1 else 'one setting'}, scored by {objective}"
    )
    text += f" in {study.inner_fold_count(analysis.held_out.smaller_class)}-fold inner cross-validation."
    if study.choose_from:
        text += f" The model could use only {listed(study.choose_from)}; the other selectors were for comparison."
    if failed:
        text += f" Of these pairs, {failed} failed and could not be chosen."
    if any(candidate.kind == "stack" for candidate in analysis.search.candidates):
        text += (
            " The best were stacked by a penalised logistic regression on their inner out-of-fold predictions, and the "
            "stack was kept unless one of them beat it by a standard error."
        )
    return f"{text} Calibration was fitted on the inner out-of-fold predictions."


def _final_model(analysis: Analysis) -> str:
    model = analysis.search.model
    kind = "a stack of " * (len(model.members) > 1) + listed(
        learner_in_prose(member.learner) for member in model.members
    )
    return f"On all development rows, this gave {kind}, with {counted(len(model.inputs), 'variable')}."


def output(analysis: Analysis) -> str:
    source = (
        "corrected to a prevalence of"
        if analysis.study.prevalence
        else "which assumes the development data's share of cases,"
    )
    return (
        f"The model gives a risk, {source} {percent(analysis.assumed_share)}. Its threshold of "
        f"{percent(analysis.threshold)} {threshold_rule(analysis)} in inner out-of-fold predictions."
    )


def validation(analysis: Analysis) -> str:
    study, held_out = analysis.study, analysis.held_out
    if study.holdout:
        design = (
            f"a random hold-out of {percent(study.holdout.fraction)}"
            if study.holdout.fraction
            else f"a hold-out of the rows from {study.holdout.since} on"
        )
    elif isinstance(study.folds, str):
        design = f"nested cross-validation on the {held_out.folds} folds given in the column {study.folds}"
    else:
        design = f"stratified nested {held_out.folds}-fold cross-validation"
    repeats = f", repeated {study.repeats} times" * (study.repeats > 1)
    whole = " Each patient and matched set stayed on one side of every split." * analysis.internal.scored.has_clusters
    return f"Performance was estimated by {design}{repeats}, with every step above redone in each training set.{whole}"


def sites(analysis: Analysis) -> str:
    sentences = ["Each development site was also left out in turn."] * bool(analysis.left_out)
    sentences += ["External sites were scored once, with the finished model."] * bool(analysis.external)
    if pools(analysis):
        sentences.append(
            "Sites' AUCs were pooled on the logit scale by random effects (Paule-Mandel, with t intervals)."
        )
    return " ".join(sentences)


def _intervals(analysis: Analysis) -> str:
    scored = analysis.internal.scored
    text = (
        "Confidence intervals are at 95%"
        + ", with variances clustered by patient and matched set" * scored.has_clusters
        + "."
    )
    if analysis.held_out.folds > 1:
        text += (
            " The cross-validated AUC is the mean over folds. Since folds share training rows, variances from "
            f"influence functions were multiplied by {scored.inflation:.2f}, and those of differences between models "
            f"by Nadeau and Bengio's factor, {full_inflation(analysis.held_out.folds):.2f}."
        )
    return text + " Repeats were not counted as independent." * (scored.repeats > 1)


def software() -> str:
    libraries = listed(f"{name} {version(name)}" for name in ("scikit-learn", "statsmodels", "scipy"))
    return f"The analysis used Hoofbeat {version('hoofbeat')}, with {libraries}."
