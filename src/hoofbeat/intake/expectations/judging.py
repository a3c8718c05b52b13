"""Applies expectations to tables, and words what fails."""

import json
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from hoofbeat.cohort import Note
from hoofbeat.errors import counted
from hoofbeat.intake.expectations.engine import Verdict, validate
from hoofbeat.intake.expectations.suite import BETWEEN, EXISTS, IN_SET, NOT_NULL, Expectation
from hoofbeat.intake.number_column import outside
from hoofbeat.intake.problems import Problem
from hoofbeat.workspace import relative


def judge(
    expectations: list[Expectation], tables: Mapping[str | None, pd.DataFrame], path: Path
) -> tuple[list[Problem], list[Note]]:
    problems: dict[int, Problem] = {}
    notes = []
    for site, table in tables.items():
        columns = dict(table.items())
        doubtful = {index: one for index, one in enumerate(expectations) if not plainly_holds(one, columns)}
        # A column that is gone fails each of its expectations, and one message is enough.
        doubtful = {
            i: one
            for i, one in doubtful.items()
            if one.type == EXISTS or not one.is_drafted or one.columns[0] in columns
        }
        if not doubtful:
            continue
        named = {name for one in doubtful.values() for name in one.columns}
        needs_all = any(not one.is_drafted for one in doubtful.values())
        part = table if needs_all else table[[name for name in table.columns if name in named]]
        for (index, one), verdict in zip(
            doubtful.items(), validate(part, list(doubtful.values()), relative(path)), strict=True
        ):
            if not verdict.success and one.stops:
                problems.setdefault(index, _problem(one, verdict, site, path, columns))
            elif not verdict.success:
                notes.append(_note(one, verdict, site, len(table)))
    return list(problems.values()), notes


def plainly_holds(expectation: Expectation, columns: Mapping[str, pd.Series]) -> bool:
    """Spares Great Expectations the drafted expectations that clearly pass: it takes 5 ms for each, on any table."""
    kwargs = expectation.kwargs
    if not expectation.is_drafted or (column := columns.get(kwargs["column"])) is None:
        return False
    if expectation.type == NOT_NULL:
        return bool(column.count() >= kwargs["mostly"] * len(column) + 1e-9)
    if expectation.type == IN_SET:
        return bool(column.isin(kwargs["value_set"]).sum() >= kwargs.get("mostly", 1) * column.count())
    if expectation.type == BETWEEN:
        limits = (kwargs.get("min_value"), kwargs.get("max_value"))
        return column.dtype.kind == "f" and not outside(column.to_numpy(), limits).any()
    return expectation.type == EXISTS


def _wording(expectation: Expectation) -> str:
    settings = {key: value for key, value in expectation.kwargs.items() if key != "column"}
    text = ", ".join(f"{key} {json.dumps(value, ensure_ascii=False)}" for key, value in settings.items())
    return f"{expectation.type} ({text[:150]})" if text else expectation.type


def _problem(
    one: Expectation, verdict: Verdict, site: str | None, path: Path, columns: Mapping[str, pd.Series]
) -> Problem:
    column = next(iter(one.columns), None)
    where = relative(path)
    if absent := [name for name in one.columns if name not in columns]:
        fix = f"If that is meant, remove its expectations from {where}, or delete that file to have it drafted anew."
        return Problem(f"{path.name} expects this variable, but the study has none of that name.", fix, None, absent[0])
    if not verdict.applies:
        return Problem(f"{_wording(one)} cannot be applied to such values.", f"Correct it in {where}.", site, column)
    how = f"{counted(verdict.unexpected, 'row fails', 'rows fail')}" if verdict.unexpected else "it fails"
    fix = f"Correct the data, or change the expectation in {where}."
    return Problem(f"{how} {_wording(one)}.", fix, site, column)


def _note(one: Expectation, verdict: Verdict, site: str | None, rows: int) -> Note:
    kwargs = one.kwargs
    if not one.is_drafted:
        text = f"Fails {_wording(one)}."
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
