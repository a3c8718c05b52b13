"""What became of each usable record, once the cohort and its features are known."""

import numpy as np

from hoofbeat.cohort import Account
from hoofbeat.data.records.features.lookback import IndexTimes
from hoofbeat.data.records.formats.mappings import LeftOut
from hoofbeat.data.records.loading.accounts import first_reason
from hoofbeat.data.records.rules import EventRules
from hoofbeat.data.records.sql.database import one_row, register

_DEFINES, _GIVES_AWAY, _UNWANTED, _WANTED = range(4)


def account_for_records(index_times: IndexTimes, name: str, rules: EventRules, wanted: np.ndarray) -> Account:
    """A record is used if it dates a diagnosis or an index date, or is in the window with a code that is `wanted`."""
    records, source = index_times.records, index_times.records.sources[name]
    defining = [*rules.cases.of.get(name, ()), *((rules.index and rules.index.first) or {}).get(name, ())]
    roles = np.select(
        [records.listed(name, defining), records.case_defining(name, rules), wanted],
        [_DEFINES, _GIVES_AWAY, _WANTED],
        _UNWANTED,
    )
    lookback = rules.sources[name]
    timing = index_times.conditions(lookback) if (roles == _WANTED).any() else {}
    reasons = [
        LeftOut("its code would give the diagnosis away", f"role = {_GIVES_AWAY}"),
        *(LeftOut(reason, f"NOT ({met})") for reason, met in timing.items()),
        LeftOut("no feature is made from its code", f"role = {_UNWANTED}"),
    ]
    codes = register(records.database, source.codes[["code"]].astype("string").assign(role=roles.astype("i1")))
    query = f"""
        SELECT CASE WHEN role != {_DEFINES} THEN {first_reason(reasons)} END, count(*)
        FROM {source.view} JOIN {index_times.table} USING (person) JOIN {codes} USING (code) GROUP BY ALL"""
    counts = dict(records.database.execute(query).fetchall())
    (others,) = one_row(
        records.database, f"SELECT count(*) FROM {source.view} ANTI JOIN {index_times.table} USING (person)"
    )
    left_out = {"its patient is not in the cohort": others} | {
        one.reason: counts.get(at, 0) for at, one in enumerate(reasons)
    }
    return Account(name, int(source.codes["records"].sum()), counts.get(None, 0), left_out, "record")
