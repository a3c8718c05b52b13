"""`hoofbeat serve` as its own process, with a real registry and a real browser."""

import logging
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pandas as pd
import pytest
from playwright.sync_api import expect

from hoofbeat.errors import InputError
from hoofbeat.registry.store import open_client
from hoofbeat.serving.access import TOKEN, check_access
from hoofbeat.serving.following import Follower
from hoofbeat.serving.server import WithoutValues
from hoofbeat.study.loading import load_study
from tests.model.hospital import CREATININE_FACTOR, fit, register, run, simulate, workspace, write_study

MARKUP = "<b id=planted>x</b>"
PATIENT = {"age": "61", "creatinine": "123.45", "albumin": "36", "ward": "renal", MARKUP: "1"}
SECRET = "a-token-of-enough-length"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Version 1 is the champion, and version 2, with fewer inputs, the challenger."""
    with workspace(tmp_path_factory.mktemp("workspace")):
        table, models = simulate(500, seed=0).rename(columns={"smoker": MARKUP}), {}
        for alias, keys in (("champion", {}), ("challenger", {"ignore": ["albumin"]})):
            study = write_study(table, **keys)
            model, cohort = fit(study)
            models[register(study, model, cohort, alias)] = model
        yield models


@pytest.fixture(scope="module")
def address(models):
    command = [
        sys.executable,
        "-uc",
        "from hoofbeat.cli.main import main; main()",
        "serve",
        "study.yaml",
        "--port",
        "0",
    ]
    with (
        Path("server.log").open("w") as log,
        subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=log, text=True, env=os.environ | {TOKEN: SECRET}
        ) as server,
    ):
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
        finally:
            server.terminate()
            server.wait(60)


@pytest.fixture
def page(browser, address):
    page, problems = browser.new_page(viewport={"width": 400, "height": 800}), []
    page.on("request", lambda request: request.url.startswith(address) or problems.append(request.url))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda line: re.search("status of (401|422)", line.text) or problems.append(line.text))
    page.goto(address)
    page.get_by_label("Access token").fill(SECRET)
    page.keyboard.press("Enter")
    for name, value in PATIENT.items():
        field = page.get_by_label(name, exact=True)
        (field.select_option if name in ("ward", MARKUP) else field.fill)(value)
    yield page
    page.close()
    assert problems == []


def calculate(page):
    page.get_by_role("button", name="Calculate risk").click()
    expect(page.locator("#risk")).to_be_visible()
    return float(page.locator("#risk").get_attribute("data-risk"))


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


@contextmanager
def champion(version, address):
    def move_to(number):
        open_client().set_registered_model_alias("kidney", "champion", str(number))
        token = {"Authorization": f"Bearer {SECRET}"}
        wait_until(lambda: httpx.get(f"{address}api/health", headers=token, timeout=60).json()["version"] == number)

    move_to(version)
    try:
        yield
    finally:
        move_to(1)


def test_the_page_gives_predicts_risk_in_either_unit(page, capsys):
    pd.DataFrame([PATIENT]).to_csv("one.csv", index=False)
    run(capsys, "predict", "study.yaml", "one.csv", "--out", "risks.csv")
    expected = pd.read_csv("risks.csv")["risk"][0]
    assert calculate(page) == pytest.approx(expected, rel=1e-9)
    expect(page.locator("#risk")).to_have_text(f"{expected:.1%}")

    page.get_by_label("Unit of creatinine").select_option("mg/dL")
    expect(page.locator("#risk")).to_be_hidden()  # it is no longer the risk of what the form says
    page.get_by_label("creatinine", exact=True).fill(f"{123.45 / CREATININE_FACTOR:.6f}")
    assert calculate(page) == pytest.approx(expected, rel=1e-4)
    expect(page.locator("#reasons tbody tr")).to_have_count(5)
    expect(page.locator("#assumption")).to_contain_text("of patients are cases")
    assert page.locator("#planted").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_a_blank_field_is_not_known_unless_it_says_not_done(page, models):
    row = pd.DataFrame([PATIENT])
    for typed, table in (("", row.drop(columns="albumin")), ("not done", row.assign(albumin=None))):
        page.get_by_label("albumin", exact=True).fill(typed)
        assert calculate(page) == pytest.approx(models[1].predict(table)["risk"][0], rel=1e-9)
        expect(page.locator("#reasons")).to_contain_text(f"albumin {typed or 'not known'}")


def test_a_promotion_and_a_rollback_reach_an_open_page_without_a_restart(page, models, address):
    with champion(2, address):
        expect(page.get_by_role("alert")).to_contain_text("changed to version 2")
        expect(page.get_by_label("albumin", exact=True)).to_have_count(0)
        assert calculate(page) == pytest.approx(models[2].predict(pd.DataFrame([PATIENT]))["risk"][0])


def test_no_value_is_logged(address):
    with httpx.Client(base_url=address, headers={"Authorization": f"Bearer {SECRET}"}, timeout=60) as client:
        sent = [client.post("api/risk?age=123.45", json={"values": PATIENT | bad}) for bad in ({}, {"age": "123.45x!"})]
    assert [response.status_code for response in sent] == [200, 422]
    assert "123.45" not in Path("server.log").read_text()


def test_a_logged_error_keeps_its_place_but_not_its_text():
    value = str(123 * 456)
    with pytest.raises(ValueError, match=value) as caught:
        float(f"{value}x")
    record = logging.makeLogRecord({"msg": "failed", "exc_info": (caught.type, caught.value, caught.tb)})
    logged = WithoutValues().format(record)
    assert "ValueError" in logged
    assert Path(__file__).name in logged
    assert value not in logged


def test_the_last_good_model_stays_while_the_registry_fails(models, monkeypatch):
    monkeypatch.setattr("hoofbeat.serving.following.SECONDS_BETWEEN_LOOKS", 0.05)
    follower, client = Follower(load_study("study.yaml"), "challenger"), open_client()
    with follower.following():
        with monkeypatch.context() as patch:
            patch.setattr("hoofbeat.registry.store.exists", lambda: False)
            wait_until(lambda: not follower.in_step)
            assert follower.calculator.version == 2
        client.set_registered_model_alias("kidney", "challenger", "1")
        wait_until(lambda: follower.in_step and follower.calculator.version == 1)


@pytest.mark.parametrize(("host", "token"), [("0.0.0.0", None), ("::", None), ("", None), ("127.0.0.1", "short")])
def test_any_address_but_loopback_needs_a_proper_token(host, token):
    with pytest.raises(InputError, match=TOKEN):
        check_access(host, token)


def test_a_port_in_use_or_a_bad_certificate_gets_one_message(models, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        for options, message in (([], "another --port"), (["--certificate", "north.csv"], "PEM")):
            status, printed = run(capsys, "serve", "study.yaml", "--port", port, *options)
            assert status == 2
            assert message in printed
