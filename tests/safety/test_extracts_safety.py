"""Names and ID numbers stay out of models, drafts get names of their own, and no small file exhausts the memory."""

import gzip
import io
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
import yaml

from hoofbeat.cli.check import check
from hoofbeat.cli.init import init
from hoofbeat.errors import InputError

GIVEN = ["Maria", "John", "Wei", "Aisha", "Olga", "Pedro", "Tindra", "Oisin", "Emma", "Ravi"]
FAMILY = ["Quill", "Smith", "Okafor", "Brandt", "Novak", "Ferrow", "Lindqvist", "Tanaka", "Moss", "Ibsen"]
NAMES = [f"{given} {family}" for given in GIVEN for family in FAMILY]
pytestmark = pytest.mark.usefixtures("empty_workspace")


def visits(constant=(), rows_each=(5, 14), **per_person):
    """Simulated visits of 100 people. Only the traits named in `constant` stay the same for a person."""
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(100), rng.integers(*rows_each, 100))

    def trait(name, low, high):
        return rng.integers(low, high, 100)[person] if name in constant else rng.integers(low, high, len(person))

    columns = {"y": trait("y", 0, 2), "age": trait("age", 20, 90), "sex": np.array(["f", "m"])[trait("sex", 0, 2)]}
    columns["marker"] = rng.normal(size=len(person))
    return pd.DataFrame(columns | {name: np.asarray(values)[person] for name, values in per_person.items()})


def variables(rows, keys="", extract=""):
    rows.to_csv("a.csv", index=False)
    Path("study.yaml").write_text(f"name: s\nextracts: [{{path: a.csv, {extract}}}]\noutcome: y\n{keys}")
    check(Path("study.yaml"), out=Path("table.csv"))
    return set(pd.read_csv("table.csv").columns) - {"patient", "site", "outcome", "age", "sex", "marker"}


def refusal(*arguments, **settings):
    with pytest.raises(InputError) as raised:
        variables(*arguments, **settings)
    assert_no_name(str(raised.value))
    return str(raised.value)


def assert_no_name(text):
    assert not [name for name in GIVEN + FAMILY if name.lower() in text.lower().replace("weig", "")]


@pytest.mark.parametrize("header", ["full_name", "who"])
def test_names_as_the_only_key_stop_the_run(header):
    assert f"`patient: {header}`" in refusal(visits(**{header: NAMES}))


def test_names_in_two_columns_stop_the_run():
    message = refusal(visits(first_name=np.repeat(GIVEN, 10), Surname=FAMILY * 10))
    assert "'first_name'" in message
    assert "'Surname'" in message


@pytest.mark.parametrize("trait", ["age", "sex", "y"])
@pytest.mark.parametrize("form", ["zq{}x", "{}"])
def test_a_key_within_which_a_trait_stays_constant_stops_the_run(trait, form):
    assert "`patient: tag`" in refusal(visits([trait], tag=[form.format(number) for number in range(100)]))


def test_a_key_that_repeats_only_now_and_then_stops_the_run():
    assert "`patient: tag`" in refusal(visits(["age"], (1, 3), tag=[f"zq{number}x" for number in range(100)]))


def test_with_a_patient_column_names_and_second_keys_are_left_out(capsys):
    tags = [f"zq{number}x" for number in range(100)]
    rows = visits(["age"], mrn=range(100), who=NAMES, last_name=FAMILY * 10, tag=tags, smoker=["yes", "no"] * 50)
    assert variables(rows, "patient: mrn") == {"smoker"}
    assert_no_name(capsys.readouterr().out + Path("expectations/s.json").read_text())


def test_names_are_no_subgroups_sites_or_outcomes():
    rows = visits(mrn=range(100), who=NAMES)
    assert "`subgroups`" in refusal(rows, "patient: mrn\nsubgroups: who\nignore: who")
    assert "`site_column`" in refusal(rows, "patient: mrn", extract="site_column: who")
    assert "which values mean a case" in refusal(rows.assign(y=rows["who"]), "patient: mrn")


def test_init_does_not_hide_names_that_link_rows(capsys):
    visits(full_name=NAMES).to_csv("a.csv", index=False)
    init([Path("a.csv")], "y")
    assert_no_name(capsys.readouterr().out + Path("study.yaml").read_text())
    with pytest.raises(InputError, match="patient: full_name"):
        check(Path("study.yaml"))


def test_wards_hospitals_diagnoses_and_age_bands_pass():
    rows = visits(rows_each=(15, 25))
    rng = np.random.default_rng(1)
    others = {
        "ward": rows["sex"] + rng.integers(0, 15, len(rows)).astype(str),  # each for one sex
        "referrer": rng.choice([f"St {name} Hospital" for name in GIVEN + FAMILY], len(rows)),
        "hospital": rng.choice(NAMES[:30], len(rows)),
        "reason": rng.choice([f"E{number}.9" for number in range(10, 90)], len(rows)),
        "band": [f"{age // 3 * 3} to {age // 3 * 3 + 2}" for age in rows["age"]],
        "cohort_year": 2020 - rows["age"],
    }
    assert variables(rows.assign(**others)) == set(others)


