"""Features of people at their index times. Training and screening both come through here."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from hoofbeat.cohort import Features, Note
from hoofbeat.data.records.codes import listed
from hoofbeat.data.records.features.code_counts import CodeCounts
from hoofbeat.data.records.features.labs import LabResults
from hoofbeat.data.records.features.lookback import IndexTimes
from hoofbeat.data.records.loading.records import Records
from hoofbeat.data.records.rules import AGE, SEX, EventRules, Feature
from hoofbeat.data.records.sql.database import new_name, register
from hoofbeat.errors import InputError, suggest
from hoofbeat.study.sources import LAB_SUMMARIES

PEOPLE_PER_BATCH = 200_000
MOST_LAB_CELLS = 250_000_000


class FeatureTable:
    def __init__(
        self, records: Records, rules: EventRules, persons: np.ndarray, times: np.ndarray, development: int = 0
    ):
        """If `rules` has no features yet, the first `development` people decide which there are, and their units."""
        self.people, self.persons, self.times = records.people, persons, times
        numbered = pd.DataFrame({"cohort_row": np.arange(len(persons), dtype="i4"), "person": persons.astype("i4")})
        frame = register(records.database, numbered.assign(index_time=times.astype("i8")))
        index_times = IndexTimes(records, persons, new_name("index_times"))
        records.database.execute(f"CREATE TABLE {index_times.table} AS FROM {frame}")

        self.counts = [CodeCounts(index_times, name, rules) for name in rules.sources]
        has_labs = [name for name, source in rules.sources.items() if set(source.features or ()) & set(LAB_SUMMARIES)]
        self.labs = [LabResults(index_times, name, rules, development) for name in has_labs]
        self.notes: list[Note] = [note for labs in self.labs for note in labs.notes]
        self.rules = (
            rules if rules.features is not None else self._with_features(rules, development, records.study.data.ignore)
        )

    def rows(self, first: int, last: int) -> Features:
        features = self.rules.features or ()
        coded = [feature for feature in features if feature.summary in ("presence", "count", "group")]
        measured = [feature for feature in features if feature.summary in LAB_SUMMARIES]
        if len(measured) * (last - first) > MOST_LAB_CELLS:
            raise InputError(
                f"{last - first:,} people by {len(measured):,} lab features is over the limit of {MOST_LAB_CELLS:,} "
                "values. List the labs that matter under the source's `codes`, or ask for fewer `features`."
            )
        persons, times = self.persons[first:last], self.times[first:last]
        columns = {AGE: np.round(self.people.age(persons, times), 2), SEX: self.people.sex[persons]}
        for labs in self.labs:
            columns |= labs.summaries(measured, first, last)
        names = [feature.name for feature in features if feature.summary in ("person", *LAB_SUMMARIES)]
        dense = pd.DataFrame({name: columns[name] for name in names}, index=pd.RangeIndex(last - first))
        if not coded:
            return Features(dense)

        blocks = [
            self._codes(coded, at, min(at + PEOPLE_PER_BATCH, last)) for at in range(first, last, PEOPLE_PER_BATCH)
        ]
        return Features(dense, sparse.vstack(blocks, format="csr"), tuple(feature.name for feature in coded))

    def _codes(self, coded: list[Feature], first: int, last: int) -> sparse.csr_array:
        codes = sparse.csr_array((last - first, len(coded)), dtype=np.float32)
        for counts in self.counts:
            codes += counts.sums(coded, first, last)
        codes.sort_indices()
        codes.data[np.array([feature.summary != "count" for feature in coded])[codes.indices]] = 1
        return codes

    def _with_features(self, rules: EventRules, development: int, ignored: Sequence[str]) -> EventRules:
        persons, times = self.persons[:development], self.times[:development]
        found = []
        if not np.isnan(self.people.age(persons, times)).all():
            found.append(Feature(name=AGE, summary="person", unit="years"))
        if (self.people.sex.codes[persons] >= 0).any():
            found.append(Feature(name=SEX, summary="person"))
        found += [feature for labs in self.labs for feature in labs.find_features(development)]
        found += [Feature(name=name, summary="group") for name in rules.groups]
        found += [feature for counts in self.counts for feature in counts.find_features(development)]
        labs = {name: rule for results in self.labs for name, rule in results.rules.items()}
        complete = rules.model_copy(update={"features": tuple(found), "labs": labs})
        names = [feature.name for feature in found]
        if idle := [entry for entry in ignored if not any(listed(names, [entry], None))]:
            self.notes.append(
                Note(f"`ignore` names {idle[0]!r}, which is no feature.{suggest(idle[0], names)}", "warning")
            )
        return complete.restricted_to(
            name for name, out in zip(names, listed(names, ignored, None), strict=True) if not out
        )
