"""A model that was trained elsewhere gets the same analysis, with no search."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from hoofbeat.cohort import FlowStep
from hoofbeat.errors import InputError
from hoofbeat.privacy.policy import DisclosurePolicy
from hoofbeat.report.card_figures import card_figures
from hoofbeat.report.findings import gather_frozen
from hoofbeat.report.first_screen.weak_spots import miscalibrated_sites, weak_spots
from hoofbeat.report.sections.validation_size import needed_to_validate
from hoofbeat.report.writing import write_report
from hoofbeat.validation.analysis import Validation
from hoofbeat.validation.beside_baseline import BesideBaseline
from hoofbeat.validation.existing_scores import ExistingScore
from hoofbeat.validation.measures.validation_size import validation_sizes
from tests.report.simulated import cohort_of, findings_of, hospitals, study_of, with_rows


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
    ours, theirs = found.summary(), trained.summary()
    if prevalence:  # only a hospital's own study can say that it sampled its cases
        assert all(site.pop("case_control") for site in ours["external"].values())
        pooled = [key for key in ours["all_sites"] if key.startswith("observed_over_expected")]
        ratios = sorted(ours["external"][site]["observed_over_expected_at_prevalence"] for site in ("east", "west"))
        assert ratios[0] <= ours["all_sites"]["observed_over_expected"] <= ratios[1]
        theirs["all_sites"] |= {key: ours["all_sites"][key] for key in pooled}
    for key in ("external", "all_sites"):
        assert ours[key] == theirs[key]
    assert found.summary()["rows"] == 210
    assert found.tables["sites"].equals(trained.tables["sites"])
    assert len(found.answers) == 4


@pytest.mark.parametrize(("prevalence", "verdict"), [(0.02, "too high"), (0.1, None), (0.3, "too low")])
def test_a_case_control_sample_is_judged_at_its_own_studys_prevalence(prevalence, verdict):
    """Half are cases. The model is right where a tenth are, since the marker's log likelihood ratio is x - 1/2."""
    rng, cohort = np.random.default_rng(0), hospitals({"east": 2000}, ["east"])
    cohort = with_rows(cohort, outcome=np.arange(2000) % 2)
    marker = rng.normal(size=2000) + cohort.outcome
    cohort = replace(cohort, features=replace(cohort.features, dense=cohort.features.dense.assign(globulin=marker)))

    def risk_of(features):
        return expit(logit(0.1) + features.dense["globulin"].to_numpy() - 0.5)

    study = study_of(cohort, prevalence=prevalence)
    found = gather_frozen(study, cohort, risk_of, threshold=0.1, assumed_prevalence=0.1)
    risk, is_case, east = risk_of(cohort.features), cohort.outcome == 1, found.summary()["external"]["east"]
    mean_risk = prevalence * risk[is_case].mean() + (1 - prevalence) * risk[~is_case].mean()
    assert east["observed_over_expected_at_prevalence"] == pytest.approx(prevalence / mean_risk)
    low, high = east["observed_over_expected_at_prevalence_ci"]
    assert (low < 1 < high) == (verdict is None)
    assert found.summary()["assumed_prevalence"] == 0.1
    assert miscalibrated_sites(found.results.validation) == ["east"] * bool(verdict)
    at_east = [spot for spot in weak_spots(found.results) if spot.startswith("At east")]
    assert at_east == [f"At east, risks are {verdict}."] * bool(verdict)
    gain = found.results.validation.main.recalibrations()["new intercept"]["gain"]
    assert gain.above(0) == bool(verdict)


def test_it_names_the_baselines_that_it_beat_and_the_one_that_is_lacking():
    cohort = hospitals({"east": 600}, ["east"])
    chance = SimpleNamespace(inputs=["globulin"], risk=lambda rows: np.random.default_rng(0).random(len(rows)))
    answer = frozen(cohort, baselines={"best single variable": chance}).answers[1]
    assert answer.short == "Yes: it clearly beats the best single variable."
    assert "could not be compared here with plain logistic regression" in answer.details[-1]


def test_its_report_claims_no_training(tmp_path):
    cohort = hospitals({"east": 150}, ["east"])
    findings = frozen(cohort)
    write_report(findings, tmp_path, None)
    expected = roc_auc_score(cohort.outcome, published(cohort.features))
    assert findings.summary()["external"]["east"]["auc"] == pytest.approx(expected)
    assert f"{expected:.0%} of the time" in findings.answers[0].short
    assert "150 patients fall short of Riley's minimum" in findings.answers[-1].details[0]
    assert {"roc", "calibration", "decision_curve", "subgroups"} <= set(findings.figures)
    page = (tmp_path / "report.html").read_text()
    assert "Validated on 150 patients" in page
    assert not [word for word in ("ross-validation", "eld-out", "SHAP", "developed on") if word in page]
    assert not (tmp_path / "patients").exists()


@pytest.mark.parametrize("outcome", [0, 1])
def test_a_site_with_one_class_gets_a_report_and_no_auc(tmp_path, outcome):
    findings = frozen(with_rows(hospitals({"east": 40}, ["east"]), outcome=np.int8(outcome)))
    write_report(findings, tmp_path, None)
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


def case_control(prevalence, rows=6000):
    """As many cases as controls, and a model whose risks are right where 5% are cases. Its AUC is 0.802."""
    rng, outcome = np.random.default_rng(0), np.arange(rows) % 2 == 0
    cohort = cohort_of(pd.DataFrame({"x": rng.normal(1.2 * outcome)}), outcome, site="east", role="external")

    def risk_of(features):
        return expit(logit(0.05) + 1.2 * features.dense["x"].to_numpy() - 1.2**2 / 2)

    useless = ExistingScore("useless", rng.normal(size=rows))
    return Validation(cohort, risk_of, 0.1, 0.05, DisclosurePolicy(), prevalence, scores=[useless])


def test_a_useless_score_leaves_the_net_benefit_at_a_prevalence_as_it_is():
    curve = BesideBaseline(case_control(0.05).main, "useless", 0.05).decision_curve(np.array([0.05, 0.1, 0.2]))
    assert curve["with_model"].tolist() == pytest.approx(curve["model"].tolist(), abs=0.002)


def test_the_size_for_a_case_control_sample_is_that_for_its_own_share_of_cases():
    same_patients_flagged = expit(logit(0.1) - logit(0.05))
    expected = validation_sizes(0.5, 0.802, threshold=same_patients_flagged)
    assert needed_to_validate(case_control(0.05)) == pytest.approx(expected, rel=0.06)


def test_the_size_for_weighted_patients_is_that_for_their_population():
    sampled = case_control(None)
    cohort = with_rows(sampled.cohort, weight=np.where(sampled.cohort.outcome, 1.0, 19.0))
    expected = validation_sizes(0.05, 0.802, threshold=0.1)
    assert needed_to_validate(replace(sampled, cohort=cohort)) == pytest.approx(expected, rel=0.06)


@pytest.mark.parametrize("prevalence", [None, 0.05])
def test_observed_over_expected_is_not_held_against_the_model_where_cases_may_be_sampled(prevalence):
    cohort = hospitals({"north": 150, "east": 120, "west": 90}, ["east", "west"])
    found = findings_of(cohort, prevalence=prevalence)
    introduction = next(section for section in found.sections if section.title == "Other hospitals").blocks[0].text
    assert ("that sets the ratio, and not the model" in introduction) == bool(prevalence)
    assert card_figures(found.summary())["may_be_sampled"] == bool(prevalence)
