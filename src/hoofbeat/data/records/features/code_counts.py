"""Presence, counts and groups of one source's codes, as sparse columns."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from hoofbeat.data.records.codes import roll_up, spelling
from hoofbeat.data.records.features.lookback import IndexTimes
from hoofbeat.data.records.rules import EventRules, Feature
from hoofbeat.data.records.sql.database import new_name
from hoofbeat.study.sources import CODE_SUMMARIES
from hoofbeat.validation.matched.meta_score import COUNT_SUFFIX


class CodeCounts:
    """Counts each code as it is written. Levels and groups are sums of those counts, so one pass serves them all."""

    def __init__(self, index_times: IndexTimes, name: str, rules: EventRules) -> None:
        """With no features in `rules` yet, it counts every code that could become one."""
        records, self.name, self.lookback = index_times.records, name, rules.sources[name]
        self.database, self.codes = records.database, records.sources[name].codes
        self.standard = self.codes["standard"].tolist()
        allowed = records.listed(name, self.lookback.codes or "*")
        self.keys = [
            roll_up(code, self.lookback) if ok else set() for code, ok in zip(self.standard, allowed, strict=True)
        ]
        self.groups = {
            group: records.listed(name, lists[name]) for group, lists in rules.groups.items() if name in lists
        }
        self.summaries = [summary for summary in CODE_SUMMARIES if summary in (self.lookback.features or ())]

        needed = np.logical_or.reduce([allowed & bool(self.summaries), *self.groups.values()])
        if rules.features is not None:
            needed = np.diff(self._membership(rules.features).indptr) > 0
        chosen = np.flatnonzero(needed & ~records.case_defining(name, rules))
        window = index_times.window(
            name, self.lookback, pd.DataFrame({"code": self.codes["code"][chosen], "number": chosen.astype("i4")})
        )
        self.table = new_name("counts")
        self.database.execute(
            f"CREATE TABLE {self.table} AS SELECT cohort_row, number, count(*)::INTEGER AS n "
            f"FROM {window} GROUP BY ALL ORDER BY cohort_row"
        )

    def find_features(self, rows: int) -> list[Feature]:
        """Those that any of the first `rows` of the cohort has."""
        query = f"SELECT DISTINCT number FROM {self.table} WHERE cohort_row < {rows} ORDER BY number"
        written, labels = defaultdict(list), {}
        codes, given_labels = self.codes["code"].tolist(), self.codes["label"].tolist()
        for (number,) in self.database.execute(query).fetchall():
            labels[self.standard[number]] = given_labels[number]
            for key in self.keys[number]:
                written[key].append(codes[number])
        return [
            self._feature(key, spelling(key, written[key], self.lookback.system), labels.get(key), summary)
            for key in sorted(written)
            for summary in self.summaries
        ]

    def sums(self, features: Sequence[Feature], first: int, last: int) -> sparse.csr_array:
        """Cohort rows by features: how many of this source's records count towards each."""
        found = self.database.execute(
            f"FROM {self.table} WHERE cohort_row >= {first} AND cohort_row < {last}"
        ).fetchnumpy()
        entries = (found["n"].astype(np.float32), (found["cohort_row"] - first, found["number"]))
        return sparse.csr_array(entries, shape=(last - first, len(self.codes))) @ self._membership(features)

    def _feature(self, key: str, code: str, label: str | None, summary: str) -> Feature:
        counts = summary == "count"
        return Feature(
            name=f"{self.name}:{code}{COUNT_SUFFIX * counts}",
            summary="count" if counts else "presence",
            source=self.name,
            key=key,
            label=label,
        )

    def _membership(self, features: Sequence[Feature]) -> sparse.csr_array:
        columns_of, pairs = defaultdict(list), []
        for column, feature in enumerate(features):
            if feature.source == self.name and feature.summary in CODE_SUMMARIES:
                columns_of[feature.key].append(column)
            elif feature.summary == "group" and feature.name in self.groups:
                pairs += [(number, column) for number in np.flatnonzero(self.groups[feature.name]).tolist()]
        pairs += [
            (number, column) for number, keys in enumerate(self.keys) for key in keys for column in columns_of[key]
        ]
        ends = np.array(pairs, dtype=np.int32).reshape(-1, 2).T
        return sparse.csr_array((np.ones(len(pairs), np.float32), ends), shape=(len(self.codes), len(features)))
