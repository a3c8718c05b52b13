"""Every shared output follows the study's disclosure policy, and no hidden count follows by subtraction."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hoofbeat.cohort import FlowStep, Note
from tests.report.simulated import cohort_of, findings_of, hospitals, page_of, with_rows


def shared(findings):
    page = page_of(findings)
    return {"page": page, "summary": json.dumps(findings.summary())} | {
        n: t.to_csv() for n, t in findings.tables.items()
    }


@pytest.fixture(scope="module")
def default_and_strict():
    base = hospitals(
        {"north": 260, "south": 200, "lone": 8, "east": 120, "ten": 10, "rare": 40}, ["east", "ten", "rare"]
    )
    site = base.rows["site"]
    ward = np.where(np.arange(len(base)) % 2, "day", "night").astype(object)
    ward[:9] = "ZEBRA"
    outcome = base.rows["outcome"].mask(site == "rare", site.groupby(site).cumcount() < 7).astype(int)
    cohort = cohort_of(
        base.features.dense.assign(ward=pd.Categorical(ward)), outcome, site=site, role=base.rows["role"]
    )
    flow = (FlowStep("Read", "north", 267), *(replace(step, step="Adults") for step in cohort.flow))
    cohort = replace(cohort, flow=flow, notes=(Note("Converted", count=7),))
    default = findings_of(cohort, subgroups=["ward"])
    return default, findings_of(
        cohort, default.results.search.result, subgroups=["ward"], privacy={"smallest_count": 11}
    )


def counts_in(findings):
    """Every count of patients that the tables and the summary print."""
    tables, summary = findings.tables, findings.summary()
    cells = [
        tables["table_one"].query("Value != 'median (IQR)'").iloc[:, 2:4],
        tables["flow"].iloc[:, 1:],
        tables["confusion"].iloc[:, 2:],
        tables["sites"][["Cases / rows"]],
        tables["subgroups"][["Cases / controls"]],
        tables["notes"][["Rows"]],
    ]
    text = " ".join(str(cell) for frame in cells for cell in frame.to_numpy().flat)
    counts = [int(count) for count in re.findall(r"(?<![<(\d])\d+(?![\d%])", text)]
    for sample in (summary["cv"], *summary["external"].values(), *summary["leave_one_site_out"]["sites"].values()):
        counts += [sample["rows"], sample["cases"], *(sample["confusion"] or {}).values()]
    return [count for count in counts if count]


def test_no_count_is_under_a_raised_smallest_count(default_and_strict):
    default, strict = default_and_strict
    assert min(counts_in(default)) < 11 <= min(counts_in(strict))
    assert strict.tables["flow"]["north"].tolist() == ["261–270", "260"]
    for site in ("ten", "rare"):
        assert default.summary()["external"][site]["rows"]
        assert strict.summary()["external"][site]["rows"] is None


def test_the_wording_and_the_labels_follow_a_raised_smallest_count(default_and_strict):
    default, strict = ("\n".join(shared(findings).values()) for findings in default_and_strict)
    for pattern in ("ZEBRA", r"\blone\b", r"(<|&lt;|under |fewer than |nearest )(5|five)\b"):
        assert re.search(pattern, default)
        assert not re.search(pattern, strict)
    assert "Counts under 11 are masked" in strict


def test_the_policy_moves_no_measure(default_and_strict):
    default, strict = (findings.summary() for findings in default_and_strict)
    for key in ("threshold", "candidates", "vif", "minimum_sample_size"):
        assert default[key] == strict[key]


def test_nothing_shared_depends_on_a_hidden_external_sites_patients():
    cohort = hospitals({"north": 150, "east": 90, "west": 60, "tiny": 4}, ["east", "west", "tiny"])
    first = findings_of(replace(cohort, flow=(), notes=(Note("Impossible.", "warning", "tiny", "age", 1),)))
    other = replace(cohort.take(np.arange(302)), flow=())
    other.features.dense.loc[300:, ["age", "globulin"]] = [99.0, np.nan]
    other = with_rows(other, outcome=other.rows["outcome"].mask(other.rows["site"] == "tiny", 1))
    assert shared(findings_of(other, first.results.search.result)) == shared(first)


def test_the_other_level_does_not_give_a_hidden_subgroups_cases_away():
    cohort = hospitals({"north": 120}, external=())
    is_man = (np.cumsum(cohort.outcome) <= 2) & (cohort.outcome == 1) | (np.arange(120) > 80) & (cohort.outcome == 0)
    cohort.features.dense["sex"] = pd.Categorical(np.where(is_man, "M", "F"))
    table = findings_of(cohort).tables["subgroups"].set_index("Subgroup")
    assert table.loc["sex: M", "Cases / controls"] == "hidden"
    assert table.loc["sex: F", ["Sensitivity", "Specificity"]].isna().tolist() == [True, False]
