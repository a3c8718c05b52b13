"""The methods, in sentences written from what ran."""

from importlib import import_module
from importlib.metadata import version

import numpy as np

from hoofbeat.cohort import Cohort
from hoofbeat.errors import counted
from hoofbeat.methods.catalogue import IMPUTERS, SELECTORS, method_class
from hoofbeat.methods.preparation import averaging
from hoofbeat.methods.site_pools import SMALL_SITE
from hoofbeat.report.design_text import design_of, why_weighted
from hoofbeat.report.results import Results
from hoofbeat.report.search_account import SearchAccount
from hoofbeat.report.sections import pooled_sites
from hoofbeat.report.wording import bands_text, listed, percent, threshold_rule, threshold_text, variables_text
from hoofbeat.report.written import methods as written
from hoofbeat.search.candidates import STANDARD_ERRORS_TO_BEAT_THE_STACK
from hoofbeat.search.existing_scores import marker_name
from hoofbeat.search.results import TESTS_DONE
from hoofbeat.search.training_sets import new_preparation
from hoofbeat.search.tuning.choices import learner_choice
from hoofbeat.search.tuning.trials import STANDARD_ERRORS_TO_LEAVE_OUT
from hoofbeat.study.gate import Gate
from hoofbeat.study.recipe import Recipe
from hoofbeat.validation.analysis import Validation
from hoofbeat.validation.measures.overlap import full_inflation
from hoofbeat.validation.measures.sample_size import USUAL_SHARE

_LIBRARIES = {
    "sklearn": "scikit-learn",
    "imblearn": "imbalanced-learn",
    "xgboost": "XGBoost",
    "lightgbm": "LightGBM",
    "catboost": "CatBoost",
    "statsmodels": "statsmodels",
    "scipy": "SciPy",
}


def paragraphs(results: Results) -> list[str]:
    validation, search = results.validation, results.search
    design = design_of(results)
    who = [participants(results), design.eligibility, design.text, _gate(results.study.gate)]
    measured = [measures(validation), weighting(results), pairs(validation), _intervals(validation)]
    if search:
        explained = f"A sample of held-out rows was explained by SHAP{' and LIME' * search.explanations.has_lime}."
        groups = [
            [*who, _size(results)],
            [missing_values(results), scaling(search), imbalance(search)],
            [site_effects(results), tuning(search)],
            _summaries(search.recipe),
            [_final_model(search), output(results)],
            [
                cross_validation(search),
                _baselines(results, search),
                _scores(results),
                sites(validation),
            ],
            [*measured, explained, software(search)],
        ]
    else:
        groups = [
            who,
            [output(results), missing_values(results), sites(validation)],
            [*measured, _scores(results), software()],
        ]
    return [" ".join(filter(None, sentences)) for sentences in groups if sentences]


def participants(results: Results) -> str:
    def described(rows: np.ndarray) -> str:
        return f"{results.described(rows)} from {counted(len(set(validation.sites[rows])), 'site')}"

    validation = results.validation
    steps = [f"developed on {described(validation.main_rows)}"] if results.search else []
    if validation.shown_sites:
        steps.append(f"validated externally on {described(validation.all_external.rows)}")
    hidden = len(validation.external) - len(validation.shown_sites)
    unreported = f" That leaves out {counted(hidden, 'external site')} with counts too small to show." * bool(hidden)
    return f"The model was {', and '.join(steps)}.{unreported}"


def _gate(gate: Gate) -> str:
    kept = [f"the patients of {listed(gate.sites)}"] * bool(gate.sites)
    kept += [f"{percent(gate.fraction)} of the development sites' patients, drawn by lot"] if gate.fraction else []
    aside = f"To decide between versions of the model, we set aside {listed(kept)}; no result here includes them."
    return aside * bool(kept)


