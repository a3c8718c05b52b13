"""The cohort against a slow and obvious implementation, on random small populations."""

from collections import Counter
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from hoofbeat.data.records.cohort import build_cohort, cohorts_by_window
from hoofbeat.data.records.rules import EventRules
from hoofbeat.data.source import source_of
from hoofbeat.study.loading import load_study
from hoofbeat.study.records import Index
from tests.data.records.studies import PEOPLE, source, table_of, write_study

DRUGS = ["H01CB02", "H01CB03", "H01AA01", "L04AX03", "L04AB04", "A10BA02"]
DIAGNOSES = ["253.0", "253.1", "250.0", "250.00", "042", "004.2", "E849.7"]
START = date(2010, 1, 1)


def random_population(seed, size=120):
    random = np.random.default_rng(seed)

    def day(first, last):
        return START + timedelta(days=int(random.integers(first, last)) * 5)  # coarse, so that boundaries are hit

    def records(count, codes, rare):
        weights = np.where(np.isin(codes, rare), 0.3, 1)
        chosen = random.choice(codes, count, p=weights / weights.sum())
        return pd.DataFrame(
            {"id": random.choice(people["id"], count), "day": [day(0, 300) for _ in chosen], "code": chosen}
        )

    people = pd.DataFrame({"id": [f"{number // 2:0{1 + 3 * (number % 2)}}" for number in range(size)]})
    people["born"] = [day(-3000, -2400) for _ in range(size)]
    people["died"] = [day(0, 300) if random.random() < 0.2 else None for _ in range(size)]
    people["sex"], people["region"] = random.choice(["F", "M"], size), random.choice(["north", "east"], size)
    labs = records(6 * size, ["creatinine", "score"], [])
    labs["value"] = random.integers(1, 9, len(labs))
    labs["unit"] = np.where(labs["code"] == "score", "", "mg/dL")
    drugs, diagnoses = records(7 * size, DRUGS, DRUGS[:2]), records(6 * size, DIAGNOSES, [])
    return {"people.csv": people, "drugs.parquet": drugs, "diagnoses.csv": diagnoses, "labs.csv": labs}


def design(**keys):
    return {
        "people": PEOPLE | {"death": "died", "site": "region"},
        "events": {
            "drugs": source("drugs.parquet", system="atc", levels=[2, 5], window="1y", gap="10d"),
            "diagnoses": source("diagnoses.csv", system="icd9cm"),
            "labs": source("labs.csv", value="value", unit="unit", window="2y"),
        },
        "cases": {"at_least": 2, "of": {"diagnoses": ["253.0"], "drugs": ["H01CB*"]}},
        "groups": {"diabetes": {"diagnoses": ["250*"], "drugs": ["A10*"]}},
        "variables": {"creatinine": {"unit": "umol/L"}},
    } | keys


MATCHED = design(controls={"per_case": 3, "match": {"sex": "exact", "birth": "2y"}})


