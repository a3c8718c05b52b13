import json
from types import SimpleNamespace

import pandas as pd
import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit

from hoofbeat.serving.app import MOST_BYTES, create_app
from hoofbeat.serving.calculator import Calculator
from hoofbeat.serving.messages import Patient
from hoofbeat.serving.patients import PatientReader, Refused
from tests.model.hospital import CREATININE_FACTOR, fit, simulate, workspace, write_study

PATIENT = {"age": 61, "creatinine": 120.5, "albumin": 36, "ward": "renal", "smoker": 1}
TOKEN = "a-token-of-enough-length"


def client_of(model, **options):
    follower = SimpleNamespace(calculator=Calculator(model, 1), in_step=True)
    return TestClient(create_app(follower, **options), base_url="http://127.0.0.1")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    with workspace(tmp_path_factory.mktemp("workspace")):
        return fit(write_study(prevalence=0.1, learners=["logistic", "lightgbm"]))[0]


@pytest.fixture(scope="module")
def client(model):
    return client_of(model)


@pytest.mark.parametrize(
    "request_body",
    [
        {"values": PATIENT},
        {"values": PATIENT | {"creatinine": 120.5 / CREATININE_FACTOR}, "units": {"creatinine": "MG/DL"}},
        {"values": PATIENT | {"creatinine": "120,5", "albumin": "3.6 g/dL", "ward": " Renal", "smoker": True}},
    ],
)
def test_the_risk_is_predicts_however_it_is_written_and_the_reasons_add_up(model, client, request_body):
    answer = client.post("/api/risk", json=request_body).json()
    assert answer["risk"] == pytest.approx(model.predict(pd.DataFrame([PATIENT]))["risk"][0], rel=1e-5)
    assert (answer["note"], answer["model"]["assumed_prevalence"]) == ("", 0.1)
    why = answer["explanation"]
    total = logit(why["base_risk"]) + sum(one["log_odds"] for one in why["contributions"])
    assert total == pytest.approx(logit(answer["risk"]), abs=1e-5)


def test_a_batch_keeps_its_order_and_each_patients_own_unit(model, client):
    new = simulate(100, seed=1)[list(PATIENT)]
    patients = [{"values": values} for values in json.loads(new.to_json(orient="records"))]
    patients[4]["values"]["creatinine"] /= 1000
    patients[4]["units"] = {"creatinine": "mmol/L"}
    risks = client.post("/api/risks", json={"patients": patients, "explain": True}).json()["risks"]
    assert [one["risk"] for one in risks] == pytest.approx(model.predict(new)["risk"].tolist(), rel=1e-6)
    gaps = [{c["name"]: c["missing"] for c in one["explanation"]["contributions"]}["albumin"] for one in risks]
    assert gaps == new["albumin"].isna().tolist()


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"values": PATIENT | {"creatinine": "secret"}}, "values.creatinine"),
        ({"values": PATIENT | {"creatinine": 7654321}}, "values.creatinine"),
        ({"values": PATIENT | {"creatinine": "7654321 kg"}}, "values.creatinine"),
        ({"values": PATIENT | {"creatinine": "1,234"}}, "values.creatinine"),
        ({"values": PATIENT | {"creatinine": "1:80"}}, "values.creatinine"),
        ({"values": PATIENT | {"age": True}}, "values.age"),
        ({"values": PATIENT | {"age": 310}}, "values.age"),
        ({"values": PATIENT | {"age": ["secret"]}}, "values.age"),
        ({"values": PATIENT | {"age": float("nan")}}, "values.age"),
        ({"values": PATIENT | {"age": 10**400}}, "values.age"),
        ({"values": PATIENT | {"ward": "secret" * 50}}, "values.ward"),
        ({"values": PATIENT | {"ward": "secret\ud800"}}, "values.ward"),
        ({"values": {"creatinin": 7654321}}, "values.creatinin"),
        ({"values": PATIENT, "units": {"creatinine": "secret"}}, "units.creatinine"),
        ({"values": PATIENT, "units": {"ward": "mg/dL"}}, "units.ward"),
        ({"values": PATIENT, "name": "secret"}, "name"),
        ({"values": {"age": None}}, "values"),
        ({}, "values"),
        (["secret"], "body"),
    ],
)
def test_a_bad_request_is_refused_by_field_without_its_value(client, body, field):
    response = client.post("/api/risk", content=json.dumps(body), headers={"Content-Type": "application/json"})
    assert response.status_code == 422
    assert [problem["field"] for problem in response.json()["problems"]] == [field]
    assert "secret" not in response.text
    assert "7654321" not in response.text


@pytest.mark.parametrize(
    "content", [b'{"values": secret', b"\xff\xfe\x00", b"[" * 100_000, b'{"values": {"\\ud800": 1}}']
)
def test_a_body_that_is_no_json_is_refused(client, content):
    response = client.post("/api/risk", content=content, headers={"Content-Type": "application/json"})
    assert response.status_code in (400, 422)
    assert "secret" not in response.text


CELLS = st.none() | st.integers(-5, 140) | st.floats(0, 90) | st.sampled_from(["36", "1e1", "<30", "pending", "1e999"])


@given(st.lists(st.fixed_dictionaries(dict.fromkeys(["age", "albumin", "smoker"], CELLS)), min_size=1, max_size=2))
def test_plain_numbers_skip_harmonising_only_where_it_would_change_nothing(model, rows):
    expected = model.harmonise(pd.DataFrame(rows, dtype=object))
    patients = [Patient(values=row, unknown=["creatinine", "ward"]) for row in rows]
    if any(finding.kind in ("impossible", "unreadable") for finding in expected.findings):
        with pytest.raises(Refused):
            PatientReader(model.contract.rules).read(patients)
    else:
        features = PatientReader(model.contract.rules).read(patients).features
        pd.testing.assert_frame_equal(features.dense, expected.features.dense, check_column_type=False)
        assert {name: list(marks) for name, marks in features.unknown.items()} == {
            name: list(marks) for name, marks in expected.features.unknown.items()
        }


