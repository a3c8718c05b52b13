"""A study with `panel_sizes` and `thresholds`, from its file to its report and its saved model."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import brier_score_loss, roc_auc_score

import hoofbeat
from hoofbeat.flows.inputs import read_inputs
from hoofbeat.flows.options import Options
from hoofbeat.flows.variants import Variants, compare_panel_sizes
from hoofbeat.flows.watcher import Watcher
from hoofbeat.model.finished import Model
from hoofbeat.registry.pyfunc import _load_pyfunc, _signature
from hoofbeat.report.findings import gather
from hoofbeat.search.nested import run_search
from hoofbeat.study.loading import load_study
from hoofbeat.workspace import use_workspace
from tests.flows.studies import hospital, write_study
from tests.search.cohorts import mean_auc

TABLE = hospital("n", 900, seed=0).assign(noise=np.random.default_rng(1).normal(size=900).round(2))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("panels")
    keys = {"panel_sizes": [2, 1, 9], "ordered_together": {"routine": ["weak", "noise"]}, "costs": {"routine": 2.5}}
    keys |= {"prevalence": 0.05, "thresholds": {"rule_out": {"risk": 0.01}, "rule_in": {"specificity": 0.95}}}
    with use_workspace(folder):
        inputs = read_inputs(load_study(write_study(folder, {"north": TABLE}, **keys)), quick=True)
    result = run_search(inputs.cohort, inputs.splits, inputs.study.search, "quick", jobs=1, prevalence=0.05)
    return inputs, result, Model.build(inputs.study, inputs.cohort, inputs.rules, result)


def test_the_smallest_good_panel_is_named_and_is_what_max_features_would_give(run, tmp_path):
    inputs, result, model = run
    variants = Variants(inputs, Options("quick", None, 1, None), tmp_path, Watcher())
    findings = compare_panel_sizes(gather(inputs.study, inputs.cohort, result, model.risk, {}), variants)
    summary = findings.summary()["panel_sizes"]
    one, two, every = summary["panels"]
    assert (summary["smallest"], summary["own"]) == (2, 3)
    assert (one["tests"], two["tests"], two["cost"], two["stability"]) == (["strong"], ["strong", "routine"], 3.5, 1)
    assert every["auc"] == findings.summary()["cv"]["auc"]
    assert one["shortfall_ci"][0] > 0.01
    capped = inputs.study.search.model_copy(update={"max_features": 2})
    assert two["auc"] == pytest.approx(
        mean_auc(inputs.cohort, run_search(inputs.cohort, inputs.splits, capped, "quick", 1)), abs=1e-3
    )
    assert findings.tables["panel_sizes"]["Panel"][1] == "strong and routine (weak and noise)"
    assert findings.tables["panel_stability"]["Test"].tolist() == ["strong", "routine"]


def test_the_saved_model_gives_bands_on_the_scale_of_its_risks(run, tmp_path):
    model = run[2]
    model.save(tmp_path)
    scored = _load_pyfunc(str(tmp_path)).predict(TABLE)
    assert set(scored) == set(_signature(model).outputs.input_names())
    assert Model.load(tmp_path).contract.bands.rule_out == 0.01
    assert (scored["band"] == "rule_out").tolist() == (scored["risk"] < 0.01).tolist()
    assert (scored["band"][TABLE["ill"] == 0] == "rule_in").mean() == pytest.approx(0.045, abs=0.015)
    assert model.band(scored["risk"]).tolist() == scored["band"].tolist()


def test_another_hospital_judges_a_published_risk_as_written_and_needs_no_panel_keys(run, tmp_path):
    table = hospital("s", 400, seed=3).assign(noise=0.1, alive=lambda rows: (100 * expit(-rows["weak"])).round(1))
    study = {"name": "south", "extracts": [table], "outcome": {"column": "ill"}, "patient": "id"}
    study |= {
        "baselines": [{"column": "alive", "as": "survival", "cutoff": 40}],
        "costs": {"scan": 9},
        "forced": "scan",
    }
    found = hoofbeat.validate(study, run[2], workspace=tmp_path).summary["all_rows"]["baselines"]["alive"]
    assert found["auc"] == pytest.approx(roc_auc_score(table["ill"], -table["alive"]))
    assert found["brier"] == pytest.approx(brier_score_loss(table["ill"], 1 - table["alive"] / 100))
    assert found["sensitivity"] == pytest.approx((table["alive"][table["ill"] == 1] <= 40).mean())
    assert found["added_auc"] > 0.1