def pairs(validation: Validation) -> str:
    """Which patients are compared with which."""
    if not validation.within_sites:
        ignored = "Sites were ignored, so the AUC and the calibration slope also reflect how the sites differ."
        return ignored * (len(set(validation.sites[validation.main.rows])) > 1)
    within = (
        "The AUC, with its curves and comparisons, counts only pairs of a case and a control from the same site, and "
        "the calibration slope has an intercept for each site. The other measures take all sites together."
    )
    pooled = (
        f"For pairing, {validation.pooled_sites:,} sites with under {SMALL_SITE} rows were pooled with others whose "
        "share of cases rounds to the same quarter."
    )
    return " ".join([within] * validation.main.scored.has_sites + [pooled] * bool(validation.pooled_sites))


def site_effects(results: Results) -> str:
    validation = results.validation
    if not validation.within_sites or len(set(validation.sites[validation.main_rows])) < 2:
        return ""
    if results.study.search.written:
        return written.SITES
    learners = [results.study.search.learner(name) for name in results.study.search.learners]
    sampled = [learner.title for learner in learners if not learner.takes_uneven_weights]
    sampled += ["the selectors"] * (results.study.search.selectors != ("all",))
    means = ["by weighting the rows"] * any(learner.takes_uneven_weights for learner in learners)
    means += [f"by subsampling them for {listed(sampled, 20)}"] * bool(sampled)
    return (
        "Each development site was allowed its own level of risk. In every training set, site intercepts were "
        "estimated beside a ridge logistic regression and shrunk by empirical Bayes. They were then cancelled "
        f"{', or '.join(means)}. Tuning, calibration and any stack allowed for the sites too. The finished model has "
        "no site term: its intercept makes the mean risk equal the development rows' share of cases."
    )


def measures(validation: Validation) -> str:
    return (
        "We measured discrimination by the area under the ROC curve (AUC) and average precision; calibration by its "
        "intercept, slope and a lowess curve with its mean error (ICI); overall fit by the Brier score and log loss; "
        f"and usefulness by decision curves{' and the likelihood ratio of each band' * bool(validation.bands)}."
    ) + " AUCs were compared by DeLong's paired method." * bool(validation.main.baselines)


def weighting(results: Results) -> str:
    if not results.is_weighted:
        return ""
    validation, where = results.validation, "in fitting and " * bool(results.search)
    text = f"Rows were weighted {why_weighted(results)}".rstrip() + f", {where}in every measure."
    if validation.cohort.censoring is not None:
        text += (
            " Each patient with a known outcome counted as one over their chance of being followed for that long, by "
            "Kaplan-Meier at each site, or by a Cox model where predictors clearly said who was lost."
        )
    text += " Counts of patients are unweighted. Variances were linearised, taking the weights as known"
    return text + ", and do not allow for a survey's strata or sampling units" * bool(design_of(results).weights) + "."


def missing_values(results: Results) -> str:
    validation, search = results.validation, results.search
    gaps = validation.cohort.features.dense.isna()
    if not gaps.iloc[validation.shown_rows].any(axis=None):
        return "No value was missing."
    if not search:
        sentences = ["The model dealt with missing values as it does in use, and learned nothing from these rows."]
    elif search.recipe.written:
        sentences = [written.missing_values(search.recipe), _dropped(search.recipe)]
    elif gaps.iloc[validation.main_rows].any(axis=None):
        sentences = [search.result.model.preparation.summary, _dropped(search.recipe), averaging.SUMMARY]
    else:
        sentences = ["No development value was missing, but some external ones were.", averaging.SUMMARY]
    for site, names in results.absent.items():
        which = listed((results.short_labels[name] for name in names), len(names), "or")
        sentences.append(f"The site {site} had no value of {which}.")
    return " ".join(filter(None, sentences))


def _dropped(recipe: Recipe) -> str:
    limits = {"rows": recipe.max_missing.row, "variables": recipe.max_missing.column}
    dropped = listed(f"{what} with over {percent(limit)} missing" for what, limit in limits.items() if limit)
    return f"Training left out {dropped}; every held-out row was scored." * bool(dropped)


