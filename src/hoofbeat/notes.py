"""Puts like notes together, so that one cause gives one message however many columns and sites it touches."""

import re
from collections.abc import Iterable

from hoofbeat.cohort import Note
from hoofbeat.data.problems import listed
from hoofbeat.errors import counted

_PARTICULARS = re.compile(r" \((?:[^()]|\([^()]*\))*\)| in every usual unit|(?<=range), .*(?=\.$)")


def grouped(notes: Iterable[Note]) -> list[Note]:
    """In the order of each group's first note. A group's text gives counts, so it is for the user's eyes only."""
    groups: dict[tuple[str, str], list[Note]] = {}
    for note in notes:
        groups.setdefault((note.level, _cause(note)), []).append(note)
    return [
        first if not others else _merged(cause, [first, *others]) for (_, cause), (first, *others) in groups.items()
    ]


def _cause(note: Note) -> str:
    """The text without its limits, its figures and the variable's own name."""
    if not note.variable:
        return note.text
    text = _PARTICULARS.sub("", note.text)
    return re.sub(rf'(?<=[{{\[])"?{re.escape(note.variable)}"?(?=[:\]])', "NAME", text)


def _merged(cause: str, notes: list[Note]) -> Note:
    first = notes[0]
    by_variable: dict[str | None, list[Note]] = {}
    for note in notes:
        by_variable.setdefault(note.variable, []).append(note)
    site = first.site if all(note.site == first.site for note in notes) else None
    if len(by_variable) == 1:
        text = first.text if all(note.text == first.text for note in notes) else cause
        parts = [f"{note.site or ''}{_figures([note], False)}".strip() for note in notes]
        return Note(f"{text} At {listed(parts)}.", first.level, variable=first.variable)
    parts = [f"{name or 'others'}{_figures(found, site is None)}" for name, found in by_variable.items()]
    return Note(f"{cause} In {listed(parts)}.", first.level, site)


def _figures(notes: list[Note], name_sites: bool) -> str:
    """Such as " (12 rows at north)". One or two rows are given by their numbers."""
    count = sum(note.count or 0 for note in notes)
    sites = list(dict.fromkeys(note.site for note in notes if note.site))
    parts = []
    if len(notes) == 1 and notes[0].where and count <= 2:
        parts.append(notes[0].where)
    elif count:
        parts.append(counted(count, "row"))
    if name_sites and sites:
        parts.append(f"at {' and '.join(sites) if len(sites) <= 2 else counted(len(sites), 'site')}")
    return f" ({' '.join(parts)})" if parts else ""
