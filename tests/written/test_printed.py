"""What is printed is the model."""

import json
import re
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.special import expit, logit

import hoofbeat
from hoofbeat.data.source import source_of
from hoofbeat.data.writing import write_csv
from hoofbeat.flows import variants
from hoofbeat.model.finished import Model
from hoofbeat.model.recalibrating import lineage_of, recalibrate_on
from hoofbeat.report.blocks import Plot, Section, Table
from hoofbeat.report.findings import Contents
from hoofbeat.report.page import lay_out
from hoofbeat.report.written.specification import specification
from hoofbeat.study.recipe import Recipe
from hoofbeat.workspace import expectations_file
from tests.data.records.studies import simulated_claims
from tests.model.hospital import fit, workspace, write_study
from tests.report.test_page import BROKEN_WORDS, CLIPPED
from tests.written.by_hand import from_card, from_equation, read
from tests.written.conftest import KEYS, recalibrated, simulate

BY_HAND = {"points": from_card, "equation": from_equation}


def print_tables(model, folder):
    tables = {block.name: block.plain() for block in specification(model) if isinstance(block, Table)}
    for name, table in tables.items():
        write_csv(table, folder / f"{name}.csv")
    return tables


def by_hand(work_out, folder, table):
    table = table.assign(balance=table["left"] / table["right"])
    return [work_out(folder, patient) for patient in table.to_dict("records")]


def awkward_patients(model):
    table = simulate(150, seed=1).astype(object)
    odd = [("crp", "pending"), ("crp", 0), ("crp", 900), ("age", 108), ("age", None), ("age", 1), ("sodium", "n/a")]
    odd += [("ward", "moon"), ("ward", "pending"), ("ward", None), ("smoker", None), ("left", np.nan), ("left", 1e6)]
    for term in model.fitted.formula.terms:
        odd += [(term.variable, cut) for cut in getattr(term, "cuts", ()) if term.variable in table]
    for row, (name, value) in enumerate(odd):
        table.loc[row, name] = value
    return table.astype({"left": float, "right": float})


@pytest.mark.parametrize("update", [lambda model: model, recalibrated], ids=["as trained", "recalibrated"])
@pytest.mark.parametrize("recipe", BY_HAND)
def test_the_tables_give_predicts_risk_for_every_row(written, recipe, update, tmp_path):
    update(written[recipe]).save(tmp_path / "model")
    model = Model.load(tmp_path / "model")
    print_tables(model, tmp_path)
    assert set(model.fitted.inputs) == {"age", "crp", "sodium", "smoker", "ward", "balance"}
    for table in (awkward_patients(model), simulate(30, seed=2).drop(columns=["crp", "ward"])):
        expected = by_hand(BY_HAND[recipe], tmp_path, table)
        assert model.predict(table)["risk"].tolist() == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("recipe", "keys"), [("points", {}), ("equation", {"prevalence": 0.12})])
def test_a_recalibrated_model_prints_short_numbers_and_is_still_what_is_printed(written, recipe, keys, tmp_path):
    original, local = written[recipe], simulate(600, seed=5)
    local.loc[::4, "diagnosis"] = "well"
    with workspace(tmp_path):
        study = write_study(local, **KEYS | keys)
        cohort = source_of(study).cohort_for(original.contract.rules, expectations_file(study.name)).cohort
        update = recalibrate_on(original, lineage_of(original, 1, False), study, cohort)
    assert abs(update.recalibration.slope - 1) > 0.05
    for model in (original, update.model):
        blocks = [block for block in specification(model) if isinstance(block, Table) and block.caption]
        numbers = re.findall(r"\d+\.\d+", " ".join(f"{block.caption} {block.plain().to_csv()}" for block in blocks))
        assert max(len(number.replace(".", "").strip("0")) for number in numbers) <= 7
    print_tables(update.model, tmp_path)
    risk = update.model.predict(local)["risk"]
    assert risk[:50].tolist() == pytest.approx(by_hand(BY_HAND[recipe], tmp_path, local[:50]), abs=1e-9)
    assert keys or risk.mean() == pytest.approx((local["diagnosis"] == "ill").mean(), abs=0.01)


@pytest.mark.parametrize("recipe", BY_HAND)
def test_the_worked_example_is_what_predict_gives(written, recipe, tmp_path):
    model = written[recipe]
    example = print_tables(model, tmp_path)["worked_example"]
    names = {"Age (years)": "age", "CRP (mg/L)": "crp", "Sodium (mmol/L)": "sodium", "Smoking": "smoker"}
    names |= {"Ward </script><b>": "ward", "balance": "left"}
    codes = {"Never": 0, "Current": 1, "Renal Unit": "renal", "missing": None}
    patient = {names[label]: codes.get(value, value) for label, value, _ in example.to_numpy() if label in names}
    risk = model.predict(pd.DataFrame([patient | {"right": 1}]))["risk"][0]
    assert float(example.iloc[-1, -1].rstrip("%")) == pytest.approx(100 * risk, abs=0.05)


