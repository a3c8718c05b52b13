"""The gate is not fooled by a model that only tells hospitals apart, and gives no hidden site away."""

import numpy as np
import pytest

import hoofbeat
from hoofbeat.registry import store
from hoofbeat.registry.versions import run_of
from tests.flows.studies import hospital, run_here, write_study


def no_signal(prefix, share, level, seed):
    """The markers differ by hospital, and say nothing of the disease."""
    table = hospital(prefix, 300, seed)
    ill = np.random.default_rng(seed + 100).random(300) < share
    return table.assign(strong=table["strong"] + level, ill=ill.astype(int))


SITES = {"referral": no_signal("R", 0.7, 3, 1), "general": no_signal("G", 0.1, 0, 2)}


@pytest.fixture(scope="module")
def summaries(workspace):
    """Version 1 ignores the sites, as release 0.1 did."""
    keys = [{"site_effects": "ignore"}, {"leave_one_site_out": False}]
    return [hoofbeat.train(write_study(workspace, SITES, **each)).summary["cv"] for each in keys]


def test_a_model_without_signal_scores_near_chance_and_is_refused(summaries, workspace):
    ignored, adjusted = summaries
    assert ignored["auc"] == ignored["auc_across_sites"] > 0.75
    assert adjusted["auc"] == pytest.approx(0.5, abs=0.07)
    logged = store.open_client().get_run(run_of("trial", 2)).data.metrics
    assert (logged["auc"], logged["auc_across_sites"]) == (adjusted["auc"], adjusted["auc_across_sites"])
    assert "FAIL AUC" in run_here("promote", write_study(workspace, SITES), "--model", 2, status=3)


def test_an_auc_across_sites_promotes_no_version(summaries, workspace):
    study = write_study(workspace, SITES)
    said = run_here("promote", study, "--model", 1, status=3)
    assert "sites left out in turn" in said
    assert "FAIL AUC: 0." in said
    store.open_client().log_dict(
        run_of("trial", 1), {"external": {}}, "summary.json"
    )  # as if no site had been left out
    assert "Train again" in run_here("promote", study, "--model", 1, status=3)


def test_external_sites_are_judged_within_and_a_hidden_one_is_in_no_count(summaries, workspace):
    new = {"east": no_signal("E", 0.7, 3, 3), "west": no_signal("W", 0.1, 0, 4), "wee": hospital("T", 4, 5)}
    cases = new["east"]["ill"].sum() + new["west"]["ill"].sum()
    said = run_here("promote", write_study(workspace, SITES | new, external=list(new)), "--model", 1, status=3)
    assert f"{cases} cases, {600 - cases} controls" in said
    assert "FAIL AUC" in said
    assert "wee" not in said

    said = run_here("promote", write_study(workspace, SITES | new, gate={"sites": ["east", "wee"]}), status=3)
    assert said.count("–") == 2

    ignoring = write_study(workspace, SITES | new, external=list(new), site_effects="ignore")
    assert "across sites (`site_effects: ignore`)" in run_here("promote", ignoring, "--model", 1)
