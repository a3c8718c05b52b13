"""Studies that read from PostgreSQL, DuckDB and SQLite. The right answer is what the same rows give from files."""

import logging
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
import traceback
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from uuid import uuid4

import duckdb
import pandas as pd
import psycopg2
import pyarrow as pa
import pytest
import yaml
from pyarrow import parquet

import hoofbeat
from hoofbeat.data.databases import fetching, snapshots
from hoofbeat.data.databases.columns import from_values, write_parquet
from hoofbeat.data.databases.copies import Place, Request, copies_of, fetching_once
from hoofbeat.data.reading import read_table
from hoofbeat.data.records.cohort import build_cohort
from hoofbeat.data.records.formats.omop.schema import COLUMNS
from hoofbeat.data.records.sql.raw_table import RawTable
from hoofbeat.errors import InputError
from hoofbeat.study.loading import load_study
from tests.data.records.studies import write_study
from tests.data.records.test_cohort import design, random_population
from tests.flows.studies import free_port, hospital, run_here
from tests.postgres import postgres

PASSWORD = "pw-7f3a9c"
STANDARD_CASES = Path(__file__).parent / "records" / "standard_cases"
on_sqlite = pytest.mark.parametrize("warehouse", ["sqlite"], indirect=True)
on_postgresql = pytest.mark.parametrize("warehouse", ["postgresql"], indirect=True)


class Warehouse:
    def __init__(self, kind, address, connect):
        self.kind, self.address, self.connect = kind, address, connect

    def run(self, statement, rows=None):
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            cursor.executemany(statement, rows) if rows else cursor.execute(statement)
            found = cursor.fetchall() if statement.startswith("SELECT") else None
            connection.commit()
        return found

    def load(self, name, frame):
        """`name` is SQL."""
        columns = pa.Table.from_pandas(frame, preserve_index=False)
        types = {pa.int64(): "BIGINT", pa.float64(): "DOUBLE PRECISION", pa.date32(): "DATE"}
        declared = ", ".join(f'"{field.name}" {types.get(field.type, "TEXT")}' for field in columns.schema)

        def literal(value):
            return "NULL" if value is None else "'" + str(value).replace("'", "''") + "'"

        self.run(f"CREATE TABLE {name} ({declared})")
        if rows := [f"({', '.join(map(literal, row.values()))})" for row in columns.to_pylist()]:
            self.run(f"INSERT INTO {name} VALUES {', '.join(rows)}")


@pytest.fixture(scope="module")
def server():
    port = free_port()
    with postgres({"POSTGRES_USER": "reader", "POSTGRES_PASSWORD": PASSWORD, "POSTGRES_DB": "cdw"}, port):
        yield f"postgresql://reader:{PASSWORD}@127.0.0.1:{port}/cdw"


@pytest.fixture(params=["postgresql", "duckdb", "sqlite"])
def warehouse(request, tmp_path, monkeypatch):
    """An empty database, whose address is in CDW."""
    (tmp_path / "workspace").mkdir()
    monkeypatch.chdir(tmp_path / "workspace")
    kind, file = request.param, tmp_path / "secret place.db"
    if kind == "postgresql":
        address = request.getfixturevalue("server")
        made = Warehouse(kind, address, lambda: psycopg2.connect(address))
        made.run("DROP SCHEMA IF EXISTS public, cdm, words CASCADE; CREATE SCHEMA public")
    else:
        made = Warehouse(kind, f"{kind}:///{file}", lambda: {"duckdb": duckdb, "sqlite": sqlite3}[kind].connect(file))
    made.run("CREATE TABLE other (n INTEGER)")
    monkeypatch.setenv("CDW", made.address)
    return made


def fetched(table=None, query=None):
    place = Place("CDW", table, query)
    with copies_of("test", [Request(place, Path("it"))]) as copies:
        return parquet.read_table(copies[place].file).to_pydict()


def extract_study(*extracts, **keys):
    return {"name": "test", "extracts": list(extracts), "outcome": "ill", "patient": "id"} | keys


def refusal(study):
    """All that Python would print of it."""
    with pytest.raises(InputError) as raised:
        hoofbeat.check(study)
    return "".join(traceback.format_exception(raised.value, limit=0))