def scaling(search: SearchAccount) -> str:
    if search.recipe.written:
        return written.predictors(search)
    scaled = {"min_max": "min-max scaled", "z_score": "standardised"}[search.recipe.scale]
    kinds = {variable.kind for variable in search.cohort.variables}
    steps = [f"numbers were {scaled}"] * ("number" in kinds) + ["categories were one-hot encoded"] * (
        "category" in kinds
    )
    text = f"Within each training set, {listed(steps)}."
    rescaled = any(c.settings.get("inputs", "given") != "given" for c in search.pairs)
    if "number" in kinds:
        text += " A stray value over 100 times the others' range away from them would be drawn in to the nearest."
    return text + " Some learners then took z-scores or ranks of the numbers." * rescaled


def imbalance(search: SearchAccount) -> str:
    recipe, resample = search.recipe, search.recipe.resample
    if not (treated := resampled_learners(recipe)):
        return "Classes were neither resampled nor weighted."
    learners = f"For {listed(recipe.learner(name).title for name in treated)}, t" if treated != recipe.learners else "T"
    if not resample.adds_rows:
        return f"{learners}raining rows were weighted to balance the classes, and risks were then recalibrated."
    return (
        f"{learners}raining rows were resampled by {resample.method.upper()} ({resample.neighbours} neighbours, ratio "
        f"{resample.ratio:g}) where they allowed it. Unlike in the published method, each interpolated value was then "
        "replaced by the smaller class's real value of the same rank"
        f"{', except in two-valued columns' * (recipe.impute == 'median')}. Risks were recalibrated on real rows."
    )


def resampled_learners(recipe: Recipe) -> tuple[str, ...]:
    """Those whose training rows are resampled or weighted. One that needs whole matched sets is spared."""
    asked = (recipe.resample.learners or recipe.learners) if recipe.resample.method != "none" else ()
    return tuple(name for name in recipe.learners if name in asked and not recipe.learner(name).needs_sets)


def tuning(search: SearchAccount) -> str:
    if search.recipe.written:
        return written.building(search)
    recipe, several = search.recipe, len(search.pairs) > 1
    trials, failed = max(pair.trials for pair in search.pairs), sum(bool(pair.failure) for pair in search.pairs)
    text = f"We fitted {listed((recipe.learner(name).title for name in recipe.learners), 20)}"
    if recipe.selectors != ("all",):
        text += f", after each of these variable selectors: {listed(recipe.selectors, 20)}"
    if recipe.max_features:
        text += f", keeping at most {counted(recipe.max_features, 'test' if recipe.ordered_together else 'variable')}"
        text += " (variables that are ordered together counted as one)" * bool(recipe.ordered_together)
        text += ", chosen by their gain for their cost" * bool(recipe.costs)
    if recipe.forced:
        text += f", always including {listed(recipe.forced)}"
    tried = f"up to {trials} settings (known-good ones, then random ones"
    tried += ", then those of a tree-structured Parzen estimator)" if trials > 2 else ")"
    text += f". {'Each' if several else 'It'} tried {tried if trials > 1 else 'one setting'}, scored in "
    text += f"{search.held_out.inner_folds}-fold inner cross-validation "
    text += f"{_objective(recipe)}."
    if any(learner_choice(name, recipe).path for name in recipe.learners):
        text += " Where a learner has a path of penalties or of ensemble sizes, each setting took its best point."
    if trials > 1:
        text += " A setting that fell behind could be dropped before its last fold."
    if (averaged := min(trials, recipe.averaged_trials)) > 1:
        text += (
            f" The log-odds of a learner's best settings, at most {averaged}, were averaged, "
            f"leaving out any that trailed the best by {STANDARD_ERRORS_TO_LEAVE_OUT:g} standard errors."
        )
    if recipe.choose_from:
        text += f" The model could use only {listed(recipe.choose_from)}; the other selectors were for comparison."
    if failed:
        text += f" Of these pairs, {failed} failed and could not be chosen."
    text += " Each was calibrated on its" if several else " It was calibrated on its"
    text += " inner out-of-fold predictions, by logistic regression."
    best = "highest AUC" if recipe.objective == "auc" else "lowest log loss"
    if any(candidate.kind == "stack" for candidate in search.result.candidates):
        stacked = f"The {recipe.stack} with the {best} there" if len(recipe.learners) > recipe.stack else "They"
        stacked = f"For each selector, {stacked[0].lower()}{stacked[1:]}" if len(recipe.selectors) > 1 else stacked
        kept = "The best stack" if len(recipe.selectors) > 1 else "The stack"
        text += (
            f" {stacked} were stacked by a penalised logistic regression on those predictions. {kept} became the "
            f"model unless the best single learner beat it by {STANDARD_ERRORS_TO_BEAT_THE_STACK:g} standard errors."
        )
    elif several:
        text += f" The one with the {best} there became the model."
    return text


