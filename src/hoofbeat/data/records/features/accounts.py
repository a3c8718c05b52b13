"""What became of each usable record, once the cohort and its features are known."""

import numpy as np

from hoofbeat.cohort import Account
from hoofbeat.data.records.features.code_counts import CodeCounts
from hoofbeat.data.records.features.lookback import IndexTimes
from hoofbeat.data.records.loading.accounts import first_reason
from hoofbeat.data.records.rules import EventRules
from hoofbeat.data.records.sql.database import one_row, register

_USED = "used"


def account_for_records(index_times: IndexTimes, counts: CodeCounts, rules: EventRules, wanted: np.ndarray) -> Account:
    """A record is used if it dates a diagnosis or an index date, or is in the window with a code that is `wanted`."""
    records, name = index_times.records, counts.name
    source, first = records.sources[name], (rules.index and rules.index.first) or {}
    counted = f"SELECT number, reason, n FROM {counts.table}"
    if np.bincount(index_times.persons).max() > 1:
        counted += f" UNION ALL {_counted_twice(index_times, counts)}"
    query = f"SELECT number, coalesce(reason, -1) AS reason, sum(n)::BIGINT AS n FROM ({counted}) GROUP BY ALL"
    found = records.database.execute(query).fetchnumpy()
    numbers = found["number"]
    fates = {
        _USED: (records.listed(name, rules.cases.of.get(name, ())) | records.listed(name, first.get(name, ())))[
            numbers
        ],
        "its code would give the diagnosis away": counts.case_defining[numbers],
        **{one.reason: (found["reason"] == at) & wanted.any() for at, one in enumerate(counts.outside)},
        "no feature is made from its code": ~wanted[numbers],
    }
    fate = np.select(list(fates.values()), list(fates), _USED)
    others = f"SELECT count(*) FROM {source.view} ANTI JOIN {index_times.table} USING (person)"
    totals = {"its patient is not in the cohort": one_row(records.database, others)[0]}
    totals |= {reason: int(found["n"][fate == reason].sum()) for reason in fates}
    return Account(name, int(source.codes["records"].sum()), totals.pop(_USED), totals, "record")


def _counted_twice(index_times: IndexTimes, counts: CodeCounts) -> str:
    """SQL that takes one count from each record of a control who later is a case. One that either row uses is used."""
    records, reason = index_times.records, first_reason(counts.outside)
    codes = register(records.database, counts.codes[["code"]].astype("string").assign(number=range(len(counts.codes))))
    twice = f"""SELECT person, min(index_time) AS index_time, max(index_time) AS later
        FROM {index_times.table} GROUP BY person HAVING count(*) > 1"""
    as_control = f"""SELECT * REPLACE (later AS index_time), {reason} AS earlier_reason
        FROM {records.sources[counts.name].view} JOIN ({twice}) USING (person)"""
    return f"SELECT number, coalesce(earlier_reason, {reason}), -1 FROM ({as_control}) JOIN {codes} USING (code)"
