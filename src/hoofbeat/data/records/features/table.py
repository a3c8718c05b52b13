"""Features of people at their index times. Training and screening both come through here."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from hoofbeat.cohort import Account, Features, Note
from hoofbeat.data.records.codes.icd import REVISIONS
from hoofbeat.data.records.codes.lists import in_list
from hoofbeat.data.records.features.accounts import account_for_records
from hoofbeat.data.records.features.code_counts import CodeCounts
from hoofbeat.data.records.features.icd_change import continued_sources, era_markers, revisions_seen
from hoofbeat.data.records.features.labs import LabResults
from hoofbeat.data.records.features.lookback import IndexTimes
from hoofbeat.data.records.loading.accounts import followed_by
from hoofbeat.data.records.loading.records import Records
from hoofbeat.data.records.rules import AGE, SEX, EventRules, Feature
from hoofbeat.data.records.sql.database import new_name, register
from hoofbeat.errors import InputError, suggest
from hoofbeat.study.records import RecordsDesign
from hoofbeat.study.sources import LAB_SUMMARIES

PEOPLE_PER_BATCH = 200_000
MOST_LAB_CELLS = 250_000_000


class FeatureTable:
    def __init__(
        self, records: Records, rules: EventRules, persons: np.ndarray, times: np.ndarray, development: int = 0
    ):
        """If `rules` has no features yet, the first `development` people decide which there are, and their units."""
        records = records.read_as_for(rules)
        self.people, self.persons, self.times = records.people, persons, times
        numbered = pd.DataFrame({"cohort_row": np.arange(len(persons), dtype="i4"), "person": persons.astype("i4")})
        frame = register(records.database, numbered.assign(index_time=times.astype("i8")))
        index_times = self.index_times = IndexTimes(records, persons, new_name("index_times"))
        records.database.execute(f"CREATE TABLE {index_times.table} AS FROM {frame}").unregister(frame)

        if rules.features is None:
            rules = rules.model_copy(update={"continued_in": continued_sources(index_times, rules, development)})
        self.counts = [CodeCounts(index_times, name, rules) for name in rules.sources]
        has_labs = [name for name, source in rules.sources.items() if set(source.features or ()) & set(LAB_SUMMARIES)]
        self.labs = [LabResults(index_times, name, rules, development) for name in has_labs]
        self.notes: list[Note] = [note for labs in self.labs for note in labs.notes]
        self.others: list[Feature] = []
        """Features that the study names as baselines or subgroups, and that are no predictors."""
        self.rules = rules if rules.features is not None else self._with_features(rules, development)

    def accounts(self) -> Iterator[Account]:
        """Of each source's rows, of the records that they hold, and of the lab results among those."""
        records, labs_of = self.index_times.records, {labs.name: labs for labs in self.labs}
        for counts in self.counts:
            name, wanted = counts.name, counts.needed_for([*(self.rules.features or ()), *self.others])
            wanted |= counts.allowed & (name in labs_of)
            usable = account_for_records(self.index_times, counts, self.rules, wanted)
            *earlier, last = followed_by(records.sources[name].account, usable)
            yield from earlier
            if name not in labs_of:
                yield last
            elif counts.summaries:  # a record counts as present even if its result is unusable
                yield from (last, labs_of[name].account)
            else:
                yield from followed_by(last, labs_of[name].account)

    def rows(self, first: int, last: int, features: Sequence[Feature] | None = None) -> Features:
        features = features or self.rules.features or ()
        return self.with_codes(self.dense(first, last, features), np.arange(first, last), features)

    def dense(self, first: int, last: int, features: Sequence[Feature]) -> pd.DataFrame:
        measured = [feature for feature in features if feature.summary in LAB_SUMMARIES]
        if len(measured) * (last - first) > MOST_LAB_CELLS:
            raise InputError(
                f"{last - first:,} people by {len(measured):,} lab features is over the limit of {MOST_LAB_CELLS:,} "
                "values. List the labs that matter under the source's `codes`, or ask for fewer `features`."
            )
        persons, times = self.persons[first:last], self.times[first:last]
        columns = {
            AGE: np.round(self.people.age(persons, times, self.rules.masked_age), 2),
            SEX: self.people.sex[persons],
        }
        for labs in self.labs:
            columns |= labs.summaries(measured, first, last)
        names = [feature.name for feature in features if feature.summary in ("person", *LAB_SUMMARIES)]
        return pd.DataFrame({name: columns[name] for name in names}, index=pd.RangeIndex(last - first))

    def with_codes(self, dense: pd.DataFrame, rows: np.ndarray, features: Sequence[Feature]) -> Features:
        """`dense` is of these `rows`, which ascend. The arrays grow in place: stacking would hold them twice."""
        if not (coded := [feature for feature in features if feature.summary in ("presence", "count", "group")]):
            return Features(dense)
        data, indices, lengths = np.empty(0, np.uint8), np.empty(0, np.int32), [np.zeros(1, np.int32)]
        for at in range(0, len(rows), PEOPLE_PER_BATCH):
            batch = rows[at : at + PEOPLE_PER_BATCH]
            block = self._codes(coded, int(batch[0]), int(batch[-1]) + 1)[batch - batch[0]]
            if (most := int(block.data.max(initial=0))) > np.iinfo(data.dtype).max:
                data = data.astype(np.min_scalar_type(most))
            for whole, part in ((data, block.data), (indices, block.indices)):
                whole.resize(len(whole) + len(part), refcheck=False)
                whole[len(whole) - len(part) :] = part
            lengths.append(np.diff(block.indptr))
        starts = np.concatenate(lengths).cumsum(dtype=sparse.get_index_dtype(maxval=len(data)))
        codes = sparse.csr_array((data, indices, starts), shape=(len(rows), len(coded)))
        return Features(dense, codes, tuple(feature.name for feature in coded))

    def _codes(self, coded: list[Feature], first: int, last: int) -> sparse.csr_array:
        codes = sparse.csr_array((last - first, len(coded)), dtype=np.float32)
        for counts in self.counts:
            codes += counts.sums(coded, first, last)
        codes.sort_indices()
        codes.data[np.array([feature.summary != "count" for feature in coded])[codes.indices]] = 1
        return codes

    def _with_features(self, rules: EventRules, development: int) -> EventRules:
        persons, times = self.persons[:development], self.times[:development]
        found = []
        if not np.isnan(self.people.age(persons, times)).all():
            found.append(Feature(name=AGE, summary="person", unit="years"))
        if (self.people.sex.codes[persons] >= 0).any():
            found.append(Feature(name=SEX, summary="person"))
        found += [feature for labs in self.labs for feature in labs.find_features(development)]
        found += [Feature(name=name, summary="group") for name in rules.groups]
        for counts in self.counts:
            counts.revisions = revisions_seen(counts, rules, development)
        found += self._code_features(rules, development)
        labs = {name: rule for results in self.labs for name, rule in results.rules.items()}
        revisions = {counts.name: counts.revisions for counts in self.counts if counts.revisions}
        complete = rules.model_copy(update={"features": tuple(found), "labs": labs, "revisions": revisions})
        study = self.index_times.records.study
        chosen = self._chosen(found, study.data, study.search.score_columns)
        named = {*study.subgroups, *study.search.baseline_variables} - set(chosen)
        self.others = [feature for feature in found if feature.name in named]
        return complete.restricted_to(chosen)

    def _code_features(self, rules: EventRules, development: int) -> list[Feature]:
        features = []
        for name in dict.fromkeys(counts.counts_for for counts in self.counts):
            sources = [counts for counts in self.counts if counts.counts_for == name]
            found = list({one.name: one for counts in sources for one in counts.find_features(development)}.values())
            if sources[0].revisions == REVISIONS:
                together = "".join(f" and {counts.name}" for counts in sources if counts.name != name)
                text = f"The ICD-9-CM and ICD-10 codes of {name}{together} count together, under ICD-10 names."
                self.notes.append(Note(text))
            # Where cases and others share their index dates, they also share their era.
            if sources[0].revisions == REVISIONS and rules.index and not rules.index.date:
                markers = era_markers(sources, found, development)
                found = [feature for feature in found if feature.key not in markers]
                text = (
                    f"Codes of {name} that are far commoner in one ICD revision would show the date, so are left out."
                )
                self.notes += [Note(text)] * bool(markers)
            features += found
        return features

    def _chosen(self, features: list[Feature], design: RecordsDesign, scores: set[str]) -> list[str]:
        """Under `predictors`, a code or a test stands for all its features."""
        names = [feature.name for feature in features]
        stems = [feature.stem for feature in features]
        known = names + [name for labs in self.labs for some in labs.ignored.values() for name in some]
        if idle := [entry for entry in design.ignore if not any(in_list(known, [entry], None))]:
            self.notes.append(
                Note(f"`ignore` names {idle[0]!r}, which is no feature.{suggest(idle[0], names)}", "warning")
            )
        if absent := [entry for entry in design.predictors if not any(in_list([*names, *stems], [entry], None))]:
            raise InputError(
                f"`predictors` names {absent[0]!r}, which is no feature of the development rows."
                f"{suggest(absent[0], names) or ' Without that key, `hoofbeat check --out` shows the features.'}"
            )
        by_name, by_stem = (in_list(texts, design.predictors or "*", None) for texts in (names, stems))
        marks = zip(names, by_name, by_stem, in_list(names, design.ignore, None), strict=True)
        chosen = [name for name, named, has_stem, ignored in marks if (named or has_stem) and not ignored]
        # A score's other summaries, such as its mean beside its last value, would give it away.
        kept_out = {stem for name, stem in zip(names, stems, strict=True) if name in scores and not design.predictors}
        stem_of = dict(zip(names, stems, strict=True))
        return [name for name in chosen if stem_of[name] not in kept_out]
