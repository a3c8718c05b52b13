"""A study's people and records, loaded into the database."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from hoofbeat.cohort import Account, Note
from hoofbeat.data.records.codes.lists import resembling
from hoofbeat.data.records.codes.spelling import LOCAL
from hoofbeat.data.records.formats.mappings import StudyMapping
from hoofbeat.data.records.loading.ends import Ends
from hoofbeat.data.records.loading.events import LoadedSource
from hoofbeat.data.records.loading.population import Population
from hoofbeat.data.records.rules import EventRules
from hoofbeat.data.records.sql.database import DAY, Database, register
from hoofbeat.study.schema import RecordsStudy


@dataclass(frozen=True)
class Records:
    study: RecordsStudy
    database: Database
    people: Population
    sources: dict[str, LoadedSource]
    rules: EventRules
    notes: list[Note]
    people_account: Account
    mapping: StudyMapping

    @property
    def has_stays(self) -> bool:
        """Whether the people are stays, several of which may be one person's."""
        return bool(self.study.data.people and self.study.data.people.person)

    @cached_property
    def days_of_case_sources(self) -> pd.DataFrame:
        """Each site's days with any record in each of the sources that define a case: site, source, day, records."""
        views = " UNION ALL ".join(
            f"SELECT person, time, {at} AS source FROM {self.sources[name].view}"
            for at, name in enumerate(self.rules.cases.of)
        )
        return self.database.execute(f"""
            SELECT coalesce(site, 0) AS site, source, time // {DAY} * {DAY} AS day, count(*) AS records
            FROM ({views}) JOIN people USING (person) GROUP BY ALL""").df()

    @cached_property
    def ends(self) -> Ends:
        return Ends.of(self.days_of_case_sources, len(self.people.site.categories))

    def listed(self, name: str, entries: Iterable[str]) -> np.ndarray:
        """Which of a source's codes are in a list."""
        source = self.sources[name]
        return source.code_list(entries).meant(source.codes)

    def case_defining(self, name: str, rules: EventRules) -> np.ndarray:
        """Which of a source's codes define a case, there or in another source, or may mean what those do."""
        own = self.sources[name]
        found = np.zeros(len(own.codes), dtype=bool)
        for source, entries in {*rules.cases.of.items(), *self.rules.cases.of.items()}:
            other = self.sources[source]
            systems = own.reader.system, other.reader.system
            if source == name or (own.mapping.code_columns & other.mapping.code_columns and not all(systems)):
                found |= own.codes["code"].isin(other.codes["code"][self.listed(source, entries)]).to_numpy()
            codes = other.code_list(entry for entry in entries if entry != "*")
            if own.reader.reading == 1:
                found |= codes.named(own.codes) & all(systems)
            elif all(systems):
                found |= codes.related(own.codes) & ((own.codes["system"] != LOCAL) | (source == name)).to_numpy()
            else:
                found |= self.like_case_codes(name, source, entries)
        return found

    def like_case_codes(self, name: str, source: str, entries: Iterable[str]) -> np.ndarray:
        """Where only one of two sources states its system, or neither, a code that looks alike may be the same."""
        own, systems = self.sources[name], {self.sources[one].reader.system for one in (name, source)}
        if None not in systems or LOCAL in systems or source == name:
            return np.zeros(len(own.codes), dtype=bool)
        bare = [code for codes in self.sources[source].code_list(entries).entries.values() for code in codes]
        return np.array(resembling(own.codes["standard"].tolist(), set(bare) - {"*"}), dtype=bool)

    def read_as_for(self, rules: EventRules) -> Self:
        """With the cells read as they were when a model was trained."""
        if rules.reading != 1:
            return self
        sources = dict(self.sources)
        for name, lookback in rules.sources.items():
            reader = replace(sources[name].reader, reading=1, system=lookback.system)
            view, codes = reader.read(self.database, sources[name].cells)
            sources[name] = replace(sources[name], reader=reader, view=view, codes=codes)
        return replace(self, sources=sources)

    def first_times(self, name: str, chosen: np.ndarray) -> np.ndarray:
        """For each person, the time of their first record in a source with one of the chosen codes, or NaN."""
        source, times = self.sources[name], np.full(len(self.people), np.nan)
        join, fewer = ("SEMI", chosen) if chosen.sum() <= len(chosen) / 2 else ("ANTI", ~chosen)
        codes = register(self.database, source.codes.loc[fewer, ["code"]].astype("string"))
        query = f"SELECT person, min(time) AS time FROM {source.view} {join} JOIN {codes} USING (code) GROUP BY person"
        found = self.database.execute(query).fetchnumpy()
        times[found["person"]] = found["time"]
        return times

    def first_times_by_source(self, lists: Mapping[str, tuple[str, ...]]) -> np.ndarray:
        """The time of each person's first record with a listed code: a row per source, a column per person."""
        return np.array([self.first_times(name, self.listed(name, entries)) for name, entries in lists.items()])

    def patients(self, persons: np.ndarray, owners: bool = False) -> pd.api.extensions.ExtensionArray:
        """These people's IDs. Where they are stays, `owners` gives those of the persons who had them."""
        wanted = register(self.database, pd.DataFrame({"person": persons, "place": np.arange(len(persons))}))
        name = "coalesce(owner, patient)" if owners else "patient"
        query = f"SELECT {name} AS patient FROM {wanted} JOIN people USING (person) ORDER BY place"
        patients = self.database.execute(query).to_arrow_table()["patient"]  # Python's strings take five times as much
        self.database.unregister(wanted)
        return pd.array(patients, dtype="str")


def starts(records: Records) -> np.ndarray:
    """Where no start is stated it is the first record, which takes a pass over all records, so only if it is used."""
    rules, controls, start = records.rules, records.study.data.controls, records.people.start
    counted_from = rules.index is not None and rules.index.date is None and rules.index.first is None
    used = rules.eligibility.min_history or counted_from or (controls and controls.match.history is not None)
    if used and not records.people.start_is_stated:
        for name in records.sources:
            start = np.fmin(start, records.first_times(name, ~records.case_defining(name, rules)))
    return start