@pytest.mark.parametrize("rows_each", [(1, 2), (5, 14)])
def test_long_numbers_are_left_out_unless_they_are_quantities(rows_each):
    rng = np.random.default_rng(2)
    ids = {
        "insurance": rng.integers(10**8, 10**9, 100),
        "policy": rng.integers(10**5, 10**6, 100),
        "card": rng.integers(0, 10**8, 100),
        "contact": 447_700_000_000 + rng.integers(0, 10**6, 100),
        "folder": 4_100_000 + rng.integers(0, 50_000, 100),
    }
    quantities = {
        "thrombo": rng.normal(260_000, 60_000, 100),
        "ery": rng.uniform(3.5e6, 6e6, 100),
        "hbv": 10 ** rng.uniform(2, 9, 100),
        "bill": rng.lognormal(13, 0.8, 100),
        "cost_idr": rng.uniform(1e8, 9e8, 100),
        "harvest": rng.normal(5e8, 1e8, 100).round(-6),
    }
    rows = visits((), rows_each, mrn=range(100), **ids, **{name: v.astype(int) for name, v in quantities.items()})
    assert variables(rows, "patient: mrn") == set(quantities)


def test_a_long_number_that_links_visits_stops_the_run():
    numbers = np.random.default_rng(3).integers(10**8, 10**9, 100)
    assert "`patient: insurance`" in refusal(visits(["sex"], insurance=numbers))


def test_init_drafts_distinct_names():
    rows = visits(rows_each=(1, 2), died=[0, 1] * 50)
    for folder in ("lupus", "gout"):
        Path(folder).mkdir()
        rows.to_csv(f"{folder}/data.csv", index=False)
    names = set()
    for folder, outcome, positive in [("lupus", "y", 1), ("gout", "y", 1), ("gout", "died", 1), ("gout", "died", 0)]:
        init([Path(folder, "data.csv")], outcome, [str(positive)])
        names.add(yaml.safe_load(Path("study.yaml").read_text())["name"])
        Path("study.yaml").unlink()
    assert len(names) == 4


def workbook(**cells):
    book = openpyxl.Workbook()
    for row in [["y", "age"], *([number % 2, 40 + number] for number in range(40))]:
        book.active.append(row)
    for place, value in cells.items():
        book.active[place] = value
    book.active["XFD1048575"].number_format = "0.00"  # formatted, but empty
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def zipped(members):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return saved.getvalue()


def edited_workbook(old, new):
    with zipfile.ZipFile(io.BytesIO(workbook())) as archive:
        return zipped({name: archive.read(name).replace(old, new) for name in archive.namelist()})


def open_document(rows):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table")
    )
    cell = '<table:table-cell office:value-type="float" office:value="1"/>'
    content = (
        f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="a">'
        f"{rows.format(cell=cell)}</table:table></office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def parquet(column, copies):
    table = pa.table({f"x{number}": column for number in range(copies)})
    pyarrow.parquet.write_table(table, saved := io.BytesIO(), store_schema=False)
    return saved.getvalue()


FAR_ROW = (
    '<table:table-row>{cell}</table:table-row><table:table-row table:number-rows-repeated="1048574"/>'
    '<table:table-row><table:table-cell table:number-columns-repeated="77"/>{cell}</table:table-row>'
)
LONG_TEXT = pa.DictionaryArray.from_arrays(np.zeros(1_000_000, "int32"), ["x" * 7000])
SMALL_FILES = {
    "stray cell.xlsx": (lambda: workbook(BZ1048576="x"), "BZ1048576"),
    "stray cell.ods": (lambda: open_document(FAR_ROW), "BZ1048576"),
    "padding.xlsx": (lambda: edited_workbook(b"</sheetData>", b" " * 60_000_000 + b"</sheetData>"), "unpacks to"),
    "long text.parquet": (lambda: parquet(LONG_TEXT, 1), "bytes unpacked"),
    "constants.parquet": (lambda: parquet(pa.array(np.zeros(5_000_000)), 55), "bytes unpacked"),
    "newlines.csv.gz": (lambda: gzip.compress(b"\n" * 10_000_000) * 190, "rows"),
    "empty lines.csv": (lambda: (b"a," * 800 + b"y\n") * 3 + b"\n" * 1_000_000, "are empty"),
}
UNDER_A_CAP = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (2_000_000_000, 2_000_000_000))
from hoofbeat.cli.main import main
main()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize("name", SMALL_FILES)
def test_a_small_file_that_would_fill_the_memory_is_refused_for_that(name):
    make, cause = SMALL_FILES[name]
    Path(name).write_bytes(make())
    Path("study.yaml").write_text(f"name: s\nextracts: {name}\noutcome: y")
    done = subprocess.run([sys.executable, "-c", UNDER_A_CAP, "check", "study.yaml"], capture_output=True, text=True)
    assert cause in " ".join(done.stderr.split())
    assert done.returncode == 2


def test_a_far_cell_that_is_only_formatted_does_no_harm():
    Path("a.xlsx").write_bytes(workbook())
    Path("study.yaml").write_text("name: s\nextracts: a.xlsx\noutcome: y")
    check(Path("study.yaml"), out=Path("table.csv"))
    assert len(pd.read_csv("table.csv")) == 40


def test_an_open_document_that_ends_in_a_run_of_empty_rows_is_read():
    names = "".join(f'<table:table-cell office:value-type="string" office:string-value="{name}"/>' for name in "yx")
    number = '<table:table-cell office:value-type="float" office:value="{}"/>'.format
    rows = [names, *(number(row % 2) + number(row % 7 + 0.5) for row in range(40))]
    padding = '<table:table-row table:number-rows-repeated="1048535"><table:table-cell/></table:table-row>'
    Path("a.ods").write_bytes(
        open_document("".join(f"<table:table-row>{row}</table:table-row>" for row in rows) + padding)
    )
    Path("study.yaml").write_text("name: s\nextracts: a.ods\noutcome: y")
    check(Path("study.yaml"), out=Path("table.csv"))
    assert len(pd.read_csv("table.csv")) == 40
