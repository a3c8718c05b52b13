"""Simulated records in which a work-up precedes every diagnosis."""

import numpy as np
import pandas as pd

from tests.data.records.studies import PEOPLE, source, write_study

START, YEARS = pd.Timestamp("2002-01-01"), 12
MATCHED = {"controls": {"per_case": 3, "match": {"sex": "exact", "birth": "2y"}}, "horizon": "1y"}
REFERRED = {"index": {"first": {"records": "referral"}}, "horizon": "1y"}


class WorkUps:
    """Two drugs each make the disease five times as likely. A referral and a scan lead to it, or are a false alarm."""

    def __init__(self, size, seed=0, leaving=0.0):
        random, days, everyone = np.random.default_rng(seed), YEARS * 365, np.arange(size)
        takes = random.random((size, 4)) < 0.15
        onset = random.exponential(365 / (0.005 * 5.0 ** takes[:, :2].sum(axis=1)))
        referred = np.fmin(onset, random.exponential(365 / 0.01, size))
        diagnosed = np.where(onset == referred, onset + random.uniform(20, 90, size), np.inf)
        who, drug = (np.repeat(positions, 3 * YEARS) for positions in takes.nonzero())
        parts = [(who, random.uniform(0, days, len(who)), [f"drug{number}" for number in drug])]
        parts += [(everyone, referred, "referral"), (everyone, referred + 14, "scan"), (everyone, diagnosed, "disease")]
        records = pd.concat(pd.DataFrame({"id": ids, "day": day, "code": code}) for ids, day, code in parts)
        records = records[records["day"] < days]
        self.records = records.assign(id=records["id"].astype(str), day=_dates(records["day"]))
        self.people = pd.DataFrame({"id": everyone.astype(str), "sex": random.choice(["F", "M"], size)})
        self.people["born"] = _dates(-random.uniform(30, 60, size) * 365)
        self.people["joined"] = START
        self.people["left"] = _dates((random.exponential(365, size) / max(leaving, 1e-9)).clip(max=days))
        self.diagnosed = self.records[self.records["code"] == "disease"].set_index("id")["day"]

    def study(self, before="2100", **keys):
        """As an extract made on the eve of that day would be. Everyone's observation ends with it."""
        people = self.people.assign(left=self.people["left"].clip(upper=pd.Timestamp(before) - pd.Timedelta(days=1)))
        records = self.records[self.records["day"] <= self.records["id"].map(people.set_index("id")["left"])]
        design = {
            "people": PEOPLE | {"path": "people.parquet", "start": "joined", "end": "left"},
            "min_history": "1y",
            "events": {"records": source("records.parquet", window="2y", features="presence") | keys.pop("source", {})},
            "cases": {"of": {"records": "disease"}},
            "learners": ["logistic"],
            "selectors": ["all"],
            "trials": {"quick": 1},
            "folds": 2,
            "inner_folds": 2,
            "variables": {f"records:{code}": {"keep": True} for code in ("referral", "scan")},
        }
        return write_study({"people.parquet": people, "records.parquet": records}, **design | keys)

    def found(self, patients, day):
        """How many of them were diagnosed within a year of the day."""
        return int((self.diagnosed.reindex(patients) - pd.Timestamp(day)).dt.days.between(0, 365).sum())


def _dates(days):
    return START + pd.to_timedelta(np.floor(np.asarray(days)), "D")
