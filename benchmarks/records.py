"""Time and memory of `hoofbeat check` on a region's simulated claims.

    python benchmarks/records.py [--people 500000 5000000] [--design matched cohort lost] [--postgresql VARIABLE]

Each person has 20 records on average, in Parquet files in no order, with text IDs. One in a thousand is a case.
`lost` is the cohort design with a fifth of the people leaving before the horizon.

With --postgresql, the records are read from the database whose address is in that environment variable. They are put in
a new schema there, which is dropped afterwards. The server's own time and memory are not counted.
"""

import argparse
import os
import re
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
from timing import HOOFBEAT, measure

STUDY = """\
people: {path: people.parquet, patient: id, birth: born, sex: sex, death: died, site: region}
events:
  pharmacy: {path: pharmacy.parquet, patient: id, date: day, code: code, system: atc, levels: [2, 5], window: 2y}
  tests: {path: tests.parquet, patient: id, date: day, code: code, window: 2y}
  discharges: {path: discharges.parquet, patient: id, date: day, code: code, system: icd9cm}
cases: {at_least: 2, of: {discharges: ["253.0"], pharmacy: ["H01CB*"], tests: ["90.40.6"]}}
min_history: 1y
groups: {lipids: {discharges: ["272*"], pharmacy: ["C10*"]}}
"""
DESIGNS = {
    "matched": "controls: {per_case: 10, match: {sex: exact, birth: 2y, history: 1y}}",
    "cohort": "index: 2016-01-01\nhorizon: 2y",
    "lost": "index: 2016-01-01\nhorizon: 2y",
}
# Records a person, how many codes there are, how code number n is written, and the code that cases get.
SOURCES = {
    "pharmacy": (12, 1500, "printf('%s%02dAA%02d', 'ABCDGJLMNR'[n % 10 + 1], n // 10 % 10 + 1, n // 100)", "H01CB02"),
    "tests": (6, 1000, "printf('8%d.%02d', n % 10, n // 10)", "90.40.6"),
    "discharges": (2, 5000, "printf('%03d.%d', 254 + n % 500, n // 500)", "253.0"),
}


def write_region(folder: Path, people: int) -> None:
    database = duckdb.connect(config={"memory_limit": "2GB", "preserve_insertion_order": False})
    database.execute("SET enable_progress_bar = false")
    database.execute("CREATE MACRO draw(i, salt, size) AS (hash(i * 16 + salt) % size::UBIGINT)::INTEGER")
    database.execute("CREATE MACRO id(person) AS 'P' || (100000000 + person)")

    def write(name: str, query: str) -> None:
        database.sql(query).write_parquet(str(folder / f"{name}.parquet"))

    write(
        "people",
        f"""SELECT id(i) AS id, DATE '1925-01-01' + draw(i, 0, 31000) AS born, ['F', 'M'][draw(i, 1, 2) + 1] AS sex,
            CASE WHEN draw(i, 2, 12) = 0 THEN DATE '2011-01-01' + draw(i, 3, 2922) END AS died,
            CASE WHEN draw(i, 14, 5) = 0 THEN DATE '2016-01-02' + draw(i + {people}, 14, 729) END AS moved,
            'province ' || draw(i, 4, 9) AS region FROM range({people}) AS r(i)""",
    )
    for salt, (name, (each, codes, spelling, defining)) in enumerate(SOURCES.items()):
        write(
            name,
            f"""SELECT id(draw(i, {5 + 3 * salt}, {people})) AS id,
                DATE '2011-01-01' + draw(i, {6 + 3 * salt}, 2922) AS day, code
            FROM range({each * people}) AS r(i)
            JOIN (SELECT n, {spelling} AS code FROM range({codes}) AS c(n))
                ON n = floor({codes} * pow(draw(i, {7 + 3 * salt}, 1000000) / 1e6, 3))::BIGINT
            UNION ALL SELECT id(i), DATE '2013-01-01' + draw(i, 15, 2000) + {30 * salt}, '{defining}'
            FROM range(0, {people}, 1000) AS r(i)""",
        )
    database.close()


@contextmanager
def in_postgresql(folder: Path, variable: str):
    """Yields the study's keys, with tables in place of its files."""
    import psycopg2

    schema = f"benchmark_{os.getpid()}"
    with closing(psycopg2.connect(os.environ[variable])) as connection, connection.cursor() as cursor:
        connection.autocommit = True
        cursor.execute(f"CREATE SCHEMA {schema}")
        try:
            for file in folder.glob("*.parquet"):
                rows, text = duckdb.read_parquet(str(file)), file.with_suffix(".csv")
                rows.write_csv(str(text), header=False)
                columns = ", ".join(f"{name} {kind}" for name, kind in zip(rows.columns, rows.types, strict=True))
                cursor.execute(f"CREATE TABLE {schema}.{file.stem} ({columns})")
                with text.open() as lines:
                    cursor.copy_expert(f"COPY {schema}.{file.stem} FROM STDIN (FORMAT csv)", lines)
            yield re.sub(r"path: (\w+)\.parquet", rf"database: {variable}, table: {schema}.\1", STUDY)
        finally:
            cursor.execute(f"DROP SCHEMA {schema} CASCADE")


def report(folder: Path, people: int, design: str, study: str) -> None:
    study = study.replace("death: died", "death: died, end: moved") if design == "lost" else study
    (folder / "study.yaml").write_text(f"name: {design}\n{study}{DESIGNS[design]}\n")
    cost = measure([*HOOFBEAT, "check", "study.yaml"], folder, every=0.5)
    cells = "{seconds:.0f} | {cpu_seconds:.0f} | {peak_mb:,.0f}".format(**cost)
    print(f"| {design} | {people:,} | {20 * people:,} | {cells} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--people", type=int, nargs="+", default=[500_000, 5_000_000])
    parser.add_argument("--design", nargs="+", choices=DESIGNS, default=["matched"])
    parser.add_argument("--postgresql", metavar="VARIABLE")
    options = parser.parse_args()
    print("| Design | People | Records | s | CPU s | MB |\n|---|--:|--:|--:|--:|--:|")
    for people in options.people:
        with TemporaryDirectory() as folder:
            write_region(Path(folder), people)
            variable = options.postgresql
            with in_postgresql(Path(folder), variable) if variable else nullcontext(STUDY) as study:
                for design in options.design:
                    report(Path(folder), people, design, study)
