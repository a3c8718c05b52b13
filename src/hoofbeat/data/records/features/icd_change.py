"""Keeps a change from ICD-9-CM to ICD-10 from splitting a disease's features, or from passing for a signal."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from hoofbeat.data.records.codes.icd import ICD9, ICD10, REVISIONS
from hoofbeat.data.records.features.code_counts import CodeCounts
from hoofbeat.data.records.features.lookback import IndexTimes
from hoofbeat.data.records.rules import EventRules, Feature
from hoofbeat.data.records.sql.database import one_row
from hoofbeat.errors import InputError
from hoofbeat.study.sources import CODE_SUMMARIES, EITHER_ICD, MIXED

_OVERLAP = 0.05
"""The share of each source's records that may lie on the wrong side of the change."""
_TIMES_AS_COMMON = 3
_CHANCE = 0.01


def continued_sources(index_times: IndexTimes, rules: EventRules, development: int) -> dict[str, str]:
    """Pairs a source in ICD-9-CM with the source in ICD-10 that begins where it ends."""
    old, new = (
        [
            name
            for name, one in rules.sources.items()
            if one.system == revision and set(one.features or ()) & set(CODE_SUMMARIES)
        ]
        for revision in REVISIONS
    )

    def quantile(name: str, share: float) -> float:
        view = index_times.records.sources[name].view
        rows = f"{view} JOIN {index_times.table} USING (person) WHERE cohort_row < {development}"
        (time,) = one_row(index_times.records.database, f"SELECT quantile_disc(time, {share}) FROM {rows}")
        return np.nan if time is None else time

    pairs = [(one, two) for one in old for two in new if quantile(one, 1 - _OVERLAP) < quantile(two, _OVERLAP)]
    alike = all(rules.sources[one].levels == rules.sources[two].levels for one, two in pairs)
    if len(pairs) > 1 or not alike:
        one, two = pairs[0]
        raise InputError(
            f"The ICD-9-CM records of {one} end where the ICD-10 records of {two} begin, which would split each "
            "disease's features in two. Make one source of each such pair: list both files under `path`, with "
            "`system: {icd10_from: DATE}`."
        )
    return dict(pairs)


def revisions_seen(counts: CodeCounts, rules: EventRules, development: int) -> tuple[str, ...]:
    if counts.name in (*rules.continued_in, *rules.continued_in.values()):
        return REVISIONS
    if counts.lookback.system not in (EITHER_ICD, MIXED):
        return ()
    seen = set(counts.codes["system"][counts.numbers_seen(development)])
    return tuple(revision for revision in REVISIONS if revision in seen)


def era_markers(sources: Sequence[CodeCounts], features: Sequence[Feature], development: int) -> set[str | None]:
    """The key of each feature that is far commoner under one revision, and so tells when a person was seen.

    `sources` share their features. It compares people whose windows hold only one revision, and never looks at the
    outcome.
    """
    has = (
        sum(
            (counts.sums(features, 0, development) for counts in sources),
            sparse.csr_array((development, len(features))),
        )
        > 0
    )
    uses = {
        revision: sum(
            counts.by_code(0, development) @ (counts.codes["system"] == revision).to_numpy(float) for counts in sources
        )
        > 0
        for revision in REVISIONS
    }
    groups = uses[ICD9] & ~uses[ICD10], uses[ICD10] & ~uses[ICD9]
    (old, new), (people_old, people_new) = (has[group].sum(axis=0) for group in groups), map(np.sum, groups)
    if not people_old or not people_new:
        return set()
    from scipy.stats import hypergeom  # slow to load

    tails = hypergeom(people_old + people_new, people_old, old + new)
    by_chance = 2 * np.minimum(tails.cdf(old), tails.sf(old - 1))  # Fisher's exact test
    shares = np.sort([old / people_old, new / people_new], axis=0)
    marks = (shares[1] > _TIMES_AS_COMMON * shares[0]) & (by_chance < _CHANCE)
    return {feature.key for feature, marked in zip(features, marks, strict=True) if marked}