def assert_same(cohort, expected):
    pd.testing.assert_frame_equal(cohort.rows, expected.rows)
    pd.testing.assert_frame_equal(cohort.features.to_frame(), expected.features.to_frame())
    assert cohort.variables == expected.variables


def in_database(keys, table):
    return {key: value for key, value in keys.items() if key != "path"} | {"database": "CDW", "table": table}


def left_behind():
    return list(Path().glob("results/*/patients/records-*"))


def test_extracts_give_the_same_table_as_files(warehouse, monkeypatch):
    monkeypatch.setattr(snapshots, "CELLS_PER_BATCH", 100)
    north, south = (hospital(prefix, 120, seed) for seed, prefix in enumerate(("00", "0")))
    for table in (north, south):
        table["crp (mg/L)"] = [None] * 40 + ["<0.5", *map(str, range(79))]
        table["smoker"] = ["yes", "no", None] * 40
    warehouse.load("north", north)
    warehouse.load("visits", south)
    north.to_csv("north.csv", index=False)
    south.to_csv("south.csv", index=False)
    query = "-- it's the south; all of it\nSELECT * FROM visits WHERE id NOT LIKE '%:x;%';"
    extracts = {"database": "CDW", "table": "North", "site": "north"}, {"database": "CDW", "query": query}
    found = hoofbeat.check(extract_study(extracts[0], extracts[1] | {"site": "south"}))
    assert_same(found.cohort, hoofbeat.check(extract_study("north.csv", "south.csv")).cohort)
    assert [account.source for account in found.accounts] == ["North", "south query"]
    assert not left_behind()


def test_dated_records_give_the_same_cohort_as_files(warehouse):
    files, keys = random_population(1), design(index="2012-01-01", horizon="1y")
    keys["index"] = str(files["labs.csv"]["day"].sort_values().iloc[300])
    expected, _ = build_cohort(write_study(files, **keys))
    drugs = files.pop("drugs.parquet")
    numbers, codes = pd.factorize(drugs["code"])
    warehouse.load("dispensed", drugs.drop(columns="code").assign(item=numbers))
    warehouse.load("items", pd.DataFrame({"item": range(len(codes)), "code": codes}))
    for name, table in files.items():
        warehouse.load(name.removesuffix(".csv"), table)
    events = {name: in_database(source, name) for name, source in keys["events"].items()}
    events["drugs"] |= {"table": "dispensed", "join": {"database": "CDW", "table": "items", "on": "item"}}
    events["labs"] |= {"table": None, "query": "SELECT * FROM labs"}
    found, _ = build_cohort(write_study(**keys | {"people": in_database(keys["people"], "people"), "events": events}))
    assert expected.outcome.any()
    assert_same(found, expected)
    assert not left_behind()


def test_an_omop_schema_gives_the_same_cohort_as_its_folder(warehouse, monkeypatch):
    shutil.copytree(STANDARD_CASES / "omop-coded-results", ".", dirs_exist_ok=True)
    keys, asked, get = yaml.safe_load(Path("study.yaml").read_text()), set(), RawTable.get
    monkeypatch.setattr(RawTable, "get", lambda raw, name: asked.add((raw.path.stem.lower(), name)) or get(raw, name))
    expected, _ = build_cohort(load_study("study.yaml"))
    assert all(name in COLUMNS[table].split() for table, name in asked if name.islower())
    schemas = {} if warehouse.kind == "sqlite" else {"schema": "cdm", "vocabulary_schema": "words"}
    for schema in schemas.values():
        warehouse.run(f"CREATE SCHEMA {schema}")
    for file in Path("cdm").iterdir():
        schema = schemas.get("vocabulary_schema" if file.stem.lower().startswith("concept") else "schema", "main")
        warehouse.load(f'{schema}."{file.stem.upper()}"', pd.read_csv(file, keep_default_na=False, na_values=[""]))
    del keys["omop"]["path"]
    keys["omop"] |= {"database": "CDW", **schemas}
    assert_same(build_cohort(write_study(**keys))[0], expected)


