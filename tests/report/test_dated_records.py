"""The claims recipe and its section of the report, on simulated claims."""

import re

import pandas as pd
import pytest

from hoofbeat.data.records.cohort import build_cohort
from hoofbeat.report.blocks import Table
from hoofbeat.report.findings import gather
from hoofbeat.report.first_screen.answers import answers
from hoofbeat.report.sections.cohort import cohort as cohort_section
from hoofbeat.report.sections.dated_records import dated_records
from hoofbeat.search.nested import run_search
from hoofbeat.search.splits import plan_splits
from tests.data.records.studies import RISK_FACTORS, simulated_claims, source

PLANTED = {f"pharmacy:{code[:3]}" for code in RISK_FACTORS}


@pytest.fixture
def analyse(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(size, effect, edit=None, **keys):
        study, _ = simulated_claims(size, rate=0.04, effect=effect, recipe="claims", trials={"quick": 1}, **keys)
        if edit:
            edit(build_cohort(study)[0])
        cohort, _ = build_cohort(study)
        result = run_search(cohort, plan_splits(cohort, study.search), study.search, "quick", jobs=1)
        assert not any(candidate.failure for candidate in result.candidates)
        results = gather(study, cohort, result, result.model.risk, {}).results
        return results, {
            block.name: block.plain() for block in dated_records(results).blocks if isinstance(block, Table)
        }

    return run


def test_planted_risk_factors_are_found(analyse):
    cases = {"of": {"discharges": "253.0"}, "sensitivity": 0.9, "specificity": 0.995}
    results, tables = analyse(12_000, effect=6, cases=cases)
    assert results.validation.main.measures["auc"].value > 0.72
    assert "Controls were matched on sex and age" in " ".join(answers(results)[0].details)

    alone = tables["univariable"].set_index("Predictor")
    assert set(alone.index[:3]) == PLANTED
    assert ((alone["Ratio low"] < 6) & (alone["Ratio high"] > 5))[:3].all()
    assert set(tables["meta_score"].nlargest(3, "Coefficient")["Predictor"]) == PLANTED
    adjusted = tables["meta_score_odds_ratios"].set_index("Predictor").loc[list(PLANTED)]
    assert ((adjusted["Odds ratio low"] < 6) & (adjusted["Odds ratio high"] > 6)).all()
    assert tables["meta_score_auc"]["AUC"].min() > 0.7
    assert tables["balance"]["Standardised difference"].abs().max() < 0.02

    sensitivity, _ = tables["corrected_accuracy"].itertuples(index=False)
    assert sensitivity[1] == pytest.approx(results.validation.main.measures["sensitivity"].value)
    assert sensitivity[1] < sensitivity[2] < 1


def test_without_them_it_scores_as_chance_and_shows_no_small_count(analyse):
    results, tables = analyse(3000, effect=1, repeats=3, holdout={"fraction": 0.3})
    assert results.validation.main.measures["auc"].value == pytest.approx(0.5, abs=0.08)
    alone = tables["univariable"]
    masked = alone[alone["Cases"] == "<5"]
    assert len(masked)
    assert set(masked["Ratio"]) == {"hidden"}
    assert not any(re.fullmatch("[0-4]", str(count)) for count in [*alone["Cases"], *alone["Controls"]])
    assert not any(p == "<0.05" or (isinstance(p, float) and p < 0.05) for p in alone["P"])


def test_no_table_gives_a_code_whose_category_has_two_more_cases(analyse):
    def switch_two_cases(cohort):
        takers = cohort.rows["patient"][(cohort.features.to_frame()["pharmacy:H03"] == 1) & (cohort.outcome == 1)]
        pharmacy = pd.read_parquet("pharmacy.parquet")
        pharmacy.loc[pharmacy["id"].isin(takers[:2]) & (pharmacy["code"] == "H03AA01"), "code"] = "H03BB02"
        pharmacy.to_parquet("pharmacy.parquet")

    events = {"pharmacy": source("pharmacy.parquet", system="atc"), "discharges": source("discharges.parquet")}
    results, tables = analyse(2000, 3, switch_two_cases, events=events, learners=["lasso_logistic"], resample=None)
    alone = tables["univariable"].set_index("Predictor")
    assert alone["Cases"]["pharmacy:H03"] >= 7
    for name in ("pharmacy:H03AA01", "pharmacy:H03AA01:count"):
        assert set(alone.loc[name, ["Cases", "Controls", "Ratio"]]) == {"hidden"}
    (table_one,) = (block for block in cohort_section(results).blocks if getattr(block, "name", "") == "table_one")
    assert {name for name in table_one.frame["Variable"] if "H03" in name} == {"pharmacy:H03", "pharmacy:H03:count"}
