"""What a study of dated records adds: its matching, each code alone, the meta-score, and a fallible case definition."""

import numpy as np
import pandas as pd

from hoofbeat.cohort import SMALLEST_COUNT, Cohort
from hoofbeat.data.records.rules import AGE, HISTORY, SEX
from hoofbeat.errors import counted
from hoofbeat.privacy.disclosure import HIDDEN, masked_parts
from hoofbeat.privacy.nested_codes import telltale_codes
from hoofbeat.report.analysis import Analysis
from hoofbeat.report.blocks import Block, Heading, PValue, Section, Table, Text, table_of
from hoofbeat.report.wording import listed, stated
from hoofbeat.study.records import RecordsDesign
from hoofbeat.validation.estimates import Estimate, undefined, wald
from hoofbeat.validation.matched.adjusted import conditional_logistic
from hoofbeat.validation.matched.balance import balance_table, controls_found
from hoofbeat.validation.matched.meta_score import COUNT_SUFFIX, MOST_CHOSEN, MetaScore, fit_meta_score
from hoofbeat.validation.matched.univariable import univariable_table
from hoofbeat.validation.measures.discrimination import auc
from hoofbeat.validation.measures.reference_standard import correct_accuracy, population_table
from hoofbeat.validation.scored import Scored

_MOST_SHOWN = 20


def claims(analysis: Analysis) -> Section | None:
    study = analysis.study
    if not isinstance(study.data, RecordsDesign):
        return None
    matched = [*_matching(analysis), *_univariable(analysis)] if study.data.controls else []
    blocks = [*matched, *_meta_score(analysis), *_fallible_definition(analysis)]
    return Section("records", "Dated records", blocks) if blocks else None


def _matching(analysis: Analysis) -> list[Block]:
    assert analysis.study.data.controls is not None
    cohort, wanted = analysis.cohort.take(analysis.development), analysis.study.data.controls.per_case
    outcome, sets = cohort.outcome, cohort.rows["matched_set"].to_numpy()
    blocks: list[Block] = [
        Heading("Matching"),
        Text(
            "Discrimination and calibration in this report are those among cases and their matched controls. "
            "Screening a population adds back how common the disease is in each of its sex and age bands."
        ),
    ]
    found = controls_found(outcome, sets)
    if short := int(found[found.index < wanted].sum()):
        counts = masked_parts([int(found.sum()) - short, short])
        frame = pd.DataFrame({"Controls": [f"All {wanted}", "Fewer"], "Cases": counts}, dtype=object)
        blocks.append(Table("controls_found", "Development cases, by how many controls were found for them.", frame))
    else:
        blocks.append(Text(f"Every development case has {counted(wanted, 'control')}."))
    return [*blocks, *_balance(cohort)]


def _balance(cohort: Cohort) -> list[Block]:
    dense, outcome = cohort.features.dense, cohort.outcome
    covariates = pd.concat([dense.filter([AGE]), cohort.extras.filter([HISTORY])], axis=1)
    if SEX in dense:
        level = dense[SEX].mode()[0]
        sizes = pd.crosstab(dense[SEX] == level, outcome)
        if len(sizes) == 2 and sizes.min(axis=None) >= SMALLEST_COUNT:
            covariates[f"{SEX}, share {level}"] = dense[SEX] == level
    balance = balance_table(covariates, outcome, cohort.rows["matched_set"].to_numpy())
    if balance.empty or outcome.sum() < 2 * SMALLEST_COUNT:
        return []
    balance[["cases", "controls"]] = balance[["cases", "controls"]].map("{:.3g}".format)
    balance.columns = ["Mean of", "Cases", "Controls", "Standardised difference"]
    caption = "Balance on the index date. A standardised difference within 0.1 of zero is usually taken as none."
    return [Table("balance", caption, balance.round(3))]


def _univariable(analysis: Analysis) -> list[Block]:
    cohort = analysis.cohort.take(analysis.development)
    codes, names = cohort.features.codes, cohort.features.code_names
    if codes is None:
        return []
    is_count = np.array([name.endswith(COUNT_SUFFIX) for name in names])
    table = univariable_table(codes, is_count, cohort.outcome, cohort.rows["matched_set"].to_numpy())
    tests, totals = int(table["p"].count()), (int(cohort.outcome.sum()), int((cohort.outcome == 0).sum()))
    counts = table[["cases", "controls"]]
    table["telltale"] = pd.Index(names).isin(telltale_codes(cohort.features, cohort.outcome == 1))
    is_masked = table["telltale"] | (np.minimum(counts, totals - counts) < SMALLEST_COUNT).any(axis=1)
    # By the p-value as it is shown.
    order = table["p"].mask(is_masked, np.where(table["p_bonferroni"] < 0.05, 0.05 / max(tests, 1), 1))
    common = table.loc[order[counts.sum(axis=1) >= SMALLEST_COUNT].sort_values(kind="stable").index]
    lines = [
        {"Predictor": analysis.labels[names[at]], "Measure": "mean ratio" if is_count[at] else "odds ratio"}
        | _effect(line, totals)
        for at, line in common.iterrows()
    ]
    caption = (
        "The odds ratio of having a code is from conditional logistic regression. The ratio of mean counts, among "
        f"those who have the code, is from quasi-Poisson regression. P is corrected for {counted(tests, 'test')} "
        f"(Bonferroni). Codes that under {SMALLEST_COUNT} people have are tested but not listed. A code's counts are "
        "hidden where taking them from its category's or group's would leave so few. The table describes the "
        "development rows, and chose nothing for the model."
    )
    return [Heading("Each code alone"), Table("univariable", caption, table_of(lines), _MOST_SHOWN)] if lines else []


