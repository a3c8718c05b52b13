"""A model is trained at one simulated hospital, and recalibrated at another, where the odds are a fifth as high."""

import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.metrics import log_loss

import hoofbeat
from hoofbeat.flows.monitoring import monitor
from hoofbeat.registry.decisions import decisions_on
from hoofbeat.registry.tracking import Run
from hoofbeat.registry.versions import aliases, all_versions
from tests.flows.studies import files_in, hospital, run_here, summary_in, write_study

NORTH = hospital("N", 600, 1)
BANDS = {"thresholds": {"rule_out": {"sensitivity": 0.95}, "rule_in": {"risk": 0.8}}}


def south(rows, seed, prefix="S", shift=-1.6):
    table = hospital(prefix, rows, seed)
    truth = expit(2 * table["strong"] + table["weak"] - 0.5 + shift)
    return table.assign(ill=(np.random.default_rng([seed, 1]).random(rows) < truth).astype(int))


SOUTH, LATER = south(300, 2), south(3000, 3, "L")


@pytest.fixture(scope="module")
def original(workspace):
    study = write_study(workspace, {"north": NORTH}, **BANDS)
    model = hoofbeat.train(study).model
    run_here("promote", study)
    hoofbeat.export(study, out=workspace / "sent")
    return model


@pytest.fixture
def away(original, workspace, tmp_path, monkeypatch):
    """An empty workspace but for the exported model."""
    shutil.copytree(workspace / "sent", tmp_path / "sent")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def risks(model, table=LATER):
    return model.predict(table)["risk"].to_numpy()


def last_checks(name, version):
    decision = decisions_on(all_versions(name)[version - 1])[-1]
    return decision.basis, {check["name"]: check for check in decision.checks}


def test_a_hospital_with_only_an_exported_model_gets_a_champion_that_is_right_everywhere(original, away):
    import mlflow.pyfunc

    def local(table):
        return table.rename(columns={"ill": "case", "id": "mrn", "strong": "marker"})

    keys = {"name": "ours", "patient": "mrn", "outcome": "case", "variables": {"strong": {"aliases": ["marker"]}}}
    study = write_study(away, {"south": local(SOUTH)}, **keys)
    assert "ours version 1 is the challenger" in run_here("recalibrate", study, "--model", "sent")
    assert "cross-fitted" in run_here("promote", study)
    assert "trial v1 (exported)" in run_here("models", study)

    model, summary = hoofbeat.load_model(study), summary_in(away / "results" / "ours" / "recalibration")
    old, new, line = original.predict(LATER), model.predict(LATER), summary["recalibration"]
    assert logit(new["risk"]).to_numpy() == pytest.approx(line["intercept"] + line["slope"] * logit(risks(original)))
    assert risks(model, SOUTH).mean() == pytest.approx(SOUTH["ill"].mean(), abs=0.02)
    assert new["above_threshold"].equals(old["above_threshold"])
    assert (new["band"] == "rule_out").equals(old["band"] == "rule_out")
    assert (new["band"] == "rule_in").equals(new["risk"] >= 0.8)
    assert "recalibrated on 300 patients at south" in model.assumption
    assert new["assumed_prevalence"][0] == pytest.approx(risks(model, SOUTH).mean(), abs=0.001)
    assert line["original"]["digest"] == original.digest != model.digest
    assert summary["before"]["log_loss"] == pytest.approx(log_loss(SOUTH["ill"], risks(original, SOUTH)))
    assert log_loss(SOUTH["ill"], risks(model, SOUTH)) < summary["after"]["log_loss"] < summary["before"]["log_loss"]

    effects, base = model.explain(model.harmonise(LATER[:5]).features)
    assert expit(logit(base) + effects.sum(axis=1)).to_numpy() == pytest.approx(new["risk"][:5].to_numpy())
    served = mlflow.pyfunc.load_model(all_versions("ours")[0].source)
    assert served.predict(LATER[:5])["risk"].tolist() == pytest.approx(new["risk"][:5].tolist())
    hoofbeat.export(study, out=away / "onward")
    assert hoofbeat.load_model(away / "onward").digest == model.digest

    local(pd.concat([SOUTH, LATER[:400]])).to_csv("batch.csv", index=False)
    run_here("predict", study, "batch.csv", "--out", "risks.csv")
    assert pd.read_csv("risks.csv")["risk"][300:].tolist() == pytest.approx(new["risk"][:400].tolist())
    watched = monitor(study, away / "batch.csv")
    assert watched.drifted == []
    assert watched.summary["log_loss"] == pytest.approx(log_loss(LATER["ill"][:400], new["risk"][:400]))
    with pytest.raises(hoofbeat.InputError, match="recalibrated on all of these patients"):
        hoofbeat.validate(study)


