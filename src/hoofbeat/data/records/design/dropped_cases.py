"""Finds the would-be cases that faults in the data would cost, and stops for them. They are named by file and row."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hoofbeat.cohort import Note
from hoofbeat.data.harmonising.findings import listed_rows
from hoofbeat.data.records.codes.lists import resembling
from hoofbeat.data.records.codes.spelling import LOCAL
from hoofbeat.data.records.design.designs import Attrition, seconds
from hoofbeat.data.records.loading.accounts import where_found
from hoofbeat.data.records.loading.people import FILTERED_OUT
from hoofbeat.data.records.loading.records import Records
from hoofbeat.data.records.rules import AGE, SEX
from hoofbeat.data.records.sql.database import DAY, register
from hoofbeat.errors import InputError, counted


@dataclass(frozen=True)
class DroppedCases:
    count: int
    causes: list[str]
    persons: np.ndarray
    """Those of them who are in the population."""


def lost_diagnoses(records: Records) -> DroppedCases:
    """People who would meet the case definition if their faulty records counted."""
    cases, people = records.rules.cases, records.people
    tables = [_lost_records(records, name) for name in cases.of if records.sources[name].lost]
    if not tables:
        return DroppedCases(0, [], np.array([], dtype=int))
    lost = pd.concat(tables, ignore_index=True)
    person = lost["person"].to_numpy()
    usable = ~np.isnan(records.first_times_by_source(cases.of))[:, person] & (person >= 0)
    in_source = {name: (lost["source"] == name) | usable[at] for at, name in enumerate(cases.of)}
    sources = pd.DataFrame(in_source).groupby(lost["who"]).transform("any").sum(axis=1)
    lost = lost[(sources >= cases.at_least) & ((person < 0) | np.isnan(people.diagnosed[person]))]
    causes = []
    for (name, reason, file), rows in lost.groupby(["source", "reason", "file"]):
        source = records.sources[name]
        where = listed_rows(np.unique(rows["row"]), source.mapping.paths[file])
        causes.append(f"{where}: {source.reasons[reason].reason}. {source.reasons[reason].fix}")
    return DroppedCases(lost["who"].nunique(), causes, np.unique(lost["person"][lost["person"] >= 0]))


def undescribed_cases(records: Records, attrition: Attrition) -> DroppedCases:
    """Cases who were left out because the people's table does not say what the design needs to know."""
    people, design = records.people, records.study.data
    persons = np.flatnonzero(attrition.would_be_cases & ~attrition.kept)
    match = design.controls.match if design.controls else None
    unknown = {
        "sex": (people.sex.codes[persons] < 0) & bool(SEX in design.include or (match and match.sex)),
        "birth": np.isnan(people.birth[persons]) & bool(match and match.birth is not None),
        "start of observation": np.isnan(people.start[persons]) & people.start_is_stated,
    }
    no_age = np.isnan(people.age(persons, people.diagnosed[persons]))
    unknown["age"] = no_age & ~unknown["birth"] & (AGE in design.include)
    causes = []
    for what, found in unknown.items():
        if found.any():
            chosen = register(records.database, pd.DataFrame({"person": persons[found]}))
            rows = f"(FROM people_rows JOIN people USING (patient) SEMI JOIN {chosen} USING (person))"
            where = where_found(records.database, rows, records.mapping.people, "true")
            causes.append(f"{where}: the person's {what} is blank or impossible, and the design needs it.")
    persons = persons[np.logical_or.reduce(list(unknown.values()))]
    return DroppedCases(len(persons), causes, persons)


def refuse_dropped_cases(records: Records, *dropped: DroppedCases) -> list[Note]:
    count = sum(one.count for one in dropped)
    if count > records.study.data.max_dropped_cases:
        lines = [f"- {cause[0].upper()}{cause[1:]}" for one in dropped for cause in one.causes]
        first = f"{counted(count, 'person', 'people')} with a code of `cases.of` would be lost to faults in the data."
        last = f"Correct these rows. If leaving these people out is right, add `max_dropped_cases: {count}`."
        raise InputError("\n".join([first, *lines, last]))
    text = "People with a code of `cases.of` were left out for faults in the data, as `max_dropped_cases` allows."
    return [Note(text, count=count)] if count else []


def _lost_records(records: Records, name: str) -> pd.DataFrame:
    """A source's faulty records with a case-defining code. `who` tells their patients apart."""
    source, entries, design = records.sources[name], records.rules.cases.of[name], records.study.data
    view, codes = source.reader.read(records.database, str(source.lost))
    # The fault may be the very thing that would have told the code's system.
    untold = (codes["system"] == LOCAL).to_numpy() | bool(source.mapping.icd10_from)
    defining = source.code_list(entries).meant(codes) | (
        untold & np.array(resembling(codes["written"].tolist(), entries), dtype=bool)
    )
    chosen = register(records.database, codes.loc[defining, ["code"]].astype("string"))
    in_time = "true"
    if design.index and design.index.date and design.horizon:
        start = seconds(design.index.date)
        in_time = f"time < {start + design.horizon.total_seconds() + DAY} AND (person >= 0 OR time >= {start})"
    query = f"""
        SELECT coalesce('ID ' || stranger, person::VARCHAR, file || ' ' || "row") AS who,
            if(person >= 0, person, -1) AS person, reason, file, "row"
        FROM {view} SEMI JOIN {chosen} USING (code)
        WHERE person IS DISTINCT FROM {FILTERED_OUT} AND (time IS NULL OR {in_time})"""
    return records.database.execute(query).df().assign(source=name)
