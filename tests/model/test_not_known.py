"""Every way to a risk tells a test that was not done from a value that is not known, and gives the same answer."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from hoofbeat.data.source import source_of
from hoofbeat.model.finished import Model
from hoofbeat.registry.pyfunc import _Predictor
from hoofbeat.serving.calculator import Calculator
from hoofbeat.serving.messages import Batch, Patient
from hoofbeat.serving.patients import Refused
from tests.model.hospital import fit, simulate, workspace, write_study
from tests.model.test_saved_models import SAVED

PATIENT = {"age": 61, "creatinine": 90, "albumin": 38, "ward": "renal", "smoker": 1}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Albumin is measured in most cases and few controls. The external site has no column for it."""
    table = simulate(1200, seed=0)
    tested = np.random.default_rng(0).random(len(table)) < np.where(table["diagnosis"] == "ill", 0.9, 0.25)
    with workspace(tmp_path_factory.mktemp("workspace")):
        simulate(60, seed=1).drop(columns="albumin").to_csv("east.csv", index=False)
        study = write_study(
            table.assign(albumin=table["albumin"].where(tested)),
            extracts=[{"path": "north.csv"}, {"path": "east.csv"}],
            external=["east"],
            derive={"ratio": {"ratio": ["creatinine", "albumin"]}},
        )
        yield study, *fit(study)


@pytest.fixture
def model(trained):
    return trained[1]


def test_a_result_that_exists_is_no_gap_and_each_row_gets_one_note(model):
    cells = [None, "not done", "pending", "haemolysed!", 4000, 38]
    scored = model.predict(pd.DataFrame([PATIENT | {"albumin": cell} for cell in cells]))
    blank, not_done, pending, unreadable, impossible, _ = scored["risk"]
    absent = model.predict(pd.DataFrame([PATIENT]).drop(columns="albumin"))["risk"][0]
    assert (blank, pending, pending) == (not_done, unreadable, impossible)
    assert 1.5 * blank < absent < pending / 1.3
    assert "taken as not done, which itself lowers the risk" in scored["note"][0]
    assert "albumin: no result, so the risk is averaged" in scored["note"][2]
    assert [note.count("albumin:") for note in scored["note"][2:]] == [1, 1, 1, 0]


def test_gaps_that_say_nothing_get_no_note(tmp_path):
    with workspace(tmp_path):
        model, new = fit(write_study(simulate(1500, seed=0)))[0], simulate(300, seed=2)
    assert not model.predict(new)["note"].str.contains("not done").any()


def test_a_pending_category_is_averaged_over_its_levels(model):
    wards = ["pending", "general", "renal", "surgical"]
    pending, *known = model.predict(pd.DataFrame([PATIENT | {"ward": ward} for ward in wards]))["risk"]
    assert pending == pytest.approx(np.mean(known), abs=0.02)


def test_pending_is_no_level_however_many_patients_had_it(tmp_path):
    table = simulate(600, seed=0)
    awaited = table.index % np.where(table["diagnosis"] == "ill", 3, 9) == 0
    with workspace(tmp_path):
        model = fit(write_study(table.assign(ward=table["ward"].mask(awaited, "Pending"))))[0]
    assert model.contract.levels["ward"] == ("general", "renal", "surgical")
    wards = [*model.contract.levels["ward"], *["pending"] * 5]  # so many are no sign of another coding
    scored = model.predict(pd.DataFrame([PATIENT | {"ward": ward} for ward in wards]))
    assert scored["risk"][3] == pytest.approx(scored["risk"][:3].mean(), abs=0.02)
    assert scored["note"][3].startswith("ward: no result")


def test_predict_and_the_api_withhold_the_same_bands(tmp_path):
    with workspace(tmp_path):
        model = fit(write_study(thresholds={"rule_out": {"risk": 0.15}, "rule_in": {"risk": 0.6}}))[0]
    table = simulate(60, seed=1)[list(PATIENT)].dropna().reset_index(drop=True)
    scored = model.predict(table.drop(columns="ward"))
    # The ends of each patient's range are their risks in the best and the worst ward.
    by_ward = np.array([model.predict(table.assign(ward=ward))["band"] for ward in model.contract.levels["ward"]])
    expected = np.where((by_ward == by_ward[0]).all(axis=0), by_ward[0], None).tolist()
    assert scored["band"].tolist() == expected
    assert {None, "rule_out"} < set(expected)
    assert scored["note"].str.contains("no band").equals(scored["band"].isna())
    patients = [Patient(values=values, unknown=["ward"]) for values in table.drop(columns="ward").to_dict("records")]
    assert [answer.band for answer in Calculator(model, 1).many(Batch(patients=patients)).risks] == expected


