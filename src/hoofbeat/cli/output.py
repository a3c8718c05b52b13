"""What the commands share: the console, their common arguments and their exit statuses."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from rich.console import Console
from rich.text import Text

from hoofbeat.errors import InputError, counted

if TYPE_CHECKING:
    from hoofbeat.cohort import Note

FAILED = 1
REFUSED = 2
"""The input was refused."""
SAID_NO = 3
"""The gate said no, or drift was found."""

# Users' names hold brackets and colons, as in `Hb [g/dL]`, so text is never read as markup: style it with `style=`.
# Lines are left for the terminal to wrap, so that a path or a command can be copied whole.
console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
error_console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)

StudyArgument = Annotated[Path, typer.Argument(metavar="STUDY", help="The study file.", show_default=False)]
SiteOption = Annotated[
    str | None, typer.Option("--site", metavar="NAME", help="The site whose entry in the study file describes FILE.")
]
ModelOption = Annotated[
    str, typer.Option("--model", metavar="champion|challenger|N", help="Which registered version to use.")
]


def chosen_model(text: str) -> Literal["champion", "challenger"] | int:
    """A `ModelOption` as the registry takes it.

    >>> chosen_model("Champion"), chosen_model("3")
    ('champion', 3)
    """
    word = text.strip().lower()
    if word in ("champion", "challenger"):
        return "champion" if word == "champion" else "challenger"
    if word.removeprefix("v").isdecimal():
        return int(word.removeprefix("v"))
    raise InputError(f"--model must be champion, challenger or a version's number, not {text!r}.")


def print_notes(notes: "Iterable[Note]") -> None:
    """One line a note, with warnings last, where they are seen."""
    for note in sorted(notes, key=lambda note: note.level == "warning"):
        where = ", ".join(part for part in (note.site, note.variable) if part)
        label = ("warning  ", "yellow") if note.level == "warning" else ("note     ", "dim")
        count = "" if note.count is None else f" ({counted(note.count, 'row')})"
        console.print(Text.assemble(label, (f"{where}: " if where else "", "bold"), note.text, count))


def shown(path: Path) -> str:
    """A path as the user would type it here."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
