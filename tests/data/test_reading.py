import gzip
import struct
import zipfile

import numpy as np
import pandas as pd
import pytest

from hoofbeat.data.reading import limits, read_table
from hoofbeat.errors import InputError
from hoofbeat.study.extracts import Extract

ROWS = [
    ["id", "town", "Crea (µmol/L)", "count", "y"],
    ["007", "Zürich", "81.5", "12000", "1"],
    ["008", "Bern, old town", "1234.5", "9000", "0"],
    ["009", "Genève", "", "800", "0"],
    ["010", "Bern", "<20.5", "4500", "1"],
]
EXPECTED = [[cell or None for cell in row] for row in ROWS[1:]]


def text(rows=ROWS, separator=",", end="\n"):
    return "".join(separator.join(f'"{cell}"' if "," in cell else cell for cell in row) + end for row in rows)


def read(tmp_path, content, **settings):
    path = tmp_path / "extract.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path, Extract(path=path, **settings))


def cells(frame):
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


GERMAN = text(separator=";").replace("1234.5", "1.234,5").replace(".5", ",5").replace("12000", "12.000")
SAVED = {
    "semicolons": text(separator=";"),
    "tabs": text(separator="\t"),
    "bars": text(separator="|"),
    "spaces": text(separator=", "),
    "windows": text(end="\r\n").encode("cp1252"),
    "old mac": text(end="\r"),
    "utf-8 with mark": text().encode("utf-8-sig"),
    "utf-16": text(separator="\t", end="\r\n").encode("utf-16"),
    "utf-16 big end": b"\xfe\xff" + text().encode("utf-16-be"),
    "gzip": gzip.compress(text().encode()),
    "decimal comma": GERMAN,
    "thousands commas": text().replace("1234.5", '"1,234.5"').replace("12000", '"12,000"'),
    "title": "Lab export, March\n\n" + text(),
    "padded title": "Lab export,,,,\nPrinted by,ward 4,,,\n,,,,\n" + text(),
    "sep line": "sep=;\n" + text(separator=";"),
    "group names": ",,Lab,Lab,\n" + text(),
    "empty rows": text().replace("\n", "\n\n,,,,\n  \n"),
    "trailing separator": text(end=",\n"),
    "question mark": text().replace("ve,,", "ve, ? ,"),
    "total": text() + "Total,,,26300,2\n",
    "footnote": text() + "\n(4 rows affected)\n",
    "legend": text() + ",,,,1 = confirmed case\n",
    "joined files": text(ROWS[:3]) + text([ROWS[0], *ROWS[3:]]),
    "no final newline": text().rstrip(),
}


@pytest.mark.parametrize("way", SAVED)
def test_however_it_is_saved_it_reads_the_same(tmp_path, way):
    found = read(tmp_path, SAVED[way])
    assert list(found.columns) == ROWS[0]
    assert cells(found) == EXPECTED


def test_rows_keep_their_numbers_and_skipped_ones_are_counted(tmp_path):
    found = read(tmp_path, "Lab export\n\n" + text(ROWS[:3]) + "\n" + text(ROWS[3:]) + "Total,,,26300,2\n")
    assert found.index.tolist() == [4, 5, 7, 8]
    assert found.attrs["account"].left_out == {
        "a title or other line above the header": 1,
        "blank": 2,
        "totals or remarks below the table, from row 9": 1,
    }


def test_a_row_of_units(tmp_path):
    found = read(tmp_path, text([["id", "town", "Crea", "count", "y"], ["", "", "[mg/dL]", "/uL", "-"], *ROWS[1:]]))
    assert found.attrs["units"] == {"Crea": "mg/dL", "count": "/uL"}
    assert cells(found) == EXPECTED


def test_a_named_encoding(tmp_path):
    assert list(read(tmp_path, "年龄,肌酐\n50,80\n".encode("gb18030"), encoding="gb18030").columns) == ["年龄", "肌酐"]


@pytest.mark.parametrize("header", ["id,250.0,401.9,272.4,y", ",a,b,c,y", "NA,K,CL,b,y", "x,x,z,z,y"])
def test_odd_headers_are_headers(tmp_path, header):
    found = read(tmp_path, header + "\n1,0,1,0,1\n2,1,1,0,0\n3,0,0,1,1\n")
    assert found.shape == (3, 5)
    assert found.columns.is_unique


def test_a_last_patient_without_results_is_no_footer(tmp_path):
    assert len(read(tmp_path, text() + "P 11,Bern,haemolysed,,\nP 12,,,,\n")) == 6
    assert len(read(tmp_path, "health,age\naverage,50\ngood,60\naverage,70\n")) == 3


