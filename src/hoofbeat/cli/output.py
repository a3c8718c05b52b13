"""How the commands print, and their exit statuses."""

from collections.abc import Container, Iterable, Sequence
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from hoofbeat.errors import counted

if TYPE_CHECKING:
    from hoofbeat.cohort import Note

FAILED = 1
REFUSED = 2
"""The input was refused."""
SAID_NO = 3
"""The gate said no, or drift was found."""
_WIDEST_LOG = 200

# Users' names hold brackets and colons, as in `Hb [g/dL]`, so text is never read as markup: style it with `style=`.
# Lines are left for the terminal to wrap, so that a path or a command can be copied whole.
console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
error_console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def print_notes(notes: "Iterable[Note]") -> None:
    """One line for each cause, with warnings last, where they are seen."""
    from hoofbeat.notes import grouped

    for note in sorted(grouped(notes), key=lambda note: note.level == "warning"):
        where = ", ".join(part for part in (note.site, note.variable) if part)
        label = ("warning  ", "yellow") if note.level == "warning" else ("note     ", "dim")
        count = "" if note.count is None else f" ({counted(note.count, 'row')})"
        see = f" See {note.where}." if note.where else ""
        console.print(Text.assemble(label, (f"{where}: " if where else "", "bold"), note.text, see, count))


def print_error(message: str) -> None:
    error_console.print(Text.assemble(("Error: ", "bold red"), message))


def print_places(places: dict[str, str]) -> None:
    console.print()
    for label, place in places.items():
        console.print(Text.assemble((f"{label:8}", "bold"), place))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]], left: Container[int] = (0,)) -> None:
    """`left` has the places of the columns of words. The others hold figures. An empty column is left out."""
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    cells = list(rows)
    filled = [place for place in range(len(headings)) if any(row[place] for row in cells)]
    for place in filled:
        table.add_column(headings[place], justify="left" if place in left else "right", overflow="fold")
    for row in cells:
        table.add_row(*(Text(row[place]) for place in filled))
    (console if console.is_terminal else Console(width=_WIDEST_LOG)).print(table)


def figure(value: float | None, style: str, interval: Sequence[float] | None = None) -> str:
    """
    >>> figure(0.8712, ".2f", [0.85, 0.9]), figure(None, ".2f")
    ('0.87 (0.85–0.90)', '–')
    """
    if value is None:
        return "–"
    return f"{value:{style}}" + (f" ({interval[0]:{style}}–{interval[1]:{style}})" if interval else "")
