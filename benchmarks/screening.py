"""What screening lists promise and what they find, in years that the model never saw.

    python benchmarks/screening.py [--data FOLDER] [--study matched cohort ...] [--jobs 1] [--keep FOLDER]

Each study is trained with default settings on records cut before 2010. `hoofbeat predict --as-of` then lists 100 people
on each 1 January from 2010 to 2014, and the full records say who was diagnosed within a year. `matched` and `cohort`
use OHDSI's simulated GiBleed set, from the folder `eunomia-gibleed`. The `work-up` studies use records simulated here.
"""

import argparse
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import yaml
from scipy.stats import poisson
from timing import EXAMPLES, HOOFBEAT

CUT, YEARS, LISTED = pd.Timestamp("2010-01-01"), range(2010, 2015), 100
BLEED = yaml.safe_load((EXAMPLES / "gi_bleed.yaml").read_text())
WORK_UP = {
    "people": {"patient": "id", "birth": "born", "sex": "sex"},
    "events": {"records": {"patient": "id", "date": "day", "code": "code", "window": "2y"}},
    "cases": {"of": {"records": ["disease"]}},
    "controls": {"per_case": 4, "match": {"sex": "exact", "birth": "2y"}},
    "horizon": "1y",
    "min_history": "1y",
    "recipe": "claims",
}
AS_COHORT = {"controls": None, "recipe": None}
STUDIES = {
    "matched": BLEED,
    "cohort": BLEED | AS_COHORT | {"index": {"first": {"drug_exposure": [1118084, 1124300]}}},  # celecoxib, diclofenac
    "work-up-matched": WORK_UP,
    "work-up-cohort": WORK_UP | AS_COHORT | {"index": {"first": {"records": ["referral"]}}},
}


def write_bleeds(source: Path, folder: Path) -> pd.Series:
    """Writes `all/` and `before/`, as an extract on the last day of 2009 would be. Returns the days of diagnosis."""
    for file in source.glob("*.csv*"):
        table = pd.read_csv(file, dtype=str).rename(columns=str.lower)
        table.to_csv(folder / "all" / file.name, index=False)
        if dates := [name for name in table if name.endswith("_date") and not name.startswith("valid")]:
            table = table[pd.to_datetime(table[dates[0]]) < CUT]
            for name in dates[1:]:
                table[name] = table[name].mask(pd.to_datetime(table[name]) >= CUT, "2009-12-31")
        table.to_csv(folder / "before" / file.name, index=False)
    conditions = pd.read_csv(next(source.glob("condition_occurrence.csv*")), dtype=str)
    bleeds = conditions[conditions["CONDITION_CONCEPT_ID"] == "192671"]
    return pd.to_datetime(bleeds.groupby("PERSON_ID")["CONDITION_START_DATE"].min())


def write_work_ups(folder: Path, size: int = 20_000) -> pd.Series:
    """Three drugs each treble the rate. Every diagnosis, and as many false alarms, follow a referral and a scan."""
    random = np.random.default_rng(0)
    start, days = pd.Timestamp("2002-01-01"), 14 * 365
    takes = random.random((size, 20)) < 0.12
    onset = random.exponential(365 / (0.002 * 3.0 ** takes[:, :3].sum(axis=1)))
    false_alarm = random.exponential(365 / 0.004, size)
    worked_up, everyone = np.fmin(onset, false_alarm), np.arange(size)
    who, drug = (np.repeat(positions, 28) for positions in takes.nonzero())
    diagnosed = np.where(onset < false_alarm, onset + random.uniform(20, 90, size), np.inf)
    parts = [(who, random.uniform(0, days, len(who)), [f"drug {number}" for number in drug])]
    parts += [(everyone, worked_up, "referral"), (everyone, worked_up + 14, "scan"), (everyone, diagnosed, "disease")]
    records = pd.concat(pd.DataFrame({"id": ids.astype(str), "day": day, "code": code}) for ids, day, code in parts)
    records = records[records["day"] < days]
    records["day"] = start + pd.to_timedelta(records["day"].astype(int), "D")
    born = start - pd.to_timedelta(random.integers(20 * 365, 70 * 365, size), "D")
    people = pd.DataFrame({"id": everyone.astype(str), "born": born, "sex": random.choice(["F", "M"], size)})
    for name, known in (("all", records), ("before", records[records["day"] < CUT])):
        people.to_parquet(folder / name / "people.parquet")
        known.to_parquet(folder / name / "records.parquet", index=False)
    return records[records["code"] == "disease"].set_index("id")["day"]


def backtest(name: str, data: Path, folder: Path, jobs: int) -> tuple[float, int]:
    """The cases that the lists promised, and those that they found."""
    study = {key: value for key, value in STUDIES[name].items() if value} | {"name": "backtest"}
    for extract in ("all", "before"):
        (folder / extract).mkdir(parents=True, exist_ok=True)
        if "omop" in study:
            study["omop"] = study["omop"] | {"path": extract}
        else:
            study["people"] = study["people"] | {"path": f"{extract}/people.parquet"}
            study["events"] = {"records": study["events"]["records"] | {"path": f"{extract}/records.parquet"}}
        (folder / f"{extract}.yaml").write_text(yaml.safe_dump(study))
    diagnosed = write_bleeds(data / "eunomia-gibleed", folder) if "omop" in study else write_work_ups(folder)

    def hoofbeat(*arguments: str) -> None:
        subprocess.run([*HOOFBEAT, *arguments], cwd=folder, check=True, stdout=subprocess.DEVNULL)

    hoofbeat("train", "before.yaml", "--jobs", str(jobs))
    promised, found = 0.0, 0
    for year in YEARS:
        hoofbeat("predict", "all.yaml", "--model", "challenger", "--as-of", f"{year}-01-01", "--out", f"{year}.csv")
        listed = pd.read_csv(folder / f"{year}.csv", dtype={"patient": str}).head(LISTED)
        promised += listed["expected_cases"].iloc[-1]
        found += int(((diagnosed.reindex(listed["patient"]) - pd.Timestamp(year, 1, 1)).dt.days <= 365).sum())
    return promised, found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=EXAMPLES / "data")
    parser.add_argument("--study", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="A folder for the workspaces, which are otherwise removed.")
    options = parser.parse_args()
    print("| Study | Promised | 95% Poisson range | Found |\n|---|--:|--:|--:|")
    for name in options.study:
        with TemporaryDirectory() as scratch:
            promised, found = backtest(name, options.data, (options.keep or Path(scratch)) / name, options.jobs)
        low, high = poisson.interval(0.95, promised)
        print(f"| {name} | {promised:.1f} | {low:.0f} to {high:.0f} | {found} |", flush=True)
