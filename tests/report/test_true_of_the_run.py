"""Runs in which a stock sentence would be false."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from hoofbeat.cohort import Features
from hoofbeat.report import methods_text
from hoofbeat.report.findings import gather_frozen
from hoofbeat.report.first_screen.answers import answers
from hoofbeat.report.first_screen.weak_spots import weak_spots
from hoofbeat.report.used_sites import mark_sites_used
from hoofbeat.report.wording import cell
from hoofbeat.validation.estimates import Estimate
from tests.report.simulated import auc_within_sites, cohort_of, findings_of, hospitals, page_of, study_of, with_rows


def first_screen(findings):
    return " ".join(text for answer in findings.answers for text in (answer.short, *answer.details))


def methods(findings):
    return " ".join(methods_text.paragraphs(findings.results))


def frozen(table, outcome, risk, threshold=0.5, keys=None, **rows):
    cohort = cohort_of(table, outcome, role="external", **{"site": "east"} | rows)
    study = study_of(cohort, **keys or {})
    return gather_frozen(study, cohort, risk, threshold=threshold, assumed_prevalence=0.3)


@pytest.fixture(scope="module")
def without_globulin():
    """South and east never measure it."""
    cohort = hospitals()
    dense = cohort.features.dense
    dense = dense.assign(globulin=dense["globulin"].where(cohort.rows["site"] == "north"))
    keys = {"baselines": ["globulin"], "leave_one_site_out": False, "include": {"age": {"min": 1}}}
    return findings_of(
        replace(cohort, features=Features(dense)), exclude={"id": ["P17"]}, gate={"fraction": 0.2}, **keys
    )


def test_a_baseline_is_judged_only_at_the_sites_that_have_it(without_globulin):
    summary, search = without_globulin.summary(), without_globulin.results.search
    at_east = summary["external"]["east"]["baselines"]["globulin alone"]
    assert (at_east["auc"], at_east["lead"], at_east["p_value"]) == (None, None, None)
    table = search.result.predictions.query("candidate == 'globulin alone'").join(
        search.cohort.rows[["outcome", "site"]], on="row"
    )
    folds = table.query("site == 'north'").groupby("fold", observed=True)
    expected = np.mean([roc_auc_score(fold["outcome"], fold["risk"]) for _, fold in folds])
    assert summary["cv"]["baselines"]["globulin alone"]["auc"] == pytest.approx(expected)
    assert search.measures["globulin alone"]["auc"].value == pytest.approx(expected)


def test_absent_variables_criteria_and_the_gate_are_said(without_globulin):
    assert "At east, 1 of its 5 variables is absent: globulin." in first_screen(without_globulin)
    text = methods(without_globulin)
    for sentence in ("east had no value of globulin", "age at least 1", "set aside 20% of", "from the same site"):
        assert sentence in text
    assert "P17" not in text


def test_the_methods_name_the_external_sites_that_judged_a_promotion(without_globulin, tmp_path):
    page = tmp_path / "report.html"
    page.write_text(page_of(without_globulin), encoding="utf-8")
    for _ in range(2):
        mark_sites_used(tmp_path, ["<east>"])
    assert page.read_text(encoding="utf-8").split("<h3>Methods")[1].count("(&lt;east&gt;) to choose between") == 1


def test_an_item_is_answered_only_if_it_is(without_globulin):
    status = without_globulin.tables["tripod_ai"].set_index("Item")["Status"].rename(lambda item: item.split()[0])
    assert status[["11", "12c", "23b", "24"]].tolist() == ["Answered", "Partly", "Answered", "Does not apply"]
    assert len(without_globulin.tables["drift"]) == len(without_globulin.summary()["external"]["east"]["drifted"])


def test_a_ridge_regression_uses_even_a_rare_flag_and_a_tree_no_variable_for_its_gaps():
    rng, outcome = np.random.default_rng(0), np.arange(3000) % 2
    table = pd.DataFrame({"marker": rng.normal(12 * outcome), "rare": np.arange(3000) // 6 == 1}).astype(float)
    table["noise"] = np.where(np.arange(3000) % 150 == 0, np.nan, rng.normal(size=3000))
    table.loc[150, "noise"] = 0
    cohort, spaces = cohort_of(table, outcome), {"learners": {"logistic": {"C": 1e-4}}}
    assert findings_of(cohort, learners=["logistic"], spaces=spaces, folds=2).summary()["features_used"] == list(table)
    assert findings_of(cohort, learners=["tree"], folds=2).summary()["features_used"] == ["marker"]


def test_a_small_tree_that_is_nearly_perfect_names_the_one_variable_that_it_uses():
    rng, outcome = np.random.default_rng(0), np.arange(120) % 2
    table = pd.DataFrame(rng.normal(size=(120, 12))).add_prefix("x")
    table["x7"] += 12 * outcome
    findings = findings_of(cohort_of(table, outcome), learners=["tree"], folds=2)
    assert findings.summary()["features_used"] == ["x7"]
    assert "using 1 of its 12 input variables" in methods(findings)
    assert findings.answers[1].short == "It is nearly perfect, and rests most on x7."
    assert findings.answers[1].warns


def test_small_sites_are_pooled_and_ignored_sites_are_said():
    rng, site = np.random.default_rng(0), np.r_[np.repeat(["referral", "general"], 200), np.arange(100) // 10]
    outcome = np.r_[rng.random(400) < np.repeat([0.7, 0.1], 200), np.arange(100) % 2]
    table = pd.DataFrame({"marker": rng.normal(size=500) + 3 * (site == "referral")})

    def risk(features):
        return expit(features.dense["marker"].to_numpy() - 2)

    findings = frozen(table, outcome, risk, site=site)
    rows = pd.DataFrame(
        {"outcome": outcome, "risk": risk(Features(table)), "site": np.minimum(np.arange(500) // 200, 2)}
    )
    assert findings.summary()["all_rows"]["auc"] == pytest.approx(auc_within_sites(rows))
    assert "not clearly better than chance" in first_screen(findings)
    assert "10 sites were too small to give pairs" in first_screen(findings)

    validation = replace(findings.results.validation, within_sites=False)
    answer = answers(replace(findings.results, validation=validation))[0]
    assert f"{roc_auc_score(outcome, rows['risk']):.0%} of the time" in answer.short
    assert f"hospitals apart. Within sites it is {auc_within_sites(rows):.0%}." in " ".join(answer.details)
    assert answer.warns


def test_miscalibration_by_race_is_named_and_the_bands_of_a_strong_predictor_are_not():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.uniform(0, 80, 9000), "race": pd.Categorical(rng.choice(list("abc"), 9000))})
    outcome = rng.random(9000) < expit(0.06 * table["age"] - 4 + 0.9 * (table["race"] == "b"))
    findings = frozen(
        table, outcome, lambda f: expit(0.06 * f.dense["age"].to_numpy() - 3.7), 0.01, {"subgroups": ["race"]}
    )
    by_age = findings.tables["subgroups"].query("Subgroup.str.startswith('age')")
    assert (by_age["AUC high"] < findings.summary()["all_rows"]["auc"] - 0.05).all()
    (spot,) = weak_spots(findings.results)
    assert re.search(r"too low where \w+ is b \(1\.", spot)


def test_the_ppv_follows_from_the_figures_beside_it():
    rng, outcome = np.random.default_rng(0), np.arange(1000) < 200
    table = pd.DataFrame({"marker": rng.normal(size=1000) + 2 * outcome})
    weight = np.where(outcome, 1, np.where(table["marker"] < 0, 300, 20))
    findings = frozen(
        table, outcome, lambda features: expit(features.dense["marker"].to_numpy() - 1), population_weight=weight
    )
    words = " ".join(findings.answers[0].details).split()
    found, cleared, share, ppv = (float(word[:-1]) / 100 for word in words if word.endswith("%"))
    assert ppv == pytest.approx(found * share / (found * share + (1 - cleared) * (1 - share)), rel=0.07)


def test_a_rare_outcomes_brier_score_has_digits():
    assert cell(Estimate(0.00042, 0.00031, 0.00053)) == ("0.00042", "0.00031–0.00053")


def test_a_model_that_rests_on_who_was_tested_is_told_so():
    rng, outcome = np.random.default_rng(0), np.arange(200) % 2
    ferritin = np.where(rng.random(200) < np.where(outcome, 0.9, 0.3), rng.normal(size=200), np.nan)
    findings = findings_of(cohort_of(pd.DataFrame({"ferritin": ferritin}), outcome), keep_gaps=True, folds=2)
    assert "may rest on who was tested" in first_screen(findings)
    assert "on which tests were done, without their results. Like the model" in methods(findings)


def test_a_hold_out_by_date_assumes_the_share_of_cases_before_that_date():
    cohort = hospitals({"north": 300}, external=())
    late = np.arange(300) % np.where(cohort.outcome == 1, 6, 2) == 0
    cohort = with_rows(cohort, date=pd.to_datetime(np.where(late, "2021-01-01", "2019-01-01")))
    findings, share = findings_of(cohort, holdout={"since": "2020-01-01"}), cohort.outcome[~late].mean()
    assert share > cohort.outcome.mean() + 0.05
    assert f"share of cases, {share:.0%}." in page_of(findings)


def test_a_finished_threshold_far_from_the_folds_gets_figures_of_its_own():
    results = findings_of(hospitals({"north": 400}, external=())).results
    rows = results.validation.main.scored
    low = float(np.quantile(rows.risk, 0.1))
    moved = replace(results, validation=replace(results.validation, threshold=low))
    found, cleared = (rows.risk[rows.outcome] >= low).mean(), (rows.risk[~rows.outcome] < low).mean()
    assert f"finds {found:.0%} of cases and clears {cleared:.0%} of controls" in " ".join(answers(moved)[0].details)


def test_a_hold_out_with_no_pair_from_one_site_has_only_an_auc_across_sites():
    cohort = hospitals({"north": 120, "south": 120}, external=())
    late = (cohort.outcome == (cohort.rows["site"] == "north")) & (np.arange(240) % 3 == 0)
    cohort = with_rows(cohort, date=pd.to_datetime(np.where(late, "2021-01-01", "2019-01-01")))
    findings = findings_of(
        cohort, holdout={"since": "2020-01-01"}, leave_one_site_out=False, learners=["logistic", "tree"]
    )
    held_out = findings.summary()["cv"]
    assert (held_out["rows"], held_out["auc"]) == (late.sum(), None)
    assert held_out["auc_across_sites"] > 0.6
    assert findings.answers[0].short == "Unknown: no site has both cases and controls."
    assert "overview" in findings.figures
