"""Sampling weights, and weights for those who are lost before the horizon. All data here is simulated."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import brier_score_loss, roc_auc_score

from hoofbeat.data.follow_up import weigh_known
from hoofbeat.data.records.cohort import build_cohort
from hoofbeat.data.source import source_of
from hoofbeat.registry.holdout import set_gate_aside
from hoofbeat.study.loading import load_study
from tests.data.extracts.studies import cohort_of, read, refusal, table, write_study
from tests.data.records.work_ups import MATCHED, WorkUps

ORACLES = Path(__file__).parents[1] / "oracles"
AT_FIVE = "{column: status, positive: [1], competing: [2], time: years, horizon: 5}"


def simulate(rows=8000, seed=0, leaving=0.17, by_marker=0.0):
    """Returns the extract, and each row's true risk by five years."""
    rng = np.random.default_rng(seed)
    marker = rng.normal(size=rows)
    hazard, dying = 0.04 * np.exp(0.8 * marker), 0.04
    left = rng.exponential(1 / (leaving * np.exp(by_marker * marker)))
    times = np.array([left, rng.exponential(1 / hazard), rng.exponential(1 / dying, rows)])
    truth = hazard / (hazard + dying) * (1 - np.exp(-5 * (hazard + dying)))
    columns = {"marker": marker, "noise": rng.normal(size=rows), "status": times.argmin(0), "years": times.min(0)}
    return pd.DataFrame(columns).round(5), truth


def risk_in(cohort):
    return np.average(cohort.outcome, weights=cohort.rows["weight"])


def test_the_weights_give_the_figures_of_r(tmp_path):
    right = json.loads((ORACLES / "follow_up.json").read_text())["at_horizon"]
    rows = pd.read_csv(ORACLES / "follow_up.csv")[["time", "status", "risk"]].rename(columns={"time": "years"})
    cohort = cohort_of(tmp_path, outcome=AT_FIVE, north=rows)
    risk, weight = cohort.features.dense["risk"], cohort.rows["weight"]
    assert cohort.features.names == ["risk"]
    assert risk_in(cohort) == pytest.approx(right["observed_risk"], abs=1e-6)
    assert roc_auc_score(cohort.outcome, risk, sample_weight=weight) == pytest.approx(right["auc"], abs=1e-6)
    assert brier_score_loss(cohort.outcome, risk, sample_weight=weight) == pytest.approx(right["brier"], abs=1e-6)
    assert cohort.outcome.sum() / len(rows) == pytest.approx(right["share_diagnosed"])
    assert cohort.accounts[0].used == len(cohort) == cohort.flow[-1].rows


@pytest.mark.parametrize("by_marker", [0, -0.7, 0.7])
def test_the_risk_is_right_whoever_leaves(tmp_path, by_marker):
    rows, truth = simulate(30_000, by_marker=by_marker)
    cohort = cohort_of(tmp_path, outcome=AT_FIVE, north=rows)
    assert 0.4 < 1 - len(cohort) / len(rows) < 0.6
    assert risk_in(cohort) == pytest.approx(truth.mean(), rel=0.05)
    assert np.average(cohort.features.dense["marker"], weights=cohort.rows["weight"]) == pytest.approx(0, abs=0.05)


def test_a_training_sets_weights_owe_nothing_to_held_out_rows(tmp_path):
    rows, _ = simulate(1500, by_marker=0.7)
    cohort = cohort_of(tmp_path, outcome=AT_FIVE, north=rows)
    train = np.arange(len(cohort)) % 5 > 0
    held_out = cohort.rows["line"][~train]
    rows.loc[held_out, ["status", "years"]] = [1, 0.01]
    changed = cohort_of(tmp_path, outcome=AT_FIVE, north=rows)
    assert not np.allclose(changed.rows["weight"][train], cohort.rows["weight"][train])
    np.testing.assert_array_equal(changed.take(train).training_weights(), cohort.take(train).training_weights())
    np.testing.assert_allclose(cohort.training_weights(), cohort.rows["weight"])


def test_each_site_has_its_own_losses(tmp_path):
    (north, _), (south, truth) = simulate(leaving=0.01), simulate(seed=1, leaving=0.3)
    alone = cohort_of(tmp_path, outcome=AT_FIVE, north=north)
    both = cohort_of(tmp_path, "external: [south]", outcome=AT_FIVE, north=north, south=south)
    np.testing.assert_array_equal(both.take(both.positions("development")).rows["weight"], alone.rows["weight"])
    assert risk_in(both.take(both.positions("external"))) == pytest.approx(truth.mean(), rel=0.08)


def test_too_few_followed_is_refused(tmp_path):
    assert "Too few patients are followed" in refusal(tmp_path, outcome=AT_FIVE, north=simulate(500, leaving=0.8)[0])


