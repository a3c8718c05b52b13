"""Presence, counts and groups of one source's codes, as sparse columns."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from hoofbeat.data.records.codes.spelling import as_written
from hoofbeat.data.records.features.code_keys import ingredients_of, keys_of
from hoofbeat.data.records.features.lab_rules import analytes_of
from hoofbeat.data.records.features.lookback import IndexTimes
from hoofbeat.data.records.formats.mappings import LeftOut
from hoofbeat.data.records.loading.accounts import first_reason
from hoofbeat.data.records.rules import EventRules, Feature
from hoofbeat.data.records.sql.database import new_name, register
from hoofbeat.study.sources import CODE_SUMMARIES, LAB_SUMMARIES
from hoofbeat.validation.matched.meta_score import COUNT_SUFFIX

_TEST = "test "


class CodeCounts:
    """Counts each code as it is written. Levels and groups are sums of those counts, so one pass serves them all."""

    def __init__(self, index_times: IndexTimes, name: str, rules: EventRules) -> None:
        """With no features in `rules` yet, it counts every code that could become one."""
        records, self.lookback = index_times.records, rules.sources[name]
        self.name, self.counts_for = name, rules.continued_in.get(name, name)
        self.revisions = rules.revisions.get(name, ())
        self.database, self.codes = records.database, records.sources[name].codes
        self.ingredients = ingredients_of(records, name, self.lookback)
        self.allowed = records.listed(name, self.lookback.codes or "*")
        self.groups = {
            group: records.listed(name, lists[name]) for group, lists in rules.groups.items() if name in lists
        }
        self.summaries = [summary for summary in CODE_SUMMARIES if summary in (self.lookback.features or ())]
        self.tests: dict[str, str] = {}
        """For each code of a known lab test, the key that it shares with the test's other codes."""
        if self.summaries and set(self.lookback.features or ()) & set(LAB_SUMMARIES):
            names = analytes_of(self.codes, records.sources[name].mapping.lookback)
            self.tests = {code: _TEST + test for code, test in zip(self.codes["standard"], names, strict=True) if test}

        needed = np.logical_or.reduce([self.allowed & bool(self.summaries), *self.groups.values()])
        if rules.features is not None:
            needed = self.needed_for(rules.features)
        self.case_defining = records.case_defining(name, rules)
        numbers = np.arange(len(self.codes), dtype="i4")
        codes = self.codes[["code"]].astype("string").assign(number=numbers, counted=needed & ~self.case_defining)
        # The other records are counted too, under no row, so that the same pass accounts for them.
        self.outside = [
            LeftOut(reason, f"NOT ({met})") for reason, met in index_times.conditions(self.lookback).items()
        ]
        self.table = new_name("counts")
        self.database.execute(f"""
            CREATE TABLE {self.table} AS
            SELECT CASE WHEN counted AND reason IS NULL THEN cohort_row END AS cohort_row, number, reason,
                count(*)::INTEGER AS n
            FROM (SELECT *, ({first_reason(self.outside)})::TINYINT AS reason
                FROM {records.sources[name].view} JOIN {index_times.table} USING (person))
            JOIN {register(self.database, codes)} USING (code)
            GROUP BY ALL ORDER BY cohort_row""")

    @cached_property
    def keys(self) -> list[set[str]]:
        """What each code counts towards."""
        keys = keys_of(self.codes, self.lookback, self.revisions, self.ingredients)
        if self.tests:  # a code keeps its own key too, which an older model may use
            keys = [own | {self.tests[key] for key in own if key in self.tests} for own in keys]
        return [own if allowed else set() for own, allowed in zip(keys, self.allowed, strict=True)]

    def needed_for(self, features: Sequence[Feature]) -> np.ndarray:
        keys = {one.key for one in features if one.source == self.counts_for and one.summary in CODE_SUMMARIES}
        groups = [self.groups[one.name] for one in features if one.summary == "group" and one.name in self.groups]
        return np.logical_or.reduce([np.array([not keys.isdisjoint(own) for own in self.keys], dtype=bool), *groups])

    def numbers_seen(self, rows: int) -> list[int]:
        """The positions of the codes that any of the first `rows` of the cohort has."""
        query = f"SELECT DISTINCT number FROM {self.table} WHERE cohort_row < {rows} ORDER BY number"
        return self.database.execute(query).fetchnumpy()["number"].tolist()

    def find_features(self, rows: int) -> list[Feature]:
        """Those that any of the first `rows` of the cohort has."""
        written, labels = defaultdict(list), {}
        codes, standard, given_labels = (self.codes[column].tolist() for column in ("written", "standard", "label"))
        for number in self.numbers_seen(rows):
            labels[standard[number]] = given_labels[number]
            labels |= self.ingredients.get(codes[number], {})
            for key in self.keys[number] - {self.tests.get(standard[number])}:
                written[key].append(codes[number])
        system = None if self.revisions else self.lookback.system
        first_codes: dict[str, str] = {}
        for key in written:  # a test is named after the first of its codes, as the features of its results are
            first_codes.setdefault(self.tests.get(key, key), key)
        return [
            self._feature(key, as_written(code, written[code], system), labels.get(code), summary)
            for key, code in sorted(first_codes.items(), key=lambda pair: pair[1])
            for summary in self.summaries
        ]

    def by_code(self, first: int, last: int) -> sparse.csr_array:
        """Cohort rows by codes: how many records lie in the window."""
        found = self.database.execute(
            f"SELECT cohort_row, number, n FROM {self.table} WHERE cohort_row >= {first} AND cohort_row < {last}"
        ).fetchnumpy()
        entries = (found["n"].astype(np.float32), (found["cohort_row"] - first, found["number"]))
        return sparse.csr_array(entries, shape=(last - first, len(self.codes)))

    def sums(self, features: Sequence[Feature], first: int, last: int) -> sparse.csr_array:
        """Cohort rows by features: how many of this source's records count towards each."""
        return self.by_code(first, last) @ self.membership(features)

    def _feature(self, key: str, code: str, label: str | None, summary: str) -> Feature:
        counts = summary == "count"
        return Feature(
            name=f"{self.counts_for}:{code}{COUNT_SUFFIX * counts}",
            summary="count" if counts else "presence",
            source=self.counts_for,
            key=key,
            label=label,
        )

    def membership(self, features: Sequence[Feature]) -> sparse.csr_array:
        columns_of, pairs = defaultdict(list), []
        for column, feature in enumerate(features):
            if feature.source == self.counts_for and feature.summary in CODE_SUMMARIES:
                columns_of[feature.key].append(column)
            elif feature.summary == "group" and feature.name in self.groups:
                pairs += [(number, column) for number in np.flatnonzero(self.groups[feature.name]).tolist()]
        pairs += [
            (number, column) for number, keys in enumerate(self.keys) for key in keys for column in columns_of[key]
        ]
        ends = np.array(pairs, dtype=np.int32).reshape(-1, 2).T
        return sparse.csr_array((np.ones(len(pairs), np.float32), ends), shape=(len(self.codes), len(features)))
