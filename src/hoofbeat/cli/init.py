"""`hoofbeat init`: drafts a study file from the data."""

import hashlib
import re
import shlex
from pathlib import Path
from typing import Annotated

import typer

from hoofbeat.cli.output import console
from hoofbeat.errors import InputError, counted
from hoofbeat.flows.destinations import check_new_file

Files = Annotated[list[Path], typer.Argument(metavar="FILE...", help="The extracts.", show_default=False)]
Outcome = Annotated[str, typer.Option(metavar="COLUMN", help="The column that holds the diagnosis.")]
Positive = Annotated[list[str] | None, typer.Option(metavar="VALUE", help="A value that means a case. Repeatable.")]
External = Annotated[list[str] | None, typer.Option(metavar="SITE", help="A site kept for validation. Repeatable.")]
Name = Annotated[
    str | None, typer.Option("--name", metavar="NAME", help="The study's name. By default, one is made up.")
]
Out = Annotated[Path, typer.Option(metavar="STUDY.yaml", help="Where to write it.")]


def init(
    files: Files,
    outcome: Outcome,
    positive: Positive = None,
    external: External = None,
    name: Name = None,
    out: Out = Path("study.yaml"),
) -> None:
    """Draft a commented study file from the data."""
    from hoofbeat.data.extracts.starter import draft_study
    from hoofbeat.data.writing import replacing

    if out.exists():
        raise InputError(f"{out} is already there, and is never overwritten. Move it, or name another with --out.")
    check_new_file(out)
    name = name or _default_name(files, outcome, positive or [], out)
    starter = draft_study(files, outcome, out.absolute().parent, name, positive or [], external or [])
    with replacing(out) as file:
        file.write(starter.text.encode())
    doubts = counted(starter.text.count("CHECK:"), "doubt")
    console.print(f"Drafted {out}, with {doubts} marked CHECK.", style="green")
    for text in starter.pointed_out:
        console.print(text)
    for task in starter.to_do:
        console.print(f"To settle first: {task}", style="yellow")
    console.print(f"Next: hoofbeat check {shlex.quote(str(out))}")


def _default_name(files: list[Path], outcome: str, positive: list[str], out: Path) -> str:
    """Studies of one name share a registered model, so the name ends in a hash of all that tells two drafts apart."""
    stem = out.stem if out.stem != "study" else files[0].name.split(".")[0] if len(files) == 1 else Path.cwd().name
    words = [re.sub(r"[^\w-]+", "_", text).strip("_-")[:24] for text in (stem, outcome)]
    identity = repr(([str(path.resolve()) for path in (out, *files)], outcome, positive))
    return "-".join(filter(None, [*words, hashlib.sha256(identity.encode()).hexdigest()[:6]]))
