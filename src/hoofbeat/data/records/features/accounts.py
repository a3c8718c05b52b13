"""What became of each usable record, once the cohort and its features are known."""

import numpy as np

from hoofbeat.cohort import Account
from hoofbeat.data.records.features.code_counts import CodeCounts
from hoofbeat.data.records.features.lookback import IndexTimes
from hoofbeat.data.records.rules import EventRules
from hoofbeat.data.records.sql.database import one_row

_USED = "used"


def account_for_records(index_times: IndexTimes, counts: CodeCounts, rules: EventRules, wanted: np.ndarray) -> Account:
    """A record is used if it dates a diagnosis or an index date, or is in the window with a code that is `wanted`."""
    records, name = index_times.records, counts.name
    source, first = records.sources[name], (rules.index and rules.index.first) or {}
    query = f"SELECT number, coalesce(reason, -1) AS reason, sum(n)::BIGINT AS n FROM {counts.table} GROUP BY ALL"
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
