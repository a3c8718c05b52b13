"""A workbook is read as it is shown. All data is simulated."""

import zipfile
from datetime import datetime, time, timedelta

import openpyxl
import pytest

from hoofbeat.data.reading import read_table, workbook
from hoofbeat.data.reading.workbook_formats import Formats
from hoofbeat.errors import InputError
from hoofbeat.study.extracts import Extract
from tests.data.extracts.studies import cohort_of, read_file, table


def save(folder, rows, formats=None, merges=(), skip=0):
    """`rows` is a DataFrame, written below `skip` empty rows and right of as many empty columns."""
    book = openpyxl.Workbook()
    for row, values in enumerate([list(rows), *rows.astype(object).where(rows.notna(), None).to_numpy()], 1 + skip):
        for column, (name, value) in enumerate(zip(rows, values, strict=True), 1 + skip):
            cell = book.active.cell(row, column, value)
            cell.number_format = (formats or {}).get(name, cell.number_format)
    for cells in merges:
        book.active.merge_cells(cells)
    book.save(folder / "a.xlsx")
    return folder / "a.xlsx"


@pytest.mark.parametrize(
    ("style", "stored", "shown", "skip"),
    [
        ("0%", [0.53, "<1%", ">90%", 0.22], [53, 1, 90, 22], 0),
        ("0.00%;[Red]-0.00%", [0.07, 1, 0.01234, 1.15], [7, 100, 1.234, 115], 2),
        ('0.0"%"', [0.5, 53, 7, 22], [0.5, 53, 7, 22], 0),
    ],
)
def test_percentages(tmp_path, style, stored, shown, skip):
    path = save(tmp_path, table(20, Ki67=stored, ratio=[0.25, 0.5]), {"Ki67": style}, skip=skip)
    found = read_file(path).features.dense
    assert found["Ki67"][:4].tolist() == shown
    assert found["ratio"][0] == 0.25


def test_percentages_that_an_old_format_hides_stop_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "formats_of", lambda *_: Formats(None, []))
    with pytest.raises(InputError, match=r"\.xlsx file tells"):
        read_table(save(tmp_path, table(8, Ki67=[0.53, "<1%"])))


def test_open_document_percentages_and_merges(tmp_path):
    def cell(kind, value, more=""):
        return f'<table:table-cell office:value-type="{kind}" office:value="{value}" {more}/>'

    def text(value, more=""):
        return f'<table:table-cell office:value-type="string" {more}><text:p>{value}</text:p></table:table-cell>'

    rows = [text("id") + text("EF"), text("P1", 'table:number-rows-spanned="2"') + cell("percentage", 0.55)]
    rows += ["<table:covered-table-cell/>" + cell("percentage", 0.6), text("P2") + cell("float", 40)]
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    sheet = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    body = f'<office:spreadsheet><table:table table:name="a">{sheet}</table:table></office:spreadsheet>'
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        content = f"<office:document-content {spaces}><office:body>{body}</office:body></office:document-content>"
        archive.writestr("content.xml", content)
    assert read_table(tmp_path / "a.ods").to_numpy().tolist() == [["P1", "55%"], ["P1", "60%"], ["P2", "40"]]


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        (["neg", time(1, 40), 140 / 1440, 220 / 1440, 700 / 1440], [0, 40, 80, 160, 640]),
        ([time(1, 20), time(2, 20), timedelta(minutes=2620), "<1:10", time(6, 20)], [20, 80, 2560, 10, 320]),
        ([datetime(1940, 1, 1), datetime(1980, 1, 1), "1/160", "1/320", "neg"], [40, 80, 160, 320, 0]),
    ],
)
def test_titres_that_became_times_or_dates(tmp_path, stored, typed):
    assert read_file(save(tmp_path, table(20, ANA=stored))).features.dense["ANA"][:5].tolist() == typed


def test_the_damage_outlives_saving_as_csv(tmp_path):
    rows = table(ANA=["01:40", "0.097222222", "0.152777778", "neg"], cells=["0-2", "05-Mar", "10-Jun", "Oct-20"])
    found = cohort_of(tmp_path, a=rows).features.dense[:4]
    assert found["ANA"].tolist() == [40, 80, 160, 0]
    assert found["cells"].tolist() == ["0-2", "3-5", "6-10", "10-20"]


def test_real_times_ratios_and_dates_stay(tmp_path):
    seen = [datetime(2024, 3, 5), datetime(2024, 6, 10)]
    rows = table(8, drawn=[time(1, 40), time(9, 15)], ratio=[1 / 9, 1 / 3], seen=seen, cells=["0-2", *seen])
    found = read_table(save(tmp_path, rows))
    assert found.iloc[0, 2:5].tolist() == ["01:40:00", str(1 / 9), "2024-03-05"]
    assert found["cells"][:3].tolist() == ["0-2", "3-5", "6-10"]


@pytest.mark.parametrize(("merged", "skip"), [("C", 0), ("ABC", 0), ("CDE", 2)])
def test_a_cell_merged_over_visits_belongs_to_each(tmp_path, merged, skip):
    rows = table(id=[f"P{row}" for row in range(60)], crp=range(12)).loc[lambda rows: rows.index.repeat(3)]
    merges = [f"{column}{row}:{column}{row + 2}" for column in merged for row in range(2 + skip, 182 + skip, 3)]
    cohort = read_file(save(tmp_path, rows, merges=merges, skip=skip), "patient: id")
    assert cohort.rows["patient"].tolist() == rows["id"].tolist()
    assert cohort.features.dense["age"].tolist() == rows["age"].tolist()


def test_a_stray_cell_matters_only_in_the_sheet_that_is_read(tmp_path):
    book = openpyxl.load_workbook(path := save(tmp_path, table(8)))
    book.create_sheet("notes")["BZ1048576"] = "x"
    book.save(path)
    assert len(read_table(path, Extract(path=path, sheet="sheet"))) == 8
    with pytest.raises(InputError, match="the sheet 'notes'"):
        read_table(path)
