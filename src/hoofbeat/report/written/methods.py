"""The methods text's sentences on how a card or an equation was made."""

from hoofbeat.errors import counted
from hoofbeat.methods.written.fitting import MOST_CODES
from hoofbeat.methods.written.points import MOST_BANDS, MOST_POINTS
from hoofbeat.methods.written.selection import LEAST_BAYES_FACTOR
from hoofbeat.report.search_account import SearchAccount
from hoofbeat.report.wording import listed
from hoofbeat.search.odds_ratios import RESAMPLES
from hoofbeat.study.recipe import Recipe

SITES = (
    "In selection and fitting, each development site had its own ridge-penalised intercept. The finished model has no "
    "site term: its intercept makes the mean risk equal the development rows' share of cases."
)
_LEVELS = (
    "A category kept up to 12 of its commonest levels that at least five patients had; the rest counted as missing."
)


def missing_values(recipe: Recipe) -> str:
    what = "points" if recipe.written == "points" else "term"
    if not recipe.keep_gaps:
        return f"Nothing was imputed: a missing value took the average patient's {what}."
    return (
        f"Nothing was imputed. A missing value had its own {what}, learned within each training set for variables with "
        "enough missing values (2%, and at least five), and otherwise that of the average patient. The latter also "
        "served for a result that was pending or impossible, and for a variable that a site did not record."
    )


def predictors(search: SearchAccount) -> str:
    if search.recipe.written == "points":
        numbers = (
            "Within each training set, and without the outcomes, each number was cut at round values near its deciles "
            "and its 5th and 95th percentiles. Its effect was a trend in the bands' normal scores, with one bend."
        )
    else:
        numbers = (
            "Within each training set, and without the outcomes, each number was truncated at round values just beyond "
            "its 1st and 99th percentiles, or its fifth most extreme patient. It could enter as a line, a logarithm "
            "or a linear spline with round knots near its 30th and 70th percentiles."
        )
    kinds = {variable.kind for variable in search.cohort.variables}
    return " ".join([numbers] * ("number" in kinds) + [_LEVELS] * ("category" in kinds))


def building(search: SearchAccount) -> str:
    recipe = search.recipe
    unit = "test" if recipe.ordered_together else "variable"
    sentences = [
        "We fitted a ridge logistic regression by forward selection. Each step added the variable with the largest "
        f"approximate Bayes factor{', on the log scale and for its cost' * bool(recipe.costs)}, until none exceeded "
        f"{LEAST_BAYES_FACTOR}"
        + f" or the model had {counted(recipe.max_features or 0, unit)}" * bool(recipe.max_features)
        + "."
    ]
    if search.cohort.features.codes is not None:
        sentences.append(f"Of the codes, the {MOST_CODES} most strongly associated in each fit were candidates.")
    if recipe.forced:
        sentences.append(f"We forced in {listed(recipe.forced_variables, 20)}.")
    if recipe.ordered_together:
        sentences.append(
            f"Variables that are ordered together counted as one test ({listed(recipe.ordered_together)})."
        )
    inner = f"the calibration slope from {search.held_out.inner_folds}-fold inner cross-validation of these steps"
    if recipe.written == "points":
        sentences.append(
            f"The chosen variables were refitted with a small step allowed at each cut-off. Each was merged into at "
            f"most {MOST_BANDS} bands, with at most one change of direction, and rounded to whole points that span at "
            f"most {MOST_POINTS}; one that earned no point was dropped unless forced. The log-odds of a point were "
            f"multiplied by {inner}."
        )
    else:
        sentences.append(f"The coefficients were multiplied by {inner}, and rounded.")
    return " ".join(sentences)


def final_model(search: SearchAccount) -> str:
    model, recipe = search.result.model, search.recipe
    rows = "all development rows" + ", the hold-out included" * bool(recipe.holdout)
    what = "card" if recipe.written == "points" else "equation"
    compared = " On the same splits, we compared it with the default recipe's stack of learners on all variables."
    return (
        f"On {rows}, this gave {'a' if what == 'card' else 'an'} {what} of {counted(len(model.inputs), 'variable')}, "
        f"with a slope of {model.members[0].settings['shrinkage']:.2f}. Each training set's {what} was evaluated as it "
        f"would be printed. Intervals of odds ratios are percentiles of {RESAMPLES} bootstrap samples, each of which "
        "repeated the selection and the fit." + compared * recipe.compare_with_default
    )
