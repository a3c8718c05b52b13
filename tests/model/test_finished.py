import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.special import logit

from hoofbeat.data.source import source_of
from hoofbeat.errors import InputError
from hoofbeat.model.finished import Model
from hoofbeat.search.nested import run_search
from hoofbeat.study.loading import load_study
from tests.conftest import ROOT
from tests.data.records.studies import simulated_claims
from tests.model.hospital import CREATININE_FACTOR, fit, simulate, workspace, write_study


@pytest.fixture(autouse=True)
def _in_workspace(tmp_path):
    with workspace(tmp_path):
        yield


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    with workspace(tmp_path_factory.mktemp("workspace")):
        return fit(write_study())[0]


def stored_text(model, folder):
    model.save(folder)
    return "".join(path.read_text(encoding="utf-8") for path in sorted(folder.rglob("*.json")))


def test_a_reloaded_model_gives_the_same_answers(model, tmp_path):
    model.save(tmp_path / "model")
    reloaded, new = Model.load(tmp_path / "model"), simulate(50, seed=1)
    assert reloaded.contract == model.contract
    pd.testing.assert_frame_equal(reloaded.predict(new), model.predict(new))


def test_a_model_that_holds_rows_saves_them_in_a_private_folder_that_git_ignores(model, tmp_path):
    neighbours = fit(write_study(learners=["knn"]))[0]
    neighbours.save(tmp_path / "rows")
    model.save(tmp_path / "plain")
    assert (tmp_path / "rows" / "fitted").stat().st_mode & 0o077 == 0
    assert (tmp_path / "rows" / "fitted" / ".gitignore").read_text() == "*\n"
    assert not (tmp_path / "plain" / "fitted" / ".gitignore").exists()
    new = simulate(20, seed=1)
    pd.testing.assert_frame_equal(Model.load(tmp_path / "rows").predict(new), neighbours.predict(new))


def test_an_outcome_of_bare_codes_is_named_as_the_data_names_it():
    study, _ = simulated_claims(2000, rate=0.05, effect=4, learners=["logistic"])
    pd.read_parquet("discharges.parquet").assign(name="Acromegaly").to_parquet("discharges.parquet")
    design = yaml.safe_load(Path("study.yaml").read_text())
    design["events"]["discharges"]["label"] = "name"
    bare = source_of(study).outcome().text
    assert "253.0" in bare
    assert fit(load_study(design))[0].outcome == f"Acromegaly ({bare})"


def test_a_baseline_need_not_be_a_predictor():
    model, cohort = fit(write_study(predictors=["age", "creatinine"], baselines=["albumin"]))
    assert "albumin" in cohort.extras
    assert model.fitted.inputs == ["age", "creatinine"]


