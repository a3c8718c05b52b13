"""The list that a clinician gets."""

import stat
from datetime import date
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest

from hoofbeat.data.records.cohort import build_cohort
from hoofbeat.model.screening import screen
from hoofbeat.registry import store
from hoofbeat.report.card import write_card
from hoofbeat.report.card_figures import card_figures
from tests.data.records.studies import PEOPLE, source, table_of, write_study
from tests.data.records.work_ups import MATCHED, WorkUps
from tests.model.hospital import fit, register, run, workspace

LABELS = {"drug0": '=HYPERLINK("x") <b>', "drug1": "Second drug", "referral": "Referral", "scan": "Scan"}
DESIGN = MATCHED | {"source": {"label": "label"}}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    world = WorkUps(4000, leaving=0.02)
    world.records["label"] = world.records["code"].map(LABELS)
    with workspace(tmp_path_factory.mktemp("workspace")):
        register(study := world.study("2011", **DESIGN), *fit(study))
        yield world


def listed(capsys, day, *options):
    status, printed = run(capsys, "predict", "study.yaml", "--as-of", day, "--out", "list.csv", *options)
    assert status == 0, printed
    return pd.read_csv("list.csv", dtype={"patient": str}).set_index("patient")


def test_reasons_say_what_how_often_and_when_last_and_stay_text(world, capsys):
    ranking = listed(capsys, "2010-01-01").query("listed")
    assert len(ranking) == 100
    assert stat.S_IMODE(Path("list.csv").stat().st_mode) == 0o600
    records = world.records[world.records["day"].between("2008-01-02", "2009-12-31")]
    seen = records[records["code"] == "drug1"].groupby("id")["day"].agg(["size", "max"]).query("size > 1")
    for patient in (takers := ranking.index.intersection(seen.index)):
        count, last = seen.loc[patient]
        expected = f"Second drug [records:drug1]: {count} records in 2 years, last on {last:%Y-%m-%d}"
        assert expected in ranking.loc[patient, "reasons"]
    assert len(takers) > 30
    assert ranking["reasons"].str.startswith("'=HYPERLINK").any()
    assert not ranking["reasons"].str.startswith("=").any()


def test_new_is_who_was_not_on_the_last_earlier_list(world, capsys):
    first = listed(capsys, "2005-01-01", "--top", "50", "--no-reasons")
    assert first["new"].equals(first["listed"])
    for _ in range(2):
        second = listed(capsys, "2005-07-01", "--top", "50", "--no-reasons")
        assert set(second.index[second["new"]]) == set(second.index[:50]) - set(first.index[:50])
    assert 0 < second["new"].sum() < 50


def test_on_the_morning_after_an_extract_all_who_had_not_left_are_screened(world, capsys):
    stayed = set(world.people["id"][world.people["left"] >= "2010-12-31"])
    assert set(listed(capsys, "2011-01-01").index) == stayed - set(world.diagnosed[world.diagnosed < "2011"].index)
    assert run(capsys, "predict", "study.yaml", "--as-of", "2012-01-01", "--out", "list.csv")[0] == 2


def test_one_patient_has_one_risk(world, capsys):
    ranking = listed(capsys, "2009-01-01", "--no-reasons")
    table = table_of(build_cohort(world.study("2011", index="2009-01-01", horizon="1y"), keep_lost=True)[0])
    registered = store.open_client().get_model_version("test", "1").source
    risks = mlflow.pyfunc.load_model(registered).predict(table.assign(sex=table["sex"].astype(str).str[0].str.upper()))
    assert risks["risk"].to_numpy() == pytest.approx(ranking.loc[table.index, "risk"].to_numpy())


