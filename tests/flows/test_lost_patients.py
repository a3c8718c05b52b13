"""A model meets a later extract, whose newer patients have been followed for less long. All data is simulated."""

import numpy as np
import pandas as pd
import pytest

import hoofbeat
from hoofbeat.errors import TooFewNewPatients
from hoofbeat.flows.inputs import read_cohort
from hoofbeat.flows.monitoring import monitor
from hoofbeat.registry.gate_patients import set_aside, unseen_by
from hoofbeat.study.loading import load_study
from tests.flows.studies import run_here, write_study

OUTCOME = {"column": "status", "positive": [1], "competing": [2], "time": "years", "horizon": 3}


class Registry:
    """Patients enter evenly over ten years."""

    def __init__(self, size=16_000):
        rng = np.random.default_rng(0)
        self.marker, self.entered = rng.normal(size=size), rng.uniform(0, 10, size)
        hazard, dying = 0.08 * np.exp(self.marker), 0.05
        self.times = rng.exponential(1 / np.array([np.full(size, 0.1), hazard, np.full(size, dying)]))
        self.truth = hazard / (hazard + dying) * -np.expm1(-3 * (hazard + dying))

    def extract(self, year):
        times = np.vstack([np.minimum(self.times[0], year - self.entered), self.times[1:]])
        table = pd.DataFrame({"marker": self.marker, "status": times.argmin(0), "years": times.min(0)}).round(6)
        return table.assign(id=[f"P{at}" for at in table.index])[self.entered < year]

    def study(self, folder, year, **keys):
        return write_study(folder, {"north": self.extract(year)}, outcome=OUTCOME, **keys)


@pytest.fixture(scope="module")
def registry(workspace):
    """With a champion from its fifth year, when half of the patients were lost."""
    registry = Registry()
    trained = hoofbeat.train(registry.study(workspace, 5), effort="quick", jobs=1)
    assert trained.summary["rows"] < 0.55 * len(registry.extract(5))
    run_here("promote", "study.yaml")
    return registry


def test_the_mean_risk_is_right_with_half_of_the_cohort_lost(registry):
    risks = hoofbeat.load_model("trial").predict(registry.extract(10))["risk"]
    assert risks.mean() == pytest.approx(registry.truth.mean(), rel=0.05)


def test_new_patients_are_weighted_for_their_own_losses(workspace, registry):
    study = registry.study(workspace, 9.5)
    validated = hoofbeat.validate(study).summary["external"]["north"]
    monitored = monitor(study, workspace / "north.csv").summary
    assert validated["observed_over_expected"] == pytest.approx(1, abs=0.07)
    assert monitored["observed_over_expected"] == pytest.approx(validated["observed_over_expected"], abs=1e-3)


def test_a_gate_that_is_added_later_is_weighted_for_its_own_losses(workspace, registry):
    study, model = load_study(registry.study(workspace, 9.5, gate={"fraction": 0.5})), hoofbeat.load_model("trial")
    patients = unseen_by({1: model}, study, set_aside(study, read_cohort(study, quick=True)[0]))
    scored = patients.scored(study, patients.risks(study, 1, model))
    assert scored.average(scored.outcome) == pytest.approx(registry.truth.mean(), rel=0.07)


def test_a_recalibration_waits_until_new_patients_reach_the_horizon(workspace, registry):
    with pytest.raises(TooFewNewPatients, match="followed to the horizon"):
        hoofbeat.recalibrate(registry.study(workspace, 6))
    updated = hoofbeat.recalibrate(registry.study(workspace, 9.5)).model
    assert updated.predict(registry.extract(10))["risk"].mean() == pytest.approx(registry.truth.mean(), rel=0.05)