def test_types_survive(warehouse):
    warehouse.run(
        "CREATE TABLE t (zeros TEXT, big BIGINT, long NUMERIC(19, 0), dose NUMERIC(6, 2), day DATE, seen TIMESTAMP, "
        "yes BOOLEAN, empty INTEGER)"
    )
    values = "'007', 9007199254740993, 9007199254740995, 1.20, '2020-02-29', '2020-02-29 23:30:00', true, NULL"
    warehouse.run(f"INSERT INTO t VALUES ({values}), ({', '.join(['NULL'] * 8)})")
    times = [date(2020, 2, 29), datetime(2020, 2, 29, 23, 30)]
    expected = ["007", 2**53 + 1, 2**53 + 3, 1.2, *(map(str, times) if warehouse.kind == "sqlite" else times), True]
    assert list(fetched("t").values()) == [[value, None] for value in (*expected, None)]


@on_postgresql
def test_a_time_with_a_zone_is_the_one_on_the_sessions_wall_in_every_season(warehouse, monkeypatch):
    monkeypatch.setenv("CDW", f"{warehouse.address}?options=-ctimezone=Europe/Rome")
    key = uuid4()
    warehouse.run("CREATE TABLE t (seen TIMESTAMPTZ, id UUID, long NUMERIC, odd NUMERIC)")
    rows = [("2020-01-01 23:30Z", str(key), 10**30 + 1, "NaN"), ("2020-07-01 22:30Z", None, 5, "0.00000001")]
    warehouse.run("INSERT INTO t VALUES (%s, %s, %s, %s)", rows)
    assert fetched("t") == {
        "seen": [datetime(2020, 1, 2, 0, 30), datetime(2020, 7, 2, 0, 30)],
        "id": [str(key), None],
        "long": [str(10**30 + 1), "5"],
        "odd": [None, 1e-8],
    }


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([None, None, 1, 2.5, 3], [None, None, 1.0, 2.5, 3.0]),
        ([1, 2.5, None, "<0.1", "007"], ["1", "2.5", None, "<0.1", "007"]),
        ([2**53 + 1, 2.5, 7.0], ["9007199254740993", "2.5", "7"]),
        ([Decimal("2.00"), None, Decimal("0.10")], [2.0, None, 0.1]),
        ([b"\x00\xff", "a", None], ["00ff", "a", None]),
    ],
)
def test_a_column_of_mixed_types_does_not_depend_on_where_the_batches_end(values, expected, tmp_path):
    for size in range(1, len(values) + 1):
        batches = (pa.table({"x": from_values(values[at : at + size])}) for at in range(0, len(values), size))
        assert write_parquet(batches, file := tmp_path / "0.parquet") == len(values)
        assert list(map(repr, parquet.read_table(file)["x"].to_pylist())) == list(map(repr, expected))
        assert list(tmp_path.iterdir()) == [file]


def test_long_decimal_ids_of_a_parquet_file_keep_their_digits(tmp_path):
    parquet.write_table(pa.table({"id": [Decimal(2**53 + 1), None]}), tmp_path / "ids.parquet")
    assert read_table(tmp_path / "ids.parquet")["id"].iloc[0] == 2**53 + 1


def test_names_are_quoted_and_rows_come_in_the_order_of_the_key(warehouse):
    name, quoted = 'a"; DROP TABLE other; --%s :b.c', '"a""; DROP TABLE other; --%s :b.c"'
    warehouse.run(f'CREATE TABLE {quoted} ("order" TEXT PRIMARY KEY, "50% ""of"" :it" INTEGER)')
    warehouse.run(f"INSERT INTO {quoted} VALUES ('b', 2), ('a', 1)")
    assert fetched(name) == {"order": ["a", "b"], '50% "of" :it': [1, 2]}
    warehouse.run(f'CREATE VIEW seen AS SELECT "order" FROM {quoted} WHERE 1 = 0')
    assert fetched("seen") == {"order": []}
    assert fetched("other") == {"n": []}


