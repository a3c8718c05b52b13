import json
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit
from statsmodels.stats.meta_analysis import combine_effects

import hoofbeat
from hoofbeat.cohort import Cohort, Features, Variable, describe_rows
from hoofbeat.errors import InputError
from hoofbeat.privacy.policy import DisclosurePolicy
from hoofbeat.report.results import Results
from hoofbeat.report.summary import summarise
from hoofbeat.study.loading import load_study
from hoofbeat.validation.analysis import Validation
from hoofbeat.validation.estimates import Estimate, Z
from tests.flows.studies import files_in, run_here, summary_in

SITES = {"north": (300, 0.0, 1.0), "south": (200, 0.8, 0.4), "east": (250, -0.7, 1.6), "west": (40, 0.2, 1.0)}
"""Each simulated hospital's size, and its true calibration intercept and slope."""
pytestmark = pytest.mark.usefixtures("empty_workspace")


def validation_of(sites, weighted=False):
    parts = []
    for name, (size, intercept, slope) in sites.items():
        rng = np.random.default_rng(size)
        score = rng.normal(-0.5, 1.3, size)
        ill = rng.random(size) < expit(intercept + slope * score)
        weight = rng.uniform(1, 5, size) if weighted else 1.0
        parts.append(pd.DataFrame({"site": name, "score": score, "ill": ill, "weight": weight}))
    table = pd.concat(parts, ignore_index=True)
    rows = describe_rows(table["ill"], site=table["site"], role="external", weight=table["weight"])
    cohort = Cohort(Features(table[["score"]]), (Variable("score", "number"),), rows)
    return Validation(cohort, lambda features: expit(features.dense["score"].to_numpy()), 0.4, 0.4, DisclosurePolicy())


def summary_of(sites, weighted=False):
    study = load_study({"name": "trial", "extracts": "unread.csv", "outcome": "ill"})
    summary = summarise(Results(study, validation_of(sites, weighted)))
    return summary | {"model": {"name": "trial", "version": 1, "digest": "abc"}}


def saved(name, summary):
    Path(name).mkdir()
    Path(name, "summary.json").write_text(json.dumps(summary))
    return name


def renamed(summary, name):
    return summary | {"external": {name: next(iter(summary["external"].values()))}}


@pytest.fixture(scope="module")
def results():
    return {name: summary_of({name: site}) for name, site in SITES.items()}


@pytest.mark.parametrize("weighted", [False, True])
def test_results_sent_apart_pool_as_one_run_does(weighted):
    folders = [saved(name, summary_of({name: site}, weighted)) for name, site in reversed(SITES.items())]
    together = summary_of(SITES, weighted)["all_sites"]
    pooled = hoofbeat.pool(folders).summary["all_sites"]
    assert pooled.keys() == together.keys()
    assert all(pooled[key] == pytest.approx(value, rel=1e-9) for key, value in together.items())


@pytest.mark.parametrize(
    ("measure", "scale", "back"),
    [("auc", logit, expit), ("calibration_slope", np.asarray, np.asarray), ("observed_over_expected", np.log, np.exp)],
)
def test_each_measure_is_pooled_as_statsmodels_does(results, measure, scale, back):
    sites = [summary["external"][name] for name, summary in results.items()]
    effects = scale([site[measure] for site in sites])
    errors = [np.ptp(scale(site[f"{measure}_ci"])) / (2 * Z) for site in sites] if measure != "auc" else []
    errors = errors or [site["auc_se"] / (site["auc"] * (1 - site["auc"])) for site in sites]
    fit = combine_effects(effects, np.square(errors), method_re="pm", use_t=True, atol=1e-10)
    reach = stats.t.ppf(0.975, 3) * np.sqrt(fit.var_hksj_re + fit.tau2)
    found = hoofbeat.pool([saved(*each) for each in results.items()]).summary["all_sites"]
    prefix = "" if measure == "auc" else f"{measure}_"
    assert found[f"{prefix}tau2"] == pytest.approx(fit.tau2) != 0
    assert found[f"{measure}_ci"] == pytest.approx(back(fit.conf_int()[3]))
    assert found[f"{prefix}prediction_interval"] == pytest.approx(back(fit.mean_effect_re + np.array([-reach, reach])))


def test_the_report_keeps_text_as_text_and_says_which_sites_are_not_pooled(results, tmp_path):
    odd = summary_of({"tiny": (3, 0, 1), "healthy": (30, -30, 1)})
    folders = [saved("a", renamed(results["north"], "<script>$x$")), saved("b", renamed(results["south"], "=1+1"))]
    printed = run_here("pool", *folders, saved("c", odd), "--out", "all")
    summary, page = summary_in(tmp_path / "all"), (tmp_path / "all/report.html").read_text()
    assert (summary["all_sites"]["auc_sites"], summary["sites"]["tiny"]["rows"]) == (2, None)
    assert "fewer than 5 patients: tiny" in printed
    assert "there are no cases: healthy" in page
    assert "Two sites cannot show" in page
    assert "<script>" not in page
    assert "'=1+1" in (tmp_path / "all/tables/sites.csv").read_text()
    with pytest.raises(InputError, match="written by `hoofbeat pool`"):
        hoofbeat.pool(["all", "a"])


