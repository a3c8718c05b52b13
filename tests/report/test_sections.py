import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from hoofbeat.cohort import Features
from hoofbeat.report.sections.paper import paper
from hoofbeat.report.writing import write_report
from tests.report.simulated import auc_within_sites, cohort_of, findings_of, flags, hospitals, with_rows


def test_the_first_screen_says_what_was_planted(three_hospitals):
    good, baselines, fails, sure = (answer.short for answer in three_hospitals.answers)
    held_out = three_hospitals.summary()["cv"]
    assert f"{held_out['auc']:.0%} of the time" in good
    assert "age alone" in baselines.split("but not clearly")[0]
    assert "plain logistic regression" in baselines.split("but not clearly")[1]
    assert fails == "At east, risks are too low."
    assert "{:.2f} to {:.2f}".format(*held_out["auc_ci"]) in sure


def test_recalibration_gains_where_risks_are_off(three_hospitals):
    table = three_hospitals.tables["recalibration"].set_index(["Recalibration", "Site"])
    before, after = table.loc["none"], table.loc["new intercept"]
    assert after["Gain in Brier score"].idxmax() == "east"
    assert after["Gain in Brier score"].tolist() == pytest.approx(
        (before["Brier score"] - after["Brier score"]).tolist()
    )
    assert after.loc["east", "ICI"] < before.loc["east", "ICI"] / 2


def test_a_subgroups_auc_is_scikit_learns(three_hospitals):
    setting, table = three_hospitals.results.validation.main, three_hospitals.tables["subgroups"]
    women = (three_hospitals.results.validation.cohort.features.dense["sex"] == "F").to_numpy()[setting.rows]
    rows = three_hospitals.results.validation.cohort.rows.iloc[setting.rows].assign(risk=setting.scored.risk)
    (row,) = table.query("Subgroup == 'sex: F' and Setting == 'Cross-validation'").index
    assert table.loc[row, "AUC"] == round(auc_within_sites(rows[women]), 2)
    assert table["Subgroup"].str.startswith("age: ").sum() == 6


def test_selection_frequency_counts_the_outer_training_sets(three_hospitals):
    splits = [result for result in three_hospitals.results.search.result.splits if result.split.scheme == "cv"]
    table = three_hospitals.tables["selection_frequency"].set_index("Variable")["chi2 + logistic"]
    for name, share in table.items():
        assert share == np.mean([name in result.features["chi2 + logistic"] for result in splits])
    assert set(three_hospitals.tables["panel"]["Variable"]) == set(three_hospitals.summary()["vif"])


def test_the_checklist_is_whole_and_leaves_open_what_only_authors_know(three_hospitals):
    checklist = three_hospitals.tables["tripod_ai"]
    status = dict(zip(checklist["Item"].str.split().str[0], checklist["Status"], strict=True))
    assert len(status) == 52
    assert (status["17"], status["18a"], status["5b"], status["10"], status["11"]) == (
        *["Open"] * 3,
        "Partly",
        "Answered",
    )
    text = " ".join(checklist["From this run"])
    assert "nested 3-fold cross-validation" in text
    assert "neither resampled nor weighted" in text


def test_dates_are_given_only_as_the_years_of_most_rows(three_hospitals):
    dates = pd.Series(pd.date_range("2018-01-01", periods=640, freq="2D")).mask(
        lambda days: days.index == 0, pd.Timestamp("1999-05-17")
    )
    results = three_hospitals.results
    dated = replace(results.validation, cohort=with_rows(results.validation.cohort, date=dates))
    checklist = paper(replace(results, validation=dated)).blocks[-1].frame.set_index("Item")
    assert checklist.loc["5b Dates", "From this run"].endswith("date from 2018 to 2020.")


def test_a_look_alike_condition_is_found_out():
    cohort = hospitals({"north": 400, "east": 150})
    outcome, globulin = cohort.outcome, cohort.features.dense["globulin"]
    alike, unlike = (outcome == 0) & (globulin > 32), (outcome == 0) & (globulin < 23)
    condition = np.where(alike, "lupus", np.where(unlike, "gout", None))
    findings = findings_of(
        with_rows(cohort, condition=condition, role=cohort.rows["role"].mask(alike | unlike, "comparator"))
    )
    table = findings.tables["comparators"].set_index(["Setting", "Condition"])["AUC"]
    assert table["Cross-validation", "lupus"] < 0.65 < 0.9 < table["Cross-validation", "gout"]
    assert any("Against lupus" in text for answer in findings.answers for text in [answer.short, *answer.details])
    at_east = cohort.take(((cohort.rows["site"] == "east") & ((outcome == 1) | alike)).to_numpy())
    assert table["east", "lupus"] == round(
        roc_auc_score(at_east.outcome, findings.results.validation.risk_of(at_east.features)), 2
    )