def test_a_query_that_writes_changes_nothing(warehouse):
    warehouse.run("INSERT INTO other VALUES (1)")
    if warehouse.kind == "postgresql":
        warehouse.run("CREATE FUNCTION wipe() RETURNS int AS 'DELETE FROM other RETURNING n' LANGUAGE sql")
    if warehouse.kind != "sqlite":
        warehouse.run("CREATE SEQUENCE counter")
    for query in (
        "DELETE FROM other RETURNING n",
        "/* SELECT */ DROP TABLE other",
        "COPY other TO 'out.csv'",
        "VACUUM INTO 'out.csv'",
        "SELECT 1; COMMIT; DELETE FROM other; COMMIT",
        r"SELECT E'\''; COMMIT; DELETE FROM other; COMMIT; --'",
        "SELECT $$'$$; COMMIT; DELETE FROM other; COMMIT; --'",
        "WITH a AS (SELECT 2) INSERT INTO other SELECT * FROM a RETURNING n",
        "WITH gone AS (DELETE FROM other RETURNING n) SELECT * FROM gone",
        "SELECT * INTO made FROM other",
        "SELECT wipe()",
        "SELECT nextval('counter')",
    ):
        assert "query" in refusal(extract_study({"database": "CDW", "query": query}))
    assert warehouse.run("SELECT * FROM other") == [(1,)]
    assert warehouse.kind == "sqlite" or warehouse.run("SELECT nextval('counter')") == [(1,)]
    assert "has no table 'made'" in refusal(extract_study({"database": "CDW", "table": "made"}))
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("warehouse", ["postgresql", "sqlite"], indirect=True)
def test_all_tables_come_from_one_snapshot(warehouse, monkeypatch):
    """DuckDB lets no one write while a file is read."""
    if warehouse.kind == "sqlite":
        warehouse.run("PRAGMA journal_mode = WAL")
    warehouse.run("CREATE TABLE later (n INTEGER)")

    def write_meanwhile(*arguments):
        rows = write_parquet(*arguments)
        warehouse.run("INSERT INTO later VALUES (1)")
        return rows

    monkeypatch.setattr(fetching, "write_parquet", write_meanwhile)
    with copies_of("test", [Request(Place("CDW", name), Path(name)) for name in ("other", "later")]) as copies:
        assert [copy.rows for copy in copies.values()] == [0, 0]


def test_a_command_fetches_once_and_the_next_sees_new_rows(warehouse):
    with fetching_once():
        assert fetched("other") == {"n": []}
        warehouse.run("INSERT INTO other VALUES (1)")
        assert fetched("other") == {"n": []}
        assert [stat.S_IMODE(path.stat().st_mode) for path in left_behind() if path.is_dir()] == [0o700]
    assert not left_behind()
    assert fetched("other") == {"n": [1]}


@on_postgresql
def test_only_the_needed_columns_are_asked_for(warehouse):
    warehouse.run("CREATE VIEW wide AS SELECT 1 AS id, 1 / (n - n) AS poison, 2 AS day FROM other")
    warehouse.run("INSERT INTO other VALUES (1)")
    place = Place("CDW", "wide")
    with copies_of("test", [Request(place, Path("wide"), frozenset([name])) for name in ("ID", "day")]) as copies:
        assert parquet.read_table(copies[place].file).to_pydict() == {"id": [1], "day": [2]}
    with pytest.raises(InputError, match="DivisionByZero"):
        fetched("wide")