def test_a_blank_time_is_refused_until_the_study_leaves_it_out(tmp_path):
    rows, _ = simulate(500)
    rows.loc[3, "years"] = np.nan
    assert "row 5 of north.csv" in refusal(tmp_path, outcome=AT_FIVE, north=rows)
    assert 3 not in cohort_of(tmp_path, "include: {years: {min: 0}}", outcome=AT_FIVE, north=rows).rows["line"].values


def test_a_site_whose_times_are_in_days_is_refused(tmp_path):
    north, south = simulate(500)[0], simulate(500, seed=1)[0]
    message = refusal(tmp_path, outcome=AT_FIVE, north=north, south=south.assign(years=south["years"] * 365))
    assert "Site south" in message
    assert "the horizon's unit" in message


def test_new_rows_keep_the_lost_for_drift_and_judge_the_others(tmp_path):
    (rows, truth), path = simulate(), tmp_path / "north.csv"
    study = load_study(write_study(tmp_path, outcome=AT_FIVE, north=rows))
    trained, rules = read(tmp_path, outcome=AT_FIVE, north=rows)
    batch, _ = source_of(study).read_file(rules, path, None)
    cohort, judged = weigh_known(batch.cohort, study, batch.has_outcome)
    assert len(cohort) == len(truth)
    np.testing.assert_allclose(cohort.rows["weight"][judged], trained.rows["weight"])
    recent = replace(batch.cohort, rows=batch.cohort.rows.assign(lost=batch.cohort.outcome == 0, follow_up=0.2))
    assert not weigh_known(recent, study, batch.has_outcome)[1].any()


def test_sampling_weights_are_no_predictor_and_a_zero_leaves_the_row_out(tmp_path):
    cohort = cohort_of(tmp_path, "weights: wt", north=table(wt=[0, 1.5, 20]))
    assert cohort.features.names == ["age"]
    assert cohort.rows["weight"].tolist() == [1.5, 20] * 20
    assert cohort.accounts[0].left_out["the weight is 0"] == 20


@pytest.mark.parametrize("fault", [-1, None, "heavy"])
def test_a_weight_that_is_none_is_refused(tmp_path, fault):
    assert "blank, negative or no number in row 2 " in refusal(
        tmp_path, "weights: wt", north=table(wt=[fault] + [2] * 59)
    )


def test_sampling_weights_and_losses_multiply(tmp_path):
    rows, truth = simulate(40_000)
    chance = expit(2 * rows["marker"]).clip(0.1)
    sample = rows.assign(wt=1 / chance)[np.random.default_rng(1).random(len(rows)) < chance]
    assert risk_in(cohort_of(tmp_path, "weights: wt", outcome=AT_FIVE, north=sample)) == pytest.approx(
        truth.mean(), rel=0.05
    )


def records_study(folder, keys="", ends=True, entries=1, seed=0):
    """Ten thousand people, of whom 0.3 a year leave. The records stop at the end of 2021."""
    rng, count, day = np.random.default_rng(seed), 10_000, pd.Timedelta(days=1)
    start = pd.Timestamp("2018-01-01") + rng.integers(0, entries, count) * day
    left, diagnosed, died = (
        start + np.ceil(rng.exponential(365.25 / rate, count).clip(max=2e4)) * day for rate in (0.3, 0.1, 0.05)
    )
    end = np.minimum(left if ends else died, pd.Timestamp("2021-12-31").to_datetime64())
    people = pd.DataFrame({"id": range(count), "age": rng.integers(20, 80, count), "start": start, "end": end})
    people.assign(death=pd.Series(died).where(died <= end)).to_csv(folder / "people.csv", index=False)
    found = pd.DataFrame({"id": range(count), "day": diagnosed, "code": "X"})[diagnosed <= np.minimum(end, died)]
    found.to_csv(folder / "dx.csv", index=False)
    (folder / "study.yaml").write_text(f"""
name: followed
people: {{path: people.csv, patient: id, age: age, start: start, death: death, {"end: end," * ends} {keys}}}
events: {{dx: {{path: dx.csv, patient: id, date: day, code: code, features: []}}}}
cases: {{of: {{dx: [X]}}}}
index: {{landmark: 0d}}
horizon: 2y
""")
    return source_of(load_study(folder / "study.yaml")).cohort(folder / "suite.json", quick=True)[0]


def incidence(rate, competing, years=2):
    return rate / (rate + competing) * (1 - np.exp(-years * (rate + competing)))


@pytest.mark.parametrize("how", [{}, {"ends": False, "entries": 1400}], ids=["people leave", "the records end"])
def test_records_give_the_risk_with_death_competing(tmp_path, monkeypatch, how):
    monkeypatch.chdir(tmp_path)
    cohort = records_study(tmp_path, **how)
    assert len(cohort) < 6500
    assert cohort.accounts[0].used == len(cohort)
    assert risk_in(cohort) == pytest.approx(incidence(0.1, 0.05), rel=0.06)


