"""A model that was trained elsewhere gets the same analysis, with no search."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from hoofbeat.cohort import FlowStep
from hoofbeat.errors import InputError
from hoofbeat.report.findings import gather_frozen
from hoofbeat.report.writing import write_report
from tests.report.simulated import findings_of, hospitals, study_of, with_rows


def published(features):
    return expit(0.3 * (features.dense["globulin"].to_numpy() - 32))


def frozen(cohort, **others):
    return gather_frozen(study_of(cohort), cohort, published, threshold=0.4, assumed_prevalence=0.35, **others)


@pytest.mark.parametrize("prevalence", [None, 0.05])
def test_its_sites_have_the_figures_that_training_gives_them(prevalence):
    cohort = hospitals({"north": 150, "east": 120, "west": 90, "tiny": 3}, ["east", "west", "tiny"])
    trained = findings_of(cohort, prevalence=prevalence)
    known = trained.results.validation
    found = gather_frozen(
        trained.results.study,
        cohort.take(cohort.positions("external")),
        known.risk_of,
        threshold=known.threshold,
        assumed_prevalence=known.assumed_share,
        drift=known.drift_by_site,
        baselines=known.baselines,
    )
    for key in ("external", "all_sites"):
        assert found.summary()[key] == trained.summary()[key]
    assert found.summary()["rows"] == 210
    assert found.tables["sites"].equals(trained.tables["sites"])
    assert len(found.answers) == 4


def test_its_report_claims_no_training(tmp_path):
    cohort = hospitals({"east": 150}, ["east"])
    findings = frozen(cohort)
    write_report(findings, tmp_path, None, tmp_path / "patients")
    expected = roc_auc_score(cohort.outcome, published(cohort.features))
    assert findings.summary()["external"]["east"]["auc"] == pytest.approx(expected)
    assert f"{expected:.0%} of the time" in findings.answers[0].short
    assert "150 patients fall short of Riley's minimum" in findings.answers[-1].details[0]
    assert {"roc", "calibration", "decision_curve", "subgroups"} <= set(findings.figures)
    page = (tmp_path / "report.html").read_text()
    assert "Validated on 150 patients" in page
    assert not [word for word in ("ross-validation", "eld-out", "SHAP", "developed on") if word in page]
    assert pd.read_csv(tmp_path / "patients" / "risks.csv")["risk"].tolist() == pytest.approx(
        published(cohort.features), abs=1e-4
    )


@pytest.mark.parametrize("outcome", [0, 1])
def test_a_site_with_one_class_gets_a_report_and_no_auc(tmp_path, outcome):
    findings = frozen(with_rows(hospitals({"east": 40}, ["east"]), outcome=np.int8(outcome)))
    write_report(findings, tmp_path, None, tmp_path / "patients")
    assert json.loads(json.dumps(findings.summary(), allow_nan=False))["external"]["east"]["auc"] is None
    assert findings.answers[0].short == f"Unknown: there are no {'controls' if outcome else 'cases'}."


def test_too_few_patients_are_refused():
    with pytest.raises(InputError, match="at east there are fewer than 5 patients"):
        frozen(hospitals({"east": 4}, ["east"]))


def test_the_flow_names_a_site_that_has_no_row_left():
    cohort = hospitals({"east": 60}, ["east"])
    steps = [FlowStep("Rows read", "north", 80), FlowStep("Not used to train the model", "north", 0)]
    flow = frozen(replace(cohort, flow=(*cohort.flow, *steps))).tables["flow"]
    assert flow["north (not analysed)"].tolist() == ["80", "0"]