class Slow:
    def __init__(self, files):
        self.people = {person.id: person for person in files["people.csv"].itertuples()}
        self.records = {patient: [] for patient in self.people}
        for name in ("drugs.parquet", "diagnoses.csv", "labs.csv"):
            for record in files[name].itertuples():
                self.records[record.id].append((name.split(".")[0], record))

    @staticmethod
    def defining(record):
        return record.code == "253.0" or record.code.startswith("H01CB")

    def diagnosed(self, patient):
        found = [(name, record.day) for name, record in self.records[patient] if self.defining(record)]
        return min(day for _, day in found) if len({name for name, _ in found}) >= 2 else None

    def history(self, patient, index):
        days = [record.day for _, record in self.records[patient] if record.day < index and not self.defining(record)]
        return (index - min(days, default=index)).days

    def eligible(self, patient, index, least_history):
        died = self.people[patient].died
        return (died is None or died >= index) and self.history(patient, index) >= least_history

    def suits(self, case, control, least_history, history_within):
        one, other, index = self.people[case], self.people[control], self.diagnosed(case)
        return (
            self.diagnosed(control) is None
            and (one.sex, one.region) == (other.sex, other.region)
            and abs((one.born - other.born).days) <= 730
            and self.eligible(control, index, least_history)
            and abs(self.history(case, index) - self.history(control, index)) <= history_within
        )

    def features(self, patient, index):
        found, results = Counter(), {}
        for name, record in self.records[patient]:
            age = (index - record.day).days
            if (
                self.defining(record)
                or not {"drugs": 10 < age <= 365, "diagnoses": age > 0, "labs": 0 < age <= 730}[name]
            ):
                continue
            if name == "labs":
                value = record.value * (1e4 / 113.12 if record.unit else 1)
                results.setdefault(record.code, {}).setdefault(record.day, []).append(value)
                continue
            for key in {record.code, record.code[:3] if name == "drugs" else record.code.split(".")[0]}:
                found[f"{name}:{key}"] = 1
                found[f"{name}:{key}:count"] += 1
            if record.code.startswith(("250", "A10")):
                found["diabetes"] = 1
        for code, by_day in results.items():
            first, last = np.median(by_day[min(by_day)]), np.median(by_day[max(by_day)])
            found[f"labs:{code}:last"] = last
            found[f"labs:{code}:lowest"] = min(map(min, by_day.values()))
            found[f"labs:{code}:highest"] = max(map(max, by_day.values()))
            if len(by_day) > 1:
                found[f"labs:{code}:change"] = (last - first) / first
        return dict(found)

    def check_features(self, cohort):
        table = table_of(cohort).drop(columns=["age", "sex"])
        for (patient, row), index in zip(table.iterrows(), cohort.rows["date"].dt.date, strict=True):
            held = {name: value for name, value in row.dropna().items() if value or name.startswith("labs")}
            assert held == pytest.approx(self.features(patient, index), rel=1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_cases_matches_and_features_are_those_of_the_slow_implementation(seed):
    files = random_population(seed)
    least_history, history_within = (0, 100)[seed % 2], (10_000, 365, 200)[seed % 3]
    controls = {"per_case": 3, "match": {"sex": "exact", "birth": "2y", "history": f"{history_within}d"}}
    cohort, _ = build_cohort(write_study(files, **design(controls=controls, min_history=f"{least_history}d")))
    slow, rows = Slow(files), cohort.rows

    assert rows["patient"].is_unique
    free = set(slow.people) - set(rows["patient"])
    set_of = dict(zip(rows["patient"], rows["matched_set"], strict=True))
    cases = [one for one in slow.people if (day := slow.diagnosed(one)) and slow.eligible(one, day, least_history)]
    assert set(rows["patient"][rows["outcome"] == 1]) <= set(cases)
    assert rows["outcome"].sum() == rows["matched_set"].nunique() > 3
    for case in cases:
        members = rows[rows["matched_set"] == set_of.get(case)]
        drawn = members["patient"][members["outcome"] == 0]
        assert (members["date"].dt.date == slow.diagnosed(case)).all()
        assert all(slow.suits(case, control, least_history, history_within) for control in drawn)
        assert len(drawn) == 3 or not any(slow.suits(case, other, least_history, history_within) for other in free)
    slow.check_features(cohort)


@pytest.mark.parametrize("seed", range(2))
def test_a_cohort_design_is_that_of_the_slow_implementation(seed):
    files, index = random_population(seed), START + timedelta(days=500)
    cohort, _ = build_cohort(write_study(files, **design(index=str(index), horizon="1y", min_history="6m")))
    slow = Slow(files)
    diagnosed = {patient: slow.diagnosed(patient) or date.max for patient in slow.people}
    expected = {
        patient: day <= index + timedelta(days=365)
        for patient, day in diagnosed.items()
        if day >= index and slow.eligible(patient, index, 182)
    }
    assert dict(zip(cohort.rows["patient"], cohort.outcome, strict=True)) == expected
    assert sum(step.rows for step in cohort.flow[-2:]) == len(expected)
    slow.check_features(cohort)


def assert_same(one, other):
    pd.testing.assert_frame_equal(one.rows, other.rows)
    pd.testing.assert_frame_equal(table_of(one), table_of(other))


def test_row_order_and_records_from_the_index_date_on_change_nothing_but_the_seed_does():
    files = random_population(0)
    cohort, rules = build_cohort(write_study(files, **MATCHED))
    assert not build_cohort(write_study(**MATCHED, seed=1))[0].rows.equals(cohort.rows)

    for days in (0, 5):
        later = pd.DataFrame({"id": cohort.rows["patient"], "day": (cohort.rows["date"] + timedelta(days)).dt.date})
        for name, code in [("drugs.parquet", "N02BE01"), ("diagnoses.csv", "250.0"), ("labs.csv", "creatinine")]:
            extra = {"value": 9, "unit": "mg/dL"} if name == "labs.csv" else {}
            files[name] = pd.concat([files[name], later.assign(code=code, **extra)])
    shuffled = {name: table.sample(frac=1, random_state=1) for name, table in files.items()}
    again, same_rules = build_cohort(write_study(shuffled, **MATCHED))
    assert_same(cohort, again)
    assert same_rules == rules == EventRules.model_validate_json(rules.model_dump_json())


def test_an_external_site_changes_nothing_about_development():
    files = random_population(1)
    eastern = files["people.csv"].query("region == 'east'")["id"]
    files["drugs.parquet"].loc[lambda drugs: drugs["id"].isin(eastern) & (drugs["code"] == "L04AB04"), "code"] = (
        "V03AB01"
    )
    cohort, rules = build_cohort(write_study(files, **MATCHED, external="east"))
    alone, same_rules = build_cohort(
        write_study({name: t[~t["id"].isin(eastern)] for name, t in files.items()}, **MATCHED)
    )
    assert set(cohort.rows["site"][cohort.positions("external")]) == {"east"}
    assert_same(cohort.take(cohort.positions("development")), alone)
    assert rules == same_rules


def test_for_a_finished_model_each_sites_controls_are_weighted_as_an_external_sites_are():
    files = random_population(1)
    trained, rules = build_cohort(write_study(files, **MATCHED, external="east"))
    judged, _ = build_cohort(write_study(files, **MATCHED), rules=rules, with_named=True)
    expected, found = (
        cohort.rows.query("site == 'east'")["population_weight"].tolist() for cohort in (trained, judged)
    )
    assert found == pytest.approx(expected)


def test_each_window_and_an_older_models_rules_give_the_same_rows_their_own_features():
    study = write_study(random_population(2), **MATCHED)
    (short,) = cohorts_by_window(study, [timedelta(days=90)])
    events = {name: keys | {"window": "90d"} if "window" in keys else keys for name, keys in MATCHED["events"].items()}
    expected, rules = build_cohort(write_study(**MATCHED | {"events": events}))
    assert_same(short, expected)

    inputs = ["sex", "labs:creatinine:last", "diabetes", "drugs:L04:count"]
    kept = rules.restricted_to(inputs)
    assert "E849" not in kept.model_dump_json()
    assert "score" not in kept.model_dump_json()
    pd.testing.assert_frame_equal(table_of(build_cohort(study, rules=kept)[0]), table_of(expected)[inputs])


def test_a_case_and_a_control_with_the_same_records_have_the_same_features():
    files = {
        "people.csv": "id,born,sex \n case,1970-01-01,F \n control,1970-01-01,F",
        "diagnoses.csv": "id,day,code \n case,2018-06-01 15:30,253.0",
        "other.csv": "id,day,code \n"
        + "".join(
            f"{who},2018-{day},{code}\n"
            for who in ("case", "control")
            for day, code in [("05-02", "401.9"), ("06-01 09:00", "227.3"), ("06-06", "250.0")]
        )
        + "control,2017-01-01,2530",
    }
    events = {name: source(f"{name}.csv", system="icd9cm", features="count") for name in ("diagnoses", "other")}
    study = write_study(files, people=PEOPLE, events=events, cases={"of": {"diagnoses": "253.0"}}, controls={})
    expected = {"age": 48.41, "sex": "female", "other:401:count": 1, "other:401.9:count": 1}
    assert table_of(build_cohort(study)[0]).to_dict("records") == [expected, expected]


@pytest.mark.parametrize("index", [{}, {"index": "diagnosis"}])
def test_a_matched_study_is_not_said_to_differ_from_a_matched_model(index):
    keys = {"name": "a", "omop": "cdm", "cases": {"of": {"condition_occurrence": ["1"]}}, "controls": {"per_case": 2}}
    source = source_of(load_study(keys | index))
    matched = EventRules(sources={}, cases=source.study.data.cases)
    assert not list(source.differences_from(matched, source.outcome()))
    (warning,) = source.differences_from(matched.model_copy(update={"index": Index(latest=True)}), None)
    assert "matched controls" in warning