def test_a_code_may_say_who_is_lost(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    records_study(tmp_path)
    people, dx = pd.read_csv("people.csv"), pd.read_csv("dx.csv")
    leaves = (people["end"] < "2020") & people["death"].isna()
    has_code = np.random.default_rng(1).random(len(people)) < np.where(leaves, 0.6, 0.2)
    earlier = pd.DataFrame({"id": people["id"][has_code], "day": "2017-06-01", "code": "student"})
    pd.concat([dx, earlier]).to_csv("dx.csv", index=False)
    Path("study.yaml").write_text(Path("study.yaml").read_text().replace("features: []", "features: [presence]"))
    cohort = source_of(load_study(Path("study.yaml"))).cohort(tmp_path / "other.json", quick=True)[0]
    share = np.average(cohort.features.to_frame()["dx:student"], weights=cohort.rows["weight"])
    assert share == pytest.approx(has_code.mean(), abs=0.03)


def test_the_gates_lost_controls_stay_with_their_sets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = WorkUps(2000, leaving=0.1).study(**MATCHED, gate={"fraction": 0.3})
    everyone = set_gate_aside(set_gate_aside(build_cohort(study)[0], study).entrants(), study).rows
    assert (everyone["lost"] & (everyone["role"] == "gate")).any()
    assert (
        everyone["role"].tolist() == set_gate_aside(build_cohort(study, keep_lost=True)[0], study).rows["role"].tolist()
    )


def test_a_discharge_competes_and_loses_no_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cohort = records_study(tmp_path, "end_is: discharge")
    assert len(cohort) == 10_000
    assert risk_in(cohort) == pytest.approx(incidence(0.1, 0.35), rel=0.06)


@pytest.mark.parametrize("ends_at_last_visit", [True, False])
def test_a_last_visit_is_told_from_a_real_end(tmp_path, monkeypatch, ends_at_last_visit):
    """People come once a year on average. Either way, most periods end in the year before the extract."""
    monkeypatch.chdir(tmp_path)
    rng, count, days = np.random.default_rng(0), 10_000, 8 * 365
    times = rng.uniform(0, days, (count, 8))
    visits = pd.DataFrame({"id": np.arange(count).repeat(8), "day": times.ravel(), "code": "visit"})
    found = pd.DataFrame({"id": range(count), "day": rng.exponential(365 / 0.08, count), "code": "X"})
    records = pd.concat([visits, found]).query("day < @days")
    end = records.groupby("id")["day"].max() if ends_at_last_visit else pd.Series(days - rng.exponential(200, count))
    end = end.clip(upper=days - 1) if ends_at_last_visit else end.where(end.index % 5 > 0, days)
    records = records[records["day"].to_numpy() <= end[records["id"]].to_numpy()]

    def dated(day):
        return pd.Timestamp("2012-01-04") + pd.to_timedelta(day.astype(int), "D")

    people = pd.DataFrame({"id": range(count), "age": rng.integers(20, 80, count), "start": "2012-01-04"})
    people.assign(end=dated(end)).to_csv("people.csv", index=False)
    records.assign(day=dated(records["day"])).to_csv("dx.csv", index=False)
    Path("study.yaml").write_text("""
name: followed
people: {path: people.csv, patient: id, age: age, start: start, end: end}
events: {dx: {path: dx.csv, patient: id, date: day, code: code, features: []}}
cases: {of: {dx: [X]}}
index: latest
horizon: 1y
""")
    cohort = source_of(load_study(Path("study.yaml"))).cohort(tmp_path / "suite.json", quick=True)[0]
    assert any("last visit" in note.text for note in cohort.notes) == ends_at_last_visit
    assert risk_in(cohort) == pytest.approx(incidence(0.08, 0, years=1), rel=0.15)


def test_codes_get_their_words_and_a_file_may_use_them(tmp_path):
    keys = "variables: {sex: {words: {0: Female, 1.0: Male}}, ECG: {type: category, words: {LVH: LV hypertrophy}}}\n"
    north, south = (
        table(sex=[0, 1], ECG=["LVH", "normal", "normal"]),
        table(seed=1, sex=["female", "MALE"], ECG=["LV hypertrophy", "normal", "normal"]),
    )
    cohort = cohort_of(tmp_path, keys + "external: [south]", north=north, south=south)
    _, sex, ecg = cohort.variables
    assert (sex.word_for(1.0), ecg.word_for("lvh"), ecg.word_for("normal")) == ("Male", "LV hypertrophy", "normal")
    assert cohort.features.dense["sex"].tolist() == [0, 1] * 60
    assert cohort.features.dense["ECG"].tolist() == ["lvh", "normal", "normal"] * 40
