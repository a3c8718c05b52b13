import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn import metrics

from hoofbeat.search.results import MODEL, Candidate
from tests.report.simulated import auc_within_sites, findings_of, hospitals, with_rows


def held_out(findings, candidate=MODEL, scheme="cv"):
    table = findings.results.search.result.predictions.query("candidate == @candidate and scheme == @scheme")
    return table.join(findings.results.validation.cohort.rows[["outcome", "site"]], on="row")


def aucs_by_fold(table):
    return [auc_within_sites(fold) for _, fold in table.groupby(["repeat", "fold"])]


def site_rows(findings, site):
    cohort = findings.results.validation.cohort
    part = cohort.take((cohort.rows["site"] == site).to_numpy())
    return part.outcome, findings.results.validation.risk_of(part.features)


@pytest.fixture(scope="module")
def plain():
    return findings_of(hospitals(), leave_one_site_out=False)


def test_cross_validation_is_the_mean_of_folds(three_hospitals):
    summary, table = json.loads(json.dumps(three_hospitals.summary(), allow_nan=False)), held_out(three_hospitals)
    assert (summary["rows"], summary["cases"]) == (460, table["outcome"].sum())
    assert summary["cv"]["auc"] == pytest.approx(np.mean(aucs_by_fold(table)))
    across = np.mean(aucs_by_fold(table.assign(site="any")))
    assert summary["cv"]["auc_across_sites"] == pytest.approx(across) != summary["cv"]["auc"]
    assert summary["cv"]["auc_ci"][0] < summary["cv"]["auc"] < summary["cv"]["auc_ci"][1]
    assert summary["cv"]["brier"] == pytest.approx(metrics.brier_score_loss(table["outcome"], table["risk"]))
    assert summary["cv"]["log_loss"] == pytest.approx(metrics.log_loss(table["outcome"], table["risk"]))


def test_each_fold_is_judged_at_the_threshold_of_its_training_rows(three_hospitals):
    thresholds = {r.split.fold: r.model.threshold for r in three_hospitals.results.search.result.splits}
    table = held_out(three_hospitals)
    expected = metrics.confusion_matrix(table["outcome"], table["risk"] >= table["fold"].map(thresholds)).ravel()
    assert [
        three_hospitals.summary()["cv"]["confusion"][cell] for cell in ("tn", "fp", "fn", "tp")
    ] == expected.tolist()


def test_every_candidate_has_its_mean_and_its_pooled_auc(three_hospitals):
    candidates = three_hospitals.summary()["candidates"]
    assert [candidate["kind"] for candidate in candidates] == ["stack", *["pair"] * 6, *["baseline"] * 4]
    for candidate in candidates:
        table = held_out(three_hospitals, candidate["name"])
        assert candidate["auc"] == pytest.approx(np.mean(aucs_by_fold(table)))
        assert candidate["auc_pooled"] == pytest.approx(auc_within_sites(table))


def test_a_failed_pair_has_the_same_keys_and_no_figures(plain):
    search = plain.results.search.result
    failed = Candidate("all + tree", "pair", "all", "tree", {}, 0, (), "it ran out of memory")
    search = replace(search, candidates=(*search.candidates, failed))
    findings = findings_of(plain.results.validation.cohort, search, learners=["logistic", "tree"])
    first, *_, last = findings.summary()["candidates"]
    assert set(first) <= set(last)
    assert (last["auc"], last["auc_reason"]) == (None, "it failed: it ran out of memory")
    assert findings.tables["candidates"]["Candidate"].iloc[-1] == "all + tree"
    assert "failed" in [text.get_text() for text in findings.figures["grid"].axes[0].texts]


def test_left_out_sites_are_scored_and_pooled(three_hospitals):
    left_out = three_hospitals.summary()["leave_one_site_out"]
    aucs = [left_out["sites"][site]["auc"] for site in ("north", "south")]
    assert aucs == pytest.approx(aucs_by_fold(held_out(three_hospitals, scheme="site")))
    assert left_out["prediction_interval"][0] < min(aucs) < left_out["auc"] < max(aucs)


