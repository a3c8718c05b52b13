"""`hoofbeat init`: drafts a study file from the data."""

import hashlib
import re
import shlex
from pathlib import Path
from typing import Annotated

import typer

from hoofbeat.cli.output import console
from hoofbeat.errors import InputError, counted
from hoofbeat.files import replacing
from hoofbeat.flows.destinations import check_new_file

Files = Annotated[list[Path], typer.Argument(metavar="FILE...", help="The data files.", show_default=False)]
Outcome = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="The column that holds the diagnosis, in at least one file.")
]
Positive = Annotated[list[str] | None, typer.Option(metavar="VALUE", help="A value that means a case. Repeatable.")]
External = Annotated[list[str] | None, typer.Option(metavar="SITE", help="A site kept for validation. Repeatable.")]
Name = Annotated[
    str | None, typer.Option("--name", metavar="NAME", help="The study's name. By default, after the file and outcome.")
]
Out = Annotated[Path, typer.Option(metavar="STUDY.yaml", help="Where to write it.")]
Sites = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Each file's hospital, in order. Repeatable.")]
ExportedModel = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="An exported model, to whose inputs the columns are matched.")
]


def init(
    files: Files,
    outcome: Outcome = None,
    positive: Positive = None,
    external: External = None,
    name: Name = None,
    out: Out = Path("study.yaml"),
    site: Sites = None,
    model: ExportedModel = None,
) -> None:
    """Draft a commented study file from the data.

    Give --outcome to develop a model, or --model to validate an exported one on these files.
    """
    from hoofbeat.data.extracts.starter import draft_study

    if out.exists():
        raise InputError(f"{out} is already there, and is never overwritten. Move it, or name another with --out.")
    check_new_file(out)
    name, folder = name or _default_name(files, outcome or "", positive or [], out), out.absolute().parent
    if model:
        from hoofbeat.model.exported import load_export
        from hoofbeat.model.local_study import draft_local_study

        if external:
            raise InputError("With --model, every site is new to the model. Leave --external out.")
        contract = load_export(model.expanduser())[0].contract
        starter = draft_local_study(contract, files, outcome, folder, name, positive or [], site or [])
        next_step = ["validate", str(out), "--model", str(model), "--out", "validation"]
    elif outcome:
        starter = draft_study(files, outcome, folder, name, positive or [], external or [], site or [])
        next_step = ["check", str(out)]
    else:
        raise InputError(
            "Name the column that holds the diagnosis with --outcome, or an exported model with --model. A new study of"
            " dated records, such as claims, is written by hand: see docs/records.md."
        )
    with replacing(out) as file:
        file.write(starter.text.encode())
    doubts = counted(starter.text.count("CHECK:"), "doubt")
    console.print(f"Drafted {out}, with {doubts} marked CHECK.", style="green")
    for text in starter.pointed_out:
        console.print(text)
    if guesses := starter.guesses:
        how = "If a line is right, delete CONFIRM and the space after it. If not, correct or delete the line."
        console.print(f"To settle first: {counted(len(guesses), 'guess', 'guesses')}. {how}", style="yellow")
        for line in guesses:
            console.print(f"  {line}")
    for task in starter.to_do:
        console.print(f"To settle first: {task}", style="yellow")
    console.print(f"Next: hoofbeat {shlex.join(next_step)}")


def _default_name(files: list[Path], outcome: str, positive: list[str], out: Path) -> str:
    """Studies of one name share a registered model, so the name ends in a hash of all that tells two drafts apart."""
    stem = out.stem if out.stem != "study" else files[0].name.split(".")[0] if len(files) == 1 else Path.cwd().name
    words = [re.sub(r"[^\w-]+", "_", text).strip("_-")[:24] for text in (stem, outcome)]
    identity = repr(([str(path.resolve()) for path in (out, *files)], outcome, positive))
    return "-".join(filter(None, [*words, hashlib.sha256(identity.encode()).hexdigest()[:6]]))
