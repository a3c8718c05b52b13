"""A model that was sent to another hospital, on that hospital's own study."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

import hoofbeat
from hoofbeat.flows.loading import model_for_files
from hoofbeat.flows.unseen import unseen_rows
from hoofbeat.model.local_study import draft_local_study
from hoofbeat.model.screening import screen
from hoofbeat.study.loading import load_study
from hoofbeat.workspace import use_workspace
from tests.flows.studies import files_in, run_here
from tests.model.hospital import CREATININE_FACTOR, STUDY, fit, register, simulate, write_study
from tests.model.hospital import workspace as working_in


def planted(seed, mark):
    """With marked IDs, names, an extreme value, a rare category and a column that the model does not use."""
    table = simulate(400, seed)
    table["id"] = [f"ZQX{mark}{row:04}" for row in range(len(table))]
    table["remark"] = [f"ZQX seen on round {row}" for row in range(len(table))]
    table.loc[7, "creatinine"] = float(f"{mark}87.6543")
    table.loc[8:9, "ward"] = "ZQX isolation"
    table.loc[10, "albumin"] = float(f"{mark}8765.43")  # impossible
    return table


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with working_in(tmp_path_factory.mktemp("ZQX-home")) as folder:
        keys = {"exclude": {"id": ["ZQX30001"], "age": {"min": 987.6543, "max": 987.6543}}, "ignore": ["ZQX nurse"]}
        study = write_study(planted(0, mark=3).assign(**{"ZQX nurse": 1}), include={"age": {"min": 30}}, **keys)
        register(study, *fit(study))
        hoofbeat.export("study.yaml", "sent")
    return folder


@pytest.fixture(scope="module")
def model(home):
    return hoofbeat.load_model(home / "sent")


def south(table, **keys):
    return {"name": "south", "extracts": {"table": table, "site": "south"}, "outcome": STUDY["outcome"]} | keys


@pytest.fixture
def rows_of(model, tmp_path):
    def read(table, **keys):
        with use_workspace(tmp_path):
            return unseen_rows(load_study(south(table, **keys)), model)

    return read


def text_in(folder):
    """Arrays are unpacked, and their numbers written out."""
    texts = [f"{name} {content.decode(errors='ignore')}" for name, content in files_in(folder).items()]
    for file in folder.rglob("*.npz"):
        with np.load(file) as arrays:
            texts += [str(array.tobytes() if array.dtype == np.uint8 else array.tolist()) for array in arrays.values()]
    return " ".join(text for text in texts if not text.startswith("drift/evidently")).casefold()


def test_planted_ids_and_values_are_in_nothing_that_travels_either_way(home, tmp_path):
    table = planted(1, mark=4)
    study = south(table, patient="id", exclude={"id": ["ZQX40001"]}, subgroups=["ward", "age"])
    validated = hoofbeat.validate(study, home / "sent", out=tmp_path / "back", workspace=tmp_path / "ZQX-south")
    marks = ("zqx seen", "zqx3", "zqx4", "zqx isolation", "zqx nurse", "zqx-", "87.654", "8765.4")
    assert all(mark in (home / "north.csv").read_text().casefold() for mark in ("zqx3", "zqx isolation", "87.654"))
    for folder in (home / "sent", tmp_path / "back"):
        text = text_in(folder)
        assert [mark for mark in marks if mark in text] == []
    assert max(map(len, validated.tables.values())) < len(table)
    assert not list((tmp_path / "back").rglob("*patients*"))
    assert not (tmp_path / "ZQX-south").exists()  # no registry, and no drafted expectations
    assert {"performance", "threshold", "decision_curve", "subgroups", "drift", "sample_size"} <= set(validated.tables)
    assert "plain logistic regression" in validated.summary["external"]["south"]["baselines"]


def test_a_site_may_lack_an_input_and_name_the_outcome_otherwise(model, tmp_path):
    table = simulate(300, seed=1).query("age >= 30").drop(columns="albumin")
    theirs = table.assign(sick=(table["diagnosis"] == "ill").astype(int)).drop(columns="diagnosis")
    validated = hoofbeat.validate(
        south(theirs, outcome="sick", variables=STUDY["variables"]), model, workspace=tmp_path
    )
    site = validated.summary["external"]["south"]
    assert site["auc"] == pytest.approx(roc_auc_score(theirs["sick"], model.predict(table)["risk"]))
    assert site["absent"] == ["albumin"]
    assert len([note for note in validated.notes if note.variable == "albumin"]) == 1
    assert any("“diagnosis = ill”" in note.text and "“sick”" in note.text for note in validated.notes)
    assert not [note for note in validated.notes if "development" in note.text]


def test_what_would_stop_a_training_does_not(rows_of):
    table = simulate(40, seed=1)
    table = table[(table["diagnosis"] == "well") | ((table["diagnosis"] == "ill").cumsum() <= 2)]
    table = table.assign(discharge_code=table["diagnosis"], other_lab=[-99, -99, -99, *range(len(table) - 3)])
    keys = {"external": ["south"], "predictors": ["absent"], "ignore": ["absent too"], "folds": "fold"}
    assert len(rows_of(table, **keys)) == len(table)
    controls = table[table["diagnosis"] == "well"]
    assert len(rows_of(controls, outcome=STUDY["outcome"] | {"negative": ["well"]})) == len(controls)


def test_the_studys_own_units_codes_for_missing_and_derived_inputs_are_applied(model, rows_of):
    table = simulate(100, seed=1)
    theirs = table.drop(columns="age").assign(albumin=(table["albumin"] / 10).fillna(99), began=100 - table["age"])
    keys = {
        "variables": {"albumin": {"unit": "g/dL", "missing": 99}},
        "derive": {"age": {"difference": ["began", "y"]}},
    }
    risk = model.risk(rows_of(theirs.assign(y=100), **keys).features)
    assert risk == pytest.approx(model.predict(table)["risk"])


def test_an_ignored_input_counts_as_not_known(model, rows_of):
    table = simulate(100, seed=1)
    risk = model.risk(rows_of(table, ignore=["creatinine"]).features)
    assert risk == pytest.approx(model.predict(table.drop(columns="creatinine"))["risk"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.assign(creatinine=table["creatinine"] / 88.4), "creatinine"),
        (lambda table: table.assign(smoker=table["smoker"] + 1), "recode"),
        (lambda table: table.assign(smoker=(table["diagnosis"] == "ill").astype(int)), "known only after"),
        (lambda table: table.assign(diagnosis=table["diagnosis"].replace("ill", "sick")), "no cases"),
        (lambda table: table[["diagnosis"]].assign(other=table["age"]), "none of the model's inputs"),
    ],
)
def test_what_would_give_wrong_figures_is_refused(rows_of, change, message):
    with pytest.raises(hoofbeat.InputError, match=message) as refused:
        rows_of(change(simulate(300, seed=1)))
    assert "expectations" not in str(refused.value)


def test_a_model_that_found_no_useful_input_is_validated_as_a_constant(tmp_path):
    with working_in(tmp_path):
        noise = simulate(200, seed=0).assign(rare=np.arange(200) < 2)
        study = write_study(noise[["id", "rare", "diagnosis"]], variables={}, recipe="equation", learners=None)
        model, cohort = fit(study)
        assert not model.contract.inputs
        register(study, model, cohort)
        hoofbeat.export("study.yaml", "sent")
        table = simulate(100, seed=1)
        found = hoofbeat.validate(south(table), "sent").summary["external"]["south"]
    assert found["auc"] == 0.5
    risk = np.full(100, (noise["diagnosis"] == "ill").mean())
    assert found["brier"] == pytest.approx(brier_score_loss(table["diagnosis"] == "ill", risk), abs=1e-3)


def test_patients_outside_the_models_population_get_a_warning(rows_of):
    table = simulate(100, seed=1).assign(age=lambda table: table["age"].clip(lower=30).mask(table.index < 6, 25))
    assert [note.count for note in rows_of(table).notes if "age at least 30" in note.text] == [6]
    assert not [n for n in rows_of(table, include={"age": {"min": 30}}).notes if "was made for" in n.text]


def test_at_home_the_folder_and_the_object_know_their_training_patients(home, model):
    table = pd.concat([pd.read_csv(home / "north.csv").query("age >= 30").iloc[20:80], simulate(100, seed=1)])
    with use_workspace(home):
        for same in (model, hoofbeat.load_model("kidney")):
            assert len(unseen_rows(load_study(south(table, patient="id")), same)) == 100


def hourly(seed):
    """Simulated stays with a creatinine every six hours. A high one foretells the label."""
    rng = np.random.default_rng(seed)
    level, rows = rng.normal(size=400), []
    for stay, z in enumerate(level):
        is_case = rng.random() < 1 / (1 + np.exp(1 - 1.5 * z))
        for hour in range(0, 49, 6):
            value = round(float(np.exp(0.3 * z + 0.05 * rng.normal())), 2)
            rows.append((f"ZQX{seed}-{stay}", hour, 40 + stay % 40, stay % 2, value, int(is_case and hour > 30)))
    return pd.DataFrame(rows, columns=["id", "hour", "age", "sex", "creatinine", "label"])


def landmark_study(path, site, unit):
    table = {"path": path, "patient": "id"}
    return {
        "name": site,
        "elapsed": "hours",
        "people": table | {"path": [path], "sites": [site], "age": "age", "sex": "sex", "end": "hour"},
        "events": {
            "labs": table | {"date": "hour", "values": ["creatinine"], "units": {"creatinine": unit}},
            "label": table | {"date": "hour", "code": "label", "features": []},
        },
        "cases": {"of": {"label": ["1"]}},
        "index": {"landmark": "24h"},
        "horizon": "2d",
        "learners": ["logistic"],
    }


def test_a_model_of_elapsed_records_is_validated_in_the_hospitals_own_units(tmp_path):
    with working_in(tmp_path):
        hourly(0).to_csv("north.csv", index=False)
        study = load_study(keys := landmark_study("north.csv", "north", "mg/dL") | {"ignore": ["sex"]})
        register(study, *fit(study))
        sent = hoofbeat.export(keys, "sent")
        assert "24 hours after each person" in sent.card.read_text().replace("1 day", "24 hours")
        assert "zqx" not in text_in(sent.folder)
        with pytest.raises(hoofbeat.InputError, match="trained on all of these"):
            hoofbeat.validate(keys, "sent")

        (theirs := hourly(1)).to_csv("south.csv", index=False)
        theirs.assign(creatinine=theirs["creatinine"] * CREATININE_FACTOR).to_csv("si.csv", index=False)
        with use_workspace(tmp_path / "south"):
            usual = unseen_rows(load_study(landmark_study("south.csv", "south", "mg/dL")), sent.model)
        theirs.assign(creatinine=theirs["creatinine"] * 10).to_csv("mg_per_l.csv", index=False)
        bare = landmark_study("mg_per_l.csv", "south", None)
        del bare["events"]["labs"]["units"]
        with use_workspace(tmp_path / "south"):
            for use in (unseen_rows, lambda study, model: screen(model, study, None)):
                with pytest.raises(hoofbeat.InputError, match=r"labs:creatinine: .* times larger") as refused:
                    use(load_study(bare), sent.model)
                assert str(refused.value).count("times larger") == 1
            assert len(
                unseen_rows(load_study(bare | {"variables": {"creatinine": {"sites_differ": True}}}), sent.model)
            )
            declared = load_study(bare | {"variables": {"creatinine": {"unit": "mg/L"}}})
            ranking = screen(model_for_files(declared, sent.folder)[0], declared, None).ranking.set_index("patient")
            assert ranking["risk"][usual.rows["patient"]].to_numpy() == pytest.approx(sent.model.risk(usual.features))
        there = landmark_study("si.csv", "south", "umol/L") | {"subgroups": ["sex"], "horizon": "3d"}
        there["baselines"] = [{"column": "labs:creatinine:last", "cutoff": 90}]
        validated = hoofbeat.validate(there, "sent", workspace=tmp_path / "south")
    outcome = theirs.groupby("id")["label"].max()[usual.rows["patient"]]
    site = validated.summary["external"]["south"]
    assert site["brier"] == pytest.approx(brier_score_loss(outcome, sent.model.risk(usual.features)), abs=1e-5)
    assert site["auc"] > 0.75
    last = theirs.query("hour == 18").set_index("id")["creatinine"][usual.rows["patient"]]
    assert site["baselines"]["labs:creatinine:last"]["auc"] == pytest.approx(roc_auc_score(outcome, last))
    assert {"sex: 0", "sex: 1"} <= set(validated.tables["subgroups"]["Subgroup"])  # no input of the model
    assert any("`horizon` is not the model's" in note.text for note in validated.notes)


def test_a_site_can_bring_its_own_weights_and_an_existing_score(model, tmp_path):
    table, rng = simulate(300, seed=1).query("age >= 30"), np.random.default_rng(0)
    is_ill = table["diagnosis"] == "ill"
    table = table.assign(points=rng.poisson(3 + 2 * is_ill), stands_for=rng.uniform(1, 9, len(table)))
    keys = {"weights": "stands_for", "baselines": [{"column": "points", "cutoff": 4}], "variables": STUDY["variables"]}
    found = hoofbeat.validate(south(table, **keys), model, workspace=tmp_path).summary["external"]["south"]
    expected = roc_auc_score(is_ill, table["points"], sample_weight=table["stands_for"])
    assert found["baselines"]["points"]["auc"] == pytest.approx(expected)
    assert found["observed_risk"] == pytest.approx(np.average(is_ill, weights=table["stands_for"]))


def test_a_matched_model_of_omop_is_validated_with_its_own_sampling(tmp_path, public_data):
    cdm = public_data / "eunomia-gibleed"
    keys = {
        "name": "bleed",
        "omop": {"path": str(cdm), "sources": {"condition_occurrence": {}}},
        "cases": {"of": {"condition_occurrence": [192671]}},
        "controls": {"per_case": 2, "match": {"birth": "1y"}},
        "learners": ["logistic"],
    }
    with working_in(tmp_path):
        model = fit(load_study(keys))[0]
        draft = draft_local_study(model.contract, [cdm], None, tmp_path, "away", [], ["south"]).text
        (study := tmp_path / "study.yaml").write_text(draft)
        assert load_study(study).data.controls == model.contract.rules.controls
        rows = unseen_rows(load_study(study), model)
        assert set(rows.rows["site"]) == {"south"}
        assert model.risk(rows.features).mean() == pytest.approx(rows.outcome.mean(), abs=0.02)  # they are its own
        study.write_text(draft.replace("per_case: 2", "per_case: 10"))
        with pytest.raises(hoofbeat.InputError, match="per_case: 2"):
            hoofbeat.validate(study, model)


@pytest.mark.parametrize("keys", [{"baselines": [{"column": "SAPS", "cutoff": 18}]}, {"subgroups": ["SAPS"]}])
def test_a_code_for_missing_stops_in_a_column_that_only_the_comparisons_read(rows_of, keys):
    table = simulate(300, 5)
    table["SAPS"] = np.where(np.arange(300) % 10, 8 + np.arange(300) % 17 + 5 * (table["diagnosis"] == "ill"), -1)
    rows_of(table)
    with pytest.raises(hoofbeat.InputError, match="30 rows have -1"):
        rows_of(table, **keys)
    rows_of(table, variables={"SAPS": {"missing": [-1]}}, **keys)


def test_a_unit_in_a_new_name_does_not_silence_the_guard_on_units(model, tmp_path):
    table = simulate(300, 5).rename(columns={"creatinine": "KR"})
    table["KR"] /= CREATININE_FACTOR
    study = south(table)
    study["extracts"]["rename"] = {"KR": "creatinine (umol/L)"}
    with use_workspace(tmp_path), pytest.raises(hoofbeat.InputError, match="mg/dL"):
        unseen_rows(load_study(study), model)


def test_the_command_suggests_recalibrating_only_where_the_risks_do_not_fit(home, tmp_path):
    usual, sicker = simulate(400, 6), simulate(900, 7)
    sicker = sicker[(sicker["diagnosis"] == "ill") | (sicker.index % 3 == 0)]
    with working_in(tmp_path):
        pd.concat([usual.assign(hospital="usual"), sicker.assign(hospital="sicker")]).to_csv("both.csv", index=False)
        write_study(extracts=[{"path": "both.csv", "site_column": "hospital"}])
        printed = run_here("validate", "study.yaml", "--model", home / "sent", "--out", "validation")
    assert "do not fit the outcomes at sicker." in printed
    assert "At sicker, risks are too low" in (tmp_path / "validation/report.html").read_text(encoding="utf-8")
    assert printed.endswith(f"Next hoofbeat recalibrate study.yaml --model {home / 'sent'} --site sicker")
