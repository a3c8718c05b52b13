"""Applies expectations to tables, and words what fails."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from hoofbeat.cohort import Note
from hoofbeat.data.expectations.engine import Verdict, validate
from hoofbeat.data.expectations.quick_verdicts import quick_verdict
from hoofbeat.data.expectations.suite import BETWEEN, EXISTS, IN_SET, NOT_NULL, Expectation
from hoofbeat.data.problems import Problem, refuse
from hoofbeat.errors import counted
from hoofbeat.workspace import relative

Tables = Mapping[str | None, pd.DataFrame]

_STAND_IN_ROWS = 200


def judge(expectations: list[Expectation], tables: Tables, path: Path, quick: bool) -> list[Note]:
    """Raises for what stops the run, and returns the rest. The tables, one for each site, have the same columns.

    Great Expectations gives every verdict unless `quick`. Then it is loaded only for users' own expectations, and to
    confirm a failure that stops the run.
    """
    columns, source = next(iter(tables.values())).columns, relative(path)
    # A column that is gone fails each of its expectations, and one message is enough.
    drafted = [one for one in expectations if one.is_drafted and (one.type == EXISTS or one.columns[0] in columns)]
    written = [one for one in expectations if not one.is_drafted]
    doubted = drafted if quick else _doubted(drafted, list(tables.values()), source)
    problems: dict[int, Problem] = {}
    notes = []
    for site, table in tables.items():
        verdicts = _verdicts(table[_named(doubted, columns)], doubted, source, quick) + validate(table, written, source)
        for index, (one, verdict) in enumerate(zip(doubted + written, verdicts, strict=True)):
            if not verdict.success and one.stops:
                problems.setdefault(index, _problem(one, verdict, site, path, columns))
            elif not verdict.success:
                notes.append(_note(one, verdict, site, len(table)))
    refuse(list(problems.values()))
    return notes


def _verdicts(table: pd.DataFrame, drafted: list[Expectation], source: str, quick: bool) -> list[Verdict]:
    def known_quickly(one: Expectation) -> Verdict | None:
        verdict = quick_verdict(table, one) if quick else None
        return verdict if verdict and (verdict.success or not one.stops) else None

    known = list(map(known_quickly, drafted))
    asked = iter(validate(table, [one for one, verdict in zip(drafted, known, strict=True) if not verdict], source))
    return [verdict or next(asked) for verdict in known]


def _doubted(drafted: list[Expectation], tables: list[pd.DataFrame], source: str) -> list[Expectation]:
    """Those that may fail at some site.

    Great Expectations takes milliseconds for each expectation and table. So each is first tried once, on the values
    that are likeliest to fail it, and only if those do is it applied to every row of every site.
    """
    passed = {
        id(one)
        for table, tried in _hardest_cases(drafted, tables)
        for one, verdict in zip(tried, validate(table, tried, source, counting=False), strict=True)
        if verdict.success
    }
    if present := [one for one in drafted if one.type == EXISTS]:
        # As one column of names, since Great Expectations would go through thousands of columns one by one.
        at_once = Expectation(IN_SET, {"column": "name", "value_set": tables[0].columns.tolist()})
        names = pd.DataFrame({"name": [one.columns[0] for one in present]})
        if validate(names, [at_once], source, counting=False)[0].success:
            passed.update(map(id, present))
    return [one for one in drafted if id(one) not in passed]


def _hardest_cases(
    drafted: list[Expectation], tables: list[pd.DataFrame]
) -> Iterator[tuple[pd.DataFrame, list[Expectation]]]:
    """Small tables that pass only if every site does: the largest share of gaps, and all extremes and categories."""
    columns = tables[0].columns
    on_gaps = [one for one in drafted if one.type == NOT_NULL]
    names = _named(on_gaps, columns)
    least = np.min([table.count()[names] * _STAND_IN_ROWS // max(len(table), 1) for table in tables], axis=0)
    yield pd.DataFrame(np.where(np.arange(_STAND_IN_ROWS)[:, None] < least, 1.0, np.nan), columns=names), on_gaps

    # A few chosen values cannot show whether a share is met.
    on_values = [one for one in drafted if one.type not in (EXISTS, NOT_NULL) and "mostly" not in one.kwargs]
    ends = {name: _ends([table[name] for table in tables]) for name in _named(on_values, columns)}
    yield pd.DataFrame(ends), on_values


def _ends(pieces: list[pd.Series]) -> pd.Series:
    if pieces[0].dtype.kind == "f":
        return pd.Series([end for piece in pieces for end in (piece.min(), piece.max())])
    return pd.Series(np.concatenate([np.asarray(piece.unique(), dtype=object) for piece in pieces]), dtype=object)


def _named(expectations: list[Expectation], columns: pd.Index) -> pd.Index:
    return columns[columns.isin([name for one in expectations for name in one.columns])]


def _wording(expectation: Expectation) -> str:
    """With its numbers only. A user's list of values or pattern may name patients, and notes go into reports."""
    is_of_ids = "patient" in expectation.columns
    settings = [f"{key} {value}" for key, value in expectation.kwargs.items() if isinstance(value, int | float)]
    return f"{expectation.type} ({', '.join(settings)})" if settings and not is_of_ids else expectation.type


def _problem(one: Expectation, verdict: Verdict, site: str | None, path: Path, columns: pd.Index) -> Problem:
    column = next(iter(one.columns), None)
    where = relative(path)
    if absent := [name for name in one.columns if name not in columns]:
        fix = f"If that is meant, remove its expectations from {where}, or delete that file to have it drafted anew."
        return Problem(f"{path.name} expects this variable, but the study has none of that name.", fix, None, absent[0])
    if not verdict.applies:
        return Problem(f"{_wording(one)} cannot be applied to such values.", f"Correct it in {where}.", site, column)
    how = counted(verdict.unexpected, "row fails", "rows fail") if verdict.unexpected else "it fails"
    fix = f"Correct the data, or change the expectation in {where}."
    return Problem(f"{how} {_wording(one)}.", fix, site, column)


def _note(one: Expectation, verdict: Verdict, site: str | None, rows: int) -> Note:
    kwargs = one.kwargs
    if not one.is_drafted:
        text = f"Fails {_wording(one)}."
    elif "otherwise" in one.meta:  # it has its own words, and was judged on a sample, whose count would mislead
        return Note(str(one.meta["otherwise"]), "warning", site, one.columns[0])
    elif one.type == NOT_NULL:
        text = (
            "Missing in every row."
            if verdict.unexpected == rows
            else "Missing more often than at any development site."
        )
    elif one.type == IN_SET:
        text = "A category that development has rarely or never."
    elif one.type == BETWEEN:
        bounds = " to ".join(f"{kwargs[key]:,g}" for key in ("min_value", "max_value") if key in kwargs)
        text = f"Outside the expected range, {bounds}."
    else:
        text = "There is no such variable."
    return Note(text, "warning", site, next(iter(one.columns), None), verdict.unexpected)
