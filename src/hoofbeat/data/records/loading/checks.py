"""Checks on whole sources: that code lists find something, and that the records reach far enough."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from hoofbeat.cohort import Note
from hoofbeat.data import problems
from hoofbeat.data.records.codes import listed, resembling, standard
from hoofbeat.data.records.loading.records import Records
from hoofbeat.data.records.sql.database import DAY, one_row
from hoofbeat.errors import InputError, counted

_STALE = 31 * DAY


def check_code_lists(records: Records) -> list[Note]:
    """A code that no record has is often a slip, such as 584 for 584*."""
    study, rules = records.study, records.rules
    _refuse_packed_codes(records)
    written = {"cases.of": (study.data.cases.of, rules.cases.of)}
    written |= {f"groups.{name}": (lists, rules.groups[name]) for name, lists in study.data.groups.items()}
    if study.data.index and study.data.index.first and rules.index and rules.index.first:
        written["index.first"] = (study.data.index.first, rules.index.first)
    for name, source in study.data.events.items():
        if source.codes:
            written[f"events.{name}.codes"] = ({name: source.codes}, {name: rules.sources[name].codes or ()})
    warnings = [
        warning
        for key, (lists, complete) in written.items()
        for name, entries in lists.items()
        if (warning := _near_miss(records, key, name, entries) or _absent(records, key, name, entries, complete[name]))
    ]
    if np.isnan(records.people.diagnosed).all():
        sources = counted(study.data.cases.at_least, "source")
        raise InputError(" ".join([f"No one has a code of `cases.of` in {sources}, so there are no cases.", *warnings]))
    return [Note(warning, "warning") for warning in (*warnings, *_case_codes_elsewhere(records))]


def check_coverage(records: Records, as_of: float) -> list[Note]:
    """A window that reaches past the end of the data makes everyone look healthier than in training."""
    notes = []
    for name, lookback in records.rules.sources.items():
        if lookback.window and as_of - lookback.gap.total_seconds() - _last_time(records, name) > _STALE:
            text = f"The records of {name} end over a month before the date, so its window is partly or wholly empty."
            notes.append(Note(f"{text} Risks are then too low: use an earlier date, or newer files.", "warning"))
    return notes


def check_rows(records: Records, rows: pd.DataFrame) -> list[Note]:
    """Sites that ended up with nobody, and horizons that the records do not reach."""
    study, present = records.study, set(rows["site"].unique())
    empty = [site for site in (*study.external, *study.gate.sites) if site not in present]
    notes = [Note("No one from this site is in the cohort, so it is not evaluated.", "warning", site) for site in empty]
    if study.data.index and study.data.horizon and not study.data.elapsed:
        last = np.fmax.reduce([_last_time(records, name) for name in records.rules.cases.of])
        unknown = ~rows["outcome"] & (rows["time"] + study.data.horizon.total_seconds() - last > _STALE)
        if count := int(unknown.sum()):
            text = "The sources that define a case end before the horizon of people who count as not diagnosed."
            notes.append(Note(f"{text} Risks are too low if that is where the data stops.", "warning", count=count))
    return notes


def _last_time(records: Records, name: str) -> float:
    (last,) = one_row(records.database, f"SELECT max(time) FROM {records.sources[name].view}")
    return np.nan if last is None else last


def _refuse_packed_codes(records: Records) -> None:
    """A case-defining code inside a cell such as 401.9;253.0 would make no case, and would stay among the features."""
    for name, entries in records.rules.cases.of.items():
        if system := records.rules.sources[name].system:
            cells = records.sources[name].codes["code"][~records.listed(name, entries)]
            split = (re.findall(r"[\w.]+", cell) for cell in cells)
            inside = [standard(code, system) for codes in split if len(codes) > 1 for code in codes]
            if any(listed(inside, entries, system)):
                raise InputError(
                    f"{name} has cells that hold several codes, among them one of `cases.of`. Give each code its own "
                    "row, or its own column and list the columns under `code`."
                )


def _near_miss(records: Records, key: str, name: str, entries: tuple[str, ...]) -> str | None:
    missed = records.sources[name].codes["standard"][~records.listed(name, entries)].tolist()
    if not any(resembling(missed, entries)):
        return None
    return (
        f"Some codes of {name} differ from those in `{key}` only by a dot or letter case, and do not count. If they "
        "should, give the source its `system`. That of ICD-9-CM procedures, such as 87.03, is icd9proc."
    )


def _case_codes_elsewhere(records: Records) -> Iterator[str]:
    """Where a `system` is not stated, a code that two sources share may or may not mean the same in both."""
    rules = records.rules
    for name, lookback in rules.sources.items():
        kept = records.sources[name].codes["standard"][~records.case_defining(name, rules)].tolist()
        for source, entries in rules.cases.of.items():
            unsure = source != name and lookback.features and not (lookback.system and rules.sources[source].system)
            if unsure and any(resembling(kept, set(entries) - {"*"})):
                yield (
                    f"{name} has codes like those that define a case in {source}, and they become features. If they "
                    "mean the same, that gives the diagnosis away: give both sources their `system`."
                )


def _absent(records: Records, key: str, name: str, entries: tuple[str, ...], complete: tuple[str, ...]) -> str | None:
    system = records.rules.sources[name].system
    if len(complete) > len(set(entries)) and records.listed(name, complete).any():
        return None  # a concept can be found through its descendants alone
    if not (absent := [entry for entry in entries if not records.listed(name, [entry]).any()]):
        return None
    stems = [entry for entry in absent if system != "omop" and records.listed(name, [f"{entry}*"]).any()]
    hint = f" Longer codes begin with {stems[0]}: to include them, write {stems[0]}*." if stems else ""
    return f"No record of {name} has {problems.listed(absent)}, listed in `{key}`.{hint}"