def test_no_header(tmp_path):
    content = "63,m,?,1\n67,f,NEG,0\n41,m,2.5,0\n50,f,1.5,0\n"
    with pytest.raises(InputError, match="header:"):
        read(tmp_path, content)
    names = ("age", "sex", "lab", "y")
    assert read(tmp_path, content, header=names).shape == (4, 4)
    assert read(tmp_path, "a,b,c,d\n" + content, header=names).shape == (4, 4)
    assert list(read(tmp_path, "sex,age\nm,63\nf,67\n", header=names).columns) == ["sex", "age"]
    with pytest.raises(InputError, match="4 columns"):
        read(tmp_path, content, header=names[:3])


@pytest.mark.parametrize(("mark", "as_point", "as_comma"), [(",", "1234", "1.234"), (".", "1.234", "1234")])
def test_a_mark_that_nothing_settles_is_asked_about(tmp_path, mark, as_point, as_comma):
    content = f"a;y\n7;0\n1{mark}234;1\n"
    with pytest.raises(InputError, match=r"row 3, column 'a'.*decimal: comma"):
        read(tmp_path, content)
    assert read(tmp_path, content, decimal="point")["a"][3] == as_point
    assert read(tmp_path, content, decimal="comma")["a"][3] == as_comma


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"\n \n", "empty"),
        (text(ROWS[:1]), "no rows"),
        (text() + "011,Bern,3", "row 6 has 3 cells"),
        (text().replace(",y", ""), "4 column names"),
        ("crp\n1,5\n2,5\n", "1 column names"),
        (text().replace("81.5", "81,5"), "row 2 has 6 cells"),
        (text().replace("Genève", '"Genève'), "row 4"),
        (text().replace("800,0", '800,"0'), "row 4: a quotation mark"),
        (gzip.compress(text().encode())[:-12], "gzip"),
        (b"PK\x03\x04 and no more", "no workbook"),
        (b"PAR1 and no more", "Parquet"),
        (np.random.default_rng(0).bytes(3000), "extract.csv"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_damage_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_missing_file_and_folder(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InputError, match="Cannot read"):
            read_table(path)


@pytest.mark.parametrize(
    ("limit", "word"), [("MOST_ROWS", "rows"), ("MOST_COLUMNS", "columns"), ("MOST_BYTES", "bytes")]
)
def test_limits(tmp_path, monkeypatch, limit, word):
    monkeypatch.setattr(limits, limit, 1000 if word == "bytes" else 3)
    with pytest.raises(InputError, match=word):
        read(tmp_path, gzip.compress((text() + text(ROWS[1:]) * 100).encode()))


def test_workbook(tmp_path):
    path = tmp_path / "extract.xlsx"
    data = pd.DataFrame(
        {"id": ["007", "008", "009"] * 9, "stored": [1.234, 2, 3.5] * 9, "typed": ["1,5", "1.234", "7"] * 9}
    )
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["A cover"]}).to_excel(book, sheet_name="Cover", index=False)
        data.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    found = read_table(path)
    assert found.index[0] == 4
    assert found["id"].tolist() == data["id"].tolist()
    assert found[["stored", "typed"]].astype(float)[:3].to_numpy().tolist() == [[1.234, 1.5], [2, 1234], [3.5, 7]]


def test_sheets_of_like_size_need_a_name(tmp_path):
    path = tmp_path / "extract.xlsx"
    with pd.ExcelWriter(path) as book:
        for name in ("cases", "controls"):
            pd.DataFrame({name: [1, 2], "age": [50, 60]}).to_excel(book, sheet_name=name, index=False)
    with pytest.raises(InputError, match="sheet: cases"):
        read_table(path)
    assert "controls" in read_table(path, Extract(path=path, sheet="Controls"))


def test_parquet_keeps_long_ids_and_short_floats(tmp_path):
    path = tmp_path / "extract.parquet"
    ids = pd.array([2**60 + 1, None], dtype="Int64")
    pd.DataFrame({"id": ids, "x": np.float32([1.2, 3]), "text": ["1,5", "2"], "list": [[1], [2]]}).to_parquet(path)
    assert cells(read_table(path))[0] == [2**60 + 1, 1.2, "1.5"]


def test_a_title_with_commas_is_no_header_and_a_patient_without_results_is_none(tmp_path):
    rows = "".join(f"P{row},{row}.5,2{row}\n" for row in range(1, 9))
    table = read(tmp_path, f"Export,lab,north,wing\nBy:,lab,today\n\nid,crp,alt\nP0,haemolysed,haemolysed\n{rows}")
    assert (list(table.columns), len(table)) == (["id", "crp", "alt"], 9)


@pytest.mark.parametrize("line", ["P{0},2018-01-1{0},T{0},{1}", "P{0},ward {0},CRP,{1}"])
def test_a_word_as_the_first_result_of_a_long_table_makes_no_header(tmp_path, line):
    lines = [line.format(row, result) for row, result in enumerate(["see comment", 4.5, 12, 7.25, 30])]
    table = read(tmp_path, "\n".join(["id,taken,test,value", *lines]))
    assert (list(table.columns), len(table)) == (["id", "taken", "test", "value"], 5)


