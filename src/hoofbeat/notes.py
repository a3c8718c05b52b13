"""Puts like notes together, so that one cause gives one message however many columns and sites it touches."""

import re
from collections.abc import Iterable

from hoofbeat.cohort import Note
from hoofbeat.errors import counted

_PARTICULARS = re.compile(r" \((?:[^()]|\([^()]*\))*\)| in every usual unit|(?<=range), .*(?=\.$)")
_MOST_NAMED = 12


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
    text = _PARTICULARS.sub("", note.text) if note.variable else note.text
    return re.sub(rf'(?<=[{{\[])"?{re.escape(note.variable)}"?(?=[:\]])', "NAME", text) if note.variable else text


def _merged(cause: str, notes: list[Note]) -> Note:
    first = notes[0]
    by_variable: dict[str | None, list[Note]] = {}
    for note in notes:
        by_variable.setdefault(note.variable, []).append(note)
    site = first.site if all(note.site == first.site for note in notes) else None
    if len(by_variable) == 1:
        text = first.text if all(note.text == first.text for note in notes) else cause
        parts = [f"{note.site or ''}{_figures([note], False)}".strip() for note in notes]
        return Note(f"{text} At {_listed(parts)}.", first.level, variable=first.variable)
    parts = [f"{name or 'others'}{_figures(found, site is None)}" for name, found in by_variable.items()]
    return Note(f"{cause} In {_listed(parts)}.", first.level, site)


def _figures(notes: list[Note], name_sites: bool) -> str:
    count = sum(note.count or 0 for note in notes)
    sites = list(dict.fromkeys(filter(None, (note.site for note in notes))))
    rows = notes[0].where if len(notes) == 1 and notes[0].where and count <= 2 else counted(count, "row") * bool(count)
    where = f"at {' and '.join(sites) if len(sites) <= 2 else counted(len(sites), 'site')}" * (
        name_sites and bool(sites)
    )
    return f" ({figures})" if (figures := f"{rows} {where}".strip()) else ""


def _listed(parts: list[str]) -> str:
    return ", ".join(parts[:_MOST_NAMED]) + (
        f" and {len(parts) - _MOST_NAMED:,} more" if len(parts) > _MOST_NAMED else ""
    )
