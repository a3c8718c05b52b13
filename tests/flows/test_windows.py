from hoofbeat.flows.inputs import read_inputs
from hoofbeat.flows.options import Options
from hoofbeat.flows.variants import Variants, compare_windows
from hoofbeat.flows.watcher import Watcher
from hoofbeat.report.design_text import design_of
from hoofbeat.report.findings import gather
from hoofbeat.search.nested import run_search
from tests.data.records.studies import simulated_claims


def test_each_window_is_searched_on_the_same_rows_and_the_studys_own_gives_its_figure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    keys = {"recipe": "claims", "learners": "lasso_logistic", "windows": ["2y", "1m"], "gate": {"fraction": 0.1}}
    inputs = read_inputs(simulated_claims(6000, rate=0.05, effect=6, **keys)[0])
    result = run_search(inputs.cohort, inputs.splits, inputs.study.search, "quick", jobs=1, store=tmp_path / "store")
    findings = gather(inputs.study, inputs.cohort, result, result.model.risk, {})

    findings = compare_windows(
        findings, Variants(inputs, Options("quick", None, 1, None), tmp_path / "store", Watcher())
    )
    short, own = findings.tables["windows"].to_dict("records")
    assert (short["Window"], own["Window"]) == ("30 days", "2 years")
    assert own["AUC"] == findings.results.validation.main.measures["auc"].value
    assert short["Gain over the study's own high"] < 0  # a month seldom holds one of two claims a year
    assert "pharmacy in the last 2 years and discharges at any time" in design_of(findings.results).text
