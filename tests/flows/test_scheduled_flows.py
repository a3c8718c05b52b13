"""The scheduled flows, called in this process. Their notifications go to a mock on loopback."""

import json
import threading
from datetime import date
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pandas as pd
import pytest

import hoofbeat
from hoofbeat.errors import InputError
from hoofbeat.flows import scheduled
from hoofbeat.registry.versions import aliases
from tests.data.records.studies import simulated_claims
from tests.flows.studies import hospital, run_here, write_study
from tests.flows.test_recalibrating import south

BLOCK, TOKEN = "custom-webhook/on-call", "token-7f3a9"


@pytest.fixture
def webhook(workspace):
    from prefect.blocks.notifications import CustomWebhookNotificationBlock

    mock = SimpleNamespace(received=[], status=200)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            mock.received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(mock.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url, payload = f"http://127.0.0.1:{server.server_port}/{{{{token}}}}", {"s": "{{subject}}", "b": "{{body}}"}
        block = CustomWebhookNotificationBlock(name="mock", url=url, json_data=payload, secrets={"token": TOKEN})
        block.save("on-call", overwrite=True)
        yield mock
        server.shutdown()


def run(flow, **parameters):
    return flow("study.yaml", notify=BLOCK, return_state=True, **parameters)


def test_a_schedule_recalibrates_and_tells_of_a_refusal_drift_and_a_failure(workspace, webhook, capsys):
    sites = {"north": hospital("N", 400, 1)}
    write_study(workspace, sites)
    assert run(scheduled.retrain, jobs=1).name == "Promoted"
    assert run(scheduled.recalibrate).name == "Skipped"
    write_study(workspace, sites := sites | {"south": south(300, 2)})
    assert run(scheduled.recalibrate).name == "Promoted"
    write_study(workspace, sites | {"east": south(30, 3, "E")})
    assert run(scheduled.recalibrate).name == "Skipped"
    assert (aliases("trial"), webhook.received) == ({"champion": 2, "challenger": 2}, [])

    write_study(workspace, sites | {"east": south(300, 3, "E")}, gate={"slope": [3, 4]})
    assert run(scheduled.recalibrate).name == "Refused"
    assert run(scheduled.recalibrate).message == "Nothing has changed since version 3."
    south(300, 4, "L").eval("weak = weak + 1").to_csv("latest.csv", index=False)
    assert "weak" in run(scheduled.monitor, file="latest.csv").message
    assert "Jane Doe.csv" in run(scheduled.monitor, file="Jane Doe.csv").message
    subjects = ["recalibrate study.yaml: Refused", "monitor study.yaml: Drifted", "monitor study.yaml: Failed"]
    assert [sent["s"].removeprefix("Hoofbeat ") for sent in webhook.received] == subjects
    assert webhook.received[0]["b"].startswith("Version 3 did not pass the gate. Prefect's run")
    assert not any(word in str(webhook.received) for word in ("weak", "Jane", TOKEN))

    webhook.status = 500
    assert run(scheduled.monitor, file="latest.csv").name == "Drifted"
    printed = capsys.readouterr()
    assert "No notification was sent" in printed.out
    assert TOKEN not in printed.out + printed.err
    assert TOKEN.encode() not in (workspace / "mlruns" / "mlflow.db").read_bytes()


def test_a_scheduled_monitoring_gives_its_warnings(workspace, webhook, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_study(tmp_path, {"north": hospital("N", 400, 1)}, prevalence=0.01)
    assert run(scheduled.retrain, jobs=1).name == "Promoted"
    hospital("L", 400, 2).to_csv("latest.csv", index=False)
    state = run(scheduled.monitor, file="latest.csv")
    headline, *warnings, page = state.message.splitlines()
    assert state.name == "Completed"
    assert headline.startswith(f"No drift was found in the inputs or the risks. It has {len(warnings)} warning")
    assert warnings[-1].startswith("The risks are too low")
    assert page.startswith("Charts: results/")


def test_dated_records_are_recalibrated_screened_and_monitored(workspace, webhook, tmp_path, monkeypatch):
    class Then(date):
        @classmethod
        def today(cls):
            return date(2016, 6, 1)

    keys = {"learners": ["logistic"], "folds": 2, "inner_folds": 2, "horizon": "1y", "gate": {"min_auc": 0.6}}
    monkeypatch.chdir(tmp_path)
    simulated_claims(6000, rate=0.04, effect=8, **keys)
    hoofbeat.train("study.yaml", effort="quick", jobs=1)
    hoofbeat.export("study.yaml", model="challenger", out="sent")

    (tmp_path / "away").mkdir()
    monkeypatch.chdir(tmp_path / "away")
    simulated_claims(6000, rate=0.16, effect=8, seed=1, **keys)
    hoofbeat.recalibrate("study.yaml", tmp_path / "sent")
    run_here("promote", "study.yaml")
    monkeypatch.setattr(scheduled, "date", Then)
    assert run(scheduled.screen, top=30).name == "Completed"
    run_here("predict", "study.yaml", "--model", tmp_path / "sent", "--as-of", "2016-06-01", "--out", "old.csv")

    new, old = pd.read_csv("results/test/patients/screening/2016-06-01.csv"), pd.read_csv("old.csv")
    found = pd.read_parquet("discharges.parquet")["day"].between("2016-06-01", "2017-06-01").sum()
    assert new["listed"].sum() == 30
    assert old["risk"].sum() < found / 2
    assert new["risk"].sum() == pytest.approx(found, rel=0.15)
    assert run(scheduled.monitor, since="start").message.startswith("No drift was found")
    assert webhook.received == []

    for option in (["--screen", "--top", 30], ["--monitor-since", "2y"], ["--recalibrate"]):
        run_here("schedule", "study.yaml", "--cron", "0 0 29 2 *", "--no-worker", "--notify", BLOCK, *option)
    assert run_here("schedule", "study.yaml", "--remove") == "Removed recalibrate/test, monitor/test, screen/test."


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--notify", "slack-webhook/nobody"], "no block slack-webhook/nobody"),
        (["--notify", f"http://127.0.0.1/{TOKEN}"], r"such as slack-webhook/on-call\.$"),
        (["--screen"], "uses extracts"),
        (["--recalibrate", "--monitor", "new.csv"], "Give one of"),
    ],
)
def test_a_schedule_that_could_not_work_is_refused(workspace, options, message):
    study = write_study(workspace, {"north": hospital("N", 50, 1)})
    with pytest.raises(InputError, match=message):
        run_here("schedule", study, "--cron", "0 0 29 2 *", "--no-worker", *options)
