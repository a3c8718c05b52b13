"""Time and memory to turn a region's simulated claims into a matched cohort.

    python benchmarks/records.py [--people 500000 5000000] [--folder DIR] [--screen]

Each person has 20 records on average, in Parquet files in no order, with text IDs. One in a thousand is a case. The
files are written once and kept. Each size is then read by a new process, whose start-up counts.
"""

import argparse
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import date
from pathlib import Path

import duckdb

STUDY = """\
name: region
people: {path: people.parquet, patient: id, birth: born, sex: sex, death: died, site: region}
events:
  pharmacy: {path: pharmacy.parquet, patient: id, date: day, code: code, system: atc, levels: [2, 5], window: 2y}
  tests: {path: tests.parquet, patient: id, date: day, code: code, window: 2y}
  discharges: {path: discharges.parquet, patient: id, date: day, code: code, system: icd9cm}
cases: {at_least: 2, of: {discharges: ["253.0"], pharmacy: ["H01CB*"], tests: ["90.40.6"]}}
controls: {per_case: 10, match: {sex: exact, birth: 2y, history: 1y}}
min_history: 1y
groups: {lipids: {discharges: ["272*"], pharmacy: ["C10*"]}}
recipe: claims
"""
# Records a person, how many codes there are, how code number n is written, and the code that cases get.
SOURCES = {
    "pharmacy": (12, 1500, "printf('%s%02dAA%02d', 'ABCDGJLMNR'[n % 10 + 1], n // 10 % 10 + 1, n // 100)", "H01CB02"),
    "tests": (6, 1000, "printf('8%d.%02d', n % 10, n // 10)", "90.40.6"),
    "discharges": (2, 5000, "printf('%03d.%d', 254 + n % 500, n // 500)", "253.0"),
}


def write_region(folder: Path, people: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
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
    (folder / "study.yaml").write_text(STUDY)


def measure(folder: Path, screen: bool) -> tuple[str, float, float]:
    from hoofbeat.events.cohort import build_cohort
    from hoofbeat.events.screening import population
    from hoofbeat.study.loading import load_study

    os.chdir(folder)
    study = load_study("study.yaml")
    cohort, rules = build_cohort(study, folder / "expectations" / "region.json")
    result = f"{cohort.outcome.sum():,} cases, {len(cohort):,} rows x {len(cohort.variables):,}"
    if screen:
        result += f", {sum(len(ids) for ids, _, _ in population(study, rules, date(2019, 1, 1))):,} screened"
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return result, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def in_new_process(work, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, nargs="+", default=[500_000, 5_000_000])
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir()) / "hoofbeat-records")
    parser.add_argument("--screen", action="store_true", help="also compute every feature for the whole population")
    options = parser.parse_args()
    print("| People | Records | Cohort | Wall s | CPU s | Peak GB |\n|---|---|---|---|---|---|")
    for people in options.people:
        folder = options.folder.resolve() / str(people)
        if not (folder / "study.yaml").exists():
            in_new_process(write_region, folder, people)
        started = time.perf_counter()
        result, cpu, memory = in_new_process(measure, folder, options.screen)
        wall = time.perf_counter() - started
        print(f"| {people:,} | {20 * people:,} | {result} | {wall:.0f} | {cpu:.0f} | {memory:.2f} |", flush=True)


if __name__ == "__main__":
    main()