def test_recalibrating_again_counts_no_patient_twice_and_meets_the_champion_on_new_ones(away):
    study = write_study(away, {"south": SOUTH})
    first = hoofbeat.recalibrate(study, "sent")
    run_here("promote", study)
    assert hoofbeat.recalibrate(study).model.digest == first.model.digest
    assert "at least 0 cases and 0 controls that are new" in run_here("promote", study, status=3)

    write_study(away, {"south": pd.concat([SOUTH, south(400, 4, "T", shift=-3.5)])})
    assert hoofbeat.recalibrate(study).summary["rows"] == 700
    run_here("promote", study)
    _, checks = last_checks("trial", 3)
    assert checks["Patients"]["found"].startswith(f"at least {south(400, 4, shift=-3.5)['ill'].sum()} cases")
    assert "AUC" not in checks


def test_the_gates_patients_and_the_trainings_take_no_part_and_the_gate_refuses_a_wrong_level(original, workspace):
    sites = {"north": NORTH, "south": SOUTH, "odd": south(300, 5, "O", shift=2), "kept": LATER[:800]}
    study = write_study(workspace, sites, gate={"sites": ["kept"]})
    with pytest.raises(hoofbeat.InputError, match="trained on all"):
        hoofbeat.recalibrate(study, site="north")
    assert hoofbeat.recalibrate(study).summary["recalibration"]["sites"] == ["south", "odd"]
    wrong = hoofbeat.recalibrate(study, site="odd")
    run_here("promote", study, status=3)
    right = hoofbeat.recalibrate(study, site="south")
    run_here("promote", study)

    for done in (wrong, right):
        basis, checks = last_checks("trial", done.version)
        change = np.diff([log_loss(LATER["ill"][:800], risks(one, LATER[:800])) for one in (original, done.model)])[0]
        assert basis == "the gate's patients"
        assert checks["Log loss less the champion's"]["found"].startswith(f"{change:.3f}")
        assert checks["Observed ÷ expected cases"]["passed"] == (done is right)

    # The patients who fitted the champion cannot judge it later, even under new IDs.
    write_study(workspace, sites | {"south": SOUTH.assign(id="X" + SOUTH["id"])}, gate={"sites": ["south"]})
    assert "less 300 rows that a version was trained or" in run_here("promote", study, "--model", 1, status=3)


def test_a_stated_prevalence_sets_the_level_whatever_the_samples_share_of_cases(away):
    population = south(30_000, 6, shift=-4)
    sample = population.groupby("ill").head(250)
    study = write_study(away, {"south": sample}, prevalence=float(population["ill"].mean()))
    done = hoofbeat.recalibrate(study, "sent")
    assert risks(done.model, population).mean() == pytest.approx(population["ill"].mean(), rel=0.2)
    assert done.summary["after"]["observed_over_expected"] == pytest.approx(1, abs=0.05)


def test_survey_weights_undo_the_oversampling_of_cases(away):
    sample = pd.concat([LATER[LATER["ill"] == 1].assign(w=10), LATER[LATER["ill"] == 0][::5].assign(w=50)])
    done = hoofbeat.recalibrate(write_study(away, {"south": sample}, weights="w"), "sent")
    assert risks(done.model).mean() == pytest.approx(LATER["ill"].mean(), abs=0.02)


def test_the_report_counts_patients_and_gives_the_threshold_as_the_card_does(away):
    done = hoofbeat.recalibrate(
        write_study(away, {"south": pd.concat([SOUTH.assign(age=SOUTH["age"] + n) for n in range(3)])}), "sent"
    )
    assert SOUTH["ill"].sum() < 100 < done.summary["cases"]
    assert "fewer than 100 cases" in done.report.read_text()
    assert f" to {100 * done.model.threshold:.3g}%, and flags" in done.report.read_text()


def test_too_few_patients_are_refused(away):
    with pytest.raises(hoofbeat.InputError, match="at least 20 patients"):
        hoofbeat.recalibrate(write_study(away, {"south": SOUTH[:15]}), "sent")
    assert not (away / "mlruns" / "mlflow.db").exists()


def test_an_interrupted_run_leaves_the_results_and_the_challenger_as_they_were(away, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    hoofbeat.recalibrate(write_study(away, {"south": SOUTH}), "sent")
    before = files_in(away / "results" / "trial" / "recalibration")
    monkeypatch.setattr(Run, "log_files", interrupt)
    with pytest.raises(KeyboardInterrupt):
        hoofbeat.recalibrate(write_study(away, {"south": LATER[:200]}), "sent")
    assert files_in(away / "results" / "trial" / "recalibration") == before
    assert (aliases("trial"), len(all_versions("trial"))) == ({"challenger": 1}, 1)
