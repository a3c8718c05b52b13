import shutil

import pytest

from hoofbeat.report.used_sites import mark_sites_used
from hoofbeat.report.writing import write_report
from tests.report.simulated import findings_of, flags

CLIPPED = """() => [...document.querySelectorAll("body, body *")].filter(element => {
    const box = element.getBoundingClientRect();
    const outside = box.width > 0 && (box.left < 0 || box.right > innerWidth + 0.5);
    return outside || (element.clientWidth > 0 && element.scrollWidth > element.clientWidth + 1);
}).map(element => element.outerHTML.slice(0, 120))"""

BROKEN_WORDS = r"""() => {
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range(), broken = [];
    while (texts.nextNode()) for (const word of texts.currentNode.data.matchAll(/(?<!\w)\w{2,20}(?!\w)/g)) {
        range.setStart(texts.currentNode, word.index);
        range.setEnd(texts.currentNode, word.index + word[0].length);
        if (range.getClientRects().length > 1) broken.push(word[0]);
    }
    return broken;
}"""

CLIPPED_IN_FIGURE = """() => [...document.querySelectorAll("svg text")].filter(text => {
    const box = text.getBoundingClientRect(), all = text.ownerSVGElement.getBoundingClientRect();
    return box.left < all.left || box.right > all.right || box.top < all.top || box.bottom > all.bottom;
}).map(text => text.textContent)"""


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wide")
    write_report(findings_of(flags(), selectors=["all", "chi2"], folds=2, inner_folds=2), folder, 1)
    return folder


@pytest.mark.parametrize("report", ["written", "wide"])
def test_the_page_is_offline_quiet_and_unclipped(browser, request, report, tmp_path):
    folder, page, requests, errors = request.getfixturevalue(report), browser.new_page(), [], []
    alone = shutil.copy(folder / "report.html", tmp_path)
    page.on("request", lambda sent: requests.append(sent.url))
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", errors.append)
    page.goto(f"file://{alone}", timeout=120_000)
    page.evaluate("document.querySelectorAll('details').forEach(folded => folded.open = true)")
    for media, width in (("screen", 1280), ("screen", 840), ("screen", 360), ("print", 690)):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(CLIPPED) == [], width
        assert page.evaluate(BROKEN_WORDS) == [], width
    assert [url for url in requests if not url.startswith("data:")] == [f"file://{alone}"]
    assert errors == []
    figures = sorted((folder / "figures").glob("*.svg"))
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == len(figures) > 10
    assert (folder / "report.html").stat().st_size < 1_500_000

    page = browser.new_page()
    page.set_content("".join(file.read_text() for file in figures))
    assert page.evaluate(CLIPPED_IN_FIGURE) == []


def test_the_answers_fit_the_first_screen(browser, written):
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.goto(f"file://{written / 'report.html'}", timeout=120_000)
    box = page.locator("#first-screen").bounding_box()
    assert box["y"] + box["height"] <= 800
    assert "Model version 3" in page.inner_text("header")


def test_every_figure_and_table_is_saved(three_hospitals, written):
    expected = {f"{name}.{suffix}" for name in three_hospitals.figures for suffix in ("svg", "png")}
    assert {file.name for file in (written / "figures").iterdir()} == expected
    assert {file.stem for file in (written / "tables").iterdir()} == set(three_hospitals.tables)


def test_a_wide_study_has_every_variable_in_its_csv(wide):
    assert len((wide / "tables" / "table_one.csv").read_text().splitlines()) == 1 + 1186
    assert "first 40 of 1,186 rows" in (wide / "report.html").read_text()


def test_sites_used_for_promotion_are_marked_once(written, tmp_path):
    shutil.copy(written / "report.html", tmp_path)
    for _ in range(2):
        mark_sites_used(tmp_path, ["<east>", r"\1"])
    assert (tmp_path / "report.html").read_text().count(r"versions of the model: &lt;east&gt;, \1.") == 2