@on_sqlite
def test_the_next_command_removes_the_copies_of_a_killed_one(warehouse):
    program = """if True:
        import os
        from hoofbeat.data.databases.copies import *
        with copies_of("test", [Request(Place("CDW", "other"), Path("it"))]):
            os.kill(os.getpid(), 9)"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGKILL
    assert list(Path().glob("results/test/patients/records-*/*.parquet"))
    run_here("size", "--help")
    assert not left_behind()


def test_messages_name_the_table_and_the_row(warehouse):
    table = hospital("p", 60, 0).assign(ward="east")
    table.loc[3, "ward"] = None
    warehouse.load("visits", table)
    visits = {"database": "CDW", "table": "visits"}
    assert "visits, column 'ward': the site is blank in row 4." in refusal(
        extract_study(visits | {"site_column": "ward"})
    )
    assert "CDW has no table 'visit'. Did you mean 'visits'?" in refusal(extract_study(visits | {"table": "visit"}))
    assert "CDW has no table 'no.visits'" in refusal(extract_study(visits | {"table": "no.visits"}))
    assert "other has column names but no rows." in refusal(extract_study(visits | {"table": "other"}))
    events = {"dx": {"database": "CDW", "query": "SELECT * FROM visits", "patient": "id", "date": "wards"}}
    study = {"name": "test", "people": visits | {"patient": "id"}, "events": events, "cases": {"of": {"dx": "any"}}}
    study |= {"index": "2019-01-01", "horizon": "1y"}
    assert "CDW/dx query has no column 'wards'. Did you mean 'ward'?" in refusal(study)
    assert not left_behind()


def test_a_drivers_words_are_withheld(warehouse):
    warehouse.load("t", pd.DataFrame({"name": ["Mrs Rossi"]}))
    value = "json_extract('{}', name)" if warehouse.kind == "sqlite" else "CAST(name AS INTEGER)"
    with pytest.raises(Exception, match="Rossi"):
        warehouse.run(f"SELECT {value} FROM t")
    text = refusal(extract_study({"database": "CDW", "query": f"SELECT {value} FROM t"}))
    assert "Cannot read CDW/extract query" in text
    assert "Rossi" not in text


@on_postgresql
def test_no_failure_shows_the_address(warehouse, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    Path("secret.txt").write_text("no database" * 100)
    lost = "SELECT pg_terminate_backend(pg_backend_pid())"
    for address, advice in {
        "": "CDW is not set",
        f"host=secret password={PASSWORD}": "holds no address",
        f"postgresql://reader:{PASSWORD}@127.0.0.1:secret/cdw": "holds no address",
        warehouse.address.replace(PASSWORD, "secret"): "password was refused",
        warehouse.address.replace("/cdw", "/secret"): "Check the address",
        warehouse.address.replace("postgresql", "secret"): "install that database's SQLAlchemy package",
        warehouse.address.replace("postgresql", "postgresql+asyncpg"): "asynchronous",
        warehouse.address: "Cannot read CDW/extract query",
        "sqlite:///secret.db": "no file",
        "duckdb:///secret.db": "no file",
        "sqlite:///secret.txt": "DatabaseError",
    }.items():
        monkeypatch.setenv("CDW", address)
        text = refusal(
            extract_study({"database": "CDW", "query": lost if "postgres" in address else "SELECT * FROM t"})
        )
        assert advice in text
        assert not any(word in text + caplog.text for word in ("secret", PASSWORD, "127.0.0.1", "reader"))
    assert not [record for record in caplog.records if record.name.startswith("sqlalchemy")]
    assert not Path("secret.db").exists()
    monkeypatch.setenv("CDW", warehouse.address)
    monkeypatch.setitem(sys.modules, "psycopg2", None)
    assert "pip install 'hoofbeat[postgres]'" in refusal(extract_study({"database": "CDW", "table": "other"}))


@pytest.mark.parametrize(
    "keys",
    [
        "extracts: {database: ADDRESS, table: t}",
        "extracts: {database: CDW, table: ADDRESS}",
        "extracts: {database: CDW, query: ADDRESS}",
        "extracts: ADDRESS",
        "omop: ADDRESS",
        "omop: {database: ADDRESS}",
        "people: {database: ADDRESS, table: t, patient: id}",
        "people: {path: a.csv, patient: id, join: {database: ADDRESS, table: t, on: id}}",
    ],
)
def test_an_address_in_the_study_file_is_refused_without_being_shown(keys, tmp_path):
    rest = "outcome: ill" if "extracts" in keys else "cases: {of: {dx: a}}"
    keys = keys.replace("ADDRESS", f"postgresql://reader:{PASSWORD}@127.0.0.1/cdw")
    (tmp_path / "study.yaml").write_text(f"name: test\n{keys}\n{rest}")
    assert "line 2" in (text := refusal(tmp_path / "study.yaml"))
    assert PASSWORD not in text


@pytest.mark.parametrize(
    ("extracts", "message"),
    [
        ([{"table": "visits"}], "`table` needs `database`"),
        ([{"database": "CDW"}], "either `table` or `query`"),
        ([{"database": "CDW", "table": "t", "query": "SELECT 1"}], "either `table` or `query`"),
        ([{"database": "CDW", "table": "t", "path": "t.csv"}], "either `path` or `database`"),
        ([{"database": "CDW", "query": f"SELECT {n}"} for n in (1, 2)], "give each `query` its `site`"),
        ([{"database": "CDW", "table": "t"}] * 2, "lists t twice"),
    ],
)
def test_keys_that_do_not_name_one_place_are_refused(extracts, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert message in refusal(extract_study(*extracts))
