import json
import re

import numpy as np
import pandas as pd
import pytest

from hoofbeat.cohort import Features, Variable
from hoofbeat.report.drift import MOST_CHARTS, write_drift_page
from hoofbeat.validation.drift.comparison import compare, profile

MARKUP = "</script><b id=planted>x"


def simulated(rng, size):
    names = ["absent", "gappy", "target", MARKUP]
    dense = pd.DataFrame(rng.normal(50, 10, (size, 4)), columns=names)
    return dense.assign(constant=1.0, ward=pd.Categorical(rng.choice(["north", MARKUP], size)))


def drift_between(old, new):
    rng = np.random.default_rng(0)
    before = profile(Features(old), [Variable(name, "number") for name in old], rng.random(len(old)))
    return compare(before, Features(new), rng.random(len(new)))


def evidently_rows(text):
    dashboard = json.loads(re.search(r"var evidently_dashboard_\w+ = (\{.*\});\n", text)[1])
    return {row["column_name"]: row for row in dashboard["widgets"][-1]["params"]["data"]}


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    rng = np.random.default_rng(1)
    old, new = simulated(rng, 400), simulated(rng, 60)
    new["absent"] = np.nan
    new.loc[:35, "gappy"] = np.nan
    new[MARKUP] += 15
    for side in (old, new):
        side["ward"] = side["ward"].cat.add_categories("zebra")
        side.loc[0, ["target", "ward"]] = 73519.4621, "zebra"
    path = tmp_path_factory.mktemp("drift") / "drift.html"
    write_drift_page(drift_between(old, new), path, title=MARKUP)
    return path


def test_evidently_flags_an_absent_lab_and_new_gaps_but_not_a_constant(page):
    rows = evidently_rows(page.read_text(encoding="utf-8"))
    detected = {name for name, row in rows.items() if row["data_drift"] == "Detected"}
    assert detected == {"absent", "gappy", "˂/script˃˂b id=planted˃x"}
    assert rows["constant"]["stattest_name"] == "Homogeneity with Holm"


def test_the_page_holds_no_value_rare_category_or_small_count(page):
    text = page.read_text(encoding="utf-8")
    data = text[: text.index("</head>")]
    assert "73519" not in data
    assert "zebra" not in data
    for row in evidently_rows(text).values():
        for side, patients in (("reference_distribution", 400), ("current_distribution", 60)):
            assert abs(sum(row[side]["y"]) - patients) <= 2 * len(row[side]["y"])
            assert not any(count % 5 for count in row[side]["y"])


def test_the_page_draws_offline_and_markup_stays_text(page, browser):
    tab, problems = browser.new_page(), []
    tab.on("request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url))
    tab.on("console", lambda message: message.type == "error" and problems.append(message.text))
    tab.on("pageerror", lambda error: problems.append(error))
    tab.goto(page.as_uri())
    tab.get_by_text("Drift is detected for").wait_for()
    assert tab.locator("h1").inner_text() == f"Drift: {MARKUP}"
    assert tab.locator("#planted").count() == 0
    assert problems == []


def test_a_wide_table_charts_only_its_clearest_changes(tmp_path):
    rng = np.random.default_rng(2)
    old, new = (pd.DataFrame(rng.random((70, 1186)) < 0.05, dtype=float).add_prefix("code ") for _ in range(2))
    new["code 1000"] = 1.0
    write_drift_page(drift_between(old, new), tmp_path / "drift.html")
    rows = evidently_rows((tmp_path / "drift.html").read_text(encoding="utf-8"))
    assert len(rows) == MOST_CHARTS
    assert [name for name, row in rows.items() if row["data_drift"] == "Detected"] == ["code 1000"]


def test_under_five_patients_get_no_charts(tmp_path):
    rng = np.random.default_rng(3)
    write_drift_page(drift_between(simulated(rng, 100), simulated(rng, 3)), tmp_path / "drift.html")
    text = (tmp_path / "drift.html").read_text(encoding="utf-8")
    assert "Fewer than 5" in text
    assert "evidently_dashboard" not in text
