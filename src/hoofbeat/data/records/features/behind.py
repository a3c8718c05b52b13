"""The records behind people's features: how many there are, and when the last was."""

import numpy as np
import pandas as pd

from hoofbeat.data.records.features.table import FeatureTable
from hoofbeat.data.records.rules import Feature
from hoofbeat.study.sources import LAB_SUMMARIES


def records_behind(table: FeatureTable, features: list[Feature]) -> dict[tuple[int, str], tuple[int, float]]:
    """By row of the table and feature's name, the records in the window. A pair that has none is absent."""
    found = []
    for counts in table.counts:
        numbers, columns = counts.membership(features).nonzero()
        is_counted = ~counts.case_defining[numbers]
        links = pd.DataFrame({"code": counts.codes["code"].to_numpy()[numbers], "feature": columns})[is_counted]
        found.append(_tally(table, counts.name, links, "*"))
    for labs in table.labs:
        test_of = {rule.name: at for at, rule in enumerate(labs.tests)}
        measured = [
            (at, test_of[str(one.key)])
            for at, one in enumerate(features)
            if one.source == labs.name and one.summary in LAB_SUMMARIES
        ]
        links = pd.DataFrame(measured, columns=["feature", "test"], dtype=int).merge(labs.codes[["code", "test"]])
        found.append(_tally(table, labs.name, links, "value"))
    totals = pd.concat(found).groupby(["cohort_row", "feature"], as_index=False).agg({"n": "sum", "last": "max"})
    return {(row, features[at].name): (n, last) for row, at, n, last in totals.to_numpy(np.int64).tolist()}


def _tally(table: FeatureTable, source: str, links: pd.DataFrame, counted: str) -> pd.DataFrame:
    window = table.index_times.window(source, table.rules.sources[source], links[["code", "feature"]])
    query = f'SELECT cohort_row, feature, count({counted}) AS n, max(time) AS "last" FROM {window} GROUP BY ALL'
    return table.index_times.records.database.execute(f"{query} HAVING n > 0").df()
