"""Reads a new file by a model's rules. The study says only how each site writes its files."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from hoofbeat.data.extracts.files import site_key
from hoofbeat.data.harmonising import Harmonised, harmonise
from hoofbeat.data.harmonising.findings import listed_rows
from hoofbeat.data.harmonising.rules import Rules
from hoofbeat.data.problems import listed
from hoofbeat.data.reading import read_table
from hoofbeat.errors import InputError, suggest
from hoofbeat.study.extracts import Extract
from hoofbeat.study.schema import ExtractsStudy

_FILE_FORMAT = ("sheet", "header_row", "encoding")
_SITE_HABITS = ("header", "rename", "units", "recode", "decimal", "dates")
_NOT_FOR_READING = {"site", "site_column", "rename", "units", "recode", "dates"}
_FEWEST_UNUSABLE = 5
_FIX_FOR_WORDS = "If they stand for numbers, translate them with `recode` in the site's extract, and pass its --site."
_FIX_FOR_UNITS = "If they are in another unit, put it in the header or pass the --site that declares it."


def read_new_file(study: ExtractsStudy, rules: Rules, path: Path, site: str | None) -> tuple[Harmonised, Extract]:
    """The file as its site writes. If that is unknown, the ways of all sites that fit the file must agree."""
    extracts, tables = study.data.extracts, {}

    def read(extract: Extract) -> Harmonised:
        if (key := extract.model_dump_json(exclude=_NOT_FOR_READING)) not in tables:
            tables[key] = read_table(path, extract)
        return harmonise(tables[key], rules, extract)

    known = [one for one in extracts if one.path.resolve() == path.resolve()] if site is None else _of_site(study, site)
    if known:
        first = min(known, key=lambda one: one.path.resolve() != path.resolve())
        extract = _for_file(first, path, site if first.site_column else first.site_name)
        return read(extract), extract

    habits = {key: getattr(extracts[0], key) for key in _SITE_HABITS}
    shared = {key: habit for key, habit in habits.items() if all(getattr(one, key) == habit for one in extracts)}
    ways = {_way(one): one for one in reversed(extracts)}
    readings = []
    for own in reversed(ways.values()):
        try:
            readings.append((read(extract := _for_file(own, path, site)), extract, own.site_name))
        except InputError:  # so the file is not written as that site's are
            continue
    plain = Extract(path=path, site=site, **shared)
    if not readings or min(len(table.absent) for table, _, _ in readings):
        try:
            readings.append((read(plain), plain, ""))
        except InputError:
            if not readings:
                raise
    best = min(_misfit(table, extract) for table, extract, _ in readings)
    (table, extract, name), *others = [reading for reading in readings if _misfit(*reading[:2]) == best]
    for other, _, other_name in others:
        if other_name and (differing := _differing(table, other)):
            raise InputError(
                f"The sites {name} and {other_name} write {listed(differing)} differently, and {path.name} does not"
                f" say which it is like. Pass --site {name}, or the site whose files it is written like."
            )
    return table, extract


def refuse_unusable_columns(table: Harmonised, limit: float, allowed: Collection[str] = ()) -> None:
    """A few unusable values are slips, and get a note. Many mean that the rest of the column is misread too."""
    for name, column in table.numbers.items():
        findings = table.unusable(name)
        unusable = sum(len(finding.positions) for finding in findings)
        given = unusable + np.count_nonzero(~np.isnan(column.values))
        if name not in allowed and unusable >= _FEWEST_UNUSABLE and unusable > limit * given:
            commonest = max(findings, key=lambda finding: len(finding.positions))
            raise InputError(
                f"{table.columns.source}, {name}: {unusable:,} of {given:,} values cannot be used: "
                f"{commonest.cause}. "
                f"See {listed_rows(table.row_numbers[commonest.positions])}. "
                f"{_FIX_FOR_WORDS if commonest.kind in ('unreadable', 'ungraded') else _FIX_FOR_UNITS} "
                f"`max_unusable: 1` (from Python, `differ=[{name!r}]`) scores such rows without them."
            )


def _of_site(study: ExtractsStudy, site: str) -> list[Extract]:
    """None for a new hospital, where the study's sites leave no doubt about units and codes."""
    named = [extract for extract in study.data.extracts if not extract.site_column]
    found = [extract for extract in named if site_key(extract.site_name) == site_key(site)]
    found = found or [extract for extract in study.data.extracts if extract.site_column]
    if not found and any(extract.units or extract.recode for extract in named):
        names = [extract.site_name for extract in named]
        raise InputError(
            f"The study has no site {site!r}, so its units are unknown.{suggest(site, names)} The sites are "
            f"{listed(names)}. Pass the one whose files it is written like, or add its extract."
        )
    return found


def _way(extract: Extract) -> str:
    return extract.model_dump_json(exclude={"path", "site", "database", "query"})


def _for_file(extract: Extract, path: Path, site: str | None) -> Extract:
    changes: dict[str, object] = {"path": path, "site": site, "database": None, "table": None, "query": None}
    if extract.path.suffix.lower() != path.suffix.lower():
        changes |= dict.fromkeys(_FILE_FORMAT)
    return extract.model_copy(update=changes)


def _misfit(table: Harmonised, extract: Extract) -> tuple[int, bool]:
    """A file says which site it is like by having that site's names for the inputs, or its column of sites."""
    return len(table.absent), not (extract.site_column and table.columns.find(extract.site_column))


def _differing(one: Harmonised, other: Harmonised) -> list[str]:
    ours, theirs = (table.features.dense.assign(**{"the outcome": table.outcome}) for table in (one, other))
    return [name for name in ours if not ours[name].astype(object).equals(theirs[name].astype(object))]