def test_a_later_format_asks_for_an_upgrade(model, tmp_path):
    model.save(tmp_path / "model")
    (tmp_path / "model" / "contract.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="Upgrade"):
        Model.load(tmp_path / "model")


def test_a_row_has_one_risk_whatever_its_batch_order_or_unit(model):
    new = simulate(100, seed=2)
    together = model.predict(new)["risk"]
    other_unit = new.assign(creatinine=new["creatinine"] / CREATININE_FACTOR)
    other_unit = other_unit.rename(columns={"creatinine": "Crea (mg/dL)"}).iloc[::-1, ::-1]
    assert model.predict(other_unit)["risk"].sort_index().to_numpy() == pytest.approx(together, rel=1e-5)
    assert model.predict(new.iloc[[7]])["risk"][7] == pytest.approx(together[7], rel=1e-9)
    assert model.predict(new.iloc[:0]).empty


@pytest.mark.parametrize("dtype", ["float64", "Int64"])
def test_a_whole_number_column_may_have_a_gap(model, dtype):
    rows = simulate(2, seed=3).assign(age=pd.array([45, None], dtype="Int64").astype(dtype))
    assert model.predict(rows)["risk"].between(0, 1).all()


@pytest.mark.parametrize("stray", [4_401_234_567, -4_401_234_567])
def test_a_stray_value_does_not_widen_the_development_range(stray):
    table = simulate(500, seed=0).assign(marker=lambda table: table["creatinine"] + np.arange(500) % 7)
    clean, _ = fit(write_study(table))
    Path("expectations/kidney.json").unlink(missing_ok=True)
    slipped, _ = fit(write_study(table.assign(marker=table["marker"].mask(table.index == 7, stray))))
    assert slipped.contract.ranges == clean.contract.ranges
    assert "marker: outside the development range" in slipped.predict(table.head(1).assign(marker=5000))["note"][0]


@pytest.mark.parametrize(
    ("values", "note"),
    [
        ({}, ""),
        ({"ward": "moon"}, "ward: a category that was unseen or rare in development"),
        ({"age": 104}, "age: outside the development range"),
        ({"creatinine": 6}, "creatinine: outside the development range"),
        ({"smoker": 0.5}, "smoker: a fraction, where development had only whole numbers"),
        ({"age": 50.5}, ""),
        ({"creatinine": "haemolysed"}, "creatinine: not a number"),
        ({"age": None, "creatinine": None, "albumin": None}, "most inputs are missing"),
        (dict.fromkeys(["age", "creatinine", "albumin", "ward", "smoker"]), "all inputs are missing"),
    ],
)
def test_only_the_doubtful_row_gets_a_note(model, values, note):
    ordinary = {"age": 50, "creatinine": 80, "albumin": 40, "ward": "Renal", "smoker": 1}
    scored = model.predict(pd.DataFrame([ordinary, ordinary | values, ordinary]))
    assert scored["note"][[0, 2]].tolist() == ["", ""]
    assert scored["note"][1].startswith(note)
    assert bool(scored["note"][1]) == bool(note)
    assert scored["risk"].between(0, 1).all()


def test_an_absent_column_is_named_on_every_row(model):
    assert model.predict(simulate(3, seed=4).drop(columns="ward"))["note"].str.contains("no column for ward").all()


def test_prevalence_moves_the_odds_by_bayes_rule_and_flags_the_same_rows(model):
    corrected, cohort = fit(write_study(prevalence=0.02))
    new, share = simulate(200, seed=5), cohort.outcome.mean()
    before, after = model.predict(new), corrected.predict(new)
    assert np.exp(logit(after["risk"]) - logit(before["risk"])).to_numpy() == pytest.approx(
        (0.02 / 0.98) / (share / (1 - share))
    )
    assert after["above_threshold"].equals(before["above_threshold"])
    assert (before["assumed_prevalence"][0], after["assumed_prevalence"][0]) == pytest.approx((share, 0.02))
    assert "2% of patients" in corrected.assumption
    assert corrected.drift(corrected.harmonise(new).features).drifted == []


def test_external_rows_leave_no_trace_in_the_model(model, tmp_path):
    simulate(100, seed=6).assign(age=99, ward="moon").to_csv("east.csv", index=False)
    study = write_study(extracts=[{"path": "north.csv"}, {"path": "east.csv"}], external=["east"])
    assert stored_text(fit(study)[0], tmp_path / "with") == stored_text(model, tmp_path / "without")


def test_the_stored_model_holds_no_id_extreme_value_or_rare_category(tmp_path):
    table = simulate(300, seed=7)
    table.loc[0, ["creatinine", "ward"]] = 987.654, "zebra"
    text = stored_text(fit(write_study(table, exclude={"id": ["P7-5"]}))[0], tmp_path / "model").lower()
    assert [marked for marked in ("p7-", "987.6", "zebra") if marked in text] == []


def test_the_va_is_older_and_one_half_of_cleveland_is_like_the_other(public_data, tmp_path):
    text = (ROOT / "examples" / "heart.yaml").read_text(encoding="utf-8")
    (tmp_path / "heart.yaml").write_text(text.replace("path: data/", f"path: {public_data}/"), encoding="utf-8")
    study = load_study(tmp_path / "heart.yaml")
    study = replace(study, search=study.search.model_copy(update={"learners": ("logistic",)}))
    cohort, rules = source_of(study).cohort(tmp_path / "suite.json")

    def developed_on(rows):
        part = replace(cohort, rows=cohort.rows.assign(role=np.where(rows, "development", "external")))
        return Model.build(study, part, rules, run_search(part, [], study.search, "quick", jobs=1))

    site = cohort.rows["site"].str.lower().to_numpy()
    drift = developed_on(cohort.rows["role"] == "development").drift(cohort.features.take(site == "va"))
    assert drift.table.set_index("variable").loc["age", ["drifted", "change"]].tolist() == [True, "higher values"]
    for seed in range(5):
        half = np.random.default_rng(seed).random(len(cohort)) < 0.5
        other_half = cohort.features.take((site == "cleveland") & ~half)
        assert developed_on((site == "cleveland") & half).drift(other_half).drifted == []
