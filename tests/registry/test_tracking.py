import json
from pathlib import Path

from hoofbeat.registry.tracking import tracked
from hoofbeat.search.results import Candidate
from hoofbeat.study.schema import parse_study


def test_long_lists_are_stored_whole_and_settings_keep_their_values(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [f"Hb [g/dL] at visit {number}" for number in range(800)]
    keys = {"name": "wide", "extracts": [{"path": "a.csv"}], "outcome": {"column": "y"}, "expert": names}
    pair = Candidate("expert + tree", "pair", "expert", "tree", {"depth": 3}, 1, tuple(names))
    with tracked("wide", {}) as run:
        run.log_settings(parse_study(keys), "quick")
        run.log_candidates((pair,), [{"name": pair.name, "auc": 0.75, "brier": None}])

    child, parent = run.client.search_runs([run.info.experiment_id], order_by=["attributes.run_name"])
    assert (child.data.params["setting.depth"], child.data.metrics) == ("3", {"auc": 0.75})
    assert parent.data.params["expert"] == "800 names"
    stored = Path(run.client.download_artifacts(run.info.run_id, "candidates.json", str(tmp_path)))
    assert json.loads(stored.read_text())[pair.name]["features"] == names