def test_pending_among_codes_is_not_known_and_is_not_learned(tmp_path):
    table = simulate(600, seed=0)
    with workspace(tmp_path):
        table = table.assign(ward=table["ward"].mask(table.index < 30, "pending"))
        model = fit(write_study(table, variables={"ward": {"type": "code"}}))[0]
    assert model.contract.levels["ward"] == ("GENERAL", "RENAL", "SURGICAL")
    scored = model.predict(pd.DataFrame([PATIENT | {"ward": ward} for ward in ("Pending", "general", "renal")]))
    assert scored["risk"][1] < scored["risk"][0] < scored["risk"][2]
    assert "ward: no result, so the risk is averaged" in scored["note"][0]


def test_a_note_does_not_blame_one_gap_for_the_effect_of_many(tmp_path):
    table, rng = simulate(1500, seed=0), np.random.default_rng(0)
    is_done = rng.random((1500, 8)) < np.where(table[["diagnosis"]] == "ill", 0.6, 0.5)
    tests = pd.DataFrame(np.where(is_done, rng.normal(size=(1500, 8)).round(2), np.nan)).add_prefix("marker ")
    with workspace(tmp_path):
        model = fit(write_study(table.join(tests)))[0]
    (note,) = model.predict(pd.DataFrame([PATIENT | {"albumin": 40} | dict.fromkeys(tests, np.nan)]))["note"]
    assert "and other inputs: taken as not done, which itself lowers the risk" in note


def test_a_category_that_says_not_done_is_a_gap(tmp_path):
    table = simulate(600, seed=0)
    recorded = (table["diagnosis"] == "ill") | (table.index % 4 == 0)
    with workspace(tmp_path):
        model = fit(write_study(table.assign(ward=table["ward"].where(recorded)), variables={"ward": {"keep": True}}))[
            0
        ]
    scored = model.predict(pd.DataFrame([PATIENT | {"ward": ward} for ward in (None, "Not done", "pending")]))
    assert scored["risk"][0] == scored["risk"][1] < scored["risk"][2] / 2
    assert scored["note"][1] == "ward: taken as not done, which itself lowers the risk"


def test_a_site_that_lacks_a_column_is_scored_alike_in_training_the_gate_a_file_and_mlflow(trained):
    study, model, cohort = trained
    rows, source, east = cohort.positions("external")[::-1], source_of(study), pd.read_csv("east.csv")
    expected = model.predict(east)["risk"].to_numpy()
    assert (expected > model.predict(east.assign(albumin=np.nan))["risk"]).all()
    assert model.risk(cohort.features.take(rows)) == pytest.approx(expected[::-1])
    assert model.risk(source.features_for(model.contract.rules, cohort, rows)) == pytest.approx(expected[::-1])
    batch, _ = source.read_file(model.contract.rules, Path("east.csv"), None)
    assert model.risk(batch.cohort.features) == pytest.approx(expected)
    assert _Predictor(model).predict(east, {"allow_absent": True})["risk"].to_numpy() == pytest.approx(expected)


def test_the_api_takes_null_for_a_gap_and_a_list_of_what_is_not_known(model):
    calculator, rest = Calculator(model, 1), {name: value for name, value in PATIENT.items() if name != "albumin"}
    patients = [
        Patient(values=rest),
        Patient(values=rest | {"albumin": None}),
        Patient(values=rest | {"albumin": "pending"}),
        Patient(values=rest, unknown=["albumin"]),
    ]
    tables = [rest | {"albumin": None}, rest | {"albumin": None}, rest | {"albumin": "pending"}, rest]
    expected = [model.predict(pd.DataFrame([values]))["risk"][0] for values in tables]
    answers = [calculator.one(patient) for patient in patients]
    assert [answer.risk for answer in answers] == pytest.approx(expected)
    assert [answer.risk for answer in calculator.many(Batch(patients=patients)).risks] == pytest.approx(expected)
    for answer, is_averaged in zip(answers, [False, False, True, True], strict=True):
        why = answer.explanation
        assert logit(why.base_risk) + sum(one.log_odds for one in why.contributions) == pytest.approx(
            logit(answer.risk)
        )
        assert {one.name for one in why.contributions if one.averaged} == (
            {"albumin", "ratio"} if is_averaged else set()
        )


@pytest.mark.parametrize(("unknown", "field"), [("albumen", "unknown.albumen"), ("albumin", "values.albumin")])
def test_an_unknown_input_must_exist_and_have_no_value(model, unknown, field):
    with pytest.raises(Refused) as refused:
        Calculator(model, 1).one(Patient.model_validate_json(json.dumps({"values": PATIENT, "unknown": [unknown]})))
    assert [problem.field for problem in refused.value.problems] == [field]


def test_a_model_of_format_1_takes_all_of_them_for_gaps():
    model, row = Model.load(SAVED / "format-1" / "learners"), pd.DataFrame([PATIENT])
    tables = [row.assign(albumin=cell) for cell in (np.nan, "pending", 4000)] + [row.drop(columns="albumin")]
    scored = pd.concat(map(model.predict, tables))
    assert scored["risk"].nunique() == 1
    assert not scored["note"].str.contains("averaged").any()