def _summaries(recipe: Recipe) -> list[str]:
    """What each selector and learner really does, in its own words."""
    selectors = [name for name in recipe.selectors if name != "all" or recipe.max_features or recipe.panel_sizes]
    methods = [*(method_class(SELECTORS[name]) for name in selectors), *map(recipe.learner, recipe.learners)]
    return [] if recipe.written else [method.summary for method in methods]


def _objective(recipe: Recipe) -> str:
    """Scores that are not yet risks, as after resampling, cannot be judged by log loss."""
    resampled, learners = resampled_learners(recipe), {name: recipe.learner(name) for name in recipe.learners}
    by_auc = [learner.title for name, learner in learners.items() if not learner.gives_risks or name in resampled]
    if recipe.objective == "auc" or len(by_auc) == len(recipe.learners):
        return "by AUC"
    return "by log loss" + f" (by AUC for {listed(by_auc, 20)})" * bool(by_auc)


def _baselines(results: Results, search: SearchAccount) -> str:
    inputs = ["on all variables", "on the best single variable of each training set"]
    inputs += [
        f"on {results.called(name)}"
        for name in map(marker_name, search.recipe.baselines)
        if name in search.result.baselines
    ]
    text = (
        "The baselines were untuned ridge logistic regressions (C = 1), calibrated on inner folds as the model was: {}."
    )
    if TESTS_DONE not in search.result.baselines:
        return text.format(listed(inputs, len(inputs)))
    text = text.format(listed([*inputs, "on which tests were done, without their results"], len(inputs)))
    if new_preparation(search.recipe, 0).keep_gaps:
        return f"{text} Like the model, they saw which values were missing, as a flag beside the median."
    alike = "" if search.recipe.written else ", as the model had"
    return f"{text} All but the last had their missing values drawn and averaged over{alike}."


def _scores(results: Results) -> str:
    if not (scores := results.validation.scores):
        return ""
    names = listed(results.called(score.name) for score in scores)
    sentences = [f"The model was compared with {names}, in the patients who had a value."]
    if written := listed(results.called(score.name) for score in scores if score.as_written):
        sentences.append(f"The risks of {written} were judged as published, without refitting.")
    if results.search and (bare := listed(results.called(score.name) for score in scores if not score.as_written)):
        sentences.append(f"Risks for {bare} came from a logistic regression in each training set.")
    if cuts := listed(f"{s.cutoff:g} for {results.called(s.name)}" for s in scores if s.cutoff is not None):
        sentences.append(
            f"At a score's cut-off ({cuts}), specificities were compared at equal sensitivity, by the bootstrap."
        )
    fitted = "in each training set, on out-of-fold risks" if results.search else "in ten-fold cross-validation"
    added = "The model's added value is the gain in AUC from a logistic regression on a score and the model's log-odds"
    return " ".join([*sentences, f"{added}, fitted {fitted}."])


def _size(results: Results) -> str:
    size = results.needed_size
    return (
        f"Riley's minimum sample size for {counted(size.parameters, 'parameter')} was {size.minimum:,}, assuming "
        f"{USUAL_SHARE:.0%} of the largest possible R²."
    )


def _final_model(search: SearchAccount) -> str:
    if search.recipe.written:
        return written.final_model(search)
    model = search.result.model
    titles = list(dict.fromkeys(search.recipe.learner(member.learner).title for member in model.members))
    kind = "a stack of " * (len(titles) > 1) + listed(titles)
    selector = model.members[0].selector
    kind += f", after the selector {selector}" * (selector != "all")
    rows = "all development rows" + ", the hold-out included" * bool(search.recipe.holdout)
    return f"On {rows}, this gave {kind}, using {variables_text(len(search.used), len(model.inputs))}."


