import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hoofbeat.validation.variables.explanations import _rows_for
from tests.report.simulated import cohort_of, findings_of


def test_shap_and_lime_find_the_planted_variable(three_hospitals):
    table = three_hospitals.tables["importance"].set_index("Variable")
    assert table.loc["globulin", ["SHAP rank", "LIME rank"]].tolist() == [1, 1]
    effects = three_hospitals.tables["dependence"].query("variable == 'globulin (g/L)'")["mean"]
    assert len(effects) == 5
    assert effects.is_monotonic_increasing


def test_each_learners_importance_is_scaled_from_zero_to_one(three_hospitals):
    matrix = three_hospitals.tables["importance_by_learner"].set_index("Variable")
    assert list(matrix) == ["logistic", "naive_bayes", "tree", "mean"]
    assert matrix.loc["globulin"].tolist() == [1] * 4
    assert matrix.iloc[:, :3].min().tolist() == [0] * 3


def test_a_patients_values_add_up_to_the_held_out_risk(written):
    explained, risks = (
        pd.read_csv(written / "patients" / f"{name}.csv", index_col=0) for name in ("explanations", "risks")
    )
    total = explained["base"] + explained.filter(like="shap ").sum(axis=1)
    assert (1 / (1 + np.exp(-total))).to_numpy() == pytest.approx(risks["risk"][explained.index].to_numpy(), abs=1e-4)
    assert set(risks["setting"][explained.index]) == {"Cross-validation"}


def test_single_patients_files_are_their_owners_alone(written):
    files = {file.name: file.stat().st_mode & 0o777 for file in (written / "patients").iterdir()}
    assert {"false_negatives.svg", "false_positives.png", "risks.csv"} <= set(files)
    assert set(files.values()) == {0o600}


def test_explanations_repeat_exactly(three_hospitals):
    results = three_hospitals.results
    again = replace(results.search).explanations
    assert again.shap.equals(results.search.explanations.shap)
    assert again.lime.equals(results.search.explanations.lime)


def test_the_rows_explained_follow_the_budget_within_limits(three_hospitals):
    model = three_hospitals.results.search.result.model
    counts = [_rows_for(rows * model.explain_cost, [model] * 2, fewest=60) for rows in (1, 500.5, 10**6)]
    assert counts == [30, 250, 1000]


def test_a_planted_interaction_comes_first_without_loading_shap(monkeypatch):
    monkeypatch.setitem(sys.modules, "shap", None)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300, 4)), columns=list("abcd"))
    findings = findings_of(
        cohort_of(table, (table["b"] > -0.3) & (table["d"] > -0.3)),
        learners=["lightgbm", "xgboost"],
        folds=2,
        inner_folds=2,
    )
    assert findings.tables["interactions"].loc[0, ["Variable", "With"]].tolist() == ["b", "d"]


def test_a_very_wide_table_has_shap_for_every_variable_and_table_1_for_the_first():
    rng, outcome = np.random.default_rng(0), np.arange(45) % 2
    genes = pd.DataFrame(rng.normal(size=(45, 1510))).add_prefix("gene")
    tables = findings_of(cohort_of(genes.assign(gene1509=genes["gene1509"] + 5 * outcome), outcome)).tables
    assert len(tables["importance"]) == 1510
    assert "LIME rank" not in tables["importance"]
    assert tables["table_one"]["Variable"].tolist() == tables["importance"]["Variable"].tolist()[:1500]
