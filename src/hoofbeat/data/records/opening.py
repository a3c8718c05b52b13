"""Opens a study's people and records in a database that lasts as long as the block."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from hoofbeat.data.databases.copies import Copies, copies_of
from hoofbeat.data.records.codes.icd import REVISIONS
from hoofbeat.data.records.design.last_visits import observed_past_last_visits
from hoofbeat.data.records.design.latest_index import with_latest_index
from hoofbeat.data.records.formats.fhir.mapping import map_fhir
from hoofbeat.data.records.formats.inputs import record_requests
from hoofbeat.data.records.formats.mappings import StudyMapping
from hoofbeat.data.records.formats.omop.mapping import map_omop
from hoofbeat.data.records.formats.tables import map_people, map_source
from hoofbeat.data.records.loading.events import load_source
from hoofbeat.data.records.loading.people import load_people
from hoofbeat.data.records.loading.records import Records, starts
from hoofbeat.data.records.loading.study_rules import draft_rules
from hoofbeat.data.records.loading.times import Clock
from hoofbeat.data.records.rules import EventRules
from hoofbeat.data.records.sql.database import Database, open_database
from hoofbeat.errors import InputError, suggest
from hoofbeat.study.records import RecordsDesign
from hoofbeat.study.schema import RecordsStudy
from hoofbeat.study.sources import EITHER_ICD, MIXED
from hoofbeat.workspace import patients_folder


@contextmanager
def open_records(study: RecordsStudy, rules: EventRules | None = None, before: float = np.inf) -> Iterator[Records]:
    """Under a model's `rules`, or else the study's own. Only records from `before` a time can make a diagnosis."""
    requests = list(record_requests(study.data))
    with copies_of(study.name, requests) as copies, open_database(patients_folder(study.name)) as database:
        mapping = _map_study(database, study.data, copies)
        notes = [*mapping.notes, *(note for one in (mapping.people, *mapping.sources.values()) for note in one.notes)]
        if rules:
            check_sources(rules, mapping)
        rules = rules or draft_rules(database, study, mapping)
        clock = Clock(database, mapping, study.data.elapsed)
        people, account, found = load_people(database, mapping.people, study, rules.eligibility, clock)
        sources = {}
        for name in rules.sources:
            sources[name], more = load_source(database, name, mapping.sources[name], study, clock)
            found += more
        records = Records(study, database, people, sources, rules, notes + found, account, mapping)
        if rules.index and rules.index.latest:
            records = with_latest_index(records)
        records = replace(records, people=replace(people, start=starts(records), diagnosed=_diagnosed(records, before)))
        yield observed_past_last_visits(records) if np.isinf(before) else records


def _map_study(database: Database, design: RecordsDesign, copies: Copies) -> StudyMapping:
    if design.people:
        mapping = StudyMapping(map_people(database, design.people, copies), {})
    elif design.omop:
        mapping = map_omop(database, design.omop, copies)
    else:
        assert design.fhir is not None
        mapping = map_fhir(database, design.fhir, design)
    for name, source in design.events.items():
        if name in mapping.sources:
            raise InputError(f"`events` has a source called {name}, and so has the standard's folder. Rename it.")
        mapping.sources[name] = map_source(database, source, copies)
    return mapping


def check_sources(rules: EventRules, mapping: StudyMapping) -> None:
    sources = mapping.sources
    if absent := [name for name in rules.sources if name not in sources]:
        raise InputError(
            f"The model was trained with a source called {absent[0]}, which the study file does not have."
            f"{suggest(absent[0], sources)} Add it under that name, or train again."
        )
    for name, then in rules.sources.items():
        systems = {then.system, sources[name].lookback.system}
        # A source may have gone on to ICD-10 since, or have begun to say which system each row is in.
        by_row = systems & {EITHER_ICD, MIXED} and (rules.reading == 1 or systems <= {EITHER_ICD, MIXED, *REVISIONS})
        if len(systems) > 1 and not by_row:
            raise InputError(f"The `system` of {name} is not the one that the model was trained with. Train again.")
        if "ingredient" in (then.levels or ()) and not sources[name].ingredients:
            raise InputError(
                f"The model counts {name} by ingredient, and the tables no longer say what drugs contain. "
                "Add concept and concept_ancestor, or drug_strength."
            )


def _diagnosed(records: Records, before: float) -> np.ndarray:
    times = records.first_times_by_source(records.rules.cases.of)
    return np.where((times < before).sum(axis=0) >= records.rules.cases.at_least, np.fmin.reduce(times), np.nan)