def test_the_card_has_words_for_codes_and_no_patients_value(written, tmp_path):
    card = print_tables(written["points"], tmp_path)["card"].groupby("Variable")["Value"].agg(list)
    assert card["Smoking"] == ["Never", "Current", "missing"]
    assert card["Ward </script><b>"][-2:] == ["Renal Unit", "missing"]
    print_tables(written["equation"], tmp_path)
    cuts = [line["below"] for line in read(tmp_path / "points.csv")]
    cuts += [line[key] for line in read(tmp_path / "equation.csv") for key in ("knot", "lowest", "highest")]
    assert max(len(cut.replace(".", "").strip("-0")) for cut in cuts) <= 3


def test_the_stated_totals_are_those_that_predict_rules_out_and_in(written):
    model, table = written["points"], simulate(400, seed=4)
    totals = model.fitted.formula.parts(model.harmonise(table).features).sum(axis=1).astype(int)
    scored, text = model.predict(table), specification(model)[0].text
    assert f"{totals[scored['band'] == 'rule_out'].max()} or less rules out" in text
    assert f"{totals[scored['band'] == 'rule_in'].min()} or more rules in" in text
    assert f"{totals[scored['above_threshold']].min()} or more reaches the threshold" in text


@pytest.mark.parametrize("recipe", BY_HAND)
def test_only_a_test_that_was_not_done_is_evidence(written, recipe):
    model, table = written[recipe], simulate(1000, seed=3)
    usual, absent = model.predict(table), model.predict(table.drop(columns="crp"))
    pending, not_done = (model.predict(table.assign(crp=text)) for text in ("pending", "not done"))
    assert logit(absent["risk"]).mean() == pytest.approx(logit(usual["risk"]).mean(), abs=0.3)
    assert logit(not_done["risk"]).mean() < logit(usual["risk"]).mean() - 0.8
    assert pending["risk"].equals(absent["risk"])
    assert not_done["note"].str.contains("crp: scored as missing, which itself lowers the risk").all()
    assert not pending["note"].str.contains("scored as missing").any()


@pytest.mark.parametrize("recipe", BY_HAND)
def test_the_range_of_an_absent_input_takes_in_its_not_being_done(written, recipe):
    model, table = written[recipe], simulate(20, seed=3)
    term, *others = sorted(model.fitted.formula.terms, key=lambda term: term.variable != "crp")
    formula = replace(model.fitted.formula, terms=(replace(term, missing=term.span[0] - 2), *others))
    model = replace(model, fitted=replace(model.fitted, formula=formula))
    absent, pending = (
        np.array([span.low for span in model.score(model.harmonise(rows), with_ranges=True)["range"]])
        for rows in (table.drop(columns="crp"), table.assign(crp="pending"))
    )
    assert absent == pytest.approx(model.predict(table.assign(crp="not done"))["risk"].to_numpy())
    assert logit(pending) - logit(absent) == pytest.approx(2 * formula.scale)


@pytest.mark.parametrize("recipe", BY_HAND)
def test_pending_results_teach_nothing_about_tests_that_were_not_done(recipe, tmp_path):
    table = simulate(1000, seed=0)
    awaited = np.random.default_rng(0).random(len(table)) < np.where(table["diagnosis"] == "ill", 0.4, 0.1)
    for name in ("crp", "age", "ward"):
        table[name] = table[name].astype(object).mask(awaited & table[name].notna(), "pending")
    with workspace(tmp_path):
        fitted = fit(write_study(table, **KEYS, recipe=recipe, forced=["crp", "age", "ward"]))[0].fitted
    assert list(fitted.gap_shifts) == ["crp"]
    assert fitted.gap_shifts["crp"] < -1  # cases are five times less often untested
    assert fitted.levels["ward"] == ["general", "renal", "surgical"]


@pytest.mark.parametrize("recipe", BY_HAND)
def test_a_gap_gets_no_note_once_a_recalibration_has_made_its_effect_small(written, recipe):
    model, table = recalibrated(written[recipe], slope=0.1), simulate(200, seed=3)
    pending, not_done = (model.predict(table.assign(crp=text)) for text in ("pending", "not done"))
    assert (pending["risk"] - not_done["risk"]).between(0, 0.1).all()
    assert (logit(pending["risk"]) - logit(not_done["risk"]) < np.log(2)).all()
    assert not not_done["note"].str.contains("scored as missing").any()


@pytest.mark.parametrize(
    "keys",
    [
        {"learners": ["logistic"]},
        {"learners": ["hinge_logistic"], "prevalence": 0.1, "max_features": 3},
        {
            "learners": ["lasso_logistic"],
            "scale": "z_score",
            "spaces": {"learners": {"lasso_logistic": {"inputs": "standard"}}},
        },
    ],
)
def test_a_model_that_is_one_logistic_regression_is_written_out_too(keys, tmp_path):
    with workspace(tmp_path):
        model = fit(write_study(developed := simulate(400, 0), **KEYS | {"max_features": None} | keys))[0]
    print_tables(model, tmp_path)
    lines, table = read(tmp_path / "equation.csv"), simulate(100, seed=1)
    if not any(line["variable"] == "crp" and line["term"] == "missing" for line in lines):
        table = table.dropna()
    assert model.predict(table)["risk"].tolist() == pytest.approx(by_hand(from_equation, tmp_path, table), abs=1e-5)
    knots = [float(line["knot"]) for line in lines if line["variable"] == "sodium" and line["knot"]]
    assert not np.isclose(developed[["sodium"]], knots, rtol=1e-7, atol=0).any()


