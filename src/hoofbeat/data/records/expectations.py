"""The study's Great Expectations suite, applied to the people, each source and the features.

An expectation's column is SOURCE.date, .code, .value or .unit, people.sex, .site, .birth or .death, or a feature.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from hoofbeat.cohort import Cohort, Note
from hoofbeat.data.expectations.judging import judge
from hoofbeat.data.expectations.suite import (
    MATCHES,
    NOT_NULL,
    Expectation,
    checksum,
    new_suite,
    parse_suite,
    read_suite,
    save_draft,
)
from hoofbeat.data.records.codes.spelling import SHAPES
from hoofbeat.data.records.loading.records import Records
from hoofbeat.data.records.sql.database import one_row

SAMPLE = 100_000
_PEOPLE = "people"
_MOSTLY = 0.95
_ABOUT = (
    "Drafted by Hoofbeat, and never overwritten. A column is SOURCE.date, .code, .value or .unit, people.sex, .site, "
    ".birth or .death, or a feature's name. An expectation stops a run if it is critical, or if you added or edited it."
)


def check_against_suite(records: Records, cohort: Cohort, path: Path, quick: bool) -> list[Note]:
    """If there is no suite, one is drafted, and saved once the data has passed."""
    draft = None if path.exists() else new_suite(path.stem, _ABOUT, list(_draft(records)))
    by_table = defaultdict(list)
    for one in read_suite(path) if draft is None else parse_suite(draft, path):
        name = one.columns[0].rpartition(".")[0] if one.columns else ""
        source = records.rules.sources.get(name)
        if source or name == _PEOPLE:
            if not one.is_drafted or one.meta.get("system") in (None, source and source.system):
                by_table[name].append(one)
        elif not one.is_drafted:
            by_table[""].append(one)

    notes = []
    for name, expectations in by_table.items():
        has_written = not all(one.is_drafted for one in expectations)
        table = _source_table(records, name, has_written) if name else _feature_table(cohort, expectations)
        notes += judge(expectations, {None: table}, path, quick)
    if draft:
        save_draft(draft, path)
    return notes


def _draft(records: Records) -> Iterator[dict[str, Any]]:
    """From the study file alone, so it holds nothing about a patient."""

    def entry(kind: str, column: str, otherwise: str, system: str | None = None, **settings: Any) -> dict[str, Any]:
        kwargs = {"column": column, "mostly": _MOSTLY, **settings}
        meta = {"drafted": checksum(kind, kwargs), "otherwise": f"Over {1 - _MOSTLY:.0%} {otherwise}."}
        return {
            "type": kind,
            "kwargs": kwargs,
            "severity": "warning",
            "meta": meta | ({"system": system} if system else {}),
        }

    for column in ("sex", "birth"):
        if one_row(records.database, f"SELECT count({column}) FROM people")[0]:
            yield entry(NOT_NULL, f"{_PEOPLE}.{column}", "of the people have none")
    for name, source in records.rules.sources.items():
        if source.system in SHAPES:
            warning = f"of the codes do not look like {source.system} codes. Check `system`, and for lost zeros"
            yield entry(MATCHES, f"{name}.code", warning, source.system, regex=SHAPES[source.system])
        else:
            warning = "of the codes look like numbers that a spreadsheet has shortened, such as 1.23E+11"
            yield entry(MATCHES, f"{name}.code", warning, regex=r"^(?!\d[.,]\d+E\+\d+$)")


def _source_table(records: Records, name: str, with_extremes: bool) -> pd.DataFrame:
    """All rows or, of a large source, an even sample. That can also get each code and unit, and the extreme dates."""
    clock = "{} / 3600" if records.study.data.elapsed else "make_timestamp({} * 1000000)::DATE"
    if name == _PEOPLE:
        relation, number, kinds, ranges = "people", "person", ["sex", "site"], ["birth", "death"]
        columns = f"sex, site, {clock.format('birth')} AS birth, {clock.format('death')} AS death"
    else:
        relation, number, kinds, ranges = records.sources[name].view, '"row"', ["code", "unit"], ["time"]
        columns = f"{clock.format('time')} AS date, code, TRY_CAST(value AS DOUBLE) AS value, unit"
        ranges += ["TRY_CAST(value AS DOUBLE)"]
    step = one_row(records.database, f"SELECT count(*) FROM {relation}")[0] // SAMPLE + 1
    wanted = [f"hash({number}) % {step} = 0"]
    if with_extremes and step > 1:
        examples = [f"SELECT min({number}) FROM {relation} GROUP BY {', '.join(kinds)}"]
        examples += [
            f"SELECT {pick}({number}, {value}) FROM {relation}" for value in ranges for pick in ("arg_min", "arg_max")
        ]
        wanted.append(f"{number} IN ({' UNION '.join(examples)})")
    table = records.database.execute(f"SELECT {columns} FROM {relation} WHERE {' OR '.join(wanted)}").df(
        date_as_object=True
    )
    if name == _PEOPLE:
        for column, labels in (("sex", records.people.sex.categories), ("site", records.people.site.categories)):
            table[column] = pd.Categorical.from_codes(table[column].fillna(-1).astype(int), labels)
    return table.add_prefix(f"{name}.")


def _feature_table(cohort: Cohort, expectations: list[Expectation]) -> pd.DataFrame:
    named = {name for one in expectations for name in one.columns}
    features = cohort.features.to_frame([name for name in cohort.features.names if name in named])
    return pd.concat([cohort.rows[["patient", "site", "outcome"]], features], axis=1)
