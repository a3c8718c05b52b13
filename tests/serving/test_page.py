"""The calculator as a clinician meets it, in real browsers. The server is in this process, to swap its model."""

import re
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from threading import Event, Thread

import numpy as np
import pandas as pd
import pytest
import uvicorn
from playwright.sync_api import expect

from hoofbeat.model.finished import Model
from hoofbeat.serving.app import create_app
from hoofbeat.serving.calculator import Calculator
from hoofbeat.serving.following import Withdrawn
from tests.conftest import require
from tests.model.hospital import fit, simulate, workspace, write_study
from tests.model.test_saved_models import SAVED
from tests.serving.firefox import ENTER, firefox

VARIABLES = {
    "age": {"unit": "years", "label": "Age"},
    "creatinine": {"unit": "umol/L", "label": "Creatinine"},
    "albumin": {"unit": "g/L", "label": "Albumin"},
    "HGB": {"unit": "g/L", "label": "Haemoglobin"},
    "PCR": {"analyte": "C-reactive protein", "unit": "mg/L", "label": "Inflammation marker"},
    "PLT": {"unit": "10^9/L", "label": "Platelets"},
    "vessels": {"label": "Vessels"},
    "smoker": {"label": "Smoking", "words": {0: "Never", 1: "Current or Past"}},
    "ward": {"label": "Ward", "words": {"renal": "Renal Unit"}},
}
OUTCOME = {"column": "diagnosis", "positive": ["ill"], "label": "Kidney disease"}
ILL = {"age": 75, "creatinine": 170, "albumin": 33, "HGB": 130, "PCR": 5, "PLT": 250, "vessels": 1}
ILL |= {"smoker": 1, "ward": "renal"}
NGINX = """daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log off;
  client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path f; uwsgi_temp_path u; scgi_temp_path s;
  server {{ listen 127.0.0.1:{port}; location /tools/kidney/ {{ proxy_pass {address}; }} }}
}}"""
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Albumin is measured in most cases and few controls, so that it means something if it was not done."""
    table, rng = simulate(600, seed=0), np.random.default_rng(1)
    table["albumin"] = table["albumin"].mask(rng.random(600) < np.where(table["diagnosis"] == "ill", 0.1, 0.4))
    table["HGB"], table["PCR"] = rng.normal(130, 15, 600).round(), rng.lognormal(1.5, 0.8, 600).round(1)
    table["PLT"], table["vessels"] = rng.normal(250, 50, 600).round(), rng.integers(0, 4, 600)
    flags = pd.DataFrame(rng.integers(0, 2, (600, 20))).add_prefix("sign ")
    keys = {"variables": VARIABLES, "outcome": OUTCOME, "keep_gaps": True}
    bands = {"rule_out": {"risk": 0.05}, "rule_in": {"risk": 0.6}}
    with workspace(tmp_path_factory.mktemp("workspace")):
        return {
            "first": fit(write_study(table, **keys))[0],
            "banded": fit(write_study(table, **keys, ignore=["vessels"], thresholds=bands))[0],
            "other": fit(write_study(table.join(flags), **keys, name="liver"))[0],
        }


class Served:
    """Stands in for the registry."""

    in_step = True

    def __init__(self):
        self.current, self.awake = None, Event()

    @property
    def calculator(self):
        self.awake.wait()
        if self.current is None:
            raise Withdrawn("The model has been withdrawn.")
        return self.current


@contextmanager
def listening(served, port=0):
    server = uvicorn.Server(uvicorn.Config(create_app(served), log_config=None))
    with socket.create_server(("127.0.0.1", port)) as listener:
        thread = Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            served.awake.set()
            server.should_exit = True
            thread.join()


@pytest.fixture
def served(models):
    served = Served()
    served.current = Calculator(models["first"], 1)
    served.awake.set()
    return served


@pytest.fixture
def address(served):
    with listening(served) as address:
        yield address


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page(viewport={"width": 360, "height": 740})


@pytest.fixture
def page(tab, address):
    errors = []
    tab.on("pageerror", lambda error: errors.append(error))
    tab.goto(address)
    yield tab
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    tab.goto("about:blank")
    assert errors == []


def field(page, name):
    return page.get_by_label(VARIABLES[name]["label"], exact=True)


def enter(page, **values):
    for name, value in values.items():
        (field(page, name).select_option if name in ("smoker", "ward") else field(page, name).fill)(str(value))


def press(page, button="Calculate risk"):
    page.get_by_role("button", name=button, exact=True).click()


def shown_risk(page):
    expect(page.locator("#risk")).to_be_visible()
    return float(page.locator("#risk").get_attribute("data-risk"))


def calculate(page, **values):
    enter(page, **values)
    press(page)
    return shown_risk(page)


def predicted(model, **values):
    return pytest.approx(model.predict(pd.DataFrame([values]))["risk"][0], rel=1e-9)


def test_age_alone_gives_a_range_and_the_next_test_but_no_verdict(page, models):
    assert calculate(page, age=55) == predicted(models["first"], age=55)
    expect(page.locator("#risk")).to_have_text(re.compile(r"[\d.]+% to [\d.]+%"))
    expect(page.locator("#verdict")).to_have_text("No verdict yet")
    expect(page.locator("#next")).to_contain_text("Would tell most: Creatinine")
    expect(page.locator("#reasons tbody th")).to_have_text(["Age 55 years", "8 inputs that are not known"])

    calculate(page, age=75, creatinine=170, albumin=33)
    expect(page.locator("#verdict")).to_contain_text("At or above")
    expect(page.locator("#range")).to_contain_text("it could be")


def test_a_model_of_format_1_gives_no_verdict_from_age_alone(page, served):
    served.current = Calculator(Model.load(SAVED / "format-1" / "learners"), 1)
    page.reload()
    page.get_by_label("age", exact=True).fill("55")
    calculate(page)
    expect(page.locator("#verdict")).to_have_text("No verdict yet")
    expect(page.locator("#next")).to_contain_text("Would tell most: creatinine")


def test_the_band_is_given_once_no_unknown_input_could_change_it(page, served, models):
    served.current = Calculator(models["banded"], 2)
    page.reload()
    calculate(page, age=75)
    expect(page.locator("#verdict")).to_have_text("No band yet")
    calculate(page, creatinine=170, albumin=33, smoker=1, ward="renal")
    expect(page.locator("#verdict")).to_have_text("Ruled in")
    expect(page.locator("#thresholds")).to_have_text("The model rules out below 5.0% and in from 60.0%.")


def test_not_done_is_offered_only_where_it_differs_from_not_known(page, models):
    expect(page.get_by_role("checkbox")).to_have_count(1)
    not_known = calculate(page, age=55, creatinine=90)
    page.get_by_label("Albumin was not done").check()
    assert not_known > calculate(page) == predicted(models["first"], age=55, creatinine=90, albumin=None)


def test_codes_have_their_words_and_the_condition_its_name(page, models):
    assert calculate(page, **ILL) == predicted(models["first"], **ILL)
    expect(field(page, "smoker").locator("option")).to_have_text(["not known", "Never", "Current or Past"])
    for words in ("Smoking Current or Past", "Ward Renal Unit"):
        expect(page.locator("#reasons")).to_contain_text(words)
    expect(page.locator("#answer-heading")).to_have_text("Estimated risk of Kidney disease")
    expect(page.locator("#range")).to_be_hidden()


def test_a_slip_gets_a_message_at_its_field_in_the_chosen_unit(page):
    slips = [
        ("age", "310", "years", "Age cannot be above 125 years."),
        ("age", "-31", "years", "Age cannot be below 0 years."),
        ("PCR", "1:8", "mg/L", "Inflammation marker must be a number in mg/L."),
        ("PCR", "true", "mg/dL", "Inflammation marker must be a number in mg/dL."),
        ("PCR", "150", "mg/dL", "Inflammation marker cannot be above 100 mg/dL."),
        ("PCR", "2 mg/dL", "mg/L", "Inflammation marker is typed in mg/dL, but mg/L is chosen."),
        ("vessels", "1.5", None, "Vessels must be a whole number."),
        ("vessels", "4", None, "Vessels is outside the range that the model was developed on, 0 to 3."),
        ("creatinine", "1.2.3", "umol/L", "Creatinine must be a number in umol/L."),
    ]
    for name, typed, unit, message in slips:
        if unit:
            page.get_by_label(f"Unit of {VARIABLES[name]['label']}").select_option(unit)
        field(page, name).fill(typed)
        page.keyboard.press("Enter")
        expect(page.locator(".problem:visible")).to_contain_text(message)
        expect(field(page, name)).to_have_accessible_description(re.compile(message[:12]))
        expect(page.locator("#risk")).to_be_hidden()
        field(page, name).fill("")
        expect(page.locator(".problem:visible")).to_have_count(0)


@pytest.mark.parametrize(
    ("name", "typed", "offers", "meant"),
    [
        ("HGB", "11.9", ["11.9 g/dL", "11.9 g/L"], 119),
        ("PLT", "250.000", ["250 × 10^9/L", "250000 /uL"], 250),
        ("PCR", "1,131", ["1.131 mg/L", "1131 mg/L"], 1.131),
    ],
)
def test_each_reading_of_a_doubtful_value_is_offered(page, models, name, typed, offers, meant):
    enter(page, age=60, **{name: typed})
    press(page)
    expect(page.locator(".offers button")).to_have_text(offers)
    expect(page.locator("#risk")).to_be_hidden()
    page.locator(".offers button").first.click()
    assert shown_risk(page) == predicted(models["first"], age=60, **{name: meant})


def test_laboratories_ways_of_writing_a_number_raise_no_question(page, models):
    for typed, meant in (("<0.3", 0.3), ("2,5", 2.5), ("≤ 3", 3), ("4 MG/L", 4), ("0,625", 0.625), ("1.125", 1.125)):
        assert calculate(page, PCR=typed) == predicted(models["first"], PCR=meant)
    assert calculate(page, PCR="", PLT="135.667") == predicted(models["first"], PLT=135.667)


def test_an_unusual_value_that_is_confirmed_keeps_its_warning(page, models):
    enter(page, HGB="11.9")
    press(page)
    page.locator(".offers button").last.click()
    assert shown_risk(page) == predicted(models["first"], HGB=11.9)
    expect(page.locator("#doubts li").first).to_contain_text("Haemoglobin is outside the range")
    expect(page.locator("#doubts")).not_to_contain_text("HGB")


def test_a_withdrawn_models_risk_leaves_an_untouched_page(page, served):
    calculate(page, **ILL)
    calculator, served.current = served.current, None
    expect(page.get_by_role("alert")).to_contain_text("withdrawn")
    expect(page.locator("#risk")).to_be_hidden()
    served.current = calculator
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(field(page, "age")).to_have_value("75")


def test_a_new_version_says_which_typed_values_it_removed(page, served, models):
    calculate(page, **ILL)
    served.current = Calculator(models["banded"], 2)
    expect(page.get_by_role("alert")).to_contain_text("version 2. It cannot use what you entered for Vessels (1),")
    expect(page.locator("#risk")).to_be_hidden()
    assert calculate(page) == predicted(models["banded"], **ILL)


def test_another_study_on_the_same_port_is_not_shown_under_the_old_name(tab, served, models):
    with listening(served) as address:
        tab.goto(address)
        calculate(tab, **ILL)
    expect(tab.get_by_role("alert")).to_contain_text("did not answer")
    served.current = Calculator(models["other"], 1)
    with listening(served, int(address.split(":")[2].rstrip("/"))):
        press(tab)
        expect(tab.get_by_role("heading", level=1)).to_have_text("liver")
        expect(tab.get_by_role("alert")).to_contain_text("another model: liver, in place of kidney")
        expect(tab.locator("#risk")).to_be_hidden()
        expect(field(tab, "age")).to_have_value("")
        tab.goto("about:blank")


def test_a_hung_server_is_reported_until_it_answers_again(page, served):
    enter(page, age=60)
    served.awake.clear()
    press(page)
    expect(page.locator("#waiting")).to_have_text("Calculating…")
    expect(page.get_by_role("alert")).to_contain_text("did not answer within 10 seconds")
    served.awake.set()
    calculate(page)
    expect(page.get_by_role("alert")).to_be_hidden()


def test_an_error_goes_with_the_next_edit(page):
    press(page)
    expect(page.get_by_role("alert")).to_contain_text("needs a value")
    enter(page, age=60)
    expect(page.get_by_role("alert")).to_be_hidden()


def test_find_knows_an_inputs_other_names(page, served, models):
    served.current = Calculator(models["other"], 1)
    page.reload()
    for text, found in (("crp", "Inflammation marker"), ("hemoglobin", "Haemoglobin"), ("C reactive", "Inflammation")):
        page.get_by_label("Find an input").fill(text)
        expect(page.locator(".field:visible")).to_contain_text(found)
    page.get_by_label("Find an input").fill("troponin")
    expect(page.locator("#none-found")).to_be_visible()


def test_behind_a_reverse_proxy_under_a_path(page, address, served, models, tmp_path):
    program = require(shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin"), "nginx")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (tmp_path / "nginx.conf").write_text(NGINX.format(port=port, address=address))
    with subprocess.Popen([program, "-p", tmp_path, "-c", "nginx.conf", "-e", "error.log"]) as proxy:
        try:
            while proxy.poll() is None and not (tmp_path / "nginx.pid").exists():
                time.sleep(0.05)
            page.goto(f"http://127.0.0.1:{port}/tools/kidney")
            assert calculate(page, **ILL) == predicted(models["first"], **ILL)
            served.current = None
            expect(page.get_by_role("alert")).to_contain_text("withdrawn")
        finally:
            proxy.terminate()


def test_in_firefox(address, served, models, tmp_path):
    program = require(shutil.which("firefox-esr") or shutil.which("firefox"), "Firefox on the PATH")
    ids = {one.name: f"#input-{place}" for place, one in enumerate(served.current.description.inputs)}
    with firefox(program, tmp_path) as tab:
        tab.open(address)
        tab.type(ids["age"], "55")
        tab.type(ids["HGB"], f"11.9{ENTER}")
        assert tab.text(".problem:not(:empty)").startswith("Haemoglobin is outside the range")
        tab.evaluate(f"{tab.visible('.offers button')}.click()")
        risk = float(tab.evaluate(f"{tab.visible('#risk')}.dataset.risk"))
        assert (risk, tab.text("#verdict")) == (predicted(models["first"], age=55, HGB=119), "No verdict yet")
        served.current = None
        assert "withdrawn" in tab.text("#notice")