def test_another_model_or_the_same_site_is_refused(results, tmp_path):
    north, south = saved("north", results["north"]), results["south"]
    others = {
        "different models": south | {"model": south["model"] | {"digest": "recalibrated"}},
        "same counts and figures": renamed(results["north"], "again"),
        "--name .*=NAME": renamed(south, "North"),
    }
    for at, (cause, other) in enumerate(others.items()):
        with pytest.raises(InputError, match=cause):
            hoofbeat.pool([north, saved(str(at), other)], "all")
    with pytest.raises(InputError, match="one result"):
        hoofbeat.pool([north, "north/summary.json"])
    with pytest.raises(InputError, match="same counts and figures"):
        hoofbeat.pool([north, "1"], names={"1": "elsewhere"})
    before = files_in(tmp_path)
    with pytest.raises(InputError, match="would be replaced"):
        hoofbeat.pool([north, "2"], north, names={"2": "south"})
    assert files_in(tmp_path) == before
    assert list(hoofbeat.pool([north, "2"], names={"2": "south"}).summary["sites"]) == ["north", "south"]


def test_one_site_is_reported_beside_the_development_data_and_nothing_is_pooled(results, tmp_path):
    own, theirs = (results[name]["external"][name] for name in ("north", "south"))
    home = saved("home", results["north"] | {"external": {}, "cv": own | {"scheme": "cv"}})
    run_here("pool", home, saved("south", results["south"]), "--out", "all")
    summary, page = summary_in(tmp_path / "all"), (tmp_path / "all/report.html").read_text()
    found = summary["all_sites"]
    assert (found["auc_sites"], found["auc_ci"], found["prediction_interval"]) == (1, theirs["auc_ci"], None)
    assert (list(summary["sites"]), summary["development"]["auc"]) == (["south"], own["auc"])
    assert "One site cannot show" in page
    assert "random effects" not in page
    assert hoofbeat.pool([home, "south", saved("east", results["east"])]).summary["all_sites"]["auc_sites"] == 2
    with pytest.raises(InputError, match="no figures from a site that the model had not seen"):
        hoofbeat.pool([home])


def test_a_case_control_site_is_not_said_to_have_risks_that_are_too_low(results, tmp_path):
    sampled = results["south"] | {
        "external": {"south": results["south"]["external"]["south"] | {"ppv_at_prevalence": 0}}
    }
    for name, south in (("typical", results["south"]), ("sampled", sampled)):
        pooled = hoofbeat.pool([saved(f"north-{name}", results["north"]), saved(name, south)], f"all-{name}")
        assert ("clearly too low" in pooled.report.read_text()) == (name == "typical")
    assert "set by design" in pooled.summary["cautions"][0]


def test_a_site_that_states_its_prevalence_is_pooled_at_it():
    sampled = replace(validation_of(SITES), stated_prevalence=0.03)
    study = load_study({"name": "local", "extracts": "local.csv", "outcome": "y", "prevalence": 0.03})
    summary = summarise(Results(study, sampled)) | {"model": {"name": "local", "version": 1, "digest": "abc"}}
    pooled = hoofbeat.pool([saved("sampled", summary)]).summary["all_sites"]["observed_over_expected"]
    ratios = [site["observed_over_expected_at_prevalence"] for site in summary["external"].values()]
    assert min(ratios) <= pooled <= max(ratios) < 0.2


def test_development_sites_count_once_and_not_at_another_prevalence(results):
    left_out = {"sites": results["north"]["external"] | results["south"]["external"], "on_model_scale": False}
    folders = [saved(name, results[name] | {"leave_one_site_out": left_out}) for name in ("east", "west")]
    found = hoofbeat.pool(folders).summary["all_sites"]
    assert (found["auc_sites"], found["observed_over_expected_sites"]) == (4, 2)


def test_results_of_the_first_release_are_pooled(results):
    old = deepcopy(results["north"])
    del old["model"]["digest"], old["external"]["north"]["auc_se"]
    south = saved("south", results["south"])
    expected = hoofbeat.pool([saved("north", results["north"]), south]).summary
    found = hoofbeat.pool([saved("old", old), south]).summary
    assert found["all_sites"]["auc_ci"] == pytest.approx(expected["all_sites"]["auc_ci"])
    assert found["model"] == expected["model"]
    with pytest.raises(InputError, match="different models"):
        hoofbeat.pool([saved("other", old | {"threshold": 0.41}), south])


@pytest.mark.parametrize(
    "change",
    [{"auc": 1.5}, {"auc": "high"}, {"auc_ci": [0.9]}, {"auc_se": -1}, {"rows": -3}, {"calibration_slope": np.nan}],
)
def test_a_damaged_figure_is_refused(results, change):
    damaged = results["north"] | {"external": {"north": results["north"]["external"]["north"] | change}}
    with pytest.raises(InputError, match=r"of north is damaged at 'external\.north"):
        hoofbeat.pool([saved("north", damaged), saved("south", results["south"])])


@pytest.mark.parametrize("content", ['{"rows": 3', "[]", '{"accuracy": 0.9}', '"\\ud800"', None])
def test_a_foreign_folder_is_refused(tmp_path, content):
    if content:
        (tmp_path / "summary.json").write_text(content)
    with pytest.raises(InputError, match=r"summary\.json"):
        hoofbeat.pool([tmp_path])


def test_a_masked_site_has_no_exact_standard_error():
    assert Estimate(0.81234, 0.7, 0.9, 0.051234).rounded() == Estimate(0.81, 0.7, 0.9, 0.051)
