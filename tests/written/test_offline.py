"""The offline calculator, opened from a file in Chromium."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from hoofbeat.report.card import write_card
from hoofbeat.serving.calculator import Calculator
from hoofbeat.serving.messages import Patient
from hoofbeat.serving.offline import offline_page
from hoofbeat.validation.bands import WORDS
from tests.written.conftest import KEYS, recalibrated, simulate

ORDINARY = {"age": 60, "crp": 12, "sodium": 139, "left": 20, "right": 10, "smoker": 1, "ward": "renal"}


@pytest.fixture
def opened(browser, tmp_path):
    page, requests, errors = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    file = tmp_path / "calculator.html"

    def open_page(model):
        file.write_text(offline_page(model, 1), encoding="utf-8")
        page.goto(file.as_uri())
        return page

    yield open_page
    page.close()
    assert (set(requests), errors) == ({file.as_uri()}, [])


def calculate(page, patient):
    for name in ORDINARY:
        field = page.get_by_label(KEYS["variables"][name]["label"], exact=True)
        (field.select_option if name in ("smoker", "ward") else field.fill)(str(patient.get(name, "")))
    page.get_by_role("button", name="Calculate risk").click()


def shown_risk(page):
    expect(page.locator("#risk")).to_be_visible()
    return float(page.locator("#risk").get_attribute("data-risk"))


@pytest.mark.parametrize("recipe", ["points", "equation"])
def test_the_page_gives_predicts_risk_and_the_servers_range_and_band(written, opened, recipe):
    model = recalibrated(written[recipe]) if recipe == "equation" else written[recipe]
    page, server = opened(model), Calculator(model, 1)
    patients = simulate(4, seed=5).dropna()[list(ORDINARY)].round(1).to_dict("records")
    patients += [ORDINARY | {"crp": text} for text in ("<2", "not done", "pending")]
    patients += [{"age": 60}, *({name: ORDINARY[name] for name in ORDINARY.keys() - {one}} for one in ("right", "crp"))]
    bands = set()
    for patient in patients:
        calculate(page, patient)
        assert shown_risk(page) == pytest.approx(model.predict(pd.DataFrame([patient]))["risk"][0], abs=1e-9)
        served = server.one(Patient(values=patient, unknown=[name for name in ORDINARY if name not in patient]))
        expect(page.locator("#verdict")).to_have_text(WORDS.get(served.band, "No band yet"))
        if served.band is None:
            low, high = (float(end) / 100 for end in re.findall(r"[\d.]+", page.locator("#risk").inner_text()))
            assert (low, high) == pytest.approx((served.uncertainty.low, served.uncertainty.high), abs=0.001)
            first = KEYS["variables"][served.uncertainty.most_telling[0]]["label"]
            expect(page.locator("#next")).to_contain_text(f"Would tell most: {first}")
        if recipe == "points":
            expect(page.locator("#base")).to_have_text(f"The points add up to {served.explanation.points}.")
        bands.add(served.band)
    assert None in bands
    assert len(bands) > 2


def test_a_result_under_a_cut_off_gets_the_points_of_the_band_below(written, opened):
    page = opened(model := written["points"])
    term = next(term for term in model.fitted.formula.terms if term.variable in ("age", "sodium"))
    cut = term.cuts[0]

    def risk(value):
        calculate(page, patient := ORDINARY | {term.variable: value})
        predicted = model.predict(pd.DataFrame([patient]))["risk"][0]
        assert shown_risk(page) == pytest.approx(predicted, abs=1e-9)
        return predicted

    assert risk(f"<{cut:g}") == risk(f"{cut - 0.1:g}") != risk(f"{cut:g}") == risk(f"≤{cut:g}") == risk(f">{cut:g}")
    rows = pd.DataFrame([ORDINARY | {term.variable: f"<{bound:g}"} for bound in (cut, cut + 1)])
    assert model.predict(rows)["note"].str.contains("several lines of the card").tolist() == [False, True]


def test_another_unit_is_converted_and_a_bad_entry_gives_no_risk(written, opened):
    page = opened(model := written["equation"])
    page.get_by_role("combobox").filter(has_text="mg/dL").select_option("mg/dL")
    calculate(page, ORDINARY | {"crp": 4.5})
    assert shown_risk(page) == pytest.approx(model.predict(pd.DataFrame([ORDINARY | {"crp": 45}]))["risk"][0])
    for bad, message in (({"age": 310}, "Age cannot be above"), ({"crp": "1:8"}, "CRP must be a number")):
        calculate(page, ORDINARY | bad)
        expect(page.get_by_text(message)).to_be_visible()
        expect(page.locator("#risk")).to_be_hidden()


@pytest.mark.parametrize("recipe", ["points", "equation"])
def test_the_model_card_prints_on_one_page(written, browser, recipe, tmp_path):
    figures = {"samples": [], "auc_at_new_site": None, "auc_is_across_sites": False, "minimum_sample_size": None}
    write_card(written[recipe], 1, figures, tmp_path / "card.html")
    with browser.new_page() as page:
        page.goto((tmp_path / "card.html").as_uri())
        expect(page.get_by_text("A worked example")).to_be_visible()
        assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) == 1
