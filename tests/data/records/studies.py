"""Small studies of dated records, written to files as a user would have them."""

from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from scipy.special import expit

from hoofbeat.data.records.cohort import build_cohort
from hoofbeat.study.loading import load_study

PEOPLE = {"path": "people.csv", "patient": "id", "birth": "born", "sex": "sex"}
RISK_FACTORS = ("L04AX03", "H03AA01", "C09AA05")
BACKGROUND = [f"{group}{number:02}AA01" for group in "ABDJMN" for number in range(1, 6)]


def source(name, **keys):
    return {"path": name, "patient": "id", "date": "day", "code": "code"} | keys


def write_study(files=None, **keys):
    """In the working directory. A file is a table, or its text."""
    for name, content in (files or {}).items():
        Path(name).parent.mkdir(exist_ok=True)
        if isinstance(content, str):
            Path(name).write_text("\n".join(line.strip() for line in content.strip().splitlines()) + "\n")
        elif name.endswith(".parquet"):
            content.to_parquet(name, index=False)
        else:
            content.to_csv(name, index=False)
    Path("study.yaml").write_text(yaml.safe_dump({"name": "test"} | keys, sort_keys=False))
    return load_study("study.yaml")


def cohort_of(records, people=None, files=None, keys=None, people_keys=None, **design):
    """People 1 to 6 followed through 2019, with `records` as their source dx. Returns the cohort and its rules."""
    people = people if people is not None else "id,born,sex \n" + "\n".join(f"{n},1960-01-01,F" for n in range(1, 7))
    name = (keys or {}).get("path", "dx.csv")
    design = {
        "people": PEOPLE | (people_keys or {}),
        "events": {"dx": source(name, features="presence") | (keys or {})},
        "cases": {"of": {"dx": "E22.0"}},
        "index": "2019-01-01",
        "horizon": "1y",
    } | design
    files = {"people.csv": people} | ({} if records is None else {name: records}) | (files or {})
    return build_cohort(write_study(files, **design))


def cases_of(cohort):
    return cohort.rows["patient"][cohort.outcome == 1].tolist()


def codes_of(cohort):
    """The features of codes that each person has, if they have any."""
    table = table_of(cohort).drop(columns=["age", "sex"], errors="ignore")
    return {patient: set(row.index[row > 0]) for patient, row in table.iterrows() if row.any()}


def table_of(cohort):
    return cohort.features.to_frame().set_axis(cohort.rows["patient"])


def simulated_claims(size, rate, effect, women=1.0, seed=0, **keys):
    """A study of simulated claims, and its people. Everyone's use of each drug is steady over time.

    Each risk factor multiplies the odds of a diagnosis in 2016 or 2017 by `effect`. They also double every 25 years
    of age, and are `women` times as high in women, who take the second risk factor more often, as do the old the third.
    """
    random = np.random.default_rng(seed)
    age, female = random.uniform(20, 80, size), random.random(size) < 0.5
    shares = np.column_stack([np.full(size, 0.05), np.where(female, 0.3, 0.05), (age / 100) ** 3])
    takes = random.random((size, 3 + len(BACKGROUND))) < np.pad(
        shares, ((0, 0), (0, len(BACKGROUND))), constant_values=0.06
    )
    log_odds = np.log(effect) * takes[:, :3].sum(axis=1) + np.log(women) * female + np.log(2) * age / 25
    risk = expit(log_odds + np.log(rate / np.exp(log_odds).mean()))
    people = pd.DataFrame(
        {"id": np.arange(size).astype(str), "sex": np.where(female, "F", "M"), "age": age, "risk": risk}
    )
    people["born"] = pd.Timestamp("2016-01-01") - pd.to_timedelta((age * 365.25).round(), "D")
    people["region"] = random.choice(["north", "south", "east"], size, p=[0.4, 0.4, 0.2])
    people["case"] = random.random(size) < risk

    def days(start, length, count):
        return pd.Timestamp(start) + pd.to_timedelta(random.integers(length, size=count), "D")

    who, drug = (np.repeat(positions, 8) for positions in takes.nonzero())
    codes = np.array([*RISK_FACTORS, *BACKGROUND])[drug]
    pharmacy = pd.DataFrame({"id": who.astype(str), "day": days("2014-01-01", 4 * 365, len(who)), "code": codes})
    cases = people["id"][people["case"]]
    discharges = pd.DataFrame({"id": cases, "day": days("2016-01-01", 730, len(cases)), "code": "253.0"})
    treated = discharges.assign(day=discharges["day"] + pd.Timedelta(days=30), code="H01CB02")
    files = {
        "people.parquet": people,
        "pharmacy.parquet": pd.concat([pharmacy, treated]),
        "discharges.parquet": discharges,
    }
    design = {
        "people": PEOPLE | {"path": "people.parquet", "site": "region"},
        "events": {
            "pharmacy": source("pharmacy.parquet", system="atc", levels=[2], window="2y"),
            "discharges": source("discharges.parquet", system="icd9cm"),
        },
        "cases": {"at_least": 2, "of": {"discharges": ["253.0"], "pharmacy": ["H01CB*"]}},
        "controls": {"per_case": 4, "match": {"sex": "exact", "birth": "2y"}},
        "leave_one_site_out": False,
    }
    return write_study(files, **design | keys), people
