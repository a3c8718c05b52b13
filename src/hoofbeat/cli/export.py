"""`hoofbeat export`"""

from pathlib import Path
from typing import Annotated

import typer

from hoofbeat.cli.options import ModelOption, StudyArgument, chosen_model
from hoofbeat.cli.output import console, print_places
from hoofbeat.workspace import relative


def export(
    study: StudyArgument,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="A new or empty folder.", show_default=False)],
    model: ModelOption = "champion",
    allow_rows: Annotated[
        bool, typer.Option("--allow-rows", help="Export the model even if it holds patients' rows.")
    ] = False,
) -> None:
    """Write a model and its card to a folder that can be sent or published."""
    from hoofbeat.flows import exporting

    exported = exporting.export(study, out, chosen_model(model), allow_rows=allow_rows)
    sent = exported.model
    console.print(f"Exported {sent.contract.study} version {exported.version}, digest {sent.digest}.", style="bold")
    if sent.holds_rows:
        console.print("It holds patients' rows, so treat the folder as patient data.", style="yellow")
    else:
        console.print("It holds no code, and no patient's row or ID. Read the card, then send the whole folder.")
    print_places({"Folder": relative(exported.folder), "Card": relative(exported.card)})