def test_a_model_of_elapsed_times_scores_and_is_monitored(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    random, ids = np.random.default_rng(0), np.arange(900)
    lactate = random.lognormal(0.5, 0.5, 900).round(1)
    ill = random.random(900) < lactate / 10
    files = {
        "people.csv": pd.DataFrame({"id": ids, "age": 60, "out": random.integers(100, 120, 900)}),
        "labs.csv": pd.DataFrame({"id": ids, "day": 5, "code": "lactate", "value": lactate, "unit": "mmol/L"}),
        "dx.csv": pd.DataFrame({"id": ids[ill], "day": random.integers(25, 90, ill.sum()), "code": "sepsis"}),
    }
    design = {
        "elapsed": "hours",
        "people": {"path": "people.csv", "patient": "id", "age": "age", "end": "out"},
        "events": {"labs": source("labs.csv", value="value", unit="unit", features="last"), "dx": source("dx.csv")},
        "cases": {"of": {"dx": "sepsis"}},
        "index": "24h",
        "horizon": "3d",
        "learners": ["logistic"],
    }
    study = write_study({name: table[table["id"] < 600] for name, table in files.items()}, **design)
    register(study, *fit(study))
    assert "trained on all of these people" in run(capsys, "monitor", "study.yaml")[1]
    write_study(files, **design)
    assert "Compared 300 rows" in run(capsys, "monitor", "study.yaml")[1]

    assert run(capsys, "predict", "study.yaml", "--out", "list.csv")[0] == 0
    ranking = pd.read_csv("list.csv")
    assert len(ranking) == 900
    assert f"last {lactate[ranking['patient'][0]]:g} mmol/L, 1 result, at hour 5" in ranking["reasons"][0]
    later, to_come = listed(capsys, "60h"), (files["dx.csv"]["day"] >= 60).sum()
    assert later["risk"].sum() == pytest.approx(to_come, rel=0.2)
    assert "own clock" in run(capsys, "predict", "study.yaml", "--as-of", "2020-01-01", "--out", "list.csv")[1]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [({}, "Acromegalia (a record of disease in records within"), ({"label": "acromegaly"}, "acromegaly within")],
)
def test_the_studys_label_for_the_outcome_is_used_alone(tmp_path, keys, expected):
    world = WorkUps(600)
    world.records["label"] = world.records["code"].map({"disease": "Acromegalia"})
    with workspace(tmp_path):
        model, _ = fit(world.study("2011", **DESIGN | {"cases": {"of": {"records": "disease"}} | keys}))
    assert model.outcome.startswith(expected)


def test_a_list_of_stays_names_the_person_as_the_cohort_does(tmp_path):
    stays = pd.DataFrame({"id": range(300), "born": "1960-01-01", "sex": "F", "who": np.arange(300) // 3 + 1000})
    ill = pd.DataFrame({"id": range(0, 300, 4), "day": "2019-06-01", "code": "ill"})
    signs = pd.DataFrame({"id": range(0, 300, 2), "day": "2018-06-01", "code": "sign"})
    design = {"events": {"dx": source("dx.csv")}, "cases": {"of": {"dx": "ill"}}, "learners": ["logistic"]}
    design |= {"index": "2019-01-01", "horizon": "1y", "people": PEOPLE | {"person": "who"}}
    with workspace(tmp_path):
        study = write_study({"people.csv": stays, "dx.csv": pd.concat([ill, signs])}, **design)
        ranking = screen(fit(study)[0], study, date(2019, 1, 1)).ranking
    assert len(ranking) == 300
    assert (ranking["patient"].astype(int) == ranking["stay"].astype(int) // 3 + 1000).all()


def test_a_matched_models_card_counts_people_and_not_matched_sets(tmp_path):
    with workspace(tmp_path):
        model, cohort = fit(WorkUps(2000).study("2011", **MATCHED))
        write_card(model, 1, card_figures({}), Path("card.html"))
    people = cohort.rows["patient"].nunique()
    assert people > 2 * cohort.rows["matched_set"].nunique()
    assert f"like the {people:,} that it was developed on" in (tmp_path / "card.html").read_text()
