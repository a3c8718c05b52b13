"""What a study of dated records adds: its matching, each code alone, the meta-score, and a fallible case definition."""

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort
from hoofbeat.data.records.rules import AGE, HISTORY, SEX
from hoofbeat.errors import counted
from hoofbeat.privacy.policy import HIDDEN, DisclosurePolicy
from hoofbeat.report.blocks import Block, Heading, PValue, Section, Table, Text, table_of
from hoofbeat.report.design_text import design_of
from hoofbeat.report.results import Results
from hoofbeat.report.search_account import SearchAccount
from hoofbeat.report.wording import listed, stated
from hoofbeat.study.records import Cases, RecordsDesign
from hoofbeat.validation.estimates import Estimate, undefined
from hoofbeat.validation.matched.adjusted import adjusted_odds_ratios
from hoofbeat.validation.matched.balance import balance_table, commonest_level, controls_found
from hoofbeat.validation.matched.meta_score import MOST_CHOSEN, MetaScore, fit_meta_score
from hoofbeat.validation.matched.univariable import common_codes_alone
from hoofbeat.validation.measures.discrimination import auc
from hoofbeat.validation.measures.reference_standard import correct_accuracy, population_table
from hoofbeat.validation.scored import Scored

_MOST_SHOWN = 20


def dated_records(results: Results) -> Section | None:
    if not (design := design_of(results).records):
        return None
    blocks = [*_matching(results, design.controls.per_case), *_univariable(results)] if design.controls else []
    if results.search:
        blocks += _meta_score(results, results.search, design)
    blocks += _fallible_definition(results, design.cases)
    return Section("records", "Dated records", blocks) if blocks else None


def _matching(results: Results, wanted: int) -> list[Block]:
    validation = results.validation
    cohort, policy = validation.cohort.take(validation.main_rows), validation.policy
    who = "development case" if results.search else "case"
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
        counts = policy.masked_parts([int(found.sum()) - short, short])
        frame = pd.DataFrame({"Controls": [f"All {wanted}", "Fewer"], "Cases": counts}, dtype=object)
        caption = f"{who.capitalize()}s, by how many controls were found for them."
        blocks.append(Table("controls_found", caption, frame))
    else:
        blocks.append(Text(f"Every {who} has {counted(wanted, 'control')}."))
    return [*blocks, *_balance(cohort, policy)]


def _balance(cohort: Cohort, policy: DisclosurePolicy) -> list[Block]:
    dense, outcome = cohort.features.dense, cohort.outcome
    covariates = pd.concat([dense.filter([AGE]), cohort.extras.filter([HISTORY])], axis=1)
    if SEX in dense and (level := commonest_level(dense[SEX], outcome, policy)):
        covariates[f"{SEX}, share {level}"] = dense[SEX] == level
    balance = balance_table(covariates, outcome, cohort.rows["matched_set"].to_numpy())
    if balance.empty or policy.is_small(outcome.sum() / 2):
        return []
    balance[["cases", "controls"]] = balance[["cases", "controls"]].map("{:.3g}".format)
    balance.columns = ["Mean of", "Cases", "Controls", "Standardised difference"]
    caption = "Balance on the index date. A standardised difference within 0.1 of zero is usually taken as none."
    return [Table("balance", caption, balance.round(3))]


def _univariable(results: Results) -> list[Block]:
    validation = results.validation
    cohort, smallest = validation.cohort.take(validation.main_rows), validation.policy.smallest_count
    if cohort.features.codes is None:
        return []
    table, tests = common_codes_alone(cohort, validation.policy)
    lines = [
        {"Predictor": results.labels[line["name"]], "Measure": "mean ratio" if line["is_count"] else "odds ratio"}
        | {"Cases": line["cases"], "Controls": line["controls"]}
        | _effect(line)
        for line in table.to_dict("records")
    ]
    caption = (
        "The odds ratio of having a code is from conditional logistic regression. The ratio of mean counts, among "
        f"those who have the code, is from quasi-Poisson regression. P is corrected for {counted(tests, 'test')} "
        f"(Bonferroni). Codes that under {smallest} people have are tested but not listed. A code's counts are "
        "hidden where taking them from its category's or group's would leave so few. The table only describes "
        "these rows, and chose nothing for the model."
    )
    return [Heading("Each code alone"), Table("univariable", caption, table_of(lines), _MOST_SHOWN)] if lines else []


def _effect(line: dict) -> dict[str, object]:
    p = line["p_bonferroni"]
    if line["is_masked"]:
        return {"Ratio": HIDDEN, "P": "" if np.isnan(p) else "<0.05" if p < 0.05 else "≥0.05"}
    low, high = (None if np.isnan(line[key]) else float(line[key]) for key in ("low", "high"))
    ratio = undefined("too little variation") if np.isnan(line["ratio"]) else Estimate(line["ratio"], low, high)
    return {"Ratio": ratio, "P": PValue(p)}


def _meta_score(results: Results, search: SearchAccount, design: RecordsDesign) -> list[Block]:
    cohort, votes, fold = search.cohort, design.meta_score, search.held_out.splits[0]
    if cohort.features.codes is None or not 0 < votes <= len(fold.by_learner):
        return []
    models = {learner: model.log_odds for learner, model in fold.by_learner.items()}
    score = fit_meta_score(models, cohort.features.take(fold.train), cohort.outcome[fold.train], votes)
    if score is None:
        return [Heading("Meta-score"), Text(f"No code was chosen by {votes} or more learners, so there is no score.")]

    held_out = cohort.take(fold.test)
    own, whole = (
        auc(
            Scored.in_cohort(cohort, fold.test, each.risk(held_out.features), within_sites=search.held_out.within_sites)
        )
        for each in (score, fold.model)
    )
    lines = [
        {"Predictor": results.labels.get(name, name), "Chosen by": listed(learners), "Coefficient": weight}
        for (name, learners), weight in zip(score.chosen_by.items(), score.coefficients.tolist(), strict=True)
    ]
    lines.append({"Predictor": "(intercept)", "Chosen by": "", "Coefficient": score.intercept})
    rows = "the hold-out" if search.held_out.scheme == "holdout" else "the first fold"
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
        *(_adjusted(results, score, held_out) if design.controls else []),
    ]


def _adjusted(results: Results, score: MetaScore, held_out: Cohort) -> list[Block]:
    policy = results.validation.policy
    ratios = adjusted_odds_ratios(score, held_out, policy)
    lines = [{"Predictor": results.labels.get(name, name), "Odds ratio": ratio} for name, ratio in ratios.items()]
    caption = (
        "The score's codes in the held-out matched sets, each adjusted for the others by conditional logistic "
        f"regression. Not listed: codes that under {policy.smallest_count} of those cases or controls have or lack, "
        "and codes that the same people have."
    )
    return [Table("meta_score_odds_ratios", caption, table_of(lines), _MOST_SHOWN)] if lines else []


def _fallible_definition(results: Results, cases: Cases) -> list[Block]:
    scored = results.validation.main.scored
    if not (cases.sensitivity and cases.specificity) or scored.lacking:
        return []
    table = population_table(scored.outcome, scored.flagged, scored.in_population().weight)
    corrected = correct_accuracy(table, cases.sensitivity, cases.specificity)
    lines = [
        {
            "Measure": name,
            "Against the definition": observed,
            "Against the true diagnosis": undefined("see below") if true is None else true,
        }
        for name, observed, true in (
            ("Sensitivity", table.sensitivity, corrected.sensitivity),
            ("Specificity", table.specificity, corrected.specificity),
        )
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
