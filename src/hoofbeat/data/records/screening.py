"""Everyone who could be screened on a date, with the features that training computed."""

from collections.abc import Iterator
from datetime import date

import numpy as np

from hoofbeat.cohort import Features, Note
from hoofbeat.data.records.design.designs import seconds
from hoofbeat.data.records.features.table import PEOPLE_PER_BATCH, FeatureTable
from hoofbeat.data.records.loading.checks import check_coverage
from hoofbeat.data.records.loading.records import open_records
from hoofbeat.data.records.rules import EventRules
from hoofbeat.errors import InputError
from hoofbeat.study.schema import RecordsStudy


def population(
    study: RecordsStudy, rules: EventRules, as_of: date, notes: list[Note] | None = None
) -> Iterator[tuple[np.ndarray, Features, np.ndarray | None]]:
    """Batches of IDs, features and log-odds offsets (None in a cohort design). No record from `as_of` on is used.

    The study says where today's files are, and the model's `rules` say all else. What was left out goes to `notes`.
    """
    if study.data.elapsed:
        raise InputError("This study's times are `elapsed`, each on a person's own clock, so it has no --as-of date.")
    notes, now = [] if notes is None else notes, seconds(as_of)
    with open_records(study, rules, before=now) as records:
        people = records.people
        kept = np.ones(len(people), dtype=bool)
        conditions = [
            *people.conditions(np.arange(len(people)), now),
            ("free of the diagnosis", np.isnan(people.diagnosed)),
        ]
        if rules.index and rules.index.first:
            entered = np.fmin.reduce(records.first_times_by_source(rules.index.first)) < now
            conditions.append(("with a record of the codes under `index.first`", entered))
        for condition, met in conditions:
            if count := int((kept & ~met).sum()):
                notes.append(Note(f"Only people {condition} on {as_of} are scored. Others were left out.", count=count))
            kept &= met
        persons = np.flatnonzero(kept)
        if not len(persons):
            raise InputError(
                f"No one is {', '.join(condition for condition, _ in conditions)} on {as_of}. Check the date."
            )

        table = FeatureTable(records, rules, persons, np.full(len(persons), now))
        notes += [*records.notes, *table.notes, *check_coverage(records, now)]
        patients = records.patients(persons)
        for first in range(0, len(persons), PEOPLE_PER_BATCH):
            last = min(first + PEOPLE_PER_BATCH, len(persons))
            batch = persons[first:last]
            offsets = rules.offsets(people.sex[batch], people.age(batch, now, rules.masked_age))
            yield patients[first:last], table.rows(first, last), offsets
