import pytest

from hoofbeat.demo.hospitals import write_demo
from tests.flows.studies import run_here, summary_in


def test_the_demo_and_the_next_steps_that_it_suggests(workspace):
    with write_demo(workspace / "hoofbeat-demo").open("a") as study:
        study.write("learners: [logistic]\n")
    printed = run_here("demo")
    summary = summary_in(workspace / "results" / "simulated-demo")
    assert "simulated" in printed
    assert "warning" not in printed
    assert (summary["rows"], summary["external"]["east"]["rows"]) == (700, 300)
    assert len(summary["features"]) == 10
    assert summary["external"]["east"]["drifted"] == ["age"]
    assert summary["external"]["east"]["auc"] == pytest.approx(summary["cv"]["auc"], abs=0.06)
    promote, _, predict = (step.split() for step in printed.rpartition(" Next ")[2].split("hoofbeat ")[1:])
    assert "now the champion" in run_here(*promote[:2])
    assert "scored 100 rows" in run_here(*predict)


def test_it_keeps_the_users_edits(tmp_path):
    write_demo(tmp_path).write_text("edited")
    assert write_demo(tmp_path).read_text() == "edited"
