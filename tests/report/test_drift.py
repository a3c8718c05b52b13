import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest

from hoofbeat.cohort import Cohort, Features, Variable, describe_rows
from hoofbeat.report.drift import MOST_CHARTS, write_drift_page
from hoofbeat.validation.drift.comparison import compare, profile
from hoofbeat.validation.measures.catalogue import measure
from hoofbeat.validation.scored import Scored

MARKUP = "</script><b id=planted>x"
FAILED = "The AUC is clearly below the gate's minimum of 0.7."


def simulated(rng, size):
    names = ["absent", "gappy", "target", MARKUP]
    dense = pd.DataFrame(rng.normal(50, 10, (size, 4)), columns=names)
    return dense.assign(constant=1.0, ward=pd.Categorical(rng.choice(["north", MARKUP], size)))


def write(old, new, path, matched_set=None, **options):
    rng = np.random.default_rng(0)
    variables = tuple(Variable(name, "number", label="Ferritin" if name == "gappy" else None) for name in old)
    before = profile(Features(old), variables, rng.random(len(old)))
    scored = Scored.of(rng.random(len(new)) < 0.5, rng.random(len(new)))
    cohort = Cohort(Features(new), variables, describe_rows(scored.outcome, matched_set=matched_set))
    drift = compare(before, cohort.features, scored.risk, cohort.clusters())
    write_drift_page(drift, path, MARKUP, cohort, scored=scored, measures=measure(scored), **options)
    return path.read_text(encoding="utf-8")


def chart_titles(text):
    return [widget["title"] for widget in json.loads(re.search(r"\{widgets: (.*)\}, new Map", text)[1])]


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
    folder = tmp_path_factory.mktemp("monitoring")
    write(old, new, folder / "east" / "march" / "drift.html", failed=[FAILED], script_folder=folder)
    return folder / "east" / "march" / "drift.html"


def test_the_page_holds_no_value_or_rare_category(page):
    text = page.read_text(encoding="utf-8")
    assert "73519" not in text
    assert "zebra" not in text


def test_a_moved_folder_draws_offline_and_markup_stays_text(page, browser, tmp_path):
    shutil.copytree(page.parents[2], tmp_path / "sent on")
    tab, problems = browser.new_page(), []
    tab.on("request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url))
    tab.on("console", lambda message: message.type == "error" and problems.append(message.text))
    tab.on("pageerror", lambda error: problems.append(error))
    tab.goto((tmp_path / "sent on" / "east" / "march" / "drift.html").as_uri())
    tab.locator("#evidently").get_by_text("Observed share of cases").wait_for()
    tab.locator("#evidently .ytick").get_by_text(MARKUP).wait_for()
    assert tab.locator("h1").inner_text() == MARKUP
    assert tab.locator("h1 + *").inner_text() == f"Performance failed. {FAILED}"
    drifted = {
        row[0]: row[1:4]
        for row in (line.split("\t") for line in tab.locator("table").nth(1).inner_text().splitlines()[1:])
    }
    assert set(drifted) == {"absent", "Ferritin [gappy]", MARKUP}
    assert drifted["Ferritin [gappy]"] == ["missing more often", "under 2%", "60%"]
    assert not tab.locator("#planted").count()
    assert not tab.locator("#plain").is_visible()
    assert problems == []
    tab.emulate_media(media="print")
    assert tab.get_by_label("Calibration plot").is_visible()


def test_without_its_script_the_page_still_has_its_charts(page, browser):
    tab = browser.new_page()
    tab.set_content(page.read_text(encoding="utf-8"))
    assert tab.get_by_label("Calibration plot").is_visible()
    assert tab.locator("figure", has_text="Ferritin").is_visible()


def test_pages_share_one_script(tmp_path):
    rng = np.random.default_rng(4)
    for site in "ab":
        write(simulated(rng, 100), simulated(rng, 100), tmp_path / f"{site}.html")
    assert sorted(file.suffix for file in tmp_path.iterdir()) == [".html", ".html", ".js"]
    assert (tmp_path / "a.html").stat().st_size < 50_000


def test_matched_sets_are_not_called_patients(tmp_path):
    rng = np.random.default_rng(5)
    text = write(simulated(rng, 100), simulated(rng, 120), tmp_path / "drift.html", np.arange(120) // 4)
    assert "About 30 matched sets were compared" in text


def test_a_wide_table_charts_only_its_clearest_changes(tmp_path):
    rng = np.random.default_rng(2)
    old, new = (pd.DataFrame(rng.random((70, 300)) < 0.3, dtype=float).add_prefix("code ") for _ in range(2))
    new["code 200"] = 1.0
    titles = chart_titles(write(old, new, tmp_path / "drift.html"))
    assert titles[:2] == ["Calibration", "code 200"]
    assert len(titles) == 1 + MOST_CHARTS


def test_under_five_patients_get_no_figure(tmp_path):
    rng = np.random.default_rng(3)
    text = write(simulated(rng, 100), simulated(rng, 3), tmp_path / "drift.html")
    assert "not shown for fewer than 5 patients" in text
    assert not any(word in text for word in ("drawDashboard", "AUC", "No drift"))


def test_codes_appear_as_their_words(tmp_path):
    rng = np.random.default_rng(0)
    old, new = (
        pd.DataFrame(
            {"sex": rng.binomial(1, share, 300).astype(float), "scan": pd.Categorical(rng.choice(["3", "7"], 300))}
        )
        for share in (0.3, 0.7)
    )
    variables = (
        Variable("sex", "number", label="Sex", words=(("0", "Female"), ("1", "Male"))),
        Variable("scan", "category", words=(("3", "Normal"), ("7", "Reversible defect"))),
    )
    cohort = Cohort(Features(new), variables, describe_rows(np.zeros(300)))
    drift = compare(profile(Features(old), variables, rng.random(300)), cohort.features, rng.random(300))
    write_drift_page(drift, tmp_path / "drift.html", "March", cohort)
    text = (tmp_path / "drift.html").read_text(encoding="utf-8")
    assert "<td>Sex</td><td>another mix of categories</td>" in text
    assert all(f"<td>{word}</td>" in text for word in ("Female", "Male", "Reversible defect"))


def test_a_flag_is_charted_by_its_values(tmp_path):
    old, new = (pd.DataFrame({"smoker": np.arange(200) % every == 0}).astype(float) for every in (2, 4))
    text = write(old, new, tmp_path / "drift.html")
    assert "<td>0</td>" in text
    assert "under 1<" not in text
