"""The arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from hoofbeat.errors import InputError

StudyArgument = Annotated[Path, typer.Argument(metavar="STUDY", help="The study file.", show_default=False)]
StudyOrExportArgument = Annotated[
    Path, typer.Argument(metavar="STUDY", help="The study file, or an exported model.", show_default=False)
]
SiteOption = Annotated[
    str | None, typer.Option("--site", metavar="NAME", help="The site whose entry in the study file describes FILE.")
]
EffortOption = Annotated[
    Literal["quick", "standard", "thorough"], typer.Option(help="How many settings each learner tries.")
]
JobsOption = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="How many worker processes. By default, one for each core.")
]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Search on this Dask cluster. It receives the patients' rows.")
]
ModelOption = Annotated[
    str,
    typer.Option("--model", metavar="champion|challenger|N|FOLDER", help="A registered version, or an exported model."),
]


def chosen_model(text: str) -> Literal["champion", "challenger"] | int | Path:
    """A `ModelOption` as the registry takes it.

    >>> chosen_model("Champion"), chosen_model("3")
    ('champion', 3)
    """
    word = text.strip().lower()
    if word in ("champion", "challenger"):
        return "champion" if word == "champion" else "challenger"
    if word.removeprefix("v").isdecimal():
        return int(word.removeprefix("v"))
    if text and (folder := Path(text).expanduser()).exists():
        return folder
    raise InputError(
        f"--model must be champion, challenger, a version's number or an exported model's folder, not {text!r}."
    )