@pytest.mark.parametrize("prevalence", [None, 0.02])
def test_an_external_site_has_scikit_learns_figures(plain, prevalence):
    findings = findings_of(plain.results.validation.cohort, plain.results.search.result, prevalence=prevalence)
    summary, (outcome, risk) = findings.summary(), site_rows(findings, "east")
    east = summary["external"]["east"]
    assert (east["rows"], east["cases"]) == (180, outcome.sum())
    assert east["auc"] == pytest.approx(metrics.roc_auc_score(outcome, risk))
    assert east["brier"] == pytest.approx(metrics.brier_score_loss(outcome, risk))
    assert east["log_loss"] == pytest.approx(metrics.log_loss(outcome, risk))
    assert east["sensitivity"] == pytest.approx(metrics.recall_score(outcome, risk >= summary["threshold"]))
    assert {"age", "creatinine"} <= set(east["drifted"])


def test_a_prevalence_moves_the_threshold_and_the_ppv_but_flags_the_same_rows(plain):
    before = plain.summary()
    findings = findings_of(plain.results.validation.cohort, plain.results.search.result, prevalence=0.02)
    after, found, cleared = findings.summary(), before["cv"]["sensitivity"], before["cv"]["specificity"]
    assert after["threshold"] == pytest.approx(
        expit(logit(before["threshold"]) + logit(0.02) - logit(before["cases"] / 460))
    )
    assert after["cv"]["ppv_at_prevalence"] == pytest.approx(0.02 * found / (0.02 * found + 0.98 * (1 - cleared)))
    assert after["external"]["east"]["confusion"] == before["external"]["east"]["confusion"]
    assert findings.tables["decision_curve"]["model"].max() <= 0.02


def test_weights_imply_the_prevalence(plain):
    cohort = plain.results.validation.cohort
    weight = np.where(cohort.outcome == 1, 1.0, np.where(cohort.features.dense["sex"] == "F", 50, 200))
    findings = findings_of(with_rows(cohort, population_weight=weight), plain.results.search.result)
    rows, scored = findings.results.validation.main.rows, findings.results.validation.main.scored
    expected = metrics.precision_score(scored.outcome, scored.flagged, sample_weight=weight[rows])
    assert findings.summary()["cv"]["ppv_at_prevalence"] == pytest.approx(expected)
    assert findings.summary()["cv"]["brier"] == plain.summary()["cv"]["brier"]


def test_repeats_do_not_narrow_the_interval(plain):
    findings = findings_of(plain.results.validation.cohort, leave_one_site_out=False, repeats=3)
    once, repeated = plain.summary()["cv"], json.loads(json.dumps(findings.summary()))["cv"]
    assert (repeated["rows"], repeated["repeats"], len(repeated["fold_aucs"])) == (460, 3, 9)
    assert repeated["auc"] == pytest.approx(np.mean(aucs_by_fold(held_out(findings))))
    assert np.ptp(repeated["auc_ci"]) == pytest.approx(np.ptp(once["auc_ci"]), rel=0.15)


def test_a_hold_out_takes_the_place_of_folds(plain):
    findings = findings_of(plain.results.validation.cohort, leave_one_site_out=False, holdout={"fraction": 0.3})
    held, table = findings.summary()["cv"], held_out(findings, scheme="holdout")
    assert (held["scheme"], held["rows"], held["variance_factor"]) == ("holdout", len(table), 1)
    assert held["auc"] == pytest.approx(auc_within_sites(table))
    assert "Hold-out" in findings.tables["performance"]
    assert "a random hold-out of 30%" in findings.tables["tripod_ai"].to_string()


def test_gate_rows_reach_no_figure(plain):
    cohort, search = plain.results.validation.cohort, plain.results.search.result
    gate = np.arange(len(cohort)) >= 580
    with_gate = findings_of(with_rows(cohort, role=cohort.rows["role"].mask(gate, "gate")), search)
    without = findings_of(cohort.take(~gate), search)
    for name in set(without.tables) - {"drift"}:
        assert with_gate.tables[name].equals(without.tables[name]), name
