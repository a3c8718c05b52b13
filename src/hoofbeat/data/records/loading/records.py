"""A study's people and records, loaded into the database."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hoofbeat.cohort import Note
from hoofbeat.data.records.codes import listed
from hoofbeat.data.records.formats.fhir import map_fhir
from hoofbeat.data.records.formats.mappings import StudyMapping, TableMapping, map_people, map_source
from hoofbeat.data.records.formats.omop import map_omop
from hoofbeat.data.records.loading.events import LoadedSource, load_source
from hoofbeat.data.records.loading.people import load_people
from hoofbeat.data.records.loading.population import Population
from hoofbeat.data.records.loading.study_rules import draft_rules
from hoofbeat.data.records.rules import EventRules
from hoofbeat.data.records.sql.database import Database, open_database, register
from hoofbeat.errors import InputError, suggest
from hoofbeat.study.records import RecordsDesign
from hoofbeat.study.schema import RecordsStudy
from hoofbeat.workspace import patients_folder


@dataclass(frozen=True)
class Records:
    study: RecordsStudy
    database: Database
    people: Population
    sources: dict[str, LoadedSource]
    rules: EventRules
    notes: list[Note]

    def listed(self, name: str, entries: Iterable[str]) -> np.ndarray:
        """Which of a source's codes are in a list."""
        source = self.sources[name]
        return np.array(listed(source.codes["standard"].tolist(), entries, source.mapping.lookback.system), dtype=bool)

    def case_defining(self, name: str, rules: EventRules) -> np.ndarray:
        """Which of a source's codes define a case, there or in a source with the same column or coding system."""
        own = self.sources[name]
        found = np.zeros(len(own.codes), dtype=bool)
        for source, entries in {*rules.cases.of.items(), *self.rules.cases.of.items()}:
            other = self.sources[source]
            if source == name or own.mapping.code_columns & other.mapping.code_columns:
                found |= own.codes["code"].isin(other.codes["code"][self.listed(source, entries)]).to_numpy()
            elif own.mapping.lookback.system and own.mapping.lookback.system == other.mapping.lookback.system:
                found |= self.listed(name, set(entries) - {"*"})
        return found

    def first_times(self, name: str, chosen: np.ndarray) -> np.ndarray:
        """For each person, the time of their first record in a source with one of the chosen codes, or NaN."""
        source, times = self.sources[name], np.full(len(self.people), np.nan)
        codes = register(self.database, source.codes.loc[chosen, ["code"]].astype("string"))
        query = f"SELECT person, min(time) AS time FROM {source.view} SEMI JOIN {codes} USING (code) GROUP BY person"
        found = self.database.execute(query).fetchnumpy()
        times[found["person"]] = found["time"]
        return times

    def first_times_by_source(self, lists: Mapping[str, tuple[str, ...]]) -> np.ndarray:
        """The time of each person's first record with a listed code: a row per source, a column per person."""
        return np.array([self.first_times(name, self.listed(name, entries)) for name, entries in lists.items()])

    def patients(self, persons: np.ndarray) -> np.ndarray:
        """These people's IDs."""
        wanted = register(self.database, pd.DataFrame({"person": persons, "place": np.arange(len(persons))}))
        query = f"SELECT patient FROM {wanted} JOIN people USING (person) ORDER BY place"
        return self.database.execute(query).fetchnumpy()["patient"]


@contextmanager
def open_records(study: RecordsStudy, rules: EventRules | None = None, before: float = np.inf) -> Iterator[Records]:
    """Under a model's `rules`, or else the study's own. Only records from `before` a time can make a diagnosis."""
    with open_database(patients_folder(study.name)) as database:
        mapping = _map_study(database, study.data)
        notes = [note for table in (mapping.people, *mapping.sources.values()) for note in table.notes]
        if rules:
            check_sources(rules, mapping.sources)
        rules = rules or draft_rules(database, study, mapping)
        people, found = load_people(database, mapping.people, study, rules.eligibility)
        sources = {}
        for name in rules.sources:
            sources[name], more = load_source(database, name, mapping.sources[name], study)
            found += more
        records = Records(study, database, people, sources, rules, notes + found)
        yield replace(records, people=replace(people, start=_starts(records), diagnosed=_diagnosed(records, before)))


def _map_study(database: Database, design: RecordsDesign) -> StudyMapping:
    if design.people:
        mapping = StudyMapping(map_people(database, design.people), {})
    elif design.omop:
        mapping = map_omop(database, design.omop)
    else:
        assert design.fhir is not None
        mapping = map_fhir(design.fhir)
    for name, source in design.events.items():
        if name in mapping.sources:
            raise InputError(f"`events` has a source called {name}, and so has the standard's folder. Rename it.")
        mapping.sources[name] = map_source(database, source)
    return mapping


def check_sources(rules: EventRules, sources: Mapping[str, TableMapping]) -> None:
    if absent := [name for name in rules.sources if name not in sources]:
        raise InputError(
            f"The model was trained with a source called {absent[0]}, which the study file no longer has."
            f"{suggest(absent[0], sources)} Put it back, or train again."
        )
    if changed := [name for name, then in rules.sources.items() if then.system != sources[name].lookback.system]:
        raise InputError(f"The `system` of {changed[0]} is not the one that the model was trained with. Train again.")


def _diagnosed(records: Records, before: float) -> np.ndarray:
    times = records.first_times_by_source(records.rules.cases.of)
    return np.where((times < before).sum(axis=0) >= records.rules.cases.at_least, np.fmin.reduce(times), np.nan)


def _starts(records: Records) -> np.ndarray:
    """Where no start is stated it is the first record, which takes a pass over all records, so only if it is used."""
    rules, controls, start = records.rules, records.study.data.controls, records.people.start
    counted_from = rules.index is not None and rules.index.date is None and rules.index.first is None
    used = rules.eligibility.min_history or counted_from or (controls and controls.match.history is not None)
    if used and not records.people.start_is_stated:
        for name in records.sources:
            start = np.fmin(start, records.first_times(name, ~records.case_defining(name, rules)))
    return start
