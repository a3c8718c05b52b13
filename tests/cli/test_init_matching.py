"""`init` with a second hospital's file, which has the same simulated patients under other names, units and codes."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import hoofbeat
from hoofbeat.cli.init import init
from hoofbeat.data.extracts.cohort import read_extracts
from hoofbeat.data.extracts.matching import pairing
from hoofbeat.data.extracts.matching.codes import translate
from hoofbeat.data.extracts.matching.described import Described
from hoofbeat.data.extracts.matching.entry import offered_columns
from hoofbeat.data.extracts.matching.pairing import pair_up
from hoofbeat.data.harmonising.columns import Columns
from hoofbeat.errors import InputError
from hoofbeat.model.contract import Contract
from hoofbeat.model.local_study import draft_local_study
from hoofbeat.study.loading import load_study
from tests.flows.studies import write_study


def at_home(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.integers(20, 90, 200),
            "sex": rng.choice([0, 1], 200, p=[0.3, 0.7]),
            "creatinine (mg/dL)": rng.lognormal(0, 0.25, 200).round(2),
            "haemoglobin (g/dL)": rng.normal(13, 1.5, 200).round(1),
            "previous_stroke": rng.choice([0, 1], 200, p=[0.8, 0.2]),
            "grip": rng.normal(30, 5, 200).round(),
        }
    )
    return table.assign(ill=(rng.random(200) < expit((table["age"] - 60) / 15 + table["sex"] - 1)).astype(int))


def abroad(table):
    return pd.DataFrame(
        {
            "Alter": table["age"],
            "Gender": table["sex"].map({1: 1, 0: 2}),
            "Crea": table["creatinine (mg/dL)"] * 88.4,
            "hb level (g/L)": table["haemoglobin (g/dL)"] * 10,
            "Stroke: prev. #": table["previous_stroke"].map({0: "No", 1: "Yes"}),
            "ward": np.resize(["a", "b", "c"], len(table)),
            "Diagnosis": table["ill"].map({0: "no", 1: "yes"}),
        }
    )


def confirm():
    Path("study.yaml").write_text(Path("study.yaml").read_text().replace("CONFIRM ", ""))


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    study = write_study(home, {"home": at_home(0)}, patient=None, selectors=["all"], include={"age": {"min": 25}})
    hoofbeat.train(study, workspace=home, jobs=1)
    return hoofbeat.export(study, home / "model", "challenger", workspace=home).folder


def test_a_confirmed_draft_gives_the_figures_of_a_file_written_as_at_home(exported, capsys):
    abroad(at_home(1)).to_csv("data.csv", index=False)
    init([Path("data.csv")], model=exported, site=["away"])
    assert "1 not found (grip)" in capsys.readouterr().out
    with pytest.raises(InputError, match="guesses to confirm: line"):
        hoofbeat.validate("study.yaml", exported)
    assert "CONFIRM Gender: {1: 1, 2: 0}" in Path("study.yaml").read_text()
    confirm()
    plain = {"name": "plain", "extracts": {"table": at_home(1).drop(columns="grip"), "site": "away"}, "outcome": "ill"}
    found, expected = (
        hoofbeat.validate(study, exported).summary["external"]["away"]
        for study in ("study.yaml", plain | {"include": {"age": {"min": 25}}})
    )
    assert (found["rows"], found["brier"]) == (expected["rows"], pytest.approx(expected["brier"], abs=1e-4))


def test_a_column_with_an_inputs_name_is_not_taken_on_trust(exported):
    table = at_home(1).assign(previous_stroke=np.linspace(0, 40, 200), grip=lambda own: own["grip"] * 10)
    table.to_csv("data.csv", index=False)
    init([Path("data.csv")], model=exported)
    guesses = {line.split()[1] for line in Path("study.yaml").read_text().splitlines() if line.strip()[:7] == "CONFIRM"}
    assert guesses == {"sex:", "previous_stroke:", "grip:"}


def test_several_files_are_lined_up_with_the_first():
    at_home(0).to_csv("home.csv", index=False)
    abroad(at_home(1)).to_csv("away.csv", index=False)
    init([Path("away.csv"), Path("home.csv")], "ill", external=["away"])
    confirm()
    cohort, _ = read_extracts(load_study("study.yaml"))
    away, expected = cohort.take(cohort.positions("external")), at_home(1)
    assert away.outcome.tolist() == expected.pop("ill").tolist()
    del expected["grip"]
    np.testing.assert_allclose(away.features.dense[expected.columns], expected, rtol=1e-3)


def test_files_written_alike_need_no_confirming():
    for seed in range(3):
        at_home(seed).to_csv(f"{seed}.csv", index=False)
    init(sorted(Path().glob("*.csv")), "ill")
    assert len(read_extracts(load_study("study.yaml"))[0]) == 600


def test_an_outcome_that_is_not_found_is_asked_for_in_a_file_that_exists(capsys):
    at_home(0).to_csv("home.csv", index=False)
    at_home(1).rename(columns={"ill": "q7"}).iloc[:, ::-1].to_csv("away.csv", index=False)
    init([Path("home.csv"), Path("away.csv")], "ill")
    assert "No column of away.csv" in capsys.readouterr().out
    Path("study.yaml").write_text(Path("study.yaml").read_text().replace("CONFIRM COLUMN", "q7"))
    assert len(read_extracts(load_study("study.yaml"))[0]) == 400


@pytest.mark.parametrize(
    ("known", "offered"),
    [
        ("crp_day1", "crp_day3"),
        ("lactate_max", "lactate_min"),
        ("sodium", "urine sodium"),
        ("AST/ALT", "ALT/AST"),
        ("ALT", "ALP"),
        ("smoker", "nonsmoker"),
        ("hypertension", "hypotension"),
        ("age", "age at onset"),
    ],
)
def test_a_like_name_is_never_applied(known, offered):
    ours, theirs = (Columns(pd.DataFrame({name: np.linspace(100, 150, 60)})) for name in (known, offered))
    assert not any(pair.is_sure for pair in pair_up(offered_columns(ours, []), theirs, offered_columns(theirs, [])))


@pytest.mark.parametrize(
    ("name", "known", "own", "codes", "is_sure"),
    [
        ("sex", "0 1 1", "M M F", {"m": "1", "f": "0"}, False),
        ("sex", "male female", "M F", {"m": "male", "f": "female"}, False),
        ("sex", "male female", "man woman", {"man": "male", "woman": "female"}, True),
        ("sex", "0 1 1", "0 1 1", {"0": "0", "1": "1"}, False),
        ("fever", "0 0 1", "ja nein", {"ja": "1", "nein": "0"}, True),
        ("fever", "0 0 1", "0 1 1", {"0": "0", "1": "1"}, True),
        ("fever", "0 0 1", "1 1 2", {"1": "0", "2": "1"}, False),
        ("fever", "0 0 1", "0 0 1 9", {"0": "0", "1": "1", "9": "?"}, False),
        ("grade", "0 1 2", "1 2 3", {"1": "0", "2": "1", "3": "2"}, False),
        (
            "smoking",
            "never former current",
            "curr nev form",
            {"curr": "current", "nev": "never", "form": "former"},
            False,
        ),
    ],
)
def test_codes(name, known, own, codes, is_sure):
    wanted, column = (Described.of_column(Columns(pd.DataFrame({name: v.split() * 20})).all[0]) for v in (known, own))
    found = translate(wanted, column, trusts_same_codes=False)
    assert (found.codes, found.doubt is None) == (codes, is_sure)


def test_a_model_of_dated_records_gives_its_design_and_guesses_at_the_tables():
    contract = Contract.load(Path(__file__).parents[1] / "model/saved/format-2/records/contract.json")
    rules, ids = contract.rules, [f"p{number}" for number in range(30)]
    pd.DataFrame({"patient_id": ids, "date_of_birth": "1960-01-01", "gender": "F"}).to_csv("patients.csv", index=False)
    for source in rules.sources:
        pd.DataFrame({"patient_id": ids, "visit_date": "2020-01-01", "code": "A1"}).to_csv(f"{source}.csv", index=False)
    Path("study.yaml").write_text(draft_local_study(contract, [Path()], None, Path.cwd(), "away", [], []).text)
    confirm()
    design = load_study("study.yaml").data
    assert (design.people.path[0].name, design.people.birth, design.cases) == (
        "patients.csv",
        "date_of_birth",
        rules.cases,
    )
    for name, source in rules.sources.items():
        own = design.events[name]
        assert (own.path[0].stem, own.date, own.code) == (name, "visit_date", ("code",))
        assert (own.window, own.gap, own.system, own.levels) == (
            source.window,
            source.gap,
            source.system,
            source.levels,
        )


def test_two_columns_that_could_be_one_variable_are_offered():
    values = np.linspace(60, 120, 60)
    ours, theirs = (
        Columns(pd.DataFrame({"creatinine": values})),
        Columns(pd.DataFrame({"Crea": values, "creat": values})),
    )
    (pair,) = pair_up(offered_columns(ours, []), theirs, offered_columns(theirs, []))
    assert (pair.is_sure, {pair.column.name, pair.second}) == (False, {"Crea", "creat"})


def test_hundreds_of_renamed_columns_are_matched_without_judging_every_pair(monkeypatch):
    rng, judge, judged = np.random.default_rng(0), pairing._judged, []
    monkeypatch.setattr(pairing, "_MOST_PAIRS", 0)
    monkeypatch.setattr(pairing, "_judged", lambda *pair: judged.append(1) or judge(*pair))
    words = [["".join(rng.choice(list("abcdefghiklmnoprstu"), 8)) for _ in range(2)] for _ in range(200)]
    renamed = {f"{first} {second}": f"{second}_{first[:4]}" for first, second in words}
    table = pd.DataFrame(rng.normal(50, 10, (60, 200)).round(), columns=list(renamed))
    ours, theirs = Columns(table), Columns(table.rename(columns=renamed).iloc[:, ::-1])
    pairs = pair_up(offered_columns(ours, []), theirs, offered_columns(theirs, []))
    assert {pair.wanted.name: pair.column.name for pair in pairs} == renamed
    assert len(judged) == 20 * 200


@pytest.mark.parametrize(
    ("known", "offered", "factor"),
    [
        ("BUN (mg/dL)", "Urea (mmol/L)", 0.357),
        ("BUN (mg/dL)", "Urea (mg/dL)", 2.144),
        ("BUN (mg/dL)", "Harnstoff", 2.144),
        ("urea (mmol/L)", "BUN (mg/dL)", 2.801),
        ("urea (mg/dL)", "urea nitrogen (mg/dL)", 0.4664),
        ("CRP (mg/L)", "hsCRP (mg/dL)", 0.1),
        ("total CO2 (mmol/L)", "HCO3 (mEq/L)", 1),
    ],
)
def test_an_analyte_that_stands_in_is_offered_and_converted(known, offered, factor):
    values = np.random.default_rng(0).lognormal(2.7, 0.15, 200)
    at_home(0).assign(**{known: values}).to_csv("home.csv", index=False)
    at_home(1).assign(**{offered: values * factor}).to_csv("away.csv", index=False)
    init([Path("away.csv"), Path("home.csv")], "ill", external=["away"])
    assert f"CONFIRM {offered}: {known.split(' (')[0]}" in Path("study.yaml").read_text().replace('"', "")
    confirm()
    cohort, _ = read_extracts(load_study("study.yaml"))
    both = cohort.features.dense.iloc[:, -1].to_numpy()
    assert both[cohort.positions("external")] == pytest.approx(both[cohort.positions("development")], rel=1e-3)


def test_a_wide_table_of_results_gives_the_figures_of_one_written_as_at_home():
    def write_records(folder, seed, header, factor=1.0):
        rng, ids = np.random.default_rng(seed), [f"{seed}-{number}" for number in range(200)]
        nitrogen, sodium = rng.lognormal(2.7, 0.3, 200).round(1), rng.normal(140, 3, 200).round()
        ill = np.array(ids)[rng.random(200) < expit((nitrogen - 18) / 3)]
        tables = {
            "people": {"patient_id": ids, "date_of_birth": "1960-01-01", "gender": rng.choice(["F", "M"], 200)},
            "dx": {"patient_id": ill, "date": ["2019-06-01"] * (len(ill) - 1) + ["2020-02-01"], "code": "N18"},
            "labs": {"patient_id": ids, "date": "2018-06-01", header: nitrogen * factor, "sodium (mmol/L)": sodium},
        }
        Path(folder).mkdir()
        for name, columns in tables.items():
            pd.DataFrame(columns).to_csv(f"{folder}/{name}.csv", index=False)
        dated = {"patient": "patient_id", "date": "date"}
        return {
            "name": folder,
            "people": {
                "path": f"{folder}/people.csv",
                "patient": "patient_id",
                "birth": "date_of_birth",
                "sex": "gender",
            },
            "events": {
                "dx": dated | {"path": f"{folder}/dx.csv", "code": "code", "features": []},
                "labs": dated
                | {"path": f"{folder}/labs.csv", "values": [header, "sodium (mmol/L)"], "features": "last"},
            },
            "cases": {"of": {"dx": "N18"}},
            "index": "2019-01-01",
            "horizon": "1y",
            "learners": ["logistic"],
        }

    hoofbeat.train(home := write_records("home", 0, "BUN (mg/dL)"), effort="quick", jobs=1)
    model = hoofbeat.export(home, "model", "challenger").folder
    write_records("away", 1, "Urea (mg/dL)", 2.144)
    init([Path("away")], model=model)
    confirm()
    found, expected = (
        hoofbeat.validate(study, model).summary["external"].popitem()[1]
        for study in ("study.yaml", write_records("plain", 1, "BUN (mg/dL)"))
    )
    assert found["brier"] == pytest.approx(expected["brier"], abs=1e-4)