def output(results: Results) -> str:
    bands = results.validation.bands
    return _risk_and_threshold(results) + (
        f" {bands_text(bands, is_trained_here=bool(results.search))}" if bands else ""
    )


def _risk_and_threshold(results: Results) -> str:
    validation, search = results.validation, results.search
    if not search:
        return (
            f"The model was used unchanged. Its risks assume that {percent(validation.assumed_share)} of patients are "
            f"cases, and its threshold is {threshold_text(validation.threshold)}."
        )
    source = (
        "corrected to a prevalence of"
        if results.study.prevalence
        else "which assumes the development data's share of cases,"
    )
    return (
        f"The model gives a risk, {source} {percent(validation.assumed_share)}. Its threshold of "
        f"{threshold_text(validation.threshold)} {threshold_rule(search.recipe.sensitivity)} "
        "in inner out-of-fold predictions."
    )


def cross_validation(search: SearchAccount) -> str:
    held_out = search.held_out
    if search.recipe.holdout:
        design = (
            f"a random hold-out of {percent(search.recipe.holdout.fraction)}"
            if search.recipe.holdout.fraction
            else f"a hold-out of the rows from {search.recipe.holdout.since} on"
        )
    elif isinstance(search.recipe.folds, str):
        design = f"nested cross-validation on the {held_out.folds} folds given in the column {search.recipe.folds}"
    else:
        design = f"stratified nested {held_out.folds}-fold cross-validation"
    clusters = search.cohort.clusters()[search.cohort.positions("development")]
    clustered = len(np.unique(clusters)) < len(clusters)
    repeats = f", repeated {search.recipe.repeats} times" * (search.recipe.repeats > 1)
    whole = f" Each {_unit(search.cohort)} stayed on one side of every split." * clustered
    return f"Performance was estimated by {design}{repeats}, with every step above redone in each training set.{whole}"


def _unit(cohort: Cohort) -> str:
    return "patient and matched set" if cohort.rows["matched_set"].notna().any() else "patient"


def left_out(validation: Validation) -> str:
    """A site is passed over if it is tiny, or if too little would be left to train on."""
    total, done = validation.cohort.rows["site"].iloc[validation.main_rows].nunique(), len(validation.left_out)
    if done == total:
        return "Each development site was left out in turn, and the whole search was run again on the others."
    return f"With {done} of the {total} development sites left out in turn, the whole search was run on the others."


def sites(validation: Validation) -> str:
    sentences = [left_out(validation)] if validation.left_out else []
    if validation.external and validation.held_out:
        sentences.append("External sites were scored with the finished model, and had no part in fitting it.")
    if validation.pools:
        sentences.append(pooled_sites.METHOD)
    return " ".join(sentences)


def _intervals(validation: Validation) -> str:
    scored = validation.main.scored
    clustered = any(sample.scored.has_clusters for sample in validation.samples)
    text = "Confidence intervals are at 95%" + f", with variances clustered by {_unit(validation.cohort)}" * clustered
    text += "."
    if validation.held_out and validation.held_out.folds > 1:
        text += (
            " The cross-validated AUC is the mean over folds. Since folds share training rows, variances from "
            f"influence functions were multiplied by {scored.inflation:.2f}, and those of differences between models "
            f"by Nadeau and Bengio's factor, {full_inflation(validation.held_out.folds):.2f}."
        )
    return text + " Repeats were not counted as independent." * (scored.repeats > 1)


def software(search: SearchAccount | None = None) -> str:
    used = ["sklearn", "statsmodels", "scipy"]
    if search:
        methods = [*map(search.recipe.learner, search.recipe.learners), method_class(IMPUTERS[search.recipe.impute])]
        used += [name for method in methods for name in method.libraries]
    libraries = listed(f"{_LIBRARIES[name]} {import_module(name).__version__}" for name in dict.fromkeys(used))
    return f"The analysis used Hoofbeat {version('hoofbeat')}, with {libraries}."