def _effect(line: pd.Series, totals: tuple[int, int]) -> dict[str, object]:
    """Beside a masked count, an exact ratio or p-value would give it away."""
    counts = [
        HIDDEN if line["telltale"] else masked_parts([int(line[key]), total - int(line[key])])[0]
        for key, total in zip(("cases", "controls"), totals, strict=True)
    ]
    cells: dict[str, object] = dict(zip(("Cases", "Controls"), counts, strict=True))
    p = line["p_bonferroni"]
    if any(isinstance(count, str) for count in counts):
        return cells | {"Ratio": HIDDEN, "P": "" if np.isnan(p) else "<0.05" if p < 0.05 else "≥0.05"}
    low, high = (None if np.isnan(line[key]) else float(line[key]) for key in ("low", "high"))
    ratio = undefined("too little variation") if np.isnan(line["ratio"]) else Estimate(line["ratio"], low, high)
    return cells | {"Ratio": ratio, "P": PValue(p)}


def _meta_score(analysis: Analysis) -> list[Block]:
    cohort, votes, result = analysis.cohort, analysis.study.data.meta_score, analysis.held_out.splits[0]
    if cohort.features.codes is None or not 0 < votes <= len(result.candidates):
        return []
    models = {model.members[0].learner: model.log_odds for model in result.candidates.values()}
    train, test = result.split.train, result.split.test
    score = fit_meta_score(models, cohort.features.take(train), cohort.outcome[train], votes)
    if score is None:
        return [Heading("Meta-score"), Text(f"No code was chosen by {votes} or more learners, so there is no score.")]

    held_out = cohort.features.take(test)
    own, whole = (
        auc(Scored.of(cohort.outcome[test], risk_of(held_out), cluster=analysis.clusters[test]))
        for risk_of in (score.risk, result.model.risk)
    )
    lines = [
        {"Predictor": analysis.labels.get(name, name), "Chosen by": listed(learners), "Coefficient": weight}
        for (name, learners), weight in zip(score.chosen_by.items(), score.coefficients.tolist(), strict=True)
    ]
    lines.append({"Predictor": "(intercept)", "Chosen by": "", "Coefficient": score.intercept})
    rows = "the hold-out" if result.split.scheme == "holdout" else "the first fold"
    text = (
        f"A plain logistic regression on the {counted(len(score.chosen_by), 'code')} that {votes} or more learners "
        f"chose has an AUC of {stated(own)} in {rows}, where the model has {stated(whole)}. The codes were chosen, and "
        "the score fitted, without those rows."
    )
    caption = (
        "The score's log-odds, in this sample, are the intercept plus the coefficient of each code that a person has. "
        f"A learner's choice is the codes, at most {MOST_CHOSEN}, whose removal most changes its risks."
    )
    summary = table_of([{"Score": "Meta-score", "AUC": own}, {"Score": "The model", "AUC": whole}])
    return [
        Heading("Meta-score"),
        Text(text),
        Table("meta_score", caption, table_of(lines), _MOST_SHOWN),
        Table("meta_score_auc", "", summary, most_rows=0),
        *(_adjusted(analysis, score, cohort.take(test)) if analysis.study.data.controls else []),
    ]


def _adjusted(analysis: Analysis, score: MetaScore, held_out: Cohort) -> list[Block]:
    """In the rows that chose the codes, the ratios would be too strong and their intervals too narrow."""
    flags, outcome = score.flags(held_out.features), held_out.outcome
    log_ratios, errors = conditional_logistic(flags, outcome, held_out.rows["matched_set"].to_numpy())
    fewest = np.min([(flags[outcome == group] == has).sum(axis=0) for group in (0, 1) for has in (0, 1)], axis=0)
    lines = [
        {"Predictor": analysis.labels.get(name, name), "Odds ratio": wald(log_ratio, error**2).mapped(np.exp)}
        for name, log_ratio, error, count in zip(score.chosen_by, log_ratios, errors, fewest, strict=True)
        if count >= SMALLEST_COUNT and not np.isnan(error)
    ]
    caption = (
        "The score's codes in the held-out matched sets, each adjusted for the others by conditional logistic "
        f"regression. Not listed: codes that under {SMALLEST_COUNT} of those cases or controls have or lack, and "
        "codes that the same people have."
    )
    return [Table("meta_score_odds_ratios", caption, table_of(lines), _MOST_SHOWN)] if lines else []


def _fallible_definition(analysis: Analysis) -> list[Block]:
    cases, scored = analysis.study.data.cases, analysis.internal.scored
    if not (cases and cases.sensitivity and cases.specificity) or scored.lacking:
        return []
    table = population_table(scored.outcome, scored.flagged, scored.weight)
    corrected = correct_accuracy(table, cases.sensitivity, cases.specificity)
    observed = {
        "sensitivity": table.true_positives / (table.true_positives + table.false_negatives),
        "specificity": table.true_negatives / (table.true_negatives + table.false_positives),
    }
    lines = [
        {
            "Measure": name.capitalize(),
            "Against the definition": value,
            "Against the true diagnosis": undefined("see below")
            if (true := getattr(corrected, name)) is None
            else true,
        }
        for name, value in observed.items()
    ]
    caption = (
        f"The case definition has sensitivity {cases.sensitivity:g} and specificity {cases.specificity:g}. The model's "
        "held-out rows were weighted to the population, then corrected by Habibzadeh's method, which assumes that the "
        "model and the definition err independently."
    )
    doubt = [Text(corrected.doubt)] if corrected.doubt else []
    return [
        Heading("Allowing for the case definition's errors"),
        Table("corrected_accuracy", caption, table_of(lines)),
        *doubt,
    ]