@pytest.mark.parametrize("recipe", BY_HAND)
def test_a_model_of_dated_records_takes_a_blank_code_as_not_recorded(recipe, tmp_path):
    with workspace(tmp_path):
        study, _ = simulated_claims(2000, rate=0.05, effect=4)
        model, cohort = fit(replace(study, search=Recipe(recipe=recipe)))
    offsets = print_tables(model, tmp_path)["population_offsets"].to_numpy()
    features = cohort.features.take(np.arange(50))
    table = features.to_frame(model.fitted.inputs)
    codes = [name for name in table if name in features.code_names]
    assert codes
    table[codes] = table[codes].replace(0, np.nan)
    expected = [BY_HAND[recipe](tmp_path, patient) for patient in table.to_dict("records")]
    assert model.risk(features).tolist() == pytest.approx(expected, abs=1e-6)

    table = table.assign(sex=offsets[0][0], age=60.0)
    fits = [adds for sex, age, adds in offsets if sex == offsets[0][0] and (age == "any" or float(age) <= 60)]
    in_sample = logit([BY_HAND[recipe](tmp_path, patient) for patient in table.to_dict("records")])
    assert model.predict(table)["risk"].tolist() == pytest.approx(expit(in_sample + float(fits[-1])), abs=1e-9)


def test_a_stack_has_no_equation(tmp_path):
    with workspace(tmp_path):
        model = fit(write_study())[0]
    assert specification(model)
    assert specification(replace(model, fitted=replace(model.fitted, members=model.fitted.members * 2))) == []


def test_a_model_of_curves_over_pairs_has_no_equation(tmp_path):
    with workspace(tmp_path):
        model = fit(write_study(learners=["additive"]))[0]
    assert [member.learner for member in model.fitted.members] == ["additive"]
    assert specification(model) == []


def test_a_training_and_its_export_print_the_same_card(tmp_path, monkeypatch):
    monkeypatch.setattr(variants, "run_search", compared_search := Mock(wraps=variants.run_search))
    with workspace(tmp_path):
        keys = {"recipe": "points", "folds": 2, "prevalence": 0.1, "max_features": 3}
        write_study(simulate(300, 0), **KEYS | keys)
        trained = hoofbeat.train("study.yaml", jobs=1)
        exported = hoofbeat.export("study.yaml", "sent", model="challenger").folder
    table = simulate(40, seed=1)
    for folder in (trained.report.parent, exported):
        expected = by_hand(from_card, folder / "tables", table)
        assert trained.model.predict(table)["risk"].tolist() == pytest.approx(expected, abs=1e-9)
    assert "calculator.html" in json.loads(next(exported.glob("manifest*")).read_text())["files"]

    assert compared_search.call_args.args[2] == Recipe()  # with its own inner folds, not the card's
    compared = trained.summary["against_default"]
    assert compared["auc_given_up"] == pytest.approx(compared["auc"] - trained.summary["cv"]["auc"])
    assert compared["auc_given_up_ci"][0] < compared["auc_given_up"] < compared["auc_given_up_ci"][1]
    checklist = trained.tables["tripod_ai"].set_index("Item")
    assert checklist.loc["22 The full model", "Status"] == "Answered"
    assert "forward selection" in checklist.loc["12c Building the model", "From this run"]
    assert not any(untrue in trained.report.read_text() for untrue in ("min-max", "copula", "one-hot"))


@pytest.mark.parametrize("recipe", BY_HAND)
def test_the_printed_model_fits_a_phone(written, recipe, browser):
    blocks = [block for block in specification(written[recipe]) if not isinstance(block, Plot)]
    contents = Contents([], Plot("overview", "", Figure), [Section("written", "The model", blocks)])
    page = browser.new_page(viewport={"width": 360, "height": 800})
    page.set_content(lay_out(contents, {"overview": b""}, "kidney", []))
    assert page.evaluate(CLIPPED) == page.evaluate(BROKEN_WORDS) == []
    assert not page.locator("#table-card .cards").count()


def test_a_report_under_a_raised_smallest_count_names_no_rare_category(tmp_path):
    table = simulate(400, seed=0)
    table.loc[:7, "ward"] = "leprosy"
    keys = {"privacy": {"smallest_count": 11}, "forced": ["ward"], "compare_with_default": False, "folds": 2}
    with workspace(tmp_path):
        write_study(table, recipe="points", predictors=["age", "ward"], variables={}, **keys)
        trained = hoofbeat.train("study.yaml")
    assert "leprosy" in trained.model.contract.levels["ward"]
    shared = [file for file in (tmp_path / "results").rglob("*.*") if "patients" not in file.parts]
    assert [file.name for file in shared if b"leprosy" in file.read_bytes()] == []
    assert all(text in trained.report.read_text() for text in ("(rarer value 1)", "fewer than 11 patients had"))
