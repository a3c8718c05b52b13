"""The first screen and the methods say only what is true of the run."""

import re
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import recall_score

from hoofbeat.report import methods_text
from hoofbeat.report.first_screen.answers import answers
from hoofbeat.report.first_screen.weak_spots import weak_spots
from hoofbeat.report.sections.baselines import baselines
from hoofbeat.validation.estimates import Estimate
from tests.report.simulated import findings_of, hospitals, study_of, with_rows


@pytest.fixture(scope="module")
def results():
    return findings_of(hospitals({"north": 500, "east": 600}), baselines=["age"]).results


def at_east(results, outcome):
    """The same model, with other outcomes at its external site."""
    rows = results.validation.cohort.rows
    cohort = with_rows(
        results.validation.cohort, outcome=rows["outcome"].mask(rows["site"] == "east", np.int8(outcome))
    )
    return replace(results, validation=replace(results.validation, cohort=cohort))


def methods(results, **keys):
    study = study_of(results.validation.cohort, **keys)
    search = replace(results.search, recipe=study.search)
    return " ".join(methods_text.paragraphs(replace(results, study=study, search=search)))


def test_a_baseline_that_wins_at_an_external_site_is_named(results):
    answer = answers(at_east(results, results.validation.cohort.features.dense["age"] > 60))[1]
    assert answer.short.startswith("Not everywhere")
    assert "age alone at east" in answer.short
    assert answer.warns


def test_a_baseline_is_called_by_its_columns_label(results):
    results = at_east(results, results.validation.cohort.features.dense["age"] > 60)
    cohort = results.validation.cohort
    variables = tuple(replace(one, label="Years lived") if one.name == "age" else one for one in cohort.variables)
    results = replace(results, validation=replace(results.validation, cohort=replace(cohort, variables=variables)))
    assert "Years lived alone at east" in answers(results)[1].short
    assert "on Years lived alone" in " ".join(methods_text.paragraphs(results))
    assert "Years lived alone" in baselines(results)[0].frame["Baseline"].tolist()


def test_a_baseline_that_is_well_ahead_at_a_small_site_is_named_with_the_doubt(results):
    east = results.validation.external[0]
    own, behind = Estimate(0.9, 0.8, 1.0), Estimate(-0.07, -0.16, 0.02)
    validation = replace(results.validation)
    vars(validation.external[0])["against_baselines"] = east.against_baselines | {"age alone": (own, behind)}
    answer = answers(replace(results, validation=validation))[1]
    assert answer.short == "Perhaps not everywhere: it trails age alone at east, though that could be chance."
    assert "against 0.90 for age alone" in answer.details[0]


def test_a_subgroup_that_fails_only_at_an_external_site_is_named(results):
    by_chance = np.random.default_rng(0).random(len(results.validation.cohort)) < 0.5
    outcome = np.where(
        results.validation.cohort.features.dense["sex"] == "M", by_chance, results.validation.cohort.outcome
    )
    spots = weak_spots(at_east(results, outcome))
    assert [spot for spot in spots if spot.startswith("Where sex is M at east, the AUC is only")]
    assert not [spot for spot in spots if "sex is F" in spot]


def test_a_site_without_cases_can_still_flag_too_many(results):
    changed = at_east(results, np.zeros(len(results.validation.cohort)))
    flagged = changed.validation.external[0].scored.flagged
    cleared = recall_score(np.zeros(len(flagged)), flagged, pos_label=0)
    assert weak_spots(changed)[0] == f"At east, it clears only {cleared:.0%} of controls."


def test_a_prevalence_far_from_a_sites_share_is_said_and_allowed_for(results):
    risk = results.search.result.model.risk(results.validation.cohort.features)
    cohort = at_east(results, np.random.default_rng(0).random(len(risk)) < risk).validation.cohort
    rare, rarer = (findings_of(cohort, results.search.result, prevalence=share) for share in (0.02, 0.001))
    share = cohort.outcome[cohort.positions("external")].mean()
    spots = " ".join(weak_spots(rare.results))
    assert f"At east, {share:.0%} are cases, not 2%: unless they were sampled so, risks there are too low." in spots
    assert "too high" not in spots
    for name, column in [
        ("subgroups", "Observed ÷ expected"),
        ("sites", "Calibration intercept"),
    ]:
        assert rare.tables[name][column].tolist() == pytest.approx(rarer.tables[name][column].tolist())
    brier = rare.tables["recalibration"].set_index("Recalibration")["Brier score"]
    assert brier["none"] == rare.summary()["external"]["east"]["brier"] > brier["moved to its share of cases"]
    assert rare.tables["subgroups"]["Observed ÷ expected"].between(0.6, 1.4).all()


@pytest.mark.parametrize(
    ("keys", "scored"),
    [
        ({}, "by log loss."),
        ({"objective": "auc"}, "by AUC."),
        ({"resample": "smote"}, "by AUC."),
        ({"learners": ["logistic", "knn"]}, "by log loss (by AUC for k nearest neighbours)."),
    ],
)
def test_the_methods_name_the_score_that_tuned_each_learner(results, keys, scored):
    assert f"inner cross-validation {scored}" in methods(results, **keys)


def test_the_methods_claim_no_use_of_gaps_that_resampling_filled():
    cohort = hospitals({"north": 80}, external=())
    for resample, used in (("none", True), ("smote", False)):
        text = findings_of(cohort, keep_gaps=True, resample=resample, folds=2).tables["tripod_ai"].to_csv()
        assert ("the fact that a test was not done" in text) == used


def test_the_methods_count_the_sites_that_were_left_out():
    findings = findings_of(hospitals({"north": 90, "south": 80, "lone": 2}, external=()), folds=2)
    assert "With 2 of the 3 development sites left out" in methods_text.sites(findings.results.validation)
    assert findings.tables["sites"]["Cases / rows"].tolist()[1] == "hidden"


def test_the_methods_give_the_baselines_and_the_boosters_versions(results):
    text = methods(results, learners=["logistic", "random_forest"], baselines=["age"])
    assert "the best single variable of each training set, on age alone and on which tests" in text
    assert re.search(r"LightGBM \d", text)
    assert "XGBoost" not in text
