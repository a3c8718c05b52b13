"""What a saved model holds: for each kind of object, its class, and which attribute each key of the file comes from.

The kinds and keys are the format, and stay. A class or an attribute may move or be renamed: change it here, and every
saved model still opens. A learner's settings are saved too, under the names that study files use.
"""

from hoofbeat.methods.catalogue import IMPUTERS, LEARNERS

CLASSES = {
    "risk_model": "search.risk_model.RiskModel",
    "written_model": "search.written_model.WrittenModel",
    **{name.lower(): f"methods.written.formula.{name}" for name in ("Formula", "Bands", "Levels", "Curve")},
    "member": "search.risk_model.Member",
    "preparation": "methods.preparation.pipeline.Preparation",
    "encoder": "methods.preparation.encoding.Encoder",
    "averaging": "methods.preparation.averaging.Averaging",
    "copula": "methods.preparation.copula.Copula",
    "margins": "methods.preparation.margin.Margins",
    "ragged": "methods.ragged.Ragged",
    "design": "methods.learners.design.Design",
    "plain_design": "methods.learners.design.PlainDesign",
    "paired_design": "methods.learners.pairs.PairedDesign",
    "curve_design": "methods.learners.additive.CurveDesign",
    "classifier": "methods.learners.classifier.Classifier",
    "baseline": "search.baselines.WithGaps",
    "baseline_of_gaps": "search.baselines.GapsAlone",
    **{f"learner:{name}": f"methods.{entry}" for name, entry in LEARNERS.items()},
    **{f"imputer:{name}": f"methods.{entry}" for name, entry in IMPUTERS.items()},
}


def _keys(same: str = "", /, **attributes: str) -> dict[str, str]:
    """Each key's attribute. Those in `same` have the key's own name."""
    return {key: key for key in same.split()} | attributes


_LINEAR = _keys(design="design_", coef="coef_", intercept="intercept_", centre="centre_")
_BASELINE = _LINEAR | _keys(gappy="gappy_", complete="complete_", medians="medians_")
_BOOSTER = _keys(model="model_")

ATTRIBUTES = {
    "risk_model": _keys("preparation members intercept threshold case_share typical averaging"),
    "written_model": _keys("preparation members intercept threshold case_share typical formula learned_gaps"),
    "formula": _keys("terms intercept per_point not_known"),
    "bands": _keys("variable cuts values missing"),
    "levels": _keys("variable levels values missing"),
    "curve": _keys("variable lowest highest log slope knots changes missing"),
    "averaging": _keys("copula ranks effects interaction gap_shifts"),
    "copula": _keys("margins joined counts centre spread precision guess_bias"),
    "margins": _keys("points shares"),
    "ragged": _keys("values starts"),
    "member": _keys("selector learner settings columns estimator intercept slope weight"),
    "preparation": _keys(
        "impute scale max_missing keep_gaps random_state",
        encoder="encoder_",
        shift="shift_",
        fitted_scale="scale_",
        shows_gaps="shows_gaps_",
        imputer="imputer_",
        code_scale="code_scale_",
        sources="sources_",
        sparse="sparse_",
    ),
    "encoder": _keys(
        "max_missing keep_gaps",
        numbers="numbers_",
        levels="levels_",
        spare_numbers="spare_numbers_",
        sizes="sizes_",
        codes="codes_",
    ),
    "design": _keys(
        "shape hinges",
        sources="sources_",
        measured="measured_",
        plain="plain_",
        knots="knots_",
        scores="scores_",
        hinged="hinged_",
        flagged="flagged_",
        mean="mean_",
        spread="spread_",
        centred="centred_",
    ),
    "plain_design": _keys(sources="sources_"),
    "paired_design": _keys(
        ranks="ranks_", pairs="pairs_", score_means="score_means_", distance_means="distance_means_", spread="spread_"
    ),
    "curve_design": _keys(paired="paired_", curves="curves_", scales="scales_"),
    "imputer:median": _keys("categories random_state", fills="fills_"),
    "imputer:forest": _keys(
        "categories random_state trees", start="start_", levels="levels_", predictors="predictors_", forests="forests_"
    ),
    "imputer:knn": _keys(
        "categories random_state neighbours",
        is_category="is_category_",
        fallback="fallback_",
        centre="centre_",
        spread="spread_",
        sizes="sizes_",
        donors="donors_",
    ),
    "classifier": _keys("random_state", fitted="fitted_", sparse="sparse_"),
    "baseline": _BASELINE,
    "baseline_of_gaps": _BASELINE,
    "learner:logistic": _LINEAR,
    "learner:lasso_logistic": _LINEAR,
    "learner:hinge_logistic": _LINEAR,
    "learner:additive": _LINEAR,
    "learner:conditional_logistic": _LINEAR,
    "learner:linear_svm": _LINEAR,
    "learner:naive_bayes": _keys(square="square_", linear="linear_", intercept="intercept_"),
    "learner:knn": _keys(rows="rows_", outcomes="outcomes_", row_weights="row_weights_"),
    "learner:svm": _keys(fitted_gamma="gamma_", vectors="vectors_", coef="coef_", intercept="intercept_"),
    "learner:mlp": _keys(design="design_", n_iter="n_iter_", layers="layers_"),
    "learner:tree": _keys(left="left_", right="right_", column="column_", cut="cut_", share="share_", cover="cover_"),
    "learner:adaboost": _keys(
        columns="columns_", cuts="cuts_", below="below_", above="above_", share_above="share_above_"
    ),
    "learner:random_forest": _BOOSTER,
    "learner:extra_trees": _BOOSTER,
    "learner:lightgbm": _BOOSTER,
    "learner:lightgbm_extra": _BOOSTER,
    "learner:lightgbm_deep": _BOOSTER,
    "learner:catboost": _BOOSTER,
    "learner:xgboost": _keys(model="model_", sparse="sparse_"),
    "learner:lightgbm_pairs": _keys(design="design_", trees="trees_"),
    "learner:logistic_boost": _keys(linear="linear_", level="level_", trees="trees_"),
}