def test_a_limit_is_given_in_the_unit_that_was_sent(client):
    answer = client.post("/api/risk", json={"values": {"creatinine": 120}, "units": {"creatinine": "mg/dL"}}).json()
    assert "above 50.9 mg/dL" in answer["problems"][0]["message"]


def test_the_api_gives_no_band_while_unknown_inputs_could_change_it(tmp_path):
    with workspace(tmp_path):
        derive = {"ratio": {"ratio": ["creatinine", "albumin"]}}
        thresholds = {"rule_out": {"risk": 0.1}, "rule_in": {"risk": 0.5}}
        model = fit(write_study(derive=derive, predictors=["age", "ratio"], thresholds=thresholds))[0]
    whole = {"age": 61, "creatinine": 200, "albumin": 36}
    patients = [{"values": whole}, {"values": whole | {"creatinine": None}, "unknown": ["creatinine"]}]
    known, unsure = client_of(model).post("/api/risks", json={"patients": patients}).json()["risks"]
    assert (known["band"], known["uncertainty"], unsure["band"]) == ("rule_in", None, None)
    assert (unsure["uncertainty"]["settled"], unsure["uncertainty"]["most_telling"]) == (False, ["creatinine"])


def test_a_refusal_in_a_batch_names_the_patient(client):
    patients = [{"values": PATIENT}] + [{"values": PATIENT | {"albumin": "secret"}}] * 99
    response = client.post("/api/risks", json={"patients": patients})
    assert response.json()["problems"][0]["field"] == "patients.1.values.albumin"
    assert "secret" not in response.text


def test_a_large_request_is_refused_even_if_it_does_not_declare_its_size(client):
    assert client.post("/api/risk", content=b" " * (MOST_BYTES + 1)).status_code == 413
    assert client.post("/api/risk", content=iter([b" " * MOST_BYTES, b"{}"])).status_code == 413


def test_only_loopback_names_are_answered(client):
    hosts = ["localhost:8000", "[::1]:8000", "elsewhere.invalid"]
    assert [client.get("/api/model", headers={"Host": host}).status_code for host in hosts] == [200, 200, 400]


def test_with_a_token_all_but_the_empty_page_needs_it(model):
    client = client_of(model, token=TOKEN)
    paths = client.get("/openapi.json", headers={"Authorization": f"Bearer {TOKEN}"}).json()["paths"]
    for path, methods in (paths | {"/openapi.json": ["get"]}).items():
        for method in methods:
            for headers in ({}, {"Authorization": f"Bearer {TOKEN[:-1]}"}, {"Authorization": "Bearer é".encode()}):
                assert client.request(method, path, headers=headers).status_code == 401
    assert "kidney" not in client.get("/").raise_for_status().text


def test_the_schema_names_the_inputs_and_no_page_needs_another_host(client):
    schema = client.get("/openapi.json").json()
    assert list(schema["components"]["schemas"]["Patient"]["properties"]["values"]["properties"]) == list(PATIENT)
    assert [client.get(path).status_code for path in ("/docs", "/redoc")] == [404, 404]


def test_the_form_asks_for_the_sources_of_what_the_model_uses_and_nothing_else(tmp_path):
    with workspace(tmp_path):
        derive = {"ratio": {"ratio": ["creatinine", "albumin"]}, "initial": {"part": "ward", "characters": [1, 1]}}
        model = fit(write_study(derive=derive, selectors=["expert"], expert=["ratio", "initial"]))[0]
    client = client_of(model)
    assert {one["name"] for one in client.get("/api/model").json()["inputs"]} == {"creatinine", "albumin", "initial"}
    assert set(model.contract.columns) == {"creatinine", "albumin", "ward"}
    answer = client.post("/api/risk", json={"values": {"creatinine": 120.5, "albumin": 36, "initial": "r"}}).json()
    assert answer["risk"] == pytest.approx(model.predict(pd.DataFrame([PATIENT]))["risk"][0])


def test_a_terse_name_is_shown_with_its_analyte(tmp_path):
    variables = {"KR": {"analyte": "creatinine", "unit": "umol/L"}, "ALB": {"unit": "g/L", "label": "Serum albumin"}}
    with workspace(tmp_path):
        table = simulate(500, seed=0).rename(columns={"creatinine": "KR", "albumin": "ALB"})
        model = fit(write_study(table, variables=variables))[0]
    labels = {one["name"]: one["label"] for one in client_of(model).get("/api/model").json()["inputs"]}
    assert (labels["KR"], labels["ALB"], labels["age"]) == ("KR (creatinine)", "Serum albumin", "age")


def test_an_input_that_is_named_with_its_unit_takes_another_and_its_label_names_neither(tmp_path):
    name = "Creatinine (umol/L)"
    with workspace(tmp_path):
        model = fit(write_study(simulate(500, seed=0).rename(columns={"creatinine": name}), variables={}))[0]
    client, row = client_of(model), pd.DataFrame([{name: 120.5}])
    assert {one["name"]: one["label"] for one in client.get("/api/model").json()["inputs"]}[name] == "Creatinine"
    body = {"values": {name: 120.5 / CREATININE_FACTOR}, "units": {name: "mg/dL"}}
    answer = client.post("/api/risk", json=body | {"unknown": list(PATIENT.keys() - {"creatinine"})})
    assert answer.json()["risk"] == pytest.approx(model.predict(row)["risk"][0], rel=1e-5)
