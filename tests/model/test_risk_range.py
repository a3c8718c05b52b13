"""The range is checked against the risks that patients turn out to have, once their values are known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hoofbeat.model.finished import Model
from hoofbeat.model.risk_range import risk_ranges
from tests.model.hospital import fit, simulate, workspace, write_study
from tests.model.test_saved_models import SAVED

INPUTS = ["age", "creatinine", "albumin", "ward", "smoker"]


@pytest.fixture(scope="module", params=["averaging", "format 1"])
def model(request, tmp_path_factory):
    if request.param == "format 1":
        return Model.load(SAVED / "format-1" / "logistic-boost")
    with workspace(tmp_path_factory.mktemp("workspace")):
        return fit(write_study(learners=["logistic", "lightgbm"], prevalence=0.1))[0]


def ranges_of(model, table):
    features = model.harmonise(table).features
    return risk_ranges(model, features, model.risk(features))


@pytest.mark.parametrize("unknown", [["creatinine"], ["ward", "smoker"], INPUTS[1:]])
def test_nearly_all_patients_end_within_their_range(model, unknown):
    patients = simulate(130, seed=1)[INPUTS].dropna()
    low, high = np.array([(one.low, one.high) for one in ranges_of(model, patients.drop(columns=unknown))]).T
    risks = model.predict(patients)["risk"]
    assert ((low - 1e-9 <= risks) & (risks <= high + 1e-9)).mean() >= 0.92


def test_one_unknown_category_spans_just_its_levels_risks(model):
    patient = pd.DataFrame([{"age": 60, "creatinine": 100, "albumin": 38, "smoker": 0}])
    risks = [model.predict(patient.assign(ward=ward))["risk"][0] for ward in ("general", "renal", "surgical")]
    (found,) = ranges_of(model, patient)
    assert (found.low, found.high) == pytest.approx((min(risks), max(risks)))
    assert ranges_of(model, patient.assign(ward="renal")) == [None]


def test_the_strongest_input_tells_most(model):
    assert ranges_of(model, pd.DataFrame([{"age": 55}]))[0].most_telling[0] == "creatinine"


def test_a_sign_too_rare_to_be_drawn_is_still_in_the_range(tmp_path):
    table = simulate(3000, seed=0).assign(sign=0)
    table.loc[table.index[table["diagnosis"] == "ill"][:14], "sign"] = 1
    patient = pd.DataFrame([{"age": 40, "creatinine": 60, "albumin": 44, "ward": "general", "smoker": 0}])
    with workspace(tmp_path):
        model = fit(write_study(table))[0]
    with_sign = model.predict(patient.assign(sign=1))["risk"][0]
    assert with_sign > 1.5 * model.predict(patient)["risk"][0]
    for each in (model, replace(model, fitted=replace(model.fitted, averaging=None))):
        assert ranges_of(each, patient)[0].high == pytest.approx(with_sign)