def test_a_frame_is_read_as_its_parquet_file_is_and_stays_as_it_was(tmp_path):
    frame = pd.DataFrame(
        {
            "id": pd.array([2**60 + 1, None, 3], dtype="Int64"),
            " x ": np.float32([1.2, 3, np.nan]),
            "text": ["1,5", "2", None],
            "sex": pd.Categorical(["f", "m", None]),
            "seen": pd.to_datetime(["2020-01-02", None, "2021-03-04"]),
            "flag": [True, False, None],
            "list": [[1], [2], []],
        }
    )
    before = frame.copy()
    frame.to_parquet(tmp_path / "a.parquet")
    found = read_table("no file", Extract(path="no file", table=frame))
    pd.testing.assert_frame_equal(found, read_table(tmp_path / "a.parquet"))
    assert [note.variable for note in found.attrs["notes"]] == ["list"]
    pd.testing.assert_frame_equal(frame, before)


def test_a_frame_that_parquet_could_not_hold():
    frame = pd.DataFrame([[1.5, 1, 2], ["<0.1", 3, 4], [np.nan, 5, 6]], columns=["crp", 7, 7])
    found = read_table("a", Extract(path="a", table=frame.set_axis(pd.Index(["p", "q", "r"], name="mrn"))))
    assert list(found.columns) == ["mrn", "crp", "7", "7.1"]
    assert cells(found) == [["p", "1.5", 1, 2], ["q", "<0.1", 3, 4], ["r", None, 5, 6]]
    assert list(read_table("a", Extract(path="a", table=frame.iloc[[2, 0, 1]])).columns) == ["crp", "7", "7.1"]


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY", None])
def test_parquet_text_counts_at_its_full_length(tmp_path, monkeypatch, encoding):
    path = tmp_path / "a.parquet"
    settings = {"use_dictionary": False, "column_encoding": encoding} if encoding else {}
    pd.DataFrame({"note": ["x" * 1000] * 300}).to_parquet(path, **settings)
    assert len(read_table(path)) == 300
    monkeypatch.setattr(limits, "MOST_BYTES", 250_000)
    with pytest.raises(InputError, match="bytes unpacked"):
        read_table(path)


def test_a_workbook_counts_a_shared_text_for_each_cell_that_has_it(tmp_path, monkeypatch):
    path = tmp_path / "extract.xlsx"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("xl/sharedStrings.xml", f"<sst><si><t>a</t></si><si><t>{'x' * 1000}</t></si></sst>")
        archive.writestr("xl/worksheets/sheet1.xml", '<c r="A1" t="s"><v>1</v></c>' * 300)
    monkeypatch.setattr(limits, "MOST_BYTES", 250_000)
    with pytest.raises(InputError, match="bytes unpacked"):
        read_table(path)


def test_a_stray_cell_in_a_binary_workbook(tmp_path):
    row, cell = struct.pack("<BBI", 0, 4, 1_048_575), struct.pack("<BBIId", 5, 16, 77, 0, 1.0)
    with zipfile.ZipFile(tmp_path / "extract.xlsb", "w") as archive:
        archive.writestr("xl/worksheets/sheet1.bin", b"\x91\x01\x00" + row + cell)
    with pytest.raises(InputError, match="BZ1048576"):
        read_table(tmp_path / "extract.xlsb")


BODY = [
    [f"P{row}", "fm"[row % 2], "yes" if row % 3 else "no", str(20 + row), str(row % 7), str(row * row)]
    for row in range(20)
]


@pytest.mark.parametrize(
    ("footer", "patients"),
    [
        (["2,0,13,0,1,0", "0.1,0,0.65,0,0.05,0"], 20),  # counts and shares of gaps
        (["Mean,,,29.5,2.85,123.5", "SD,,,5.9,2,117", "n,20,20,20,20,20"], 20),
        ([",,,590,57,2470", ",,,29.5,2.85,123.5"], 20),
        (["P20,1,0,44,3,9"], 21),
        (["P20,99,99,44,3,9"], 21),
        ([",,,44,3,9"], 21),
    ],
)
def test_statistics_below_the_table_are_no_patients(tmp_path, footer, patients):
    content = text([["id", "sex", "smoker", "age", "pain", "crp"], *BODY]) + "\n".join(footer)
    assert len(read(tmp_path, content)) == patients


@pytest.mark.parametrize("form", ["({})", "{}-"])
def test_negatives_as_billing_systems_write_them(tmp_path, form):
    rows = [[form.format(f"{row}.5") if row % 2 else str(row), "4-" if row % 2 else "5"] for row in range(14)]
    assert cells(read(tmp_path, text([["change", "strength"], *rows])))[1] == ["-1.5", "4-"]
