"""Weights, bands, existing scores and the study's words, in one simulated study's report."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics

from hoofbeat.report.findings import gather_frozen
from hoofbeat.validation.bands import RiskBands
from tests.report.simulated import findings_of, hospitals, page_of, study_of, with_rows

KEYS = {
    "outcome": {"column": "diagnosis", "label": "Sjögren's disease"},
    "weights": "sampled",
    "thresholds": {"rule_out": {"sensitivity": 0.9}, "rule_in": {"risk": 0.7}},
    "baselines": ["age", {"column": "score", "cutoff": 6}, {"column": "survival", "as": "survival"}],
    "leave_one_site_out": False,
}


@pytest.fixture(scope="module")
def cohort():
    cohort, rng = hospitals({"north": 300, "east": 400}), np.random.default_rng(0)
    globulin = cohort.features.dense["globulin"] + rng.normal(0, 5, len(cohort))
    score = (globulin / 3 - 5).round().mask(rng.random(len(cohort)) < 0.2)
    extras = pd.DataFrame({"score": score, "survival": expit(-0.3 * (globulin - 30)).round(2)})
    words = (("F", "Female"), ("M", "Male"))
    variables = tuple(replace(v, words=words) if v.name == "sex" else v for v in cohort.variables)
    return with_rows(replace(cohort, extras=extras, variables=variables), weight=rng.uniform(100, 900, len(cohort)))


@pytest.fixture(scope="module")
def trained(cohort):
    return findings_of(cohort, **KEYS)


@pytest.fixture(scope="module")
def east(cohort, trained):
    rows = cohort.positions("external")
    risk = trained.results.validation.risk_of(cohort.features.take(rows))
    return cohort.rows.iloc[rows].join(cohort.extras).assign(risk=risk)


def mean(rows, values):
    return np.average(values, weights=rows["weight"])


def frozen(cohort, trained, **keys):
    known = trained.results.validation
    own = {"threshold": known.threshold, "assumed_prevalence": known.assumed_share, "bands": known.bands}
    return gather_frozen(
        study_of(cohort, **KEYS | keys), cohort.take(cohort.positions("external")), known.risk_of, **own
    )


def test_an_external_sites_bands_are_those_worked_out_by_hand(trained, east):
    summary = json.loads(json.dumps(trained.summary(), allow_nan=False))
    cuts, found = summary["thresholds"], summary["external"]["east"]["bands"]
    assert cuts["rule_in"] == 0.7
    east = east.assign(band=pd.cut(east["risk"], [0, cuts["rule_out"], 0.7, 1], right=False, labels=list(found)))
    cases, controls = east.query("outcome == 1"), east.query("outcome == 0")
    for name, rows in east.groupby("band"):
        expected = {
            "rows": len(rows),
            "cases": rows["outcome"].sum(),
            "share": mean(east, east["band"] == name),
            "observed_risk": mean(rows, rows["outcome"]),
            "likelihood_ratio": mean(cases, cases["band"] == name) / mean(controls, controls["band"] == name),
        }
        assert {key: found[name][key] for key in expected} == pytest.approx(expected)
    assert summary["external"]["east"]["observed_risk"] == pytest.approx(mean(east, east["outcome"]))
    assert f"rules out {summary['cv']['bands']['rule_out']['share']:.0%} of patients" in trained.answers[1].short


def test_held_out_rows_are_banded_by_their_own_splits_thresholds(cohort, trained):
    splits = trained.results.search.result.splits
    ruled_out = [(s.model.risk(cohort.features.take(s.split.test)) < s.model.bands.rule_out).sum() for s in splits]
    assert len({split.model.bands.rule_out for split in splits}) == 3
    assert trained.summary()["cv"]["bands"]["rule_out"]["rows"] == sum(ruled_out)


def test_a_score_is_judged_at_its_cutoff_in_the_rows_that_have_it(trained, east):
    found, rows = trained.summary()["external"]["east"]["baselines"]["score"], east.dropna(subset="score")
    y, weighted = rows["outcome"], {"sample_weight": rows["weight"]}
    sensitivity, specificity = (metrics.recall_score(y, rows["score"] >= 6, pos_label=k, **weighted) for k in (1, 0))
    alarms, reached, _ = metrics.roc_curve(y, rows["risk"], drop_intermediate=False, **weighted)
    expected = {
        "auc": metrics.roc_auc_score(y, rows["score"], **weighted),
        "model_auc": metrics.roc_auc_score(y, rows["risk"], **weighted),
        "sensitivity": sensitivity,
        "specificity": specificity,
        "model_specificity": 1 - alarms[reached >= sensitivity].min(),
    }
    assert {key: found[key] for key in expected} == pytest.approx(expected)
    assert found["lead"] == pytest.approx(expected["model_auc"] - expected["auc"])
    assert found["added_auc_ci"][0] > 0
    curve = trained.tables["decision_curve_baselines"].query("setting == 'east' and name == 'score'").iloc[9]
    gain = np.where(y, 1, -curve["threshold"] / (1 - curve["threshold"]))
    assert curve["at_cutoff"] == pytest.approx(mean(rows, gain * (rows["score"] >= 6)))
    assert curve["model"] == pytest.approx(mean(rows, gain * (rows["risk"] >= curve["threshold"])))


def test_a_published_risk_keeps_its_own_calibration(cohort, trained):
    rows = cohort.rows.join(cohort.extras).query("site == 'north'")
    found, expected = trained.summary()["cv"]["baselines"]["survival"], 1 - rows["survival"]
    assert found["observed_over_expected"] == pytest.approx(mean(rows, rows["outcome"]) / mean(rows, expected), 1e-4)
    assert found["observed_over_expected_ci"][1] < 1
    assert found["calibration_slope_ci"][1] < 1


def test_a_frozen_model_gets_the_same_bands_and_scores(cohort, trained):
    found, expected = (each.summary()["external"]["east"] for each in (frozen(cohort, trained), trained))
    assert found["bands"] == expected["bands"]
    for key in ("auc", "lead", "sensitivity", "model_specificity"):
        assert found["baselines"]["score"][key] == pytest.approx(expected["baselines"]["score"][key])


def test_with_a_prevalence_the_bands_describe_that_population(cohort, trained):
    plain = trained.summary()["external"]["east"]["bands"]["rule_in"]
    rare = frozen(cohort, trained, prevalence=0.02).summary()["external"]["east"]["bands"]["rule_in"]
    odds = 0.02 / 0.98 * plain["likelihood_ratio"]
    assert rare["observed_risk"] == pytest.approx(odds / (1 + odds))


def test_a_strict_policy_hides_the_counts_of_bands_that_hold_a_few(cohort, trained):
    strict = frozen(cohort, trained, privacy={"smallest_count": 40})
    assert set(strict.tables["bands"]["Cases / rows"]) == {"hidden"}
    assert {band["cases"] for band in strict.summary()["all_rows"]["bands"].values()} == {None}
    assert re.match(r"It rules out about \d+% of patients, missing under 40 cases", strict.answers[1].short)


def test_a_band_of_three_patients_is_not_said_to_be_empty(cohort, trained, east):
    keys = {"threshold": 0.3, "assumed_prevalence": 0.3, "bands": RiskBands(rule_in=east["risk"].nlargest(3).min())}
    rows = cohort.take(cohort.positions("external"))
    found = gather_frozen(study_of(cohort), rows, trained.results.validation.risk_of, **keys)
    assert found.answers[1].short == "It rules in under 5 patients."


def test_a_band_that_no_one_is_in_is_said_to_be_empty(cohort, trained):
    keys = {"threshold": 0.3, "assumed_prevalence": 0.3, "bands": RiskBands(rule_out=1e-9)}
    found = gather_frozen(study_of(cohort), cohort, trained.results.validation.risk_of, **keys)
    assert (found.answers[1].short, found.answers[1].warns) == ("It rules out no one.", True)


def test_each_threshold_of_the_roc_table_gives_its_point_and_is_no_ones_risk(trained, east):
    table = trained.tables["roc"].dropna(subset="east threshold")
    cases, controls = east.query("outcome == 1"), east.query("outcome == 0")
    assert len(table) > 180
    assert not set(table["east threshold"]) & set(east["risk"])
    for alarms, found, cut in table[["1 - specificity", "east", "east threshold"]].to_numpy():
        assert alarms - 0.015 <= mean(controls, controls["risk"] >= cut) <= alarms
        assert mean(cases, cases["risk"] >= cut) == pytest.approx(found)
        assert 5 <= (east["risk"] >= cut).sum() <= len(east) - 5


def test_the_histogram_leaves_out_risks_that_only_a_few_have(cohort, trained, east):
    table = frozen(with_rows(cohort, weight=1.0), trained, privacy={"smallest_count": 11}).tables["risk_histogram"]
    counts = np.histogram(east["risk"], [0, *table["below"]])[0]
    assert 0 < (counts < 11).sum() < len(counts)
    assert (table["east"] * len(east)).tolist() == pytest.approx(np.where(counts < 11, 0, 11 * (counts / 11).round()))


def test_the_scale_of_the_weights_changes_no_table(cohort, trained):
    scaled = with_rows(cohort, weight=cohort.rows["weight"] * 1e-7)
    for name, table in findings_of(scaled, trained.results.search.result, **KEYS).tables.items():
        pd.testing.assert_frame_equal(table, trained.tables[name], rtol=1e-4, atol=1e-6, obj=name)


def test_the_page_says_why_it_is_weighted_and_uses_the_studys_words(trained):
    page = page_of(trained)
    assert page.count("weighted by the column sampled") >= 3
    assert "Cases: Sjögren&#39;s disease" in page
    assert {"Female", "Male"} <= set(trained.tables["table_one"]["Value"]) & set(trained.tables["by_site"]["Value"])
    assert (
        trained.tables["subgroups"].set_index("Subgroup").loc["sex: Female", "Calibration slope"].between(0.5, 2).all()
    )