def test_sites_with_one_class_or_a_handful_of_rows(tmp_path):
    sizes = {"north": 120, "lone": 2, "no cases": 30, "tiny": 3, "few": 8}
    cohort = hospitals(sizes, external=["no cases", "tiny", "few"])
    cohort = with_rows(cohort, outcome=cohort.rows["outcome"].mask(cohort.rows["site"] == "no cases", 0))
    findings = findings_of(cohort, prevalence=0.1, leave_one_site_out=True)
    write_report(findings, tmp_path, None)
    sites = json.loads(json.dumps(findings.summary(), allow_nan=False))["external"]
    assert (sites["no cases"]["auc"], sites["no cases"]["auc_reason"]) == (None, "there are no cases")
    assert sites["no cases"]["specificity"] > 0
    assert (sites["tiny"]["brier"], sites["tiny"]["brier_reason"]) == (None, "there are fewer than 5 patients")
    page = (tmp_path / "report.html").read_text()
    assert "there are no cases" in page
    assert "lone" not in page.replace("alone", "")


@pytest.mark.parametrize(
    "values", [np.ones(12), np.arange(12.0), np.arange(12.0) % 5], ids=["constant", "perfect", "noise"]
)
def test_the_smallest_study_gets_a_report(values):
    findings = findings_of(cohort_of(pd.DataFrame({"x": values}), np.arange(12) >= 8), folds=2)
    assert json.dumps(findings.summary(), allow_nan=False)
    assert "roc" in findings.figures
    assert "table_one" not in findings.tables
    assert ("not clearly better than chance" in findings.answers[0].short) == (len(set(values)) < 12)


def test_a_sparse_table_stays_sparse_and_its_rare_codes_unnamed(monkeypatch):
    cohort = flags(rows=150, columns=400, as_codes=True)
    to_frame, widths = Features.to_frame, []
    monkeypatch.setattr(
        Features, "to_frame", lambda self, names=None: widths.append(len(names)) or to_frame(self, names)
    )
    findings = findings_of(cohort)
    assert max(widths) < 100
    assert set(findings.tables["importance"]["Variable"][:5]) == set(cohort.features.code_names[:5])
    rare = np.array(cohort.features.code_names)[cohort.features.codes.sum(axis=0) < 5]
    text = "".join(table.to_csv() for table in findings.tables.values()) + json.dumps(findings.summary())
    assert len(rare) > 20
    assert not [code for code in rare if code in text]


def test_a_patient_who_was_first_a_control_is_a_case_in_table_one():
    single = hospitals({"north": 100}, external=())
    twice = replace(single.take(np.repeat(np.arange(100), 2)), flow=())
    twice = replace(twice, rows=twice.rows.assign(outcome=twice.outcome * (np.arange(200) % 2)))
    assert f"Cases (n = {single.outcome.sum()})" in findings_of(twice).tables["table_one"]


def test_repeated_patients_are_counted_once_and_widen_intervals():
    single = hospitals({"north": 100}, external=())
    repeated = replace(single.take(np.repeat(np.arange(100), 4)), flow=())
    once, four_times = findings_of(single), findings_of(repeated)
    assert (
        four_times.tables["table_one"]
        .sort_values(["Variable", "Value"], ignore_index=True)
        .equals(once.tables["table_one"].sort_values(["Variable", "Value"], ignore_index=True))
    )
    assert np.ptp(four_times.summary()["cv"]["auc_ci"]) > 0.75 * np.ptp(once.summary()["cv"]["auc_ci"])


def test_correlations_are_spearmans_among_the_pairs_present():
    cohort = hospitals({"north": 120}, external=())
    values = cohort.features.dense
    values["noise"] = (values["noise"] + np.exp(values["age"] / 20)).mask(values["age"].between(42, 58))
    table = findings_of(cohort, folds=2).tables["correlations"].set_index("Variable")
    assert table.loc["age", "noise"] == round(spearmanr(values["age"], values["noise"], nan_policy="omit")[0], 2)


def test_every_site_has_its_counts_and_every_measure(three_hospitals):
    counts = three_hospitals.results.validation.cohort.rows.groupby("site", sort=False)["outcome"].agg(["sum", "size"])
    assert three_hospitals.tables["sites"]["Cases / rows"].tolist() == [f"{a} / {b}" for a, b in counts.to_numpy()]
    north = three_hospitals.summary()["leave_one_site_out"]["sites"]["north"]
    assert three_hospitals.tables["sites_in_full"].loc[0, "MCC low"] == north["mcc_ci"][0]
