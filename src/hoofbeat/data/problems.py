"""What stops a run. All problems go into one message, each with the line of the study file that settles it."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from hoofbeat.errors import InputError, counted

if TYPE_CHECKING:
    from hoofbeat.cohort import Note

_MOST_SHOWN = 15


class NeedsSetting(InputError):
    """A file can be read in more than one way, and a key of its extract must say which."""


@dataclass(frozen=True)
class Problem:
    cause: str
    fix: str
    site: str | None = None
    column: str | None = None
    can_ignore: bool = False
    """Whether leaving the column out is the usual answer."""
    setting: str | None = None
    """What the column's entry under `variables` most likely needs, such as `missing: [999]`."""

    def __str__(self) -> str:
        where = ", ".join(filter(None, [self.site and f"site {self.site}", self.column and f"column {self.column!r}"]))
        return f"{where[:1].upper()}{where[1:]}{': ' * bool(where)}{self.cause}\n  {self.fix}"


def refuse(problems: Sequence[Problem], ignored: Sequence[str] = ()) -> None:
    """`ignored` is the study's present list, so that the line shown can replace it."""
    if not problems:
        return
    alike: dict[object, list[Problem]] = {}
    for problem in problems:
        alike.setdefault((problem.column, problem.fix) if problem.site else problem, []).append(problem)
    lines = [f"The data has {counted(len(alike), 'problem')}."] if len(alike) > 1 else []
    for first, *others in list(alike.values())[:_MOST_SHOWN]:
        sites = list(dict.fromkeys(other.site for other in others if other.site and other.site != first.site))
        lines.append(str(first) + f" The same goes for {listed(sites)}." * bool(sites))
    if len(alike) > _MOST_SHOWN:
        lines.append(f"And {len(alike) - _MOST_SHOWN} more.")
    unwanted = dict.fromkeys(problem.column for problem in problems if problem.can_ignore and problem.column)
    if len(unwanted) + len(ignored) > 1 and unwanted:
        lines.append(f"To leave out all such columns: `ignore: {yaml_list([*ignored, *unwanted])}`")
    settings = {problem.column: problem.setting for problem in problems if problem.column and problem.setting}
    if len(settings) > 1:
        entries = ", ".join(f"{yaml_text(name)}: {{{setting}}}" for name, setting in settings.items())
        lines.append(f"For all such columns at once: `variables: {{{entries}}}`")
    raise InputError("\n".join(lines))


def yaml_text(text: str) -> str:
    """
    >>> print(yaml_text("mg/dL"), yaml_text("BASO#"), yaml_text("Unnamed: 0"))
    mg/dL "BASO#" "Unnamed: 0"
    """
    is_plain = re.fullmatch(r"[\w/.][\w ./^+-]*(?<! )", text) and text != "null"
    return text if is_plain else json.dumps(text, ensure_ascii=False)


def yaml_list(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(yaml_text, texts))}]"


def variable_line(name: str, setting: str) -> str:
    return f"`variables: {{{yaml_text(name)}: {{{setting}}}}}`"


def keep_line(name: str) -> str:
    return variable_line(name, "keep: true")


def units_line(name: str, unit: str) -> str:
    return f"`units: {{{yaml_text(name)}: {yaml_text(unit)}}}`"


def ignore_line(name: str) -> str:
    return f"`ignore: {yaml_list([name])}`"


def listed(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def first_explanations(*guards: Iterable["Problem | Note"]) -> Iterator["Problem | Note"]:
    """What one guard finds in a column explains what the later ones would, so their problems with it are dropped."""
    explained: set[str | None] = set()
    for found in map(list, guards):
        yield from (one for one in found if not (isinstance(one, Problem) and one.column in explained))
        explained.update(one.column for one in found if isinstance(one, Problem))
